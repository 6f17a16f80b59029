//! A run that has not ended, with its client alive, gone or out of sight.

use std::fs::{self, File};
use std::time::{Duration, SystemTime};

use serde_json::json;

use crate::support::{NEWEST, NO_GAPS, Scene};

/// Higher than any system gives out.
const NO_SUCH_PID: u32 = 0x7fff_fff0;

/// A launch with calls in flight, whose files were last written this long ago.
fn in_flight(release: &str, silence: Duration) -> Scene {
    let scene = Scene::after("crashed-in-flight", release, 1);
    for entry in fs::read_dir(scene.run_folder()).unwrap() {
        let file = File::options().append(true).open(entry.unwrap().path()).unwrap();
        file.set_modified(SystemTime::now() - silence).unwrap();
    }
    scene
}

fn add_client(scene: &Scene, pid: u32, domain: Option<&str>) {
    let session = scene.session_dir().file_name().unwrap().to_str().unwrap().to_owned();
    let client = json!({ "pid": pid, "sessionId": session, "pidDomain": domain });
    scene.write(format!("../sessions/{pid}.json"), client.to_string());
}

#[test]
fn every_command_calls_a_live_run_running_and_says_how_long_its_calls_are_silent() {
    for release in [NO_GAPS, NEWEST] {
        let scene = in_flight(release, Duration::from_secs(300));
        add_client(&scene, std::process::id(), None);
        let commands: [&[&str]; 10] = [
            &["runs"],
            &["show"],
            &["show", "--results"],
            &["replay"],
            &["args"],
            &["plan"],
            &["why-miss"],
            &["diff", "latest", "latest"],
            &["cost"],
            &["cost", "--all"],
        ];
        for command in commands {
            let text = scene.text(command);
            assert!(
                text.contains("still running") && text.contains("has been silent for 5 min"),
                "{command:?}: {text}"
            );
            assert!(
                !text.contains("crashed,") && !text.contains("never ended") && !text.contains("was stopped, or"),
                "{command:?}: {text}"
            );
        }
        let listed = &scene.json(&["runs"])["runs"][0];
        assert_eq!((&listed["status"], &listed["name"]), (&json!("running"), &json!("crashed-in-flight")));
        scene.assert_trouble(&["salvage"], "still running");
    }
}

#[test]
fn a_client_that_is_out_of_sight_is_not_taken_for_dead() {
    let elsewhere = Some("linux:machine:pid:[1]");
    let lately = in_flight(NEWEST, Duration::from_secs(300));
    add_client(&lately, NO_SUCH_PID, elsewhere);
    assert_eq!(lately.json(&["show"])["status"], "running");
    lately.assert_trouble(&["salvage"], "still running");

    let long_ago = in_flight(NEWEST, Duration::from_secs(86_400));
    add_client(&long_ago, NO_SUCH_PID, elsewhere);
    let shown = long_ago.json(&["show"]);
    assert_eq!(shown["status"], "unfinished");
    assert!(shown["notes"].to_string().contains("cannot tell whether the run is still running"));
}

#[test]
fn a_client_that_is_gone_left_its_run_unfinished() {
    let scene = in_flight(NEWEST, Duration::ZERO);
    let namespace = fs::read_link("/proc/self/ns/pid").ok().map(|link| format!("linux::{}", link.display()));
    add_client(&scene, NO_SUCH_PID, namespace.as_deref());
    let shown = scene.json(&["show"]);
    assert_eq!(shown["status"], "unfinished");
    assert!(!shown["notes"].to_string().contains("running"));
}

#[test]
fn a_client_that_went_on_to_another_session_still_runs_a_silent_launch() {
    let scene = in_flight(NEWEST, Duration::from_secs(3000));
    let client = |session_since: u64| {
        let fields =
            json!({ "pid": std::process::id(), "sessionId": "next", "cwd": "/project", "sessionSince": session_since });
        scene.write("../sessions/1.json", fields.to_string());
        scene.json(&["show"])["status"].clone()
    };
    // Before the launch, and after it.
    assert_eq!([client(1), client(4_000_000_000_000)], ["unfinished", "running"]);
}
