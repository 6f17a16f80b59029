//! Everything that a run and its sources have paid for, filed by call and by what that call waited for.

use std::rc::Rc;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};
use wf_core::{AgentId, Call, Identity, Json, Junk, Run};

use crate::Inspector;

/// An offset into [`Stock::answers`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct AnswerId(pub usize);

/// An offset into [`Stock::past_calls`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct PastCallId(pub usize);

/// A launch's place among all those of a run and its sources.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Era(pub usize);

/// Sorted.
pub(super) type Waits = Rc<[AnswerId]>;

/// How one attempt ended.
pub(super) struct Answer<'h> {
    pub call: &'h Call,
    /// What the script got, if a journal can give it that again and the script went on with it.
    pub value: Option<Json>,
    /// Its `result` row, if it left one.
    pub row: Option<Json>,
    pub is_failure: bool,
    pub junk: Option<Junk>,
    pub era: Era,
    /// Its place among all answers, in the order that they came.
    pub turn: usize,
}

/// One call, across the launches that made it. Identical calls count apart.
pub(super) struct PastCall<'h> {
    pub call: &'h Call,
    pub place: Place,
    /// No other call of its launch had its label.
    pub has_own_label: bool,
    /// `None` where the files do not prove them.
    pub waits: Option<Waits>,
    /// When it was last given its result or failure.
    pub era: Era,
    pub result: Option<AnswerId>,
    /// One that came after the result.
    pub failure: Option<AnswerId>,
    /// Later attempts at the call, which may have changed what the result describes.
    pub later_attempts: Vec<Attempt<'h>>,
    /// How many of them came before `result`, or gave it.
    pub attempts_before: usize,
    /// Every result that it has held, oldest first.
    pub held: Vec<Held>,
}

/// A result that a past call has held.
#[derive(Clone, Copy)]
pub(super) struct Held {
    pub result: AnswerId,
    pub era: Era,
    pub attempts_before: usize,
}

/// An agent that was started for a call, and the run that has its transcript.
#[derive(Clone, Copy)]
pub(super) struct Attempt<'h> {
    pub run: &'h Run,
    pub agent: &'h AgentId,
}

#[derive(Default)]
pub(super) struct Stock<'h> {
    pub answers: Vec<Answer<'h>>,
    pub past_calls: Vec<PastCall<'h>>,
    /// By the user, in an earlier salvage.
    pub discarded: FxHashSet<&'h AgentId>,
    pub by_agent: FxHashMap<AgentId, AnswerId>,
    pub by_attempt: FxHashMap<&'h AgentId, PastCallId>,
    pub by_identity: FxHashMap<Identity, Vec<PastCallId>>,
    pub by_waits: FxHashMap<(Identity, Waits), Vec<PastCallId>>,
    /// Only past calls that have their own label.
    pub by_label: FxHashMap<Arc<str>, Vec<PastCallId>>,
    /// The newest past call with proven waits that holds each answer.
    pub holders: FxHashMap<AnswerId, PastCallId>,
    pub next_era: Era,
    /// Of the run that is added next.
    pub first_turn: usize,
}

/// Tells a call from others with its prompt and label.
#[derive(Debug, Default, PartialEq, Eq)]
pub(super) struct Place {
    lanes: Vec<usize>,
    /// Its number among those in these lanes.
    nth: usize,
}

/// Counts the calls that have the same prompt, label and lanes.
#[derive(Default)]
pub(super) struct Places(FxHashMap<(Identity, Arc<str>, Vec<usize>), usize>);

impl Places {
    pub fn next(&mut self, call: &Call, identity: Identity, lanes: Vec<usize>) -> Place {
        let count = self.0.entry((identity, call.label.clone(), lanes.clone())).or_default();
        *count += 1;
        Place { lanes, nth: *count }
    }
}

impl PastCall<'_> {
    /// Whether a later attempt changed files, or may have.
    pub fn is_overwritten(&self, inspector: &Inspector<'_>) -> bool {
        self.later_attempts[self.attempts_before..].iter().any(|Attempt { run, agent }| {
            run.closing(agent).is_none_or(|closing| !closing.effects.is_empty()) || inspector.left_changes(agent)
        })
    }

    /// Makes one of the results that it has held the one to serve.
    pub fn choose(&mut self, held: Held) {
        (self.result, self.era, self.attempts_before) = (Some(held.result), held.era, held.attempts_before);
    }
}

impl<'h> Stock<'h> {
    pub fn past_calls_waiting(&self, identity: Identity, waits: &Waits) -> &[PastCallId] {
        self.by_waits.get(&(identity, waits.clone())).map_or(&[], Vec::as_slice)
    }

    pub fn past_calls_of(&self, identity: Identity) -> &[PastCallId] {
        self.by_identity.get(&identity).map_or(&[], Vec::as_slice)
    }

    pub fn past_calls_labelled(&self, label: &str) -> &[PastCallId] {
        self.by_label.get(label).map_or(&[], Vec::as_slice)
    }

    pub fn past_call(&self, id: PastCallId) -> &PastCall<'h> {
        &self.past_calls[id.0]
    }

    pub fn answer(&self, id: AnswerId) -> &Answer<'h> {
        &self.answers[id.0]
    }
}

/// `None` if any of them is.
pub(super) fn sorted(answers: impl Iterator<Item = Option<AnswerId>>) -> Option<Waits> {
    let mut answers: Vec<_> = answers.collect::<Option<_>>()?;
    answers.sort();
    Some(answers.into())
}
