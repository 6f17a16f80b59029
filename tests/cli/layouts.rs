//! A run is its id, in whichever sessions and projects its files lie.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::support::{NEWEST, NO_GAPS, Scene, copy_folder};

const OTHER_SESSION: &str = "00000000-0000-4000-8000-000000000002";

fn ids(listed: &Value) -> Vec<&str> {
    listed["runs"].as_array().unwrap().iter().map(|run| run["run_id"].as_str().unwrap()).collect()
}

/// The folder in which the client keeps the sessions of this working directory.
fn project_folder(scene: &Scene, dir: &Path) -> PathBuf {
    let dir = scene.project().canonicalize().unwrap().join(dir);
    let name = dir.to_str().unwrap().trim_end_matches('/').replace(|c: char| !c.is_ascii_alphanumeric(), "-");
    scene.config_dir().join("projects").join(name)
}

/// Puts the sessions of another recording under `project`, and gives the id of its run.
fn add_run(project: &Path, case: &str) -> String {
    let other = Scene::after(case, NEWEST, 1);
    copy_folder(other.session_dir().parent().unwrap(), project);
    other.run_id()
}

fn session_of(scene: &Scene) -> String {
    scene.session_dir().file_name().unwrap().to_str().unwrap().to_owned()
}

/// The session that `/clear` began.
fn next_session(scene: &Scene) -> String {
    let folders = fs::read_dir(scene.session_dir().parent().unwrap()).unwrap().map(|entry| entry.unwrap().path());
    let holder = folders.filter(|path| path.join(format!("workflows/{}.json", scene.run_id())).is_file()).last();
    holder.unwrap().file_name().unwrap().to_str().unwrap().to_owned()
}

#[test]
fn a_run_that_clear_split_is_one_run_that_only_its_first_session_can_resume() {
    let scene = Scene::after("clear-during-run", NEWEST, 1);
    let listed = scene.json(&["runs"]);
    let run = &listed["runs"][0];
    assert_eq!(json!([listed["total"], run["status"], run["calls_without_result"]]), json!([1, "completed", 0]));

    let (own, next) = (session_of(&scene), next_session(&scene));
    assert_ne!(own, next);
    let outside = scene.text(&["plan"]);
    assert!(outside.contains(&format!("only session {own} has the journal")), "{outside}");
    assert!(scene.follow(&outside, "wfx salvage")["path"].as_str().unwrap().contains(&next));
}

#[test]
fn inside_claude_code_a_resume_is_planned_for_this_session() {
    let scene = Scene::after("clear-during-run", NEWEST, 1);
    let (own, next) = (session_of(&scene), next_session(&scene));
    let inside = |session: &str, args: &[&str]| {
        let output = scene.command(args).arg("--json").env("CLAUDE_CODE_SESSION_ID", session).output().unwrap();
        (serde_json::from_slice::<Value>(&output.stdout).unwrap(), String::from_utf8(output.stderr).unwrap())
    };
    assert_eq!(inside(&next, &["plan"]).0["refused"], true);
    assert_eq!(inside(&next, &["plan", "--session", &own]).0["refused"], false);
    assert_eq!(inside(&own, &["plan"]).0["refused"], false);
    assert!(inside(&next, &["args", "--call"]).1.contains("this session has no journal"));
    assert!(inside(&next, &["salvage"]).0["path"].as_str().unwrap().contains(&next));

    // A run under another config folder is not this client's to resume.
    let foreign = Scene::after("unchanged", NEWEST, 1);
    assert_eq!(inside(&next, &["plan", foreign.config_dir().to_str().unwrap()]).0["refused"], false);
}

#[test]
fn a_resume_after_clear_by_an_old_release_pays_for_all_again() {
    let (before, scene) = (Scene::after("clear-during-run", NO_GAPS, 1), Scene::after("clear-during-run", NO_GAPS, 2));
    let launches = scene.json(&["cost"])["launches"].clone();
    assert_eq!(launches[0]["spent"], before.json(&["cost"])["launches"][0]["spent"]);
    assert_eq!(launches[1]["paid_again"], launches[1]["spent"]);
}

#[test]
fn an_agent_whose_transcript_is_in_two_sessions_is_counted_once_and_whole() {
    let scene = Scene::after("side-effects", NEWEST, 1);
    let answers =
        || json!([scene.json(&["cost"])["total"], scene.json(&["replay"])["calls"], scene.json(&["runs"])["total"]]);
    let clean = answers();
    let next = scene.session_dir().with_file_name(OTHER_SESSION);
    for path in fs::read_dir(scene.run_folder()).unwrap().map(|entry| entry.unwrap().path()) {
        if path.extension().unwrap() == "jsonl" && path != scene.journal() {
            let text = scene.read(&path);
            let (early, late) = text.split_at(text.trim_end().rfind("\n{\"parentUuid").unwrap() + 1);
            scene.write(&path, early);
            scene.write(next.join(path.strip_prefix(scene.session_dir()).unwrap()), late);
        }
    }
    scene.write(next.join(format!("workflows/{}.json", scene.run_id())), scene.read(scene.record()));
    fs::remove_file(scene.record()).unwrap();
    assert_eq!(answers(), clean);
}

#[test]
fn records_in_two_sessions_each_describe_their_launch() {
    let (before, scene) = (Scene::after("trailing-space", NEWEST, 1), Scene::after("trailing-space", NEWEST, 2));
    let later = scene.session_dir().with_file_name(OTHER_SESSION).join(format!("workflows/{}.json", scene.run_id()));
    scene.write(&later, scene.read(scene.record()));
    scene.write(scene.record(), before.read(before.record()));
    assert_eq!(ids(&scene.json(&["runs"])), [scene.run_id()]);
    for run in [scene.run_id(), later.display().to_string()] {
        assert_eq!(scene.json(&["replay", &run])["launch"], 2);
        // Only its record holds the first launch's result.
        assert!(scene.text(&["replay", &format!("{run}@1")]).contains("and its result"));
    }
}

#[test]
fn a_resume_that_began_a_second_journal_is_a_launch_of_the_same_run() {
    let scene = Scene::after("other-session", NO_GAPS, 2);
    let listed = scene.json(&["runs"]);
    assert_eq!((ids(&listed), &listed["runs"][0]["agents"]), (vec![&*scene.run_id()], &json!(4)));
    let missed = scene.json(&["why-miss", &scene.run_id()]);
    assert_eq!((&missed["launch"], &missed["first_miss"]["cause"]), (&json!(2), &json!("no-journal")));
    let total = &scene.json(&["cost"])["total"];
    assert_eq!(total["paid_again"]["usd"].as_f64().unwrap() * 2.0, total["spent"]["usd"].as_f64().unwrap());
    // Each session is served from its own journal.
    for session in [session_of(&scene), session_of(&Scene::after("other-session", NO_GAPS, 1))] {
        assert_eq!(scene.json(&["plan", &scene.run_id(), "--session", &session])["first_miss"], Value::Null);
    }
}

#[test]
fn a_copy_in_another_session_is_the_same_run() {
    let (before, scene) = (Scene::after("trailing-space", NEWEST, 1), Scene::after("trailing-space", NEWEST, 2));
    let answers = || json!([scene.json(&["cost", &scene.run_id()])["launches"], scene.json(&["runs"])["total"]]);
    let clean = answers();
    copy_folder(&before.session_dir(), &scene.session_dir().with_file_name(OTHER_SESSION));
    assert_eq!(answers(), clean);
}

#[test]
fn a_session_that_moved_to_another_project_takes_its_script_along() {
    let scene = Scene::after("crashed-in-flight", NEWEST, 1);
    let moved = project_folder(&scene, ".claude/worktrees/x".as_ref());
    fs::rename(scene.session_dir().parent().unwrap(), &moved).unwrap();
    let copy =
        moved.join(session_of(&scene)).join(format!("workflows/scripts/crashed-in-flight-{}.js", scene.run_id()));
    scene.edit(&copy, "Item ", "Entry ");
    assert_eq!(scene.json(&["plan"])["first_miss"]["cause"], "prompt-changed");
    let named = scene.json(&["args", "--call"])["call"]["scriptPath"].clone();
    assert_eq!(Path::new(named.as_str().unwrap()).canonicalize().unwrap(), copy.canonicalize().unwrap());
}

#[test]
fn a_conversation_that_moved_without_its_session_is_found() {
    let scene = Scene::after("marketing-pack", NEWEST, 3);
    let clean = scene.json(&["show"]);
    scene.write(format!("../projects/-elsewhere/{}.jsonl", session_of(&scene)), scene.read(scene.conversation()));
    fs::remove_file(scene.conversation()).unwrap();
    assert_eq!(scene.json(&["show"]), clean);
}

#[test]
fn a_worktree_belongs_to_its_repository_and_prefers_its_own_runs() {
    let scene = Scene::empty();
    let in_root = add_run(&project_folder(&scene, "".as_ref()), "unchanged");
    let in_worktree = add_run(&project_folder(&scene, ".claude/worktrees/feat".as_ref()), "trailing-space");
    add_run(&project_folder(&scene, "".as_ref()).with_added_extension("x").with_file_name("-other"), "timers");
    let listed = scene.json(&["runs"]);
    let mut sorted = ids(&listed);
    assert_eq!(scene.json(&["show"])["run_id"], sorted[0]);
    sorted.sort_by_key(|id| *id != in_root);
    assert_eq!(sorted, [&in_root, &in_worktree]);

    scene.write(".claude/worktrees/feat/README", "");
    let from_worktree = |command| {
        let output =
            scene.command(&[command, "--json"]).current_dir(scene.project().join(".claude/worktrees/feat")).output();
        serde_json::from_slice::<Value>(&output.unwrap().stdout).unwrap()
    };
    assert_eq!(ids(&from_worktree("runs")), ids(&listed));
    assert_eq!(from_worktree("show")["run_id"], in_worktree);
}

#[test]
fn a_project_folder_is_found_in_another_letter_case() {
    let scene = Scene::empty();
    let own = project_folder(&scene, "".as_ref());
    let id = add_run(&own.with_file_name(own.file_name().unwrap().to_ascii_uppercase()), "unchanged");
    add_run(&own.with_file_name("-other"), "timers");
    assert_eq!(ids(&scene.json(&["runs"])), [&id]);
    assert_eq!(scene.json(&["show"])["run_id"], id);
}

#[test]
fn a_launch_that_failed_its_syntax_check_never_ran() {
    let scene = Scene::after("marketing-pack", NEWEST, 1);
    let answers = || json!([scene.json(&["show"]), scene.json(&["args"]), scene.json(&["runs"])]);
    let clean = answers();
    let input = json!({ "script": "import fs from 'fs'", "args": { "typo": 1 }, "resumeFromRunId": scene.run_id() });
    let call =
        json!({ "message": { "content": [{ "type": "tool_use", "id": "t9", "name": "Workflow", "input": input }] } });
    let answer = json!({
        "message": { "content": [{ "type": "tool_result", "tool_use_id": "t9" }] },
        "toolUseResult": { "status": "async_launched", "taskId": "w9", "runId": scene.run_id(), "error": "SyntaxError" },
    });
    scene.write(scene.conversation(), format!("{}{call}\n{answer}\n", scene.read(scene.conversation())));
    assert_eq!(answers(), clean);
}

fn saved(name: &str, calls: usize) -> String {
    format!(
        "export const meta = {{ name: '{name}', description: 'd' }}\nfor (let i = 0; i < {calls}; i++) await agent('Do ' + i)"
    )
}

/// How many calls the workflow of this name makes, or `None` if it is not found.
fn calls_of(scene: &Scene, name: &str, environment: &[(&str, &Path)]) -> Option<usize> {
    scene.write("none.js", saved("top", 0));
    scene.write("top.js", format!("{}\nawait workflow('{name}')", saved("top", 0)));
    let output = scene.command(&["diff", "none.js", "top.js", "--json"]).envs(environment.iter().copied()).output();
    let answer: Value = serde_json::from_slice(&output.unwrap().stdout).unwrap();
    answer["added"].as_array().map(Vec::len)
}

#[test]
fn saved_workflows_above_the_repository_are_not_found() {
    let scene = Scene::empty();
    scene.write("../.claude/workflows/kid.js", saved("kid", 7));
    scene.write("../workflows/kid.js", saved("kid", 1));
    scene.write(".git/HEAD", "");
    assert_eq!(calls_of(&scene, "kid", &[]), Some(1));
    scene.write(".claude/workflows/kid.js", saved("kid", 2));
    assert_eq!(calls_of(&scene, "kid", &[]), Some(2));
}

#[test]
fn a_plugins_workflows_are_where_its_manifest_says() {
    let scene = Scene::empty();
    let root = scene.config_dir().join("cache/acme/1");
    let installed = json!({ "version": 2, "plugins": { "acme@market": [{ "scope": "user", "installPath": root }] } });
    scene.write("../plugins/installed_plugins.json", installed.to_string());
    for (file, calls) in [("workflows/kid.js", 1), ("flows/kid.js", 2), ("one.js", 3)] {
        scene.write(root.join(file), saved("kid", calls));
    }
    for (field, calls) in [(json!(null), 1), (json!("./flows/"), 2), (json!(["./one.js"]), 3)] {
        scene.write(root.join(".claude-plugin/plugin.json"), json!({ "name": "acme", "workflows": field }).to_string());
        assert_eq!(calls_of(&scene, "acme:kid", &[]), Some(calls), "{field}");
    }

    let library = scene.config_dir().join("library");
    fs::rename(scene.config_dir().join("plugins"), &library).unwrap();
    assert_eq!(calls_of(&scene, "acme:kid", &[]), None);
    assert_eq!(calls_of(&scene, "acme:kid", &[("CLAUDE_CODE_PLUGIN_DIRS", &root)]), Some(3));
    let moved = [("CLAUDE_CODE_PLUGIN_CACHE_DIR", &*library)];
    assert_eq!(calls_of(&scene, "acme:kid", &moved), Some(3));
    scene.write(".claude/settings.json", r#"{ "enabledPlugins": { "acme@market": false } }"#);
    assert_eq!(calls_of(&scene, "acme:kid", &moved), None);
}
