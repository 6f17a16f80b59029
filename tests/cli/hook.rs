//! `wfx hook`, given the events that Claude Code sends.

use std::fs::{self, OpenOptions};
use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};

use serde_json::{Value, json};

use crate::mock_client::Mishap::{Fails, Hangs, Pushes};
use crate::mock_client::{FIRST_RUN, MockClient};
use crate::support::{LANES, NEWEST, SAVED_FORMS, Scene};

const TYPO: &str = "Tide tables, explained in 5 minutes.";

#[derive(Debug, PartialEq)]
enum Heard {
    Nothing,
    Denied(String),
    Rewritten(Value),
    /// The input, if it was changed, and what the user and the model are told.
    Told(Option<Value>, String),
}

fn hear(scene: &Scene, options: &[&str], event: &[u8]) -> (Heard, i32) {
    // How busy the machine is must not decide what the hook gets to say.
    let patience: &[&str] = if options.contains(&"--time-limit") { &[] } else { &["--time-limit", "60"] };
    let mut command = scene.command(&[&["hook"], patience, options].concat());
    command.env_remove("CLAUDE_PROJECT_DIR").env_remove("CLAUDE_PLUGIN_ROOT");
    hear_from(command, event)
}

fn hear_from(mut command: Command, event: &[u8]) -> (Heard, i32) {
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
    let mut hook = command.spawn().unwrap();
    hook.stdin.take().unwrap().write_all(event).unwrap();
    let output = hook.wait_with_output().unwrap();
    let answer: Value = serde_json::from_slice(&output.stdout).unwrap_or_default();
    let heard = match &answer["hookSpecificOutput"] {
        _ if output.stdout.is_empty() => Heard::Nothing,
        it if it["permissionDecision"] == "deny" => {
            Heard::Denied(it["permissionDecisionReason"].as_str().unwrap().into())
        }
        it if answer["systemMessage"].is_string() => {
            assert!(it["additionalContext"] == answer["systemMessage"] && it.get("permissionDecision").is_none());
            Heard::Told(it.get("updatedInput").cloned(), answer["systemMessage"].as_str().unwrap().into())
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
    remember(conversation, &heard);
    heard
}

fn remember(conversation: &Path, heard: &Heard) {
    if let Heard::Denied(reason) = heard {
        let row = json!({ "type": "user", "message": { "content": [{ "type": "tool_result", "is_error": true, "content": reason }] } });
        writeln!(OpenOptions::new().create(true).append(true).open(conversation).unwrap(), "{row}").unwrap();
    }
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

fn notice(heard: Heard) -> String {
    let Heard::Told(None, notice) = heard else { panic!("{heard:?}") };
    notice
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
fn a_failure_in_a_fan_out_is_switched_to_a_salvage_that_serves_the_rest() {
    let scene = Scene::after("wide-fan-out", "2.1.328", 1);
    let input = json!({ "scriptPath": "workflow.js", "resumeFromRunId": scene.run_id() });
    let Heard::Told(Some(swapped), notice) = call(&scene, &input) else { panic!() };
    let new_run = swapped["resumeFromRunId"].as_str().unwrap();
    assert!(
        notice.contains("36 results") && notice.contains(new_run) && swapped["scriptPath"] == "workflow.js",
        "{notice}"
    );
    assert_eq!(scene.json(&["plan", new_run])["counts"]["cached"], 39);
    assert_eq!(call(&scene, &swapped), Heard::Nothing);
}

#[test]
fn a_salvage_that_would_still_pay_too_much_is_only_offered() {
    let scene = Scene::after("wide-fan-out", "2.1.328", 1);
    scene.write(".claude/wfx.toml", "max_repaid_usd = 0.01");
    let input = json!({ "scriptPath": "workflow.js", "resumeFromRunId": scene.run_id() });
    insta::assert_snapshot!(shown(&scene, call(&scene, &input)));
    assert_eq!(scene.json(&["runs"])["total"], 1);
    assert_eq!(call(&scene, &input), Heard::Nothing);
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
fn a_resume_from_another_session_is_switched_to_a_salvage_there() {
    let scene = Scene::after("marketing-pack", NEWEST, 3);
    let other = scene.conversation().with_file_name("other.jsonl");
    scene.write(&other, "");
    let reason = reason(call_in(&scene, &other, &[], &resume(&scene, pack(TYPO, true))));
    assert!(reason.contains("will refuse") && reason.contains("claude --resume"), "{reason}");

    let Heard::Told(Some(input), _) = call_in(&scene, &other, &[], &resume(&scene, good(true))) else { panic!() };
    assert_eq!(scene.json(&["show", input["resumeFromRunId"].as_str().unwrap()])["session_id"], "other");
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
    assert!(notice(hear(&scene, &[], &wasteful).0).contains("would pay again for 7 finished calls"));
}

#[test]
fn keys_that_wfx_cannot_reproduce_stop_nothing_and_are_named() {
    let scene = Scene::after("marketing-pack", NEWEST, 1);
    let keys_of_another_scheme =
        scene.read(scene.journal()).replace("v2:", "v2:0").replace("\",\"agentId", "!\",\"agentId");
    let same_length: String = keys_of_another_scheme.split('!').map(|part| &part[..part.len() - 1]).collect();
    scene.write(scene.journal(), same_length + "\n");
    assert_eq!(scene.json(&["replay"])["verified"], false);
    assert!(notice(call(&scene, &resume(&scene, pack(TYPO, true)))).contains("could not check this launch"));
}

#[test]
fn no_script_keeps_resolved_args_from_being_passed_on() {
    let scene = Scene::after("marketing-pack", NEWEST, 2);
    let (stuck, deep) = ("/(a*)*b/.test('a'.repeat(99))".to_owned(), "(".repeat(200_000) + "1" + &")".repeat(200_000));
    for body in [stuck, deep] {
        scene.write("workflow.js", format!("export const meta = {{ name: 'stuck', description: 'Stuck' }};\n{body}"));
        let heard =
            call_in(&scene, &scene.conversation(), &["--time-limit", "2"], &resume(&scene, json!({ "$resume": {} })));
        let (Heard::Rewritten(input) | Heard::Told(Some(input), _)) = heard else { panic!("{heard:?}") };
        assert_eq!(input, resume(&scene, good(false)));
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

#[test]
fn a_damaged_journal_is_said_to_be_refused_and_not_to_be_paid_again() {
    let scene = Scene::after("marketing-pack", NEWEST, 3);
    scene.write(scene.journal(), scene.read(scene.journal()).replacen("\n", "\n{ torn\n", 1));
    let reason = reason(call(&scene, &resume(&scene, good(true))));
    assert!(reason.contains("will refuse") && reason.contains("line 2") && reason.contains("wfx salvage"), "{reason}");
    assert!(!reason.contains("pay again") && !reason.contains("repeat this call"), "{reason}");
}

#[test]
fn the_same_call_is_denied_anew_once_the_run_has_moved_on() {
    let mut client = MockClient::new(LANES);
    client.edit("for (const label of 'abcdef') await step(label).catch(() => null)");
    let input = json!({ "scriptPath": "workflow.js", "resumeFromRunId": FIRST_RUN });
    for failing in ["a", "b"] {
        client.launch(&[(failing, Fails)]);
        reason(call_in(&client.scene, &client.conversation(), &["--max-usd", "0"], &input));
        assert_eq!(call_in(&client.scene, &client.conversation(), &["--max-usd", "0"], &input), Heard::Nothing);
    }
}

#[test]
fn a_fork_is_denied_once_though_its_denial_goes_to_its_own_transcript() {
    let scene = Scene::after("marketing-pack", NEWEST, 3);
    let mut sent: Value =
        serde_json::from_slice(&event(&scene, &scene.conversation(), &resume(&scene, pack(TYPO, true)))).unwrap();
    sent["agent_id"] = json!("a0f0f0f0f0f0f0f0f");
    let first = hear(&scene, &[], sent.to_string().as_bytes()).0;
    remember(&scene.session_dir().join("subagents/agent-a0f0f0f0f0f0f0f0f.jsonl"), &first);
    reason(first);
    assert_eq!(hear(&scene, &[], sent.to_string().as_bytes()).0, Heard::Nothing);
}

#[test]
fn a_built_in_workflow_that_is_resumed_by_name_is_checked_with_the_runs_own_script() {
    let scene = Scene::after("marketing-pack", NEWEST, 3);
    let by_name = |name| json!({ "name": name, "args": pack(TYPO, true), "resumeFromRunId": scene.run_id() });
    assert!(reason(call(&scene, &by_name("marketing-pack"))).contains("7 finished calls"));
    let unknown = event(&scene, &scene.conversation(), &by_name("deep-research"));
    assert_eq!(hear(&scene, &[], &unknown), (Heard::Nothing, 1));
}

#[test]
fn a_second_push_is_denied_at_any_price_and_named_by_every_command_that_would_cause_it() {
    let mut client = MockClient::new(NEWEST);
    client.edit("await step('ship'); await step('tell')");
    client.launch(&[("ship", Pushes)]);
    client.edit("await agent('Ship it now.', { label: 'ship' }); await step('tell')");
    let input = json!({ "scriptPath": "workflow.js", "resumeFromRunId": FIRST_RUN });
    let heard = || call_in(&client.scene, &client.conversation(), &["--max-usd", "1000"], &input);
    let reason = reason(heard());
    assert!(reason.contains("call 1 \"ship\" pushed"), "{reason}");
    assert_eq!(heard(), Heard::Nothing);
    for command in [
        &["plan"][..],
        &["cost"],
        &["why-miss", "--script", "workflow.js"],
        &["salvage", "--dry-run"],
        &["args", "--call"],
    ] {
        assert!(client.scene.text(command).contains("call 1 \"ship\" pushed"), "{command:?}");
    }
}

#[test]
fn the_threshold_comes_from_the_settings_and_a_mistake_in_them_is_shown() {
    let scene = Scene::after("marketing-pack", NEWEST, 3);
    let wasteful = resume(&scene, pack(TYPO, true));
    scene.write(scene.config_dir().join("wfx.toml"), "max_repaid_usd = 5");
    assert_eq!(call(&scene, &wasteful), Heard::Nothing);
    scene.write(".claude/wfx.toml", "\nmax_repaid = 1");
    let notice = notice(call(&scene, &resume(&scene, good(true))));
    assert!(notice.contains("wfx.toml: line 2") && notice.contains("max_repaid"), "{notice}");
    scene.write(".claude/wfx.toml", "max_repaid_usd = 1");
    reason(call(&scene, &wasteful));
}

#[test]
fn the_plugins_entry_stands_down_only_for_an_installed_one_that_can_run() {
    let scene = Scene::after("marketing-pack", NEWEST, 3);
    let wasteful = event(&scene, &scene.conversation(), &resume(&scene, pack(TYPO, true)));
    let from_plugin = || {
        let mut command = scene.command(&["hook", "--time-limit", "60"]);
        command.env("CLAUDE_PLUGIN_ROOT", "plugin").env("CLAUDE_PROJECT_DIR", scene.project());
        hear_from(command, &wasteful).0
    };
    reason(from_plugin());
    scene.json(&["hook", "--install"]);
    assert_eq!(from_plugin(), Heard::Nothing);
    reason(hear(&scene, &[], &wasteful).0);

    let gone = json!({ "type": "command", "command": scene.project().join("gone/wfx"), "args": ["hook"] });
    scene.write(".claude/settings.json", json!({ "hooks": { "PreToolUse": [{ "hooks": [gone] }] } }).to_string());
    reason(from_plugin());
}

#[test]
fn a_launch_that_there_is_no_time_to_check_is_said_to_be_unchecked() {
    let scene = Scene::after("marketing-pack", NEWEST, 2);
    scene.write("workflow.js", "export const meta = { name: 'stuck', description: 'Stuck' }\nfor (;;) {}");
    let heard = call_in(&scene, &scene.conversation(), &["--time-limit", "1"], &resume(&scene, good(true)));
    assert!(notice(heard).contains("ran out of time"));
}

#[test]
fn a_resume_that_lost_its_args_is_denied_once_with_those_args() {
    let scene = Scene::after("resume-without-args", NEWEST, 1);
    let input = json!({ "scriptPath": "workflow.js", "resumeFromRunId": scene.run_id() });
    let Heard::Denied(reason) = call_in(&scene, &scene.conversation(), &[], &input) else { panic!("it is denied") };
    assert!(reason.contains("does not inherit") && reason.contains(r#"{"members":["m1","m2","m3","m4"]}"#), "{reason}");
    assert_eq!(call_in(&scene, &scene.conversation(), &[], &input), Heard::Nothing);
}

#[test]
fn string_args_are_denied_at_a_first_launch_only_by_a_release_that_does_not_parse_them() {
    let heard = |release| {
        let scene = Scene::after("string-args-silent", release, 1);
        fs::remove_dir_all(scene.session_dir()).unwrap();
        let input = json!({ "scriptPath": "workflow.js", "args": r#"{"tickets":[701]}"# });
        call_in(&scene, &scene.conversation(), &[], &input)
    };
    assert!(matches!(heard(crate::support::NO_GAPS), Heard::Denied(reason) if reason.contains(r#"{"tickets":[701]}"#)));
    assert_eq!(heard(NEWEST), Heard::Nothing);
}
