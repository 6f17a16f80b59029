//! Holds the binary to what released clients did in every recording of the corpus.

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
