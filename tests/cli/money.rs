//! Money is right or marked, and `wfx cost` says where it went.

use std::fs;

use insta::assert_snapshot;
use serde_json::{Value, json};
use wf_core::files::served::{Served, ServedRow, Source};
use wf_core::files::transcript::Closing;

use crate::support::Scene;

fn wide() -> Scene {
    Scene::after("wide-fan-out", "2.1.328", 1)
}

fn usd(cost: &Value) -> f64 {
    cost["usd"].as_f64().unwrap()
}

#[track_caller]
fn assert_close(a: f64, b: f64) {
    assert!((a - b).abs() < 1e-6, "{a} is not {b}");
}

/// Changes each reply of each agent.
fn edit_replies(scene: &Scene, edit: impl Fn(&mut Value)) {
    for path in fs::read_dir(scene.run_folder()).unwrap().map(|entry| entry.unwrap().path()) {
        if path.extension().is_some_and(|it| it == "jsonl") && path != scene.journal() {
            let mut text = String::new();
            for mut row in scene.read(&path).lines().map(|line| serde_json::from_str::<Value>(line).unwrap()) {
                if row["type"] == "assistant" && row["message"]["model"] != "<synthetic>" {
                    edit(&mut row);
                }
                text += &format!("{row}\n");
            }
            scene.write(&path, text);
        }
    }
}

fn spent_after(edit: impl Fn(&mut Value)) -> Value {
    let scene = wide();
    edit_replies(&scene, edit);
    scene.json(&["cost"])["total"]["spent"].take()
}

#[test]
fn premiums_and_spellings_change_the_price_as_published() {
    let on = |model: &str| usd(&spent_after(|row| row["message"]["model"] = model.into()));
    let plain = on("claude-opus-5-5");
    assert_close(usd(&spent_after(|row| row["message"]["usage"]["inference_geo"] = "us".into())), plain * 1.1);
    assert_close(on("us.anthropic.claude-opus-5-5"), plain * 1.1);
    assert_close(on("anthropic/claude-opus-5.5"), plain);
    assert_close(on("claude-mythos-5-2"), on("claude-fable-5-2"));
    assert_close(on("claude-3-5-haiku-20241022") * 3.75, on("claude-sonnet-4-20250514"));
}

#[test]
fn what_the_files_cannot_tell_is_marked() {
    let scene = wide();
    edit_replies(&scene, |row| row["message"]["id"] = format!("msg_bdrk_{}", row["uuid"]).into());
    let agent = fs::read_dir(scene.run_folder()).unwrap().map(|entry| entry.unwrap().path());
    let agent = agent.filter(|path| path.extension().is_some_and(|it| it == "jsonl")).min().unwrap();
    scene.write(&agent, scene.read(&agent) + "{\"type\":\"system\",\"subtype\":\"compact_boundary\"}\n");
    for command in ["cost", "show", "why-miss"] {
        let notes = scene.json(&[command])["notes"].to_string();
        assert!(notes.contains("compacted the conversation of 1 agent") && notes.contains("endpoint"), "{notes}");
    }
    assert_eq!(scene.json(&["cost"])["total"]["spent"]["lower_bound"], true);
}

#[test]
fn an_entry_of_the_price_file_that_matched_nothing_is_named() {
    let scene = wide();
    let file = |id: &str| {
        let entry =
            json!({ "ids": [id], "input": 1, "output": 1, "cache_write_5m": 1, "cache_write_1h": 1, "cache_read": 1 });
        scene.write("p.json", json!({ "format_version": 1, "models": [entry] }).to_string());
    };
    let notes = |words: &[&str]| scene.json(&[words, &["--prices", "p.json"]].concat())["notes"].to_string();
    for words in [&["cost"][..], &["plan"], &["show"], &["cost", "--all"], &["runs", "--cost"]] {
        file("claude-opus-55");
        let said =
            "no model here matches claude-opus-55 in the price file; the built-in prices were used for claude-opus-5-5";
        assert!(notes(words).contains(said), "{words:?}: {}", notes(words));
        file("claude-opus-5.5");
        assert!(!notes(words).contains("price file"), "{words:?}");
    }
}

#[test]
fn every_grouping_adds_up_to_what_was_spent() {
    let scene = Scene::after("model-choice", "2.1.358", 1);
    for (by, groups) in [("model", 5), ("phase", 1), ("workflow", 1), ("call-site", 1)] {
        let answer = scene.json(&["cost", "--by", by]);
        let rows = answer["breakdown"]["groups"].as_array().unwrap();
        assert_eq!(rows.len(), groups, "{by}");
        assert_close(rows.iter().map(|row| usd(&row["spent"])).sum(), usd(&answer["total"]["spent"]));
    }
    let answer = scene.json(&["cost"]);
    let heirs = ["none", "inherit", "heir", "explore", "plan", "general"].map(Value::from);
    let calls = answer["launches"][0]["calls"].as_array().unwrap().iter();
    let inherited = calls.filter(|call| heirs.contains(&call["label"])).map(|call| usd(&call["spent"])).sum();
    assert_close(usd(&answer["breakdown"]["inherited"]["spent"]), inherited);
}

#[test]
fn cold_caches_are_the_writes_of_agents_that_found_nothing_to_read() {
    let scene = wide();
    assert_eq!(scene.json(&["cost"])["breakdown"]["cold_caches"]["share"], 0.0);
    edit_replies(&scene, |row| row["message"]["usage"]["cache_read_input_tokens"] = 0.into());
    let breakdown = &scene.json(&["cost"])["breakdown"];
    assert_eq!(breakdown["cold_caches"]["spent"]["total_tokens"], breakdown["spent"]["cache_write_5m_tokens"]);
}

#[test]
fn another_model_is_priced_without_an_edit() {
    let scene = Scene::after("marketing-pack", "2.1.358", 3);
    assert_snapshot!(scene.text(&["cost", "--by", "phase", "--model", "draft:*=haiku", "--model", "verify:*=haiku"]));

    let args = r#"{"post": "Knots.", "revisions": [], "approved": true}"#;
    let first_run =
        |more: &[&str]| scene.json(&[&["cost", "workflow.js", "--args", args], more].concat())["next"].take();
    let (asked, as_it_is) = (first_run(&["--model", "intake=sonnet"]), first_run(&[]));
    scene.edit("workflow.js", "{ label: 'intake' }", "{ label: 'intake', model: 'sonnet' }");
    assert_eq!(asked["estimate"], first_run(&[])["estimate"]);
    assert_eq!(asked["with_own_models"]["estimate"], as_it_is["estimate"]);
    assert!(usd(&asked["estimate"]) < usd(&as_it_is["estimate"]));
}

#[test]
fn what_a_salvaged_run_repeats_is_paid_again_and_it_counts_with_its_source() {
    let scene = wide();
    let (source, spent) = (scene.run_id(), usd(&scene.json(&["cost"])["total"]["spent"]));
    let salvaged = scene.json(&["salvage"])["run_id"].take();
    let salvaged = salvaged.as_str().unwrap();
    let plan = scene.json(&["plan", salvaged]);
    // The report had finished, on other input. The call that failed had not.
    assert_eq!((&plan["counts"]["paid_again"], &plan["cost"]["paid_again"]["calls"]), (&json!(1), &json!(1)));
    assert_eq!(scene.output(&["plan", salvaged]).status.code(), Some(0));
    for (run, other) in [(salvaged, &*source), (&source, salvaged)] {
        let breakdown = &scene.json(&["cost", run, "--by", "phase"])["breakdown"];
        assert_eq!(breakdown["related_runs"], json!([other]));
        assert_close(usd(&breakdown["spent"]), spent);
    }
}

#[test]
fn a_call_that_the_plugin_served_is_saved_by_wfx_and_names_the_launch_that_paid() {
    let scene = Scene::after("marketing-pack", "2.1.358", 4);
    let before = scene.json(&["cost"]);
    let call = |launch: usize| before["launches"][launch]["calls"][0]["agent_id"].as_str().unwrap();
    let transcript = |agent: &str| scene.run_folder().join(format!("agent-{agent}.jsonl"));
    let (payer, served) = (call(0), call(3));
    let marks = r#""type":"assistant","answeredWithoutRequest":true,"isUnmetered":true"#;
    scene.edit(transcript(served), r#""type":"assistant""#, marks);
    let without_note = scene.json(&["cost"]);
    assert_eq!(without_note["total"]["spent"]["lower_bound"], false);
    assert_eq!(without_note["total"]["saved_by_wfx"]["lower_bound"], true);

    let (run, usage) = (scene.run_id().as_str().into(), Closing::read(&transcript(payer)).unwrap().usage);
    let path = Served::path(scene.config_dir(), &run);
    let source = Source { run, session: None, launch: "1".parse().unwrap(), agent: payer.into(), usage };
    scene.write(path, format!("{}\n", json!(ServedRow::new(served.into(), source))));
    let launch = &scene.json(&["cost"])["launches"][3];
    assert_eq!(launch["saved_by_wfx"], before["launches"][0]["calls"][0]["spent"]);
    assert_eq!(launch["calls"][0]["paid_by"], json!({ "run_id": scene.run_id(), "launch": 1 }));
    assert_eq!(launch["calls_paid_again"], before["launches"][3]["calls_paid_again"].as_u64().unwrap() - 1);
    let counts = &scene.json(&["why-miss"])["counts"];
    assert_eq!((&counts["served_by_wfx"], &counts["paid_again"]), (&json!(1), &launch["calls_paid_again"]));
    for command in ["cost", "show", "why-miss"] {
        let notes = scene.json(&[command])["notes"].to_string();
        assert!(notes.contains(&format!("wfx served 1 call that {}@1 had paid for", scene.run_id())), "{notes}");
        assert!(!notes.contains("lower bound"), "{notes}");
    }
    assert_eq!(scene.json(&["cost"])["next"]["cached_calls"], before["next"]["cached_calls"]);
}

#[test]
fn a_call_that_was_only_held_cost_exactly_nothing() {
    let scene = Scene::after("marketing-pack", "2.1.358", 2);
    let before = scene.json(&["cost"])["launches"][0].take();
    let journal = scene.read(scene.journal());
    let first_launch_with = |row: Value| {
        scene.write(scene.journal(), journal.replacen('\n', &format!("\n{row}\n"), 1));
        scene.json(&["cost"])["launches"][0].take()
    };
    let mut start = json!({ "type": "started", "key": format!("v2:{}", "0".repeat(64)), "agentId": "a0" });
    let held = first_launch_with(start.clone());
    assert_eq!((&held["spent"], &held["agents"]), (&before["spent"], &before["agents"]));
    start["label"] = "lost".into();
    assert_eq!(first_launch_with(start)["spent"]["lower_bound"], true);
}
