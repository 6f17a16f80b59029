//! The chain of calls that set the wall time: each had to end before the next could start.

use serde::Serialize;

use super::{Simulation, Span};
use crate::trace::Ending;
use crate::{CallIndex, Millis};

/// What a call on the path needed from the one before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Wait {
    /// It is the first.
    Nothing,
    /// The result of the call before it on the path.
    Result,
    /// Only its slot, so more slots would shorten the path.
    Slot,
}

/// One call on the path that decides the wall time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Step {
    /// The call.
    pub call: CallIndex,
    /// When it was made, started and ended.
    pub span: Span,
    /// What held it up.
    pub waited_for: Wait,
    /// The script's own timers, between the step before and this one.
    pub pause: Millis,
}

impl Simulation {
    /// The steps' durations and pauses, and any timer after the last, add up to the wall time.
    pub fn critical_path(&self) -> Vec<Step> {
        let timed = |call: CallIndex| Some((call, self.timeline.span(call)?));
        let last_to_end = |(call, span): &(CallIndex, Span)| (span.ended, *call);
        // A script that ends does not wait for the calls that it leaves running.
        let has_end = |(call, _): &(CallIndex, Span)| self.trace[*call].ended_at.is_some() || !self.script_ended();
        let mut next = self.timeline.spans().filter(has_end).max_by_key(last_to_end);
        let mut path = Vec::new();
        while let Some((call, span)) = next {
            let awaited = self.trace[call].waits_for.iter().flat_map(|calls| calls.iter());
            let for_slot = self.took_over_from[call.offset()].and_then(timed);
            next = for_slot.or_else(|| awaited.filter_map(timed).max_by_key(last_to_end));
            let waited_for = for_slot.map(|_| Wait::Slot).or(next.map(|_| Wait::Result)).unwrap_or(Wait::Nothing);
            let pause = span.started - next.map_or(Millis(0), |(_, before)| before.ended);
            path.push(Step { call, span, waited_for, pause });
        }
        path.reverse();
        path
    }

    fn script_ended(&self) -> bool {
        self.trace.ending != Ending::Stalled
    }
}
