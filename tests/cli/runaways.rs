//! Scripts that never end, or that outgrow a limit.

use serde_json::Value;

use crate::support::Scene;

const META: &str = "export const meta = { name: 'trailing-space', description: 'A test' };\n";
const RECURSION: &str = "const again = () => again() + 1\nagain()";

fn scene(body: &str) -> Scene {
    let scene = Scene::after("trailing-space", "2.1.358", 1);
    scene.write("workflow.js", format!("{META}{body}"));
    scene.write("it.toml", "version = 1\nscript = 'workflow.js'");
    scene
}

/// As if the run had been launched with this script, and stopped.
fn launch_with(scene: &Scene, body: &str) {
    let mut record: Value = serde_json::from_str(&scene.read(scene.record())).unwrap();
    (record["script"], record["status"]) = (format!("{META}{body}").into(), "killed".into());
    scene.write(scene.record(), record.to_string());
}

#[test]
fn every_command_names_the_option_for_the_limit_that_was_met() {
    for (body, option, value) in [
        ("for (;;);", "--time-limit", "0"),
        ("let text = 'x'; for (;;) text += text", "--memory-limit", "8"),
        (RECURSION, "--stack-limit", "1"),
    ] {
        let scene = scene(body);
        launch_with(&scene, body);
        for command in [
            "replay",
            "plan",
            "why-miss --script workflow.js",
            "diff latest workflow.js",
            "cost workflow.js",
            "check workflow.js",
            "test it.toml",
            "freeze",
            "salvage",
            "simulate",
        ] {
            scene.assert_trouble(&command.split(' ').chain([option, value]).collect::<Vec<_>>(), option);
        }
    }
}

#[test]
fn the_stack_limit_can_be_raised_within_bounds() {
    let scene = scene("const sum = n => n && n + sum(n - 1)\nsum(30000)");
    scene.assert_trouble(&["plan"], "too deep for 6 MB of stack");
    assert!(scene.text(&["plan", "--stack-limit", "64"]).ends_with("exit 0"));
    for value in ["0", "257"] {
        scene.assert_trouble(&["plan", "--stack-limit", value], "1..=256");
    }
}

#[test]
fn args_that_nest_too_deep_meet_the_stack_limit() {
    let scene = scene("return 1");
    scene.write("args.json", "[".repeat(200_000) + &"]".repeat(200_000));
    scene.assert_trouble(&["plan", "--args-file", "args.json"], "--stack-limit");
}

#[test]
fn a_promise_that_nothing_settles_is_trouble() {
    for before in ["", "await new Promise(wake => setTimeout(wake, 10))"] {
        let scene = scene(&format!("{before}\nawait new Promise(() => {{}})"));
        scene.assert_trouble(&["plan"], "waits for a promise that nothing will settle");
        assert!(scene.text(&["test", "it.toml"]).contains("waits for a promise that nothing will settle"));
    }
}

#[test]
fn a_runaway_after_a_stand_in_is_a_note_that_names_the_option() {
    let text = scene(&format!("await agent('New.')\n{RECURSION}")).text(&["plan"]);
    assert!(text.contains("(--stack-limit)") && !text.ends_with("exit 2"), "{text}");
}

#[test]
fn a_mended_script_is_not_blamed_for_the_time_that_the_launched_one_takes() {
    let scene = scene("return await agent('New.')");
    launch_with(&scene, "for (;;);");
    let text = scene.text(&["plan", "--time-limit", "3"]);
    assert!(text.contains("First miss") && !text.contains("(--time-limit)"), "{text}");
}

#[test]
fn a_script_stuck_in_built_ins_ends_the_process() {
    let scene = scene("const text = 'x'.repeat(5e7)\nfor (;;) text.includes('y')");
    scene.assert_trouble(&["plan", "--time-limit", "1"], "still running after 1s");
}

#[test]
fn a_runaway_is_not_held_against_another_script_of_the_same_name() {
    let scene = scene("let text = 'x'; for (;;) text += text");
    scene.write("slow.js", format!("{META}for (let n = 0; n < 2e7; n++);\nreturn await agent('Go.')"));
    scene.write("slow.toml", "version = 1\nscript = 'slow.js'");
    let text = scene.text(&["test", "it.toml", "slow.toml", "--memory-limit", "8"]);
    assert_eq!(text.matches("more than 8 MB").count(), 1, "{text}");
}
