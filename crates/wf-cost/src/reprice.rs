//! The same tokens on another model.

use wf_core::Usage;
use wf_core::models::{Model, same_model};
use wf_core::usage::{Region, Speed};

/// Moves the agent's own requests to `model`. Those of an advisor or a fallback stay where they were.
pub(crate) fn on_model(usage: &Usage, model: &Model) -> Usage {
    let mut moved = usage.clone();
    for batch in moved.batches.iter_mut().filter(|batch| Some(&batch.model) == usage.model()) {
        if !same_model(&batch.model, &model.id) {
            (batch.model, batch.speed) = (model.id.clone(), Speed::Standard);
        }
        // A premium that was paid may come from the account, which no setting shows.
        if model.region != Region::Global {
            batch.region = model.region;
        }
    }
    moved
}
