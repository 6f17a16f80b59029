//! `agent-<id>.jsonl`: one agent's prompt, times and replies.

use std::ops::ControlFlow;
use std::path::Path;

use jiff::Timestamp;
use memchr::memmem::Finder;
use rustc_hash::FxHashMap;
use serde::Deserialize;
use serde_json::value::RawValue;

use super::jsonl;
use crate::{ClientVersion, Result, Text};

const FRAME: &str = "[Workflow harness";
const TASK_FRAME: &str = "[Workflow harness — computed task]";

/// What the first rows tell.
#[derive(Clone, Debug, Default)]
pub struct Opening {
    /// Newer clients lose line ends when they write it: it is exact only if it reproduces the call's key.
    pub prompt: Option<String>,
    pub started_at: Option<Timestamp>,
    pub client: Option<ClientVersion>,
    pub cwd: Option<String>,
}

/// What the replies tell.
#[derive(Clone, Debug, Default)]
pub struct Closing {
    pub ended_at: Option<Timestamp>,
    /// The text of the last reply, if that was an API error.
    pub api_error: Option<String>,
    /// The last reply ended the agent's turn, so it was not cut off.
    pub ended_turn: bool,
    pub output_tokens: u64,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Row<'a> {
    #[serde(rename = "type")]
    kind: &'a str,
    timestamp: Option<Timestamp>,
    version: Option<&'a str>,
    cwd: Option<String>,
    is_api_error_message: Option<bool>,
    message: Message<'a>,
}

#[derive(Deserialize)]
struct Message<'a> {
    id: Option<&'a str>,
    content: &'a RawValue,
    stop_reason: Option<&'a str>,
    usage: Option<Usage>,
}

#[derive(Deserialize)]
struct Usage {
    output_tokens: Option<u64>,
}

impl Message<'_> {
    fn text(&self) -> Option<String> {
        #[derive(Deserialize)]
        struct Block {
            text: Option<Text>,
        }

        let last_block = || serde_json::from_str::<Vec<Block>>(self.content.get()).ok()?.pop()?.text;
        let text = if self.content.get().starts_with('"') {
            serde_json::from_str(self.content.get()).ok()
        } else {
            last_block()
        };
        text.map(|text| text.0)
    }
}

/// Visits the rows of one type until `visit` breaks. Transcripts are evidence, so a row that cannot be read is only missing.
fn rows(path: &Path, kind: &str, mut visit: impl FnMut(Row<'_>) -> ControlFlow<()>) -> Result<()> {
    let needle = [Finder::new(&format!("\"{kind}\"")).into_owned()];
    jsonl::scan(path, |block| {
        let rows =
            block.lines_with(&needle).into_iter().filter_map(|line| serde_json::from_slice::<Row<'_>>(line.bytes).ok());
        rows.filter(|row| row.kind == kind).try_for_each(&mut visit)
    })
}

impl Opening {
    pub fn read(path: &Path) -> Result<Self> {
        let mut opening = Self::default();
        rows(path, "user", |row| {
            opening.started_at = opening.started_at.or(row.timestamp);
            opening.client = row.version.and_then(|version| version.parse().ok());
            opening.prompt = row.message.text().and_then(unframed);
            opening.cwd = row.cwd;
            if opening.prompt.is_some() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        })?;
        Ok(opening)
    }
}

/// `None` for a framed row that is not the task.
fn unframed(text: String) -> Option<String> {
    if !text.starts_with(FRAME) {
        return Some(text);
    }
    let lines = text.strip_prefix(TASK_FRAME)?.split_once("follows:\n")?.1.split('\n');
    Some(lines.map(|line| line.strip_prefix("  ").unwrap_or(line)).collect::<Vec<_>>().join("\n"))
}

impl Closing {
    pub fn read(path: &Path) -> Result<Self> {
        let (mut closing, mut output_by_message) = (Self::default(), FxHashMap::<String, u64>::default());
        rows(path, "assistant", |row| {
            let most = output_by_message.entry(row.message.id.unwrap_or_default().to_owned()).or_default();
            *most = row.message.usage.as_ref().and_then(|usage| usage.output_tokens).unwrap_or(0).max(*most);
            closing.ended_at = row.timestamp;
            closing.api_error =
                (row.is_api_error_message == Some(true)).then(|| row.message.text().unwrap_or_default());
            closing.ended_turn = row.message.stop_reason == Some("end_turn");
            ControlFlow::Continue(())
        })?;
        Ok(Self { output_tokens: output_by_message.values().sum(), ..closing })
    }
}
