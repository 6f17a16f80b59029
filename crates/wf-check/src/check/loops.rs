//! The loop in which a run spends its calls.

use rustc_hash::FxHashMap;
use wf_core::{Call, Trace};

use super::Place;
use super::answers::Question;
use super::lab::Lab;

pub struct Rounds {
    /// The loop's first line, or else the first call that repeats.
    pub place: Place,
    pub calls_before: usize,
    pub calls_each: usize,
}

impl Rounds {
    /// `None` if no call was made again after it had been answered.
    pub fn of(lab: &Lab<'_>, trace: &Trace) -> Option<Self> {
        // The calls that each question's rounds begin with.
        let mut openers = FxHashMap::<Question, Vec<&Call>>::default();
        for call in trace.live_calls() {
            let own = openers.entry(Question::of(call)).or_default();
            if own.last().is_none_or(|last| last.made_at != call.made_at) {
                own.push(call);
            }
        }
        let lasts_to_the_end =
            |own: &&Vec<&Call>| own.len() > 2 && own[own.len() - 1].index.offset() > trace.calls.len() / 2;
        let first = openers.values().filter(lasts_to_the_end).min_by_key(|own| own[0].index)?;
        let call = lab.place_of(trace, first[0]);
        let place = loop_around(lab, &call).unwrap_or(call);
        let calls_before = trace.live_calls().take_while(|call| call.index < first[0].index).count();
        Some(Self { place, calls_before, calls_each: first[2].index.offset() - first[1].index.offset() })
    }
}

/// The outermost open loop that holds the call, or else the only one of its script, since the call may be in a helper.
pub fn loop_around(lab: &Lab<'_>, call: &Place) -> Option<Place> {
    let outline = lab.outline_of(&call.script);
    let around = outline.open_loops.iter().find(|span| span.contains(&call.span.start));
    let only = if let [only] = &outline.open_loops[..] { Some(only) } else { None };
    Some(Place::new(&call.script, around.or(only)?.clone()))
}
