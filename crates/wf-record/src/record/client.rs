//! Fetching a released client, and running it without a terminal.

use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::time::Duration;
use std::{env, fs, io, thread};

use serde_json::{Value, json};
use tempfile::NamedTempFile;

use super::output_of;
use crate::error::{At, Result};
use crate::mock::{MockApi, Progress};
use crate::{Release, json};

/// How long the agents that are not held get to finish before the client is killed.
const SETTLE: Duration = Duration::from_millis(300);

pub fn binary(clients: &Path, release: Release) -> PathBuf {
    clients.join(release.to_string()).join("package/claude")
}

/// Gets the client from its makers' npm package, unless it is already here.
pub fn fetch(clients: &Path, release: Release) -> Result<()> {
    if binary(clients, release).exists() {
        return Ok(());
    }
    let folder = clients.join(release.to_string());
    fs::create_dir_all(&folder).at(&folder)?;
    let staging = tempfile::tempdir_in(&folder).at(&folder)?;
    let package = format!("@anthropic-ai/claude-code-linux-x64@{release}");
    let archive = output_of(Command::new("npm").args(["pack", "--loglevel=error", &package]).current_dir(&staging))?;
    output_of(Command::new("tar").args(["xzf", archive.trim()]).current_dir(&staging))?;
    let moved = fs::rename(staging.path().join("package"), folder.join("package"));
    if binary(clients, release).exists() { Ok(()) } else { moved.at(&folder) }
}

/// What a client gave out during a launch.
#[derive(Default)]
pub struct Output {
    /// What the Workflow tool answered.
    pub answer: Value,
    pub shown: Vec<String>,
}

/// A client that is not interactive. It is killed when this is dropped.
pub struct Client {
    process: Child,
    events: BufReader<ChildStdout>,
    errors: NamedTempFile,
}

/// When a launch is over.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Until {
    Exit,
    /// The case has the client killed at its `stop_at`.
    Crash,
    /// The run and the conversation's turn have ended, and the client waits for the next message.
    Idle,
}

impl Client {
    pub fn start(mut command: Command) -> Result<Self> {
        let errors = NamedTempFile::new().at(&env::temp_dir())?;
        command.args(["--output-format", "stream-json", "--verbose"]);
        command.stdout(Stdio::piped()).stderr(errors.reopen().at(errors.path())?);
        let mut process = command.spawn().at(Path::new(command.get_program()))?;
        Ok(Self { events: BufReader::new(process.stdout.take().expect("it is piped")), process, errors })
    }

    /// Sends the user's message unless the client got it on its command line.
    pub fn say(&mut self, text: &str) -> Result<()> {
        let message = json!({ "type": "user", "message": { "role": "user", "content": text } });
        let Some(input) = &mut self.process.stdin else { return Ok(()) };
        writeln!(input, "{message}").at(Path::new("the client's input"))
    }

    /// Follows one launch. The client is killed if that takes longer than `limit`.
    pub fn follow(&mut self, api: &MockApi, until: Until, limit: Duration) -> Result<Output> {
        let Self { process, events, errors } = self;
        let mut input = process.stdin.take();
        let mut output = Output::default();
        thread::scope(|threads| {
            threads.spawn(|| {
                let is_due = |now: &Progress| until == Until::Crash && now.reached_stop;
                if api.wait(limit, is_due) && api.wait(SETTLE, |_| false) {
                    process.kill().ok();
                }
            });
            let mut launch_id = None;
            for event in events.split(b'\n').map_while(|line| line.ok()).filter_map(|line| json::parse(&line).ok()) {
                note_task(&event, api);
                output.shown.extend(notice(&event));
                for block in event["message"]["content"].as_array().into_iter().flatten() {
                    if block["name"] == "Workflow" {
                        launch_id = Some(block["id"].clone());
                    } else if Some(&block["tool_use_id"]) == launch_id.as_ref() {
                        output.answer = block["content"].clone();
                    }
                }
                let has_ended = |now: &mut Progress| now.task_ended || now.task_id.is_none();
                if event["type"] == "result" && !output.answer.is_null() && api.update(has_ended) {
                    if until == Until::Idle {
                        break;
                    }
                    input = None;
                }
            }
            api.update(|now| now.over = true);
        });
        process.stdin = input;
        output.shown.extend(io::read_to_string(&*errors).at(errors.path())?.lines().map(str::to_owned));
        Ok(output)
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        // Both fail only if it has already gone.
        self.process.kill().ok();
        self.process.wait().ok();
    }
}

fn note_task(event: &Value, api: &MockApi) {
    let Some(id) = event["task_id"].as_str() else { return };
    api.update(|now| match event["subtype"].as_str() {
        Some("task_started") if now.task_id.is_none() => now.task_id = Some(id.to_owned()),
        Some("task_notification") if now.task_id.as_deref() == Some(id) => now.task_ended = true,
        _ => {}
    });
}

/// An event that is neither a message nor routine, as JSON text. Plugins and hooks speak to the user through these.
fn notice(event: &Value) -> Option<String> {
    let kind = event["subtype"].as_str().unwrap_or_default();
    let is_routine = matches!(event["type"].as_str(), Some("user" | "assistant" | "result"))
        || kind == "init"
        || kind.starts_with("task_")
        || kind == "background_tasks_changed";
    (!is_routine).then(|| event.to_string())
}
