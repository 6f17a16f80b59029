//! What git knows of the project. No git program is run, so none of a repository's hooks or filters is either.

use std::path::{Path, PathBuf};

use gix_index::entry::{Flags, Mode};
use gix_index::hash::Kind;
use gix_ref::file::Store;
use jiff::Timestamp;

use super::layout::resolved;
use super::stamps::touched_at;

#[derive(Clone)]
pub(super) struct Git {
    pub work_tree: PathBuf,
    git_dir: PathBuf,
    /// Where a linked worktree's branches are.
    common_dir: PathBuf,
}

impl Git {
    /// A repository further up that holds the config folder too is one of dotfiles, not the project's.
    pub fn around(folder: &Path, config_dir: &Path) -> Option<Self> {
        let folder = resolved(folder);
        let work_tree = folder.ancestors().find(|folder| folder.join(".git").exists())?;
        if work_tree != folder && resolved(config_dir).starts_with(work_tree) {
            return None;
        }
        let dot_git = work_tree.join(".git");
        let git_dir = if dot_git.is_file() { gix_discover::path::from_gitdir_file(&dot_git).ok()? } else { dot_git };
        let common = gix_discover::path::from_plain_file(&git_dir.join("commondir")).and_then(Result::ok);
        Some(Self { work_tree: work_tree.to_owned(), common_dir: git_dir.join(common.unwrap_or_default()), git_dir })
    }

    /// Only the repository's configuration says which hash it uses, and what is read with the wrong one fails.
    fn with_either_hash<T>(&self, read: impl Fn(Kind) -> Option<T>) -> Option<T> {
        [Kind::Sha1, Kind::Sha256].into_iter().find_map(read)
    }

    /// A repository may keep its references in tables, which cannot be read here.
    fn reference_tables(&self) -> Option<Timestamp> {
        touched_at(&self.git_dir.join("reftable").join("tables.list"))
    }

    /// `HEAD` if none is checked out, as transcripts have it.
    pub fn branch(&self) -> Option<String> {
        if self.reference_tables().is_some() {
            return None;
        }
        let head = self.with_either_hash(|hash| Store::at(self.git_dir.clone(), hash).find_loose("HEAD").ok())?;
        Some(head.target.try_name().map_or_else(|| "HEAD".to_owned(), |name| name.shorten().to_string()))
    }

    /// It is not known to be gone.
    pub fn has_branch(&self, name: &str) -> bool {
        let name = format!("refs/heads/{name}");
        let found = self.with_either_hash(|hash| Store::at(self.common_dir.clone(), hash).try_find(name.as_str()).ok());
        self.reference_tables().is_some() || found.is_none_or(|reference| reference.is_some())
    }

    pub fn switched_at(&self) -> Option<Timestamp> {
        touched_at(&self.git_dir.join("HEAD"))
    }

    /// The last commit, reset or checkout.
    pub fn head_moved_at(&self) -> Option<Timestamp> {
        let branch_file = || touched_at(&self.common_dir.join("refs").join("heads").join(self.branch()?));
        touched_at(&self.git_dir.join("logs").join("HEAD")).or_else(|| self.reference_tables()).or_else(branch_file)
    }

    /// The files that should be in the work tree.
    pub fn tracked(&self) -> Vec<PathBuf> {
        let path = self.git_dir.join("index");
        let read = |hash| gix_index::File::at(&path, hash, false, gix_index::decode::Options::default()).ok();
        let Some(index) = path.is_file().then(|| self.with_either_hash(read)).flatten() else { return Vec::new() };
        let mut paths = Vec::new();
        for entry in index.entries() {
            if !entry.flags.contains(Flags::SKIP_WORKTREE) && entry.mode != Mode::COMMIT {
                paths.extend(str::from_utf8(entry.path(&index)).ok().map(|name| self.work_tree.join(name)));
            }
        }
        paths
    }
}
