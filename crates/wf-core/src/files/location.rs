//! Where one run's files are, in Claude Code's layout or copied out of it.

use std::path::{Path, PathBuf};
use std::time::Duration;

use jiff::Timestamp;

use super::journal::Journal;
use super::record::Record;
use super::{entries_of, modified_at, name_of, sessions};
use crate::{AgentId, Error, Result, RunId, SessionId};

/// The journal's name in a run's folder.
pub const JOURNAL: &str = "journal.jsonl";

/// The files of one run, which may lie in several sessions. None of them need exist.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RunLocation {
    /// The run's id.
    pub id: RunId,
    /// Holds the journal, and most or all of the transcripts.
    pub folder: PathBuf,
    /// The journal that a resume would read.
    pub journal: PathBuf,
    /// The newest record, which may be in another session than the journal.
    pub record: PathBuf,
    /// The session that holds the journal. `None` for a run that was copied out of its session.
    pub session_dir: Option<PathBuf>,
    /// The other sessions that hold files of the run.
    pub(crate) elsewhere: Vec<PathBuf>,
    /// Those of them with a journal that `journal` is no copy of, oldest first.
    pub(crate) with_earlier_journal: Vec<PathBuf>,
}

impl RunLocation {
    /// What one session holds of a run. [`Store::locate`](super::Store::locate) finds all of it.
    pub fn in_session(session_dir: &Path, id: RunId) -> Self {
        let folder = session_dir.join("subagents").join("workflows").join(id.as_str());
        let record = session_dir.join("workflows").join(format!("{id}.json"));
        Self { session_dir: Some(session_dir.to_owned()), ..Self::copied_out(id, folder, record) }
    }

    fn copied_out(id: RunId, folder: PathBuf, record: PathBuf) -> Self {
        let journal = folder.join(JOURNAL);
        Self { id, folder, journal, record, session_dir: None, elsewhere: Vec::new(), with_earlier_journal: Vec::new() }
    }

    /// From the path of a run folder, a journal or a record, with what other sessions hold of that run.
    pub fn at(path: &Path) -> Result<Self> {
        let path = dunce::canonicalize(path).map_err(Error::reading(path))?;
        let parent = path.parent().unwrap_or(&path);
        let location = match path.extension().and_then(|extension| extension.to_str()) {
            _ if path.is_dir() => Self::of_folder(&path).whole(),
            Some("json") => Self::of_record(&path, parent).whole(),
            Some("jsonl") if name_of(&path).starts_with("agent-") || name_of(&path) == JOURNAL => {
                Self::of_folder(parent).whole()
            }
            Some("jsonl") if Journal::is_in(&path)? => Self { journal: path.clone(), ..Self::of_folder(parent) },
            _ => return Err(Error::NotARun(path)),
        };
        if location.exists() { Ok(location) } else { Err(Error::NotARun(path)) }
    }

    fn of_folder(folder: &Path) -> Self {
        let id = RunId::from(name_of(folder));
        if folder.ends_with(format!("subagents/workflows/{id}"))
            && let Some(session_dir) = folder.ancestors().nth(3)
        {
            return Self::in_session(session_dir, id);
        }
        let is_record = |path: &PathBuf| name_of(path).starts_with("wf_") && name_of(path).ends_with(".json");
        let inside = entries_of(folder).into_iter().find(is_record);
        let record = inside.unwrap_or_else(|| folder.with_file_name(format!("{id}.json")));
        Self::copied_out(name_of(&record).trim_end_matches(".json").into(), folder.to_owned(), record)
    }

    fn of_record(record: &Path, parent: &Path) -> Self {
        let id = RunId::from(name_of(record).trim_end_matches(".json"));
        let folder =
            [parent.join(id.as_str()), parent.to_owned()].into_iter().find(|folder| folder.join(JOURNAL).is_file());
        match (folder, parent.parent()) {
            (None, Some(session_dir)) if name_of(parent) == "workflows" => Self::in_session(session_dir, id),
            (folder, _) => Self::copied_out(id, folder.unwrap_or_else(|| parent.to_owned()), record.to_owned()),
        }
    }

    /// With what the sessions around this one hold of the run, as a resume in this one would find it.
    pub(crate) fn whole(self) -> Self {
        let Some(project) = self.session_dir.as_deref().and_then(Path::parent) else { return self };
        let projects = self.config_dir().map_or_else(|| vec![project.to_owned()], sessions::projects_in);
        sessions::locate(&projects, &self.id, self.session().as_ref()).unwrap_or(self)
    }

    /// Whether any file of the run is there.
    pub fn exists(&self) -> bool {
        self.journal.is_file() || self.record.is_file() || (self.session_dir.is_some() && self.folder.is_dir())
    }

    /// The session that holds the journal, and so the only one that can resume the run.
    pub fn session(&self) -> Option<SessionId> {
        self.session_dir.as_deref().map(|dir| name_of(dir).into())
    }

    /// Whether a resume in this session would find a journal.
    pub fn has_journal_in(&self, session: &SessionId) -> bool {
        self.session_dirs().any(|dir| name_of(dir) == session.as_str() && self.part_in(dir).journal.is_file())
    }

    /// The session in which the run last ended.
    pub fn session_of_record(&self) -> Option<SessionId> {
        let holder = self.session_dirs().find(|dir| self.record.starts_with(dir) && self.record.is_file());
        holder.map(|dir| name_of(dir).into())
    }

    /// The folder of each session that holds files of the run, beginning with that of the journal.
    pub fn session_dirs(&self) -> impl Iterator<Item = &Path> {
        self.session_dir.iter().chain(&self.elsewhere).map(PathBuf::as_path)
    }

    /// The name of the project's folder under `projects/`.
    pub fn project(&self) -> Option<&str> {
        self.session_dir.as_deref()?.parent().map(name_of)
    }

    /// The conversation of the session that holds the journal.
    pub fn conversation(&self) -> Option<PathBuf> {
        self.session_dir.as_deref().map(sessions::conversation_of)
    }

    /// The config folder that the run lies in, which need not be the one in use.
    pub fn config_dir(&self) -> Option<&Path> {
        sessions::config_dir_of(self.session_dir.as_deref()?)
    }

    /// What one of the other sessions holds.
    pub(crate) fn part_in(&self, session_dir: &Path) -> Self {
        Self::in_session(session_dir, self.id.clone())
    }

    fn folders(&self) -> impl Iterator<Item = PathBuf> {
        [self.folder.clone()].into_iter().chain(self.elsewhere.iter().map(|dir| self.part_in(dir).folder))
    }

    /// The files that hold an agent's transcript: one in each session that it worked through.
    pub fn transcript_parts(&self, agent: &AgentId) -> Vec<PathBuf> {
        let Some(name) = agent.transcript_name() else { return Vec::new() };
        self.folders().map(|folder| folder.join(&name)).filter(|path| path.exists()).collect()
    }

    /// The first of those.
    pub fn transcript(&self, agent: &AgentId) -> Option<PathBuf> {
        self.transcript_parts(agent).into_iter().next()
    }

    /// Every agent that has a transcript, whether or not the journal names it, in order of id.
    pub fn transcribed_agents(&self) -> Vec<AgentId> {
        let agent = |path: PathBuf| Some(name_of(&path).strip_prefix("agent-")?.strip_suffix(".jsonl")?.into());
        let mut agents: Vec<AgentId> =
            self.folders().flat_map(|folder| entries_of(&folder)).filter_map(agent).collect();
        agents.sort();
        agents.dedup();
        agents
    }

    /// Where each session would keep its record of the run, beginning with the newest record.
    pub(crate) fn records(&self) -> Vec<PathBuf> {
        let others = self.session_dirs().map(|dir| self.part_in(dir).record).filter(|path| *path != self.record);
        [self.record.clone()].into_iter().chain(others).collect()
    }

    /// When the run last did something. Copying resets a file's time, so the record's own is preferred.
    pub fn last_active(&self) -> Timestamp {
        let (journal, record) = (modified_at(&self.journal), modified_at(&self.record));
        match (journal, record) {
            (Some(journal), Some(record)) if journal - Duration::from_secs(2) > record => journal,
            (_, Some(record)) => Record::written_at(&self.record).or(journal).unwrap_or(record),
            (_, None) => journal.unwrap_or_default(),
        }
    }
}
