//! `why-miss`, `plan`, `diff` and `args`, read as a user would read them.

use std::fs;

use insta::assert_snapshot;
use serde_json::{Value, json};
use wf_core::files::{RunLocation, Store};
use wf_core::history::Settings;
use wf_core::{History, LaunchNumber, Run};

use crate::support::{NEWEST, Scene, corpus};

/// Without the ids that a new recording would change.
macro_rules! assert_text {
    ($name:expr, $text:expr) => {
        let ids = vec![(r"wf_[0-9a-f]{8}-[0-9a-f]{3}", "wf_RUN"), (r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", "SESSION")];
        insta::with_settings!({ filters => ids, omit_expression => true }, { assert_snapshot!($name, $text) })
    };
}

#[test]
fn each_cause_of_a_past_launch_has_its_own_explanation() {
    for (name, case, release, step) in [
        ("prompt_changed", "marketing-pack", NEWEST, 4),
        ("options_changed", "opts-in-key", NEWEST, 5),
        ("call_added", "duplicate-calls", "2.1.156", 2),
        ("call_removed", "duplicate-calls", "2.1.156", 3),
        ("reordered", "pipeline-reorder", "2.1.296", 2),
        ("failed_before", "failed-early", "2.1.328", 2),
        ("interrupted", "crashed-in-flight", "2.1.207", 2),
        ("new_work", "marketing-pack", NEWEST, 2),
        ("client_changed", "client-upgraded", NEWEST, 2),
        ("later_miss_ends_reuse", "stop-then-edit", NEWEST, 2),
        ("budget", "spent-in-prompt", NEWEST, 2),
    ] {
        assert_text!(name, Scene::after(case, release, step).text(&["why-miss"]));
    }
    let other_session = ["plan", "--session", "00000000-0000-4000-8000-000000000000"];
    assert_text!("no_journal", Scene::after("other-session", NEWEST, 1).text(&other_session));
}

#[test]
fn invisible_bytes_are_named_and_control_sequences_stay_text() {
    let scene = Scene::after("args-unicode", NEWEST, 1);
    let set = r#"text="caf\u00e9\u200b\u001b[2J au lait\nplease 😀""#;
    assert_text!("invisible", scene.text(&["why-miss", "--set", set, "--hex"]));
}

#[test]
fn a_gate_that_ends_the_projection_does_not_hide_the_calls_behind_it() {
    let scene = Scene::after("trailing-space", NEWEST, 1);
    let gate = "if (await agent('Go on?', { label: 'gate' }) !== 'yes') return\nawait agent('List the risks.'";
    scene.edit("workflow.js", "await agent('List the risks.'", gate);
    let plan = scene.json(&["plan"]);
    assert_eq!((&plan["first_miss"]["cause"], &plan["followers"]["unreached"]), (&json!("call-added"), &json!(3)));
    assert_eq!(scene.output(&["plan"]).status.code(), Some(1));
}

#[test]
fn an_item_put_in_front_is_not_taken_for_one_that_was_replaced_long_ago() {
    let answer = Scene::after("pipeline-edit-one-item", NEWEST, 4).json(&["why-miss"]);
    assert_eq!((&answer["first_miss"]["cause"], &answer["counts"]["new"]), (&json!("call-added"), &json!(2)));
}

#[test]
fn diff_takes_runs_launches_and_args() {
    let scene = Scene::after("marketing-pack", NEWEST, 4);
    assert_text!("diff_launches", scene.text(&["diff", "latest@2", "latest@4"]));
    assert_eq!(scene.output(&["diff", "latest@3", "latest@3"]).status.code(), Some(0));

    scene.write("a.json", r#"{"post":"R&D <notes>","revisions":null}"#);
    scene.write("b.json", "\u{FEFF}{\"post\":\"R&amp;D &lt;notes&gt;\",\r\n\"revisions\":null}");
    assert_text!("diff_args", scene.text(&["diff", "workflow.js", "--args-a", "a.json", "--args-b", "b.json"]));

    let first = corpus().step("result-not-in-key", NEWEST, 1).unwrap().observed.run_id;
    let scene = Scene::after("result-not-in-key", NEWEST, 2);
    assert_text!("diff_runs", scene.text(&["diff", &first, &scene.run_id()]));
}

#[test]
fn args_are_printed_exactly_and_set_changes_one_value() {
    let scene = Scene::after("args-key-order", NEWEST, 3);
    let printed = |words: &[&str]| String::from_utf8(scene.output(words).stdout).unwrap();
    assert_eq!(printed(&["args", "latest@1"]), "{\"config\":{\"tone\":\"plain\",\"length\":3},\"note\":\"x\"}\n");
    assert_text!("args_call", scene.text(&["args", "--set", "config.length=4", "--call"]));
    assert_text!("args_refused", scene.text(&["args", "--set", "note.text=1"]));
    let without = Scene::after("trailing-space", NEWEST, 1);
    assert_eq!(
        without.text(&["args"]),
        format!("--- stderr\nLaunch 1 of {} had no args.\n--- exit 0", without.run_id())
    );
}

#[test]
fn odd_journal_rows_are_named() {
    let scene = Scene::after("trailing-space", NEWEST, 1);
    let journal = scene.read(scene.journal());
    let mut rows: Vec<&str> = journal.lines().collect();
    rows.splice(3..3, [rows[3], rows[3]]);
    rows.remove(1);
    scene.write(scene.journal(), rows.join("\n") + "\n");
    let oddities = scene.json(&["plan"])["oddities"].clone();
    let kinds: Vec<_> = oddities.as_array().unwrap().iter().map(|it| (&it["kind"], &it["starts"])).collect();
    assert_eq!(json!(kinds), json!([["result-without-start", 0], ["started-many-times", 3]]));
}

#[test]
fn a_lost_script_is_recovered_from_the_conversations_edits() {
    let scene = Scene::after("duplicate-calls", NEWEST, 2);
    assert_eq!(scene.json(&["why-miss"])["first_miss"]["origins"][0]["source"], "lost-script");

    let edit = |id: &str, old: &str, new: &str| {
        let input = json!({ "file_path": "/project/workflow.js", "old_string": old, "new_string": new });
        json!({ "type": "assistant", "message": { "content": [{ "type": "tool_use", "id": id, "name": "Edit", "input": input }] } })
    };
    let refused = json!({ "type": "user", "message": { "content": [{ "type": "tool_result", "tool_use_id": "b", "is_error": true }] } });
    let edits =
        [edit("a", "// slot", "await agent('Audit.', { label: 'audit' })"), edit("b", "Count.", "Tally."), refused];
    let conversation = fs::read_to_string(scene.conversation()).unwrap();
    let mut rows: Vec<String> = conversation.lines().map(str::to_owned).collect();
    let resume = rows
        .iter()
        .position(|row| row.contains("\"name\":\"Workflow\"") && row.contains("\"resumeFromRunId\":"))
        .unwrap();
    rows.splice(resume..resume, edits.iter().map(Value::to_string));
    scene.write(scene.conversation(), rows.join("\n") + "\n");

    let origin = &scene.json(&["why-miss"])["first_miss"]["origins"][0];
    assert_eq!((&origin["line"], &origin["was"]), (&json!(3), &json!("// slot\n")));
    assert_eq!(scene.json(&["replay", "latest@1"])["verified"], true);
}

/// Each launch is seen from the last one, when its own script is gone, and held to what the client did at the time.
#[test]
fn launches_whose_script_is_gone_are_rebuilt_call_for_call() {
    let cases = [
        "duplicate-calls",
        "opts-in-key",
        "trailing-space",
        "parallel-edit",
        "child-workflow",
        "latest-result-wins",
        "stop-then-edit",
    ];
    let mut wrong = Vec::new();
    for (case, release) in
        cases.into_iter().flat_map(|case| ["2.1.156", "2.1.296", NEWEST].map(|release| (case, release)))
    {
        let steps: Vec<_> = (1..).map_while(|step| corpus().step(case, release, step).ok()).collect();
        let last = steps.last().unwrap();
        let store = Store::new(&last.folder, last.project());
        let run = Run::open(RunLocation::at(&last.run_folder()).unwrap(), &store).unwrap();
        let history = History::new(&run, Settings::default());
        for (offset, step) in steps.iter().enumerate() {
            let calls = &history.launch(LaunchNumber::at(offset)).trace.calls;
            let rebuilt =
                calls.iter().filter(|call| !call.never_started()).map(|call| (call.key.to_string(), call.is_cached()));
            let observed = step.observed.calls.iter().filter_map(|call| Some((call.key.clone()?, call.cached)));
            if !rebuilt.eq(observed) {
                wrong.push(format!("{case} on {release}, launch {}", offset + 1));
            }
        }
    }
    assert_eq!(wrong, [""; 0]);
}

#[test]
fn a_cause_is_marked_inferred_only_where_the_files_fit_another() {
    for (case, release, step, cause, doubt) in [
        ("lost-script-regrouped", NEWEST, 2, "reordered", None),
        ("lost-script-swapped", NEWEST, 2, "reordered", None),
        ("lost-script-removed", "2.1.207", 2, "call-removed", None),
        ("stillborn-after-gate", NEWEST, 2, "new-work", None),
        ("lost-script-inserted", "2.1.207", 2, "call-added", Some("may instead be a rewrite")),
        ("opts-in-key", NEWEST, 6, "options-changed", Some("No file shows whether its options or the calls before it")),
    ] {
        let scene = Scene::after(case, release, step);
        let (miss, text) = (&scene.json(&["why-miss"])["first_miss"], scene.text(&["why-miss"]));
        assert_eq!((&miss["cause"], &miss["inferred"]), (&json!(cause), &json!(doubt.is_some())), "{case}");
        assert!(doubt.map_or(!text.contains(", probably"), |doubt| text.contains(doubt)), "{text}");
    }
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
fn a_race_is_blamed_for_neither_a_retry_nor_an_edit() {
    let scene = Scene::after("retry-rekeys-its-neighbour", "2.1.358", 3);
    let miss = &scene.json(&["why-miss"])["first_miss"];
    assert_eq!((&miss["detail"]["kind"], &miss["origins"]), (&json!("after-rerun"), &json!([])));

    let scene = Scene::after("moved-before-a-failure", "2.1.358", 2);
    assert_eq!(scene.json(&["why-miss"])["first_miss"]["origins"][0]["source"], "script");
}
