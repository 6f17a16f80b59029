//! Where the money and the time went: the costliest calls, the slowest, and what was spent on each model.

use serde::Serialize;
use wf_answers::{CallPlace, Report, ReportedCall};

use super::calls::{self, Label};
use super::disclosure::Censor;
use crate::render::money;

#[derive(Serialize)]
pub struct Rankings {
    costliest: Vec<Ranked>,
    slowest: Vec<Ranked>,
    models: Vec<Model>,
}

#[derive(Serialize)]
struct Ranked {
    #[serde(flatten)]
    place: CallPlace,
    label: Label,
    figure: Option<String>,
}

#[derive(Serialize)]
struct Model {
    name: Label,
    tokens: String,
    dollars: String,
}

impl Rankings {
    pub fn of(report: &Report, censor: &Censor<'_>) -> Self {
        let ranked = |places: &[CallPlace], figure: &dyn Fn(&ReportedCall) -> Option<String>| {
            let calls = places.iter().map(|place| report.call(*place));
            calls
                .map(|call| Ranked { place: call.place, label: Label::of(censor.label(call)), figure: figure(call) })
                .collect()
        };
        let cost = |call: &ReportedCall| {
            let spent = call.spent?;
            Some(if report.is_all_priced {
                calls::dollars(&spent)
            } else {
                format!("{} tokens", money::tokens(&spent))
            })
        };
        let models = report.models.iter().map(|it| Model {
            name: Label::of(censor.model(&it.model)),
            tokens: format!("{} tokens", money::tokens(&it.spent)),
            dollars: money::dollars(&it.spent),
        });
        Self {
            costliest: ranked(&report.costliest, &cost),
            slowest: ranked(&report.slowest, &calls::ran_for),
            models: models.collect(),
        }
    }
}
