//! The journal's rows, paired into attempts.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::files::journal::{Event, Row};
use crate::{AgentId, Json, Key};

/// One agent's go at a call. A key can have several: a stalled agent is restarted, and a resume runs a call again.
#[derive(Clone, Copy, Debug)]
pub struct Attempt<'a> {
    pub key: Key,
    pub agent: Option<&'a AgentId>,
    pub started: Option<&'a Row>,
    /// Its `result` or `failed` row.
    pub ended: Option<&'a Row>,
}

impl<'a> Attempt<'a> {
    pub fn result(&self) -> Option<&'a Json> {
        self.ended?.result()
    }

    /// Only newer clients write it.
    pub fn label(&self) -> Option<&'a str> {
        if let Event::Started { label, .. } = &self.started?.event { label.as_deref() } else { None }
    }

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
