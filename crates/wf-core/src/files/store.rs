//! Finding runs under a config folder.

use std::cmp::Reverse;
use std::convert::Infallible;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use super::{RunLocation, entries_of};
use crate::{Error, LaunchNumber, Result, RunId, SessionId};

/// Claude Code's config folder, seen from a working directory.
#[derive(Clone, Debug)]
pub struct Store {
    pub config_dir: PathBuf,
    pub cwd: PathBuf,
}

/// `RUN` or `RUN@N` on a command line: an id, a prefix of one, `latest`, or a path.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RunSelector {
    pub run: String,
    pub launch: Option<LaunchNumber>,
}

const LATEST: &str = "latest";

impl Default for RunSelector {
    fn default() -> Self {
        Self { run: LATEST.into(), launch: None }
    }
}

impl FromStr for RunSelector {
    type Err = Infallible;

    fn from_str(text: &str) -> Result<Self, Infallible> {
        let numbered = text.rsplit_once('@').and_then(|(run, launch)| Some((run, Some(launch.parse().ok()?))));
        let (run, launch) = numbered.unwrap_or((text, None));
        Ok(Self { run: if run.is_empty() { LATEST } else { run }.into(), launch })
    }
}

impl Store {
    /// Where the same run id is in several sessions, `session` picks one.
    pub fn find(&self, selector: &RunSelector, session: Option<&SessionId>) -> Result<RunLocation> {
        let (text, path) = (selector.run.as_str(), self.cwd.join(&selector.run));
        if text == LATEST {
            return self.latest();
        }
        if path.join("projects").is_dir() {
            return newest(Self { config_dir: path.clone(), ..self.clone() }.all_runs()).ok_or(Error::NoRuns(path));
        }
        if path.exists() || text.contains(['/', '\\']) {
            return RunLocation::at(&path);
        }
        let prefix = if text.starts_with("wf_") { text.to_owned() } else { format!("wf_{text}") };
        let mut found = self.all_runs();
        found.retain(|run| run.id.as_str().starts_with(&prefix));
        narrow(&mut found, |run| run.id.as_str() == prefix);
        narrow(&mut found, |run| session.is_some() && run.session().as_ref() == session);
        match <[RunLocation; 1]>::try_from(found) {
            Ok([only]) => Ok(only),
            Err(found) if found.is_empty() => {
                Err(Error::NoSuchRun { selector: text.into(), config_dir: self.config_dir.clone() })
            }
            Err(found) => Err(Error::AmbiguousRun {
                selector: text.into(),
                folders: found.into_iter().map(|run| run.folder).collect(),
            }),
        }
    }

    fn latest(&self) -> Result<RunLocation> {
        if let Some(run) = newest(self.project_runs()) {
            return Ok(run);
        }
        // With one project in all there is nothing to confuse it with.
        let all = self.all_runs();
        if all.iter().any(|run| run.project() != all[0].project()) {
            return Err(Error::NoRunsInProject(self.cwd.clone()));
        }
        newest(all).ok_or_else(|| Error::NoRuns(self.config_dir.clone()))
    }

    /// The runs of the nearest project, from the working directory up, that has any.
    pub fn project_runs(&self) -> Vec<RunLocation> {
        let projects = self.project_dirs();
        let runs_of = |dir: &Path| {
            projects
                .iter()
                .filter(|project| is_folder_of(project, dir))
                .flat_map(|project| runs_in_project(project))
                .collect()
        };
        self.cwd.ancestors().map(runs_of).find(|runs: &Vec<_>| !runs.is_empty()).unwrap_or_default()
    }

    pub fn all_runs(&self) -> Vec<RunLocation> {
        self.project_dirs().iter().flat_map(|project| runs_in_project(project)).collect()
    }

    /// The folder of a session, which need not exist yet so long as its conversation does.
    pub fn session_dir(&self, session: &SessionId) -> Option<PathBuf> {
        let mut dirs = self.project_dirs().into_iter().map(|project| project.join(session.as_str()));
        dirs.find(|dir| dir.is_dir() || dir.with_added_extension("jsonl").is_file())
    }

    fn project_dirs(&self) -> Vec<PathBuf> {
        let mut dirs = entries_of(&self.config_dir.join("projects"));
        dirs.sort();
        dirs
    }

    pub fn runs_in_session(session_dir: &Path) -> Vec<RunLocation> {
        // A run with no calls may have only a record, and a crashed one only a folder.
        let paths = [session_dir.join("subagents").join("workflows"), session_dir.join("workflows")]
            .map(|dir| entries_of(&dir));
        let names = paths.iter().flatten().filter_map(|path| path.file_name()?.to_str());
        let mut ids: Vec<RunId> = names
            .map(|name| name.trim_end_matches(".json"))
            .filter(|id| id.starts_with("wf_") && !id.contains('.'))
            .map(RunId::from)
            .collect();
        ids.sort();
        ids.dedup();
        ids.into_iter().map(|id| RunLocation::in_session(session_dir, id)).collect()
    }

    pub fn sort_newest_first(runs: &mut [RunLocation]) {
        runs.sort_by_cached_key(|run| Reverse(run.last_active()));
    }
}

fn runs_in_project(project: &Path) -> Vec<RunLocation> {
    let mut sessions = entries_of(project);
    sessions.retain(|path| path.extension().is_none_or(|extension| extension != "jsonl"));
    sessions.sort();
    sessions.iter().flat_map(|session| Store::runs_in_session(session)).collect()
}

/// The client names a project's folder by its path with a dash for each other character, and cuts long names short.
fn is_folder_of(project: &Path, dir: &Path) -> bool {
    const KEPT: usize = 200;
    let dashed = |unit: u16| u8::try_from(unit).ok().filter(u8::is_ascii_alphanumeric).map_or('-', char::from);
    let slug: String = dir.to_string_lossy().encode_utf16().map(dashed).collect();
    let name = project.file_name().unwrap_or_default().to_string_lossy();
    name == slug || (slug.len() > KEPT && name.starts_with(&slug[..KEPT]))
}

fn newest(runs: Vec<RunLocation>) -> Option<RunLocation> {
    runs.into_iter().max_by_key(RunLocation::last_active)
}

/// Keeps the preferred runs, if there are any.
fn narrow(runs: &mut Vec<RunLocation>, is_preferred: impl Fn(&RunLocation) -> bool) {
    if runs.iter().any(&is_preferred) {
        runs.retain(is_preferred);
    }
}
