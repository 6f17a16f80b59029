//! Where the money went.

use std::collections::BTreeMap;
use std::ops::AddAssign;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use serde::Serialize;
use wf_core::models::{Chooser, ModelEnvironment, Models};
use wf_core::{Call, History, Trace, Usage};

use super::{Charge, Ledger};
use crate::estimate::ModelChange;
use crate::reprice::on_model;
use crate::{Cost, Prices};

/// What to add costs up by.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Grouping {
    /// The model of each request.
    Model,
    /// The phase of each call.
    Phase,
    /// The `meta.name` of the script that was launched.
    Workflow,
    /// The line that made each call.
    CallSite,
}

/// What some agents spent.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Share {
    /// How many made a request.
    pub agents: usize,
    /// As it was.
    pub spent: Cost,
    /// The same tokens on the models that were asked about. With no such change, it is `spent`.
    pub with_changed_models: Cost,
}

/// Where the money of one or more runs went.
#[derive(Clone, Debug, Default)]
pub struct Spending {
    /// Of every agent.
    pub total: Share,
    /// By name. `None` is for calls that have no phase, or whose line or workflow is not known.
    pub groups: BTreeMap<Option<String>, Share>,
    /// The part that was spent by calls which name no model, and so took the session's.
    pub inherited: Cost,
    /// The part that went to writing prompts to a cache that was empty or had expired.
    pub cold_caches: Cost,
}

impl Grouping {
    /// The name of a call's group. Not for [`Self::Model`], since one call may use several.
    pub fn name_for(self, call: &Call, trace: &Trace) -> Option<String> {
        match self {
            Self::Model => None,
            Self::Phase => call.phase.as_deref().map(str::to_owned),
            Self::Workflow => Some(trace.scripts.first()?.meta()?.name.clone()),
            Self::CallSite => call.site.map(|site| trace.place_of(site)),
        }
    }
}

impl Ledger {
    /// What was spent on each model, the dearest first.
    pub fn by_model(&self, prices: &Prices) -> Vec<(Arc<str>, Cost)> {
        let mut costs = BTreeMap::<_, Cost>::new();
        for batch in self.launches.iter().flat_map(|launch| &launch.charges).flat_map(|it| &it.usage.batches) {
            *costs.entry(batch.model.clone()).or_default() += prices.cost_of_batch(batch);
        }
        let mut costs = Vec::from_iter(costs);
        costs.sort_by_key(|(_, cost)| std::cmp::Reverse((cost.usd, cost.total_tokens())));
        costs
    }

    /// This replays each launch that spent anything.
    pub fn spending(&self, history: &History<'_>, prices: &Prices, by: Grouping, change: ModelChange<'_>) -> Spending {
        let run = history.run;
        let client = run.session_client.unwrap_or(history.last().client);
        let (then, now) =
            (Models::read(&run.places, &ModelEnvironment::default(), client), Models::for_resume(history, client));
        let mut spending = Spending::default();
        for launch in self.launches.iter().filter(|launch| !launch.charges.is_empty()) {
            let trace = &history.launch(launch.launch).trace;
            let calls: FxHashMap<_, _> = trace.calls.iter().map(|call| (Some(call.key), call)).collect();
            for charge in &launch.charges {
                let call = calls.get(&charge.key).copied();
                let new_model = call.and_then(change).map(|name| now.named(&name));
                let changed = new_model.map(|model| on_model(&charge.usage, &model));
                let changed = changed.as_ref().unwrap_or(&charge.usage);
                let share = Share::of(charge, changed, prices);
                spending.total += share;
                spending.cold_caches += charge.cold;
                if call.is_some_and(|call| then.resolve(&call.options).chosen_by == Chooser::Session) {
                    spending.inherited += charge.cost;
                }
                match by {
                    Grouping::Model => spending.add_by_model(charge, changed, prices),
                    Grouping::Workflow => spending.add_to(run.name().map(str::to_owned), share),
                    _ => spending.add_to(call.and_then(|call| by.name_for(call, trace)), share),
                }
            }
        }
        spending
    }
}

impl Share {
    fn of(charge: &Charge, changed: &Usage, prices: &Prices) -> Self {
        let with_changed_models = Cost { is_lower_bound: charge.cost.is_lower_bound, ..prices.cost(changed) };
        Self { agents: usize::from(charge.served.is_none()), spent: charge.cost, with_changed_models }
    }
}

impl Spending {
    fn add_to(&mut self, name: Option<String>, share: Share) {
        if share.agents > 0 || share.spent != Cost::default() {
            *self.groups.entry(name).or_default() += share;
        }
    }

    fn add_by_model(&mut self, charge: &Charge, changed: &Usage, prices: &Prices) {
        let is_lower_bound = charge.cost.is_lower_bound;
        let mut by_model = BTreeMap::<&str, Share>::new();
        for (batch, changed) in charge.usage.batches.iter().zip(&changed.batches) {
            let share = by_model.entry(&batch.model).or_insert(Share { agents: 1, ..Share::default() });
            share.spent += Cost { is_lower_bound, ..prices.cost_of_batch(batch) };
            share.with_changed_models += Cost { is_lower_bound, ..prices.cost_of_batch(changed) };
        }
        if by_model.is_empty() && is_lower_bound {
            self.add_to(None, Share::of(charge, changed, prices));
        }
        for (model, share) in by_model {
            self.add_to((!model.is_empty()).then(|| model.to_owned()), share);
        }
    }
}

impl AddAssign for Share {
    fn add_assign(&mut self, other: Self) {
        self.agents += other.agents;
        self.spent += other.spent;
        self.with_changed_models += other.with_changed_models;
    }
}

impl AddAssign for Spending {
    fn add_assign(&mut self, other: Self) {
        self.total += other.total;
        self.inherited += other.inherited;
        self.cold_caches += other.cold_caches;
        other.groups.into_iter().for_each(|(name, share)| self.add_to(name, share));
    }
}
