//! A call as every answer lists it.

use std::sync::Arc;

use serde::Serialize;
use wf_core::trace::{Basis, MissReason};
use wf_core::{Call, CallIndex, Key, Outcome, Run};

/// A call as every answer lists it.
#[derive(Clone, Debug, Serialize)]
pub struct CallRow {
    /// Its place in the order made.
    pub index: CallIndex,
    /// Its label, or the start of its prompt.
    pub label: Arc<str>,
    /// `None` if it depends on a live result.
    pub key: Option<Key>,
    /// Whether the journal serves it.
    pub cached: bool,
    /// What the journal has for a call that it does not serve.
    pub miss_reason: Option<MissReason>,
    /// How it came to be known.
    pub basis: Basis,
    /// The phase that it was made in.
    pub phase: Option<Arc<str>>,
    /// The script's line that makes it.
    pub line: Option<u32>,
}

/// What became of a call of a past launch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum CallFate {
    /// The journal served it.
    Cached,
    /// Its agent gave a result.
    Ran,
    /// The client saved junk, such as an error, as its result.
    ErrorAsResult,
    /// It failed, and the script got `null`.
    GaveNull,
    /// It failed, and `agent()` threw.
    Threw,
    /// Its agent is at work now.
    Running,
    /// It waits for a slot in a launch that is still running.
    Queued,
    /// The launch ended while its agent was at work.
    NeverEnded,
    /// The launch ended before it had an agent.
    NeverStarted,
}

impl CallRow {
    pub(crate) fn of(call: &Call) -> Self {
        Self {
            index: call.index,
            label: call.label.clone(),
            key: call.known_key(),
            cached: call.is_cached(),
            miss_reason: call.miss(),
            basis: call.basis,
            phase: call.phase.clone(),
            line: call.site.map(|site| site.line),
        }
    }
}

impl CallFate {
    /// Of a call in a replay.
    pub fn of(run: &Run, call: &Call) -> Self {
        match &call.outcome {
            Outcome::Result(_) if run.junk(call).is_some() => Self::ErrorAsResult,
            Outcome::Result(_) if call.is_cached() => Self::Cached,
            Outcome::Result(_) => Self::Ran,
            Outcome::Null { .. } => Self::GaveNull,
            Outcome::Threw(_) => Self::Threw,
            Outcome::Unsettled if call.agent.is_some() => Self::NeverEnded,
            Outcome::Unsettled => Self::NeverStarted,
        }
    }
}
