//! What a recorded path means on this machine.

use std::path::{Path, PathBuf};

/// Where a recorded path does not exist, the recorded config folder stands for the one in use, and the
/// recorded working directory for the current one.
#[derive(Clone, Debug, Default)]
pub struct Places {
    /// The config folder here.
    pub config_dir: PathBuf,
    /// The working directory here.
    pub cwd: PathBuf,
    /// Where the environment says that plugins are.
    pub plugins: super::PluginDirs,
    /// The config folder of the client that made the run.
    pub recorded_config_dir: Option<String>,
    /// That client's working directory.
    pub recorded_cwd: Option<String>,
    /// Where the run's sessions are now. A session that moves to another project takes its files along.
    pub session_dirs: Vec<PathBuf>,
}

impl Places {
    /// For a script that has no run.
    pub fn here(store: &super::Store) -> Self {
        Self {
            config_dir: store.config_dir.clone(),
            cwd: store.cwd.clone(),
            plugins: store.plugins.clone(),
            ..Self::default()
        }
    }

    /// The directory that the script's relative paths start from.
    pub fn working_dir(&self) -> &Path {
        self.recorded_cwd.as_deref().map(Path::new).filter(|dir| dir.is_absolute() && dir.is_dir()).unwrap_or(&self.cwd)
    }

    /// The file that a recorded path names here. It may not exist.
    pub fn locate(&self, recorded: &str) -> PathBuf {
        let as_recorded = self.working_dir().join(recorded);
        let moves = [(&self.recorded_config_dir, &self.config_dir), (&self.recorded_cwd, &self.cwd)];
        let moved = moves.into_iter().filter_map(|(from, to)| {
            let rest = recorded.strip_prefix(from.as_deref()?)?.strip_prefix(['/', '\\'])?;
            Some(joined(to, rest))
        });
        let here = [as_recorded.clone(), joined(self.working_dir(), recorded)].into_iter();
        here.chain(moved).find(|path| path.exists()).or_else(|| self.in_moved_session(recorded)).unwrap_or(as_recorded)
    }

    /// Where a file in a session's folder is now, if the session has since moved to another project.
    pub fn in_moved_session(&self, recorded: &str) -> Option<PathBuf> {
        self.session_dirs.iter().find_map(|dir| {
            let (before, rest) = recorded.rsplit_once(super::name_of(dir))?;
            let project = super::file_name(before.trim_end_matches(['/', '\\']));
            let path = joined(dir, rest.strip_prefix(['/', '\\'])?);
            (project != super::name_of(dir.parent()?) && path.exists()).then_some(path)
        })
    }
}

/// With either kind of separator, since the path may have been recorded on another system.
fn joined(base: &Path, relative: &str) -> PathBuf {
    let is_absolute = relative.starts_with(['/', '\\']);
    if is_absolute {
        relative.into()
    } else {
        relative.split(['/', '\\']).fold(base.to_owned(), |path, part| path.join(part))
    }
}
