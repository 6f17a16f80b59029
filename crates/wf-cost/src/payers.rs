//! Who paid for an agent's result: that agent or, if the plugin served it, an earlier one.

use std::sync::OnceLock;

use serde::Serialize;
use wf_core::files::served::{Served, Source};
use wf_core::{AgentId, LaunchNumber, Run, RunId, Usage};

/// The launch that paid for a result which the plugin served.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct PaidBy {
    /// Its run.
    pub run_id: RunId,
    /// Its number.
    pub launch: LaunchNumber,
}

/// For the agents of one run. The plugin's notes are read once an agent turns out to have been served.
pub(crate) struct Payers<'r> {
    pub run: &'r Run,
    notes: OnceLock<Vec<Served>>,
}

impl<'r> Payers<'r> {
    pub fn of(run: &'r Run) -> Self {
        Self { run, notes: OnceLock::new() }
    }

    /// What it took to make the agent's result. `None` if no file tells.
    pub fn usage_behind(&self, agent: &AgentId) -> Option<&Usage> {
        match self.run.closing(agent) {
            Some(closing) if !closing.was_served => Some(&closing.usage),
            _ => Some(&self.source(agent)?.usage),
        }
    }

    pub fn paid_by(&self, agent: &AgentId) -> Option<PaidBy> {
        self.source(agent).map(|source| PaidBy { run_id: source.run.clone(), launch: source.launch })
    }

    fn source(&self, agent: &AgentId) -> Option<&Source> {
        let notes = self.notes.get_or_init(|| {
            let location = &self.run.location;
            let salvaged_from = self.run.salvage.iter().flat_map(|salvage| salvage.ancestors(location));
            [location.clone()].into_iter().chain(salvaged_from).map(|run| Served::of(&run)).collect()
        });
        notes.iter().find_map(|served| served.source(agent))
    }
}
