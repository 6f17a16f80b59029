//! What each live call repeats, among all earlier launches. This is what "paid again" means everywhere.

use serde::Serialize;
use wf_core::{Call, CallIndex, History, LaunchNumber, Trace};

use crate::align::{Alignment, same_input};
use crate::earlier::EarlierLaunches;

/// The call of an earlier launch that a live call stands in the place of.
#[derive(Clone, Copy, Debug)]
pub struct Counterpart<'h> {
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
pub struct Counterparts<'h>(Vec<Option<Counterpart<'h>>>);

/// A launch's calls by what they cost. `cached`, `paid_again`, `retried` and `new` add up to all that are served or run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Tally {
    pub cached: usize,
    /// Live, though its counterpart had finished.
    pub paid_again: usize,
    /// The part of `paid_again` whose input is the same as before.
    pub identical: usize,
    /// Live, and its counterpart had left no result.
    pub retried: usize,
    pub new: usize,
}

impl<'h> Counterparts<'h> {
    pub fn of_launch(history: &'h History<'_>, number: LaunchNumber) -> Self {
        Self::among(history, number.offset(), &history.launch(number).trace)
    }

    /// For the trace of a launch that would follow the last one.
    pub fn of_plan(history: &'h History<'_>, plan: &Trace) -> Self {
        Self::among(history, history.run.launches.len(), plan)
    }

    /// For a trace that follows the run's first `launches`.
    pub(crate) fn among(history: &'h History<'_>, launches: usize, trace: &Trace) -> Self {
        let mut found = Self(vec![None; trace.calls.len()]);
        let mut earlier = EarlierLaunches::new(history, launches, trace);
        let is_settled = |found: &Self, call: &Call| found.of(call.index).is_some_and(|it| it.finished && it.identical);
        while !trace.live_calls().all(|call| is_settled(&found, call))
            && let Some((launch, calls)) = earlier.next()
        {
            for (old, new) in Alignment::new(calls, trace).pairs().filter(|(_, new)| trace[*new].is_live()) {
                let (call, best) = (&calls[old], &mut found.0[new.offset()]);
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
        self.0[call.offset()].as_ref()
    }

    /// The live calls whose counterpart had finished.
    pub fn paid_again(&self) -> impl Iterator<Item = (CallIndex, &Counterpart<'h>)> {
        let calls = self.0.iter().enumerate();
        calls.filter_map(|(offset, it)| Some((CallIndex::at(offset), it.as_ref().filter(|it| it.finished)?)))
    }

    /// `trace` is the one that these were found for.
    pub fn tally(&self, trace: &Trace) -> Tally {
        let mut tally = Tally::default();
        for call in trace.calls.iter().filter(|call| !call.is_held_back()) {
            match self.of(call.index) {
                _ if call.is_cached() => tally.cached += 1,
                Some(counterpart) if counterpart.finished => {
                    tally.paid_again += 1;
                    tally.identical += usize::from(counterpart.identical);
                }
                Some(counterpart) if !counterpart.call.never_started() => tally.retried += 1,
                _ => tally.new += 1,
            }
        }
        tally
    }
}
