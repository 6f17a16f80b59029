//! A run in one line, for a list. Only a run with no recorded end needs its conversation read.

use jiff::Timestamp;
use rustc_hash::FxHashSet;

use super::{Run, Running, attempt};
use crate::files::journal::Journal;
use crate::files::record::{CallRow, CallState, Record, Status};
use crate::files::salvage::SalvageFile;
use crate::files::transcript::Opening;
use crate::files::{RunLocation, Store, entries_of, if_present};
use crate::{AgentId, Result, Script};

/// What a list of runs says of one.
#[derive(Clone, Debug)]
pub struct RunSummary {
    /// The workflow's `meta.name`.
    pub name: Option<String>,
    /// When the run last did something.
    pub last_active: Timestamp,
    /// Of the last launch.
    pub status: Status,
    /// Agents started by all launches.
    pub agents: usize,
    /// Calls of the last launch that ended and gave no result.
    pub calls_without_result: usize,
    /// In the journal.
    pub damaged_lines: usize,
    /// As [`Run::running`].
    pub running: Option<Running>,
}

impl RunSummary {
    /// Reads as little as will give the same facts as [`Run::open`].
    pub fn read(location: &RunLocation) -> Result<Self> {
        let mut summary = Self::of_journal_and_record(location)?;
        if summary.status == Status::Unfinished || !location.with_earlier_journal.is_empty() {
            let run = Run::open(location.clone(), &Store::default())?;
            let attempts = run.launches.iter().flat_map(|launch| run.attempts(launch));
            summary.agents = attempts.filter(|attempt| attempt.started.is_some()).count();
            summary.name = run.name().map(str::to_owned).or(summary.name);
            summary.status = run.last_launch().status;
            summary.running = run.running;
        }
        Ok(summary)
    }

    fn of_journal_and_record(location: &RunLocation) -> Result<Self> {
        let journal = if_present(Journal::read(&location.journal))?.unwrap_or_default();
        let record = if_present(Record::read(&location.record))?;
        let salvage = SalvageFile::of(location)?;
        let seeded = salvage.as_ref().map_or(0, |salvage| salvage.rows.min(journal.rows.len()));
        let attempts = attempt::in_rows(&journal.rows[seeded..]);
        let answered: FxHashSet<_> =
            journal.rows.iter().filter(|row| row.result().is_some()).filter_map(|row| row.agent()).collect();

        let name = record.as_ref().and_then(|record| record.workflow_name.clone()).map(|name| name.0);
        let name = name.or_else(|| Some(Script::new(&*salvage.as_ref()?.script).meta()?.name.clone()));
        let unrecorded = if salvage.is_some() && attempts.is_empty() { Status::Salvaged } else { Status::Unfinished };
        let newest_agent = attempts.iter().rev().find_map(|attempt| attempt.agent);
        let current = record.filter(|record| newest_agent.is_none_or(|agent| knows_of(record, agent, location)));
        let calls = current.iter().flat_map(|record| &record.calls);
        let has_result = |call: &CallRow| match &call.agent_id {
            _ if journal.rows.is_empty() => call.state == CallState::Done,
            Some(agent) => answered.contains(agent),
            None => false,
        };
        Ok(Self {
            name: name.or_else(|| name_of_saved_script(location)),
            last_active: location.last_active(),
            status: current.as_ref().map_or(unrecorded, |record| record.status),
            agents: attempts.iter().filter(|attempt| attempt.started.is_some()).count(),
            calls_without_result: calls.filter(|call| !has_result(call)).count(),
            damaged_lines: journal.damage.len(),
            running: None,
        })
    }
}

/// Whether the agent is no newer than the record.
fn knows_of(record: &Record, agent: &AgentId, location: &RunLocation) -> bool {
    let started_at = || Opening::read_parts(&location.transcript_parts(agent))?.started_at;
    record.calls.iter().any(|call| call.agent_id.as_ref() == Some(agent))
        || started_at().zip(Record::written_at(&location.record)).is_none_or(|(started, written)| started <= written)
}

/// An inline script is saved as `<name>-<run>.js`.
fn name_of_saved_script(location: &RunLocation) -> Option<String> {
    let ending = format!("-{}.js", location.id);
    let scripts = entries_of(&location.session_dir.as_ref()?.join("workflows").join("scripts"));
    scripts.iter().find_map(|path| path.file_name()?.to_str()?.strip_suffix(&ending)).map(str::to_owned)
}
