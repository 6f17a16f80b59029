//! `journal.jsonl`: the cache itself. It has no prompts, no times, and no mark between launches.

use std::borrow::Cow;
use std::ops::ControlFlow;
use std::path::Path;

use serde::Deserialize;
use serde::de::Error as _;

use super::{Damage, decode, jsonl, read_bytes};
use crate::key::Hash;
use crate::{AgentId, Json, Key, Result, Text};

#[derive(Clone, Debug, Default)]
pub struct Journal {
    /// Without rows of unknown types.
    pub rows: Vec<Row>,
    pub damage: Vec<Damage>,
    /// An editor added one. wfx reads past it, but the client does not.
    has_byte_order_mark: bool,
}

#[derive(Clone, Debug)]
pub struct Row {
    /// From 1.
    pub line: usize,
    pub event: Event,
}

#[derive(Clone, Debug)]
pub enum Event {
    Launched {
        input_hash: Option<Hash>,
    },
    Started {
        key: Key,
        agent: Option<AgentId>,
        label: Option<String>,
        phase: Option<String>,
    },
    Result {
        key: Key,
        agent: Option<AgentId>,
        result: Json,
        follows_failure: bool,
    },
    /// With no agent, the call failed before one was started.
    Failed {
        key: Key,
        agent: Option<AgentId>,
        marks_later_calls: bool,
    },
}

impl Row {
    pub fn key(&self) -> Option<Key> {
        match self.event {
            Event::Launched { .. } => None,
            Event::Started { key, .. } | Event::Result { key, .. } | Event::Failed { key, .. } => Some(key),
        }
    }

    pub fn agent(&self) -> Option<&AgentId> {
        match &self.event {
            Event::Launched { .. } => None,
            Event::Started { agent, .. } | Event::Result { agent, .. } | Event::Failed { agent, .. } => agent.as_ref(),
        }
    }

    pub fn result(&self) -> Option<&Json> {
        if let Event::Result { result, .. } = &self.event { Some(result) } else { None }
    }

    pub fn input_hash(&self) -> Option<Hash> {
        if let Event::Launched { input_hash } = self.event { input_hash } else { None }
    }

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
    pub fn unreadable_line(&self) -> Option<usize> {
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
