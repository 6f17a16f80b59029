//! Gathering a run from the sessions that hold parts of it.
//!
//! | After | The files are |
//! |---|---|
//! | `/clear` during a launch | The journal in the old session; the record and the rest of the transcripts in the new |
//! | Copying a run to another session | Two journals, of which one begins with the other |
//! | A resume from another session, in a release that allows it | Two journals that share nothing |
//! | Moving a session to another project | The same, under another project's folder |

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use jiff::Timestamp;

use super::journal::Journal;
use super::record::Record;
use super::transcript::Opening;
use super::{RunLocation, entries_of, modified_at, name_of};
use crate::{RunId, SessionId};

/// The folder of each project, in order of name.
pub(super) fn projects_in(config_dir: &Path) -> Vec<PathBuf> {
    let mut projects = entries_of(&config_dir.join("projects"));
    projects.sort();
    projects
}

pub(super) fn config_dir_of(session_dir: &Path) -> Option<&Path> {
    session_dir.ancestors().nth(2).filter(|dir| name_of(dir) == "projects")?.parent()
}

/// Beside the session's folder, unless only one of the two was moved to another project.
pub(crate) fn conversation_of(session_dir: &Path) -> PathBuf {
    let beside = session_dir.with_added_extension("jsonl");
    if beside.exists() {
        return beside;
    }
    let projects = config_dir_of(session_dir).map(projects_in).unwrap_or_default();
    let moved = projects.iter().map(|project| project.join(name_of(&beside))).find(|path| path.is_file());
    moved.unwrap_or(beside)
}

fn sessions_in(projects: &[PathBuf]) -> Vec<PathBuf> {
    let mut sessions: Vec<PathBuf> = projects.iter().flat_map(|project| entries_of(project)).collect();
    sessions.retain(|path| path.extension().is_none_or(|extension| extension != "jsonl"));
    sessions.sort();
    sessions
}

/// A run with no calls may have only a record, and a crashed one only a folder.
pub(super) fn ids_in(session_dir: &Path) -> Vec<RunId> {
    let paths =
        [session_dir.join("subagents").join("workflows"), session_dir.join("workflows")].map(|dir| entries_of(&dir));
    let names = paths.iter().flatten().map(|path| name_of(path).trim_end_matches(".json"));
    let mut ids: Vec<RunId> = names.filter(|id| id.starts_with("wf_") && !id.contains('.')).map(RunId::from).collect();
    ids.sort();
    ids.dedup();
    ids
}

/// What each session of these projects holds, by run.
pub(super) fn parts_in(projects: &[PathBuf]) -> BTreeMap<RunId, Vec<RunLocation>> {
    let mut parts: BTreeMap<RunId, Vec<RunLocation>> = BTreeMap::new();
    for session_dir in sessions_in(projects) {
        for id in ids_in(&session_dir) {
            parts.entry(id.clone()).or_default().push(RunLocation::in_session(&session_dir, id));
        }
    }
    parts
}

pub(super) fn locate(projects: &[PathBuf], id: &RunId, from: Option<&SessionId>) -> Option<RunLocation> {
    let parts = sessions_in(projects).into_iter().map(|session_dir| RunLocation::in_session(&session_dir, id.clone()));
    gather(parts.filter(RunLocation::exists).collect(), from)
}

/// One run from its parts. If the session `from` has a journal, later journals are left out: a resume there reads its own.
pub(super) fn gather(mut parts: Vec<RunLocation>, from: Option<&SessionId>) -> Option<RunLocation> {
    if parts.len() < 2 {
        return parts.pop();
    }
    let (with_journal, mut others): (Vec<_>, Vec<_>) = parts.into_iter().partition(|part| part.journal.is_file());
    let mut journals = oldest_first(with_journal, from);
    if let Some(own) = journals.iter().rposition(|(part, _)| from.is_some() && part.session().as_ref() == from) {
        journals.truncate(own + 1);
    }

    let mut with_earlier_journal = Vec::new();
    for (offset, (part, journal)) in journals.iter().enumerate() {
        let later = &journals[offset + 1..];
        let was_copied = later.iter().any(|(_, later)| journal.rows_shared_with(later) == journal.rows.len());
        if !later.is_empty() && !was_copied {
            with_earlier_journal.extend(part.session_dir.clone());
        }
    }
    others.extend(journals.into_iter().map(|(part, _)| part));
    let newest_record = others.iter().map(|part| &part.record).filter(|path| path.is_file());
    let record = newest_record.max_by_key(|path| Record::written_at(path).or_else(|| modified_at(path))).cloned();
    let home = others.pop()?;
    Some(RunLocation {
        record: record.unwrap_or_else(|| home.record.clone()),
        elsewhere: others.into_iter().filter_map(|part| part.session_dir).collect(),
        with_earlier_journal,
        ..home
    })
}

/// Of two copies, the one in `from` counts as the later.
fn oldest_first(parts: Vec<RunLocation>, from: Option<&SessionId>) -> Vec<(RunLocation, Journal)> {
    if parts.len() < 2 {
        return parts.into_iter().map(|part| (part, Journal::default())).collect();
    }
    let read = |part: RunLocation| {
        let journal = Journal::read(&part.journal).unwrap_or_default();
        (part, journal)
    };
    let mut journals: Vec<_> = parts.into_iter().map(read).collect();
    let all: Vec<RunLocation> = journals.iter().map(|(part, _)| part.clone()).collect();
    journals.sort_by_cached_key(|(part, journal)| {
        let time = last_start(journal, &all).or_else(|| modified_at(&part.journal));
        let has_conversation = part.conversation().is_some_and(|path| path.is_file());
        (time, journal.rows.len(), part.session().as_ref() == from, has_conversation, modified_at(&part.journal))
    });
    journals
}

/// Copying resets a file's time, so the transcripts are asked.
fn last_start(journal: &Journal, parts: &[RunLocation]) -> Option<Timestamp> {
    let starts = journal.rows.iter().rev().filter(|row| !row.ends_an_attempt());
    starts.filter_map(|row| row.agent()).find_map(|agent| {
        let transcripts: Vec<PathBuf> = parts.iter().filter_map(|part| part.transcript(agent)).collect();
        Opening::read_parts(&transcripts)?.started_at
    })
}
