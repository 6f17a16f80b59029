//! Estimates: which model, which evidence, and how many calls.

use std::fs;

use serde_json::{Value, json};

use crate::support::Scene;

const META: &str = "export const meta = { name: 'demo', description: 'Demo' }\n";

fn with_script(scene: Scene, body: &str) -> Scene {
    scene.write("demo.js", format!("{META}{body}"));
    scene
}

fn usd(cost: &Value) -> f64 {
    cost["usd"].as_f64().unwrap()
}

fn status(scene: &Scene, words: &[&str]) -> i32 {
    scene.output(words).status.code().unwrap()
}

#[test]
fn a_resume_is_priced_on_the_model_that_its_session_has_switched_to() {
    let scene = Scene::after("model-choice", "2.1.358", 6);
    scene.write(".claude/settings.local.json", "{}");
    scene.edit("workflow.js", "Say ${", "Now say ${");
    let inherited = || scene.json(&["plan"])["cost"]["live_calls"][0].take();
    let on_haiku = inherited();
    let reply = json!({ "type": "assistant", "message": { "model": "claude-opus-4-8" } });
    scene.write(scene.conversation(), format!("{}{reply}\n", scene.read(scene.conversation())));
    let on_opus = inherited();
    assert_eq!([&on_haiku["model"], &on_opus["model"]], ["claude-haiku-4-5", "claude-opus-4-8"]);
    assert!((usd(&on_opus["estimate"]) / usd(&on_haiku["estimate"]) - 5.0).abs() < 1e-9);
    assert!(scene.text(&["plan"]).contains("on claude-opus-4-8, inherited from the session"));
}

#[test]
fn an_alias_is_priced_as_its_pin_on_its_provider() {
    let body = "await parallel(Array.from({ length: 100 }, (_, i) => () => agent('p' + i, { model: 'haiku' })))";
    let scene = with_script(Scene::empty(), body);
    let words = ["cost", "demo.js", "--max-usd", "2"];
    assert_eq!(status(&scene, &words), 0);
    let pin = "us.anthropic.claude-haiku-4-5-20251001-v1:0";
    let variables = [("CLAUDE_CODE_USE_BEDROCK", "1"), ("ANTHROPIC_DEFAULT_HAIKU_MODEL", pin)];
    let pinned = scene.command(&words).envs(variables).output().unwrap();
    assert_eq!(pinned.status.code(), Some(1));
    assert!(String::from_utf8(pinned.stdout).unwrap().contains(&format!("100 calls on {pin}")));
}

#[test]
fn a_model_in_the_phases_of_meta_does_not_hide_the_one_that_runs() {
    let scene = Scene::empty();
    let meta = "export const meta = { name: 'a', description: 'd', phases: [{ title: 'Scan', model: 'haiku' }] }";
    scene.write("demo.js", format!("{meta}\nphase('Scan')\nawait agent('List the columns.')"));
    scene.write(".claude/settings.json", r#"{"model": "claude-fable-5"}"#);
    let text = scene.text(&["cost", "demo.js"]);
    assert!(text.contains("1 call on claude-fable-5, inherited from the session"), "{text}");
}

#[test]
fn the_users_own_agents_come_before_the_public_figures() {
    let scene = Scene::after("marketing-pack", "2.1.358", 3);
    let args = scene.read("../args.json");
    let first_call = || scene.json(&["cost", "workflow.js", "--args", &args])["next"]["live_calls"][0].take();
    let basis = || {
        let call = first_call();
        (call["basis"].as_str().unwrap().to_owned(), call["estimate"]["total_tokens"] == 62_400)
    };
    assert_eq!(status(&scene, &["freeze"]), 0);
    assert_eq!(basis(), ("earlier-runs".into(), true));
    scene.edit("workflow.js", "name: 'marketing-pack'", "name: 'never-run'");
    assert_eq!(basis(), ("fixture".into(), true));
    fs::remove_dir_all(scene.project().join(".claude/workflow-tests")).unwrap();
    assert_eq!(basis(), ("other-work".into(), true));

    // The same transcripts, as those of a session's plain subagents.
    let subagents = scene.config_dir().join("projects/-elsewhere/session/subagents");
    fs::create_dir_all(subagents.parent().unwrap()).unwrap();
    fs::rename(scene.run_folder(), &subagents).unwrap();
    fs::remove_dir_all(scene.session_dir()).unwrap();
    assert_eq!(basis(), ("other-work".into(), true));
    fs::remove_dir_all(subagents).unwrap();
    assert_eq!(basis(), ("typical".into(), false));
}

#[test]
fn a_backtest_estimates_each_launch_from_only_what_came_before() {
    let scene = Scene::after("marketing-pack", "2.1.358", 4);
    let answer = scene.json(&["cost", "--backtest"]);
    let trials = answer["trials"].as_array().unwrap();
    let found: Vec<_> = trials.iter().map(|it| format!("{} {} {}", it["calls"], it["basis"], it["outcome"])).collect();
    assert!(found[0].starts_with(r#"5 "typical""#), "{found:?}");
    assert_eq!(found[3], r#"7 "own-attempt" "held""#);
    let ledger = scene.json(&["cost"]);
    for (trial, launch) in trials.iter().zip(ledger["launches"].as_array().unwrap()) {
        assert_eq!(trial["spent"], launch["spent"]);
    }
    insta::assert_snapshot!(scene.text(&["cost", "--backtest"]));
    assert!(Scene::empty().text(&["cost", "--backtest"]).contains("no estimate to test"));
}

const AUDIT: &str = "
    const schema = { type: 'object', required: ['findings'], properties: { findings: { type: 'array', items: { type: 'string' } } } }
    const found = await parallel(Array.from({ length: 16 }, (_, i) => () => agent(`Find ${i}.`, { label: `find:${i}`, schema })))
    await parallel(found.filter(Boolean).flatMap(it => it.findings).map(it => () => agent(`Verify ${it}`, { label: 'verify' })))";

#[test]
fn a_fan_out_over_results_has_a_formula_and_no_limit_holds_until_it_has_a_bound() {
    let scene = with_script(Scene::empty(), AUDIT);
    insta::assert_snapshot!(scene.text(&["cost", "demo.js", "--max-usd", "100000"]));
    let assuming = |size: &str, limit: &str| {
        let words = ["cost", "demo.js", "--assume", size, "--max-usd", limit];
        (scene.json(&words)["next"]["live_calls"].as_array().unwrap().len(), status(&scene, &words))
    };
    assert_eq!([assuming("findings=20", "100000"), assuming("findings=20", "100")], [(336, 0), (336, 1)]);
    assert_eq!(assuming("finding=20", "100000"), (96, 1));
    assert!(scene.text(&["cost", "demo.js", "--assume", "finding=20"]).contains("finding=20 names no list"));

    scene.edit("demo.js", "type: 'array'", "type: 'array', maxItems: 40");
    let next = &scene.json(&["cost", "demo.js"])["next"];
    assert_eq!((&next["count"]["least"], &next["count"]["most"]), (&json!(16), &json!(656)));
    let (expected, most) = (usd(&next["estimate"]), usd(&next["count"]["with_most"]["estimate"]));
    let limited = |limit: f64| status(&scene, &["cost", "demo.js", "--max-usd", &format!("{limit:.2}")]);
    assert_eq!([expected + 1.0, most + 1.0].map(limited), [1, 0]);
}

#[test]
fn a_limit_on_a_resume_fails_where_the_calls_cannot_be_counted() {
    let scene = Scene::after("marketing-pack", "2.1.358", 3);
    let script = scene.read("workflow.js");
    let ending_in = |rest: &str| {
        let last_return = script.rfind("\nreturn").unwrap();
        scene.write("workflow.js", format!("{}\n{rest}", &script[..last_return]));
    };
    let migrate = "await parallel(files.map(file => () => agent(`Migrate ${file}`)))";
    let schema =
        "{ type: 'object', required: ['files'], properties: { files: { type: 'array', items: { type: 'string' } } } }";
    for command in ["plan", "cost"] {
        ending_in(&format!("const {{ files }} = await agent('List.', {{ schema: {schema} }})\n{migrate}"));
        assert!(scene.text(&[command]).contains("1 + 1 for each file, with no bound"));
        assert_eq!(status(&scene, &[command, "--max-usd", "1000"]), 1);
        let assuming = |limit| status(&scene, &[command, "--assume", "files=40", "--max-usd", limit]);
        assert_eq!(["6", "6.2"].map(assuming), [1, 0], "41 calls at $0.15");

        ending_in(&format!("const files = JSON.parse(await agent('List as JSON.'))\n{migrate}"));
        assert_eq!(status(&scene, &[command, "--max-tokens", "1B"]), 1);
        ending_in("if (await agent('Answer.') !== String(2 ** 40 % 1e9)) throw new Error('No')");
        let text = scene.text(&[command, "--max-usd", "1000"]);
        assert!(text.contains("cannot count the calls") && text.ends_with("exit 1"), "{text}");
    }
}

#[test]
fn a_script_that_needs_args_gets_made_up_ones_and_never_costs_nothing() {
    let body = "if (!args || !args.topic) return { error: 'topic is required' }
        return await parallel(Array.from({ length: 50 }, (_, i) => () => agent(`Opinion ${i} on ${args.topic}`)))";
    let scene = with_script(Scene::empty(), body);
    let text = scene.text(&["cost", "demo.js"]);
    assert!(text.contains("makes 50 calls") && text.contains("these were made up"), "{text}");
    assert_eq!(status(&scene, &["cost", "demo.js", "--max-usd", "100000"]), 1);
    assert_eq!(status(&scene, &["cost", "demo.js", "--set", r#"topic="tides""#, "--max-usd", "100000"]), 0);
    assert!(
        scene
            .text(&["cost", "demo.js", "--no-args"])
            .contains(r#"returns {"error":"topic is required"} before any call"#)
    );

    scene.write("edited.js", scene.read("demo.js").replace("Opinion", "View"));
    let text = scene.text(&["diff", "demo.js", "edited.js"]);
    assert!(text.contains("View") && text.contains("these were made up") && text.ends_with("exit 1"), "{text}");
    with_script(scene, "return { error: 'not today' }").assert_trouble(&["cost", "demo.js"], "before any call");
}

#[test]
fn a_plan_under_a_forced_model_is_not_verified() {
    let scene = Scene::after("model-choice", "2.1.358", 1);
    assert_eq!(scene.json(&["plan"])["unverified"], Value::Null);
    scene.write(".claude/settings.json", r#"{"env": {"CLAUDE_CODE_SUBAGENT_MODEL_FORCE": 1}}"#);
    assert!(scene.json(&["plan"])["unverified"].as_str().unwrap().contains("CLAUDE_CODE_SUBAGENT_MODEL_FORCE"));
}
