//! `order-dependent`: a resume misses because calls had finished in another order than their cached results arrive in.

use rayon::prelude::*;
use rustc_hash::FxHashMap;
use wf_core::engine::{Engine, Moment, Reply, Schedule, Seeded};
use wf_core::trace::{Ending, MissReason};
use wf_core::{Call, Key, Millis, Trace};

use super::Found;
use crate::MemoryRun;
use crate::check::finding::{finished_calls, title};
use crate::check::lab::{Lab, Scenario, affordable, covering};
use crate::check::{Finding, Rule};

/// A resume shows one race and settles it, so the next one shows another.
const RESUMES: usize = 4;

#[derive(Clone, Copy)]
enum Order {
    LastFirst,
    Random(u64),
}

/// Of the calls in flight, the one that was made last ends first.
struct LastFirst;

impl Schedule for LastFirst {
    fn finish(&mut self, call: &Call, reply: &Reply, _: Millis) -> Moment {
        Moment { at: reply.duration, rank: usize::MAX - call.index.offset() }
    }
}

pub fn check(lab: &Lab<'_>, scenarios: &[Scenario]) -> Found {
    let has_overlap =
        |scenario: &&Scenario| scenario.trace.calls.windows(2).any(|pair| pair[0].ended_at > Some(pair[1].made_at));
    let mut chosen = covering(scenarios, 4);
    chosen.extend(scenarios.iter().filter(|it| it.is_usable()).skip(1).take(2));
    let orders = [Order::LastFirst, Order::Random(1), Order::Random(2), Order::Random(3)];
    let mut tries: Vec<_> =
        chosen.into_iter().filter(has_overlap).flat_map(|it| orders.map(|order| (it, order))).collect();
    tries.truncate(tries.first().map_or(0, |(first, _)| affordable(first.trace.calls.len()) / RESUMES));
    tries.into_par_iter().flat_map_iter(|(scenario, order)| races(lab, scenario, order)).collect::<Vec<_>>().into()
}

fn races(lab: &Lab<'_>, scenario: &Scenario, order: Order) -> Vec<Finding> {
    let launch = |run: &mut MemoryRun, track_waits| {
        let mut schedule: Box<dyn Schedule> = match order {
            Order::LastFirst => Box::new(LastFirst),
            Order::Random(nth) => Box::new(Seeded::new(scenario.seed.0.wrapping_mul(4).wrapping_add(nth))),
        };
        let mut answers = lab.answers(scenario);
        // Cached calls spend nothing; if live ones do not either, no miss is the budget's doing.
        answers.output_tokens = 0;
        let engine = Engine { track_waits, ..lab.engine() };
        let trace = run.launch(&engine, lab.script, scenario.args.as_ref(), &mut answers, &mut *schedule);
        run.forget_first_input();
        trace
    };
    let (mut run, mut findings) = (MemoryRun::default(), Vec::new());
    let mut earlier = launch(&mut run, false);
    for _ in 0..RESUMES {
        // A launch that threw was cut short at a moment that depends on the order, and goes on from there.
        let was_cut_short = !matches!(earlier.ending, Ending::Returned(_));
        let before = run.clone();
        let resumed = launch(&mut run, false);
        let Some(miss) = resumed.reuse_ended.filter(|miss| resumed[*miss].miss() == Some(MissReason::UnknownKey))
        else {
            break;
        };
        let kept = resumed.counts().cached;
        let lost = earlier.calls.iter().filter(|call| call.outcome.result().is_some()).count().saturating_sub(kept);
        if lost == 0 || (was_cut_short && !was_made(&earlier, &resumed[miss])) {
            break;
        }
        let tracked = launch(&mut before.clone(), true);
        let traced = if tracked.reuse_ended == Some(miss) { &tracked } else { &resumed };
        findings
            .extend(describe(lab, &before, &earlier, traced, &traced[miss], lost).map(|it| it.seeded(scenario.seed)));
        earlier = resumed;
    }
    findings
}

fn was_made(trace: &Trace, call: &Call) -> bool {
    trace
        .calls
        .iter()
        .any(|other| other.site == call.site && other.label == call.label && other.outcome.result().is_some())
}

/// Two calls that were made before the miss and had ended the other way round, as near to the miss as can be.
fn racers<'t>(run: &MemoryRun, resumed: &'t Trace, miss: &Call) -> Option<(&'t Call, &'t Call)> {
    let mut turns = FxHashMap::<Key, usize>::default();
    for row in run.rows().iter().filter(|row| row.result().is_some()) {
        turns.extend(row.key().map(|key| (key, row.line)));
    }
    let before: Vec<_> =
        resumed.calls[..miss.index.offset()].iter().filter_map(|call| Some((*turns.get(&call.key)?, call))).collect();
    // For each call: an earlier one that ended after it, or a later one that ended before it.
    let mut rivals: Vec<Option<(usize, &Call)>> = vec![None; before.len()];
    let mut slowest: Option<(usize, &Call)> = None;
    for (rival, own) in rivals.iter_mut().zip(&before) {
        *rival = slowest.filter(|slowest| slowest.0 > own.0);
        slowest = rival.or(Some(*own));
    }
    let mut fastest: Option<(usize, &Call)> = None;
    for (rival, own) in rivals.iter_mut().zip(&before).rev() {
        let faster = fastest.filter(|fastest| fastest.0 < own.0);
        (*rival, fastest) = (faster.or(*rival), faster.or(Some(*own)));
    }
    let pairs = before.iter().zip(rivals).filter_map(|((_, own), rival)| Some((*own, rival?.1)));
    let is_awaited = |call: &Call| miss.waits_for.as_ref().is_some_and(|waits| waits.contains(call.index));
    let (one, other) = pairs.max_by_key(|(own, _)| (is_awaited(own), own.index))?;
    Some(if one.index < other.index { (one, other) } else { (other, one) })
}

fn describe(
    lab: &Lab<'_>,
    run: &MemoryRun,
    earlier: &Trace,
    resumed: &Trace,
    miss: &Call,
    lost: usize,
) -> Option<Finding> {
    let displaced = earlier.calls.iter().find(|call| call.prev == miss.prev);
    let identity = miss.identity();
    let is_moved = earlier.calls.iter().any(|call| call.site == miss.site && call.identity() == identity);
    // A call that only moved was moved by the call that it last waited for; an older pair is another matter.
    let trigger = miss.waits_for.as_ref().and_then(|waits| waits.iter().last());
    let is_near = |(a, b): &(&Call, &Call)| trigger.is_none_or(|it| it == a.index || it == b.index);
    let has_rival = is_moved && displaced.is_some_and(|it| it.label != miss.label);
    let pair = racers(run, resumed, miss).filter(|pair| is_near(pair) || !has_rival);
    let (race, first, second) = match (pair, displaced) {
        (Some((slow, fast)), _) => (format!("if \"{}\" finishes first", fast.label), (resumed, slow), (resumed, fast)),
        (None, Some(displaced)) if displaced.label != miss.label || displaced.site != miss.site => {
            (format!("if \"{}\" is made first", displaced.label), (resumed, miss), (earlier, displaced))
        }
        _ => return None,
    };
    let (how, fix) = match (is_moved, lab.rules.lanes) {
        (false, _) => (
            "with another prompt",
            "Build prompts from the array that parallel() or pipeline() returns, not from state that the branches change as they finish.",
        ),
        (true, true) => (
            "in another order",
            "Give each branch its own slot in parallel() or pipeline(), and go on from the array that it returns. Branches of Promise.all share one chain of keys.",
        ),
        (true, false) => (
            "in another order",
            "This release keys all calls in the order made. Finish each stage with parallel() before the next begins, or move to a release that keys each slot by itself.",
        ),
    };
    let message = format!(
        "\"{}\" and \"{}\" race: {race}, a resume makes {} {how} and misses, losing {}",
        first.1.label,
        second.1.label,
        title(miss),
        finished_calls(lost)
    );
    let finding = Finding::new(Rule::OrderDependent, lab.place_of(resumed, miss), message, fix);
    Some(
        [first, second]
            .into_iter()
            .fold(finding, |finding, (trace, call)| finding.also(lab.place_of(trace, call), "races")),
    )
}
