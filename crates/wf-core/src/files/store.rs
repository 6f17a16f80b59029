//! Finding runs under a config folder.

use std::cmp::Reverse;
use std::convert::Infallible;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use super::{PluginDirs, RunLocation, name_of, sessions};
use crate::{Error, LaunchNumber, Result, RunId, SessionId};

/// Claude Code's config folder, seen from a working directory.
#[derive(Clone, Debug, Default)]
pub struct Store {
    /// `$CLAUDE_CONFIG_DIR`, or else `~/.claude`.
    pub config_dir: PathBuf,
    /// Decides which project is meant, and where relative paths start.
    pub cwd: PathBuf,
    /// Where the environment says that plugins are.
    pub plugins: PluginDirs,
    /// `$CLAUDE_CODE_SESSION_ID`: the session that is asking, which is where a resume would be made.
    pub this_session: Option<SessionId>,
}

/// `RUN` or `RUN@N` on a command line: an id, a prefix of one, `latest`, or a path.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RunSelector {
    /// What stands before any `@`.
    pub run: String,
    /// `None` for the last launch.
    pub launch: Option<LaunchNumber>,
}

const LATEST: &str = "latest";
/// `/.claude/worktrees/`, as it stands in the name of a project's folder.
const WORKTREES: &str = "--claude-worktrees-";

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
    /// How long Claude Code keeps a session's files, unless its `cleanupPeriodDays` setting says otherwise.
    pub const DAYS_KEPT: u32 = 30;

    /// As seen from outside any session.
    pub fn new(config_dir: impl Into<PathBuf>, cwd: impl Into<PathBuf>) -> Self {
        Self { config_dir: config_dir.into(), cwd: cwd.into(), ..Self::default() }
    }

    /// The run that a user named. Where several sessions have a journal for it, `session` says whose is meant.
    pub fn find(&self, selector: &RunSelector, session: Option<&SessionId>) -> Result<RunLocation> {
        let found = self.select(&selector.run)?;
        let Some(session) = session else { return Ok(found) };
        let own = found.session_dirs().find(|dir| name_of(dir) == session.as_str()).map(|dir| found.part_in(dir));
        match own {
            Some(own) if own.journal != found.journal && own.journal.is_file() => Ok(own.whole()),
            _ => Ok(found),
        }
    }

    /// The run with exactly this id, in whichever sessions and projects its files lie. `session` is as for `find`.
    pub fn locate(&self, id: &RunId, session: Option<&SessionId>) -> Option<RunLocation> {
        if is_run_id(id) { sessions::locate(&self.project_dirs(), id, session) } else { None }
    }

    fn select(&self, text: &str) -> Result<RunLocation> {
        let path = self.cwd.join(text);
        if text == LATEST {
            return self.latest();
        }
        if path.join("projects").is_dir() {
            return newest(Self::new(&path, &self.cwd).all_runs()).ok_or(Error::NoRuns(path));
        }
        if path.exists() || text.contains(['/', '\\']) {
            return RunLocation::at(&path);
        }
        let prefix = if text.starts_with("wf_") { text.to_owned() } else { format!("wf_{text}") };
        let mut found = sessions::parts_in(&self.project_dirs());
        found.retain(|id, _| id.as_str().starts_with(&prefix));
        if found.contains_key(&RunId::from(&*prefix)) {
            found.retain(|id, _| id.as_str() == prefix);
        }
        match <[RunLocation; 1]>::try_from(gathered(found.into_values())) {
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
        // A worktree's own runs come before the rest of the repository's.
        if let Some(run) = newest(self.nearest_runs(&self.cwd)) {
            return Ok(run);
        }
        // With one project in all there is nothing to confuse it with.
        let all = self.all_runs();
        if all.iter().any(|run| repository_of(run) != repository_of(&all[0])) {
            return Err(Error::NoRunsInProject(self.cwd.clone()));
        }
        newest(all).ok_or_else(|| Error::NoRuns(self.config_dir.clone()))
    }

    /// The runs of the nearest project, from the working directory up, that has any. A repository and the
    /// worktrees under its `.claude/worktrees/` are one project.
    pub fn project_runs(&self) -> Vec<RunLocation> {
        let worktrees = self.cwd.ancestors().filter(|dir| dir.ends_with(".claude/worktrees")).last();
        let of_repository = worktrees.and_then(|dir| dir.parent()?.parent()).map(|root| self.nearest_runs(root));
        of_repository.unwrap_or_else(|| self.nearest_runs(&self.cwd))
    }

    fn nearest_runs(&self, start: &Path) -> Vec<RunLocation> {
        let projects = self.project_dirs();
        for dir in start.ancestors() {
            let name = folder_name_for(dir);
            let own: Vec<_> = projects.iter().filter(|project| belongs_to(project, &name)).cloned().collect();
            let runs = gathered(sessions::parts_in(&own).into_values());
            if runs.is_empty() {
                continue;
            }
            if runs.iter().all(has_journal_and_record) {
                return runs;
            }
            // The rest may have gone to another project with a session that moved.
            let mut everywhere = sessions::parts_in(&projects);
            return gathered(runs.iter().filter_map(|run| everywhere.remove(&run.id)));
        }
        Vec::new()
    }

    /// The runs of every project, each once. Those of one session stand together.
    pub fn all_runs(&self) -> Vec<RunLocation> {
        gathered(sessions::parts_in(&self.project_dirs()).into_values())
    }

    /// The folder of a session, which need not exist yet so long as its conversation does.
    pub fn session_dir(&self, session: &SessionId) -> Option<PathBuf> {
        let dirs: Vec<_> = self.project_dirs().into_iter().map(|project| project.join(session.as_str())).collect();
        // A session that moved may have left a folder behind.
        let with_conversation = dirs.iter().find(|dir| dir.with_added_extension("jsonl").is_file());
        with_conversation.or_else(|| dirs.iter().find(|dir| dir.is_dir())).cloned()
    }

    /// The session that a resume of `run` would be made in, if one is asking and the run is among its client's files.
    pub fn resuming_session(&self, run: &RunLocation) -> Option<&SessionId> {
        let session = self.this_session.as_ref()?;
        let is_own = crate::save::real(run.config_dir()?) == crate::save::real(&self.config_dir);
        is_own.then_some(session)
    }

    fn project_dirs(&self) -> Vec<PathBuf> {
        sessions::projects_in(&self.config_dir)
    }

    /// The runs that a session holds any files of. [`RunLocation::session`] says whether it can resume them.
    pub fn runs_in_session(session_dir: &Path) -> Vec<RunLocation> {
        sessions::ids_in(session_dir).iter().filter_map(|id| Self::run_in_session(session_dir, id)).collect()
    }

    /// One of those. Other sessions are looked in only if this one lacks the journal or the record.
    pub fn run_in_session(session_dir: &Path, id: &RunId) -> Option<RunLocation> {
        let part = RunLocation::in_session(session_dir, id.clone());
        if !is_run_id(id) || !part.exists() {
            return None;
        }
        Some(if has_journal_and_record(&part) { part } else { part.whole() })
    }

    /// By when each last did something.
    pub fn sort_newest_first(runs: &mut [RunLocation]) {
        runs.sort_by_cached_key(|run| Reverse(run.last_active()));
    }
}

/// Anything else could lead out of a session's folder.
fn is_run_id(id: &RunId) -> bool {
    id.as_str().starts_with("wf_") && id.as_str().chars().all(|c| c.is_ascii_alphanumeric() || c == '_' || c == '-')
}

fn gathered(parts_by_run: impl Iterator<Item = Vec<RunLocation>>) -> Vec<RunLocation> {
    let mut runs: Vec<_> = parts_by_run.filter_map(|parts| sessions::gather(parts, None)).collect();
    runs.sort_by(|a, b| a.folder.cmp(&b.folder));
    runs
}

fn has_journal_and_record(run: &RunLocation) -> bool {
    run.journal.is_file() && run.record.is_file()
}

/// The client names a project's folder by its path, with a dash for each other character. Letter case is left out,
/// since one folder can be typed in either on Windows and macOS.
fn folder_name_for(dir: &Path) -> String {
    let dashed = |unit: u16| u8::try_from(unit).ok().filter(u8::is_ascii_alphanumeric).map_or('-', char::from);
    dir.to_string_lossy().encode_utf16().map(dashed).collect::<String>().to_ascii_lowercase()
}

/// Whether `project` is the folder with this name, or that of one of its worktrees.
fn belongs_to(project: &Path, wanted: &str) -> bool {
    // The client cuts a longer name short, and adds a hash.
    const KEPT: usize = 200;
    let name = name_of(project).to_ascii_lowercase();
    let of_worktree = format!("{wanted}{WORKTREES}");
    name == wanted || name.starts_with(&of_worktree[..of_worktree.len().min(KEPT)])
}

fn repository_of(run: &RunLocation) -> Option<String> {
    run.project()?.split(WORKTREES).next().map(str::to_ascii_lowercase)
}

fn newest(runs: Vec<RunLocation>) -> Option<RunLocation> {
    runs.into_iter().max_by_key(RunLocation::last_active)
}
