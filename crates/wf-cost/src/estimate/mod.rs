//! What the live calls of a plan will cost.
//!
//! | File | Job |
//! |---|---|
//! | `sample`, `evidence` | Calls that ran before, and all else that an estimate goes by |
//! | `precedents` | Finding what the user has run outside this run |
//! | `siblings` | Which of those are like a call that has not finished before |
//! | `prior` | The built-in figures, for when nothing has run |
//! | `estimator` | From those to a figure for each call |
//! | `interval` | The range around a sum of such figures |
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
mod interval;
mod precedents;
mod prior;
mod sample;
mod siblings;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;
use std::sync::Arc;

use serde::Serialize;
use wf_core::files::Store;
use wf_core::models::{Model, Models};
use wf_core::{CallIndex, History, Trace};
use wf_diff::Counterparts;

pub use evidence::{Evidence, ModelChange};
pub use interval::RANGE_PERCENT;
pub use precedents::Precedents;
pub use prior::typical_call;
pub use sample::Sample;

use crate::{Cost, Prices};

/// What each live call of a plan will cost.
#[derive(Clone, Debug, Default)]
pub struct Estimate {
    /// The live calls, in the order made.
    pub calls: Vec<CallEstimate>,
    /// Those of [`Evidence::add_unreached`]. They count as paid again and as projected, and their indexes are not the plan's.
    pub unreached: Vec<CallEstimate>,
    /// The models that the dollars leave out.
    pub unpriced_models: BTreeSet<Arc<str>>,
}

/// What one call will cost.
#[derive(Clone, Debug, Serialize)]
pub struct CallEstimate {
    /// Its place in the plan.
    pub index: CallIndex,
    /// Whether it finished before.
    pub work: Work,
    /// Where its figure comes from.
    pub basis: Basis,
    /// The script makes it only after a stand-in result, so it may turn out otherwise.
    pub projected: bool,
    /// Its model, if its usage was measured on another.
    pub repriced_as: Option<Arc<str>>,
    /// The model that it will run on.
    #[serde(flatten)]
    pub model: Model,
    /// Of this call alone. Ranges do not add up: ask [`Part::of`].
    #[serde(flatten)]
    pub range: Range,
    #[serde(skip)]
    doubt: interval::Doubt,
}

/// Whether a live call finished before.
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
    /// The attempt that gave the call its result before.
    OwnAttempt,
    /// Calls of this run with the same line, label stem or phase.
    Siblings,
    /// Such calls in earlier runs of the workflow.
    EarlierRuns,
    /// Such calls in a fixture of the script.
    Fixture,
    /// Calls of the workflow that are like it only in their options, if at all.
    OtherCalls,
    /// The user's other workflows and subagents.
    OtherWork,
    /// The built-in figures.
    Typical,
}

/// An expected cost, and an interval that is meant to hold the real one in [`RANGE_PERCENT`] of launches.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Range {
    /// The mean.
    #[serde(rename = "estimate")]
    pub expected: Cost,
    /// One launch in twenty costs less.
    pub low: Cost,
    /// One launch in twenty costs more.
    pub high: Cost,
}

/// Some of the calls.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Part {
    /// How many.
    pub calls: usize,
    /// What they cost together.
    #[serde(flatten)]
    pub range: Range,
}

impl Part {
    /// For calls of one estimate.
    pub fn of<'a>(calls: impl IntoIterator<Item = &'a CallEstimate>) -> Self {
        let calls: Vec<_> = calls.into_iter().collect();
        Self { calls: calls.len(), range: interval::range_of_sum(&calls) }
    }
}

impl Estimate {
    /// For a resume by the client of the run's session. It reads only the transcripts that it prices from. Other runs
    /// in `store` are opened only for a call with no siblings; with `None`, never.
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
        let run = history.run;
        let precedents =
            store.map(|store| Precedents::new(store.clone(), Some(run.id().clone()), history.settings.limits));
        let client = run.session_client.unwrap_or(history.last().client);
        let mut evidence = Evidence::of_resume(history, plan, counterparts, client);
        evidence.use_models(Models::for_resume(history, client));
        evidence.precedents = precedents.as_ref();
        Self::of(plan, &evidence, prices)
    }

    /// For any plan.
    pub fn of(plan: &Trace, evidence: &Evidence<'_>, prices: &Prices) -> Self {
        estimator::estimate(plan, evidence, prices)
    }

    /// Of [`Self::calls`] alone.
    pub fn part(&self, counts: impl Fn(&CallEstimate) -> bool) -> Part {
        Part::of(self.calls.iter().filter(|call| counts(call)))
    }

    /// The live calls, then the unreached ones.
    pub fn all_calls(&self) -> impl Iterator<Item = &CallEstimate> {
        self.calls.iter().chain(&self.unreached)
    }

    /// Of the whole launch.
    pub fn total(&self) -> Range {
        Part::of(self.all_calls()).range
    }

    /// Of the calls that had finished before.
    pub fn paid_again(&self) -> Range {
        Part::of(self.all_calls().filter(|call| call.work != Work::New)).range
    }

    /// `None` for a cached call.
    pub fn call(&self, index: CallIndex) -> Option<&CallEstimate> {
        self.calls.binary_search_by_key(&index, |call| call.index).ok().map(|offset| &self.calls[offset])
    }
}
