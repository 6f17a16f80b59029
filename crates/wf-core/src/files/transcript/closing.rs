//! One pass over a transcript's replies: how the agent ended, what it used and what it changed.

use std::ops::{ControlFlow, Range};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use jiff::Timestamp;
use memchr::memmem::Finder;
use serde::Deserialize;

use super::effects::{Effect, ToolCalls};
use super::requests::{Requests, Totals};
use super::row::Row;
use crate::files::Damage;
use crate::files::jsonl::{self, Block};
use crate::{AgentId, Result, Usage};

/// Inside a JSON string the quotes would be escaped, so no prompt or tool output can match.
static REPLY: LazyLock<[Finder<'static>; 1]> = LazyLock::new(|| [Finder::new("\"assistant\"")]);
static COMPACTION: LazyLock<[Finder<'static>; 1]> = LazyLock::new(|| [Finder::new("\"compact_boundary\"")]);

/// What the replies tell.
#[derive(Clone, Debug, Default)]
pub struct Closing {
    /// The time of the last reply.
    pub ended_at: Option<Timestamp>,
    /// The text of the last reply, if that was an API error.
    pub api_error: Option<String>,
    /// The last reply ended the agent's turn, so it was not cut off.
    pub ended_turn: bool,
    /// With that of its subagents.
    pub usage: Usage,
    /// The part of `usage` that was written to the prompt cache because that was cold: empty at the start, or expired.
    pub cold_writes: Usage,
    /// The client compacted its conversation, and the request that did so is not in `usage`.
    pub has_uncounted_compaction: bool,
    /// A plugin gave its last reply, with no request.
    pub was_served: bool,
    /// With those of its subagents, in order, each once.
    pub effects: Vec<Effect>,
    /// The agents that it started, directly or not.
    pub subagents: Vec<AgentId>,
    /// The first reply, its own or a subagent's, that could not be read.
    pub damage: Option<Damage>,
}

#[derive(Default)]
struct Reader {
    /// Replies with a time outside it are passed over.
    period: Option<Range<Timestamp>>,
    requests: Requests,
    tool_calls: ToolCalls,
    damage: Option<Damage>,
}

impl Closing {
    /// For a transcript in one file.
    pub fn read(path: &Path) -> Result<Self> {
        Self::read_parts(&[path.to_owned()])
    }

    /// For the files of [`RunLocation::transcript_parts`](crate::files::RunLocation::transcript_parts).
    pub fn read_parts(parts: &[PathBuf]) -> Result<Self> {
        Self::read_with(Reader::default(), parts)
    }

    /// What the replies of one period tell, for an agent that worked in several.
    pub(crate) fn read_during(period: Range<Timestamp>, parts: &[PathBuf]) -> Result<Self> {
        Self::read_with(Reader { period: Some(period), ..Reader::default() }, parts)
    }

    fn read_with(mut reader: Reader, parts: &[PathBuf]) -> Result<Self> {
        let closing = reader.read_parts(parts)?;
        // One reader for all, because a forked subagent's transcript repeats its parent's replies.
        let mut followed = 0;
        while let Some(subagent) = reader.tool_calls.subagents.get(followed) {
            followed += 1;
            let own: Vec<PathBuf> = parts.iter().filter_map(|part| subagent_transcript(part, subagent)).collect();
            if own.is_empty() || reader.read_parts(&own).is_err() {
                reader.requests.note_gap();
            }
        }
        let (effects, subagents) = reader.tool_calls.finish();
        let Totals { usage, cold_writes, has_uncounted_compaction } = reader.requests.finish();
        Ok(Self { usage, cold_writes, has_uncounted_compaction, effects, subagents, damage: reader.damage, ..closing })
    }
}

/// Beside its parent's, or with the session's own subagents.
fn subagent_transcript(parent: &Path, agent: &AgentId) -> Option<PathBuf> {
    let name = agent.transcript_name()?;
    let folders = [1, 3].into_iter().filter_map(|up| parent.ancestors().nth(up));
    folders.map(|folder| folder.join(&name)).find(|path| path.is_file())
}

#[derive(Deserialize)]
struct SystemRow {
    subtype: String,
    timestamp: Option<Timestamp>,
}

impl Reader {
    fn is_in_period(&self, time: impl FnOnce() -> Option<Timestamp>) -> bool {
        self.period.as_ref().is_none_or(|period| time().is_none_or(|time| period.contains(&time)))
    }

    fn take_compactions(&mut self, block: &Block<'_>) {
        for line in block.lines_with(&*COMPACTION) {
            if let Ok(row) = serde_json::from_slice::<SystemRow>(line.bytes)
                && row.subtype == "compact_boundary"
                && self.is_in_period(|| row.timestamp)
            {
                self.requests.note_compaction();
            }
        }
    }

    /// The part that ends last tells how the agent ended.
    fn read_parts(&mut self, parts: &[PathBuf]) -> Result<Closing> {
        let mut last = Closing::default();
        for part in parts {
            let closing = self.read(part)?;
            if closing.ended_at >= last.ended_at {
                last = closing;
            }
        }
        Ok(last)
    }

    fn read(&mut self, path: &Path) -> Result<Closing> {
        let (mut closing, mut unreadable) = (Closing::default(), None);
        self.requests.begin_transcript();
        jsonl::scan(path, |block| {
            self.take_compactions(&block);
            let between = |from: usize, to: usize| Block { bytes: &block.bytes[from..to], offset: 0 };
            let mut passed = 0;
            for line in block.lines_with(&*REPLY) {
                let row = match Row::of_kind("assistant", line.bytes) {
                    Ok(Some(row)) if self.is_in_period(|| row.time()) => row,
                    Ok(_) => continue,
                    Err(error) => {
                        self.requests.note_gap();
                        if !line.is_unfinished {
                            unreadable.get_or_insert((line.offset, error));
                        }
                        continue;
                    }
                };
                let start = (line.offset - block.offset) as usize;
                self.tool_calls.take_results(&between(passed, start));
                passed = start + line.bytes.len();
                self.tool_calls.take_calls(&row);
                self.requests.take(&row);
                closing.ended_at = row.time();
                closing.was_served = row.is_served();
                closing.api_error =
                    (row.is_api_error_message == Some(true)).then(|| row.message.text().unwrap_or_default());
                closing.ended_turn = row.message.stop_reason.is_some_and(|reason| reason.0 == "end_turn");
            }
            self.tool_calls.take_results(&between(passed, block.bytes.len()));
            ControlFlow::Continue(())
        })?;
        if let Some((offset, error)) = unreadable.filter(|_| self.damage.is_none()) {
            self.damage = Some(jsonl::damage_at(path, offset, &error)?);
        }
        Ok(closing)
    }
}
