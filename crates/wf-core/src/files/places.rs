//! What a recorded path means on this machine.

use std::path::{Path, PathBuf};

/// Where a recorded path does not exist, the recorded config folder stands for the one in use, and the
/// recorded working directory for the current one.
#[derive(Clone, Debug)]
pub struct Places {
    pub config_dir: PathBuf,
    pub cwd: PathBuf,
    pub recorded_config_dir: Option<String>,
    pub recorded_cwd: Option<String>,
}

impl Places {
    /// For a script that has no run.
    pub fn here(store: &super::Store) -> Self {
        Self {
            config_dir: store.config_dir.clone(),
            cwd: store.cwd.clone(),
            recorded_config_dir: None,
            recorded_cwd: None,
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
        let mut candidates = [as_recorded.clone(), joined(self.working_dir(), recorded)].into_iter().chain(moved);
        candidates.find(|path| path.exists()).unwrap_or(as_recorded)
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
