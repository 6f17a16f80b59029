//! The plugin, loaded into released clients. docs/plugin.md says how to run these.

mod commands;
mod failures;
mod limits;
mod reuse;
mod terminal;

use std::time::Duration;

use wf_record::{Case, Observed, Recorder, Status};

use crate::support::{NEWEST, WFX};

/// The oldest that the plugin is held to, one with lanes, and one that takes an interrupted agent up again.
const RELEASES: [&str; 3] = ["2.1.296", "2.1.328", NEWEST];

/// A rule's `usage` that costs $1 a request on the default model.
const ONE_DOLLAR: &str = "usage = { input_tokens = 0, cache_creation_input_tokens = 0, cache_read_input_tokens = 0, \
                          output_tokens = 50000 }";

/// `rest` is the case's TOML after its script.
fn case(body: &str, rest: &str) -> Case {
    let script = format!("export const meta = {{ name: 'test', description: 'Test' }}\n{body}");
    format!("plugin = 'plugin'\nscript = '''\n{script}\n'''\n{rest}").parse().unwrap()
}

fn record(case: &Case, release: &str) -> Vec<Observed> {
    let recorder = Recorder { wfx: Some(WFX.into()), time_limit: Duration::from_secs(300), ..Recorder::default() };
    let steps = recorder.record("test", case, release.parse().unwrap(), tempfile::tempdir().unwrap().path()).unwrap();
    steps.into_iter().map(|step| step.observed).collect()
}

/// The labels of the calls that reached the API, in a launch that ran to its end.
#[track_caller]
fn paid(launch: &Observed) -> Vec<&str> {
    assert_eq!(launch.status, Status::Completed, "{} {:?}", launch.error, launch.told);
    launch.paid_labels()
}

#[track_caller]
fn assert_says(lines: &[String], wanted: &str) {
    assert!(lines.iter().any(|line| line.contains(wanted)), "{wanted:?} is not in:\n{}", lines.join("\n"));
}
