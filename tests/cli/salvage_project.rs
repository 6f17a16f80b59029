//! What `salvage` and `plan` make of a project that has changed, and what a salvage promises.

use std::fs;
use std::time::Duration;

use serde_json::{Value, json};

use crate::mock_client::Mishap::{self, Fails, IsCutShort, IsRejected, ReadsItsFile, RunsAProgram, WritesAFile};
use crate::mock_client::{FIRST_RUN, MockClient, live};
use crate::support::{NEWEST, Scene, copy_folder};

const AUDIT: &str = "await parallel(['a', 'b', 'c'].map(file => () => step(file))); await step('sum')";

fn after(body: &str, mishaps: &[(&str, Mishap)]) -> MockClient {
    let mut client = MockClient::new(NEWEST);
    client.is_in_real_time = true;
    client.edit(body);
    for file in ["a", "b", "c", "README.md"] {
        client.scene.write(file, "one");
    }
    client.launch(mishaps);
    client
}

fn change(client: &MockClient, file: &str) {
    // The file system's clock lags a little.
    std::thread::sleep(Duration::from_millis(25));
    client.scene.write(file, "two");
}

fn dry_run(client: &MockClient, options: &[&str]) -> Value {
    client.scene.json(&[&["salvage", "--dry-run"], options].concat())
}

#[test]
fn only_the_audits_of_changed_files_are_paid_for_again() {
    let mut client = after(AUDIT, &[("a", ReadsItsFile), ("b", ReadsItsFile), ("c", ReadsItsFile)]);
    change(&client, "b");
    let plan = client.scene.json(&["plan"]);
    assert_eq!(plan["stale_hits"][0]["reason"], json!({ "kind": "input-changed", "path": "b" }));
    assert!(plan["notes"].to_string().contains("will be served, although it read b, which has changed"));

    insta::assert_snapshot!(client.scene.text(&["salvage", "--dry-run"]));
    assert_eq!(client.salvage(&[]), "a=reused b=stale c=reused sum=follows-live");
    assert_eq!(client.scene.json(&["plan"])["counts"]["paid_again"], 2);
    assert_eq!(live(&client.launch(&[])), "b sum");
    let cost = client.scene.json(&["why-miss", &client.run]);
    assert_eq!(cost["counts"]["paid_again"], 2);
}

#[test]
fn the_way_out_of_caution_is_one_command_and_is_remembered() {
    let mut client = after(AUDIT, &[("a", RunsAProgram), ("b", RunsAProgram), ("sum", Fails)]);
    change(&client, "README.md");
    let text = client.scene.text(&["salvage", "--dry-run"]);
    insta::assert_snapshot!(text);
    assert_eq!(client.scene.follow(&text, "wfx salvage")["live_calls"]["at_most"], 1);

    assert_eq!(dry_run(&client, &["--ignore-changes", "*.txt"])["live_calls"]["at_most"], 3);
    assert_eq!(
        client.salvage(&["--ignore-changes", "*.md", "--rerun", "c"]),
        "a=reused b=reused c=discarded sum=failed"
    );
    assert_eq!(client.salvage(&[]), "a=reused b=reused c=discarded sum=failed");
    change(&client, "c");
    assert_eq!(client.salvage(&["--dry-run"]), "a=stale b=stale c=discarded sum=failed");
    client.scene.write(".claude/wfx.toml", "ignore = ['c']");
    assert_eq!(client.salvage(&["--dry-run"]), "a=reused b=reused c=discarded sum=failed");

    client.scene.assert_trouble(&["salvage", "--ignore-changes", FIRST_RUN], "put it before");
    client.scene.assert_trouble(&["salvage", "--ignore-changes", "{a"], "cannot read the pattern");
}

#[test]
fn a_script_can_declare_what_a_program_reads_without_changing_a_key() {
    let audit =
        |reads| format!("await parallel(['a', 'b'].map(f => () => agent(`Test ${{f}}.`, {{ label: f, {reads} }})))");
    let mut client = after(&audit(""), &[("a", RunsAProgram), ("b", RunsAProgram)]);
    change(&client, "b");
    for (reads, fates) in [
        ("reads: [f]", "a=reused b=stale"),
        ("reads: f", "a=reused b=stale"),
        ("reads: [1]", "a=stale b=stale"),
        ("get reads() { throw 1 }", "a=stale b=stale"),
    ] {
        client.edit(&audit(reads));
        assert_eq!(client.salvage(&["--dry-run"]), fates, "{reads}");
    }
}

#[test]
fn a_result_is_out_once_a_call_that_was_dropped_again_has_written_over_its_file() {
    for (second, fates) in
        [("await step('rewrite')", "write=overwritten"), ("await step('write'); await step('rewrite')", "write=reused")]
    {
        let mut client = MockClient::new(NEWEST);
        client.scene.write("out", "text");
        client.edit("await step('write')");
        client.launch(&[("write", WritesAFile)]);
        client.edit(second);
        client.launch(&[("rewrite", WritesAFile)]);
        client.edit("await step('write')");
        assert_eq!(client.salvage(&[]), fates, "{second}");
    }
}

#[test]
fn another_model_makes_a_result_stale_until_it_is_kept() {
    let mut client = after(AUDIT, &[]);
    client.scene.write(".claude/settings.json", r#"{"env":{"CLAUDE_CODE_SUBAGENT_MODEL":"haiku"}}"#);
    assert_eq!(dry_run(&client, &["--ignore-changes"])["calls"][0]["because_of"]["kind"], "model-changed");
    assert_eq!(client.salvage(&["--keep", "a"]), "a=kept b=stale c=stale sum=follows-live");
    assert_eq!(client.salvage(&[]), "a=reused b=stale c=stale sum=follows-live");
}

#[test]
fn files_are_said_to_be_unchecked_where_the_project_is_elsewhere() {
    let client = after(AUDIT, &[("a", ReadsItsFile)]);
    change(&client, "a");
    let elsewhere = Scene::empty();
    copy_folder(&client.scene.config_dir().join("projects"), &elsewhere.config_dir().join("projects"));
    drop(client);
    let answer = elsewhere.json(&["salvage", FIRST_RUN, "--dry-run"]);
    assert_eq!((&answer["files_checked"], &answer["calls"][0]["fate"]), (&json!(false), &json!("reused")));
    assert!(answer["notes"].to_string().contains("files were not checked"));
}

#[test]
fn the_empty_result_of_an_agent_that_was_cut_short_runs_again() {
    let mut client = after(AUDIT, &[("b", IsCutShort)]);
    assert!(client.scene.json(&["plan"])["notes"].to_string().contains("its agent was cut short"));
    assert_eq!(client.salvage(&[]), "a=reused b=failed c=reused sum=follows-live");
}

#[test]
fn a_short_result_after_schema_rejections_is_flagged_and_served() {
    let client = after(AUDIT, &[("b", IsRejected)]);
    let answer = dry_run(&client, &[]);
    assert_eq!(answer["calls"][1]["fate"], "reused");
    assert!(answer["notes"][0].as_str().unwrap().starts_with("call 2 \"b\" may hold a placeholder"), "{answer}");
}

#[test]
fn a_salvage_that_gains_nothing_writes_nothing() {
    let client = after(AUDIT, &[("sum", Fails)]);
    let answer = client.scene.json(&["salvage"]);
    assert_eq!((&answer["run_id"], &answer["resume"]["resumeFromRunId"]), (&Value::Null, &json!(FIRST_RUN)));
    assert_eq!(fs::read_dir(client.run_folder().parent().unwrap()).unwrap().count(), 1);
}

#[test]
fn the_worst_case_counts_retries_branches_and_fan_outs_that_live_results_decide() {
    let verdict =
        "agent('Judge.', { schema: { type: 'object', required: ['ok'], properties: { ok: { type: 'boolean' } } } })";
    for (then, at_most) in [
        ("await step('new')".to_owned(), json!(1)),
        ("for (let i = 0; i < 3 && await step('try') === null; i++);".to_owned(), json!(3)),
        (format!("if ((await {verdict}).ok) await step('ship')\nelse await step('fix')"), json!(2)),
        (format!("while (!(await {verdict}).ok);"), Value::Null),
        ("await parallel((await step('list')).split('\\n').map(line => () => step(line)))".to_owned(), Value::Null),
    ] {
        let client = after(AUDIT, &[]);
        client.edit(&format!("{AUDIT}\n{then}"));
        let live_calls = &dry_run(&client, &[])["live_calls"];
        assert_eq!((&live_calls["certain"], &live_calls["at_most"]), (&json!(1), &at_most), "{then}");
    }
}

#[test]
fn a_kept_result_behind_a_live_one_is_never_promised() {
    let body = |files| {
        format!(
            "const found = await parallel({files}.map(file => () => step(file)))
             await step('merge', found.join()); await parallel(['x', 'y'].map(bug => () => step(bug)))"
        )
    };
    let mut client = after(&body("['a']"), &[]);
    client.edit(&body("['a', 'b']"));
    assert_eq!(
        client.salvage(&["--keep", "x", "--dry-run"]),
        "a=reused b=new merge=follows-live x=key-unknown y=follows-live"
    );

    let client = after("await step('build'); await step('review')", &[]);
    insta::assert_snapshot!(client.scene.text(&["salvage", "--dry-run", "--rerun", "build", "--keep", "review"]));
}

#[test]
fn results_of_children_that_race_are_not_promised() {
    let scene = Scene::after("concurrent-children", NEWEST, 1);
    let answer = scene.json(&["salvage", "--dry-run"]);
    assert_eq!(answer["live_calls"]["expected"], 0);
    assert!(answer["live_calls"]["at_most"].as_u64().unwrap() > 0, "{answer}");
}

#[test]
fn a_keep_that_kept_nothing_says_why() {
    let client = after(AUDIT, &[]);
    let notes = |keep| dry_run(&client, &["--keep", keep])["notes"].to_string();
    assert!(notes("a*").contains("--keep 'a*' kept nothing"));
    client.edit(&AUDIT.replace("step(file)", "step(file, `${file}, briefly`)"));
    assert!(notes("a*").contains("give --keep its exact label"));
    assert_eq!(notes("a"), "[]");
}
