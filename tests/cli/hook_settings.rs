//! `wfx hook --install` and `--uninstall`.

use serde_json::{Value, json};

use crate::support::{Scene, utf16};

#[test]
fn installing_and_uninstalling_keep_everything_else() {
    let own = r#"{"matcher":"Bash","hooks":[{"type":"command","command":"echo wfx hook"}]}"#;
    let standard = format!("{:#}\n", json!({ "model": "opus", "hooks": { "Stop": [] } }));
    for before in [
        standard,
        format!("\u{FEFF}{{\r\n\t\"n\": 1.50,\r\n\t\"hooks\": {{\"PreToolUse\": [ {own} ]}}\r\n}}\r\n"),
        r#"{"env": {"A": "\u00e9"}}"#.into(),
    ] {
        let scene = Scene::empty();
        scene.write(".claude/settings.json", &before);
        let changed = |options: &[&str]| scene.json(&[&["hook"], options].concat())["changed"] == true;
        assert!(changed(&["--install"]) && !changed(&["--install"]) && changed(&["--install", "--max-usd", "2"]));
        let settings: Value =
            serde_json::from_str(scene.read(".claude/settings.json").trim_start_matches('\u{FEFF}')).unwrap();
        let groups = settings["hooks"]["PreToolUse"].as_array().unwrap();
        let ours: Vec<_> = groups.iter().filter(|group| group["matcher"] == "Workflow").collect();
        assert!(ours.len() == 1 && ours[0]["hooks"][0]["command"].as_str().unwrap().ends_with(" hook --max-usd 2"));
        assert!(changed(&["--uninstall"]) && !changed(&["--uninstall"]));
        assert_eq!(scene.read(".claude/settings.json"), before);
    }
}

#[test]
fn the_users_settings_are_made_if_missing_and_left_alone_if_unreadable() {
    let scene = Scene::empty();
    let path = scene.config_dir().join("settings.json");
    scene.json(&["hook", "--install", "--user"]);
    assert!(scene.read(&path).contains("\"matcher\": \"Workflow\"") && !scene.project().join(".claude").exists());
    for unreadable in ["{ // a note\n}", "[]", r#"{"hooks": {"PreToolUse": {}}}"#] {
        scene.write(&path, unreadable);
        assert_eq!(scene.output(&["hook", "--install", "--user"]).status.code(), Some(1), "{unreadable}");
        assert_eq!(scene.read(&path), unreadable);
    }
}

#[test]
fn settings_in_utf16_are_named_as_such() {
    let scene = Scene::empty();
    scene.write(".claude/settings.json", utf16("{}", u16::to_le_bytes));
    assert!(scene.text(&["hook", "--install"]).ends_with("it is not saved as UTF-8\n--- exit 1"));
}

#[test]
fn a_hook_that_could_not_read_its_prices_is_not_installed() {
    let scene = Scene::empty();
    let text = scene.text(&["hook", "--install", "--prices", "gone.json"]);
    assert!(text.contains("cannot read gone.json") && !scene.project().join(".claude").exists(), "{text}");
}
