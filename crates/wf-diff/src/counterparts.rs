//! What each live call repeats, among all earlier launches. This is what "paid again" means everywhere.

use serde::Serialize;
use wf_core::trace::CallSet;
use wf_core::{Call, CallIndex, History, LaunchNumber, Trace};

use crate::align::{Alignment, same_input};
use crate::earlier::EarlierLaunches;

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

/// By call. Of several counterparts, a finished one is taken first, then an identical one, then the newest.
#[derive(Clone, Debug)]
pub struct Counterparts<'h> {
    by_call: Vec<Option<Counterpart<'h>>>,
    /// Live calls that got no agent, and so cost nothing.
    without_agent: CallSet,
}

/// A launch's calls by what they cost. All but `identical` add up to its cached and live calls.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Tally {
    /// Served by the journal.
    pub cached: usize,
    /// Given an agent, though its counterpart had finished.
    pub paid_again: usize,
    /// The part of `paid_again` whose input is the same as before.
    pub identical: usize,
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
        let mut found = Self { by_call: vec![None; trace.calls.len()], without_agent: CallSet::default() };
        let is_past = launches < history.run.launches.len();
        for call in trace.live_calls() {
            if call.could_not_start() || (is_past && call.never_started()) {
                found.without_agent.insert(call.index);
            }
        }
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
        self.of(call).is_some_and(|counterpart| counterpart.finished) && !self.without_agent.contains(call)
    }

    /// The calls that are [paid again](Self::is_paid_again), each with its counterpart.
    pub fn paid_again(&self) -> impl Iterator<Item = (CallIndex, &Counterpart<'h>)> {
        let calls = (0..self.by_call.len()).map(CallIndex::at);
        calls.filter(|call| self.is_paid_again(*call)).filter_map(|call| Some((call, self.of(call)?)))
    }

    /// `trace` is the one that these were found for.
    pub fn tally(&self, trace: &Trace) -> Tally {
        let mut tally = Tally::default();
        for call in trace.calls.iter().filter(|call| !call.is_held_back()) {
            match self.of(call.index) {
                _ if call.is_cached() => tally.cached += 1,
                Some(counterpart) if self.is_paid_again(call.index) => {
                    tally.paid_again += 1;
                    tally.identical += usize::from(counterpart.identical);
                }
                Some(counterpart) if counterpart.finished => tally.not_started += 1,
                Some(counterpart) if !counterpart.call.never_started() => tally.retried += 1,
                _ => tally.new += 1,
            }
        }
        tally
    }
}
