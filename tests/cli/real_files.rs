//! Files as they really are: still being written, saved on Windows, copied elsewhere, or damaged.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::support::{Form, SAVED_FORMS, Scene, copy_folder};

/// Three launches, the last of which ran one call.
fn scene() -> Scene {
    Scene::after("marketing-pack", "2.1.296", 3)
}

/// What the commands make of a run, without what names a file.
fn answers(scene: &Scene, run: &str) -> Value {
    let (replay, cost) = (scene.json(&["replay", run]), scene.json(&["cost", run]));
    let plan = scene.json(&["plan", run, "--set", "post=\"Other.\""]);
    json!([replay["verified"], replay["calls"], replay["notes"], plan["calls"], plan["first_miss"], cost["launches"]])
}

fn transcripts(scene: &Scene) -> Vec<PathBuf> {
    let files = fs::read_dir(scene.run_folder()).unwrap().map(|entry| entry.unwrap().path());
    files.filter(|path| path.extension().unwrap() == "jsonl" && *path != scene.journal()).collect()
}

fn rewrite(path: &Path, form: impl Fn(&str) -> Vec<u8>) {
    fs::write(path, form(&fs::read_to_string(path).unwrap())).unwrap();
}

const WRITTEN_FORMS: [(&str, Form); 3] = [
    ("a torn last line", |text| format!("{text}{{\"type\":\"result\",\"key\":\"v2:12").into()),
    ("unknown rows", |text| text.replace('\n', "\n{\"type\":\"novel\",\"key\":[1],\"message\":7}\n").into()),
    ("unknown fields", |text| text.replace("}\n", ",\"novel\":{\"a\":[null]}}\n").into()),
];

#[test]
fn run_files_give_the_same_answers_in_every_form() {
    let clean = answers(&scene(), "latest");
    assert_eq!(clean[0], true);
    for (number, (name, form)) in SAVED_FORMS.into_iter().chain(WRITTEN_FORMS).enumerate() {
        let scene = scene();
        let record = (number < SAVED_FORMS.len()).then(|| scene.record());
        for path in transcripts(&scene).into_iter().chain([scene.journal(), scene.conversation()]).chain(record) {
            rewrite(&path, form);
        }
        assert_eq!(answers(&scene, "latest"), clean, "{name}");
    }
}

#[test]
fn an_args_file_gives_the_same_plan_in_every_form() {
    let scene = Scene::after("args-unicode", "2.1.358", 1);
    for (name, form) in SAVED_FORMS {
        scene.write("my args.json", form("{\n  \"text\": \"café au lait\\nplease 😀\"\n}\n"));
        let plan = scene.json(&["plan", "--args-file", "my args.json"]);
        assert_eq!((&plan["first_miss"], plan["calls"].as_array().unwrap().len()), (&Value::Null, 2), "{name}");
    }
}

#[test]
fn a_price_file_gives_the_same_cost_in_every_form() {
    let scene = scene();
    let row = json!({ "ids": ["claude-opus-5-6", "claude-opus-5-5"], "input": 1, "output": 1, "cache_write_5m": 1, "cache_write_1h": 1, "cache_read": 1 });
    for (name, form) in SAVED_FORMS {
        scene.write("my prices.json", form(&format!("{:#}\n", json!({ "format_version": 1, "models": [row] }))));
        assert_eq!(scene.json(&["cost", "--prices", "my prices.json"])["total"]["spent"]["usd"], 0.4368, "{name}");
    }
}

#[test]
fn a_child_with_crlf_or_a_bom_keeps_its_keys() {
    for (name, form) in SAVED_FORMS.into_iter().filter(|(name, _)| !name.starts_with("UTF-16")) {
        let scene = Scene::after("child-workflow", "2.1.358", 1);
        ["child.js", ".claude/workflows/file-name-differs.js"]
            .iter()
            .for_each(|it| rewrite(&scene.project().join(it), form));
        let plan = scene.json(&["plan"]);
        assert_eq!((&plan["first_miss"], &plan["will_throw"]), (&Value::Null, &json!(false)), "{name}");
    }
}

#[test]
fn an_args_file_in_a_legacy_encoding_is_refused_rather_than_misread() {
    let scene = Scene::after("args-unicode", "2.1.358", 1);
    scene.write("args.json", b"{\n\"text\": \"caf\xE9\"}");
    scene.assert_trouble(&["plan", "--args-file", "args.json"], "args.json, line 2, is not UTF-8");
}

#[test]
fn a_script_with_crlf_or_a_bom_keeps_its_keys_and_one_in_utf16_is_refused() {
    let scene = scene();
    let script = scene.read("workflow.js");
    for (name, form) in SAVED_FORMS {
        scene.write("workflow.js", form(&script));
        if name.starts_with("UTF-16") {
            let text = scene.text(&["plan"]);
            assert!(text.contains("saved as UTF-16") && text.ends_with("exit 2"), "{name}: {text}");
        } else {
            assert_eq!(scene.json(&["plan"])["first_miss"], Value::Null, "{name}");
        }
    }
}

#[test]
fn a_damaged_journal_line_is_named_by_every_command() {
    let scene = Scene::after("unchanged", "2.1.358", 1);
    rewrite(&scene.journal(), |text| {
        let cut = |(number, line): (usize, &str)| format!("{}\n", if number == 5 { &line[..40] } else { line });
        (1..).zip(text.lines()).map(cut).collect::<String>().into()
    });
    let commands: [&[&str]; 11] = [
        &["show"],
        &["show", "--results"],
        &["replay"],
        &["plan"],
        &["why-miss"],
        &["diff", "latest", "latest"],
        &["cost"],
        &["cost", "--all"],
        &["salvage", "--dry-run"],
        &["simulate"],
        &["freeze"],
    ];
    for command in commands {
        let text = scene.text(command);
        assert!(text.contains("journal.jsonl, line 5, is damaged (it is cut short)"), "{command:?}: {text}");
    }
    assert!(scene.text(&["runs"]).contains("journal damaged"));
    assert!(scene.text(&["report", "-o", "-"]).contains("journal.jsonl, line 5, is damaged"));
    assert_eq!(scene.json(&["plan"])["refused"], true);
    assert_eq!(scene.json(&["plan", "--client", "2.1.299"])["refused"], false);
}

#[test]
fn a_torn_line_that_a_resume_closed_is_not_damage() {
    let scene = Scene::after("unchanged", "2.1.358", 1);
    rewrite(&scene.journal(), |text| format!("{text}{{\"type\":\"sta\n{{\"type\":\"resumed\"}}\n").into());
    let plan = scene.json(&["plan"]);
    assert_eq!((&plan["refused"], &plan["notes"]), (&json!(false), &json!([])));
}

#[test]
fn a_run_that_is_still_being_written_replays_as_far_as_it_has_got() {
    let scene = Scene::after("marketing-pack", "2.1.358", 1);
    let journal = scene.read(scene.journal());
    fs::remove_file(scene.record()).unwrap();
    rewrite(&scene.conversation(), |text| {
        text.split_inclusive('\n').take_while(|row| !row.contains("<task-n")).collect::<String>().into()
    });
    for cut in (0..journal.len()).step_by(131) {
        scene.write(scene.journal(), &journal[..cut]);
        let finished = journal[..cut]
            .split_inclusive('\n')
            .filter(|row| row.contains("\"result\"") && row.trim_end().ends_with('}'));
        assert_eq!(scene.json(&["replay"])["verified"], true, "{cut} bytes");
        assert_eq!(scene.json(&["show", "--results"])["results"].as_array().unwrap().len(), finished.count());
    }
}

#[test]
fn a_record_that_is_half_written_is_named_and_done_without() {
    let scene = scene();
    let clean = scene.json(&["replay"]);
    rewrite(&scene.record(), |text| text[..text.len() / 2].into());
    let replay = scene.json(&["replay"]);
    assert_eq!((&replay["verified"], &replay["calls"]), (&json!(true), &clean["calls"]));
    assert!(replay["notes"][0].as_str().unwrap().contains(".json, line 1, is damaged (it is cut short)"));
}

#[test]
fn launches_are_found_among_megabytes_of_other_conversation() {
    let (scene, clean) = (scene(), answers(&scene(), "latest"));
    let quoted = format!("{} {}", scene.read(scene.conversation()), "\"Workflow\" ".repeat(30_000));
    let other = json!({ "type": "user", "message": { "role": "user", "content": [{ "type": "tool_result", "content": quoted }] } });
    rewrite(&scene.conversation(), |text| text.replace('\n', &format!("\n{other}\n")).into());
    assert_eq!(answers(&scene, "latest"), clean);
}

#[test]
fn a_run_recorded_on_windows_finds_its_script_here() {
    let (scene, clean) = (scene(), answers(&scene(), "latest"));
    for path in [scene.conversation(), scene.record()] {
        let on_windows =
            |text: &str| text.replace("\"/project/", r#""C:\\My Work\\"#).replace("\"/project\"", r#""C:\\My Work""#);
        rewrite(&path, |text| on_windows(text).into());
    }
    assert_eq!(answers(&scene, "latest"), clean);
    scene.edit("workflow.js", "Assemble", "Gather");
    assert_eq!(scene.json(&["plan"])["first_miss"]["label"], "finalize");
}

#[test]
fn a_run_is_found_by_any_of_its_paths_wherever_it_was_copied() {
    let (scene, other) = (scene(), Scene::empty());
    let (clean, id) = (scene.json(&["replay"]), scene.run_id());
    copy_folder(&scene.run_folder(), &other.project().join("bug report").join(&id));
    other.write(format!("bug report/{id}.json"), scene.read(scene.record()));
    let copies = ["", ".json", "/journal.jsonl"].map(|ending| PathBuf::from(format!("bug report/{id}{ending}")));
    for path in copies.into_iter().chain([scene.run_folder(), scene.journal(), scene.record()]) {
        let replay = other.json(&["replay", path.to_str().unwrap()]);
        assert_eq!((&replay["verified"], &replay["calls"]), (&json!(true), &clean["calls"]), "{}", path.display());
    }
}

#[test]
fn suggested_commands_work_on_paths_with_spaces_and_quotes() {
    let (scene, other) = (Scene::after("failed-early", "2.1.358", 1), Scene::empty());
    copy_folder(scene.config_dir(), &other.project().join("Ann's $runs"));
    let text = other.text(&["plan", "Ann's $runs", "--script", "Ann's $runs/project/workflow.js"]);
    assert_ne!(other.follow(&text, "wfx salvage")["recovered_calls"], 0);
}

#[test]
fn one_unreadable_run_hides_no_other() {
    let scene = scene();
    let spent = scene.json(&["cost", "--all"])["runs"].clone();
    scene.write(scene.session_dir().join("workflows/wf_broken-000.json"), "not JSON");
    let listed = scene.json(&["runs", "--all"]);
    assert_eq!(listed["runs"].as_array().unwrap().iter().filter(|run| run["error"].is_null()).count(), 1);
    assert_eq!(scene.json(&["cost", "--all"])["runs"], spent);
    assert!(scene.text(&["cost", "--all"]).contains("wf_broken-000.json"));
}

#[test]
fn a_conversation_is_not_taken_for_a_journal() {
    let scene = scene();
    scene.assert_trouble(&["show", scene.conversation().to_str().unwrap()], "is not a run folder");
}

#[test]
fn an_emptied_journal_is_noted() {
    let scene = scene();
    scene.write(scene.journal(), "");
    assert!(scene.text(&["show"]).contains("the journal is missing or empty"));
}

#[test]
fn a_damaged_reply_is_named_where_it_counts() {
    let scene = scene();
    let path = transcripts(&scene).remove(0);
    rewrite(&path, |text| format!("{{\"type\":\"assistant\",}}\n{text}").into());
    let named = format!("{}, line 1, is damaged (trailing comma)", path.file_name().unwrap().display());
    for command in ["cost", "show"] {
        assert!(scene.json(&[command])["notes"].to_string().contains(&named), "{command}");
    }
}

#[test]
fn any_one_kind_of_file_may_be_missing() {
    let removals: [fn(&Scene); 3] = [
        |scene| fs::remove_file(scene.conversation()).unwrap(),
        |scene| fs::remove_file(scene.record()).unwrap(),
        |scene| {
            let journal = fs::read(scene.journal()).unwrap();
            fs::remove_dir_all(scene.run_folder()).unwrap();
            scene.write(scene.journal(), journal);
        },
    ];
    let whole = Scene::after("marketing-pack", "2.1.328", 3).json(&["replay"]);
    for (number, remove) in removals.into_iter().enumerate() {
        let scene = Scene::after("marketing-pack", "2.1.328", 3);
        remove(&scene);
        let answer = scene.json(&["replay"]);
        assert_eq!((&answer["verified"], &answer["calls"]), (&true.into(), &whole["calls"]), "removal {number}");
    }
}

#[test]
fn an_agent_that_started_too_late_for_the_journal_does_not_spoil_the_replay() {
    let scene = Scene::after("stopped-in-flight", "2.1.358", 1);
    let journal = scene.read(scene.journal());
    let rows: Vec<Value> = journal.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let is_alone = |row: &&Value| rows.iter().filter(|other| other["agentId"] == row["agentId"]).count() == 1;
    let held = rows.iter().filter(|row| row["type"] == "started").find(is_alone).unwrap();
    scene.edit(scene.journal(), &format!("{held}\n"), "");
    assert_eq!(scene.json(&["replay"])["verified"], true);

    let finished = rows.iter().find(|row| row["type"] == "result").unwrap()["agentId"].as_str().unwrap();
    let others =
        scene.read(scene.journal()).split_inclusive('\n').filter(|line| !line.contains(finished)).collect::<String>();
    scene.write(scene.journal(), others);
    assert_eq!(scene.json(&["replay"])["verified"], false);
}

#[test]
fn a_result_whose_row_is_lost_is_not_shown_as_an_error() {
    let scene = Scene::after("trailing-space", "2.1.358", 1);
    let journal = scene.read(scene.journal());
    scene.write(scene.journal(), &journal[..journal.rfind(r#"{"type":"result""#).unwrap()]);
    let shown = scene.text(&["show"]);
    assert!(shown.contains("never ended") && !shown.contains("threw"), "{shown}");
}
