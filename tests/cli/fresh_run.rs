//! What `wfx test` says that a change does to the cost of a fresh run.

use serde_json::Value;

use crate::support::Scene;

fn audit() -> Scene {
    let scene = Scene::after("three-lens-audit", "2.1.358", 1);
    assert_eq!(scene.json(&["freeze"])["passes"], true);
    scene
}

fn add_two_lenses(scene: &Scene) {
    scene.edit("workflow.js", "'reachability']", "'reachability', 'impact', 'privilege']");
}

fn fresh_run(scene: &Scene) -> Value {
    scene.json(&["test"])["fixtures"][0]["fresh_run"].take()
}

fn status(scene: &Scene, args: &[&str]) -> i32 {
    scene.output(args).status.code().unwrap()
}

#[test]
fn new_calls_are_priced_from_the_recorded_ones() {
    let scene = audit();
    assert_eq!(fresh_run(&scene), Value::Null);
    assert_eq!(status(&scene, &["test", "--max-increase", "0%"]), 0);
    add_two_lenses(&scene);
    let fresh = fresh_run(&scene);
    assert_eq!([&fresh["before"]["calls"], &fresh["now"]["calls"]], [67, 97]);
    assert_eq!(fresh["before"]["cost"]["usd"], scene.json(&["cost"])["total"]["spent"]["usd"]);
    assert!((0.35..0.55).contains(&fresh["increase"].as_f64().unwrap()), "{fresh}");
    let text = scene.text(&["test"]);
    assert!(text.contains("A fresh run goes from 67 to 97 calls, and from $"), "{text}");
}

#[test]
fn the_limit_holds_before_and_after_a_change_is_accepted() {
    let scene = audit();
    add_two_lenses(&scene);
    let text = scene.text(&["test", "--update", "--max-increase", "25%"]);
    assert!(text.contains("That is over --max-increase 25%.") && text.contains("exit 1"), "{text}");
    assert_eq!(status(&scene, &["test"]), 1, "it was not updated");
    assert_eq!(status(&scene, &["test", "--update", "--max-increase", "60"]), 0);
    let limits =
        ["25%", "60%", "$0.10", "100usd", "much"].map(|limit| status(&scene, &["test", "--max-increase", limit]));
    assert_eq!(limits, [1, 0, 1, 0, 2]);
}

#[test]
fn another_model_changes_the_price_and_not_the_calls() {
    let scene = audit();
    scene.edit("workflow.js", "schema: VERDICT", "schema: VERDICT, model: 'haiku'");
    let before_update = fresh_run(&scene);
    assert!(
        before_update["now"]["calls"] == 67 && before_update["increase"].as_f64().unwrap() < -0.3,
        "{before_update}"
    );
    assert_eq!(status(&scene, &["test", "--update"]), 0);
    assert_eq!(fresh_run(&scene), before_update);
}

#[test]
fn a_new_list_is_as_long_as_the_recorded_ones() {
    let scene = audit();
    let second_look =
        "findings.push(...(await agent('Look again.', { label: 'again', schema: { ...FINDINGS } })).findings)";
    scene.edit("workflow.js", "phase('Verify')", second_look);
    // Twenty answers with that schema have four findings and one has fifteen, so the new one has five.
    assert_eq!(fresh_run(&scene)["now"]["calls"], 67 + 1 + 5 * 3);
}

#[test]
fn a_script_that_now_throws_keeps_to_no_limit() {
    let scene = audit();
    scene.edit("workflow.js", "phase('Verify')", "JSON.parse(await agent('List more, as JSON.'))");
    let text = scene.text(&["test", "--update", "--max-increase", "1000%"]);
    assert!(text.contains("It cannot be held to --max-increase") && text.contains("exit 1"), "{text}");
}

#[test]
fn the_job_summary_has_the_change() {
    let scene = audit();
    add_two_lenses(&scene);
    scene.write("summary.md", "An earlier step.\n");
    let mut test = scene.command(&["test", "--max-increase", "25%"]);
    test.env("GITHUB_ACTIONS", "true").env("GITHUB_STEP_SUMMARY", "summary.md").output().unwrap();
    let summary = scene.read("summary.md");
    assert!(summary.starts_with("An earlier step.\n### wfx test\n"), "{summary}");
    assert!(summary.contains("audit.toml | **over the limit of 25%** | 67 → 97 | \\$"), "{summary}");
}
