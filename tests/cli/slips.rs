//! A slip on the command line gets its cause and a way out, and never an answer to another question.

use crate::support::{NEWEST, Scene};

#[test]
fn each_slip_is_named() {
    let scene = Scene::after("marketing-pack", NEWEST, 2);
    let session = scene.session_dir().file_name().unwrap().to_str().unwrap().to_owned();
    scene.write("throws.js", "export const meta = { name: 't', description: 'T' }\nthrow new Error('No.')");
    let slips: [(&[&str], &str); 10] = [
        (&["plan", "workflow.js"], "is a script, and this command takes a run"),
        (&["test", "workflow.js"], "is a script, not a fixture"),
        (&["show", "."], "With no RUN, wfx takes the newest"),
        (&["show", "--results", "latest"], "A RUN goes before --results"),
        (&["plan", "--session", &session[..8]], "Give the whole id"),
        (&["plan", "--session", ""], "no session \"\""),
        (&["plan", "--args", "{approved:true}"], "single quotes"),
        (&["plan", "--args", "args.json"], "--args-file FILE"),
        (&["plan", "@1"], "Leave out @1"),
        (&["diff", "throws.js", "throws.js"], "--args-a and --args-b give them args"),
    ];
    slips.iter().for_each(|(args, why)| scene.assert_trouble(args, why));
}

#[test]
fn with_no_runs_every_command_says_where_it_looked() {
    for command in ["show", "replay", "plan", "why-miss", "diff", "args", "cost", "freeze", "salvage", "simulate"] {
        Scene::empty().assert_trouble(&[command], "no workflow runs under [CONFIG]");
    }
}

#[test]
fn a_salvage_that_was_not_resumed_is_not_taken_for_a_launch() {
    let scene = Scene::after("failed-early", NEWEST, 1);
    let salvaged = scene.json(&["salvage", "--accept-failures"])["run_id"].take();
    for command in ["simulate", "freeze"] {
        scene.assert_trouble(&[command, salvaged.as_str().unwrap()], &format!("came from, {}", scene.run_id()));
    }
}

#[test]
fn a_release_that_wfx_does_not_know_is_named_with_the_one_that_stands_in() {
    let scene = Scene::after("trailing-space", NEWEST, 1);
    let notes = |client| scene.json(&["plan", "--client", client])["notes"].to_string();
    assert!(notes("2.1.35").contains("Claude Code 2.1.35, and uses the rules of 2.1.154"));
    assert!(notes("9.0.0").contains("Claude Code 9.0.0, and uses the rules of 2."));
    assert_eq!(notes(NEWEST), "[]");
}

#[test]
fn a_budget_is_typed_like_any_other_count_of_tokens() {
    let scene = Scene::after("trailing-space", NEWEST, 1);
    scene.edit("workflow.js", "await agent('List the risks.'", "await agent(`${budget.total}`");
    assert!(scene.text(&["plan", "--budget", "500k"]).contains("now  500000"));
}
