//! `wfx doctor`.

use std::fs;
use std::path::{Path, PathBuf};

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};
use wf_answers::{DoctorQuestion, Finding, Health, Wfx};
use wf_live::{Notes, Sign};

use crate::support::{NEWEST, Scene, WFX};

fn with_wfx() -> PathBuf {
    PathBuf::from(WFX).parent().unwrap().to_owned()
}

fn install_plugin(scene: &Scene) -> PathBuf {
    let folder = scene.config_dir().join("plugins/cache/wfx/wfx/1");
    scene.write(folder.join(".claude-plugin/plugin.json"), r#"{"name":"wfx"}"#);
    let list = json!({"version": 2, "plugins": {"wfx@wfx": [{"scope": "user", "installPath": folder}]}});
    scene.write(scene.config_dir().join("plugins/installed_plugins.json"), list.to_string());
    scene.write(scene.config_dir().join("settings.json"), r#"{"enabledPlugins":{"wfx@wfx":true}}"#);
    folder
}

/// The exit status, and each problem as its topic, its sentence and its fix.
fn problems(scene: &Scene, path: &Path) -> (i32, Vec<String>) {
    let output = scene.command(&["doctor", "--json"]).env("PATH", path).output().unwrap();
    let answer: Value = serde_json::from_slice(&output.stdout).unwrap();
    let checks = answer["checks"].as_array().unwrap();
    assert!(checks.iter().all(|check| check["fix"].is_null() == (check["health"] == "ok")), "{answer}");
    let problems = checks.iter().filter(|check| check["health"] == "problem");
    let line = |check: &Value| ["topic", "finding", "fix"].map(|field| check[field].as_str().unwrap()).join(" | ");
    (output.status.code().unwrap(), problems.map(line).collect())
}

#[track_caller]
fn assert_problems(scene: &Scene, path: &Path, expected: &[&str]) {
    let (status, found) = problems(scene, path);
    let is_as_expected =
        found.len() == expected.len() && found.iter().zip(expected).all(|(line, part)| line.contains(part));
    assert!(is_as_expected && status == i32::from(!expected.is_empty()), "exit {status}: {found:#?}");
}

#[test]
fn nothing_installed_is_a_problem_and_the_plugin_cures_it() {
    let scene = Scene::after("unchanged", NEWEST, 1);
    assert_problems(&scene, &with_wfx(), &["nothing protects your runs | In Claude Code"]);
    install_plugin(&scene);
    assert_problems(&scene, &with_wfx(), &[]);
    let text = scene.command(&["doctor"]).env("PATH", with_wfx()).output().unwrap().stdout;
    assert!(String::from_utf8(text).unwrap().starts_with("ok       Claude Code: the last session ran 2.1.358"));
}

#[test]
fn a_plugin_must_find_its_program_on_the_path_or_in_its_package() {
    let scene = Scene::after("unchanged", NEWEST, 1);
    let package = install_plugin(&scene).join("node_modules/@wfx/any-platform");
    assert_problems(&scene, &scene.project(), &["cannot find the wfx program"]);
    fs::create_dir_all(&package).unwrap();
    fs::copy(WFX, package.join(PathBuf::from(WFX).file_name().unwrap())).unwrap();
    assert_problems(&scene, &scene.project(), &[]);
}

#[test]
fn a_plugin_that_cannot_act_does_not_keep_a_limit() {
    for (release, settings, cause) in [
        (NEWEST, r#"{"disableAllHooks":true}"#, "Take `disableAllHooks` out of"),
        (NEWEST, r#"{"enabledPlugins":{"wfx@wfx":false}}"#, "/plugin enable"),
        ("2.1.207", "{}", "claude update"),
    ] {
        let scene = Scene::after("unchanged", release, 1);
        install_plugin(&scene);
        scene.write(".claude/settings.local.json", settings);
        scene.write(".claude/wfx.toml", "max_usd = 20");
        assert_problems(&scene, &with_wfx(), &[cause, "only the plugin can keep"]);
    }
}

#[test]
fn an_organisation_may_forbid_hooks_or_mods() {
    let mods = json!({"pluginConfigs": {"cc-plugin-sec-default@builtin": {"options": {"allowManagedModsOnly": true}}}});
    for (managed, name) in
        [(json!({"allowManagedHooksOnly": true}), "allowManagedHooksOnly"), (mods, "allowManagedModsOnly")]
    {
        let scene = Scene::empty();
        install_plugin(&scene);
        scene.write("managed.json", managed.to_string());
        let question =
            DoctorQuestion { search_path: vec![with_wfx()], managed_settings: scene.project().join("managed.json") };
        let checks = Wfx::new(scene.config_dir(), scene.project()).doctor(&question).checks;
        assert!(
            checks.contains(&Finding::PluginForbidden { setting: name, by: question.managed_settings }),
            "{checks:?}"
        );
    }
}

#[test]
fn a_teammate_who_lacks_what_the_project_asks_for_is_told() {
    let scene = Scene::empty();
    scene.write(".claude/wfx.toml", "reuse = 'always'");
    assert!(scene.text(&["doctor"]).contains("anyone who lacks wfx runs without"));
    scene.command(&["hook", "--install"]).env("PATH", with_wfx()).output().unwrap();
    assert_problems(&scene, &with_wfx(), &[]);
    assert_problems(&scene, &scene.project(), &["runs `wfx`, which is not found"]);
    scene.command(&["hook", "--install"]).env("PATH", scene.project()).output().unwrap();
    assert_problems(&scene, &scene.project(), &["which other machines will not have"]);
    scene.write(".claude/settings.json", r#"{"enabledPlugins":{"wfx@wfx":true}}"#);
    assert_problems(&scene, &with_wfx(), &["asks for it, but it is not installed here"]);
}

#[test]
fn a_mistake_in_either_kind_of_settings_is_named_with_its_file() {
    let scene = Scene::empty();
    install_plugin(&scene);
    scene.write(".claude/wfx.toml", "max_dollars = 20");
    scene.write(".claude/settings.json", "{,}");
    assert_problems(&scene, &with_wfx(), &["settings.json", "wfx.toml"]);
}

#[test]
fn an_untested_release_and_old_prices_are_noted() {
    let scene = Scene::after("unchanged", NEWEST, 1);
    scene.write(scene.conversation(), scene.read(scene.conversation()).replace(NEWEST, "2.9.0"));
    let mut wfx = Wfx::new(scene.config_dir(), scene.project());
    wfx.now = "2040-01-01T00:00:00Z".parse().unwrap();
    let checks = wfx.doctor(&DoctorQuestion::default()).checks;
    let (first, last) = (&checks[0], &checks[checks.len() - 1]);
    assert!(matches!((first, last), (Finding::ClientNewer { .. }, Finding::PricesOld { .. })), "{checks:?}");
    assert_eq!([first.health(), last.health()], [Health::Note; 2]);
}

#[test]
fn the_last_act_or_failure_is_told() {
    let scene = Scene::empty();
    install_plugin(&scene);
    let (notes, at) = (Notes::new(scene.config_dir()), Timestamp::now() - SignedDuration::from_hours(3));
    notes.leave_sign(&Sign { at, run: Some("wf_1".into()), client: None, failure: None });
    assert!(scene.text(&["doctor"]).contains("last acted 3 hours ago, on wf_1"));
    notes.leave_sign(&Sign { at, run: None, client: None, failure: Some("the disk is full".into()) });
    assert_problems(&scene, &with_wfx(), &["could not check a launch 3 hours ago: the disk is full"]);
}
