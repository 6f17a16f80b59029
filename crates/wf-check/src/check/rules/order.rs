//! `order-dependent`: a resume misses because calls had finished in another order than their cached results arrive in.

use rayon::prelude::*;
use rustc_hash::FxHashMap;
use wf_core::engine::{Engine, Moment, Reply, Schedule, Seeded};
use wf_core::trace::{Ending, MissReason};
use wf_core::{Call, Key, Millis, Trace};

use super::Found;
use super::racers;
use crate::MemoryRun;
use crate::check::answers::Steering;
use crate::check::finding::{finished_calls, title};
use crate::check::lab::{Lab, affordable};
use crate::check::scenario::{Scenario, covering};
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
    chosen.retain(has_overlap);
    let most = chosen.first().map_or(0, |first| affordable(first.trace.calls.len()) / RESUMES);
    let tries: Vec<_> = chosen.iter().flat_map(|it| orders.map(|order| (*it, order))).take(most).collect();
    let mut findings: Vec<_> =
        tries.into_par_iter().flat_map_iter(|(it, order)| races(lab, it, &it.steering, order)).collect();
    // Branches that share a set of what they have seen race only where their agents name the same thing.
    let with_equal_answers = |scenario: &&Scenario| {
        let mut steering = scenario.steering.clone();
        steering.answers_are_equal = true;
        races(lab, scenario, &steering, Order::LastFirst)
    };
    findings.par_extend(chosen.par_iter().take(most.div_ceil(orders.len())).flat_map_iter(with_equal_answers));
    findings.into()
}

fn races(lab: &Lab<'_>, scenario: &Scenario, steering: &Steering, order: Order) -> Vec<Finding> {
    let launch = |run: &mut MemoryRun, track_waits| {
        let mut schedule: Box<dyn Schedule> = match order {
            Order::LastFirst => Box::new(LastFirst),
            Order::Random(nth) => Box::new(Seeded::new(scenario.seed.0.wrapping_mul(4).wrapping_add(nth))),
        };
        let mut answers = lab.answers(&scenario.args, steering);
        // Cached calls spend nothing; if live ones do not either, no miss is the budget's doing.
        answers.output_tokens = 0;
        let engine = Engine { track_waits, ..lab.engine() };
        let trace = run.launch_slimmed(&engine, lab.script, scenario.args.as_ref(), &mut answers, &mut *schedule);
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
        let race = Race { journal: &before, earlier: &earlier, resumed: traced, miss: &traced[miss], lost };
        findings.extend(race.finding(lab, scenario, steering.answers_are_equal));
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
fn out_of_order<'t>(run: &MemoryRun, resumed: &'t Trace, miss: &Call) -> Option<(&'t Call, &'t Call)> {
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

/// A resume that missed, and what came before it.
struct Race<'r> {
    journal: &'r MemoryRun,
    earlier: &'r Trace,
    resumed: &'r Trace,
    miss: &'r Call,
    /// How many finished calls it does not get from the journal.
    lost: usize,
}

/// Two calls that race, each with its trace, and what goes wrong.
struct Pair<'t> {
    calls: [(&'t Trace, &'t Call); 2],
    event: String,
}

impl<'t> Pair<'t> {
    fn finishing(trace: &'t Trace, slow: &'t Call, fast: &'t Call) -> Self {
        Self { calls: [(trace, slow), (trace, fast)], event: format!("\"{}\" finishes first", fast.label) }
    }
}

impl<'r> Race<'r> {
    /// The earlier launch made the same call, in another place.
    fn is_moved(&self) -> bool {
        let identity = self.miss.identity();
        self.earlier.calls.iter().any(|call| call.site == self.miss.site && call.identity() == identity)
    }

    /// From the order of the journal alone.
    fn likely_pair(&self) -> Option<Pair<'r>> {
        let Self { earlier, resumed, miss, .. } = *self;
        let displaced = earlier.calls.iter().find(|call| call.prev == miss.prev);
        // A call that only moved was moved by the call that it last waited for; an older pair is another matter.
        let trigger = miss.waits_for.as_ref().and_then(|waits| waits.iter().last());
        let has_rival = self.is_moved() && displaced.is_some_and(|it| it.label != miss.label);
        if let Some((slow, fast)) = out_of_order(self.journal, resumed, miss)
            && (!has_rival || trigger.is_none_or(|it| it == slow.index || it == fast.index))
        {
            return Some(Pair::finishing(resumed, slow, fast));
        }
        let displaced = displaced.filter(|it| it.label != miss.label || it.site != miss.site)?;
        Some(Pair {
            calls: [(resumed, miss), (earlier, displaced)],
            event: format!("\"{}\" is made first", displaced.label),
        })
    }

    fn finding(&self, lab: &Lab<'_>, scenario: &Scenario, answers_are_equal: bool) -> Option<Finding> {
        let Self { earlier, resumed, miss, lost, .. } = *self;
        // Where calls of one chain only change places, the journal shows which.
        let shares_a_chain = |pair: &Pair<'_>| !lab.rules.lanes || pair.calls[0].1.lane == pair.calls[1].1.lane;
        let likely = self.likely_pair();
        let only_moved = self.is_moved() && likely.as_ref().is_some_and(shares_a_chain);
        let proven = if only_moved { None } else { racers::by_experiment(lab, scenario, [resumed, earlier], miss) };
        let pair = match &proven {
            Some((trace, [slow, fast])) => Pair::finishing(trace, &trace[*slow], &trace[*fast]),
            None => likely?,
        };
        let (how, fix) = match (only_moved, lab.rules.lanes) {
            (true, true) => (
                "in another order",
                "Give each branch its own slot in parallel() or pipeline(), and go on from the array that it returns. Branches of Promise.all share one chain of keys.",
            ),
            (true, false) => (
                "in another order",
                "This release keys all calls in the order made. Finish each stage with parallel() before the next begins, or move to a release that keys each slot by itself.",
            ),
            _ if answers_are_equal => (
                "in place of another",
                "The first branch to finish claims what both found. Collect the answers with parallel() first, and drop repeats from the array that it returns.",
            ),
            _ => (
                if self.is_moved() { "in another place" } else { "with another prompt" },
                "Build prompts from the array that parallel() or pipeline() returns, not from state that the branches change as they finish.",
            ),
        };
        let [(_, first), (_, second)] = pair.calls;
        let message = format!(
            "\"{}\" and \"{}\" race: if {}{}, a resume makes {} {how} and misses, losing {}",
            first.label,
            second.label,
            if answers_are_equal && !only_moved { "both name the same thing and " } else { "" },
            pair.event,
            title(miss),
            finished_calls(lost)
        );
        let mut finding =
            Finding::new(Rule::OrderDependent, lab.place_of(resumed, miss), message, fix).seeded(scenario.seed);
        let places = pair.calls.map(|(trace, call)| lab.place_of(trace, call));
        finding = finding.caused_by(format!("{} {}", places[0].short(), places[1].short()));
        Some(places.into_iter().fold(finding, |finding, place| finding.also(place, "races")))
    }
}
