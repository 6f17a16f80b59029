//! What an agent is taken to use when the user has run nothing to go by. docs/cost.md gives the measurements.

use wf_core::models::{Family, Model, Models};
use wf_core::usage::Batch;
use wf_core::{Tokens, Usage};

use super::Range;
use super::interval::Doubt;
use crate::Prices;

/// The deviation of logarithms among the agents of one workflow.
const SCATTER: f64 = 0.6;
/// A prompt of one line and at most this many bytes may be a probe.
const MOST_BYTES_OF_A_PROBE: usize = 200;

/// The mean of one kind of agent.
pub(super) struct Prior {
    requests: u64,
    written: u64,
    read: u64,
    output: u64,
    /// The deviation of logarithms from one workflow to the next.
    drift: f64,
}

/// 2.3M tokens, which is $3.15 at $5 for a million input tokens.
const WORKING: Prior = Prior { requests: 25, written: 190_000, read: 2_050_000, output: 37_500, drift: 0.7 };
const SMALL: Prior = Prior { requests: 5, written: 30_000, read: 117_000, output: 3_000, drift: 0.7 };
/// One line may ask for a word or for a day's work, so this lies between a probe and [`WORKING`], and spans both.
const ONE_LINE: Prior = Prior { requests: 14, written: 115_000, read: 1_115_000, output: 20_000, drift: 1.3 };

impl Prior {
    /// `prompt` is `None` if it is not known.
    pub fn of(model: &Model, prompt: Option<&str>) -> &'static Self {
        if is_small(&model.id) {
            &SMALL
        } else if prompt.is_some_and(|text| text.len() <= MOST_BYTES_OF_A_PROBE && !text.trim().contains('\n')) {
            &ONE_LINE
        } else {
            &WORKING
        }
    }

    pub fn usage(&self, model: &Model) -> Usage {
        let tokens =
            Tokens { output: self.output, cache_write_5m: self.written, cache_read: self.read, ..Tokens::default() };
        let batch = Batch {
            model: model.id.clone(),
            region: model.region,
            requests: self.requests,
            tokens,
            ..Batch::default()
        };
        Usage { batches: vec![batch], is_lower_bound: false }
    }

    pub fn doubt(&self) -> Doubt {
        Doubt::built_in(SCATTER, self.drift)
    }
}

/// People give Haiku far smaller tasks than they give the other models.
pub(super) fn is_small(model: &str) -> bool {
    Family::of(model) == Some(Family::Haiku)
}

/// What a call is taken to cost when nothing is known of it but the script's `model` option.
pub fn typical_call(model: Option<&str>, prices: &Prices) -> Range {
    let model = Models::default().named(model.unwrap_or("inherit"));
    let prior = Prior::of(&model, None);
    prior.doubt().range_around(prices.cost(&prior.usage(&model)))
}
