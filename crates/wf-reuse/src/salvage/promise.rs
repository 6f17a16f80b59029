//! What can be promised of a resume of the new run. Past the first live result a plan is a guess.

use rustc_hash::{FxHashMap, FxHashSet};
use serde::Serialize;
use wf_core::engine::{Lean, MAX_CALLS};
use wf_core::trace::{Basis, Ending, Site};
use wf_core::{Call, Key, Trace};

use super::judge::{Name, name_of};
use super::trials::{Answers, Trials};

/// How many orders are tried for a script with children or timers.
const ORDERS_TRIED: u64 = 24;
/// How often answers are drawn at random.
const ROUNDS: u64 = 6;
/// With more calls than this, they are not drawn at all unless the extremes made a difference.
const LARGE_PLAN: usize = 300;
const FEW_ITEMS: u64 = 3;
const MANY_ITEMS: u64 = 7;

/// How many calls a resume runs live.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct LiveCalls {
    /// Those that start before any live result is known.
    pub certain: usize,
    /// If the live calls answer as they did before, and the timing is as planned.
    pub expected: usize,
    /// The same if every result that is not certain to be served is missed.
    pub if_unlucky: usize,
    /// The worst case, with every branch and retry that trials of the script found. `None` if what live calls answer
    /// sets how many more follow.
    pub at_most: Option<usize>,
}

/// How much of a plan is certain.
#[derive(Clone, Debug)]
pub struct Promise {
    /// By call: it is served whatever the live calls answer, and whenever they do.
    pub is_sure: Vec<bool>,
    /// In the orders that were tried for that.
    most: Most,
}

/// A line of a script, in one lane of each fan-out around it.
type Spot = (Option<(String, u32)>, Vec<usize>);

impl Promise {
    pub(super) fn of(plan: &Trace, trials: &Trials<'_>) -> Self {
        let mut is_sure: Vec<bool> =
            plan.calls.iter().map(|call| call.is_cached() && call.basis == Basis::Script).collect();
        let mut most = Most::default();
        most.take(plan);
        if plan.scripts.len() > 1 || plan.used_timers {
            for seed in 0..ORDERS_TRIED {
                let trial = trials.run(Answers::AsPlanned, seed);
                most.take(&trial);
                let served = served_keys(&trial);
                let is_missed = |call: &Call| is_sure[call.index.offset()] && !served.contains(&call.key);
                // Other orders are possible too, and a key hangs on all that came before it.
                if let Some(first) = plan.calls.iter().position(is_missed) {
                    is_sure[first..].fill(false);
                }
            }
        }
        Self { is_sure, most }
    }

    pub(super) fn live_calls(&self, plan: &Trace, trials: &Trials<'_>) -> LiveCalls {
        let most = self.most.clone();
        let sure = self.is_sure.iter().filter(|is_sure| **is_sure).count();
        let counts = plan.counts();
        let if_unlucky = counts.live + counts.cached - sure;
        let most_calls =
            if if_unlucky == 0 { Some(most.total()) } else { most.with_other_answers(trials, plan.calls.len()) };
        LiveCalls {
            certain: plan.live_calls().filter(|call| call.basis == Basis::Script).count(),
            expected: counts.live,
            if_unlucky,
            at_most: most_calls.map(|calls| calls - sure),
        }
    }
}

/// The most calls that any trial made at each spot.
#[derive(Clone, Debug, Default)]
struct Most {
    by_spot: FxHashMap<Spot, usize>,
    /// A trial ran into the cap on calls or another limit.
    is_endless: bool,
}

impl Most {
    fn take(&mut self, trace: &Trace) {
        let mut counts = FxHashMap::<Spot, usize>::default();
        for call in &trace.calls {
            let line = |site: Site| (trace.scripts[site.script].file_name().to_string(), site.line);
            *counts.entry((call.site.map(line), trace.lane_path(call.lane))).or_default() += 1;
        }
        for (spot, count) in counts {
            let most = self.by_spot.entry(spot).or_default();
            *most = count.max(*most);
        }
        self.is_endless |= matches!(trace.ending, Ending::Aborted(_)) || trace.calls.len() >= MAX_CALLS;
    }

    fn total(&self) -> usize {
        self.by_spot.values().sum()
    }

    /// Runs a trial, and says how many calls it made. `None` if there was no end to them.
    fn try_out(&mut self, trials: &Trials<'_>, answers: Answers, seed: u64) -> Option<usize> {
        let trace = trials.run(answers, seed);
        self.take(&trace);
        (!self.is_endless).then_some(trace.calls.len())
    }

    /// `None` if longer lists lead to more calls than shorter ones do.
    fn try_lists(&mut self, trials: &Trials<'_>, lean: Lean, items: u64, planned: usize) -> Option<()> {
        let many = self.try_out(trials, Answers::MadeUp { items, lean }, items)?;
        if many != planned && many > self.try_out(trials, Answers::MadeUp { items: FEW_ITEMS, lean }, items)? {
            return None;
        }
        Some(())
    }

    fn with_other_answers(mut self, trials: &Trials<'_>, planned: usize) -> Option<usize> {
        // Two lengths, since one may be that of a planned list.
        self.try_lists(trials, Lean::Low, MANY_ITEMS, planned)?;
        self.try_lists(trials, Lean::High, MANY_ITEMS + 1, planned)?;
        self.try_out(trials, Answers::Null { percent: 100 }, 0)?;
        self.try_out(trials, Answers::Throwing { percent: 100 }, 0)?;
        for round in 0..ROUNDS {
            // Where the calls vary at all, one trial of each kind will not have seen every branch.
            if self.total() == planned && (round > 0 || planned > LARGE_PLAN) {
                break;
            }
            self.try_lists(trials, Lean::Random, MANY_ITEMS + round, planned)?;
            for answers in [Answers::Reworded, Answers::Null { percent: 50 }, Answers::Throwing { percent: 30 }] {
                self.try_out(trials, answers, round)?;
            }
        }
        Some(self.total())
    }
}

fn served_keys(trace: &Trace) -> FxHashSet<Key> {
    trace.cached_calls().map(|call| call.key).collect()
}

/// The served calls of `plan` that miss if the live calls before them answer otherwise, or in another order.
pub(super) fn at_the_mercy_of_live_calls(plan: &Trace, trials: &Trials<'_>) -> FxHashSet<Name> {
    let made_up = Answers::MadeUp { items: 2, lean: Lean::Random };
    let mut lost = FxHashSet::default();
    for (seed, answers) in (0..).zip([Answers::Reworded, Answers::FirstReworded, made_up].repeat(2)) {
        let trial = trials.run(answers, seed);
        let served = served_keys(&trial);
        // A call that such answers keep from being made at all has not missed.
        let live: FxHashSet<&str> = trial.live_calls().map(|call| &*call.label).collect();
        let missed =
            |call: &&Call| call.basis == Basis::Projected && !served.contains(&call.key) && live.contains(&*call.label);
        lost.extend(plan.cached_calls().filter(missed).map(name_of));
    }
    lost
}
