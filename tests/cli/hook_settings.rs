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
        assert!(ours.len() == 1 && ours[0]["hooks"][0]["command"].as_str().unwrap().ends_with("wfx"));
        assert_eq!(ours[0]["hooks"][0]["args"], json!(["hook", "--max-usd", "2"]));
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

fn with_hook(hook: Value) -> String {
    json!({ "hooks": { "PreToolUse": [{ "matcher": "Workflow", "hooks": [hook] }] } }).to_string()
}

#[test]
fn a_command_that_does_more_than_run_the_hook_is_the_users_own() {
    for own in [
        "wfx hook | tee -a log && ./audit.sh",
        "wfx hook;./audit.sh",
        "wfx hook --max-usd 2&&./audit.sh",
        "wfx hook --max-usd $(cat limit)",
        "wfx hook\n./audit.sh",
        "wfx hook 2>>log",
    ] {
        let (scene, before) = (Scene::empty(), with_hook(json!({ "type": "command", "command": own })));
        scene.write(".claude/settings.json", &before);
        scene.json(&["hook", "--install"]);
        assert!(scene.read(".claude/settings.json").contains(&json!(own).to_string()), "{own}");
        scene.json(&["hook", "--uninstall"]);
        assert_eq!(scene.read(".claude/settings.json"), before);
    }
}

#[test]
fn an_entry_in_the_shell_form_is_changed_in_place() {
    let scene = Scene::empty();
    let command = "'/opt/my tools/wfx' hook --prices '/a (b)/prices.json'";
    scene.write(".claude/settings.json", with_hook(json!({ "type": "command", "command": command, "timeout": 30 })));
    scene.json(&["hook", "--install"]);
    let settings: Value = serde_json::from_str(&scene.read(".claude/settings.json")).unwrap();
    let [group] = &settings["hooks"]["PreToolUse"].as_array().unwrap()[..] else { panic!("{settings}") };
    assert_eq!([&group["hooks"][0]["args"], &group["hooks"][0]["timeout"]], [&json!(["hook"]), &json!(30)]);
}

#[test]
fn the_hook_goes_into_the_projects_settings_from_any_of_its_folders() {
    for marker in [".git/HEAD", ".claude/settings.local.json"] {
        let scene = Scene::empty();
        scene.write(marker, "{}");
        scene.write("src/deep/lib.rs", "");
        scene.command(&["hook", "--install"]).current_dir(scene.project().join("src/deep")).output().unwrap();
        assert!(scene.read(".claude/settings.json").contains("Workflow"));
        assert!(!scene.project().join("src/deep/.claude").exists());
    }
}

#[cfg(unix)]
#[test]
fn settings_keep_their_link_their_mode_and_their_owner() {
    use std::os::unix::fs::{MetadataExt, PermissionsExt, chown, symlink};

    let scene = Scene::empty();
    let (link, target) = (scene.project().join(".claude/settings.json"), scene.project().join("dotfiles.json"));
    std::fs::create_dir(link.parent().unwrap()).unwrap();
    symlink("../dotfiles.json", &link).unwrap();
    scene.json(&["hook", "--install"]);
    assert!(link.is_symlink() && scene.read(&target).contains("Workflow"));

    std::fs::set_permissions(&target, std::fs::Permissions::from_mode(0o600)).unwrap();
    // Only root can give a file away. For anyone else it stays their own.
    _ = chown(&target, Some(1234), Some(1234));
    let identity = || target.metadata().map(|file| (file.uid(), file.gid(), file.mode())).unwrap();
    let before = identity();
    assert_eq!(scene.json(&["hook", "--uninstall"])["changed"], true);
    assert_eq!(identity(), before);
}
