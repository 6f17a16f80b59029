//! Fetching a released client, and running it for one launch.

use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;
use std::{fs, thread};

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

/// Runs the client until it exits, `crash` is due or `limit` has passed. Returns what the Workflow tool answered.
pub fn run(mut command: Command, api: &MockApi, crash: bool, limit: Duration) -> Result<Value> {
    command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null());
    let mut client = command.spawn().at(Path::new(command.get_program()))?;
    let events = BufReader::new(client.stdout.take().expect("it is piped"));
    let answer = thread::scope(|threads| {
        threads.spawn(|| {
            if api.wait(limit, |now| crash && now.reached_stop) && api.wait(SETTLE, |_| false) {
                client.kill().ok();
            }
        });
        let mut results = Vec::new();
        for event in events.split(b'\n').map_while(|line| line.ok()).filter_map(|line| json::parse(&line).ok()) {
            note_task(&event, api);
            results.extend(tool_result(&event));
        }
        api.update(|now| now.over = true);
        results.into_iter().nth(api.play.prelude.len())
    });
    client.wait().at(Path::new(command.get_program()))?;
    Ok(answer.unwrap_or_default())
}

fn note_task(event: &Value, api: &MockApi) {
    let Some(id) = event["task_id"].as_str() else { return };
    api.update(|now| match event["subtype"].as_str() {
        Some("task_started") if now.task_id.is_none() => now.task_id = Some(id.to_owned()),
        Some("task_notification") if now.task_id.as_deref() == Some(id) => now.task_ended = true,
        _ => {}
    });
}

fn tool_result(event: &Value) -> Option<Value> {
    let blocks = event["message"]["content"].as_array().filter(|_| event["type"] == "user")?;
    Some(blocks.iter().find(|block| block["type"] == "tool_result")?["content"].clone())
}
