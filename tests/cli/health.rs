//! What `wfx show` says of a launch's result, and of the calls that it lacks.

use serde_json::json;

use crate::mock_client::{Mishap, MockClient};
use crate::support::{NEWEST, Scene};

#[test]
fn a_verdict_that_rests_on_dead_reviewers_is_not_to_be_trusted() {
    let scene = Scene::after("approved-by-the-living", NEWEST, 1);
    let effect = &scene.json(&["show"])["effect_of_problems"];
    assert_eq!(effect["effect"], "changes-result");
    assert_eq!(
        effect["parts"][0],
        json!({ "path": "result.verdict", "returned": "APPROVE", "otherwise": "REQUEST_CHANGES" })
    );
    let text = scene.text(&["show"]);
    assert!(
        text.contains(r#"It returned: {"verdict":"APPROVE""#) && text.contains("result cannot be trusted"),
        "{text}"
    );
}

#[test]
fn a_death_counts_through_later_prompts_and_not_where_the_result_ignores_it() {
    let effect = |body: &str| {
        let mut client = MockClient::new(NEWEST);
        client.edit(body);
        client.launch(&[("a", Mishap::Fails)]);
        client.scene.json(&["show"])["effect_of_problems"]["effect"].clone()
    };
    assert_eq!(effect("return await agent(`Sum up ${await step('a')}`)"), "changes-result");
    assert_eq!(effect("await step('a'); return await step('b')"), "same-result");
    assert_eq!(effect("const a = await step('a'); return a && JSON.parse(a)"), "unknown");
}

#[test]
fn a_validation_error_is_shown_whole() {
    let scene = Scene::after("answer-breaks-schema", NEWEST, 1);
    for command in ["show", "plan"] {
        assert!(scene.text(&[command]).contains("/items: must NOT have more than 3 items (got 5)"), "{command}");
    }
}

#[test]
fn a_run_that_waits_at_a_gate_shows_its_question() {
    let scene = Scene::after("marketing-pack", NEWEST, 3);
    let gate = scene.json(&["show", "latest@1"])["gate"].clone();
    let question = gate["questions"][0].as_str().unwrap();
    let text = scene.text(&["show", "latest@1"]);
    assert!(text.split("It waits for an answer").nth(1).unwrap().contains(question), "{text}");
    assert!(scene.json(&["show"])["gate"].is_null());
}
