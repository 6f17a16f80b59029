//! Each command that wfx suggests does, when it is run as printed, what the text says.

use rayon::prelude::*;
use serde_json::{Value, json};
use wf_record::Step;

use crate::mock_client::MockClient;
use crate::support::{NEWEST, NO_GAPS, Scene, copy_folder, corpus};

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

fn actions(plan: &Value) -> Vec<&str> {
    plan["remedies"].as_array().unwrap().iter().map(|remedy| remedy["action"].as_str().unwrap()).collect()
}

#[test]
fn a_call_that_will_fail_the_same_way_is_mended_first_and_never_just_resumed() {
    let stalls = Scene::after("stalls-again", NEWEST, 1);
    let plan = stalls.json(&["plan"]);
    assert_eq!(
        (actions(&plan), &plan["doomed"][0]["flaw"], &plan["verdict"]),
        (vec!["mend"], &json!("stalls"), &json!("finding"))
    );
    assert!(!stalls.text(&["plan"]).contains("wastes nothing"));
    stalls.edit("workflow.js", "stallMs: 1500", "stallMs: 600000");
    assert_eq!(actions(&stalls.json(&["plan"])), ["resume"]);

    let unknown = Scene::after("skill-as-agent-type", NEWEST, 1);
    let plan = unknown.json(&["plan"]);
    assert_eq!(actions(&plan)[0], "mend");
    assert!(actions(&plan).iter().all(|action| !action.starts_with("resume") && *action != "salvage-to-retry"));
    assert_eq!(plan["remedies"][0]["name"], "payback-sheet");
    unknown.write(".claude/agents/payback.md", "---\nname: payback-sheet\ndescription: Payback\n---\nWork it out.\n");
    assert_eq!(actions(&unknown.json(&["plan"]))[0], "resume-to-retry");
}

#[test]
fn an_edit_that_is_meant_gets_the_call_that_runs_it_and_the_price_of_keeping_the_rest() {
    let mut client = MockClient::new(NEWEST);
    client.edit("await agent('Look.', { label: 'look' }); await step('check:a'); await step('check:b')");
    client.launch(&[]);
    client.edit("await agent('Look closely.', { label: 'look' }); await step('check:a'); await step('check:b')");
    let plan = client.scene.json(&["plan"]);
    assert_eq!(actions(&plan), ["undo-edit", "resume-with-change", "salvage-keeping-stale"]);
    let live = |remedy: usize| plan["remedies"][remedy]["price"]["live_calls"].clone();
    assert_eq!([live(0), live(1), live(2)], [0, 3, 1]);
    assert!(client.scene.text(&["plan"]).contains("as the edit requires"));
}

#[test]
fn every_salvage_that_a_plan_offers_is_cheaper_and_runs_the_calls_that_it_says() {
    let offered = |step: &Step| {
        let scene = Scene::after(&step.case, &step.release.to_string(), step.observed.step);
        let plan: Value = serde_json::from_slice(&scene.output(&["plan", "--json"]).stdout).unwrap();
        let remedies = plan["remedies"].as_array().into_iter().flatten();
        let salvages: Vec<_> = remedies.filter(|remedy| remedy["command"][1] == "salvage").collect();
        for remedy in &salvages {
            let words = remedy["command"].as_array().unwrap()[1..].iter().map(|word| word.as_str().unwrap());
            let salvage = scene.json(&words.chain(["--dry-run"]).collect::<Vec<_>>());
            let context = format!("{}: {remedy}", step.folder.display());
            assert_eq!(salvage["gains_nothing"], false, "{context}");
            assert_eq!(salvage["live_calls"]["expected"], remedy["price"]["live_calls"], "{context}");
            let tokens = |usage: &Value| usage["total_tokens"].as_u64().unwrap();
            let is_cheaper = tokens(&remedy["price"]["expected"]) < tokens(&plan["cost"]["estimate"]);
            assert!(is_cheaper || plan["refused"] == true, "{context}");
        }
        salvages.len()
    };
    assert!(corpus().steps().unwrap().par_iter().map(offered).sum::<usize>() > 50);
}
