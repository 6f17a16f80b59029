//! `runs`, `show` and `replay`, as a user reads them.

use std::fs;

use insta::assert_snapshot;

use crate::support::{Scene, copy_folder, corpus};

#[test]
fn runs_lists_sessions_newest_first() {
    let scene = Scene::after("marketing-pack", "2.1.358", 4);
    for (case, release) in [("failed-early", "2.1.296"), ("script-throws", "2.1.207"), ("stopped-in-flight", "2.1.328")]
    {
        copy_folder(
            &corpus().step(case, release, 1).unwrap().folder.join("projects"),
            &scene.config_dir().join("projects"),
        );
    }
    assert_snapshot!(scene.text(&["runs"]));
    assert_eq!(scene.json(&["runs", "--limit", "1"])["total"], 4);
}

#[test]
fn show_lists_launches_and_calls() {
    assert_snapshot!(Scene::after("marketing-pack", "2.1.358", 3).text(&["show"]));
}

#[test]
fn show_flags_a_completed_launch_whose_calls_died() {
    assert_snapshot!(Scene::after("wide-fan-out", "2.1.328", 1).text(&["show"]));
}

#[test]
fn show_flags_a_result_that_is_an_api_error() {
    assert_snapshot!(Scene::after("failed-in-sequence", "2.1.156", 1).text(&["show"]));
}

#[test]
fn show_prints_the_results_of_a_crashed_run() {
    let scene = Scene::after("crashed-in-flight", "2.1.207", 1);
    assert_snapshot!(scene.text(&["show", "--results"]));
    assert_eq!(scene.json(&["show", "--results", "item:3"])["results"].as_array().unwrap().len(), 1);
}

#[test]
fn replay_verifies_a_launch() {
    assert_snapshot!(Scene::after("marketing-pack", "2.1.358", 4).text(&["replay", "latest@2"]));
}

#[test]
fn replay_names_the_line_that_threw() {
    assert_snapshot!(Scene::after("script-throws", "2.1.358", 1).text(&["replay"]));
}

#[test]
fn replay_says_where_another_script_parts_from_the_recording() {
    let scene = Scene::after("unchanged", "2.1.358", 1);
    scene.edit("workflow.js", "Draft from", "Draft  from");
    assert_snapshot!(scene.text(&["replay", "--script", "workflow.js"]));
}

#[test]
fn replay_notices_a_changed_result_behind_the_same_keys() {
    let scene = Scene::after("unchanged", "2.1.296", 1);
    scene.edit("workflow.js", "return await", "return 'x' + await");
    let answer = scene.json(&["replay", "--script", "workflow.js"]);
    assert_eq!(answer["verified"], false);
    assert_eq!(answer["mismatch"], "the keys agree, but the result differs");
}

#[test]
fn the_rules_are_found_from_the_keys_when_no_file_names_the_client() {
    for release in ["2.1.156", "2.1.296", "2.1.328", "2.1.358"] {
        let scene = Scene::after("nested-parallel-reorder", release, 1);
        scene.write("copy/journal.jsonl", fs::read(scene.journal()).unwrap());
        let answer = scene.json(&["replay", "copy", "--script", "workflow.js"]);
        assert_eq!(answer["verified"], true, "{release}: {answer:#}");
        assert_eq!(answer["calls"].as_array().unwrap().len(), 9);
    }
}
