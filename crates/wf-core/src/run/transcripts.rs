//! The transcripts of a run's agents, each read when it is first needed.

use std::path::Path;
use std::sync::OnceLock;

use rustc_hash::FxHashMap;

use crate::files::transcript::{Closing, Opening};
use crate::files::{Damage, RunLocation};
use crate::{AgentId, Result};

pub(super) struct Transcripts {
    location: RunLocation,
    /// The runs that a salvaged one has results from.
    pub inherited: Vec<RunLocation>,
    by_agent: FxHashMap<AgentId, Transcript>,
}

#[derive(Default)]
struct Transcript {
    opening: OnceLock<Option<Opening>>,
    closing: OnceLock<Option<Closing>>,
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
        self.by_agent.values().filter_map(|transcript| transcript.closing.get()?.as_ref()?.damage.as_ref())
    }

    pub fn opening(&self, agent: &AgentId) -> Option<&Opening> {
        self.by_agent.get(agent)?.opening.get_or_init(|| self.read(agent, Opening::read)).as_ref()
    }

    pub fn closing(&self, agent: &AgentId) -> Option<&Closing> {
        self.by_agent.get(agent)?.closing.get_or_init(|| self.read(agent, Closing::read)).as_ref()
    }

    fn read<T>(&self, agent: &AgentId, read: fn(&Path) -> Result<T>) -> Option<T> {
        [&self.location].into_iter().chain(&self.inherited).find_map(|run| read(&run.transcript(agent)?).ok())
    }
}
