//! Asking the binary about a step.

use std::io;
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use serde::de::DeserializeOwned;

use super::{Check, holds};
use crate::{Step, files, json};

const TIME_LIMIT: Duration = Duration::from_secs(60);

#[derive(Clone, Copy)]
pub struct Wfx<'a> {
    pub binary: &'a Path,
}

impl Wfx<'_> {
    /// What `command` says of the step's run, once the launch is over.
    pub fn after<T: DeserializeOwned>(self, command: &str, step: &Step) -> Check<T> {
        self.ask(&[command, &run_of(step)], step)
    }

    /// What `command` says of the step's launch, when it is shown only the state before it.
    pub fn before<T: DeserializeOwned>(self, command: &str, step: &Step) -> Check<T> {
        answer(self.about_next_launch(command, &step.previous()?, step))
    }

    /// Salvages the run before the step's launch, in a copy of its config folder that is made in `scratch`.
    pub fn salvage_again<T: DeserializeOwned>(self, step: &Step, options: &[String], scratch: &Path) -> Check<T> {
        let previous = step.previous()?;
        files::copy_project(&previous.folder, scratch)?;
        let mut wfx = self.about_next_launch("salvage", &Step { folder: scratch.into(), ..previous }, step);
        wfx.args(options);
        answer(wfx)
    }

    fn about_next_launch(self, command: &str, previous: &Step, step: &Step) -> Command {
        let mut wfx = self.command(previous, step);
        wfx.args([command, &run_of(previous), "--script"]).arg(step.script());
        wfx.args(["--client", &step.observed.client.to_string(), "--session", &step.observed.session_id]);
        match step.args_file() {
            Some(file) => wfx.arg("--args-file").arg(file),
            None => wfx.arg("--no-args"),
        };
        wfx
    }

    pub fn ask<T: DeserializeOwned>(self, words: &[&str], step: &Step) -> Check<T> {
        let mut wfx = self.command(step, step);
        wfx.args(words);
        answer(wfx)
    }

    fn command(self, config: &Step, project: &Step) -> Command {
        let mut wfx = Command::new(self.binary);
        wfx.env("CLAUDE_CONFIG_DIR", &config.folder).current_dir(project.project());
        wfx
    }
}

/// The run's id or, if another session has a run of that id too, its folder.
fn run_of(step: &Step) -> String {
    let Step { observed, .. } = step;
    let moved = |previous: Step| observed.resumed.is_some() && previous.observed.session_id != observed.session_id;
    if step.previous().is_ok_and(moved) { step.run_folder().display().to_string() } else { observed.run_id.clone() }
}

fn answer<T: DeserializeOwned>(mut wfx: Command) -> Check<T> {
    let mut child = wfx.arg("--json").stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
    let (stdout, stderr) = child.stdout.take().zip(child.stderr.take()).expect("both are piped");
    let (sender, receiver) = mpsc::channel();
    thread::spawn(move || sender.send((io::read_to_string(stdout), io::read_to_string(stderr))));
    let printed = receiver.recv_timeout(TIME_LIMIT).inspect_err(|_| drop(child.kill()));
    let status = child.wait()?;
    let (stdout, stderr) = printed.map_err(|_| format!("no answer in {TIME_LIMIT:?}"))?;
    let stderr = stderr?;
    holds(matches!(status.code(), Some(0 | 1)), || format!("{status}: {:.200}", stderr.trim().replace('\n', " ")))?;
    Ok(json::parse(stdout?.as_bytes())?)
}
