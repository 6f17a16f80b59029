//! What was spent, and what will be.
//!
//! | File | Job |
//! |---|---|
//! | `run`, `script`, `all` | The three questions |
//! | `launches` | A run's ledger, by launch, phase and call |
//! | `forecast` | The price of a launch that has not happened yet |
//! | `limits` | What counts as too much |

mod all;
mod forecast;
mod launches;
mod limits;
mod run;
mod script;

use serde::Serialize;
use wf_core::files::RunSelector;
use wf_cost::Prices;

pub use all::{AllCosts, Blame, Reason, RunCostRow};
pub use forecast::{Forecast, ForecastCall, ForecastGroup, PhaseForecast, RepeatedEffects};
pub use launches::{CallCost, LaunchCost, PhaseCost};
pub use limits::SpendingLimits;
pub use run::RunCost;
pub use script::ScriptCost;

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
