//! What `plan`, `watch` and `wfx live` say, with no client.

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::Stdio;

use serde_json::{Value, json};

use crate::support::{LANES, NO_GAPS, Scene};

/// One of 40 reviews has failed, so the client would run 38 calls again.
fn after_a_failure(release: &str) -> Scene {
    let scene = Scene::after("wide-fan-out", release, 1);
    let sign = json!({ "format_version": 1, "at": "2027-01-01T00:00:00Z" });
    scene.write(scene.config_dir().join("wfx/live/last.json"), sign.to_string());
    scene
}

fn answer(scene: &Scene, args: &[&str]) -> Value {
    serde_json::from_slice(&scene.output(args).stdout).unwrap()
}

#[test]
fn a_plan_foresees_served_calls_where_the_plugin_can_act() {
    let scene = after_a_failure(LANES);
    let plan = answer(&scene, &["plan", "--json"]);
    assert_eq!((&plan["under_plugin"]["served"]["calls"], &plan["counts"]["cached"]), (&json!(36), &json!(3)));
    assert!(scene.text(&["plan"]).contains("It serves 36 calls, which saves about"));

    scene.write(".claude/wfx.toml", "reuse = 'never'");
    assert_eq!(answer(&scene, &["plan", "--json"])["under_plugin"], Value::Null);
    assert_eq!(answer(&after_a_failure(NO_GAPS), &["plan", "--json"])["under_plugin"], Value::Null);
}

#[test]
fn watch_reads_a_run_that_the_plugin_never_saw() {
    let scene = Scene::after("wide-fan-out", LANES, 1);
    let (watched, cost) = (answer(&scene, &["watch", "--json"]), answer(&scene, &["cost", "--json"]));
    assert_eq!((&watched["state"], &watched["failed"]), (&json!("ended"), &json!(["review:src/part4.rs"])));
    assert_eq!(watched["spent"], cost["total"]["spent"]["usd"]);
    assert!(scene.text(&["watch"]).ends_with("  failed: review:src/part4.rs\n--- exit 1"));
}

#[test]
fn an_event_that_cannot_be_read_is_let_through_and_reported() {
    let scene = Scene::empty();
    let mut live = scene.command(&["live"]).stdout(Stdio::piped()).spawn().unwrap();
    let lines = BufReader::new(live.stdout.take().unwrap()).lines();
    let mut orders = lines.filter_map(|line| serde_json::from_str::<Value>(&line.unwrap()).ok());
    let inbox = Path::new(orders.next().unwrap()["inbox"].as_str().unwrap()).to_owned();
    let events = [json!({ "spawning": 7 }), json!({ "quit": {} })];
    let lines = (1..).zip(events).map(|(id, event)| format!("{}\n", json!({ "id": id, "at": 0, "event": event })));
    scene.write(inbox.join("0"), lines.collect::<String>() + "\n");

    let orders: Vec<_> = orders.filter(|order| order["type"] != "idle").collect();
    assert_eq!(orders[0], json!({ "type": "reply", "to": 1 }));
    assert!(orders[1]["text"].as_str().unwrap().contains("limits may not hold"), "{orders:?}");
    assert!(live.wait().unwrap().success() && !inbox.exists());
}
