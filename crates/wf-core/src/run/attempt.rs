//! The journal's rows, paired into attempts.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::files::journal::{Event, Row};
use crate::{AgentId, Json, Key};

/// One agent's go at a call. A key can have several: a stalled agent is restarted, and a resume runs a call again.
#[derive(Clone, Copy, Debug)]
pub struct Attempt<'a> {
    /// The key that the script made for the call.
    pub key: Key,
    /// `None` for a call that failed before it had one.
    pub agent: Option<&'a AgentId>,
    /// Its `started` row.
    pub started: Option<&'a Row>,
    /// Its `result` or `failed` row.
    pub ended: Option<&'a Row>,
}

impl<'a> Attempt<'a> {
    /// `None` if it failed or never ended.
    pub fn result(&self) -> Option<&'a Json> {
        self.ended?.result()
    }

    /// Whether its result stands under another key than the call's, where no resume will look for it.
    pub fn is_misfiled(&self) -> bool {
        self.ended.is_some_and(|row| row.key() != Some(self.key))
    }

    /// Only newer clients write it.
    pub fn label(&self) -> Option<&'a str> {
        if let Event::Started { label, .. } = &self.started?.event { label.as_deref() } else { None }
    }

    /// The same for its phase.
    pub fn phase(&self) -> Option<&'a str> {
        if let Event::Started { phase, .. } = &self.started?.event { phase.as_deref() } else { None }
    }
}

pub(super) fn in_rows(rows: &[Row]) -> Vec<Attempt<'_>> {
    let mut attempts: Vec<Attempt<'_>> = Vec::new();
    let mut open = FxHashMap::default();
    let mut failures = FxHashSet::default();
    for row in rows {
        let Some(key) = row.key() else { continue };
        // After a usage limit, newer clients write the row late, and once for each call that starts meanwhile.
        if matches!(row.event, Event::Failed { .. }) && !failures.insert((key, row.agent())) {
            continue;
        }
        let attempt = Attempt { key, agent: row.agent(), started: None, ended: None };
        if !row.ends_an_attempt() {
            open.insert(key, attempts.len());
            attempts.push(Attempt { started: Some(row), ..attempt });
        } else if let Some(offset) = open.remove(&key) {
            attempts[offset].ended = Some(row);
        } else {
            attempts.push(Attempt { ended: Some(row), ..attempt });
        }
    }
    attempts
}

/// A client that restarts a dead agent may file the result under a new key, with no `started` row. Such a result is
/// given to the call that started before it with the same prompt and never ended.
pub(super) fn rejoin_misfiled<'a>(attempts: &mut [Attempt<'a>], prompt_of: impl Fn(&AgentId) -> Option<&'a str>) {
    for offset in 0..attempts.len() {
        let orphan = attempts[offset];
        if orphan.started.is_some() || orphan.result().is_none() {
            continue;
        }
        let prompt = orphan.agent.and_then(&prompt_of);
        let is_its_call = |start: &&Attempt<'_>| {
            let has_same_prompt = || prompt.is_some() && start.agent.and_then(&prompt_of) == prompt;
            let has_no_end = || attempts.iter().all(|other| other.key != start.key || other.ended.is_none());
            start.ended.is_none() && (start.agent == orphan.agent || has_same_prompt()) && has_no_end()
        };
        if let Some(start) = attempts[..offset].iter().find(is_its_call) {
            attempts[offset].key = start.key;
        }
    }
}
