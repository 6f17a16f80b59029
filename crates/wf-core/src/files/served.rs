//! `<config>/wfx/live/served/<run>.jsonl`: the calls of a run that the plugin answered, and who paid for each result.
//!
//! The client journals such a call like any other, under an agent that made no request. The file may be deleted at
//! any time, and then nothing tells where that agent's result came from.

use std::path::{Path, PathBuf};

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::{RunLocation, Store, read_text};
use crate::{AgentId, LaunchNumber, RunId, SessionId, Usage};

/// Goes up when an older wfx would misread a row. Rows of a newer format are passed over.
const FORMAT_VERSION: u32 = 1;

/// The served agents of one run.
#[derive(Clone, Debug, Default)]
pub struct Served(FxHashMap<AgentId, Source>);

/// The agent that was paid for a result. It is never one that was itself served.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Source {
    /// The run that it worked in.
    pub run: RunId,
    /// The session that holds that run.
    pub session: Option<SessionId>,
    /// The launch that paid.
    pub launch: LaunchNumber,
    /// Its id.
    pub agent: AgentId,
    /// What it used, and so what each serving saves.
    pub usage: Usage,
}

/// One line of the file.
#[derive(Debug, Serialize, Deserialize)]
pub struct ServedRow {
    format_version: u32,
    agent: AgentId,
    source: Source,
}

impl ServedRow {
    /// Says that `agent` was given the result of `source`.
    pub fn new(agent: AgentId, source: Source) -> Self {
        Self { format_version: FORMAT_VERSION, agent, source }
    }
}

impl Served {
    /// The folder of everything that the plugin keeps.
    pub fn plugin_folder(config_dir: &Path) -> PathBuf {
        config_dir.join("wfx").join("live")
    }

    /// Where the rows of a run are kept.
    pub fn path(config_dir: &Path, run: &RunId) -> PathBuf {
        Self::plugin_folder(config_dir).join("served").join(format!("{run}.jsonl"))
    }

    /// Empty if the plugin served nothing in the run, or its file is gone.
    pub fn of(run: &RunLocation) -> Self {
        let mut served = Self::default();
        let Some(config_dir) = run.config_dir() else { return served };
        for line in read_text(&Self::path(config_dir, &run.id)).unwrap_or_default().lines() {
            if let Ok(row) = serde_json::from_str::<ServedRow>(line)
                && row.format_version <= FORMAT_VERSION
            {
                served.0.insert(row.agent, row.source);
            }
        }
        served
    }

    /// `None` for an agent that is not known to have been served.
    pub fn source(&self, agent: &AgentId) -> Option<&Source> {
        self.0.get(agent)
    }

    /// Each served agent with its source, in no order.
    pub fn iter(&self) -> impl Iterator<Item = (&AgentId, &Source)> {
        self.0.iter()
    }
}

impl Source {
    /// The run that paid, seen from the run that was served. `None` if it is gone.
    pub fn locate(&self, served_in: &RunLocation) -> Option<RunLocation> {
        if self.run == served_in.id {
            return Some(served_in.clone());
        }
        Store::new(served_in.config_dir()?, "").locate(&self.run, self.session.as_ref())
    }
}
