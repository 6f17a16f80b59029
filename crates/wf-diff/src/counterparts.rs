//! What each live call repeats, among all earlier launches. This is what "paid again" means everywhere.

use rustc_hash::FxHashMap;
use serde::Serialize;
use wf_core::files::map_in_parallel;
use wf_core::trace::CallSet;
use wf_core::{Call, CallIndex, History, LaunchNumber, Trace};

use crate::align::{Alignment, same_input};
use crate::earlier::EarlierLaunches;
use crate::salvaged_from::{self, SourceCall};

/// The call of an earlier launch that a live call stands in the place of.
#[derive(Clone, Copy, Debug)]
pub struct Counterpart<'h> {
    /// The launch that made it.
    pub launch: LaunchNumber,
    /// It may have been cached in that launch; its `agent` is the one that was paid.
    pub call: &'h Call,
    /// It ended with a result.
    pub finished: bool,
    /// The prompt and keyed options are the same. For a projected call that holds only if its stand-ins come true.
    pub identical: bool,
}

/// How a call that is paid again compares with the one that finished.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Repeat {
    /// The prompt and keyed options are the same.
    Identical,
    /// They differ.
    Changed,
}

impl Counterpart<'_> {
    pub(crate) fn repeat(&self) -> Repeat {
        if self.identical { Repeat::Identical } else { Repeat::Changed }
    }
}

/// By call. Of several counterparts, a finished one is taken first, then an identical one, then the newest.
#[derive(Clone, Debug)]
pub struct Counterparts<'h> {
    by_call: Vec<Option<Counterpart<'h>>>,
    /// Live calls that got no agent, and so cost nothing.
    without_agent: CallSet,
    /// Live calls that the plugin answered, and so cost nothing.
    served: CallSet,
    /// In a salvaged run, for live calls that never finished in it.
    in_source: FxHashMap<CallIndex, SourceCall>,
}

/// A launch's calls by what they cost. All but `identical` and `from_source` add up to its cached and live calls.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Tally {
    /// Served by the journal.
    pub cached: usize,
    /// Given an agent, though its counterpart had finished.
    pub paid_again: usize,
    /// The part of `paid_again` whose input is the same as before.
    pub identical: usize,
    /// The part of `paid_again` that finished only in a run that this one was salvaged from.
    #[serde(skip_serializing_if = "is_zero")]
    pub from_source: usize,
    /// Live to the client, but answered by the plugin.
    #[serde(skip_serializing_if = "is_zero")]
    pub served_by_wfx: usize,
    /// Live, and its counterpart had left no result.
    pub retried: usize,
    /// Live, with no counterpart that ever started.
    pub new: usize,
    /// Its counterpart had finished, but it got no agent: it could not start, or the launch ended first.
    #[serde(skip_serializing_if = "is_zero")]
    pub not_started: usize,
}

fn is_zero(count: &usize) -> bool {
    *count == 0
}

impl<'h> Counterparts<'h> {
    /// For a past launch.
    pub fn of_launch(history: &'h History<'_>, number: LaunchNumber) -> Self {
        Self::among(history, number.offset(), &history.launch(number).trace)
    }

    /// For the trace of a launch that would follow the last one.
    pub fn of_plan(history: &'h History<'_>, plan: &Trace) -> Self {
        Self::among(history, history.run.launches.len(), plan)
    }

    /// For a trace that follows the run's first `launches`.
    pub(crate) fn among(history: &'h History<'_>, launches: usize, trace: &Trace) -> Self {
        let mut found = Self::in_own_run(history, launches, trace);
        let (run, live) = (history.run, Vec::from_iter(trace.live_calls()));
        let is_past = launches < run.launches.len();
        let was_served = |call: &&Call| {
            is_past && call.agent.as_ref().and_then(|it| run.closing(it)).is_some_and(|it| it.was_served)
        };
        let mut never_finished = Vec::new();
        for (call, was_served) in live.iter().zip(map_in_parallel(&live, was_served)) {
            if call.could_not_start() || (is_past && call.never_started()) {
                found.without_agent.insert(call.index);
            } else if was_served {
                found.served.insert(call.index);
            } else if found.of(call.index).is_none_or(|counterpart| !counterpart.finished) {
                never_finished.push(call.index);
            }
        }
        found.in_source = salvaged_from::find(history, trace, &never_finished);
        found
    }

    /// The counterparts alone, among the first `launches` of this run.
    pub fn in_own_run(history: &'h History<'_>, launches: usize, trace: &Trace) -> Self {
        let (without_agent, served, in_source) = Default::default();
        let mut found = Self { by_call: vec![None; trace.calls.len()], without_agent, served, in_source };
        let mut earlier = EarlierLaunches::new(history, launches, trace);
        let is_settled = |found: &Self, call: &Call| found.of(call.index).is_some_and(|it| it.finished && it.identical);
        while !trace.live_calls().all(|call| is_settled(&found, call))
            && let Some((launch, calls)) = earlier.next()
        {
            for (old, new) in Alignment::new(calls, trace).pairs().filter(|(_, new)| trace[*new].is_live()) {
                let (call, best) = (&calls[old], &mut found.by_call[new.offset()]);
                let (finished, identical) = (call.outcome.result().is_some(), same_input(call, &trace[new]));
                let is_better = match best {
                    Some(best) => (finished, identical) > (best.finished, best.identical),
                    None => identical || !earlier.lives_on(old),
                };
                if is_better {
                    *best = Some(Counterpart { launch, call, finished, identical });
                }
            }
        }
        found
    }

    /// `None` for a cached call, and for new work.
    pub fn of(&self, call: CallIndex) -> Option<&Counterpart<'h>> {
        self.by_call[call.offset()].as_ref()
    }

    /// Whether the call is given an agent though its counterpart had finished. Every count of calls paid again is of these.
    pub fn is_paid_again(&self, call: CallIndex) -> bool {
        self.repeat(call).is_some()
    }

    /// `None` unless the call is [paid again](Self::is_paid_again).
    pub fn repeat(&self, call: CallIndex) -> Option<Repeat> {
        match self.of(call) {
            _ if self.without_agent.contains(call) || self.served.contains(call) => None,
            Some(counterpart) if counterpart.finished => Some(counterpart.repeat()),
            _ => self.in_source(call).map(|source| source.repeat),
        }
    }

    /// What a call of a salvaged run repeats, if that finished only in a run that it was salvaged from.
    pub fn in_source(&self, call: CallIndex) -> Option<&SourceCall> {
        self.in_source.get(&call)
    }

    /// The calls that are [paid again](Self::is_paid_again) and finished in this run, each with its counterpart.
    pub fn paid_again(&self) -> impl Iterator<Item = (CallIndex, &Counterpart<'h>)> {
        let calls = (0..self.by_call.len()).map(CallIndex::at);
        let in_this_run = calls.filter(|call| self.is_paid_again(*call) && self.in_source(*call).is_none());
        in_this_run.filter_map(|call| Some((call, self.of(call)?)))
    }

    /// `trace` is the one that these were found for.
    pub fn tally(&self, trace: &Trace) -> Tally {
        let mut tally = Tally::default();
        for call in trace.calls.iter().filter(|call| !call.is_held_back()) {
            match self.of(call.index) {
                _ if call.is_cached() => tally.cached += 1,
                _ if self.served.contains(call.index) => tally.served_by_wfx += 1,
                _ if self.is_paid_again(call.index) => {
                    tally.paid_again += 1;
                    tally.identical += usize::from(self.repeat(call.index) == Some(Repeat::Identical));
                    tally.from_source += usize::from(self.in_source(call.index).is_some());
                }
                Some(counterpart) if counterpart.finished => tally.not_started += 1,
                Some(counterpart) if !counterpart.call.never_started() => tally.retried += 1,
                _ => tally.new += 1,
            }
        }
        tally
    }
}
