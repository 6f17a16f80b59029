//! `<session>.jsonl`: the main conversation, and the only list of a session's launches.
//!
//! It can be hundreds of megabytes, so only lines that may concern a workflow are parsed.

use std::ops::ControlFlow;
use std::path::Path;

use jiff::Timestamp;
use memchr::memmem::{self, Finder};
use rustc_hash::{FxHashMap, FxHashSet};
use serde::Deserialize;
use serde::de::IntoDeserializer;
use serde_json::value::RawValue;

use super::Damage;
use super::jsonl::{self, part};
use super::record::Status;
use crate::{ClientVersion, Json, Result, RunId, Text};

/// What a session's main conversation says of workflows.
#[derive(Clone, Debug, Default)]
pub struct Conversation {
    /// Of every run in the session, oldest first. A refused call is not a launch.
    pub(crate) launches: Vec<LaunchRow>,
    /// How each task ended. After `/clear`, this is told in the next session.
    pub(crate) statuses: FxHashMap<String, Status>,
    /// The client that wrote the newest row.
    pub client: Option<ClientVersion>,
    /// Only the first, since each line number costs a pass over the file.
    pub damage: Option<Damage>,
}

/// The input of a Workflow tool call.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct ToolInput {
    /// The script's text.
    pub script: Option<Text>,
    /// The script's file, which counts before `script`.
    pub script_path: Option<String>,
    /// The name of a saved workflow.
    pub name: Option<String>,
    /// `None` if they are left out, which differs from `null`.
    #[serde(deserialize_with = "Json::present")]
    pub args: Option<Json>,
    /// `None` for a first launch.
    pub resume_from_run_id: Option<RunId>,
}

#[derive(Clone, Debug)]
pub(crate) struct LaunchRow {
    pub run: RunId,
    pub task_id: Option<String>,
    /// Only newer clients write it.
    pub workflow_name: Option<String>,
    /// After any hook rewrote it. `None` if the row with the call is gone.
    pub input: Option<ToolInput>,
    /// The file that the client read the script from, or saved it to.
    pub script_path: Option<String>,
    pub run_folder: Option<String>,
    pub asked_at: Option<Timestamp>,
    pub client: Option<ClientVersion>,
    pub cwd: Option<String>,
    pub status: Status,
    /// Where in the file the launch stands. `None` once it is taken out of its own conversation.
    pub offset: Option<u64>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Row<'a> {
    timestamp: Option<Timestamp>,
    version: Option<String>,
    cwd: Option<String>,
    #[serde(borrow)]
    message: Option<Message<'a>>,
    #[serde(borrow)]
    tool_use_result: Option<&'a RawValue>,
    #[serde(borrow)]
    attachment: Option<&'a RawValue>,
}

#[derive(Deserialize)]
struct Message<'a> {
    #[serde(borrow)]
    content: Option<&'a RawValue>,
}

#[derive(Deserialize)]
struct ContentBlock<'a> {
    id: Option<String>,
    name: Option<String>,
    tool_use_id: Option<String>,
    #[serde(borrow)]
    input: Option<&'a RawValue>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Launched {
    run_id: RunId,
    task_id: Option<String>,
    transcript_dir: Option<String>,
    script_path: Option<String>,
    workflow_name: Option<String>,
    /// The script failed its syntax check. Despite the ids, nothing ran.
    error: Option<Text>,
}

#[derive(Deserialize)]
struct HookRow {
    #[serde(rename = "toolUseID")]
    tool_use_id: String,
    stdout: Text,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct HookOutput {
    hook_specific_output: Rewrite,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Rewrite {
    updated_input: ToolInput,
}

#[derive(Default)]
struct Reader {
    launches: Vec<(Option<String>, LaunchRow)>,
    calls: FxHashMap<String, (ToolInput, Option<Timestamp>)>,
    rewrites: FxHashMap<String, ToolInput>,
    statuses: FxHashMap<String, Status>,
}

impl Conversation {
    /// How many launches it lists, of every run.
    pub fn launch_count(&self) -> usize {
        self.launches.len()
    }

    /// Reads the file at `path`, in one pass.
    pub fn read(path: &Path) -> Result<Self> {
        let needles = ["Workflow\"", "\"runId\"", "<task-notification>"].map(Finder::new);
        let (mut reader, mut client, mut unreadable) = (Reader::default(), None, None);
        jsonl::scan(path, |block| {
            for line in block.lines_with(&needles) {
                match serde_json::from_slice(line.bytes) {
                    Ok(row) => reader.take(&row, &line),
                    Err(error) if line.is_unfinished || error.is_data() => {}
                    Err(error) => _ = unreadable.get_or_insert((line.offset, error)),
                }
            }
            let mut with_version = memmem::rfind_iter(block.bytes, "\"version\"").map(|at| block.line_at(at));
            let version_of =
                |line: jsonl::Line<'_>| serde_json::from_slice::<Row<'_>>(line.bytes).ok()?.version?.parse().ok();
            client = with_version.by_ref().take(8).find_map(version_of).or(client);
            ControlFlow::Continue(())
        })?;
        let damage = unreadable.map(|(offset, error)| jsonl::damage_at(path, offset, &error)).transpose()?;
        Ok(Self { launches: reader.take_launches(), statuses: reader.statuses, client, damage })
    }
}

impl Reader {
    fn take(&mut self, row: &Row<'_>, line: &jsonl::Line<'_>) {
        let blocks: Vec<ContentBlock<'_>> =
            part(row.message.as_ref().and_then(|message| message.content)).unwrap_or_default();
        for block in blocks.iter().filter(|block| block.name.as_deref() == Some("Workflow")) {
            if let (Some(id), Some(input)) = (&block.id, part(block.input)) {
                self.calls.insert(id.clone(), (input, row.timestamp));
            }
        }
        if let Some(hook) = part::<HookRow>(row.attachment)
            && let Ok(output) = serde_json::from_str::<HookOutput>(&hook.stdout.0)
        {
            self.rewrites.insert(hook.tool_use_id, output.hook_specific_output.updated_input);
        }
        if let Some(launched) = part::<Launched>(row.tool_use_result) {
            if launched.error.is_some_and(|error| !error.0.is_empty()) {
                return;
            }
            let launch = LaunchRow {
                run: launched.run_id,
                task_id: launched.task_id,
                workflow_name: launched.workflow_name,
                input: None,
                script_path: launched.script_path,
                run_folder: launched.transcript_dir,
                asked_at: row.timestamp,
                client: row.version.as_ref().and_then(|version| version.parse().ok()),
                cwd: row.cwd.clone(),
                status: Status::Unfinished,
                offset: Some(line.offset),
            };
            self.launches.push((blocks.into_iter().find_map(|block| block.tool_use_id), launch));
        } else if let Some((task, status)) = notification_in(line.bytes) {
            self.statuses.entry(task).or_insert(status);
        }
    }

    fn take_launches(&mut self) -> Vec<LaunchRow> {
        // Resuming or compacting a session can write its rows again.
        let mut seen = FxHashSet::default();
        self.launches.retain(|(call, _)| call.clone().is_none_or(|call| seen.insert(call)));
        let launches = std::mem::take(&mut self.launches);
        let complete = |(call, mut launch): (Option<String>, LaunchRow)| {
            let call = call.unwrap_or_default();
            let (sent, asked_at) = self.calls.remove(&call).unzip();
            launch.input = self.rewrites.remove(&call).or(sent);
            launch.asked_at = asked_at.flatten().or(launch.asked_at);
            launch.status =
                launch.task_id.as_ref().and_then(|task| self.statuses.get(task)).copied().unwrap_or_default();
            launch
        };
        launches.into_iter().map(complete).collect()
    }
}

/// The task and status of a `<task-notification>`. Neither holds anything that JSON escapes.
fn notification_in(line: &[u8]) -> Option<(String, Status)> {
    let notification = str::from_utf8(line).ok()?.split_once("<task-notification>")?.1;
    let element = |tag: &str| notification.split_once(tag)?.1.split('<').next();
    let status: Result<_, serde::de::value::Error> = Status::deserialize(element("<status>")?.into_deserializer());
    Some((element("<task-id>")?.to_owned(), status.ok()?))
}
