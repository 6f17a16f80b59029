//! Which two calls really race. Many pairs may have ended out of order, so each suspect is made slow, alone.

use rustc_hash::{FxHashMap, FxHashSet};
use wf_core::engine::{Moment, NoCache, Reply, Schedule};
use wf_core::{Call, CallIndex, Millis, Outcome, Trace};

use crate::check::answers::{DURATION, Question};
use crate::check::lab::Lab;
use crate::check::memory::Slimmer;
use crate::check::scenario::Scenario;

const MOST_SUSPECTS: usize = 12;
/// Later than any other call ends.
const LAST_OF_ALL: Moment = Moment { at: Millis(1 << 40), rank: 0 };

/// Calls end in the order made, but for one.
struct Delay {
    slow: Option<(CallIndex, Moment)>,
}

fn usual_moment(call: CallIndex, at: Millis) -> Moment {
    Moment { at, rank: 2 * call.offset() }
}

impl Schedule for Delay {
    fn finish(&mut self, call: &Call, reply: &Reply, now: Millis) -> Moment {
        match self.slow {
            Some((slow, until)) if slow == call.index => until,
            _ => usual_moment(call.index, now + reply.duration),
        }
    }
}

/// The latest call that changes `miss` by being slow, and the call that has to overtake it for that.
/// `None` if not even the usual order makes that call, as when the race is between children that are loading.
pub fn by_experiment(
    lab: &Lab<'_>,
    scenario: &Scenario,
    launches: [&Trace; 2],
    miss: &Call,
) -> Option<(Trace, [CallIndex; 2])> {
    // The same call gets the same answer, in whatever order it is made.
    let mut outcomes = FxHashMap::default();
    for call in launches.iter().flat_map(|trace| &trace.calls) {
        outcomes.entry(call.identity()).or_insert(&call.outcome);
    }
    let run = |slow| {
        let mut answer = |call: &Call| {
            let known = outcomes.get(&call.identity());
            Reply { duration: DURATION, ..Reply::new(known.map_or(Outcome::Unsettled, |it| (*it).clone())) }
        };
        lab.engine().run_rewritten(
            lab.script,
            scenario.args.as_ref(),
            &mut Slimmer::default(),
            &mut NoCache,
            &mut answer,
            &mut Delay { slow },
        )
    };
    let makes_it = |trace: &Trace| trace.calls.iter().any(|call| call.key == miss.key);
    let usual = run(None);
    let made = usual.calls.iter().find(|call| call.key == miss.key)?;

    let mut ended: Vec<&Call> =
        usual.calls.iter().filter(|call| call.ended_at.is_some_and(|at| at <= made.made_at)).collect();
    ended.retain(|call| call.index < made.index);
    let mut asked = FxHashSet::default();
    let mut suspects: Vec<&Call> =
        ended.iter().copied().filter(|call| asked.insert((Question::of(call), call.made_at))).collect();
    suspects.extend(miss.waits_for.iter().filter_map(|waits| usual.calls.get(waits.iter().last()?.offset())));
    suspects.sort_by_key(|call| std::cmp::Reverse(call.made_at));
    for slow in suspects.into_iter().take(MOST_SUSPECTS) {
        let delayed = run(Some((slow.index, LAST_OF_ALL)));
        if makes_it(&delayed) {
            continue;
        }
        let was_due = usual_moment(slow.index, slow.ended_at?);
        let moment_of = |call: &Call| Some(usual_moment(call.index, call.ended_at?));
        let mut overtakers: Vec<(Moment, &Call)> =
            delayed.calls.iter().filter_map(|call| Some((moment_of(call)?, call))).collect();
        overtakers.retain(|(moment, _)| *moment > was_due && moment.at < LAST_OF_ALL.at);
        overtakers.sort_by_key(|(moment, _)| *moment);
        let just_after = |moment: Moment| Some((slow.index, Moment { rank: moment.rank + 1, ..moment }));
        let harmless = overtakers.partition_point(|(moment, _)| makes_it(&run(just_after(*moment))));
        if let Some((_, fast)) = overtakers.get(harmless) {
            let pair = [slow.index, fast.index];
            return Some((delayed, pair));
        }
    }
    None
}
