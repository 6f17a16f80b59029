//! `wfx cost`, and the prices in other commands.

use std::fs;
use std::path::PathBuf;

use insta::assert_snapshot;
use serde_json::{Value, json};

use crate::support::{Scene, copy_folder};

const NEW_POST: &str = r#"post="Tide tables, explained in 5 minutes.""#;
/// What each agent of `marketing-pack` uses.
const AGENT: u64 = 62_400;

fn marketing(step: usize) -> Scene {
    Scene::after("marketing-pack", "2.1.358", step)
}

fn tokens(cost: &Value) -> u64 {
    cost["total_tokens"].as_u64().unwrap()
}

/// Of the newest agent with this label.
fn transcript(scene: &Scene, label: &str) -> PathBuf {
    let rows = scene.read(scene.journal());
    let mut rows = rows.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    let started = rows.rfind(|row| row["label"] == label).unwrap();
    scene.run_folder().join(format!("agent-{}.jsonl", started["agentId"].as_str().unwrap()))
}

/// Adds a tool call and its result to an agent's transcript.
fn use_tool(scene: &Scene, label: &str, tool: &str, input: Value, output: &str) {
    let path = transcript(scene, label);
    let id = format!("toolu_{}", scene.read(&path).len());
    let call = json!({ "type": "assistant", "message": {
        "id": id, "content": [{ "type": "tool_use", "id": id, "name": tool, "input": input }],
        "stop_reason": "tool_use", "usage": {},
    } });
    let result = json!({ "type": "user", "message": { "content": [{ "tool_use_id": id, "content": output }] } });
    scene.write(&path, format!("{}{call}\n{result}\n", scene.read(&path)));
}

#[test]
fn the_ledger_shows_what_the_journal_saved() {
    assert_snapshot!(marketing(4).text(&["cost", "@3"]));
}

#[test]
fn calls_and_phases_add_up_to_their_launch() {
    let answer = Scene::after("wide-fan-out", "2.1.328", 2).json(&["cost"]);
    let resume = &answer["launches"][1];
    assert!(tokens(&resume["avoidable"]) > 1_000_000 && tokens(&resume["avoidable"]) <= tokens(&resume["paid_again"]));
    for (parts, figure) in
        ["calls", "phases"].into_iter().flat_map(|parts| [(parts, "spent"), (parts, "saved"), (parts, "paid_again")])
    {
        let sum: u64 = resume[parts].as_array().unwrap().iter().map(|part| tokens(&part[figure])).sum();
        assert_eq!(sum, tokens(&resume[figure]), "{figure} of {parts}");
    }
}

#[test]
fn attempts_that_gave_no_result_are_told_apart() {
    let launch = &Scene::after("no-structured-output", "2.1.358", 1).json(&["cost"])["launches"][0];
    let calls = launch["calls"].as_array().unwrap().iter();
    let judges: u64 = calls.filter(|call| call["label"] != "other").map(|call| tokens(&call["spent"])).sum();
    assert!(judges > 0 && judges < tokens(&launch["spent"]));
    assert_eq!((tokens(&launch["no_result"]), tokens(&launch["wasted"])), (judges, judges));
}

#[test]
fn the_estimate_names_its_basis_and_the_side_effects() {
    let scene = marketing(2);
    use_tool(&scene, "intake", "Write", json!({ "file_path": "brief\u{1b}[2J.md" }), "Created.");
    let ship = json!({ "command": "git commit -am draft && git push && gh pr create --fill" });
    use_tool(&scene, "draft:blog", "Bash", ship, "https://example.com/o/r/pull/7");
    assert_eq!(scene.json(&["cost", "--set", "approved=true"])["next"]["side_effects"], json!([]));
    assert_snapshot!(scene.text(&["cost", "--set", NEW_POST, "--set", "approved=true"]));
}

#[test]
fn an_interrupted_call_has_side_effects_too() {
    let scene = Scene::after("stopped-in-flight", "2.1.358", 1);
    use_tool(&scene, "item:2", "Bash", json!({ "command": "gh pr create" }), "");
    for (command, effects) in [("cost", "/next/side_effects/0"), ("plan", "/cost/side_effects/0")] {
        let answer = scene.json(&[command]);
        let call = answer.pointer(effects).unwrap();
        assert_eq!((&call["label"], &call["effects"][0]["kind"]), (&json!("item:2"), &json!("opened-pull-request")));
    }
}

#[test]
fn the_plan_puts_a_price_on_the_miss_and_on_its_cure() {
    assert_snapshot!(marketing(2).text(&["plan", "--set", NEW_POST, "--set", "approved=true", "--max-usd", "1"]));
}

#[test]
fn finished_calls_beyond_a_stand_in_that_misleads_are_still_priced() {
    let scene = marketing(1);
    scene.edit("workflow.js", "{ label: 'intake' })", "{ label: 'intake', model: 'opus' })\nJSON.parse(brief)");
    let next = &scene.json(&["cost", "--script", "workflow.js"])["next"];
    assert_eq!((&next["unreached"]["calls"], tokens(&next["paid_again"]["estimate"])), (&json!(4), 5 * AGENT));
    assert!(tokens(&next["low"]) < 5 * AGENT);
}

#[test]
fn a_gate_alone_decides_the_exit_status() {
    let scene = marketing(3);
    for command in ["cost", "plan"] {
        let status = |more: &[&str]| scene.output(&[&[command, "--set", NEW_POST], more].concat()).status.code();
        let gates =
            [["--max-tokens", "436799"], ["--max-tokens", "436800"], ["--max-usd", "1.04"], ["--max-usd", "$1.0472"]];
        assert_eq!(gates.map(|gate| status(&gate)), [1, 0, 1, 0].map(Some), "{command}");
        assert_eq!(status(&[]), Some(1));
    }
}

#[test]
fn an_unknown_model_is_unpriced_until_a_price_file_names_it() {
    let scene = marketing(1);
    scene.edit(transcript(&scene, "intake"), "claude-opus-5-6", "claude-novel-9");
    let spent = &scene.json(&["cost"])["total"]["spent"];
    assert_eq!((tokens(spent), &spent["unpriced_tokens"], &spent["usd"]), (5 * AGENT, &json!(AGENT), &json!(0.5984)));
    scene.edit(scene.conversation(), "claude-opus-5-6", "claude-novel-9");
    let gated = scene.text(&["cost", "--set", NEW_POST, "--max-usd", "100"]);
    assert!(gated.contains("claude-novel-9 has no price") && gated.ends_with("exit 1"), "{gated}");

    let row = r#"{"ids": ["claude-novel-9"], "input": 1, "output": 1, "cache_write_5m": 1, "cache_write_1h": 1, "cache_read": 1}"#;
    scene.write("prices.json", format!("\u{FEFF}{{\"format_version\": 1,\r\n\"models\": [{row}]}}"));
    assert_eq!(scene.json(&["cost", "--prices", "prices.json"])["total"]["spent"]["usd"], 0.6608);
    scene.edit("prices.json", ": 1,\r", ": 2,\r");
    assert!(scene.text(&["cost", "--prices", "prices.json"]).contains("prices.json has format version 2"));
}

#[test]
fn a_missing_transcript_or_count_makes_a_lower_bound() {
    let scene = marketing(2);
    scene.edit(transcript(&scene, "revise:email"), r#""stop_reason":"end_turn""#, r#""stop_reason":null"#);
    let bounds = |scene: &Scene| {
        let launches = &scene.json(&["cost"])["launches"];
        [&launches[0]["spent"], &launches[1]["spent"], &launches[1]["saved"]].map(|cost| cost["lower_bound"] == true)
    };
    assert_eq!(bounds(&scene), [false, true, false]);
    fs::remove_file(transcript(&scene, "intake")).unwrap();
    assert_eq!(bounds(&scene), [true, true, true]);
    let text = scene.text(&["cost"]);
    assert!(text.contains("spent ≥312k tokens (≥$0.75)") && text.contains("lower bound"), "{text}");
    // The call is still paid for again, at the price of the others.
    assert_eq!(tokens(&scene.json(&["cost", "--set", NEW_POST])["next"]["paid_again"]["estimate"]), 6 * AGENT);
}

#[test]
fn a_transcript_with_no_journal_row_is_charged_to_its_launch() {
    let scene = marketing(3);
    fs::copy(transcript(&scene, "revise:email"), scene.run_folder().join("agent-stray.jsonl")).unwrap();
    let launch = &scene.json(&["cost"])["launches"][1];
    assert_eq!((tokens(&launch["spent"]), tokens(&launch["unattributed"])), (2 * AGENT, AGENT));
}

#[test]
fn the_ledger_needs_no_script_that_runs() {
    let scene = marketing(2);
    scene.write("workflow.js", "export const meta = {");
    let answer = scene.json(&["cost"]);
    assert_eq!((tokens(&answer["total"]["saved"]), &answer["next"]), (5 * AGENT, &Value::Null));
    assert_eq!(scene.output(&["cost", "--max-usd", "5"]).status.code(), Some(2));
}

#[test]
fn a_first_run_is_priced_from_earlier_runs_or_else_from_other_work() {
    let scene = marketing(3);
    let words = ["cost", "workflow.js", "--args", r#"{"post": "Knots.", "revisions": [], "approved": true}"#];
    assert_snapshot!(scene.text(&words));
    scene.edit("workflow.js", "name: 'marketing-pack'", "name: 'never-run'");
    let next = &scene.json(&words)["next"];
    assert_eq!((tokens(&next["estimate"]), &next["live_calls"][0]["basis"]), (6 * AGENT, &json!("other-work")));
    assert!(scene.text(&["cost", "workflow.js", "--no-args"]).contains("throws before any call ends"));
}

#[test]
fn history_is_listed_by_waste_with_each_cause() {
    let scene = marketing(4);
    for (case, step) in [("two-lane-sdlc", 6), ("trailing-space", 2), ("no-structured-output", 1)] {
        let other = Scene::after(case, "2.1.358", step);
        copy_folder(&other.config_dir().join("projects/-project"), &scene.config_dir().join("projects").join(case));
    }
    assert_snapshot!(scene.text(&["cost", "--all"]));
    let runs = |since| scene.json(&["cost", "--all", "--since", since])["runs"].as_array().unwrap().len();
    assert_eq!(["2020-01-01", "2999/01/01"].map(runs), [4, 0]);
}

#[test]
fn history_names_a_damaged_journal() {
    let scene = marketing(2);
    scene.write(scene.journal(), scene.read(scene.journal()).replacen(r#""result":"#, "", 1));
    let text = scene.text(&["cost", "--all"]);
    assert!(text.contains("journal.jsonl, line 3, is damaged"), "{text}");
    assert_eq!(tokens(&scene.json(&["cost", "--all"])["total"]["spent"]), 6 * AGENT);
}

#[test]
fn a_run_copied_to_another_session_counts_once() {
    let scene = marketing(3);
    copy_folder(&scene.session_dir(), &scene.session_dir().with_file_name("0-copy"));
    let answer = scene.json(&["cost", "--all"]);
    assert_eq!((tokens(&answer["total"]["spent"]), tokens(&answer["total"]["saved"])), (7 * AGENT, 11 * AGENT));
    assert_eq!(tokens(&answer["runs"][0]["spent"]), 7 * AGENT);
    assert_ne!(answer["runs"][0]["session_id"], "0-copy");
}

#[test]
fn a_resume_is_not_charged_for_launches_that_its_session_does_not_list() {
    let (scene, first) = (marketing(2), marketing(1));
    let whole = scene.read(scene.conversation());
    let later = whole.lines().skip(first.read(first.conversation()).lines().count());
    scene.write(scene.conversation(), later.map(|line| format!("{line}\n")).collect::<String>());
    let answer = scene.json(&["cost"]);
    let launches = answer["launches"].as_array().unwrap().iter();
    let figures: Vec<_> = launches.map(|launch| (tokens(&launch["spent"]), tokens(&launch["saved"]))).collect();
    assert_eq!(figures, [(5 * AGENT, 0), (AGENT, 5 * AGENT)]);
}

#[test]
fn a_salvage_spends_nothing_and_is_priced_from_its_source() {
    let scene = Scene::after("wide-fan-out", "2.1.328", 1);
    let before = scene.json(&["cost", "--all"]);
    let salvaged = scene.json(&["salvage"]);
    assert_eq!(scene.json(&["cost", "--all"])["total"], before["total"]);
    let answer = scene.json(&["cost", salvaged["run_id"].as_str().unwrap()]);
    assert_eq!((tokens(&answer["total"]["without_journal"]), &answer["next"]["cached_calls"]), (0, &json!(39)));
    assert_eq!(answer["next"]["live_calls"][0]["basis"], "siblings");
}

#[test]
fn the_price_file_in_the_manual_is_read() {
    let scene = marketing(1);
    let example = include_str!("../../docs/cost.md").split("```json").nth(1).unwrap().split("```").next().unwrap();
    scene.write("contract.json", example);
    assert_eq!(scene.json(&["runs", "--cost", "--prices", "contract.json"])["runs"][0]["cost"]["spent"]["usd"], 0.5984);
}

#[test]
fn runs_and_show_agree_with_the_ledger() {
    let scene = marketing(4);
    let ledger = scene.json(&["cost"]);
    assert_eq!(scene.json(&["runs", "--cost"])["runs"][0]["cost"], ledger["total"]);
    assert_eq!(scene.json(&["show"])["launches"][3]["paid_again"], ledger["launches"][3]["paid_again"]);
    assert_eq!(scene.json(&["why-miss"])["cost"]["paid_again"], ledger["launches"][3]["paid_again"]);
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
fn an_agent_that_is_taken_up_again_is_charged_once_and_wastes_nothing() {
    let answer = Scene::after("interrupted-agent-goes-on", "2.1.358", 4).json(&["cost"]);
    for step in 1..=4 {
        let billed =
            crate::support::corpus().step("interrupted-agent-goes-on", "2.1.358", step).unwrap().observed.billed;
        let launch = &answer["launches"][step - 1];
        assert_eq!((tokens(&launch["spent"]), tokens(&launch["wasted"])), (billed.total(), 0), "launch {step}");
    }
}
