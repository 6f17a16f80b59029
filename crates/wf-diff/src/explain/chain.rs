//! Which calls of a trace go into which other calls' keys.

use wf_core::trace::Step;
use wf_core::{Call, Trace};

/// The call whose key is the last to go into that of `call`.
pub(super) fn last_feeding<'t>(trace: &'t Trace, call: &Call) -> Option<&'t Call> {
    let feeding = trace.calls[..call.index.offset()].iter().filter(|earlier| feeds(trace, earlier, call));
    // A join takes its lanes in their own order, whichever ended last.
    let place = |earlier: &&Call| (trace.rules.lanes && earlier.lane != call.lane).then(|| trace.path_to(earlier.lane));
    let last = feeding.clone().next_back()?;
    let fan_out = |earlier: &Call| trace.path_to(earlier.lane).first().map(|(fan_out, _)| *fan_out);
    if place(&last).is_none() {
        Some(last)
    } else {
        feeding.filter(|it| fan_out(it) == fan_out(last)).max_by_key(place)
    }
}

/// Whether the key of `earlier` goes into that of `call`.
pub(super) fn feeds(trace: &Trace, earlier: &Call, call: &Call) -> bool {
    earlier.index < call.index && !(trace.rules.lanes && are_siblings(trace, earlier, call))
}

/// Whether they are in two lanes of one fan-out.
pub(super) fn are_siblings(trace: &Trace, a: &Call, b: &Call) -> bool {
    trace.path_to(a.lane).into_iter().zip(trace.path_to(b.lane)).any(|(a, b)| a.0 == b.0 && a.1 != b.1)
}

/// Whether later keys are hashed from this attempt at the call. They are not if its lane moved on while it ran.
pub(super) fn marks_its_lane(trace: &Trace, call: &Call) -> bool {
    let moves_lane = |step: &Step| match *step {
        Step::Made(other) => trace[other].lane == call.lane,
        Step::Forked(fan_out) | Step::Joined(fan_out) => trace.fan_outs[fan_out].parent == call.lane,
        Step::Ended(_) | Step::Replaced(_) => false,
    };
    let later = trace.steps.iter().skip_while(|step| **step != Step::Made(call.index)).skip(1);
    trace.rules.lanes && later.take_while(|step| !moves_lane(step)).any(|step| *step == Step::Replaced(call.index))
}
