//! A second, naive reading of a step's journal and transcripts, to hold wfx's reading to.

use std::collections::HashMap;
use std::path::PathBuf;

use serde_json::Value;

use crate::mock::unframed;
use crate::{Step, Usage, files};

pub struct Evidence<'a> {
    step: &'a Step,
    journal: Vec<Value>,
}

impl<'a> Evidence<'a> {
    pub fn of(step: &'a Step) -> Self {
        Self { step, journal: files::rows(&step.run_folder().join("journal.jsonl")) }
    }

    /// The type of the journal's last row for `key`.
    pub fn last_row(&self, key: &str) -> Option<&str> {
        self.journal.iter().rfind(|row| row["key"] == key)?["type"].as_str()
    }

    /// The agent of the last row of type `kind` for `key`.
    pub fn agent(&self, kind: &str, key: &str) -> Option<&str> {
        self.journal.iter().rfind(|row| row["type"] == kind && row["key"] == key)?["agentId"].as_str()
    }

    /// What the transcripts in the run's folder hold, which a resume adds to.
    pub fn usage_so_far(&self) -> Usage {
        let agent = |file: PathBuf| Some(files::name(&file).strip_prefix("agent-")?.strip_suffix(".jsonl")?.to_owned());
        files::under(&self.step.run_folder()).into_iter().filter_map(agent).filter_map(|it| self.usage(&it)).sum()
    }

    pub fn prompt(&self, key: &str) -> Option<String> {
        let rows = self.transcript(self.agent("started", key)?);
        Some(unframed(&rows.iter().find(|row| row["type"] == "user")?["message"]))
    }

    /// What the agent's transcript says it spent, or `None` if there is no transcript.
    pub fn usage(&self, agent: &str) -> Option<Usage> {
        let rows = self.transcript(agent);
        let messages = rows.iter().filter(|row| row["type"] == "assistant").map(|row| &row["message"]);
        let last_rows: HashMap<_, _> = messages.map(|message| (message["id"].as_str(), &message["usage"])).collect();
        let usages = last_rows.into_values().filter_map(|usage| serde_json::from_value(usage.clone()).ok());
        (!rows.is_empty()).then(|| usages.sum())
    }

    fn transcript(&self, agent: &str) -> Vec<Value> {
        files::rows(&self.step.run_folder().join(format!("agent-{agent}.jsonl")))
    }
}
