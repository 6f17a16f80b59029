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
fn salvage_writes_the_journal_that_the_client_served_as_promised() {
    agrees(Section::Salvage);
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
