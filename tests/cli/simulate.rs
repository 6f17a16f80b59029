//! `wfx simulate`, held to runs of the real client whose agents take seconds.

use std::fs;

use serde_json::Value;

use crate::support::{NEWEST, Scene};

/// Each script was recorded afresh with each of these limits, one a step.
const FRESH_RUNS: [(&str, &str, &[u64]); 4] = [
    ("timed-barriers", "2.1.296", &[2, 4, 8]),
    ("timed-barriers", NEWEST, &[2, 4, 8]),
    ("timed-pipeline", NEWEST, &[2, 5]),
    ("timed-nested", NEWEST, &[3, 6]),
];

/// The client's own figure, read without wfx.
fn real_wall(scene: &Scene) -> f64 {
    serde_json::from_str::<Value>(&scene.read(scene.record())).unwrap()["durationMs"].as_f64().unwrap()
}

fn at(answer: &Value, slots: u64) -> &Value {
    answer["simulations"].as_array().unwrap().iter().find(|it| it["concurrency"] == slots).unwrap()
}

#[track_caller]
fn assert_within_5_percent(simulated: &Value, real: f64, what: &str) {
    assert_within(0.05, simulated, real, what);
}

#[track_caller]
fn assert_within(share: f64, simulated: &Value, real: f64, what: &str) {
    let error = simulated.as_f64().unwrap() / real - 1.0;
    println!("{what}: {:+.1}%", error * 100.0);
    assert!(error.abs() <= share, "{what}: {simulated} ms against {real} ms");
}

#[test]
fn each_recording_predicts_itself_and_those_at_other_limits() {
    for (case, release, limits) in FRESH_RUNS {
        let scenes: Vec<_> = (1..=limits.len()).map(|step| Scene::after(case, release, step)).collect();
        let real: Vec<_> = scenes.iter().map(real_wall).collect();
        let asked = limits.iter().map(u64::to_string).collect::<Vec<_>>().join(",");
        for (scene, own) in scenes.iter().zip(limits) {
            for source in ["record", "transcripts"] {
                if source == "transcripts" {
                    fs::remove_file(scene.record()).unwrap();
                }
                let answer = scene.json(&["simulate", &scene.run_id(), "--concurrency", &asked]);
                // The barriers' script never has more than six calls to run, and the pipeline's five.
                let is_bound = matches!((case, own), ("timed-barriers", 8) | ("timed-pipeline", 5));
                assert_eq!(answer["recorded"]["concurrency_is_lower_bound"], is_bound, "{case} {own} {source}");
                assert_eq!(answer["recorded"]["concurrency"], *own.min(&6), "{case} {own} {source}");
                assert_eq!(answer["unverified"], Value::Null);
                for (slots, real) in limits.iter().zip(&real) {
                    let what = format!("{case} {release} from {source} at {own} to {slots}");
                    // In another recording the agents themselves were a little faster or slower.
                    let share = if slots == own { 0.05 } else { 0.08 };
                    assert_within(share, &at(&answer, *slots)["wall_ms"], *real, &what);
                }
            }
        }
    }
}

#[test]
fn stopped_and_resumed_launches_match_with_or_without_their_record_and_script() {
    for release in ["2.1.296", NEWEST] {
        let scenes = [1, 2, 3].map(|step| Scene::after("timed-resume", release, step));
        for (launch, (scene, live)) in (1..).zip(scenes.iter().zip([6, 9, 6])) {
            let answer = scene.json(&["simulate"]);
            assert_eq!((&answer["recorded"]["concurrency"], &at(&answer, 3)["live_calls"]), (&3.into(), &live.into()));
            assert_within_5_percent(
                &at(&answer, 3)["wall_ms"],
                real_wall(scene),
                &format!("resume {release} {launch}"),
            );
        }
        // By now the second launch's record is overwritten, and its script edited.
        let answer = scenes[2].json(&["simulate", "latest@2"]);
        assert_within_5_percent(
            &at(&answer, 3)["wall_ms"],
            real_wall(&scenes[1]),
            &format!("resume {release} 2, later"),
        );
    }
}

#[test]
fn calls_that_were_cut_off_do_not_block_a_single_slot() {
    let answer = Scene::after("timed-resume", NEWEST, 1).json(&["simulate", "--concurrency", "1"]);
    let alone = at(&answer, 1);
    assert_eq!((&alone["live_calls"], &alone["wall_ms"]), (&6.into(), &alone["busy_ms"]));
    assert_eq!(answer["recorded"]["ran_to_its_end"], false);
}

#[test]
fn a_prompt_that_changes_with_the_order_keeps_its_time() {
    let scene = Scene::after("timed-pipeline", NEWEST, 1);
    let answer = scene.json(&["simulate", "--concurrency", "5"]);
    let (recorded, other) = (at(&answer, 2), at(&answer, 5));
    assert_eq!((&recorded["reworded_calls"], &other["guessed_calls"]), (&0.into(), &0.into()));
    assert_ne!(other["reworded_calls"], 0);
    assert_eq!(other["busy_ms"], recorded["busy_ms"]);
}

#[test]
fn the_critical_path_adds_up_to_the_wall_time() {
    let scene = Scene::after("timed-nested", NEWEST, 1);
    for simulation in scene.json(&["simulate", "--concurrency", "1,2,16"])["simulations"].as_array().unwrap() {
        let steps = simulation["critical_path"].as_array().unwrap();
        let sum = |field: &str| steps.iter().map(|step| step[field].as_u64().unwrap()).sum::<u64>();
        assert_eq!(simulation["wall_ms"], sum("duration_ms") + sum("pause_ms"));
        assert_eq!(steps.last().unwrap()["pause_ms"], 2000);
    }
}

#[test]
fn with_slots_to_spare_a_barrier_loses_the_slowest_branch_less_the_mean() {
    let scene = Scene::after("timed-barriers", NEWEST, 3);
    let answer = scene.json(&["simulate", &scene.run_id(), "--concurrency", "1,8"]);
    let reviews = &at(&answer, 8)["barriers"][0];
    assert_eq!((&reviews["slowest"], &reviews["branches"]), (&"review:billing".into(), &6.into()));
    let delays = [2000.0, 6000.0, 1500.0, 2500.0, 3200.0, 1200.0];
    assert_within_5_percent(&reviews["lost_ms"], 6000.0 - delays.iter().sum::<f64>() / 6.0, "lost");
    assert_eq!(at(&answer, 1)["barriers"][0]["lost_ms"], 0, "a single slot is never idle");
}

#[test]
fn cached_calls_take_their_old_time_only_on_request() {
    let scene = Scene::after("timed-resume", NEWEST, 3);
    let answer = scene.json(&["simulate", "--no-cache", "--concurrency", "5"]);
    assert_eq!(at(&answer, 5)["live_calls"], 12);
    assert_within_5_percent(&at(&answer, 5)["wall_ms"], 2000.0 + 4200.0 + 3100.0 + 1800.0, "no cache");
}

#[test]
fn the_wait_for_permission_is_not_wall_time() {
    let scene = Scene::after("timed-nested", NEWEST, 1);
    let real = real_wall(&scene);
    fs::remove_file(scene.record()).unwrap();
    scene.edit(scene.conversation(), "\"2027-", "\"2026-");
    let answer = scene.json(&["simulate"]);
    assert_within_5_percent(&answer["recorded"]["wall_ms"], real, "recorded, after a wait");
    assert_within_5_percent(&at(&answer, 3)["wall_ms"], real, "simulated, after a wait");
}

#[test]
fn time_that_the_calls_do_not_explain_is_flagged() {
    let scene = Scene::after("timed-barriers", NEWEST, 1);
    let mut record: Value = serde_json::from_str(&scene.read(scene.record())).unwrap();
    record["durationMs"] = 60_000.into();
    scene.write(scene.record(), record.to_string());
    assert!(scene.text(&["simulate"]).starts_with("Unverified: the launch took 1 min 0 s, but"));
}

#[test]
fn a_launch_without_times_is_refused() {
    let scene = Scene::after("timed-barriers", NEWEST, 1);
    fs::remove_file(scene.record()).unwrap();
    let files = fs::read_dir(scene.run_folder()).unwrap().map(|entry| entry.unwrap().path());
    files.filter(|path| *path != scene.journal()).for_each(|path| fs::remove_file(path).unwrap());
    insta::assert_snapshot!(scene.text(&["simulate"]));
}

#[test]
fn limits_that_the_client_lacks_are_refused() {
    for limit in ["0", "257", "2,x"] {
        assert_eq!(Scene::empty().output(&["simulate", "--concurrency", limit]).status.code(), Some(2));
        assert!(Scene::empty().text(&["simulate", "--concurrency", limit]).contains("--concurrency"));
    }
}

#[test]
fn simulate_shows_times_paths_and_barriers() {
    insta::assert_snapshot!(Scene::after("timed-nested", NEWEST, 1).text(&["simulate"]));
}

#[test]
fn plan_expects_the_duration_that_the_resume_then_had() {
    for release in ["2.1.296", NEWEST] {
        let (before, after) = (Scene::after("timed-resume", release, 2), Scene::after("timed-resume", release, 3));
        assert_eq!(before.json(&["plan"])["expected_duration"], Value::Null, "nothing runs");
        before.write("workflow.js", after.read("workflow.js"));
        let expected = &before.json(&["plan"])["expected_duration"];
        assert_eq!((&expected["concurrency"], &expected["guessed_calls"]), (&3.into(), &0.into()));
        assert_within_5_percent(&expected["wall_ms"], real_wall(&after), &format!("plan {release}"));
    }
}

#[test]
fn plan_takes_the_limit_from_the_run_only_if_the_run_shows_it() {
    for (step, limit) in [(1, 2.into()), (2, 4.into()), (3, Value::Null)] {
        let scene = Scene::after("timed-barriers", NEWEST, step);
        scene.edit("workflow.js", "'upload']", "'upload', 'video', 'wiki']");
        let expected = &scene.json(&["plan", &scene.run_id()])["expected_duration"];
        assert_eq!((&expected["concurrency"], &expected["guessed_calls"]), (&limit, &4.into()));
    }
}

#[test]
fn the_concurrency_variable_is_advised_only_where_the_release_has_it() {
    let scene = Scene::after("timed-barriers", "2.1.296", 1);
    assert!(scene.text(&["simulate"]).contains("MAX_CONCURRENT_AGENTS="));
    scene.edit(scene.conversation(), "2.1.296", "2.1.268");
    let text = scene.text(&["simulate"]);
    assert!(text.contains("no setting") && !text.contains("MAX_CONCURRENT_AGENTS"), "{text}");
}
