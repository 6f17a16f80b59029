//! `wfx` with no command, and its help.

use insta::assert_snapshot;

use crate::support::{NEWEST, Scene};

#[test]
fn bare_wfx_shows_the_newest_run_and_one_next_step() {
    assert_snapshot!(Scene::after("wide-fan-out", NEWEST, 1).text(&[]));
}

#[test]
fn the_next_step_fits_the_run_and_can_be_taken() {
    for (scene, next) in [
        (Scene::empty(), "check-setup"),
        (Scene::after("timed-resume", NEWEST, 1), "plan-resume"),
        (Scene::after("script-throws", NEWEST, 1), "plan-resume"),
        (Scene::after("marketing-pack", NEWEST, 1), "answer"),
        (Scene::after("marketing-pack", NEWEST, 3), "see-cost"),
        (Scene::after("trailing-space", NEWEST, 2), "explain-miss"),
    ] {
        let answer = scene.json(&[]);
        assert_eq!((answer["next"].as_str(), scene.output(&[]).status.code()), (Some(next), Some(0)));
        let taken = scene.output(&[answer["command"][1].as_str().unwrap()]);
        assert_ne!(taken.status.code(), Some(2), "{next}");
    }
}

#[test]
fn every_command_but_completions_is_listed_under_a_job() {
    let help = Scene::empty().text(&["--help"]);
    let others = help.split("Other:\n").nth(1).unwrap().split("\n\n").next().unwrap();
    assert_eq!(others.lines().map(|line| line.split_whitespace().next().unwrap()).collect::<Vec<_>>(), ["completions"]);
}

#[test]
fn freeze_and_report_take_the_same_output_flags() {
    let scene = Scene::after("trailing-space", NEWEST, 1);
    for (number, flag) in ["-o", "--out", "--output"].into_iter().enumerate() {
        for (command, ending) in [("freeze", "toml"), ("report", "html")] {
            let file = format!("{number}.{ending}");
            scene.json(&[command, flag, &file]);
            assert!(scene.project().join(file).is_file());
        }
    }
}
