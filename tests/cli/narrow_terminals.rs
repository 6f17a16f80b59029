//! Every command on a real terminal, beside what it prints to a pipe.
#![cfg(unix)]

use std::fs::File;
use std::io::Read;
use std::os::fd::FromRawFd;
use std::ptr::null_mut;

use unicode_width::UnicodeWidthStr;

use crate::support::{NEWEST, Scene};
use crate::terminal::COMMANDS;

fn on_terminal(scene: &Scene, args: &[&str], columns: u16) -> String {
    let (mut ours, mut theirs) = (0, 0);
    let mut size = libc::winsize { ws_row: 50, ws_col: columns, ws_xpixel: 0, ws_ypixel: 0 };
    // SAFETY: the pointers are valid for the call, and each descriptor that it opens gets one owner.
    let [mut ours, theirs] = unsafe {
        assert_eq!(libc::openpty(&raw mut ours, &raw mut theirs, null_mut(), null_mut(), &raw mut size), 0);
        // A clone is not inherited by the processes of other tests, which would keep the terminal open.
        [ours, theirs].map(|descriptor| File::from_raw_fd(descriptor).try_clone().unwrap())
    };
    let mut wfx =
        scene.command(args).env("NO_COLOR", "1").stdout(theirs.try_clone().unwrap()).stderr(theirs).spawn().unwrap();
    let mut shown = Vec::new();
    // Linux ends the output with an error.
    let _ = ours.read_to_end(&mut shown);
    wfx.wait().unwrap();
    String::from_utf8(shown).unwrap().replace("\r\n", "\n")
}

/// A command, or one word or piece of code with nowhere to break.
fn must_stay_whole(line: &str) -> bool {
    let line = line.trim_start();
    line.starts_with("wfx ") || line.starts_with("Workflow(") || line.starts_with('`') || !line.contains(' ')
}

/// A line of a script or a prompt, which is cut to fit.
fn is_excerpt(line: &str) -> bool {
    ["  was  ", "  now  ", "    - ", "    + "].iter().any(|start| line.starts_with(start))
}

#[test]
fn every_line_fits_and_no_word_or_command_is_broken() {
    let scene = Scene::after("marketing-pack", NEWEST, 4);
    let others: [&[&str]; 3] =
        [&["plan", "--set", "approved=false", "--set", "post=\"A b.\""], &["show", "wf_nothing"], &["diff", "-h"]];
    for args in COMMANDS.into_iter().filter(|args| args[0] != "completions").chain(others) {
        let output = scene.output(args);
        let piped = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        for columns in [40, 60, 80] {
            let shown = on_terminal(&scene, args, columns);
            for line in shown.lines() {
                assert!(
                    line.width() <= usize::from(columns) || must_stay_whole(line),
                    "{args:?}: {line:?} in\n{shown}"
                );
            }
            for line in piped.lines().filter(|line| !is_excerpt(line) && !line.trim().is_empty()) {
                let commands = line.split('`').skip(1).step_by(2).chain(line.starts_with("  wfx ").then_some(line));
                for part in line.split_whitespace().chain(commands) {
                    assert!(shown.contains(part), "{args:?}: {part:?} is not whole in\n{shown}");
                }
            }
        }
    }
}

#[test]
fn the_caret_stays_under_the_change() {
    let scene = Scene::after("marketing-pack", NEWEST, 4);
    scene.edit("workflow.js", "Write the ${c} draft from", "Write the ${c} 草稿 from");
    insta::assert_snapshot!(
        [&["why-miss", "--hex"][..], &["plan"]].map(|args| on_terminal(&scene, args, 40)).join("\n")
    );
}

#[test]
fn a_finding_shows_the_part_of_its_line_that_it_marks() {
    let scene = Scene::after("two-lane-sdlc", NEWEST, 1);
    let shown = [40, 60, 80].map(|columns| (columns, on_terminal(&scene, &["check", "workflow.js"], columns)));
    for (columns, shown) in &shown {
        let mut lines = shown.lines().filter(|line| !must_stay_whole(line));
        assert!(lines.all(|line| line.width() <= usize::from(*columns)), "{shown}");
    }
    insta::assert_snapshot!(shown[0].1.split("Free prefix").next().unwrap());
}
