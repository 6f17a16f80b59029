//! One pass over a transcript, pairing each tool call with its result.

use std::ops::ControlFlow;
use std::path::PathBuf;

use jiff::Timestamp;
use memchr::memmem::Finder;
use rustc_hash::{FxHashMap, FxHashSet};
use serde::Deserialize;
use serde_json::value::RawValue;

use super::super::row::{ContentBlock, Message, Str, text_of};
use super::tools::{ToolCall, ToolResult};
use super::{Act, Activity, Content, Digest, ToolUse, absolute};
use crate::Json;
use crate::files::jsonl::{self, part};
use crate::files::read_text;

/// What the client adds to the body of an agent type's definition.
const AFTER_INSTRUCTIONS: &str = "\n\n---\n\nNOTE: You are running inside a workflow script.";

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
struct Row<'a> {
    #[serde(rename = "type")]
    kind: Str<'a>,
    timestamp: Option<Str<'a>>,
    cwd: Option<Str<'a>>,
    git_branch: Option<Str<'a>>,
    requested_model: Option<Str<'a>>,
    answered_without_request: Option<&'a RawValue>,
    tool_limits: Option<&'a RawValue>,
    attachment: Option<&'a RawValue>,
    message: Option<&'a RawValue>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct PromptSnapshot {
    system_prompt: Vec<String>,
}

#[derive(Deserialize)]
struct ToolLimits {
    tools: Vec<String>,
}

/// `agent-<id>.meta.json`.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Meta {
    agent_type: Option<String>,
    is_built_in: Option<bool>,
    worktree_path: Option<String>,
}

#[derive(Default)]
struct Reader {
    activity: Activity,
    now: Timestamp,
    open: FxHashMap<String, (Timestamp, ToolCall)>,
    /// Offsets of steps that last until the next reply, since a hook may format a file after it was written.
    until_next_reply: Vec<usize>,
    until_the_end: Vec<usize>,
    known_files: FxHashSet<String>,
}

impl Activity {
    /// Reads a transcript, which may be in several files, and the `.meta.json` beside it. `None` if it cannot be read.
    pub fn read_parts(parts: &[PathBuf]) -> Option<Self> {
        let needles = ["\"assistant\"", "\"user\"", "\"prompt_snapshot\""].map(Finder::new);
        let mut reader = Reader::default();
        for part in parts {
            let scanned = jsonl::scan(part, |block| {
                for line in block.lines_with(&needles) {
                    match serde_json::from_slice(line.bytes) {
                        Ok(row) => reader.take(&row),
                        Err(_) => reader.activity.has_gaps = true,
                    }
                }
                ControlFlow::Continue(())
            });
            scanned.ok()?;
        }
        let mut activity = reader.finish();
        let meta = read_text(&parts.first()?.with_extension("meta.json")).ok();
        if let Some(meta) = meta.and_then(|text| serde_json::from_str::<Meta>(&text).ok()) {
            activity.agent_type = meta.agent_type;
            activity.has_custom_type = meta.is_built_in == Some(false);
            activity.worktree = meta.worktree_path.map(|path| absolute("", &path));
        }
        Some(activity)
    }
}

impl Reader {
    fn take(&mut self, row: &Row<'_>) {
        if !matches!(&*row.kind.0, "user" | "assistant") {
            if let Some(snapshot) = part::<PromptSnapshot>(row.attachment) {
                let body = snapshot.system_prompt.first().and_then(|text| text.rsplit_once(AFTER_INSTRUCTIONS));
                self.activity.instructions = body.map(|(body, _)| Digest::of(&body.trim().replace('\r', "")));
            }
            return;
        }
        let message = part::<Message<'_>>(row.message);
        if row.kind.0 == "user" && message.as_ref().is_some_and(takes_the_agent_up) {
            self.end_all_that_runs();
        }
        let activity = &mut self.activity;
        if let Some(time) = row.timestamp.as_ref().and_then(|time| time.0.parse().ok()) {
            self.now = time;
            activity.started_at.get_or_insert(time);
            activity.ended_at = activity.ended_at.max(Some(time));
        }
        if activity.cwd.is_none() {
            activity.cwd = row.cwd.as_ref().map(|cwd| absolute("", &cwd.0));
            activity.tools = part::<ToolLimits>(row.tool_limits).map(|limits| limits.tools);
        }
        if let Some(branch) = &row.git_branch {
            activity.branch = Some(branch.0.to_string());
        }
        match message {
            Some(message) if row.kind.0 == "assistant" => self.take_reply(row, &message),
            Some(message) => message.blocks().iter().for_each(|block| self.take_result(block)),
            None => activity.has_gaps = true,
        }
    }

    fn take_reply(&mut self, row: &Row<'_>, message: &Message<'_>) {
        for offset in self.until_next_reply.drain(..) {
            self.activity.steps[offset].until = self.now;
        }
        self.activity.was_served |= row.answered_without_request.is_some();
        let model = row.requested_model.as_ref().or(message.model.as_ref());
        if let Some(model) = model.filter(|model| model.0 != "<synthetic>") {
            self.activity.model.get_or_insert_with(|| model.0.to_string());
        }
        for block in message.blocks() {
            let (Some(id), Some(name)) = (&block.id, &block.name) else { continue };
            let cwd = row.cwd.as_ref().map(|cwd| &*cwd.0).or(self.activity.cwd.as_deref()).unwrap_or_default();
            let input = part::<Json>(block.input).map(|input| input.to_value()).unwrap_or_default();
            let call = ToolCall { name: name.0.to_string(), input, cwd: cwd.to_owned() };
            self.open.insert(id.0.to_string(), (self.now, call));
        }
    }

    fn take_result(&mut self, block: &ContentBlock<'_>) {
        let Some((from, call)) = block.tool_use_id.as_ref().and_then(|id| self.open.remove(&*id.0)) else { return };
        let text = text_of(block.content).unwrap_or_default();
        if block.is_error == Some(true) {
            self.activity.schema_rejections += usize::from(call.name == "StructuredOutput");
            self.add(from, &call, &ToolResult::Failed(text));
        } else {
            self.add(from, &call, &ToolResult::Gave(text));
        }
    }

    fn add(&mut self, from: Timestamp, call: &ToolCall, result: &ToolResult) {
        for act in call.acts(result) {
            let offset = self.activity.steps.len();
            match &act {
                // A second read of a file gives only a note that it has not changed.
                Act::Read { path, seen: Content::Unknown } if self.known_files.contains(path) => continue,
                Act::Read { path, .. } => drop(self.known_files.insert(path.clone())),
                Act::Wrote { .. } => self.until_next_reply.push(offset),
                _ => {}
            }
            if call.outlives_its_result(result) {
                self.until_the_end.push(offset);
            }
            self.activity.steps.push(ToolUse { from, until: self.now, act });
        }
    }

    fn end_all_that_runs(&mut self) {
        let mut unanswered: Vec<_> = std::mem::take(&mut self.open).into_values().collect();
        unanswered.sort_by_key(|(from, _)| *from);
        for (from, call) in unanswered {
            self.add(from, &call, &ToolResult::Missing);
        }
        for offset in self.until_the_end.drain(..) {
            self.activity.steps[offset].until = self.now;
        }
        self.until_next_reply.clear();
    }

    fn finish(mut self) -> Activity {
        self.end_all_that_runs();
        self.activity.has_gaps |= self.activity.started_at.is_none();
        self.activity
    }
}

/// Whether this may be what a resume tells an agent that was cut off. None of its tools ran between the two launches.
fn takes_the_agent_up(message: &Message<'_>) -> bool {
    const LONGEST: usize = 2000;
    let says_so = |block: &ContentBlock<'_>| {
        block.content.is_some_and(|content| content.get().len() < LONGEST)
            && text_of(block.content).is_some_and(|text| text.starts_with("[Tool call interrupted"))
    };
    let blocks = message.blocks();
    blocks.iter().all(|block| block.tool_use_id.is_none()) || blocks.iter().any(says_so)
}
