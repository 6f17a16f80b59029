//! Holds the binary to what released clients did in every recording of the corpus.

use serde_json::{Value, json};
use wf_record::{Checker, Section};

use crate::support::{Scene, WFX, corpus};

fn agrees(section: Section) {
    let steps = corpus().steps().unwrap();
    let report = Checker::new(WFX).check(&steps, &[section]).unwrap();
    assert!(report.passed(), "{report}");
}

#[test]
fn replay_reproduces_every_launch() {
    agrees(Section::Replay);
}

#[test]
fn plan_foresees_every_resume() {
    agrees(Section::Plan);
}

#[test]
fn cost_agrees_with_every_bill() {
    agrees(Section::Cost);
}

#[test]
fn why_miss_names_every_first_miss_before_and_after() {
    agrees(Section::Cause);
}

#[test]
fn diff_finds_where_two_runs_part() {
    agrees(Section::Diff);
}

#[test]
fn plan_says_when_timing_decides_and_only_then() {
    let warns = |case| {
        let notes = Scene::after(case, "2.1.328", 1).json(&["plan"])["notes"].to_string();
        notes.contains("timing decides")
    };
    assert!(warns("child-load-race"));
    assert!(!warns("child-workflow"));
    assert!(!warns("timers"));
}

#[test]
fn a_script_that_claude_edited_is_recovered_from_the_clients_own_rows() {
    for release in ["2.1.186", "2.1.358"] {
        let scene = Scene::after("edited-by-claude", release, 4);
        for (launch, was, now) in [(2, "'array', items", "maxItems: 9"), (3, "maxItems: 9", "maxItems: 5")] {
            let miss = &scene.json(&["why-miss", &format!("latest@{launch}")])["first_miss"];
            let holds = |side: &str, text| miss["origins"][0][side].as_str().is_some_and(|line| line.contains(text));
            assert!(holds("was", was) && holds("now", now) && miss["inferred"] == false, "{release}: {miss}");
        }
    }
}

#[test]
fn side_effects_are_those_that_the_clients_tools_really_had() {
    for release in ["2.1.186", "2.1.358"] {
        let scene = Scene::after("side-effects", release, 1);
        scene.edit("workflow.js", "Plan the", "Plan a");
        let plan = scene.json(&["plan"]);
        let calls = plan["cost"]["side_effects"].as_array().unwrap().iter();
        let found: Vec<_> = calls.map(|call| format!("{} {}", call["label"], call["effects"][0]["kind"])).collect();
        assert_eq!(found, [r#""commit" "committed""#, r#""write" "wrote-file""#], "{release}");
    }
}

#[test]
fn a_race_is_blamed_for_neither_a_retry_nor_an_edit() {
    let scene = Scene::after("retry-rekeys-its-neighbour", "2.1.358", 3);
    let miss = &scene.json(&["why-miss"])["first_miss"];
    assert_eq!((&miss["detail"]["kind"], &miss["origins"]), (&json!("after-rerun"), &json!([])));

    let scene = Scene::after("moved-before-a-failure", "2.1.358", 2);
    assert_eq!(scene.json(&["why-miss"])["first_miss"]["origins"][0]["source"], "script");
}

#[test]
fn the_cure_for_a_neighbours_retry_is_offered_and_works() {
    let scene = Scene::after("retry-rekeys-its-neighbour", "2.1.358", 2);
    assert!(scene.text(&["plan", "--args", "1"]).contains("\n  wfx salvage "));
    let calls = scene.json(&["salvage", "--args", "1", "--dry-run"])["calls"].clone();
    assert_eq!([&calls[0]["cached"], &calls[1]["cached"]], [true, true]);
}

#[test]
fn undoing_an_edit_is_advised_only_where_it_saves_a_call() {
    let advises_undo = |release| {
        let scene = Scene::after("moved-before-a-failure", release, 1);
        scene.edit("workflow.js", "await gather(); await sum()", "await sum(); await gather()");
        scene.text(&["plan", "--script", "workflow.js"]).contains("undo it at")
    };
    // On the older release the failure ends reuse at once, edit or no edit.
    assert_eq!(["2.1.328", "2.1.358"].map(advises_undo), [false, true]);
}

#[test]
fn an_agent_that_started_too_late_for_the_journal_does_not_spoil_the_replay() {
    let scene = Scene::after("stopped-in-flight", "2.1.358", 1);
    let journal = scene.read(scene.journal());
    let rows: Vec<Value> = journal.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let is_alone = |row: &&Value| rows.iter().filter(|other| other["agentId"] == row["agentId"]).count() == 1;
    let held = rows.iter().filter(|row| row["type"] == "started").find(is_alone).unwrap();
    scene.edit(scene.journal(), &format!("{held}\n"), "");
    assert_eq!(scene.json(&["replay"])["verified"], true);

    let finished = rows.iter().find(|row| row["type"] == "result").unwrap()["agentId"].as_str().unwrap();
    let others =
        scene.read(scene.journal()).split_inclusive('\n').filter(|line| !line.contains(finished)).collect::<String>();
    scene.write(scene.journal(), others);
    assert_eq!(scene.json(&["replay"])["verified"], false);
}

#[test]
fn a_failed_row_that_came_late_does_not_cost_the_call_that_waited_for_it() {
    let scene = Scene::after("usage-limit", "2.1.358", 1);
    let journal = scene.read(scene.journal());
    assert!(journal.find(r#""label":"summary""#).unwrap() < journal.find(r#""type":"failed""#).unwrap());
    assert_eq!(scene.json(&["salvage", "--dry-run", "--accept-failures"])["calls"][5]["fate"], "reused");
    assert_eq!(scene.json(&["salvage", "--dry-run"])["calls"][5]["cached"], false);
}

#[test]
fn a_result_whose_row_is_lost_is_not_shown_as_an_error() {
    let scene = Scene::after("trailing-space", "2.1.358", 1);
    let journal = scene.read(scene.journal());
    scene.write(scene.journal(), &journal[..journal.rfind(r#"{"type":"result""#).unwrap()]);
    let shown = scene.text(&["show"]);
    assert!(shown.contains("never ended") && !shown.contains("threw"), "{shown}");
}
