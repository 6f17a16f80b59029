//! Where one run's files are, in Claude Code's layout or copied out of it.

use std::path::{Path, PathBuf};
use std::time::Duration;

use jiff::Timestamp;

use super::journal::Journal;
use super::record::Record;
use crate::{AgentId, Error, Result, RunId, SessionId};

pub const JOURNAL: &str = "journal.jsonl";

/// None of the files need exist.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RunLocation {
    pub id: RunId,
    /// Holds the transcripts.
    pub folder: PathBuf,
    pub journal: PathBuf,
    pub record: PathBuf,
    /// `None` for a run that was copied out of its session.
    pub session_dir: Option<PathBuf>,
}

fn name_of(path: &Path) -> &str {
    path.file_name().and_then(|name| name.to_str()).unwrap_or_default()
}

impl RunLocation {
    pub fn in_session(session_dir: &Path, id: RunId) -> Self {
        let folder = session_dir.join("subagents").join("workflows").join(id.as_str());
        let record = session_dir.join("workflows").join(format!("{id}.json"));
        Self { id, journal: folder.join(JOURNAL), folder, record, session_dir: Some(session_dir.to_owned()) }
    }

    /// From the path of a run folder, a journal or a record.
    pub fn at(path: &Path) -> Result<Self> {
        let path = dunce::canonicalize(path).map_err(Error::reading(path))?;
        let parent = path.parent().unwrap_or(&path);
        let location = match path.extension().and_then(|extension| extension.to_str()) {
            _ if path.is_dir() => Self::of_folder(&path),
            Some("json") => Self::of_record(&path, parent),
            Some("jsonl") if name_of(&path).starts_with("agent-") => Self::of_folder(parent),
            Some("jsonl") if name_of(&path) == JOURNAL || Journal::is_in(&path)? => {
                Self { journal: path.clone(), ..Self::of_folder(parent) }
            }
            _ => return Err(Error::NotARun(path)),
        };
        if location.exists() { Ok(location) } else { Err(Error::NotARun(path)) }
    }

    fn of_folder(folder: &Path) -> Self {
        let id = RunId::from(name_of(folder));
        if let Some(session_dir) =
            folder.ancestors().nth(3).filter(|_| folder.ends_with(format!("subagents/workflows/{id}")))
        {
            return Self::in_session(session_dir, id);
        }
        let is_record = |path: &PathBuf| name_of(path).starts_with("wf_") && name_of(path).ends_with(".json");
        let inside = super::entries_of(folder).into_iter().find(is_record);
        let record = inside.unwrap_or_else(|| folder.with_file_name(format!("{id}.json")));
        let id = name_of(&record).trim_end_matches(".json").into();
        Self { id, folder: folder.to_owned(), journal: folder.join(JOURNAL), record, session_dir: None }
    }

    fn of_record(record: &Path, parent: &Path) -> Self {
        let id = RunId::from(name_of(record).trim_end_matches(".json"));
        let folder =
            [parent.join(id.as_str()), parent.to_owned()].into_iter().find(|folder| folder.join(JOURNAL).is_file());
        match (folder, parent.parent()) {
            (None, Some(session_dir)) if name_of(parent) == "workflows" => Self::in_session(session_dir, id),
            (folder, _) => {
                let folder = folder.unwrap_or_else(|| parent.to_owned());
                Self { id, journal: folder.join(JOURNAL), folder, record: record.to_owned(), session_dir: None }
            }
        }
    }

    pub fn exists(&self) -> bool {
        self.journal.is_file() || self.record.is_file() || (self.session_dir.is_some() && self.folder.is_dir())
    }

    pub fn session(&self) -> Option<SessionId> {
        self.session_dir.as_deref().map(|dir| name_of(dir).into())
    }

    /// The name of the project's folder under `projects/`.
    pub fn project(&self) -> Option<&str> {
        self.session_dir.as_deref()?.parent().map(name_of)
    }

    pub fn conversation(&self) -> Option<PathBuf> {
        self.session_dir.as_ref().map(|dir| dir.with_added_extension("jsonl"))
    }

    /// The config folder that the run lies in, which need not be the one in use.
    pub fn config_dir(&self) -> Option<&Path> {
        self.session_dir.as_deref()?.ancestors().nth(2).filter(|dir| name_of(dir) == "projects")?.parent()
    }

    /// `None` for an id that would lead out of the run's folder.
    pub fn transcript(&self, agent: &AgentId) -> Option<PathBuf> {
        Some(self.folder.join(agent.transcript_name()?))
    }

    /// Every agent that has a transcript in the run's folder, whether or not the journal names it.
    pub fn transcribed_agents(&self) -> Vec<AgentId> {
        let agent = |path: &PathBuf| Some(name_of(path).strip_prefix("agent-")?.strip_suffix(".jsonl")?.into());
        super::entries_of(&self.folder).iter().filter_map(agent).collect()
    }

    /// When the run last did something. Copying resets a file's time, so the record's own is preferred.
    pub fn last_active(&self) -> Timestamp {
        let modified = |path: &Path| Timestamp::try_from(path.metadata().ok()?.modified().ok()?).ok();
        let (journal, record) = (modified(&self.journal), modified(&self.record));
        let went_on_after_record =
            journal.zip(record).is_some_and(|(journal, record)| journal - Duration::from_secs(2) > record);
        let recorded = (record.is_some() && !went_on_after_record).then(|| Record::written_at(&self.record)).flatten();
        recorded.or(journal).or(record).unwrap_or_default()
    }
}
