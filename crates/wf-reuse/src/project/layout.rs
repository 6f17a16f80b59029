//! Where recorded paths are now, and which files never count as a change.

use std::path::{Path, PathBuf};

use ignore::gitignore::{Gitignore, GitignoreBuilder};
use wf_core::files::Places;

/// What Claude Code and wfx keep in `.claude`. Agent definitions are checked for each call that names one.
const OWN_IN_CONFIG: [&str; 7] =
    ["settings.json", "settings.local.json", "wfx.toml", "workflows", "worktrees", "agents", "scheduled_tasks.lock"];

/// The changes that do not matter.
#[derive(Clone, Debug, Default)]
pub struct Exempt {
    /// The workflow's scripts, and any file that its args came from.
    pub own_files: Vec<PathBuf>,
    /// Patterns as in `.gitignore`, from the project's folder.
    pub globs: Vec<String>,
    /// No change matters. A lost output, another model and another definition still do.
    pub everything: bool,
}

/// A pattern that cannot be read.
#[derive(Debug, thiserror::Error)]
#[error("cannot read the pattern of files to ignore: {0}")]
pub struct BadGlob(String);

#[derive(Clone)]
pub(super) struct Layout {
    /// The session's working directory.
    pub root: PathBuf,
    /// The git work tree that holds it, or itself.
    pub top: PathBuf,
    pub config_dir: PathBuf,
    pub ignores_everything: bool,
    recorded_root: Option<String>,
    /// With all that is below them.
    own: Vec<PathBuf>,
    own_files: Vec<PathBuf>,
    ignored: Patterns,
}

/// Patterns as in `.gitignore`.
#[derive(Clone)]
pub(super) struct Patterns {
    matcher: Gitignore,
    /// For each, the path up to its first wildcard.
    pub stems: Vec<PathBuf>,
}

impl Layout {
    pub fn new(places: &Places, top: Option<PathBuf>, exempt: &Exempt) -> Result<Self, BadGlob> {
        let root = resolved(places.working_dir());
        let (top, config_dir) = (top.unwrap_or_else(|| root.clone()), resolved(&places.config_dir));
        let own_files: Vec<PathBuf> = exempt.own_files.iter().map(|file| resolved(file)).collect();
        let mut own = own_files.clone();
        for folder in [&root, &top] {
            own.extend(OWN_IN_CONFIG.map(|name| folder.join(".claude").join(name)));
        }
        own.push(if root.starts_with(&config_dir) { config_dir.join("projects") } else { config_dir.clone() });
        own.push(config_dir.with_added_extension("json"));
        Ok(Self {
            ignored: Patterns::new(&root, &exempt.globs).map_err(|error| BadGlob(error.to_string()))?,
            recorded_root: places.recorded_cwd.as_ref().map(|cwd| cwd.replace('\\', "/")),
            ignores_everything: exempt.everything,
            root,
            top,
            config_dir,
            own,
            own_files,
        })
    }

    /// Where a path of a transcript is on this machine.
    pub fn here(&self, recorded: &str) -> PathBuf {
        match self.recorded_root.as_ref().and_then(|root| Path::new(recorded).strip_prefix(root).ok()) {
            Some(rest) => self.root.join(rest),
            None => recorded.into(),
        }
    }

    /// The same for a file that was read. A call that runs again gets a new worktree, with the project's files.
    pub fn input(&self, recorded: &str, worktree: Option<&str>) -> PathBuf {
        match worktree.and_then(|worktree| Path::new(recorded).strip_prefix(worktree).ok()) {
            Some(rest) => self.top.join(rest),
            None => self.here(recorded),
        }
    }

    pub fn is_own(&self, path: &Path) -> bool {
        self.own.iter().any(|own| path.starts_with(own))
    }

    pub fn is_own_file(&self, path: &Path) -> bool {
        self.own_files.iter().any(|own| own == path)
    }

    pub fn own_paths(&self) -> Vec<PathBuf> {
        self.own.clone()
    }

    pub fn is_ignored(&self, path: &Path) -> bool {
        self.ignores_everything || self.matches(&self.ignored, path)
    }

    /// Whether the user said to ignore whatever may be gone from this folder.
    pub fn ignores_removal_from(&self, folder: &Path) -> bool {
        let names_one = |stem: &PathBuf| stem.parent() == Some(folder) && !stem.exists();
        self.is_ignored(&folder.join("any name")) || self.ignored.stems.iter().any(names_one)
    }

    /// `None` if a pattern cannot be read, so that the call counts as one that declares nothing.
    pub fn declared(&self, reads: &[String]) -> Option<Patterns> {
        Patterns::new(&self.root, reads).ok()
    }

    pub fn matches(&self, patterns: &Patterns, path: &Path) -> bool {
        if patterns.matcher.is_empty() {
            return false;
        }
        let relative = self.relative(path);
        !relative.has_root() && patterns.matcher.matched_path_or_any_parents(relative, false).is_ignore()
    }

    /// From the working directory, for a path in the work tree.
    fn relative(&self, path: &Path) -> PathBuf {
        let mut up = PathBuf::new();
        for folder in self.root.ancestors().take_while(|folder| folder.starts_with(&self.top)) {
            if let Ok(rest) = path.strip_prefix(folder) {
                return up.join(rest);
            }
            up.push("..");
        }
        path.to_owned()
    }

    pub fn shown(&self, path: &Path) -> String {
        let relative = self.relative(path);
        if relative.as_os_str().is_empty() { ".".into() } else { relative.to_string_lossy().into_owned() }
    }
}

impl Patterns {
    fn new(root: &Path, globs: &[String]) -> Result<Self, ignore::Error> {
        let (mut builder, mut stems) = (GitignoreBuilder::new("."), Vec::new());
        for glob in globs {
            // In `.gitignore`, a slash at the start stands for the folder itself.
            let glob = match Path::new(glob).strip_prefix(root).or_else(|_| Path::new(glob).strip_prefix(".")) {
                Ok(rest) if rest.as_os_str().is_empty() => "**".to_owned(),
                Ok(rest) => format!("/{}", rest.to_string_lossy()),
                Err(_) => glob.clone(),
            };
            let glob = if cfg!(windows) { glob.replace('\\', "/") } else { glob };
            builder.add_line(None, &glob)?;
            if glob.starts_with('!') {
                continue;
            }
            let is_elsewhere = glob.strip_prefix('/').and_then(|rest| rest.split('/').next()).is_some_and(|first| {
                !root.join(first).exists() && !first.is_empty() && Path::new("/").join(first).is_dir()
            });
            let mut stem = if is_elsewhere { PathBuf::from("/") } else { root.to_owned() };
            for part in glob.split('/').take_while(|part| !part.contains(['*', '?', '{'])) {
                match part {
                    ".." => drop(stem.pop()),
                    // Brackets are a wildcard, but also part of many a file's name.
                    _ if part.contains('[') && !stem.join(part).exists() => break,
                    _ => stem.push(part),
                }
            }
            stems.push(stem.components().collect());
        }
        Ok(Self { matcher: builder.build()?, stems })
    }
}

/// As the client writes its working directory: absolute, and without links.
pub(super) fn resolved(path: &Path) -> PathBuf {
    dunce::canonicalize(path).unwrap_or_else(|_| path.to_owned())
}
