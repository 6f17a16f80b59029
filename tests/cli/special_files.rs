//! Files that would never end, and folders that cannot be written.
#![cfg(unix)]

use std::fs;
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use crate::support::{NEWEST, Scene, WFX};

fn replace_with_pipe(path: &Path) {
    let _ = fs::remove_file(path);
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    assert!(Command::new("mkfifo").arg(path).status().unwrap().success());
}

#[track_caller]
fn assert_it_ends(scene: &Scene, args: &[&str], pipe: &Path) {
    let mut wfx = scene.command(args).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    let deadline = Instant::now() + Duration::from_secs(60);
    while wfx.try_wait().unwrap().is_none() && Instant::now() < deadline {
        std::thread::sleep(Duration::from_millis(5));
    }
    let _ = wfx.kill();
    assert!(matches!(wfx.wait().unwrap().code(), Some(0..=2)), "{args:?} hangs on {}", pipe.display());
}

fn a_transcript(scene: &Scene) -> PathBuf {
    let mut files = fs::read_dir(scene.run_folder()).unwrap().map(|entry| entry.unwrap().path());
    files.find(|path| path.extension().unwrap() == "jsonl" && *path != scene.journal()).unwrap()
}

#[test]
fn a_named_pipe_in_the_place_of_any_file_hangs_no_command() {
    let places: [fn(&Scene) -> PathBuf; 9] = [
        Scene::journal,
        Scene::record,
        Scene::conversation,
        a_transcript,
        |scene| a_transcript(scene).with_extension("meta.json"),
        |scene| scene.run_folder().join("wfx-salvage.json"),
        |scene| scene.project().join("workflow.js"),
        |scene| scene.project().join(".claude/settings.json"),
        |scene| scene.config_dir().join("settings.json"),
    ];
    for place in places {
        let scene = Scene::after("unchanged", NEWEST, 2);
        let pipe = place(&scene);
        replace_with_pipe(&pipe);
        let commands: [&[&str]; 6] =
            [&["runs"], &["cost", "--all"], &["plan"], &["salvage", "--dry-run"], &["report", "-o", "-"], &["freeze"]];
        commands.into_iter().for_each(|args| assert_it_ends(&scene, args, &pipe));
    }
}

#[test]
fn a_named_pipe_on_the_command_line_is_refused() {
    let scene = Scene::after("unchanged", NEWEST, 1);
    let commands: [&[&str]; 6] = [
        &["check", "pipe.js"],
        &["plan", "--script", "pipe.js"],
        &["plan", "--args-file", "pipe.json"],
        &["cost", "--prices", "pipe.json"],
        &["report", "-o", "pipe.html"],
        &["hook", "--install"],
    ];
    for name in ["pipe.js", "pipe.json", "pipe.html", ".claude/settings.json", ".claude/settings.local.json"] {
        replace_with_pipe(&scene.project().join(name));
    }
    commands.into_iter().for_each(|args| assert_it_ends(&scene, args, "its argument".as_ref()));
    scene.assert_trouble(&["plan", "--args-file", "pipe.json"], "it is not a regular file");
}

#[test]
fn a_transcript_that_cannot_be_read_is_named_where_it_counts() {
    let scene = Scene::after("trailing-space", NEWEST, 1);
    let transcript = a_transcript(&scene);
    replace_with_pipe(&transcript);
    scene.edit("workflow.js", "agent(", "agent('Now: ' + ");
    let name = transcript.file_name().unwrap().to_str().unwrap();
    for args in [&["cost"][..], &["cost", "--all"], &["runs", "--cost"], &["show"], &["why-miss"], &["plan"]] {
        assert!(scene.json(args)["notes"].to_string().contains(name), "{args:?}");
    }
}

#[test]
fn args_may_still_come_from_standard_input() {
    let scene = Scene::after("unchanged", NEWEST, 1);
    let mut command = scene.command(&["args", "--args-file", "/dev/stdin"]);
    let mut wfx = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    wfx.stdin.take().unwrap().write_all(b"[1]").unwrap();
    assert_eq!(wfx.wait_with_output().unwrap().stdout, b"[1]\n");
}

#[test]
fn a_config_folder_that_cannot_be_written_names_the_sandbox() {
    let scene = Scene::after("wide-fan-out", crate::support::LANES, 1);
    let runs = scene.run_folder().parent().unwrap().to_owned();
    fs::set_permissions(&runs, fs::Permissions::from_mode(0o555)).unwrap();
    let mut salvage = scene.command(&["salvage"]);
    // Permissions do not bind root, so there wfx runs as someone else.
    if fs::write(runs.join("probe"), "").is_ok() {
        use std::os::unix::process::CommandExt;
        let copy = scene.config_dir().join("wfx-copy");
        fs::hard_link(WFX, &copy).or_else(|_| fs::copy(WFX, &copy).map(drop)).unwrap();
        fs::set_permissions(scene.config_dir(), fs::Permissions::from_mode(0o755)).unwrap();
        salvage = Command::new(copy);
        salvage
            .arg("salvage")
            .current_dir(scene.project())
            .env_clear()
            .env("CLAUDE_CONFIG_DIR", scene.config_dir())
            .uid(65534);
    }
    let said = String::from_utf8(salvage.output().unwrap().stderr).unwrap();
    fs::set_permissions(&runs, fs::Permissions::from_mode(0o755)).unwrap();
    assert!(said.contains("Bash sandbox") && said.contains("sandbox.excludedCommands"), "{said}");
}
