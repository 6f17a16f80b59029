//! What every command owes a terminal, a pipe and a script.

use std::process::Stdio;

use crate::support::Scene;

/// Each can be run again and again on the same scene.
pub const COMMANDS: [&[&str]; 19] = [
    &["runs", "--cost"],
    &["show"],
    &["show", "--results"],
    &["replay"],
    &["plan", "--calls"],
    &["plan", "--client", "2.1.296", "--set", "post=1"],
    &["why-miss", "--hex"],
    &["diff"],
    &["args", "--call"],
    &["cost", "--calls", "--set", "post=1"],
    &["cost", "--all"],
    &["check", "workflow.js"],
    &["freeze", "--force"],
    &["test"],
    &["salvage", "--dry-run"],
    &["simulate"],
    &["report", "-o", "page.html"],
    &["hook", "--uninstall"],
    &["completions", "bash"],
];

#[test]
fn a_closed_pipe_is_no_trouble() {
    let scene = Scene::after("trailing-space", "2.1.358", 2);
    let others: [&[&str]; 5] = [
        &["plan", "--json"],
        &["report", "-o", "-"],
        &["test", "--junit", "-"],
        &["check", "workflow.js", "--github"],
        &["--help"],
    ];
    for args in COMMANDS.into_iter().chain(others) {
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
    let has_colour = |args: &[&str], variables: &[&str]| {
        let output = scene.command(args).envs(variables.iter().map(|name| (name, "1"))).output().unwrap();
        [output.stdout, output.stderr].concat().contains(&0x1B)
    };
    assert!(has_colour(&["why-miss"], &["CLICOLOR_FORCE"]));
    for args in COMMANDS.into_iter().chain([&["show", "wf_nothing"][..], &["--help"], &["--slip"]]) {
        assert!(!has_colour(args, &[]) && !has_colour(args, &["CLICOLOR_FORCE", "NO_COLOR"]), "{args:?}");
    }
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
    for args in COMMANDS {
        shown += &String::from_utf8(scene.command(args).env("CLICOLOR_FORCE", "1").output().unwrap().stdout).unwrap();
    }
    assert!(shown.contains("risks\\u{1b}]0;title\\u{7}") && shown.contains("\\u{9b}2J\\u{202e}"), "{shown}");
    assert!(!shown.contains("\x1B]") && !shown.contains(['\x07', '\u{9B}', '\u{202E}']), "{shown}");
}

#[test]
fn every_json_answer_and_error_has_a_schema_version() {
    let scene = Scene::after("trailing-space", "2.1.358", 2);
    for args in COMMANDS {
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
