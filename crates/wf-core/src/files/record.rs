//! `<run>.json`: the client's account of the last launch that ended.

use std::io::Read;
use std::path::Path;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{decode, read_bytes};
use crate::{AgentId, Call, CallIndex, Error, Json, Millis, Result, Text};

/// The client's account of one launch, written as it ends.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Record {
    /// Ties it to the launch's row in the conversation.
    pub task_id: Option<String>,
    /// The script's `meta.name`.
    pub workflow_name: Option<Text>,
    /// The text as launched.
    pub script: Option<Text>,
    /// The file that the client read it from, or saved it to.
    pub script_path: Option<String>,
    /// As the script got them, so a string of JSON may be in its parsed form.
    #[serde(deserialize_with = "Json::present")]
    pub args: Option<Json>,
    /// What the script returned.
    pub result: Option<Json>,
    /// What it threw.
    pub error: Option<Text>,
    /// How the launch ended.
    pub status: Status,
    /// When it began.
    #[serde(with = "jiff::fmt::serde::timestamp::millisecond::optional")]
    pub(crate) start_time: Option<Timestamp>,
    /// How long it took.
    pub duration_ms: Option<Millis>,
    /// The model of calls that name none.
    pub default_model: Option<String>,
    /// In the order made.
    #[serde(rename = "workflowProgress")]
    pub calls: Vec<CallRow>,
}

/// How a launch ended, as the client tells it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    /// The script returned, though calls may have died.
    Completed,
    /// The script threw.
    Failed,
    /// The user or the client stopped it.
    #[serde(alias = "killed")]
    Stopped,
    /// Not the client's: `wfx salvage` made the run, and nothing ran.
    Salvaged,
    /// Not the client's: no end is recorded, and the launch is still going.
    Running,
    /// No end is recorded, and nothing shows that it is still going.
    #[default]
    #[serde(other)]
    Unfinished,
}

/// What a record says of one call.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct CallRow {
    #[serde(rename = "type")]
    kind: RowKind,
    index: usize,
    /// The script's, or else the start of the prompt.
    pub label: Text,
    prompt_preview: Option<Text>,
    /// For a cached call, the agent that once gave its result.
    pub agent_id: Option<AgentId>,
    /// As the client resolved it.
    pub model: Option<String>,
    /// How far it had got when the launch ended.
    pub state: CallState,
    /// The journal served it.
    pub cached: bool,
    /// Why it failed.
    pub error: Option<Text>,
    /// When the script made it.
    #[serde(with = "jiff::fmt::serde::timestamp::millisecond::optional")]
    pub(crate) queued_at: Option<Timestamp>,
    /// When it got a slot.
    #[serde(with = "jiff::fmt::serde::timestamp::millisecond::optional")]
    pub started_at: Option<Timestamp>,
    /// For a call that ended, when it did.
    #[serde(with = "jiff::fmt::serde::timestamp::millisecond::optional")]
    pub(crate) last_progress_at: Option<Timestamp>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
enum RowKind {
    #[serde(rename = "workflow_agent")]
    Call,
    #[default]
    #[serde(other)]
    Other,
}

/// How far a call had got when its launch ended.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum CallState {
    /// Also for a call that threw for want of structured output.
    Done,
    /// Its agent failed, or could not start.
    Error,
    /// It was waiting or at work.
    #[default]
    #[serde(other)]
    Unfinished,
}

impl CallRow {
    /// Whether the row could be this call's. It holds only the start of a long prompt.
    pub fn fits(&self, call: &Call) -> bool {
        let Some(Text(preview)) = &self.prompt_preview else { return self.label.0 == *call.label };
        let prompt = call.prompt.trim();
        preview.trim() == prompt
            || preview
                .strip_suffix('…')
                .is_some_and(|start| prompt.starts_with(start.trim().trim_end_matches('\u{FFFD}')))
    }

    /// The call failed before any agent was started.
    pub(crate) fn failed_to_start(&self) -> bool {
        self.state == CallState::Error && self.agent_id.is_none()
    }
}

impl Record {
    /// A call that was held back when its script threw has no row, so rows are not found by counting.
    pub fn call(&self, index: CallIndex) -> Option<&CallRow> {
        self.calls.binary_search_by_key(&(index.offset() + 1), |row| row.index).ok().map(|offset| &self.calls[offset])
    }

    /// How many calls the launch made, at least.
    pub(crate) fn calls_made(&self) -> usize {
        self.calls.last().map_or(0, |row| row.index)
    }

    /// Keeps only the rows about calls.
    pub fn read(path: &Path) -> Result<Self> {
        Self::parse(&read_bytes(path)?, path)
    }

    pub(crate) fn parse(bytes: &[u8], path: &Path) -> Result<Self> {
        let mut record: Self =
            serde_json::from_str(&decode(bytes)).map_err(|source| Error::Json { path: path.to_owned(), source })?;
        record.calls.retain(|row| row.kind == RowKind::Call);
        record.calls.sort_by_key(|row| row.index);
        Ok(record)
    }

    /// When the record was written, from the file's first bytes alone.
    pub(crate) fn written_at(path: &Path) -> Option<Timestamp> {
        let mut head = [0; 160];
        let read = super::open(path).ok()?.read(&mut head).ok()?;
        String::from_utf8_lossy(&head[..read]).split_once("\"timestamp\"")?.1.split('"').nth(1)?.parse().ok()
    }
}
