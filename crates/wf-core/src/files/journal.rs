//! `journal.jsonl`: the cache itself. It has no prompts, no times, and no mark between launches.

use std::borrow::Cow;
use std::ops::ControlFlow;
use std::path::Path;

use serde::Deserialize;
use serde::de::Error as _;

use super::{Damage, decode, jsonl, read_bytes};
use crate::key::Hash;
use crate::{AgentId, Json, Key, Result, Text};

/// A journal's rows, and the lines that could not be read.
#[derive(Clone, Debug, Default)]
pub struct Journal {
    /// Without rows of unknown types.
    pub rows: Vec<Row>,
    /// In order of line. A torn last line is none.
    pub damage: Vec<Damage>,
    /// An editor added one. wfx reads past it, but the client does not.
    has_byte_order_mark: bool,
}

/// One line of a journal.
#[derive(Clone, Debug)]
pub struct Row {
    /// From 1.
    pub line: usize,
    /// What it says.
    pub event: Event,
}

/// What a row says.
#[derive(Clone, Debug)]
pub enum Event {
    /// The journal was begun. A resume writes no such row.
    Launched {
        /// Of the first launch's script and args. Only newer clients write it.
        input_hash: Option<Hash>,
    },
    /// An agent began work on a call.
    Started {
        /// The call's key.
        key: Key,
        /// The agent.
        agent: Option<AgentId>,
        /// The call's label. Only newer clients write it.
        label: Option<String>,
        /// The same for its phase.
        phase: Option<String>,
    },
    /// An agent finished.
    Result {
        /// What the result is filed under.
        key: Key,
        /// The agent.
        agent: Option<AgentId>,
        /// What `agent()` returned, as written.
        result: Json,
        /// It may rest on a call that failed.
        follows_failure: bool,
    },
    /// With no agent, the call failed before one was started.
    Failed {
        /// The call's key.
        key: Key,
        /// The agent.
        agent: Option<AgentId>,
        /// The results that may rest on this failure say so themselves.
        marks_later_calls: bool,
    },
}

impl Row {
    /// `None` for the `launched` row.
    pub fn key(&self) -> Option<Key> {
        match self.event {
            Event::Launched { .. } => None,
            Event::Started { key, .. } | Event::Result { key, .. } | Event::Failed { key, .. } => Some(key),
        }
    }

    /// `None` for a row that names none.
    pub fn agent(&self) -> Option<&AgentId> {
        match &self.event {
            Event::Launched { .. } => None,
            Event::Started { agent, .. } | Event::Result { agent, .. } | Event::Failed { agent, .. } => agent.as_ref(),
        }
    }

    /// Only a `result` row has one.
    pub fn result(&self) -> Option<&Json> {
        if let Event::Result { result, .. } = &self.event { Some(result) } else { None }
    }

    /// Only the `launched` row can have one.
    pub fn input_hash(&self) -> Option<Hash> {
        if let Event::Launched { input_hash } = self.event { input_hash } else { None }
    }

    /// Whether it is a `result` or a `failed` row.
    pub fn ends_an_attempt(&self) -> bool {
        matches!(self.event, Event::Result { .. } | Event::Failed { .. })
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Written<'a> {
    #[serde(rename = "type", borrow)]
    kind: Cow<'a, str>,
    key: Option<Key>,
    agent_id: Option<AgentId>,
    label: Option<Text>,
    phase: Option<Text>,
    #[serde(default, deserialize_with = "Json::present")]
    result: Option<Json>,
    input_sha256: Option<Hash>,
    follows_failure: Option<bool>,
    marks_followers: Option<bool>,
}

impl Journal {
    /// Reads past damaged lines, which it lists.
    pub fn read(path: &Path) -> Result<Self> {
        let bytes = read_bytes(path)?;
        Ok(Self {
            has_byte_order_mark: encoding_rs::Encoding::for_bom(&bytes).is_some(),
            ..Self::parse(&decode(&bytes), path)
        })
    }

    /// Whether a file starts with a journal's rows, and is not a conversation or some other list.
    pub(super) fn is_in(path: &Path) -> Result<bool> {
        let mut has_rows = false;
        jsonl::scan(path, |block| {
            has_rows = Self::parse(&decode(block.bytes), path).rows.iter().any(|row| row.key().is_some());
            ControlFlow::Break(())
        })?;
        Ok(has_rows)
    }

    /// How many rows at the start of two journals are the same, as they are when one was copied from the other.
    pub(crate) fn rows_shared_with(&self, other: &Self) -> usize {
        let is_same = |(a, b): &(&Row, &Row)| a.key() == b.key() && a.agent() == b.agent();
        self.rows.iter().zip(&other.rows).take_while(is_same).count()
    }

    /// The first line that the client cannot read.
    pub(crate) fn unreadable_line(&self) -> Option<usize> {
        self.has_byte_order_mark.then_some(1).or(self.damage.first().map(|damage| damage.line))
    }

    /// `path` only names the file in [`Journal::damage`].
    pub fn parse(text: &str, path: &Path) -> Self {
        let mut journal = Self::default();
        let mut lines =
            (1..).zip(text.split_inclusive('\n')).filter(|(_, written)| !written.trim().is_empty()).peekable();
        while let Some((line, written)) = lines.next() {
            // The last line may be cut short or still being written. A resume closes such a line with a row of its own.
            let mut is_torn = || {
                lines
                    .peek()
                    .map_or(!written.ends_with('\n'), |(_, next)| type_of(next).is_ok_and(|kind| kind == "resumed"))
            };
            match event_in(written.trim_end()) {
                Ok(event) => journal.rows.extend(event.map(|event| Row { line, event })),
                Err(error) if !error.is_data() && is_torn() => {}
                Err(error) => journal.damage.push(Damage::new(path, line, &error)),
            }
        }
        journal
    }
}

fn event_in(line: &str) -> serde_json::Result<Option<Event>> {
    let row: Written<'_> = match serde_json::from_str(line) {
        Ok(row) => row,
        Err(error) => return if is_of_unknown_type(line) { Ok(None) } else { Err(error) },
    };
    let key = || row.key.ok_or_else(|| serde_json::Error::missing_field("key"));
    let agent = row.agent_id.filter(|agent| !agent.as_str().is_empty());
    Ok(Some(match &*row.kind {
        "launched" => Event::Launched { input_hash: row.input_sha256 },
        "started" => Event::Started {
            key: key()?,
            agent,
            label: row.label.map(|text| text.0),
            phase: row.phase.map(|text| text.0),
        },
        "result" => Event::Result {
            key: key()?,
            agent,
            result: row.result.unwrap_or_else(Json::null),
            follows_failure: row.follows_failure == Some(true),
        },
        "failed" => Event::Failed { key: key()?, agent, marks_later_calls: row.marks_followers == Some(true) },
        _ => return Ok(None),
    }))
}

/// A new type of row may give any field another meaning.
fn is_of_unknown_type(line: &str) -> bool {
    type_of(line).is_ok_and(|kind| !matches!(&*kind, "launched" | "started" | "result" | "failed"))
}

fn type_of(line: &str) -> serde_json::Result<String> {
    #[derive(Deserialize)]
    struct Typed {
        #[serde(rename = "type", default)]
        kind: String,
    }

    serde_json::from_str::<Typed>(line).map(|row| row.kind)
}
