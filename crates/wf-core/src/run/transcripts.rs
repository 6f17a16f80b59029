//! The transcripts of a run's agents, each read when it is first needed.

use std::path::PathBuf;
use std::sync::OnceLock;

use rustc_hash::FxHashMap;

use crate::AgentId;
use crate::files::transcript::{Closing, Opening};
use crate::files::{Damage, RunLocation};

pub(super) struct Transcripts {
    location: RunLocation,
    /// The runs that a salvaged one has results from.
    pub inherited: Vec<RunLocation>,
    by_agent: FxHashMap<AgentId, Transcript>,
}

#[derive(Default)]
struct Transcript {
    opening: OnceLock<Option<Opening>>,
    /// `None` if there is no file.
    closing: OnceLock<Option<Result<Closing, Damage>>>,
}

impl Transcripts {
    pub fn new<'a>(
        location: RunLocation,
        inherited: Vec<RunLocation>,
        agents: impl Iterator<Item = &'a AgentId>,
    ) -> Self {
        Self { location, inherited, by_agent: agents.map(|agent| (agent.clone(), Transcript::default())).collect() }
    }

    /// In those that have been read to their end.
    pub fn damage(&self) -> impl Iterator<Item = &Damage> {
        self.by_agent.values().filter_map(|transcript| match transcript.closing.get()?.as_ref()? {
            Ok(closing) => closing.damage.as_ref(),
            Err(unreadable) => Some(unreadable),
        })
    }

    pub fn opening(&self, agent: &AgentId) -> Option<&Opening> {
        self.by_agent.get(agent)?.opening.get_or_init(|| Opening::read_parts(&self.parts(agent))).as_ref()
    }

    pub fn closing(&self, agent: &AgentId) -> Option<&Closing> {
        let read = || {
            let parts = self.parts(agent);
            if parts.is_empty() { None } else { Some(Closing::read_parts(&parts).map_err(Damage::of)) }
        };
        self.by_agent.get(agent)?.closing.get_or_init(read).as_ref()?.as_ref().ok()
    }

    /// From this run or, failing that, from the nearest one that it was salvaged from.
    pub fn parts(&self, agent: &AgentId) -> Vec<PathBuf> {
        let runs = [&self.location].into_iter().chain(&self.inherited);
        runs.map(|run| run.transcript_parts(agent)).find(|parts| !parts.is_empty()).unwrap_or_default()
    }
}
