//! The calls of a launch whose script is gone.
//!
//! The nearest known script serves as a guide. At each of its calls the chain's position is known, so a
//! transcript's prompt can be hashed there: if that gives the recorded key, the call is proven. Recorded calls that
//! the guide has no place for are put among the others in the order that they started.
//!
//! | File | Job |
//! |---|---|
//! | `started` | The calls that the launch started, and proving one at a place |
//! | `guided` | Running the guide |
//! | `strategies` | Recognising each of its calls in the launch |
//! | `options`, `places` | What to try for a call whose options or place no file holds |

mod guided;
mod options;
mod places;
mod started;
mod strategies;

use std::sync::Arc;

use super::recorded::Recorded;
use super::{History, Mismatch, Replay};
use crate::engine::{JournalCache, Stub, VirtualTime};
use crate::key::Link;
use crate::trace::{CallSet, Ending, LaneId, Step};
use crate::{Call, CallIndex, Json, Launch, Rules, Script, Trace};
use guided::{AsStarted, Guided};
use started::Started;

/// How many places are tried, in all, for the calls that the guide has no place for.
const PLACES_TRIED: usize = 4_000;

/// A call that goes before the guide's call at this offset, or after its last.
type Extra = (usize, Call);

pub(super) fn rebuild(history: &History<'_>, launch: &Launch, guide: Option<Replay>) -> Replay {
    let client = guide.as_ref().map_or_else(|| history.possible_clients(launch)[0], |guide| guide.client);
    let rules = Rules::of(client);
    let recorded =
        Recorded::new(history.run, launch, rules, guide.as_ref().is_some_and(|guide| guide.trace.used_timers));
    let earlier = launch.number.previous().map(|number| &history.launch(number).trace);
    let runs = |guide: &&Replay| !matches!(guide.mismatch, Some(Mismatch::DidNotRun(_)));
    let inputs = guide.as_ref().filter(runs).and_then(Replay::inputs);
    // The guide's own replay stops at the first call that was not recorded.
    let whole = |script: &Script, args: &Option<Json>| {
        let mut cache = JournalCache::new(&history.run.journal.rows, rules, script, args.as_ref());
        history.engine(client).run(script, args.as_ref(), &mut cache, &mut Stub::new(0), &mut VirtualTime)
    };
    let whole_guide = inputs.as_ref().map(|inputs| whole(&inputs.script, &inputs.args));
    // Options that came with the lost script may live on in the next one.
    let next = history.run.launches[launch.number.offset() + 1..].iter().find_map(|it| Some((it.script.as_ref()?, it)));
    let next = next.filter(|(script, _)| inputs.as_ref().is_some_and(|guide| guide.script != **script));
    let whole_next = next.map(|(script, next)| whole(script, &next.args));
    let mut started = Started::new(history.run, &recorded, whole_guide.iter().chain(earlier).chain(&whole_next));

    let (mut trace, mut extras) = match inputs.zip(whole_guide.as_ref()) {
        Some((inputs, unguided)) => {
            let mut guided = Guided::new(history.cache_at(launch, &inputs), rules, &mut started, unguided, earlier);
            let mut cache = AsStarted { journal: history.cache_at(launch, &inputs), recorded: &recorded };
            let (engine, args) = (history.replay_engine(client, &recorded), inputs.args.as_ref());
            (
                engine.run_rewritten(&inputs.script, args, &mut guided, &mut cache, &mut &recorded, &mut &recorded),
                guided.extras,
            )
        }
        None => (Trace::empty(rules, Ending::Unknown), Vec::new()),
    };
    trace.ending = Ending::Unknown;
    extras.extend(left_over(&mut started, &trace, earlier));
    if let Some(earlier) = earlier.filter(|_| trace.calls.is_empty()) {
        extras = with_cached_calls(extras, earlier);
    }
    splice(&mut trace, extras);
    let mismatch = Some(guide.as_ref().and_then(|guide| guide.mismatch.clone()).unwrap_or(Mismatch::NoScript));
    Replay { trace, script: None, args: guide.map_or(launch.args.clone(), |guide| guide.args), client, mismatch }
}

fn left_over(started: &mut Started<'_>, trace: &Trace, earlier: Option<&Trace>) -> Vec<Extra> {
    let mut ends = vec![None; trace.lanes.len()];
    trace.calls.iter().for_each(|call| ends[call.lane.0] = Some(Link::from(call.key)));
    let lane_ends = (0..).zip(ends).filter_map(|(lane, end)| Some((end?, LaneId(lane))));
    let before = earlier.iter().flat_map(|trace| &trace.calls).flat_map(|call| [call.prev, call.key.into()]);
    let mut places: Vec<_> =
        before.chain([Link::Start]).map(|link| (link, LaneId::default())).chain(lane_ends).collect();

    let (mut extras, mut position, mut tries_left) = (Vec::new(), 0, PLACES_TRIED);
    while let Some(offset) = started.first_unplaced() {
        let started_later = |call: &Call| started.offset_of(call.key).is_some_and(|other| other > offset);
        position += trace.calls[position..].iter().position(started_later).unwrap_or(trace.calls.len() - position);
        // The newest places, at least, are always tried: a sequence goes on from its last call.
        let mut newest_first =
            places.iter().rev().take(tries_left.max(2)).inspect(|_| tries_left = tries_left.saturating_sub(1));
        let found = newest_first.find_map(|&(prev, lane)| Some((prev, lane, started.prove(offset, prev, None)?)));
        let (prev, lane, proof) =
            found.map_or((Link::Start, LaneId::default(), None), |(prev, lane, proof)| (prev, lane, Some(proof)));
        let call = started.take(offset, prev, lane, proof);
        places.push((call.key.into(), lane));
        extras.push((position, call));
    }
    extras
}

/// For a launch with no guide. A live call's key proves the calls that it is hashed from, and those of them that
/// left no row were cached.
fn with_cached_calls(live: Vec<Extra>, earlier: &Trace) -> Vec<Extra> {
    let finished = earlier.calls.iter().filter(|call| call.outcome.result().is_some());
    let mut unseen: rustc_hash::FxHashMap<Link, &Call> = finished.map(|call| (call.key.into(), call)).collect();
    for (_, call) in &live {
        unseen.remove(&call.key.into());
    }
    let mut all = Vec::new();
    for (position, call) in live {
        let mut before: Vec<&Call> = Vec::new();
        while let Some(cached) = unseen.remove(&before.last().map_or(call.prev, |last| last.prev)) {
            before.push(cached);
        }
        for cached in before.into_iter().rev() {
            let (state, lane) = (crate::trace::CallState::Cached, LaneId::default());
            all.push((position, Call { state, lane, site: None, waits_for: None, ..cached.clone() }));
        }
        all.push((position, call));
    }
    all
}

/// Numbers the calls anew. What waited for a call is taken to have waited for those put before it in its lane.
fn splice(trace: &mut Trace, mut extras: Vec<Extra>) {
    if extras.is_empty() {
        return;
    }
    extras.sort_by_key(|(position, _)| *position);
    let (mut extras, guided) = (extras.into_iter().peekable(), std::mem::take(&mut trace.calls));
    let mut moved: Vec<Vec<CallIndex>> = Vec::new();
    for (position, mut call) in guided.into_iter().enumerate() {
        let mut own = Vec::new();
        while let Some((_, extra)) = extras.next_if(|(at, _)| *at == position) {
            let lane = extra.lane;
            own.extend(Some(push(trace, extra)).filter(|_| lane == call.lane));
        }
        call.waits_for = call.waits_for.map(|waits| {
            let mut set = CallSet::default();
            waits.iter().flat_map(|call| &moved[call.offset()]).chain(&own).for_each(|call| set.insert(*call));
            Arc::new(set)
        });
        own.push(push(trace, call));
        moved.push(own);
    }
    for (_, extra) in extras {
        push(trace, extra);
    }

    let own = |call: CallIndex| moved[call.offset()].last().copied().expect("a call is the last of its own");
    let renumbered = |step: &Step| match *step {
        Step::Made(call) => {
            let put_before = call.previous().map_or(0, |previous| own(previous).offset() + 1)..own(call).offset();
            put_before.flat_map(steps_of_extra).chain([Step::Made(own(call))]).collect()
        }
        Step::Ended(call) => vec![Step::Ended(own(call))],
        Step::Replaced(call) => vec![Step::Replaced(own(call))],
        step => vec![step],
    };
    let put_last = moved.last().and_then(|own| own.last()).map_or(0, |last| last.offset() + 1)..trace.calls.len();
    trace.steps = trace.steps.iter().flat_map(renumbered).chain(put_last.flat_map(steps_of_extra)).collect();

    // Calls that were put in are live, and may have been the ones to end reuse.
    let last_cached = trace.calls.iter().rposition(Call::is_cached);
    let ended = trace.reuse_ended.map(own);
    let unknown = trace.calls.iter().skip(last_cached.map_or(0, |at| at + 1)).find(|call| call.site.is_none());
    trace.reuse_ended = ended.into_iter().chain(unknown.map(|call| call.index)).min();
}

fn steps_of_extra(offset: usize) -> [Step; 2] {
    [Step::Made(CallIndex::at(offset)), Step::Ended(CallIndex::at(offset))]
}

fn push(trace: &mut Trace, call: Call) -> CallIndex {
    let index = CallIndex::at(trace.calls.len());
    trace.calls.push(Call { index, ..call });
    index
}
