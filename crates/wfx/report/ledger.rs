//! The chart of what each launch spent and saved.

use serde::Serialize;
use wf_answers::{CallMark, Report};
use wf_core::LaunchNumber;
use wf_cost::{Cost, Figures};

use super::geometry::{Class, Geometry, percent};
use crate::render::money;

#[derive(Serialize)]
pub struct Chart {
    /// What the bars measure: dollars, unless a model has no price.
    unit: &'static str,
    has_served: bool,
    bars: Vec<Bar>,
    total: Vec<Cell>,
}

#[derive(Serialize)]
struct Bar {
    launch: LaunchNumber,
    /// Each is drawn as the calls in that state are.
    parts: Vec<(CallMark, Class)>,
    cells: Vec<Cell>,
}

/// Dollars, then tokens. `None` for nothing.
type Cell = Option<[String; 2]>;

impl Chart {
    pub fn of(report: &Report, geometry: &mut Geometry) -> Self {
        let has_served = report.count(CallMark::Served) > 0;
        let size = |cost: Cost| report.size_of(&cost) as f64;
        let widest = report.launches.iter().map(|launch| size(launch.figures.without_journal())).fold(0.0, f64::max);
        let bars = report.launches.iter().map(|launch| {
            let Figures { spent, saved, saved_by_wfx, paid_again, wasted, .. } = launch.figures;
            let parts = [
                (CallMark::New, size(spent) - size(wasted)),
                (CallMark::PaidAgain, size(paid_again)),
                (CallMark::Failed, size(wasted) - size(paid_again)),
                (CallMark::Cached, size(saved)),
                (CallMark::Served, size(saved_by_wfx)),
            ];
            let parts = parts.into_iter().filter(|(_, size)| *size > 0.0);
            let parts = parts.map(|(state, size)| (state, geometry.class(&[("to", percent(size, widest))])));
            Bar { launch: launch.number, parts: parts.collect(), cells: cells(&launch.figures, has_served) }
        });
        Self {
            unit: if report.is_all_priced { "dollars" } else { "tokens" },
            has_served,
            bars: bars.collect(),
            total: cells(&report.total, has_served),
        }
    }
}

fn cells(figures: &Figures, has_served: bool) -> Vec<Cell> {
    let cell = |cost: Cost| (cost != Cost::default()).then(|| [money::dollars(&cost), money::tokens(&cost)]);
    let costs = [figures.spent, figures.paid_again, figures.no_result, figures.saved];
    costs.into_iter().chain(has_served.then_some(figures.saved_by_wfx)).map(cell).collect()
}
