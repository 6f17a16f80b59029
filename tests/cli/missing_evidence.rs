//! Where the files do not show an answer, wfx finds it from the keys or says that it cannot tell.

use std::fs;

use serde_json::{Value, json};

use crate::support::{FLAT, LANES, NEWEST, NO_GAPS, Scene, copy_folder};

fn remove_transcripts(scene: &Scene) {
    let journal = scene.read(scene.journal());
    fs::remove_dir_all(scene.run_folder()).unwrap();
    scene.write(scene.journal(), journal);
}

/// Only the journal, in the folder `run`.
fn keep_only_journal(scene: &Scene) {
    scene.write("run/journal.jsonl", scene.read(scene.journal()));
    fs::remove_dir_all(scene.config_dir().join("projects")).unwrap();
}

#[track_caller]
fn assert_cannot_tell(scene: &Scene, args: &[&str]) -> String {
    let text = scene.text(args);
    assert!(text.ends_with("exit 1") && text.contains("cannot tell"), "{args:?}: {text}");
    for reassurance in ["wastes nothing", "wasted nothing", "missed nothing", "no cache to miss", "runs nothing"] {
        assert!(!text.contains(reassurance), "{args:?}: {text}");
    }
    assert_eq!(scene.json(args)["verdict"], "cannot-tell", "{args:?}");
    text
}

fn miss(answer: &Value) -> Value {
    json!([answer["launch"], answer["counts"]["cached"], answer["counts"]["paid_again"], answer["first_miss"]["cause"]])
}

#[test]
fn a_fork_in_the_keys_shows_a_resume_that_no_conversation_lists() {
    let scene = Scene::after("pipeline-reorder", NO_GAPS, 2);
    let whole = miss(&scene.json(&["why-miss"]));
    assert_ne!(whole[2], 0);
    copy_folder(&scene.run_folder(), &scene.project().join("run"));
    assert_eq!(miss(&scene.json(&["why-miss", "run"])), whole);
}

#[test]
fn a_replay_places_launches_that_have_no_transcripts() {
    let scene = Scene::after("pipeline-reorder", NO_GAPS, 2);
    let whole = miss(&scene.json(&["why-miss"]));
    remove_transcripts(&scene);
    fs::remove_file(scene.record()).unwrap();
    assert_eq!(miss(&scene.json(&["why-miss"])), whole);
    assert_eq!(scene.json(&["replay", "latest@1"])["verified"], true);
}

#[test]
fn launches_that_nothing_places_are_not_told_apart_by_guess() {
    let scene = Scene::after("trailing-space", NEWEST, 2);
    remove_transcripts(&scene);
    fs::remove_file(scene.record()).unwrap();
    assert_cannot_tell(&scene, &["why-miss"]);
    assert_cannot_tell(&scene, &["replay"]);
    assert_eq!(scene.json(&["show"])["launches"][1]["cached"], Value::Null);

    keep_only_journal(&scene);
    assert_cannot_tell(&scene, &["why-miss", "run"]);
}

#[test]
fn a_journal_bounds_its_release() {
    for (release, from, until) in [(NO_GAPS, 154, 265), (FLAT, 265, 305), (LANES, 305, 353), (NEWEST, 353, 400)] {
        let scene = Scene::after("parallel-edit", release, 1);
        keep_only_journal(&scene);
        let replay = scene.json(&["replay", "run", "--script", "workflow.js"]);
        let guess: u32 = replay["client"].as_str().unwrap().rsplit('.').next().unwrap().parse().unwrap();
        assert!(replay["verified"] == true && (from..until).contains(&guess), "{release}: {replay}");
    }
}

#[test]
fn a_plan_that_depends_on_an_unknown_release_cannot_tell() {
    let scene = Scene::after("stopped-in-flight", NO_GAPS, 1);
    let whole = scene.json(&["plan"])["counts"].clone();
    keep_only_journal(&scene);
    let plan = ["plan", "run", "--script", "workflow.js"];
    assert!(assert_cannot_tell(&scene, &plan).contains("--client names the release"));
    assert_eq!(scene.json(&[&plan[..], &["--client", NO_GAPS]].concat())["counts"], whole);
}

#[test]
fn a_record_alone_shows_that_its_release_took_the_script() {
    let scene = Scene::after("unchanged", NO_GAPS, 1);
    let mut record: Value = serde_json::from_str(&scene.read(scene.record())).unwrap();
    record["script"] = format!("{}\nawait import('node:os')", record["script"].as_str().unwrap()).into();
    scene.write("wf_alone.json", record.to_string());
    let text = assert_cannot_tell(&scene, &["replay", "wf_alone.json"]);
    assert!(text.contains("the journal is missing") && text.contains("the rules of 2.1.208"), "{text}");
}

#[test]
fn args_that_give_none_of_the_keys_do_not_waste_nothing() {
    let scene = Scene::after("resume-without-args", NEWEST, 1);
    keep_only_journal(&scene);
    let plan = ["plan", "run", "--script", "workflow.js", "--args", r#"{"members":["salt &amp; pepper"]}"#];
    let text = assert_cannot_tell(&scene, &plan);
    assert!(text.contains("none of the journal's 3 results") && text.contains("XML-escaped"), "{text}");
    assert!(!text.contains("--call"), "{text}");
    // No limit is passed on a guess.
    assert!(scene.text(&[&plan[..], &["--max-usd", "100"]].concat()).ends_with("exit 1"));
}

#[test]
fn a_launch_whose_child_is_gone_is_unverified_and_shows_no_error_of_its_own_making() {
    for (step, child) in [(1, "child.js"), (2, "child.js"), (2, ".claude/workflows/file-name-differs.js")] {
        let scene = Scene::after("child-workflow", NEWEST, step);
        let launches = scene.json(&["show"])["launches"].clone();
        fs::remove_file(scene.project().join(child)).unwrap();
        for command in ["show", "why-miss", "plan", "replay"] {
            let text = scene.text(&[command]);
            assert!(text.contains("the script of its child workflow") && text.ends_with("exit 1"), "{command}: {text}");
            assert!(!text.contains("not found") && !text.contains("no workflow with"), "{command}: {text}");
        }
        assert_eq!(scene.json(&["show"])["launches"], launches);
        scene.assert_trouble(&["salvage", "--dry-run"], "the script of the child workflow");
        assert!(!scene.json(&["cost"])["unverified"].is_null());
    }
}

#[test]
fn diff_says_what_it_never_reached() {
    let scene = Scene::empty();
    let script = |gate: &str, verb: &str| {
        format!(
            "export const meta = {{ name: 'n', description: 'd' }}\n{gate}\nawait agent(\n'{verb} it')\nawait agent('End')"
        )
    };
    let notes = |gate: &str| {
        scene.write("old.js", script(gate, "Praise"));
        scene.write("new.js", script(gate, "Criticise"));
        let text = scene.text(&["diff", "old.js", "new.js"]);
        assert!(!text.contains("makes no call that it lacks"), "{text}");
        scene.json(&["diff", "old.js", "new.js"])["notes"].to_string()
    };
    assert!(notes("if (args?.topic?.length !== 1234) return").contains("neither side made a call"));
    let behind_a_result = notes("if ((await agent('Ask')).length !== 1234) return");
    assert!(behind_a_result.contains("edited agent() call at new.js:3 was never reached"), "{behind_a_result}");
    assert!(behind_a_result.contains("never reached at new.js:5"), "{behind_a_result}");
    assert_eq!(notes(""), "[]");
}

#[test]
fn a_resume_that_lost_its_args_is_a_finding_and_args_leads_back() {
    for release in [NO_GAPS, NEWEST] {
        let scene = Scene::after("resume-without-args", release, 2);
        let lost = json!({ "kind": "lost", "last_sent_in": 1 });
        for command in ["why-miss", "plan"] {
            let answer = scene.json(&[command]);
            assert_eq!((&answer["verdict"], &answer["args_fault"]), (&json!("finding"), &lost), "{command}");
            let call = scene.follow(&scene.text(&[command]), "wfx args");
            assert_eq!(call["call"]["args"], json!({ "members": ["m1", "m2", "m3", "m4"] }));
        }
        assert!(scene.text(&["show"]).contains("does not inherit them"));
        assert_eq!(scene.json(&["args"])["args"], Value::Null);
        assert_eq!(scene.json(&["plan", "--set", "members[]=\"m5\""])["counts"]["cached"], 3);

        let before = Scene::after("resume-without-args", release, 1);
        assert_eq!(before.json(&["plan", "--no-args"])["args_fault"], lost);
        assert_eq!(before.json(&["plan"])["args_fault"], Value::Null);
    }
}

#[test]
fn string_args_are_a_finding_where_nothing_parses_them() {
    let scene = Scene::after("string-args-silent", NO_GAPS, 1);
    for command in ["why-miss", "plan"] {
        assert_eq!(scene.json(&[command])["args_fault"]["kind"], "unparsed", "{command}");
        let call = scene.follow(&scene.text(&[command]), "wfx args");
        assert_eq!(call["call"]["args"], json!({ "tickets": [701, 702, 703] }));
    }
    scene.edit("workflow.js", "const PICK", "if (typeof args === 'string') args = JSON.parse(args)\nconst PICK");
    assert_eq!(scene.json(&["plan"])["args_fault"], Value::Null);
    assert_eq!(Scene::after("string-args-silent", NEWEST, 1).json(&["why-miss"])["verdict"], "nothing-found");
}

#[test]
fn stand_in_args_that_no_hook_filled_in_are_a_finding() {
    let scene = Scene::after("resume-without-args", NEWEST, 2);
    let raw = r#"{"$resume":{"tone":"warm"}}"#;
    let meant = json!({ "members": ["m1", "m2", "m3", "m4"], "tone": "warm" });
    assert_eq!(scene.follow(&scene.text(&["plan", "--args", raw]), "wfx args")["call"]["args"], meant);

    scene.edit(scene.conversation(), "\"resumeFromRunId\":", &format!("\"args\":{raw},\"resumeFromRunId\":"));
    assert_eq!(scene.json(&["why-miss"])["args_fault"], json!({ "kind": "unresolved", "key": "$resume" }));
    assert_eq!(scene.json(&["args", "--call"])["call"]["args"], meant);
}

#[test]
fn all_history_is_said_to_be_only_what_was_kept() {
    let scene = Scene::after("unchanged", NEWEST, 1);
    for args in [&["runs"][..], &["runs", "--all"], &["cost", "--all"], &["show", "wf_gone"]] {
        assert!(scene.text(args).contains("deletes runs after 30 days"), "{args:?}");
    }
    assert!(Scene::empty().text(&["runs"]).contains("deletes runs after 30 days"));
}

#[test]
fn a_start_and_a_result_under_two_keys_with_one_prompt_are_one_call() {
    for release in [NO_GAPS, NEWEST] {
        let scene = Scene::after("marketing-pack", release, 1);
        let journal = scene.read(scene.journal());
        let line = journal.lines().find(|line| line.contains(r#""type":"result""#)).unwrap();
        let mut row: Value = serde_json::from_str(line).unwrap();
        let agent = row["agentId"].as_str().unwrap().to_owned();
        (row["key"], row["agentId"]) = (format!("v2:{}", "ab".repeat(32)).into(), "a-restarted".into());
        scene.edit(scene.journal(), line, &row.to_string());
        scene.edit(scene.record(), &agent, "a-restarted");
        let transcript = scene.read(scene.run_folder().join(format!("agent-{agent}.jsonl")));
        scene.write(scene.run_folder().join("agent-a-restarted.jsonl"), transcript);

        assert_eq!(scene.json(&["replay"])["verified"], true);
        assert_eq!(scene.json(&["show"])["problems"], json!([]));
        let (plan, text) = (scene.json(&["plan"]), scene.text(&["plan"]));
        assert_eq!(json!([plan["first_miss"]["cause"], plan["verdict"]]), json!(["result-misfiled", "finding"]));
        assert!(text.contains("probably one call") && !text.contains("interrupted"), "{text}");
        let salvaged = scene.follow(&text, "wfx salvage");
        assert_eq!(scene.json(&["plan", salvaged["run_id"].as_str().unwrap()])["first_miss"], Value::Null);
    }
}

#[test]
fn a_run_that_has_lost_its_journal_is_not_said_to_have_dead_calls() {
    let scene = Scene::after("unchanged", NEWEST, 1);
    fs::remove_dir_all(scene.run_folder()).unwrap();
    assert_eq!(scene.json(&["runs"])["runs"][0]["calls_without_result"], 0);
}

#[test]
fn with_no_script_and_no_conversation_calls_that_follow_a_miss_still_count_as_paid_again() {
    let scene = Scene::empty();
    copy_folder(
        concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cli/inputs/resume-alone").as_ref(),
        &scene.project().join("run"),
    );
    assert_eq!(miss(&scene.json(&["why-miss", "run"])), json!([2, 2, 4, "reordered"]));
}

#[test]
fn a_call_is_not_called_new_when_the_launches_before_it_are_unknown() {
    let scene = Scene::after("args-key-order", NO_GAPS, 3);
    assert_ne!(scene.json(&["why-miss"])["counts"]["paid_again"], 0);
    remove_transcripts(&scene);
    fs::remove_file(scene.conversation()).unwrap();
    assert_cannot_tell(&scene, &["why-miss"]);
}
