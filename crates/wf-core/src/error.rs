//! What can go wrong while finding and reading runs, and saving files.

use std::io;
use std::path::{Path, PathBuf};

use crate::{LaunchNumber, RunId};

/// A value, or why a run's files could not give it.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a run cannot be found, read or replayed.
#[derive(Debug, thiserror::Error)]
#[expect(missing_docs, reason = "each variant's message says what it is")]
pub enum Error {
    #[error("cannot read {}: {source}", path.display())]
    Read { path: PathBuf, source: io::Error },
    #[error("cannot write {}: {source}", path.display())]
    Write { path: PathBuf, source: io::Error },
    #[error("{} is not valid JSON: {source}", path.display())]
    Json { path: PathBuf, source: serde_json::Error },
    #[error("{} has format version {version}, which takes a newer wfx", path.display())]
    NewerFormat { path: PathBuf, version: u32 },
    #[error("{}, line {line}, is not {encoding}; save the file as UTF-8", path.display())]
    Encoding { path: PathBuf, line: usize, encoding: &'static str },
    #[error("no workflow runs under {}", .0.display())]
    NoRuns(PathBuf),
    #[error("no workflow runs for the project in {}", .0.display())]
    NoRunsInProject(PathBuf),
    #[error("no run matches {selector:?} under {}", config_dir.display())]
    NoSuchRun { selector: String, config_dir: PathBuf },
    #[error("{selector:?} matches {} runs", folders.len())]
    AmbiguousRun { selector: String, folders: Vec<PathBuf> },
    #[error("{} is not a run folder, journal or run record", .0.display())]
    NotARun(PathBuf),
    #[error("{run} has no launch {asked}: its last is {last}")]
    NoSuchLaunch { run: RunId, asked: LaunchNumber, last: LaunchNumber },
    #[error("the files of {run} do not hold the script of launch {launch}")]
    ScriptUnknown { run: RunId, launch: LaunchNumber },
    #[error("launch {launch} of {run} cannot be replayed: {why}")]
    NotReplayable { run: RunId, launch: LaunchNumber, why: String },
    #[error("the files of {run} do not say how long the calls of launch {launch} took")]
    TimesUnknown { run: RunId, launch: LaunchNumber },
}

impl Error {
    /// For `map_err`: names the file that could not be read.
    pub fn reading(path: &Path) -> impl FnOnce(io::Error) -> Self + '_ {
        move |source| Self::Read { path: path.to_owned(), source }
    }
}
