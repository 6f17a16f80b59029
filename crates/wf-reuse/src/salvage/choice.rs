//! Which result to serve for a call that was paid for more than once.
//!
//! The newest is not always worth most. If a resume ran a step again and was then stopped, all that followed from the
//! step's first result is still there, and nothing follows from its second.

use rustc_hash::FxHashMap;
use wf_core::{Call, Run, Trace};

use super::stock::{AnswerId, Era, Held, Stock};

/// How many earlier launches are each tried as a whole.
const LAUNCHES_TRIED: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Choice {
    Newest,
    /// For each call, the result that most other work waited for.
    MostBuiltOn,
    /// The results that the calls had when this launch ended.
    AsOf(Era),
}

/// What running a call again would take, in tokens, by its label.
pub(super) struct Worth<'h>(FxHashMap<&'h str, u64>);

impl<'h> Worth<'h> {
    /// `runs` hold the transcripts.
    pub fn of(stock: &Stock<'h>, runs: &[&Run]) -> Self {
        let mut by_label = FxHashMap::default();
        for answer in stock.answers.iter().filter(|answer| !answer.is_failure) {
            let closing = runs.iter().find_map(|run| run.closing(answer.call.agent.as_ref()?));
            by_label.insert(&*answer.call.label, closing.map_or(0, |closing| closing.usage.tokens().total()));
        }
        Self(by_label)
    }

    fn of_call(&self, call: &Call) -> u64 {
        self.0.get(&*call.label).copied().unwrap_or(0).max(1)
    }

    pub fn served_in(&self, trace: &Trace) -> u64 {
        trace.cached_calls().map(|call| self.of_call(call)).fold(0, u64::saturating_add)
    }
}

impl Stock<'_> {
    /// Those besides [`Choice::Newest`] that could make a difference.
    pub fn other_choices(&self) -> Vec<Choice> {
        let replaced = self.past_calls.iter().flat_map(|past_call| past_call.held.iter().skip(1));
        let mut eras: Vec<Era> = replaced.map(|held| Era(held.era.0.saturating_sub(1))).collect();
        eras.sort_unstable();
        eras.dedup();
        let whole_launches = eras.iter().rev().take(LAUNCHES_TRIED).copied().map(Choice::AsOf);
        if eras.is_empty() { Vec::new() } else { whole_launches.chain([Choice::MostBuiltOn]).collect() }
    }

    pub fn choose(&mut self, choice: Choice, worth: &Worth<'_>) {
        let built_on = if choice == Choice::MostBuiltOn { self.built_on(worth) } else { FxHashMap::default() };
        for past_call in self.past_calls.iter_mut().filter(|past_call| past_call.held.len() > 1) {
            let chosen: Option<&Held> = match choice {
                Choice::Newest => past_call.held.last(),
                Choice::MostBuiltOn => past_call.held.iter().max_by_key(|held| built_on.get(&held.result)),
                Choice::AsOf(era) => past_call.held.iter().rfind(|held| held.era <= era).or(past_call.held.first()),
            };
            if let Some(held) = chosen.copied() {
                past_call.choose(held);
            }
        }
    }

    fn built_on(&self, worth: &Worth<'_>) -> FxHashMap<AnswerId, u64> {
        let mut built_on = FxHashMap::<AnswerId, u64>::default();
        for past_call in self.past_calls.iter().filter(|past_call| past_call.result.is_some()) {
            for waited in past_call.waits.iter().flat_map(|waits| waits.iter()) {
                let sum = built_on.entry(*waited).or_default();
                *sum = sum.saturating_add(worth.of_call(past_call.call));
            }
        }
        built_on
    }
}
