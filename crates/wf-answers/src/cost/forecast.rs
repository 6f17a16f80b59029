//! The price of a launch that has not happened yet, and what it may do a second time.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde::Serialize;
use wf_core::files::transcript::Effect;
use wf_core::{CallIndex, History, Trace};
use wf_cost::estimate::{Basis, CallEstimate, Part, Work};
use wf_cost::{Estimate, Range, SideEffects};
use wf_diff::{Counterparts, Explanation};

use super::SpendingLimits;
use crate::{Caveat, Caveats, Wfx};

/// The price of a launch that has not happened yet.
#[derive(Clone, Debug, Serialize)]
pub struct Forecast {
    /// Of all its live calls.
    #[serde(flatten)]
    pub total: Range,
    /// How many calls the journal serves.
    pub cached_calls: usize,
    /// The calls that had finished before.
    pub paid_again: Part,
    /// Those of them whose input is known to be the same.
    pub avoidable: Part,
    /// The calls that have never finished.
    pub new: Part,
    /// The calls that come after a live result, which may lead elsewhere.
    pub projected: Part,
    /// Finished calls beyond where the stand-in results lead. They count as paid again and as projected.
    pub unreached: Part,
    /// In the order of each phase's first call.
    pub phases: Vec<PhaseForecast>,
    /// In the order made.
    pub live_calls: Vec<ForecastCall>,
    /// The live calls that are priced alike, those that are paid again first.
    #[serde(skip)]
    pub groups: Vec<ForecastGroup>,
    /// Whether some of [`Self::new`] were tried before, and left no result.
    #[serde(skip)]
    pub has_retries: bool,
    /// What the live calls changed when they ran before, the most troublesome first.
    pub side_effects: Vec<RepeatedEffects>,
    /// How it fails each limit that it fails, as sentences.
    pub over_limit: Vec<String>,
    #[serde(skip)]
    has_limits: bool,
    #[serde(skip)]
    unpriced_models: BTreeSet<Arc<str>>,
}

/// The live calls of one phase.
#[derive(Clone, Debug, Serialize)]
pub struct PhaseForecast {
    /// `None` for calls outside any phase.
    pub phase: Option<String>,
    /// Their number and price.
    #[serde(flatten)]
    pub part: Part,
}

/// One live call.
#[derive(Clone, Debug, Serialize)]
pub struct ForecastCall {
    /// Its label.
    pub label: Arc<str>,
    /// Its price, and where that is from.
    #[serde(flatten)]
    pub estimate: CallEstimate,
}

/// Live calls that are priced alike.
#[derive(Clone, Debug)]
pub struct ForecastGroup {
    /// Whether they had finished before.
    pub is_paid_again: bool,
    /// Where their figures come from.
    pub basis: Basis,
    /// Their usage was measured on another model than this, which they will use.
    pub repriced_as: Option<Arc<str>>,
    /// Their number and price.
    pub part: Part,
}

/// What a call that will run again changed when it ran before.
#[derive(Clone, Debug, Serialize)]
pub struct RepeatedEffects {
    /// The call.
    pub index: CallIndex,
    /// Its label.
    pub label: String,
    /// The most troublesome first; never empty.
    pub effects: Vec<Effect>,
}

impl Forecast {
    pub(crate) fn of_resume(
        wfx: &Wfx,
        history: &History<'_>,
        plan: &Trace,
        counterparts: &Counterparts<'_>,
        explanation: &Explanation,
        limits: SpendingLimits,
    ) -> Self {
        let estimate = Estimate::of_resume(history, plan, counterparts, Some(&wfx.store), &wfx.prices);
        let estimate = estimate.with_unreached(history.run, explanation, &wfx.prices);
        Self {
            side_effects: RepeatedEffects::of_plan(history, plan, counterparts),
            has_retries: explanation.counts.retried > 0,
            ..Self::new(plan, estimate, limits)
        }
    }

    pub(crate) fn new(plan: &Trace, estimate: Estimate, limits: SpendingLimits) -> Self {
        let with_unreached = |part: Part, range| Part { calls: part.calls + estimate.unreached.calls, range };
        let phases = estimate.phases(plan).into_iter().map(|each| PhaseForecast {
            phase: each.phase.map(str::to_owned),
            part: Part { calls: each.calls, range: each.range },
        });
        let live_call =
            |call: &CallEstimate| ForecastCall { label: plan[call.index].label.clone(), estimate: call.clone() };
        Self {
            total: estimate.total(),
            cached_calls: plan.counts().cached,
            paid_again: with_unreached(estimate.part(|call| call.work != Work::New), estimate.paid_again()),
            avoidable: estimate.part(|call| call.work == Work::Avoidable),
            new: estimate.part(|call| call.work == Work::New),
            projected: with_unreached(estimate.part(|call| call.projected), estimate.projected()),
            unreached: estimate.unreached,
            phases: phases.collect(),
            live_calls: estimate.calls.iter().map(live_call).collect(),
            groups: ForecastGroup::all(&estimate.calls),
            has_retries: false,
            side_effects: Vec::new(),
            over_limit: limits.breaches(&estimate.total().expected),
            has_limits: limits.are_set(),
            unpriced_models: estimate.unpriced_models,
        }
    }

    /// `None` if no limit is set. Someone who sets one has said what counts as too much, so then it alone decides.
    pub(crate) fn passes_a_limit(&self) -> Option<bool> {
        self.has_limits.then_some(!self.over_limit.is_empty())
    }

    pub(crate) fn add_notes(&self, caveats: &mut Caveats) {
        caveats.note_cost(&self.total.expected, &self.unpriced_models);
        if self.groups.iter().any(|group| group.basis == Basis::Typical) {
            caveats.note(Caveat::NoUsageToGoBy);
        }
    }
}

impl ForecastGroup {
    fn all(calls: &[CallEstimate]) -> Vec<Self> {
        let mut ranges = BTreeMap::<_, Vec<Range>>::new();
        for call in calls {
            ranges.entry((call.work == Work::New, call.basis, call.repriced_as.clone())).or_default().push(call.range);
        }
        let mut groups = Vec::new();
        for ((is_new, basis, repriced_as), ranges) in ranges {
            let part = Part { calls: ranges.len(), range: ranges.into_iter().sum() };
            groups.push(Self { is_paid_again: !is_new, basis, repriced_as, part });
        }
        groups
    }
}

impl RepeatedEffects {
    pub(crate) fn of_plan(history: &History<'_>, plan: &Trace, counterparts: &Counterparts<'_>) -> Vec<Self> {
        let owned = |call: SideEffects<'_>| Self {
            index: call.index,
            label: call.label.to_owned(),
            effects: call.effects.into_iter().cloned().collect(),
        };
        SideEffects::of_plan(history.run, plan, counterparts).into_iter().map(owned).collect()
    }
}
