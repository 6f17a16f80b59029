//! What the live calls of a plan will cost.
//!
//! | File | Job |
//! |---|---|
//! | `evidence` | Calls that ran before, from a run, from earlier runs, or from anywhere else |
//! | `siblings` | Which of those are like a call that has not finished before |
//! | `estimator` | From those calls' usage to a range |
//!
//! With a run, use [`Estimate::of_resume`]. Without one, fill in the [`Evidence`]:
//!
//! ```
//! use wf_core::engine::{Engine, NoCache, Stub, VirtualTime};
//! use wf_core::usage::Speed;
//! use wf_core::{Rules, Script, Tokens, Usage};
//! use wf_cost::{Estimate, Evidence, Prices, Sample};
//!
//! let script = Script::new(
//!     "export const meta = { name: 'demo', description: 'Demo' }
//!      for (const file of ['a', 'b']) await agent(`Review ${file}.`)",
//! );
//! let plan = Engine::new(Rules::newest()).run(&script, None, &mut NoCache, &mut Stub::new(7), &mut VirtualTime);
//! let mut usage = Usage::default();
//! usage.add_request(&"claude-opus-5-6".into(), Speed::Standard, Tokens { output: 900, ..Tokens::default() });
//!
//! let mut evidence = Evidence::default();
//! evidence.add_own(&plan.calls[0], Sample::stored(&plan.calls[0], &usage), true);
//! let estimate = Estimate::of(&plan, &evidence, &Prices::builtin());
//! assert_eq!(estimate.paid_again().expected.total_tokens(), 900);
//! assert_eq!(estimate.total().expected.total_tokens(), 1800);
//! ```

mod estimator;
mod evidence;
mod siblings;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;
use std::iter::Sum;
use std::sync::Arc;

use serde::Serialize;
use wf_core::files::Store;
use wf_core::{CallIndex, History, Run, Trace};
use wf_diff::{Counterparts, Explanation};

pub use estimator::typical_call;
pub use evidence::{Evidence, Sample, runs_named};

use crate::{Cost, Prices};

#[derive(Clone, Debug, Default)]
pub struct Estimate {
    /// The live calls, in the order made.
    pub calls: Vec<CallEstimate>,
    /// For finished calls that lie beyond where the plan's stand-in results lead. They count as paid again and projected.
    pub unreached: Part,
    pub unpriced_models: BTreeSet<Arc<str>>,
}

#[derive(Clone, Debug, Serialize)]
pub struct CallEstimate {
    pub index: CallIndex,
    pub work: Work,
    pub basis: Basis,
    /// The script makes it only after a stand-in result, so it may turn out otherwise.
    pub projected: bool,
    /// Its usage was measured on another model.
    pub repriced_as: Option<Arc<str>>,
    #[serde(flatten)]
    pub range: Range,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Work {
    /// It finished before with the very same input.
    Avoidable,
    /// It finished before, with an input that differs or may differ.
    Changed,
    /// It never finished before.
    New,
}

/// Where a call's figure comes from, the best first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Basis {
    OwnAttempt,
    Siblings,
    EarlierRuns,
    /// Calls of the workflow that are like it only in their options, if at all.
    OtherCalls,
    /// Nothing was measured: see [`typical_call`].
    Typical,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Range {
    #[serde(rename = "estimate")]
    pub expected: Cost,
    pub low: Cost,
    pub high: Cost,
}

/// Some of the calls.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Part {
    pub calls: usize,
    #[serde(flatten)]
    pub range: Range,
}

#[derive(Clone, Copy, Debug, Serialize)]
pub struct PhaseEstimate<'t> {
    pub phase: Option<&'t str>,
    pub calls: usize,
    #[serde(flatten)]
    pub range: Range,
}

impl Estimate {
    /// Reads only the transcripts that it prices from. Other runs in `store` are opened only for a call with no
    /// siblings; with `None`, never.
    pub fn of_resume(
        history: &History<'_>,
        plan: &Trace,
        counterparts: &Counterparts<'_>,
        store: Option<&Store>,
        prices: &Prices,
    ) -> Self {
        if plan.first_miss().is_none() {
            return Self::default();
        }
        let mut evidence = Evidence::of_resume(history, plan, counterparts);
        if let Some(store) = store {
            evidence.look_in_earlier_runs(store, Some(history.run.id()), &history.settings);
        }
        Self::of(plan, &evidence, prices)
    }

    pub fn of(plan: &Trace, evidence: &Evidence<'_>, prices: &Prices) -> Self {
        estimator::estimate(plan, evidence, prices)
    }

    /// Without this, a script that a stand-in throws off looks cheaper than it will be.
    pub fn with_unreached(mut self, run: &Run, explanation: &Explanation, prices: &Prices) -> Self {
        let agents = &explanation.unreached_agents;
        let range = estimator::range_of(&[Cost::of_agents(run, agents, prices)], Basis::OwnAttempt);
        self.unreached = Part { calls: agents.len(), range: Range { low: Cost::default(), ..range } };
        let usages = agents.iter().filter_map(|agent| Some(&run.closing(agent)?.usage));
        self.unpriced_models.extend(usages.flat_map(|usage| prices.unpriced_models(usage)).cloned());
        self
    }

    /// Of [`Self::calls`] alone.
    pub fn part(&self, counts: impl Fn(&CallEstimate) -> bool) -> Part {
        let calls = || self.calls.iter().filter(|call| counts(call));
        Part { calls: calls().count(), range: calls().map(|call| call.range).sum() }
    }

    fn and_unreached(&self, part: Part) -> Range {
        [part.range, self.unreached.range].into_iter().sum()
    }

    pub fn total(&self) -> Range {
        self.and_unreached(self.part(|_| true))
    }

    pub fn paid_again(&self) -> Range {
        self.and_unreached(self.part(|call| call.work != Work::New))
    }

    /// The part of [`Self::paid_again`] whose input is known to be identical.
    pub fn avoidable(&self) -> Range {
        self.part(|call| call.work == Work::Avoidable).range
    }

    pub fn projected(&self) -> Range {
        self.and_unreached(self.part(|call| call.projected))
    }

    /// `None` for a cached call.
    pub fn call(&self, index: CallIndex) -> Option<&CallEstimate> {
        self.calls.binary_search_by_key(&index, |call| call.index).ok().map(|offset| &self.calls[offset])
    }

    pub fn phases<'t>(&self, plan: &'t Trace) -> Vec<PhaseEstimate<'t>> {
        let phases = crate::by_phase(&self.calls, |call| &plan[call.index]).into_iter();
        let sum = |calls: &[&CallEstimate]| calls.iter().map(|call| call.range).sum();
        phases.map(|(phase, calls)| PhaseEstimate { phase, calls: calls.len(), range: sum(&calls) }).collect()
    }
}

/// The ends add up in full, because what makes one agent dearer tends to make them all dearer.
impl Sum for Range {
    fn sum<I: Iterator<Item = Self>>(ranges: I) -> Self {
        ranges.fold(Self::default(), |sum, range| Self {
            expected: sum.expected + range.expected,
            low: sum.low + range.low,
            high: sum.high + range.high,
        })
    }
}
