//! Fetching a released client, and running it for one launch.

use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;
use std::{fs, io, thread};

use serde_json::Value;

use super::output_of;
use crate::error::{At, Result};
use crate::mock::MockApi;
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

/// Runs the client until it exits, `crash` is due or `limit` has passed.
pub fn run(mut command: Command, api: &MockApi, crash: bool, limit: Duration) -> Result<Output> {
    let errors = tempfile::NamedTempFile::new().at(&std::env::temp_dir())?;
    command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(errors.reopen().at(errors.path())?);
    let mut client = command.spawn().at(Path::new(command.get_program()))?;
    let events = BufReader::new(client.stdout.take().expect("it is piped"));
    let mut output = thread::scope(|threads| {
        threads.spawn(|| {
            if api.wait(limit, |now| crash && now.reached_stop) && api.wait(SETTLE, |_| false) {
                client.kill().ok();
            }
        });
        let mut output = Output::default();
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
        }
        api.update(|now| now.over = true);
        output
    });
    client.wait().at(Path::new(command.get_program()))?;
    output.shown.extend(io::read_to_string(&errors).at(errors.path())?.lines().map(str::to_owned));
    Ok(output)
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
