//! The chart of what each launch spent and saved.

use serde::Serialize;
use wf_core::LaunchNumber;
use wf_cost::{Cost, Figures, Ledger};

use super::calls::State;
use super::geometry::{Class, Geometry, percent};
use crate::render::money;

#[derive(Serialize)]
pub struct Chart {
    /// What the bars measure: dollars, unless a model has no price.
    unit: &'static str,
    bars: Vec<Bar>,
    total: [Cell; 4],
}

#[derive(Serialize)]
struct Bar {
    launch: LaunchNumber,
    /// Each is drawn as the calls in that state are.
    parts: Vec<(State, Class)>,
    cells: [Cell; 4],
}

/// Dollars, then tokens. `None` for nothing.
type Cell = Option<[String; 2]>;

impl Chart {
    pub fn of(ledger: &Ledger, geometry: &mut Geometry) -> Self {
        let in_dollars = ledger.unpriced_models.is_empty();
        let size = |cost: Cost| if in_dollars { cost.usd.to_f64() } else { cost.total_tokens() as f64 };
        let widest = ledger.launches.iter().map(|launch| size(launch.figures.without_journal())).fold(0.0, f64::max);
        let bars = ledger.launches.iter().map(|launch| {
            let Figures { spent, saved, paid_again, wasted, .. } = launch.figures;
            let parts = [
                (State::New, size(spent) - size(wasted)),
                (State::PaidAgain, size(paid_again)),
                (State::Failed, size(wasted) - size(paid_again)),
                (State::Cached, size(saved)),
            ];
            let parts = parts.into_iter().filter(|(_, size)| *size > 0.0);
            let parts = parts.map(|(state, size)| (state, geometry.class(&[("to", percent(size, widest))])));
            Bar { launch: launch.launch, parts: parts.collect(), cells: cells(&launch.figures) }
        });
        Self {
            unit: if in_dollars { "dollars" } else { "tokens" },
            bars: bars.collect(),
            total: cells(&ledger.total()),
        }
    }
}

fn cells(figures: &Figures) -> [Cell; 4] {
    let cell = |cost: Cost| (cost != Cost::default()).then(|| [money::dollars(&cost), money::tokens(&cost)]);
    [figures.spent, figures.paid_again, figures.no_result, figures.saved].map(cell)
}
