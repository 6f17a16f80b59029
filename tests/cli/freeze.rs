//! `wfx freeze`, and `wfx test` on what it writes.

use std::fs;
use std::path::Path;
use std::process::Command;

use insta::assert_snapshot;
use rayon::prelude::*;
use serde_json::{Value, json};
use wf_record::{Section, Step};

use crate::support::{Form, Scene, WFX, corpus, utf16};

const PACK: &str = ".claude/workflow-tests/marketing-pack.toml";

/// The marketing pack after three launches, frozen, with its run deleted.
fn frozen_pack() -> Scene {
    let scene = Scene::after("marketing-pack", "2.1.358", 3);
    assert_eq!(scene.json(&["freeze"])["passes"], true);
    fs::remove_dir_all(scene.config_dir().join("projects")).unwrap();
    scene
}

fn status(scene: &Scene, args: &[&str]) -> i32 {
    scene.output(args).status.code().unwrap()
}

fn change(scene: &Scene, launch: usize) -> Value {
    scene.json(&["test"])["fixtures"][0]["launches"][launch - 1]["change"].take()
}

/// Freezes the step's run into `folder`, and says where the fixture is not what the client did.
fn fault_in(step: &Step, folder: &Path) -> Option<String> {
    let fixture = folder.join(format!("{}-{}-{}.toml", step.case, step.release, step.observed.step));
    // Old clients make no folder for a run with no calls.
    let run = Some(step.run_folder()).filter(|it| it.exists()).unwrap_or_else(|| (&step.observed.run_id).into());
    let mut wfx = Command::new(WFX);
    wfx.args(["freeze", "--json", "--out"]).args([&fixture, &run]);
    let output = wfx.current_dir(step.project()).env("CLAUDE_CONFIG_DIR", &step.folder).output().unwrap();
    let answer: Value = serde_json::from_slice(&output.stdout).unwrap();
    let last = answer["launches"].as_array().and_then(|launches| launches.last());
    let calls = &step.observed.calls;
    let counts = [calls.len(), calls.iter().filter(|call| call.cached).count()].map(Value::from);
    let is_exact = !answer["notes"].to_string().contains("differs from what the client recorded")
        && last.is_some_and(|last| calls.is_empty() || [&last["calls"], &last["cached"]] == counts.each_ref());
    let may_be_inexact =
        || step.case().unwrap().unchecked.keys().any(|it| matches!(it, Section::Replay | Section::Plan));
    let is_sound = output.status.success()
        && (is_exact || may_be_inexact())
        && !fs::read_to_string(&fixture).unwrap().contains(&step.observed.session_id);
    (!is_sound).then(|| format!("{}: {} {}", fixture.display(), answer["error"], answer["notes"]))
}

#[test]
fn every_recorded_run_freezes_as_the_client_ran_it_and_passes() {
    let (scene, mut steps) = (Scene::empty(), corpus().steps().unwrap());
    steps.retain(|step| step.observed.status != wf_record::Status::Refused);
    let faults: Vec<_> = steps.par_iter().filter_map(|step| fault_in(step, &scene.project())).collect();
    assert!(faults.is_empty(), "{}", faults.join("\n"));
    let text = scene.text(&["test", "."]);
    assert!(text.ends_with(&format!("{0} fixtures: {0} passed.\n--- exit 0", steps.len())), "{text}");
}

#[test]
fn a_fixture_outlives_its_run_and_fails_on_one_byte() {
    let scene = frozen_pack();
    assert_eq!(status(&scene, &["test"]), 0);
    scene.edit("workflow.js", "draft from:", "draft from;");
    assert_snapshot!(scene.text(&["test"]));
}

#[test]
fn comments_labels_and_logs_are_free_to_change() {
    let scene = frozen_pack();
    scene.edit("workflow.js", "phase('Draft')", "// Four at once.\nlog('drafting')");
    scene.edit("workflow.js", "label: 'intake'", "label: 'summary'");
    assert_eq!(status(&scene, &["test"]), 0);
}

#[test]
fn each_kind_of_change_fails() {
    let edited = |old: &str, new: &str| {
        let scene = frozen_pack();
        scene.edit("workflow.js", old, new);
        assert_eq!(status(&scene, &["test"]), 1);
        scene
    };
    let result = change(&edited("'done'", "'over'"), 3);
    assert_eq!((&result["returned"][0]["now"], &result["paused"]["calls_paid_again"]), (&json!("over"), &json!(0)));
    assert_eq!(
        change(&edited("'intake' }", "'intake', model: 'haiku' }"), 1)["first_miss"]["cause"],
        "options-changed"
    );
    assert_eq!(change(&edited(", 'video']", "]"), 1)["removed"][0]["label"], "draft:video");
    let added = change(&edited("phase('Draft')", "await agent('Check.')"), 1);
    assert_eq!(
        (&added["first_miss"]["cause"], &added["paused"]["calls_paid_again"]),
        (&json!("call-added"), &json!(4))
    );
    let leak = edited("${args.post}", "${args.post}${args.approved ? '!' : ''}");
    assert_eq!((change(&leak, 2), change(&leak, 3)["no_longer_cached"].as_array().unwrap().len()), (Value::Null, 6));
    assert!(
        change(&edited("phase('Finalize')", "throw new Error('no')"), 3)["ending"][1]
            .as_str()
            .unwrap()
            .contains("workflow.js:22")
    );
    assert!(
        edited("const CHANNELS", "const const").text(&["test"]).contains("would refuse this script: workflow.js:6")
    );
}

#[test]
fn a_call_graph_that_changes_under_the_same_keys_fails() {
    let scene = Scene::after("trailing-space", "2.1.358", 1);
    scene.json(&["freeze"]);
    scene.edit("workflow.js", "await agent('List the risks.'", "agent('List the risks.'");
    let change = change(&scene, 1);
    assert_eq!((&change["first_miss"], &change["regrouped"][0]["label"]), (&Value::Null, &json!("owners")));
}

#[test]
fn a_launch_of_an_earlier_script_only_fills_the_journal() {
    let scene = Scene::after("trailing-space", "2.1.358", 2);
    let launches = scene.json(&["freeze"])["launches"].take();
    assert_eq!(
        [&launches[0]["history"], &launches[1]["history"], &launches[1]["cached"]],
        [&json!(true), &json!(false), &json!(1)]
    );
}

#[test]
fn a_script_that_was_edited_after_the_run_fails_at_once() {
    let scene = Scene::after("trailing-space", "2.1.358", 1);
    scene.edit("workflow.js", "the owners", "the users");
    assert_eq!((status(&scene, &["freeze"]), &change(&scene, 1)["first_miss"]["label"]), (1, &json!("owners")));
}

#[test]
fn a_script_from_outside_the_repository_is_copied() {
    let scene = Scene::after("marketing-pack", "2.1.358", 1);
    fs::remove_file(scene.project().join("workflow.js")).unwrap();
    scene.write(".claude/workflow-tests/marketing-pack.js", "mine");
    assert_eq!(scene.json(&["freeze", "--force"])["copies"].as_array().unwrap().len(), 1);
    assert_eq!(scene.read(".claude/workflow-tests/marketing-pack.js"), "mine");
    fs::remove_dir_all(scene.config_dir().join("projects")).unwrap();
    assert!(scene.read(PACK).contains("script = \"marketing-pack.2.js\""));
    assert_eq!(status(&scene, &["test"]), 0);
}

#[test]
fn a_child_from_the_users_own_folder_is_copied_and_one_in_the_project_is_tested() {
    let scene = Scene::after("child-workflow", "2.1.358", 1);
    fs::rename(scene.project().join(".claude/workflows"), scene.config_dir().join("workflows")).unwrap();
    assert_eq!(scene.json(&["freeze"])["copies"].as_array().unwrap().len(), 1);
    fs::remove_dir_all(scene.config_dir().join("workflows")).unwrap();
    assert_eq!(status(&scene, &["test"]), 0);
    scene.edit("child.js", "`Child ", "`Kid ");
    assert_eq!(change(&scene, 1)["first_miss"]["place"], "child.js:2");
}

#[test]
fn nothing_is_overwritten_unasked() {
    let scene = Scene::after("marketing-pack", "2.1.358", 1);
    scene.write(PACK, "mine");
    assert_eq!((status(&scene, &["freeze"]), scene.read(PACK)), (2, "mine".into()));
    assert_eq!((status(&scene, &["freeze", "--force"]), status(&scene, &["test"])), (0, 0));
}

#[test]
fn files_give_the_same_result_however_they_are_saved() {
    let savings: [Form; 3] = [
        |text| text.replace('\n', "\r\n").into(),
        |text| format!("\u{FEFF}{text}").into(),
        |text| utf16(text, u16::to_le_bytes),
    ];
    for (case, release) in
        [("child-workflow", "2.1.207"), ("marketing-pack", "2.1.358"), ("key-canonical-form", "2.1.358")]
    {
        for save in savings {
            let scene = Scene::after(case, release, 2);
            scene.json(&["freeze", "--out", "it.toml"]);
            let files = ["it.toml", "workflow.js", "child.js", ".claude/workflows/file-name-differs.js"];
            let files = files.into_iter().filter(|file| scene.project().join(file).exists());
            files.for_each(|file| scene.write(file, save(&scene.read(file))));
            assert_eq!(status(&scene, &["test", "it.toml"]), 0, "{}", scene.text(&["test", "it.toml"]));
        }
    }
}

/// A run of one launch that is made from its journal and record alone, with these answers to its calls.
fn run_of(script: &str, args: &str, results: &[&str]) -> Scene {
    use wf_core::engine::{Engine, NoCache, Reply, VirtualTime};
    use wf_core::trace::Ending;
    use wf_core::{Call, Json, Outcome, Rules, Script};

    let (scene, args) = (Scene::empty(), args.parse::<Json>().unwrap());
    let script = format!("export const meta = {{ name: 'private', description: 'Test' }}\n{script}");
    let mut agent = |call: &Call| Reply::new(Outcome::Result(results[call.index.offset()].parse().unwrap()));
    let trace = Engine::new(Rules::newest()).run(
        &Script::new(&*script),
        Some(&args),
        &mut NoCache,
        &mut agent,
        &mut VirtualTime,
    );
    let Ending::Returned(Some(result)) = &trace.ending else { panic!("{:?}", trace.ending) };
    let row = |(call, result): (&Call, &&str)| {
        format!(r#"{{"type":"result","key":"{}","agentId":"a{}","result":{result}}}"#, call.key, call.index) + "\n"
    };
    let session = scene.config_dir().join("projects/-project").join(SESSION);
    scene.write(
        session.join("subagents/workflows/wf_1/journal.jsonl"),
        trace.calls.iter().zip(results).map(row).collect::<String>(),
    );
    let rows: Vec<_> = (1..=results.len())
        .map(|n| json!({"type": "workflow_agent", "index": n, "agentId": format!("a{n}"), "state": "done"}))
        .collect();
    let (text, rows) = (json!(script), json!(rows));
    let record = format!(
        r#"{{"runId":"wf_1","status":"completed","script":{text},"args":{args},"result":{result},"workflowProgress":{rows}}}"#
    );
    scene.write(session.join("workflows/wf_1.json"), record);
    scene.write("workflow.js", script);
    scene
}

const SESSION: &str = "788aa2ca-ac4c-4d2b-bba4-914c1d18e8cf";

#[test]
fn no_home_session_or_secret_reaches_the_fixture() {
    let token = format!("ghp_{}", "x7".repeat(18));
    let script = format!(
        "const found = await agent(`In /srv/people/ann/app, list ${{args.dir}} as ${{args.token}}.`, {{ schema: {{ description: '{SESSION}' }} }})
         const own = Object.keys(found).filter(path => path.startsWith('/srv/people/ann/'))
         const last = await agent(`${{'.'.repeat(40)}} /srv/people/${{args.user}} ${{own}} ${{JSON.stringify(found)}}`, {{ phase: args.dir }})
         return [own.length, last, args.dir]"
    );
    let args =
        json!({"dir": format!("/home/bob/.claude/projects/-home-bob-app/{SESSION}"), "token": token, "user": "ann"});
    let found = json!({"/srv/people/ann/a.rs": r"C:\Users\carol\b.rs", SESSION.to_uppercase(): "x\n/Users/dave"});
    let scene = run_of(&script, &args.to_string(), &[&found.to_string(), &json!(token).to_string()]);
    let freeze = ["freeze", "wf_1", "--script", "workflow.js", "--out", "it.toml"];
    let output =
        scene.command(&freeze).env("HOME", "/srv/people/ann").env("USERPROFILE", "/srv/people/ann").output().unwrap();
    let warning = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success() && warning.contains("(a GitHub token)") && !warning.contains(&token), "{warning}");
    assert!(!String::from_utf8_lossy(&output.stdout).contains("differs"));

    let is_clean = || {
        let text = scene.read("it.toml").to_lowercase();
        assert!(
            !["people", "bob", "carol", "dave", "erin", "788aa2ca", "ghp_"].iter().any(|it| text.contains(it)),
            "{text}"
        );
        assert!(text.contains("[\n  1,"), "the script no longer knows its own paths: {text}");
        assert_eq!(status(&scene, &["test", "it.toml"]), 0);
    };
    is_clean();
    scene.edit("workflow.js", ", list", " and /home/erin, list");
    assert_eq!(status(&scene, &["test", "it.toml", "--update"]), 0);
    is_clean();
}

#[test]
fn a_secret_with_punctuation_is_hidden_whole_and_the_run_still_repeats() {
    let password = ["Tr0ub$dor", "\"and\"", "3\\4"].join(" ");
    let script = "const env = await agent(`Log in with ${args.db_pass}, given ${JSON.stringify(args)}.`)
                  return await agent(`Mail ${env.owner} about ${env.file}`)";
    let result = json!({"owner": "ann.lee@corp.example", "file": format!("PORT=1\nDB_PASS='{password}'\n")});
    let scene = run_of(script, &json!({"db_pass": password}).to_string(), &[&result.to_string(), "\"sent\""]);
    let answer = scene.json(&["freeze", "wf_1", "--script", "workflow.js", "--out", "it.toml"]);
    assert!(answer["passes"] == true && !answer["notes"].to_string().contains("differs"), "{answer}");
    assert_eq!(answer["secrets"].as_array().unwrap().len(), 2, "{answer}");
    let text = scene.read("it.toml");
    assert!(!["Tr0ub", "dor", "ann.lee"].iter().any(|it| text.contains(it)), "{text}");
}

#[test]
fn a_session_folder_with_any_name_is_no_secret() {
    let scene = run_of("const s = await agent('Say so.')\nreturn s", "null", &["\"so\""]);
    let project = scene.config_dir().join("projects/-project");
    fs::rename(project.join(SESSION), project.join("s")).unwrap();
    assert_eq!(scene.json(&["freeze", "wf_1", "--script", "workflow.js", "--out", "it.toml"])["passes"], true);
    assert!(scene.read("it.toml").contains("Say so."));
}

#[test]
fn every_byte_of_args_prompts_and_results_is_kept() {
    let exact = r#"{"z":1.50,"a":[1e3,-0],"cut":"\ud83d"}"#;
    let script = "const first = await agent(`a\\r\\nb \\n'''\"\"\"\\\\\\0${JSON.stringify(args)}`)
                  return [first, (await agent(`${first.cut}`)).charCodeAt(0)]";
    for args in [exact, "null", r#""{\"a\": 1}""#] {
        let scene = run_of(script, args, &[exact, r#""\udc00""#]);
        let answer = scene.json(&["freeze", "wf_1", "--script", "workflow.js", "--out", "it.toml"]);
        assert!(answer["passes"] == true && !answer["notes"].to_string().contains("differs"), "{answer}");
        let text = scene.read("it.toml");
        assert!(
            text.contains(&format!("result_json = '{exact}'"))
                && text.contains("a\\r\nb\\u0020\n")
                && text.contains(",56320]"),
            "{text}"
        );
        assert!(text.contains("\nargs") && !text.contains('\r'), "{text}");
        scene.edit("workflow.js", "a\\r\\nb", "a\\nb");
        assert_eq!(status(&scene, &["test", "it.toml"]), 1);
    }
}

#[test]
fn update_accepts_changes_and_keeps_what_was_written_by_hand() {
    let scene = frozen_pack();
    scene.edit(PACK, "label = \"draft:email\"", "# The longest.\nlabel = \"draft:email\"  # Kept");
    scene.edit(PACK, "[[launch.frozen.call]]\nindex = 5", "# On video.\n[[launch.frozen.call]]\nindex = 5");
    let own = "\n[launch.expect]\ncached   = [ 'intake' ]  # Costly\n\n# Once more.\n[[launch]]\nargs.post = 'Other'\nexpect.max_calls = 5\n";
    scene.write(PACK, scene.read(PACK) + own);
    scene.edit("workflow.js", "'social', 'video']", "'social']");
    scene.edit("workflow.js", "phase('Draft')", "await agent('Check.')");
    let before = scene.read(PACK);

    let in_ci = scene.command(&["test", "--update"]).env("CI", "true").output().unwrap();
    assert_eq!((in_ci.status.code(), scene.read(PACK)), (Some(2), before));
    assert_eq!(scene.json(&["test", "--update"])["updated"], 1);
    let after = scene.read(PACK);
    assert!(after.ends_with(own) && after.contains("made_up = true") && !after.contains("draft:video"), "{after}");
    assert_eq!(
        ["# The longest.\nlabel = \"draft:email\"  # Kept", "# On video."].map(|it| after.matches(it).count()),
        [3, 3]
    );
    assert_eq!(scene.json(&["test"])["passed"], 1);

    for (old, new) in [("${args.post}", "${args.post}${args.approved}"), ("const CHANNELS", "const const")] {
        scene.edit("workflow.js", old, new);
        assert_eq!((status(&scene, &["test", "--update"]), scene.read(PACK)), (1, after.clone()));
    }
    assert_eq!(fs::read_dir(scene.project().join(".claude/workflow-tests")).unwrap().count(), 1);
}

#[test]
fn a_changed_call_with_no_label_keeps_its_answer() {
    let scene =
        run_of("return await agent(`Polish ${await agent('Draft a haiku.')}`)", "null", &[r#""rough""#, r#""smooth""#]);
    scene.json(&["freeze", "wf_1", "--script", "workflow.js"]);
    scene.edit("workflow.js", "a haiku", "one haiku");
    scene.edit("workflow.js", "Polish", "Polish up");
    let change = change(&scene, 1);
    assert_eq!([&change["made_up"], &change["returned"]], [&json!([]); 2]);
}
