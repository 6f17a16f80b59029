//! The price of a launch that has not happened yet, and what it may do a second time.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde::Serialize;
use wf_core::files::transcript::Effect;
use wf_core::models::{Chooser, Model};
use wf_core::{CallIndex, History, Trace};
use wf_cost::estimate::{Basis, CallEstimate, Part, RANGE_PERCENT, Work};
use wf_cost::{Estimate, Grouping, Range, SideEffects};
use wf_diff::Counterparts;

use super::breakdown::share_of;
use super::{CallCount, CostCaveat, Terms, in_order_of_first};
use crate::Caveats;

/// The price of a launch that has not happened yet.
#[derive(Clone, Debug, Serialize)]
pub struct Forecast {
    /// Of all its live calls.
    #[serde(flatten)]
    pub total: Range,
    /// How often a range is meant to hold, in percent.
    pub range_percent: u8,
    /// Where other models were asked about: the price with the script's own.
    pub with_own_models: Option<Range>,
    /// How many live calls there may be. `None` if no result decides that, or they were not counted.
    pub count: Option<CallCount>,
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
    /// Each model, apart for each way that it is chosen, in the order of first use.
    pub models: Vec<ModelForecast>,
    /// The share, from 0 to 1, of calls that name no model and so take the session's.
    pub inherited_share: f64,
    /// In the order of each phase's first call.
    pub phases: Vec<PhaseForecast>,
    /// The grouping that was asked for.
    pub by: Option<Grouping>,
    /// Its groups, the dearest first.
    #[serde(rename = "groups")]
    pub named_groups: Vec<NamedForecast>,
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
    #[serde(skip)]
    pub(super) notes: Vec<CostCaveat>,
}

/// The live calls on one model.
#[derive(Clone, Debug, Serialize)]
pub struct ModelForecast {
    /// The model, and what chose it.
    #[serde(flatten)]
    pub model: Model,
    /// Their number and price.
    #[serde(flatten)]
    pub part: Part,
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

/// The live calls of one model, phase, workflow or call site.
#[derive(Clone, Debug, Serialize)]
pub struct NamedForecast {
    /// `None` for calls that have no phase, or whose line is not known.
    pub name: Option<String>,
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
    pub(super) fn new(plan: &Trace, estimate: &Estimate, terms: &Terms) -> Self {
        let part = |counts: fn(&CallEstimate) -> bool| Part::of(estimate.all_calls().filter(|call| counts(call)));
        let total = estimate.total();
        let models = in_order_of_first(estimate.all_calls(), |call| call.model.clone());
        let phases = in_order_of_first(&estimate.calls, |call| plan[call.index].phase.as_deref().map(str::to_owned));
        let live_call =
            |call: &CallEstimate| ForecastCall { label: plan[call.index].label.clone(), estimate: call.clone() };
        let mut notes = terms.notes_on_count();
        if estimate.all_calls().any(|call| call.basis == Basis::Typical) {
            notes.push(CostCaveat::PublicFigures);
        }
        Self {
            total,
            range_percent: RANGE_PERCENT,
            with_own_models: None,
            count: None,
            cached_calls: plan.counts().cached,
            paid_again: part(|call| call.work != Work::New),
            avoidable: part(|call| call.work == Work::Avoidable),
            new: part(|call| call.work == Work::New),
            projected: part(|call| call.projected),
            unreached: Part::of(&estimate.unreached),
            models: models.into_iter().map(|(model, calls)| ModelForecast { model, part: Part::of(calls) }).collect(),
            inherited_share: share_of(
                &part(|call| call.model.chosen_by == Chooser::Session).range.expected,
                &total.expected,
            ),
            phases: phases.into_iter().map(|(phase, calls)| PhaseForecast { phase, part: Part::of(calls) }).collect(),
            by: terms.by,
            named_groups: terms.by.map(|by| NamedForecast::all(by, plan, estimate)).unwrap_or_default(),
            live_calls: estimate.calls.iter().map(live_call).collect(),
            groups: ForecastGroup::all(&estimate.calls),
            has_retries: false,
            side_effects: Vec::new(),
            over_limit: terms.limits.breaches("the estimate", &total.expected),
            has_limits: terms.limits.are_set(),
            unpriced_models: estimate.unpriced_models.clone(),
            notes,
        }
    }

    /// `None` if no limit is set. Someone who sets one has said what counts as too much, so then it alone decides.
    pub(crate) fn passes_a_limit(&self) -> Option<bool> {
        self.has_limits.then_some(!self.over_limit.is_empty())
    }

    pub(crate) fn add_notes(&self, caveats: &mut Caveats) {
        caveats.note_cost(&self.total.expected, &self.unpriced_models);
        self.notes.iter().for_each(|note| caveats.note_money(note.clone()));
    }
}

impl NamedForecast {
    fn all(by: Grouping, plan: &Trace, estimate: &Estimate) -> Vec<Self> {
        let name = |call: &CallEstimate| match by {
            Grouping::Model => Some(call.model.id.to_string()),
            _ => by.name_for(&plan[call.index], plan),
        };
        let groups = in_order_of_first(&estimate.calls, name).into_iter();
        let mut groups: Vec<_> = groups.map(|(name, calls)| Self { name, part: Part::of(calls) }).collect();
        groups.sort_by_key(|group| std::cmp::Reverse(group.part.range.expected.usd));
        groups
    }
}

impl ForecastGroup {
    fn all(calls: &[CallEstimate]) -> Vec<Self> {
        let mut alike = BTreeMap::<_, Vec<_>>::new();
        for call in calls {
            alike.entry((call.work == Work::New, call.basis, call.repriced_as.clone())).or_default().push(call);
        }
        let mut groups = Vec::new();
        for ((is_new, basis, repriced_as), calls) in alike {
            groups.push(Self { is_paid_again: !is_new, basis, repriced_as, part: Part::of(calls) });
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
