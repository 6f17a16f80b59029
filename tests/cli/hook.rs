//! `wfx hook`, given the events that Claude Code sends.

use std::fs::{self, OpenOptions};
use std::io::Write;
use std::path::Path;
use std::process::Stdio;

use serde_json::{Value, json};

use crate::mock_client::Mishap::Hangs;
use crate::mock_client::{FIRST_RUN, MockClient};
use crate::support::{NEWEST, SAVED_FORMS, Scene};

const TYPO: &str = "Tide tables, explained in 5 minutes.";

#[derive(Debug, PartialEq)]
enum Heard {
    Nothing,
    Denied(String),
    Rewritten(Value),
}

fn hear(scene: &Scene, options: &[&str], event: &[u8]) -> (Heard, i32) {
    let mut command = scene.command(&[&["hook"], options].concat());
    command.env_remove("CLAUDE_PROJECT_DIR").stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
    let mut hook = command.spawn().unwrap();
    hook.stdin.take().unwrap().write_all(event).unwrap();
    let output = hook.wait_with_output().unwrap();
    let answer: Value = serde_json::from_slice(&output.stdout).unwrap_or_default();
    let heard = match &answer["hookSpecificOutput"] {
        _ if output.stdout.is_empty() => Heard::Nothing,
        it if it["permissionDecision"] == "deny" => {
            Heard::Denied(it["permissionDecisionReason"].as_str().unwrap().into())
        }
        it => {
            assert_eq!(it.as_object().unwrap().keys().collect::<Vec<_>>(), ["hookEventName", "updatedInput"]);
            Heard::Rewritten(it["updatedInput"].clone())
        }
    };
    (heard, output.status.code().unwrap())
}

fn event(scene: &Scene, conversation: &Path, input: &Value) -> Vec<u8> {
    let event = json!({
        "hook_event_name": "PreToolUse", "tool_name": "Workflow", "tool_input": input, "cwd": scene.project(),
        "transcript_path": conversation, "session_id": conversation.file_stem().unwrap().to_str(),
    });
    event.to_string().into_bytes()
}

/// As the client does, this puts a denial into the conversation.
fn call_in(scene: &Scene, conversation: &Path, options: &[&str], input: &Value) -> Heard {
    let (heard, status) = hear(scene, options, &event(scene, conversation, input));
    assert_eq!(status, 0);
    if let Heard::Denied(reason) = &heard {
        let row = json!({ "type": "user", "message": { "content": [{ "type": "tool_result", "is_error": true, "content": reason }] } });
        writeln!(OpenOptions::new().append(true).open(conversation).unwrap(), "{row}").unwrap();
    }
    heard
}

fn call(scene: &Scene, input: &Value) -> Heard {
    call_in(scene, &scene.conversation(), &[], input)
}

fn resume(scene: &Scene, args: Value) -> Value {
    json!({ "scriptPath": scene.project().join("workflow.js"), "args": args, "resumeFromRunId": scene.run_id() })
}

fn pack(post: &str, approved: bool) -> Value {
    json!({ "post": post, "revisions": [{ "channel": "email", "note": "shorter" }], "approved": approved })
}

fn good(approved: bool) -> Value {
    pack("Tide tables, explained in five minutes.", approved)
}

fn reason(heard: Heard) -> String {
    let Heard::Denied(reason) = heard else { panic!("{heard:?}") };
    reason
}

fn shown(scene: &Scene, heard: Heard) -> String {
    reason(heard).replace(scene.config_dir().to_str().unwrap(), "")
}

#[test]
fn a_wasteful_resume_is_denied_once() {
    let scene = Scene::after("marketing-pack", NEWEST, 3);
    let wasteful = resume(&scene, pack(TYPO, true));
    assert_eq!(call_in(&scene, &scene.conversation(), &["--max-usd", "5"], &wasteful), Heard::Nothing);
    insta::assert_snapshot!(shown(&scene, call(&scene, &wasteful)));
    assert_eq!(call(&scene, &wasteful), Heard::Nothing);

    reason(call(&scene, &resume(&scene, pack("Tides.", true))));
    scene.edit("workflow.js", "Summarize", "Sum up");
    reason(call(&scene, &wasteful));
}

#[test]
fn an_event_is_read_however_a_shell_pipes_it() {
    let scene = Scene::after("marketing-pack", NEWEST, 2);
    let sent = event(&scene, &scene.conversation(), &resume(&scene, json!({ "$resume": { "by": "Zoë" } })));
    let (clean, sent) = (hear(&scene, &[], &sent), format!("{:#}\n", serde_json::from_slice::<Value>(&sent).unwrap()));
    assert!(matches!(&clean.0, Heard::Rewritten(input) if input["args"]["by"] == "Zoë"));
    SAVED_FORMS.iter().for_each(|(name, form)| assert_eq!(hear(&scene, &[], &form(&sent)), clean, "{name}"));
}

#[test]
fn new_work_is_never_stopped() {
    for (step, approved) in [(1, false), (2, true)] {
        let scene = Scene::after("marketing-pack", NEWEST, step);
        assert_eq!(
            call_in(&scene, &scene.conversation(), &["--max-usd", "0"], &resume(&scene, good(approved))),
            Heard::Nothing
        );
    }
}

#[test]
fn a_failure_in_a_fan_out_is_sent_to_salvage_whose_call_goes_through() {
    let scene = Scene::after("wide-fan-out", "2.1.328", 1);
    insta::assert_snapshot!(shown(
        &scene,
        call(&scene, &json!({ "scriptPath": "workflow.js", "resumeFromRunId": scene.run_id() }))
    ));
    assert_eq!(call(&scene, &scene.json(&["salvage"])["resume"]), Heard::Nothing);
}

#[test]
fn finished_calls_count_even_where_a_stand_in_never_leads_to_them() {
    let mut client = MockClient::new(NEWEST);
    let rest = "for (const word of 'abcd') await agent(word)";
    client.edit(rest);
    client.launch(&[]);
    client.edit(&format!("if (await step('ask') !== 'yes') return\n{rest}"));
    let input = json!({ "scriptPath": "workflow.js", "resumeFromRunId": FIRST_RUN });
    assert!(reason(call_in(&client.scene, &client.conversation(), &[], &input)).contains("4 finished calls"));
}

#[test]
fn tokens_decide_where_a_model_has_no_price() {
    let scene = Scene::after("marketing-pack", NEWEST, 3);
    for file in
        wf_core::files::entries_of(&scene.run_folder()).into_iter().chain([scene.record(), scene.conversation()])
    {
        scene.write(&file, scene.read(&file).replace("claude-opus-5-6", "unheard-of"));
    }
    let wasteful = resume(&scene, pack(TYPO, true));
    assert_eq!(call_in(&scene, &scene.conversation(), &["--max-tokens", "1M"], &wasteful), Heard::Nothing);
    assert!(reason(call(&scene, &wasteful)).contains("437k tokens (unpriced)"));
}

#[test]
fn a_relaunch_is_denied_once_if_a_waiting_or_unfinished_run_would_serve_it() {
    let relaunch = |args: Value| json!({ "scriptPath": "workflow.js", "args": args });
    let waiting = Scene::after("marketing-pack", NEWEST, 2);
    insta::assert_snapshot!(shown(&waiting, call(&waiting, &relaunch(good(true)))));
    assert_eq!(call(&waiting, &relaunch(good(true))), Heard::Nothing);
    reason(call(&waiting, &relaunch(good(false))));
    assert_eq!(call(&waiting, &relaunch(pack("Another post.", false))), Heard::Nothing);

    let done = Scene::after("marketing-pack", NEWEST, 3);
    assert_eq!(call(&done, &relaunch(good(true))), Heard::Nothing);

    let mut stopped = MockClient::new(NEWEST);
    stopped.edit("for (const label of 'abcd') await step(label)");
    stopped.launch(&[("d", Hangs)]);
    let heard = call_in(&stopped.scene, &stopped.conversation(), &[], &json!({ "scriptPath": "workflow.js" }));
    assert!(reason(heard).contains(&format!("resumeFromRunId: \"{FIRST_RUN}\"")));
}

#[test]
fn a_resume_from_another_session_is_sent_to_salvage() {
    let scene = Scene::after("marketing-pack", NEWEST, 3);
    let other = scene.conversation().with_file_name("other.jsonl");
    scene.write(&other, "");
    let reason = reason(call_in(&scene, &other, &[], &resume(&scene, good(true))));
    assert!(reason.contains(&format!("wfx salvage {} --session other", scene.run_id())), "{reason}");
}

#[test]
fn resume_args_are_the_last_ones_patched() {
    let scene = Scene::after("marketing-pack", NEWEST, 2);
    for (stored, args) in [
        (json!({ "$resume": {} }), good(false)),
        (json!({ "$resume": { "approved": true } }), good(true)),
        (json!(r#"{"$resume": {"approved": true}}"#), good(true)),
        (json!({ "$resume": { "revisions": null } }), json!({ "post": good(true)["post"], "approved": false })),
    ] {
        let Heard::Rewritten(input) = call(&scene, &resume(&scene, stored)) else { panic!() };
        assert_eq!(input.to_string(), resume(&scene, args).to_string());
    }
    let wasteful = resume(&scene, json!({ "$resume": { "post": TYPO } }));
    reason(call(&scene, &wasteful));
    assert_eq!(call(&scene, &wasteful), Heard::Rewritten(resume(&scene, pack(TYPO, false))));

    let without = Scene::after("parallel-edit", NEWEST, 1);
    let Heard::Rewritten(input) = call(&without, &resume(&without, json!({ "$resume": {} }))) else { panic!() };
    assert_eq!(input.get("args"), None);
}

#[test]
fn file_args_come_from_one_folder() {
    let scene = Scene::after("marketing-pack", NEWEST, 2);
    let from = |name: &str| call(&scene, &resume(&scene, json!({ "$file": name })));
    scene.write(".claude/workflow-args/go.json", format!("\u{FEFF}{:#}\r\n", good(true)));
    assert_eq!(from("go.json"), Heard::Rewritten(resume(&scene, good(true))));

    scene.write(".claude/outside.json", "1");
    let outside = scene.project().join(".claude/outside.json");
    for name in ["../outside.json", "..\\outside.json", outside.to_str().unwrap(), "..", ""] {
        assert!(reason(from(name)).contains("with no path"), "{name}");
    }
    #[cfg(unix)]
    {
        std::os::unix::fs::symlink(&outside, scene.project().join(".claude/workflow-args/link.json")).unwrap();
        assert!(reason(from("link.json")).contains("leads out of that folder"));
    }
    scene.write(".claude/workflow-args/torn.json", "{");
    scene.write(".claude/workflow-args/again.json", r#"{"$file": "go.json"}"#);
    scene.write(".claude/workflow-args/huge.json", format!("1{}", " ".repeat(4 << 20)));
    for (name, why) in
        [("torn", "not valid JSON"), ("again", "$file again"), ("huge", "at most 4 MB"), ("gone", "does not exist")]
    {
        assert!(reason(from(&format!("{name}.json"))).contains(why), "{name}");
    }
}

#[test]
fn args_that_cannot_be_resolved_are_denied_every_time() {
    let scene = Scene::after("marketing-pack", NEWEST, 2);
    let same = json!({ "$resume": {} });
    for (input, why) in [
        (json!({ "scriptPath": "workflow.js", "args": same }), "needs resumeFromRunId"),
        (json!({ "scriptPath": "workflow.js", "args": same, "resumeFromRunId": "wf_0" }), "no run"),
        (json!({ "scriptPath": 7, "args": same }), "not a tool call"),
        (resume(&scene, json!({ "$resume": true })), "takes an object"),
        (resume(&scene, json!({ "$resume": {}, "approved": true })), "the only key"),
        (resume(&scene, json!(r#"{"$resume": {approved: true}}"#)), "not valid JSON"),
    ] {
        for _ in 0..2 {
            assert!(reason(call(&scene, &input)).contains(why), "{input}");
        }
    }
    let heard = call_in(&scene, &scene.conversation(), &["--no-such-option"], &resume(&scene, same));
    assert!(reason(heard).contains("command line"));
}

#[test]
fn trouble_lets_the_call_go_on_and_never_exits_with_2() {
    let scene = Scene::after("marketing-pack", NEWEST, 3);
    let wasteful = event(&scene, &scene.conversation(), &resume(&scene, pack(TYPO, true)));
    for (options, input) in
        [(&["--max-usd", "lots"][..], &wasteful[..]), (&["--prices", "gone"], &wasteful), (&[], b"{"), (&[], b"")]
    {
        assert_eq!(hear(&scene, options, input), (Heard::Nothing, 1), "{options:?}");
    }
    assert_eq!(scene.output(&["--json", "hook", "--install", "--uninstall"]).status.code(), Some(1));
    assert_eq!(
        hear(&scene, &[], br#"{"tool_name": "Bash", "tool_input": {"args": {"$file": 1}}}"#),
        (Heard::Nothing, 0)
    );

    // With nowhere to remember a denial, it would be repeated for ever.
    fs::remove_file(scene.conversation()).unwrap();
    assert_eq!(hear(&scene, &[], &wasteful), (Heard::Nothing, 0));
}

#[test]
fn keys_that_wfx_cannot_reproduce_stop_nothing() {
    let scene = Scene::after("marketing-pack", NEWEST, 1);
    let keys_of_another_scheme =
        scene.read(scene.journal()).replace("v2:", "v2:0").replace("\",\"agentId", "!\",\"agentId");
    let same_length: String = keys_of_another_scheme.split('!').map(|part| &part[..part.len() - 1]).collect();
    scene.write(scene.journal(), same_length + "\n");
    assert_eq!(scene.json(&["replay"])["verified"], false);
    assert_eq!(call(&scene, &resume(&scene, pack(TYPO, true))), Heard::Nothing);
}

#[test]
fn no_script_keeps_resolved_args_from_being_passed_on() {
    let scene = Scene::after("marketing-pack", NEWEST, 2);
    let (stuck, deep) = ("/(a*)*b/.test('a'.repeat(99))".to_owned(), "(".repeat(200_000) + "1" + &")".repeat(200_000));
    for body in [stuck, deep] {
        scene.write("workflow.js", format!("export const meta = {{ name: 'stuck', description: 'Stuck' }};\n{body}"));
        let heard = call(&scene, &resume(&scene, json!({ "$resume": {} })));
        assert_eq!(heard, Heard::Rewritten(resume(&scene, good(false))));
    }
}

#[test]
fn resume_args_can_append_to_a_list() {
    let scene = Scene::after("marketing-pack", NEWEST, 2);
    let note = json!({ "channel": "blog", "note": "longer" });
    let patch =
        json!({ "$resume": { "revisions": { "$append": [note] }, "by": { "names": { "$append": ["Zoë", null] } } } });
    let Heard::Rewritten(input) = call(&scene, &resume(&scene, patch)) else { panic!() };
    let mut args = good(false);
    args["revisions"].as_array_mut().unwrap().push(note);
    args["by"] = json!({ "names": ["Zoë", null] });
    assert_eq!(input["args"].to_string(), args.to_string());

    for (patch, why) in [
        (json!({ "post": { "$append": ["x"] } }), "args.post is a string"),
        (json!({ "revisions": { "$append": "x" } }), "takes a list"),
        (json!({ "revisions": { "$append": [], "more": 1 } }), "stands alone"),
    ] {
        assert!(reason(call(&scene, &resume(&scene, json!({ "$resume": patch })))).contains(why), "{patch}");
    }
}
