//! `wfx salvage` on recorded runs, and what other commands make of the run that it writes.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use walkdir::WalkDir;

use crate::mock_client::Mishap::Fails;
use crate::mock_client::{FIRST_RUN, MockClient, live};
use crate::support::{NEWEST, Scene, copy_folder};

fn files_under(folder: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let files = WalkDir::new(folder).into_iter().map(|entry| entry.unwrap().into_path()).filter(|path| path.is_file());
    files.map(|path| (path.clone(), fs::read(path).unwrap())).collect()
}

fn labels_where(answer: &Value, field: &str, value: Value) -> Vec<String> {
    let calls = answer["calls"].as_array().unwrap().iter();
    calls.filter(|call| call[field] == value).map(|call| call["label"].as_str().unwrap().into()).collect()
}

fn live_labels(answer: &Value) -> Vec<String> {
    labels_where(answer, "cached", false.into())
}

fn without_new_id(text: String) -> String {
    let (before, id) = text.rsplit_once("resumeFromRunId: \"").unwrap();
    format!("{before}resumeFromRunId: \"[NEW]{}", &id["wf_12345678-123".len()..])
}

#[test]
fn a_failure_in_a_fan_out_costs_two_calls() {
    let scene = Scene::after("wide-fan-out", "2.1.328", 1);
    let before = files_under(scene.config_dir());
    let dry = scene.json(&["salvage", "--dry-run"]);
    assert_eq!((&dry["run_id"], files_under(scene.config_dir())), (&Value::Null, before.clone()));

    insta::assert_snapshot!(without_new_id(scene.text(&["salvage"])));
    let mut added = files_under(scene.config_dir());
    assert!(before.iter().all(|(path, bytes)| added.remove(path).as_ref() == Some(bytes)));
    assert_eq!(
        added.keys().map(|path| path.file_name().unwrap()).collect::<Vec<_>>(),
        ["journal.jsonl", "wfx-salvage.json"]
    );
    let plan = scene.json(&["plan"]);
    assert_eq!(live_labels(&plan), ["review:src/part4.rs", "summary"]);
    assert_eq!(live_labels(&plan), live_labels(&dry));
}

#[test]
fn a_client_that_cannot_skip_a_call_is_told_what_is_lost() {
    insta::assert_snapshot!(Scene::after("failed-early", "2.1.207", 1).text(&["salvage", "--dry-run"]));
}

#[test]
fn a_result_that_cannot_be_kept_is_named() {
    let scene = Scene::after("failed-early", NEWEST, 1);
    insta::assert_snapshot!(scene.text(&["salvage", "--dry-run", "--keep", "summary"]));
}

#[test]
fn an_api_error_that_was_saved_as_a_result_runs_again() {
    let scene = Scene::after("failed-early", "2.1.156", 1);
    assert_eq!(live_labels(&scene.json(&["plan"])), [""; 0]);
    assert_eq!(live_labels(&scene.json(&["salvage", "--client", NEWEST])), ["item:2", "summary"]);
}

#[test]
fn an_upgrade_and_a_race_cost_nothing() {
    for (case, changes) in [
        ("client-upgraded", ["--client", NEWEST]),
        ("race-then-new-args", ["--set", "answer=\"yes\""]),
        ("shared-state-race", ["--args", "1"]),
    ] {
        let scene = Scene::after(case, NEWEST, 1);
        assert_ne!(live_labels(&scene.json(&[&["plan"], &changes[..]].concat())), [""; 0], "{case}");
        scene.json(&[&["salvage"], &changes[..]].concat());
        assert_eq!(live_labels(&scene.json(&["plan"])), [""; 0], "{case}");
    }
}

#[test]
fn a_result_keeps_what_the_client_noted_about_it() {
    let scene = Scene::after("failed-early", NEWEST, 1);
    scene
        .write(scene.journal(), scene.read(scene.journal()).replacen("DeviceReport\":false", "DeviceReport\":true", 1));
    let results = |journal: PathBuf| -> Vec<Value> {
        let text = scene.read(journal);
        let rows = text.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
        rows.filter(|row| row["result"].is_string()).collect()
    };
    let mut expected = results(scene.journal());
    assert!(expected.last_mut().unwrap().as_object_mut().unwrap().remove("followsFailure").is_some());
    let folder = PathBuf::from(scene.json(&["salvage", "--accept-failures"])["path"].as_str().unwrap());
    assert_eq!(results(folder.join("journal.jsonl")), expected);
}

#[test]
fn a_slip_writes_nothing() {
    let mut client = MockClient::new(NEWEST);
    client.edit(
        "const schema = { type: 'object', properties: { n: { type: 'integer' } }, required: ['n'] }
         await agent('Count.', { label: 'count', schema }); await step('vote'); await step('vote')",
    );
    client.launch(&[]);
    let before = files_under(client.scene.config_dir());
    let slips = [
        ["--keep", "cuont"],
        ["--result", r#"count={"n":"three"}"#],
        ["--result", "vote#2=3"],
        ["--result", r#"vote="yes""#],
        ["--result", "vote=yes"],
        ["--session", "../elsewhere"],
    ];
    insta::assert_snapshot!(slips.map(|slip| client.scene.text(&[&["salvage"], &slip[..]].concat())).join("\n"));
    assert_eq!(files_under(client.scene.config_dir()), before);
}

#[test]
fn a_run_is_refused_only_while_the_client_that_launched_it_lives() {
    let scene = Scene::after("crashed-in-flight", NEWEST, 1);
    let session = scene.session_dir().file_name().unwrap().to_str().unwrap().to_owned();
    let status = |pid: u32, started_at: u64| {
        let client = json!({ "pid": pid, "sessionId": session, "startedAt": started_at });
        scene.write(scene.config_dir().join("sessions/1.json"), client.to_string());
        scene.output(&["salvage", "--dry-run"]).status.code().unwrap()
    };
    let mut ended = scene.command(&["runs"]).stdout(std::process::Stdio::null()).spawn().unwrap();
    ended.wait().unwrap();
    let (before_the_run, after_the_run) = (0, 4_000_000_000_000);
    assert_eq!(status(std::process::id(), before_the_run), 2);
    assert!(scene.text(&["plan"]).contains("if the run were stopped now"));
    assert_eq!(status(ended.id(), before_the_run), 0);
    assert!(!scene.text(&["plan"]).contains("if the run were stopped now"));
    assert_eq!(status(std::process::id(), after_the_run), 0);
}

#[test]
fn a_stranded_run_goes_to_the_other_session_under_that_clients_keys() {
    let scene = Scene::after("parallel-edit", "2.1.296", 1);
    scene.write(scene.conversation().with_file_name("other.jsonl"), r#"{"type":"user","version":"2.1.358"}"#);
    fs::remove_file(scene.project().join("workflow.js")).unwrap();
    let answer = scene.json(&["salvage", "--session", "other"]);
    assert_eq!((&answer["client"], &answer["recovered_calls"]), (&json!(NEWEST), &json!(6)));
    let folder = scene
        .session_dir()
        .with_file_name("other")
        .join("subagents/workflows")
        .join(answer["run_id"].as_str().unwrap());
    assert_eq!(Path::new(answer["resume"]["scriptPath"].as_str().unwrap()), folder.join("workflow.js"));
    assert_eq!(live_labels(&scene.json(&["plan", "--session", "other"])), [""; 0]);
}

#[test]
fn a_damaged_line_loses_only_its_own_result() {
    let scene = Scene::after("parallel-edit", NEWEST, 1);
    let journal = scene.read(scene.journal());
    scene.write(scene.journal(), format!("\u{FEFF}not JSON\r\n{}", journal.replace('\n', "\r\n")));
    let answer = scene.json(&["salvage"]);
    assert_eq!((live_labels(&answer).len(), &answer["recovered_calls"]), (0, &json!(6)));
    assert!(answer["notes"][0].as_str().unwrap().contains("line 1, is damaged"));
}

#[test]
fn every_command_understands_a_salvaged_run_before_and_after_its_resume() {
    let mut client = MockClient::new("2.1.328");
    client.args = Some(json!({ "items": ["a", "b", "c"] }));
    client.edit("await parallel(args.items.map(item => () => step(item))); await step('sum')");
    client.launch(&[("b", Fails)]);
    client.salvage(&[]);
    let ask =
        |client: &MockClient, words: &[&str]| client.scene.json(&[&words[..1], &[&client.run], &words[1..]].concat());
    let listed = |client: &MockClient| {
        let runs = client.scene.json(&["runs"])["runs"].clone();
        let own = runs.as_array().unwrap().iter().find(|run| run["run_id"] == client.run).unwrap();
        json!([own["name"], own["status"], own["agents"]])
    };
    let spent_and_saved = |client: &MockClient| {
        let launches = ask(client, &["cost"])["launches"].clone();
        let pair = |launch: &Value| json!([launch["spent"]["output_tokens"], launch["saved"]["output_tokens"]]);
        launches.as_array().unwrap().iter().map(pair).collect::<Value>()
    };

    assert_eq!(listed(&client), json!(["demo", "salvaged", 0]));
    assert_eq!(ask(&client, &["replay"])["verified"], true);
    assert_eq!(ask(&client, &["args"])["args"], json!({ "items": ["a", "b", "c"] }));
    assert_eq!(live_labels(&ask(&client, &["plan"])), ["b", "sum"]);
    assert_eq!(spent_and_saved(&client), json!([[0, 0]]));
    assert_eq!(ask(&client, &["show", "--results"])["results"].as_array().unwrap().len(), 2);

    assert_eq!(live(&client.launch(&[])), "b sum");
    assert_eq!(listed(&client)[2], 2);
    assert_eq!(ask(&client, &["replay"])["verified"], true);
    assert_eq!(ask(&client, &["why-miss"])["first_miss"]["label"], "b");
    assert_eq!(spent_and_saved(&client), json!([[0, 0], [20_000, 20_000]]));
    assert_eq!(client.scene.json(&["cost", "--all"])["total"]["spent"]["output_tokens"], 60_000);

    let moved = ["--set", r#"items=["c","a","b"]"#];
    assert_eq!(live_labels(&ask(&client, &[&["plan"], &moved[..]].concat())).len(), 4);
    assert_eq!(client.salvage(&moved), "c=reused a=reused b=reused sum=reused");
}

#[test]
fn the_first_format_stays_readable_and_a_newer_one_is_refused() {
    let mut client = MockClient::new(NEWEST);
    client.edit("await step('a')");
    client.launch(&[]);
    let file = json!({
        "format_version": 1, "created_at": "2027-01-02T12:00:00Z", "client": NEWEST, "cwd": "/project",
        "source": { "run_id": "wf_gone", "session_id": null, "journal": "/gone/journal.jsonl" },
        "script_path": "/project/workflow.js", "rows": 2, "discarded": [], "args": [1], "script": client.scene.read("workflow.js"),
    });
    fs::remove_file(client.conversation()).unwrap();
    let path = client.run_folder().join("wfx-salvage.json");
    client.scene.write(&path, file.to_string());
    assert_eq!(client.scene.json(&["args", FIRST_RUN])["args"], json!([1]));
    assert_eq!(client.salvage(&["--dry-run"]), "a=reused");

    client.scene.write(&path, r#"{"format_version": 2}"#);
    assert!(client.scene.text(&["plan"]).ends_with("has format version 2, which takes a newer wfx\n--- exit 2"));
}

#[test]
fn a_failed_row_that_came_late_does_not_cost_the_call_that_waited_for_it() {
    let scene = Scene::after("usage-limit", "2.1.358", 1);
    let journal = scene.read(scene.journal());
    assert!(journal.find(r#""label":"summary""#).unwrap() < journal.find(r#""type":"failed""#).unwrap());
    assert_eq!(scene.json(&["salvage", "--dry-run", "--accept-failures"])["calls"][5]["fate"], "reused");
    assert_eq!(scene.json(&["salvage", "--dry-run"])["calls"][5]["cached"], false);
}

/// The files in `stored/salvaged-run-1` are as wfx 0.2.0 wrote them, with `--rerun` and `--result`.
#[test]
fn a_run_that_the_first_release_salvaged_opens_whole() {
    const RUN: &str = "wf_0bb22927-843";
    let (scene, root) = (Scene::empty(), Path::new(env!("CARGO_MANIFEST_DIR")));
    copy_folder(&root.join("corpus/demo/wide-fan-out"), scene.config_dir());
    let runs = scene.config_dir().join("projects/-project/b38f7113-ba26-4dd4-b514-907e49836d59/subagents/workflows");
    copy_folder(&root.join("tests/cli/stored/salvaged-run-1"), &runs.join(RUN));

    let expected = ["review:src/part2.rs", "summary"];
    assert_eq!(live_labels(&scene.json(&["plan", RUN])), expected);
    let again = scene.json(&["salvage", RUN, "--dry-run"]);
    assert_eq!(live_labels(&again), expected);
    assert_eq!(labels_where(&again, "fate", "discarded".into()), ["review:src/part2.rs"]);
    assert!(scene.text(&["show", RUN, "--results"]).contains("By hand."));
}
