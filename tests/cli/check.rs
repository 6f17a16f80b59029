//! What `wfx check` prints. The rules are tested in wf-check.

use crate::support::Scene;

const FAULTY: &str = "export const meta = { name: 'faulty', description: 'Trusts its agent' }
await agent('Look around.'); const plan = await agent(`Plan ${args.topic}`, { label: 'plan' })
return await agent(`Build ${plan.trim()}`, { label: 'build' })
";

fn scene() -> Scene {
    let scene = Scene::empty();
    scene.write("faulty.js", FAULTY);
    scene.write("sound.js", FAULTY.replace("plan.trim()", "plan"));
    scene
}

#[test]
fn text_has_the_snippet_the_fix_and_the_seed() {
    let text = scene().text(&["check", "faulty.js", "--args", r#"{"topic":"tides"}"#]);
    let parts = [
        "faulty.js: 1 error",
        "error null-crash: if call 2 \"plan\"",
        "--> faulty.js:3:",
        "fix: ",
        "repeat: --seed 0",
        "args.topic",
        "exit 1",
    ];
    assert!(parts.iter().all(|part| text.contains(part)), "{text}");
}

#[test]
fn json_lists_the_findings_of_every_script() {
    let json = scene().json(&["check", "sound.js", "faulty.js"]);
    let [finding] = &json["findings"].as_array().unwrap()[..] else { panic!("{json}") };
    assert!(finding["rule"] == "null-crash" && finding["file"] == "faulty.js" && finding["line"] == 3, "{finding}");
    assert_eq!(json["scripts"][0]["free_prefix"][0]["arg"], "args.topic");
}

#[test]
fn github_gets_an_annotation() {
    let text = scene().text(&["check", "faulty.js", "--github"]);
    assert!(text.contains("faulty.js,line=3,title=null-crash::if call 2"), "{text}");
}

#[test]
fn an_annotation_names_its_file_from_the_root_of_the_repository() {
    let scene = scene();
    scene.write("sub/.keep", "");
    let mut check = scene.command(&["check", "../faulty.js", "--github"]);
    let output =
        check.current_dir(scene.project().join("sub")).env("GITHUB_WORKSPACE", scene.project()).output().unwrap();
    assert!(String::from_utf8(output.stdout).unwrap().contains("::error file=faulty.js,"));
}

#[test]
fn the_status_tells_a_pass_from_trouble() {
    let scene = scene();
    let status = |args: &[&str]| scene.output(args).status.code();
    assert_eq!(status(&["check", "sound.js"]), Some(0));
    assert_eq!(status(&["check", "missing.js"]), Some(2));
    assert_eq!(status(&["check", "sound.js", "--args", "[1]", "--gate", "approved=true"]), Some(2));
}

#[test]
fn only_errors_fail_unless_warnings_are_denied() {
    let scene = scene();
    scene.write("warned.js", FAULTY.replace("await agent('Look around.'); ", ""));
    let text = scene.text(&["check", "warned.js", "--github"]);
    assert!(["1 warning", "::warning file=", "exit 0"].iter().all(|part| text.contains(part)), "{text}");
    assert_eq!(scene.json(&["check", "warned.js"])["findings"][0]["level"], "warning");
    assert_eq!(scene.output(&["check", "warned.js", "--deny", "warnings"]).status.code(), Some(1));
}

#[test]
fn a_script_that_cannot_be_checked_does_not_hide_the_others() {
    let scene = scene();
    scene.write("idle.js", FAULTY.replace("await agent('Look around.');", "return 'idle';"));
    scene.assert_trouble(&["check", "idle.js"], "returns before its first call");
    scene.assert_trouble(&["check", "sound.js", "--deadline", "0"], "the check was not done after");
    let text = scene.text(&["check", "idle.js", "faulty.js"]);
    assert!(["idle.js: not checked", "faulty.js: 1 error", "exit 2"].iter().all(|part| text.contains(part)), "{text}");
}

#[test]
fn agent_types_and_children_are_found_in_the_scripts_own_project() {
    let scene = Scene::empty();
    let script =
        |name: &str, body: &str| format!("export const meta = {{ name: '{name}', description: 'Test' }}\n{body}");
    scene.write("app/.claude/agents/reader.md", "---\r\nname: risk-reader\r\n---\r\nYou read for risk.");
    scene.write("app/.claude/workflows/child.js", script("child", "await agent('Two.', { agentType: 'Explore' })"));
    let body = "await agent('One.', { agentType: 'risk-reader' }); await workflow('child')\nawait agent('Three.', { agentType: 'explore' })";
    scene.write("app/.claude/workflows/main.js", script("main", body));
    let json = scene.json(&["check", "app/.claude/workflows/main.js"]);
    let [finding] = &json["findings"].as_array().unwrap()[..] else { panic!("{json}") };
    assert!(finding["rule"] == "unknown-agent-type" && finding["fix"] == "Did you mean \"Explore\"?", "{finding}");
}
