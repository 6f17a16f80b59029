//! What every command owes a terminal, a pipe and a script.

use std::process::Stdio;

use crate::support::Scene;

const READING_COMMANDS: [&[&str]; 11] = [
    &["runs"],
    &["show"],
    &["show", "--results"],
    &["replay"],
    &["plan", "--calls"],
    &["why-miss"],
    &["diff", "latest@1", "latest@2"],
    &["cost"],
    &["check", "workflow.js"],
    &["salvage", "--dry-run"],
    &["simulate"],
];

#[test]
fn a_closed_pipe_is_no_trouble() {
    let scene = Scene::after("trailing-space", "2.1.358", 2);
    for args in READING_COMMANDS.into_iter().chain([&["completions", "bash"][..], &["plan", "--json"]]) {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let closed =
            scene.command(args).stdout(writer).stderr(Stdio::piped()).spawn().unwrap().wait_with_output().unwrap();
        assert_eq!((closed.status, &*closed.stderr), (scene.output(args).status, &b""[..]), "{args:?}");
    }
}

#[test]
fn colour_is_for_terminals_and_no_color_turns_it_off() {
    let scene = Scene::after("trailing-space", "2.1.358", 2);
    let has_colour = |variables: &[&str]| {
        let output = scene.command(&["why-miss"]).envs(variables.iter().map(|name| (name, "1"))).output().unwrap();
        output.stdout.contains(&0x1B)
    };
    assert_eq!([&[][..], &["CLICOLOR_FORCE"], &["CLICOLOR_FORCE", "NO_COLOR"]].map(has_colour), [false, true, false]);
}

#[test]
fn no_label_or_result_reaches_the_terminal_as_a_control_sequence() {
    let scene = Scene::after("trailing-space", "2.1.358", 2);
    for path in [scene.journal(), scene.record(), scene.project().join("workflow.js")] {
        let text = scene
            .read(&path)
            .replace("'risks'", "'risks\\u001b]0;title\\u0007'")
            .replace("\"risks\"", "\"risks\\u001b]0;title\\u0007\"");
        // The script in the record is inside a JSON string.
        let text = if path == scene.record() {
            text.replace("'risks\\u001b]0;title\\u0007'", "'risks\\\\u001b]0;title\\\\u0007'")
        } else {
            text
        };
        scene.write(&path, text.replace("\"r-", "\"\\u009b2J\\u202e-"));
    }
    let mut shown = String::new();
    for args in READING_COMMANDS {
        shown += &String::from_utf8(scene.command(args).env("CLICOLOR_FORCE", "1").output().unwrap().stdout).unwrap();
    }
    assert!(shown.contains("risks\\u{1b}]0;title\\u{7}") && shown.contains("\\u{9b}2J\\u{202e}"), "{shown}");
    assert!(!shown.contains("\x1B]") && !shown.contains(['\x07', '\u{9B}', '\u{202E}']), "{shown}");
}

#[test]
fn every_json_answer_and_error_has_a_schema_version() {
    let scene = Scene::after("trailing-space", "2.1.358", 2);
    for args in READING_COMMANDS {
        assert_eq!(scene.json(args)["schema_version"], 1, "{args:?}");
    }
    let trouble = scene.output(&["show", "wf_nothing", "--json"]);
    let answer: serde_json::Value = serde_json::from_slice(&trouble.stdout).unwrap();
    assert_eq!(
        (trouble.status.code(), &answer["schema_version"], answer["error"].is_string()),
        (Some(2), &1.into(), true)
    );
}

#[test]
fn completions_name_the_commands_for_each_shell() {
    for shell in ["bash", "zsh", "fish", "powershell", "elvish"] {
        assert!(Scene::empty().text(&["completions", shell]).contains("why-miss"), "{shell}");
    }
}
