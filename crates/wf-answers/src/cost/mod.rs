//! What was spent, and what will be.
//!
//! | File | Job |
//! |---|---|
//! | `run`, `script`, `all`, `backtest` | The four questions |
//! | `launches` | A run's ledger, by launch, phase and call |
//! | `breakdown` | Where the money went |
//! | `pricer`, `forecast` | The price of a launch that has not happened yet |
//! | `count` | How many calls it makes |
//! | `what_if` | Other models than the script names |
//! | `limits` | What counts as too much |
//! | `caveat` | What limits a figure |

mod all;
mod backtest;
mod breakdown;
mod caveat;
mod count;
mod forecast;
mod launches;
mod limits;
mod pricer;
mod run;
mod script;
mod what_if;

use std::hash::Hash;

use rustc_hash::FxHashMap;
use serde::Serialize;
use wf_check::count::{Assumption, Count};
use wf_core::Json;
use wf_core::files::RunSelector;
use wf_cost::{Grouping, Prices};

pub use all::{AllCosts, AllCostsQuestion, Blame, Reason, RunCostRow};
pub use backtest::{Backtest, Coverage};
pub use breakdown::{Breakdown, BreakdownGroup, Portion};
pub use caveat::CostCaveat;
pub use count::CallCount;
pub(crate) use count::args_it_needs;
pub use forecast::{
    Forecast, ForecastCall, ForecastGroup, ModelForecast, NamedForecast, PhaseForecast, RepeatedEffects,
};
pub use launches::{CallCost, LaunchCost, PhaseCost};
pub use limits::SpendingLimits;
pub use run::RunCost;
pub use script::ScriptCost;
pub use what_if::ModelRule;
use what_if::ModelRules;

use crate::NextLaunch;

/// Which run to price. The default is the project's newest.
#[derive(Clone, Debug, Default)]
pub struct CostQuestion {
    /// The run. With a launch, the ledger is as it stood after that one.
    pub run: RunSelector,
    /// How the next launch differs from the last.
    pub next: NextLaunch,
    /// If any is set, they alone decide the verdict.
    pub limits: SpendingLimits,
    /// Sizes for the lists and loops that decide how many calls there are.
    pub assumed: Vec<Assumption>,
    /// What to add the costs up by. A run then counts with those that it was salvaged from or into.
    pub by: Option<Grouping>,
    /// Other models to price calls on. Of two rules for one call, the later wins.
    pub models: Vec<ModelRule>,
}

/// The terms on which a launch is forecast.
#[derive(Debug, Default)]
pub(crate) struct Terms {
    limits: SpendingLimits,
    by: Option<Grouping>,
    models: ModelRules,
    assumed: Vec<Assumption>,
    /// Once the calls have been counted.
    count: Option<Count>,
    made_up_args: Option<Json>,
}

impl CostQuestion {
    /// It asks for costs by workflow and says nothing of any one run, so [`Wfx::cost_of_all`](crate::Wfx::cost_of_all)
    /// answers it.
    pub fn compares_workflows(&self) -> bool {
        let is_about_one_run = self.run != RunSelector::default() || self.asks_about_next();
        self.by == Some(Grouping::Workflow) && !is_about_one_run
    }

    fn asks_about_next(&self) -> bool {
        !self.next.is_empty() || self.limits.are_set() || !self.assumed.is_empty()
    }

    fn terms(&self) -> Terms {
        Terms { by: self.by, models: ModelRules::new(&self.models), ..Terms::new(self.limits, &self.assumed) }
    }
}

impl Terms {
    pub fn new(limits: SpendingLimits, assumed: &[Assumption]) -> Self {
        Self { limits, assumed: assumed.to_vec(), ..Self::default() }
    }
}

/// Where an answer's prices are from.
#[derive(Clone, Debug, Serialize)]
pub struct PriceList {
    /// The day on which they held.
    pub as_of: Option<String>,
    /// Where they were published.
    pub sources: Vec<String>,
}

impl PriceList {
    fn of(prices: &Prices) -> Self {
        Self { as_of: prices.as_of.clone(), sources: prices.sources.clone() }
    }
}

/// Groups in the order of each one's first item.
fn in_order_of_first<'a, T, K: Clone + Eq + Hash>(
    items: impl IntoIterator<Item = &'a T>,
    key: impl Fn(&T) -> K,
) -> Vec<(K, Vec<&'a T>)> {
    let (mut groups, mut offsets) = (Vec::new(), FxHashMap::default());
    for item in items {
        let offset = *offsets.entry(key(item)).or_insert(groups.len());
        if offset == groups.len() {
            groups.push((key(item), Vec::new()));
        }
        groups[offset].1.push(item);
    }
    groups
}
