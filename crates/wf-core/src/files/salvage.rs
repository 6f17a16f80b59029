//! `wfx-salvage.json`: what `wfx salvage` leaves beside the journal of a run that it made.

use std::path::Path;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{RunLocation, if_present, read_text};
use crate::{AgentId, ClientVersion, Error, Json, Result, RunId, SessionId};

/// Its name in the run's folder.
pub const FILE_NAME: &str = "wfx-salvage.json";
/// Goes up when an older wfx would misread the file.
pub const FORMAT_VERSION: u32 = 1;

/// What a salvaged run was made from, and for which inputs.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SalvageFile {
    /// See [`FORMAT_VERSION`].
    pub format_version: u32,
    /// When the salvage was made.
    pub created_at: Timestamp,
    /// The run that was salvaged.
    pub source: Source,
    /// The release whose keys the journal holds.
    pub client: ClientVersion,
    /// The project's folder.
    pub cwd: String,
    /// The file that the resume is to name.
    pub script_path: String,
    /// How many rows at the head of the journal wfx wrote. Their agents were paid for by earlier runs.
    pub rows: usize,
    /// The agents whose results the user threw out.
    pub discarded: Vec<AgentId>,
    /// The agents whose results the user kept, though they were stale.
    #[serde(default)]
    pub kept: Vec<AgentId>,
    /// The results were held to the project's files, so changes before `created_at` are dealt with.
    #[serde(default)]
    pub files_checked: bool,
    /// The args that the keys were made for.
    #[serde(default, deserialize_with = "Json::present", skip_serializing_if = "Option::is_none")]
    pub args: Option<Json>,
    /// The text of the script that they were made for.
    pub script: String,
}

/// The run that the results came from.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Source {
    /// Its id.
    pub run_id: RunId,
    /// The session with its journal.
    pub session_id: Option<SessionId>,
    /// That journal's absolute path.
    pub journal: String,
}

impl SalvageFile {
    /// `None` for a run that Claude Code began.
    pub fn of(run: &RunLocation) -> Result<Option<Self>> {
        if_present(Self::read(&run.folder.join(FILE_NAME)))
    }

    fn read(path: &Path) -> Result<Self> {
        #[derive(Deserialize)]
        struct Versioned {
            format_version: u32,
        }

        let text = read_text(path)?;
        let damaged = |source| Error::Json { path: path.to_owned(), source };
        match serde_json::from_str::<Versioned>(&text).map_err(damaged)?.format_version {
            ..=FORMAT_VERSION => serde_json::from_str(&text).map_err(damaged),
            version => Err(Error::NewerFormat { path: path.to_owned(), version }),
        }
    }

    /// The source of `run`, then that one's source, and so on, as far as they still exist.
    pub fn ancestors(&self, run: &RunLocation) -> Vec<RunLocation> {
        let mut found: Vec<RunLocation> = Vec::new();
        let mut next = self.source.locate(run);
        while let Some(source) = next.take().filter(|source| source != run && !found.contains(source)) {
            next = Self::of(&source).ok().flatten().and_then(|file| file.source.locate(&source));
            found.push(source);
        }
        found
    }
}

impl Source {
    /// Enough to find `run` again.
    pub fn of(run: &RunLocation) -> Self {
        let journal = std::path::absolute(&run.journal).unwrap_or_else(|_| run.journal.clone());
        Self { run_id: run.id.clone(), session_id: run.session(), journal: journal.to_string_lossy().into_owned() }
    }

    /// Near the salvaged run first, since the two may have been copied together.
    fn locate(&self, salvaged: &RunLocation) -> Option<RunLocation> {
        let session = salvaged.session_dir.as_ref().zip(self.session_id.as_ref());
        let in_project =
            session.map(|(own, id)| RunLocation::in_session(&own.with_file_name(id.as_str()), self.run_id.clone()));
        let beside = || RunLocation::at(&salvaged.folder.with_file_name(self.run_id.as_str())).ok();
        in_project.filter(RunLocation::exists).or_else(beside).or_else(|| RunLocation::at(self.journal.as_ref()).ok())
    }
}
