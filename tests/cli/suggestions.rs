//! Each command that wfx suggests does, when it is run as printed, what the text says.

use serde_json::json;

use crate::support::{NEWEST, NO_GAPS, Scene, copy_folder};

#[test]
fn the_corrected_call_keeps_the_meant_change_and_wastes_nothing() {
    let scene = Scene::after("marketing-pack", NEWEST, 2);
    let (run, slip) = (scene.run_folder(), r#"post="Tide tables, explained in five minutes. ""#);
    let text = scene.text(&["plan", run.to_str().unwrap(), "--set", "approved=true", "--set", slip]);
    let args = scene.follow(&text, "wfx args")["call"]["args"].to_string();
    let counts = &scene.json(&["plan", "--args", &args])["counts"];
    assert_eq!([&counts["cached"], &counts["paid_again"], &counts["new"]], [6, 0, 1]);
}

#[test]
fn cost_points_at_the_run_and_launch_that_paid_again() {
    let (scene, elsewhere) = (Scene::after("pipeline-edit-one-item", NEWEST, 4), Scene::empty());
    copy_folder(scene.config_dir(), &elsewhere.project().join("copy"));
    let paid = elsewhere.follow(&elsewhere.text(&["cost", "copy@3"]), "wfx why-miss");
    assert!(paid["launch"].as_u64().unwrap() <= 3 && paid["counts"]["paid_again"] != 0, "{paid}");
}

#[test]
fn freeze_names_a_fixture_that_test_would_not_find() {
    let scene = Scene::after("marketing-pack", NEWEST, 1);
    assert_eq!(scene.follow(&scene.text(&["freeze", "--out", "my tests"]), "wfx test")["passed"], 1);
    assert!(scene.text(&["freeze"]).contains("`wfx test` now holds"));
}

#[test]
fn salvage_is_offered_only_on_a_release_that_lets_it_save_something() {
    for case in ["failed-early", "stopped-in-flight", "parallel-edit"] {
        let planned = |release| {
            let scene = Scene::after(case, release, 1);
            scene.write("workflow.js", scene.read("workflow.js").replace("'a', ", "'z', "));
            (scene.text(&["plan"]), scene)
        };
        let (text, _) = planned(NO_GAPS);
        let mut commands = text.lines().filter(|line| line.starts_with("  wfx salvage"));
        assert!(commands.all(|it| it.ends_with("--accept-failures")) && text.contains("On a newer one"), "{text}");
        let (text, scene) = planned(NEWEST);
        assert!(!text.contains("On a newer one"), "{text}");
        assert!(text.contains("wastes nothing") || scene.follow(&text, "wfx salvage")["recovered_calls"] != 0);
    }
}

#[test]
fn a_failure_that_cannot_be_accepted_is_not_offered_for_it() {
    let scene = Scene::after("no-structured-output", NEWEST, 1);
    assert!(!scene.text(&["plan"]).contains("--accept-failures"));
    let text = scene.text(&["salvage", "--dry-run", "--accept-failures"]);
    assert!(text.contains("add --result") && !text.contains("add --accept-failures"), "{text}");
}

#[test]
fn the_verdict_counts_every_call_that_its_price_includes() {
    let scene = Scene::after("marketing-pack", NEWEST, 2);
    let plan = ["plan", "--args", r#"{"approved":true}"#];
    assert!(scene.text(&plan).contains("for 5 finished calls, and perhaps 1 more: about 374k tokens"));
    assert_eq!(scene.json(&plan)["cost"]["paid_again"]["calls"], json!(6));
}

#[test]
fn a_call_whose_script_is_gone_comes_with_the_way_to_one_that_works() {
    let scene = Scene::after("marketing-pack", NEWEST, 2);
    std::fs::remove_file(scene.project().join("workflow.js")).unwrap();
    let call = &scene.follow(&scene.text(&["args", "--call"]), "wfx salvage")["resume"];
    assert!(scene.read(call["scriptPath"].as_str().unwrap()).contains("marketing-pack"));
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
