//! What was paid for, in full.

use rustc_hash::FxHashMap;
use serde::Serialize;
use wf_core::files::RunSelector;
use wf_core::files::record::Status;
use wf_core::history::Changes;
use wf_core::{AgentId, History, Json, Key, Launch, LaunchNumber};

use crate::{Caveat, Caveats, Error, Result, RunTitle, Wfx};

/// The results in a run's journal.
#[derive(Clone, Debug, Serialize)]
pub struct Results {
    /// The run.
    #[serde(flatten)]
    pub run: RunTitle,
    /// Oldest first.
    pub results: Vec<PaidResult>,
    /// What limits the answer.
    pub notes: Vec<Caveat>,
}

/// One result that was paid for.
#[derive(Clone, Debug, Serialize)]
pub struct PaidResult {
    /// The launch that paid.
    pub launch: LaunchNumber,
    /// Its call's label.
    pub label: String,
    /// The key that it is filed under.
    pub key: Key,
    /// The agent that gave it.
    pub agent_id: Option<AgentId>,
    /// The result, byte for byte.
    pub result: Json,
}

impl Wfx {
    /// The results of a run, or of the launch that is named: all of them, or those of the calls with this label.
    pub fn results(&self, selector: &RunSelector, label: Option<&str>) -> Result<Results> {
        let run = self.open(selector)?;
        let history = self.history(&run, &Changes::default());
        let launches = match selector.launch {
            Some(number) => std::slice::from_ref(run.launch(Some(number))?),
            None => &run.launches,
        };
        let mut results: Vec<_> = launches.iter().flat_map(|launch| paid_in(&history, launch)).collect();
        if let Some(label) = label {
            results.retain(|result| result.label == label);
            if results.is_empty() {
                return Err(Error::NoResultLabelled { label: label.to_owned(), run: run.id().clone() });
            }
        }
        Ok(Results { run: RunTitle::of(&run), results, notes: Caveats::default().close(&run).notes })
    }
}

/// From the journal itself, so that no result is lost to a script that cannot be replayed.
fn paid_in(history: &History<'_>, launch: &Launch) -> Vec<PaidResult> {
    let calls = &history.launch(launch.number).trace.calls;
    let labels: FxHashMap<Key, &str> = calls.iter().map(|call| (call.key, &*call.label)).collect();
    let attempts = match launch.status {
        Status::Salvaged => history.run.salvaged_attempts(),
        _ => history.run.attempts(launch),
    };
    let mut paid = Vec::new();
    for attempt in attempts {
        let Some(result) = attempt.result() else { continue };
        let label = attempt.label().or(labels.get(&attempt.key).copied()).unwrap_or("(unknown)");
        paid.push(PaidResult {
            launch: launch.number,
            label: label.to_owned(),
            key: attempt.key,
            agent_id: attempt.agent.cloned(),
            result: result.clone(),
        });
    }
    paid
}
