//! The calls that the client has started, or is about to.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use jiff::Timestamp;
use rustc_hash::FxHashMap;
use wf_core::files::transcript::{Act, Activity, Content, Look, ToolUse};
use wf_core::usage::Speed;
use wf_core::{AgentId, CallIndex, Json, Key, Usage};
use wf_cost::Cost;
use wf_reuse::Reason;

use crate::EventId;
use crate::event::{Completion, ToolEvent};
use crate::follower::End;

#[derive(Default)]
pub(super) struct Calls {
    /// By the client's own number.
    pub all: BTreeMap<CallIndex, LiveCall>,
    /// With the agents that those start.
    pub by_agent: FxHashMap<AgentId, CallIndex>,
    pub by_key: FxHashMap<Key, CallIndex>,
    /// From the journal.
    pub keys: FxHashMap<AgentId, Key>,
    /// In the order that they came.
    pub ends: Vec<End>,
    /// The journal's failures that wait for the event that says how they failed.
    pub failures: Vec<(Key, Option<AgentId>)>,
    pub spent: Cost,
    /// Events do not say, so it is that of the last transcript that was read.
    pub speed: Speed,
}

pub(super) struct LiveCall {
    /// Dropped when the call ends.
    pub prompt: String,
    pub label: Arc<str>,
    pub stage: Stage,
    pub payment: Payment,
    /// The last, if it stalled and was started again.
    pub agent: Option<AgentId>,
    /// What the client resolved its model to.
    pub model: Option<Arc<str>>,
    /// The same call in the follower's trace. Until its key proves that, only the prompt does.
    pub made: Option<CallIndex>,
    pub usage: Usage,
    /// What it may have changed, each with the id of its tool call.
    changes: Vec<(String, ToolUse)>,
    /// Its transcript has been read for what it changed.
    pub is_read: bool,
    pub last_sign: Timestamp,
    pub completion: Option<Completion>,
    pub restarts: usize,
    /// Why its earlier result was not good.
    pub stale: Option<Reason>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Stage {
    /// It has no agent yet.
    Held,
    Running,
    Done,
    Failed,
}

pub(super) enum Payment {
    Undecided,
    /// Its earlier result's commands are being repeated, the last first.
    Checking {
        event: EventId,
        result: usize,
        looks: Vec<Look>,
        reason: Reason,
    },
    /// The result at this offset in the stock.
    Served(usize),
    Paid,
}

impl LiveCall {
    pub fn new(prompt: String, label: &str, now: Timestamp) -> Self {
        Self {
            prompt,
            label: label.into(),
            stage: Stage::Held,
            payment: Payment::Undecided,
            agent: None,
            model: None,
            made: None,
            usage: Usage::default(),
            changes: Vec::new(),
            is_read: false,
            last_sign: now,
            completion: None,
            restarts: 0,
            stale: None,
        }
    }

    pub fn is_paid(&self) -> bool {
        matches!(self.payment, Payment::Paid)
    }

    pub fn start_tool(&mut self, tool: &ToolEvent, now: Timestamp) {
        let act = match (&*tool.tool, tool.path.as_ref().and_then(Json::as_string)) {
            ("Read" | "Grep" | "Glob" | "StructuredOutput" | "WebFetch" | "WebSearch", _) => return,
            ("Write" | "Edit", Some(path)) => Act::Wrote { path, left: Content::Unknown },
            _ => Act::Ran,
        };
        self.changes.push((tool.id.clone(), ToolUse { from: now, until: Timestamp::MAX, act }));
    }

    pub fn end_tool(&mut self, tool: &ToolEvent, now: Timestamp) {
        let Some(offset) = self.changes.iter().rposition(|(id, _)| *id == tool.id) else { return };
        if tool.is_read_only {
            self.changes.remove(offset);
        } else {
            self.changes[offset].1.until = now;
        }
    }

    pub fn may_have_changed_files(&self) -> bool {
        !self.changes.is_empty()
    }

    /// When its last tool call that may have changed files began.
    pub fn last_change(&self) -> Option<Timestamp> {
        self.changes.last().map(|(_, step)| step.from)
    }

    /// What the events show of its work. Its transcript shows more, but is written late.
    pub fn activity(&self, cwd: &Path) -> Activity {
        let mut steps = Vec::new();
        for (_, step) in &self.changes {
            let mut act = step.act.clone();
            if let Act::Wrote { path, .. } = &mut act {
                *path = wf_core::save::tidy(&cwd.join(&path)).to_string_lossy().into_owned();
                // The client writes a file under another name first.
                steps.extend((step.until == Timestamp::MAX).then_some(ToolUse { act: Act::Ran, ..*step }));
            }
            steps.push(ToolUse { act, ..*step });
        }
        Activity { steps, ..Activity::default() }
    }
}

impl Calls {
    pub fn of_agent(&mut self, agent: &AgentId) -> Option<(CallIndex, &mut LiveCall)> {
        let index = *self.by_agent.get(agent)?;
        Some((index, self.all.get_mut(&index)?))
    }

    pub fn get(&mut self, index: CallIndex) -> &mut LiveCall {
        self.all.get_mut(&index).expect("an index comes from a call")
    }

    pub fn paid(&self) -> impl Iterator<Item = &LiveCall> {
        self.all.values().filter(|call| call.is_paid())
    }

    pub fn key_of(&self, index: CallIndex) -> Option<Key> {
        self.keys.get(self.all.get(&index)?.agent.as_ref()?).copied()
    }

    /// An event or the journal, whichever is later, joins an agent, its key and its call.
    pub fn join(&mut self, agent: &AgentId) {
        let Some(key) = self.keys.get(agent).copied() else { return };
        if let Some(index) = self.by_agent.get(agent) {
            self.by_key.insert(key, *index);
        } else if let Some(index) = self.by_key.get(&key).copied() {
            self.by_agent.insert(agent.clone(), index);
            let call = self.get(index);
            (call.agent, call.stage, call.completion) = (Some(agent.clone()), Stage::Running, None);
            call.restarts += 1;
        }
    }
}
