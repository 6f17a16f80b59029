//! Races that the client leaves to chance, and that no file records.
//!
//! The journal orders the results of live calls. It does not say where failures, timers, the starts of fan-outs, the loads of
//! children and cached results fell among them. The keys do, so other orders are tried until the keys agree.

use rustc_hash::FxHashSet;

use crate::engine::{Moment, Reply, Schedule, Task};
use crate::{Call, Millis};

/// Tasks that are due further apart than this do not race.
const WINDOW: Millis = Millis(1_000);
/// How far down the queue a task can come from.
const QUEUE_REACH: usize = 8;
/// How many of the latest chances are tried, back from where a run went wrong.
const CHANCES_TRIED: usize = 48;
/// The search gives up after this many runs that get no further.
const PATIENCE: usize = 200;
/// The most calls that one search makes, over all its runs.
const MAX_CALLS: usize = 30_000;

/// Task number `task` is the one at `position` in the queue, instead of the first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Swap {
    pub task: usize,
    position: usize,
}

/// Another schedule's order but for some swaps. It notes every swap that could have happened.
pub(super) struct Racing<'a, S> {
    base: S,
    swaps: &'a [Swap],
    /// The ranks of the live results whose place among the others may be wrong.
    loose_ranks: &'a FxHashSet<usize>,
    pub chances: Vec<Swap>,
}

impl<'a, S> Racing<'a, S> {
    pub fn new(base: S, swaps: &'a [Swap], loose_ranks: &'a FxHashSet<usize>) -> Self {
        Self { base, swaps, loose_ranks, chances: Vec::new() }
    }
}

impl<S: Schedule> Schedule for Racing<'_, S> {
    fn finish(&mut self, call: &Call, reply: &Reply, now: Millis) -> Moment {
        self.base.finish(call, reply, now)
    }

    fn pick(&mut self, task: usize, pending: &mut dyn Iterator<Item = (Moment, Task)>) -> usize {
        let Some((first_due, first)) = pending.next() else { return 0 };
        let is_firm = |due: Moment, kind| kind == Task::LiveResult && !self.loose_ranks.contains(&due.rank);
        let (mut passed_soon, mut passed_result) = (first == Task::Soon, is_firm(first_due, first));
        for (position, (due, kind)) in
            (1..QUEUE_REACH).zip(pending.take_while(|(due, _)| due.at <= first_due.at + WINDOW))
        {
            let can_overtake = match kind {
                Task::Soon => !std::mem::replace(&mut passed_soon, true),
                Task::LiveResult if is_firm(due, kind) => !std::mem::replace(&mut passed_result, true),
                _ => true,
            };
            self.chances.extend(can_overtake.then_some(Swap { task, position }));
        }
        self.swaps.iter().find(|swap| swap.task == task).map_or(0, |swap| swap.position)
    }
}

/// One run of a script under some swaps.
pub(super) trait Contender {
    /// How far it agreed with the recording. More is better.
    fn progress(&self) -> usize;
    /// The chances that came before it went wrong, in order. None if it did not, or if no race can be to blame.
    fn chances(&self) -> &[Swap];
    fn calls(&self) -> usize;
}

/// The run that gets furthest. It goes on from the best run so far, and where no one swap helps, from those that tie.
pub(super) fn search<H: Contender>(first: H, mut run: impl FnMut(&[Swap]) -> H) -> H {
    let mut calls_left = MAX_CALLS;
    let (mut best, mut best_swaps) = (first, Vec::new());
    'further: loop {
        let mut tried = vec![best_swaps.clone()];
        let mut untried = std::collections::VecDeque::from(variations(&best_swaps, best.chances()));
        while let Some(swaps) = untried.pop_front() {
            if tried.contains(&swaps) {
                continue;
            }
            let Some(left) = calls_left.checked_sub(best.calls()).filter(|_| tried.len() <= PATIENCE) else { break };
            calls_left = left;
            let contender = run(&swaps);
            if contender.progress() > best.progress() {
                (best, best_swaps) = (contender, swaps);
                continue 'further;
            }
            if contender.progress() == best.progress() {
                untried.extend(variations(&swaps, contender.chances()));
            }
            tried.push(swaps);
        }
        return best;
    }
}

/// For each chance, the latest first: that swap, after those that came before it.
fn variations(swaps: &[Swap], chances: &[Swap]) -> Vec<Vec<Swap>> {
    let with = |chance: &Swap| swaps.iter().filter(|swap| swap.task < chance.task).chain([chance]).copied().collect();
    chances.iter().rev().take(CHANCES_TRIED).map(with).collect()
}

/// The two ends of what a resume can meet. A prediction that holds at both is not left to chance.
#[derive(Clone, Copy)]
pub(super) enum Luck {
    /// Children load before anything else happens, the last one first, and live calls take a quarter of their time.
    Quick,
    /// Children load once nothing else is due, and live calls take four times as long.
    Slow,
}

impl Schedule for Luck {
    fn finish(&mut self, call: &Call, reply: &Reply, now: Millis) -> Moment {
        let duration = match self {
            Self::Quick => reply.duration.0 / 4,
            Self::Slow => reply.duration.0.saturating_mul(4),
        };
        Moment { at: now + Millis(duration), rank: call.index.offset() }
    }

    fn pick(&mut self, _: usize, pending: &mut dyn Iterator<Item = (Moment, Task)>) -> usize {
        let due = pending.take(QUEUE_REACH).take_while(|(_, task)| !matches!(task, Task::Timer | Task::LiveResult));
        let mut loads = due.map(|(_, task)| task == Task::FileRead).enumerate();
        let picked = match self {
            Self::Quick => loads.filter(|(_, is_load)| *is_load).last(),
            Self::Slow => loads.find(|(_, is_load)| !is_load),
        };
        picked.map_or(0, |(position, _)| position)
    }
}
