//! `salvage`: the client serves what was promised, and today's wfx writes the journal that the client was given.

use std::path::Path;

use serde::Deserialize;
use serde_json::Value;

use super::replay::{Call, served_as_foreseen};
use super::{Check, Trial, holds, same};
use crate::{Observed, Step, files, json};

#[derive(Deserialize)]
pub struct Salvage {
    /// `None` if a salvage would gain nothing, so that the run is resumed as it is.
    run_id: Option<String>,
    source_run_id: String,
    calls: Vec<Call>,
    live_calls: Option<LiveCalls>,
}

#[derive(Deserialize)]
struct LiveCalls {
    at_most: Option<usize>,
}

/// What `wfx salvage --json` printed, if the step began with that.
pub fn promise(seen: &Observed) -> Option<Salvage> {
    json::parse(seen.before_output.as_ref()?.as_bytes()).ok()
}

pub fn salvage(trial @ &Trial { wfx, case, step, seen }: &Trial) -> Check {
    let then = promise(seen).ok_or("the step holds no salvage")?;
    same("run resumed", &seen.run_id, then.run_id.as_ref().unwrap_or(&then.source_run_id))?;
    if let Some(expected) = trial.expected(|each| each.live.as_ref()) {
        let live = seen.calls.iter().filter(|call| !call.cached).filter_map(|call| call.label.clone());
        same("live calls", &live.collect::<Vec<_>>(), expected)?;
    }
    let Some(options) = &case.launches[seen.step - 1].salvage else { return is_kept(&then, seen) };

    let scratch = tempfile::tempdir()?;
    let now: Salvage = wfx.salvage_again(step, options, scratch.path())?;
    is_kept(&now, seen)?;
    let Some(run_id) = &now.run_id else { return same("run written when recorded", then.run_id, None) };
    let written = Step { folder: scratch.path().into(), ..step.clone() }.run_folder().with_file_name(run_id);
    holds(rows_by_wfx(&written)? == rows_by_wfx(&step.run_folder())?, || {
        "the journal is not the one that the client was given: record the case again".into()
    })
}

fn is_kept(promise: &Salvage, seen: &Observed) -> Check {
    let ran = seen.calls.iter().filter(|call| !call.cached).count();
    if let Some(most) = promise.live_calls.as_ref().and_then(|calls| calls.at_most) {
        holds(ran <= most, || format!("{ran} calls ran, and the stated worst case was {most}"))?;
    }
    served_as_foreseen(&promise.calls, seen)
}

/// The rows that a salvaged run's journal began with, less the agents' ids, which are random for a supplied result.
fn rows_by_wfx(run: &Path) -> Check<Vec<Value>> {
    let note: Value = json::parse(&files::read(&run.join("wfx-salvage.json"))?)?;
    let mut rows = files::rows(&run.join("journal.jsonl"));
    rows.truncate(note["rows"].as_u64().ok_or("the salvage does not say how many rows it wrote")? as usize);
    for row in rows.iter_mut().filter_map(Value::as_object_mut) {
        row.remove("agentId");
    }
    Ok(rows)
}
