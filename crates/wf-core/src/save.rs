//! Writing a file of the user's, such as a fixture, a report or their settings.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Component, Path, PathBuf};

use tempfile::{Builder, NamedTempFile};

use crate::{Error, Result};

/// What to do if the file is there already.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Existing {
    /// Leave it, and fail.
    Keep,
    /// Put the new one in its place.
    Replace,
}

/// The file appears whole or not at all. One that it replaces keeps its owner and permissions, and a link to it stays a link.
pub fn write_whole(path: &Path, text: &str, existing: Existing) -> Result<()> {
    write_through(path, text, existing, |folder| Builder::new().make_in(folder, |path| File::create_new(path)))
}

/// The same, but on Unix only its owner can read a new file.
pub fn write_private(path: &Path, text: &str) -> Result<()> {
    write_through(path, text, Existing::Replace, |folder| NamedTempFile::new_in(folder))
}

fn write_through(
    path: &Path,
    text: &str,
    existing: Existing,
    draft_in: fn(&Path) -> io::Result<NamedTempFile>,
) -> Result<()> {
    let write = || {
        let path = real(&behind_links(path));
        let folder = path.parent().unwrap_or(&path);
        fs::create_dir_all(folder)?;
        let mut draft = draft_in(folder)?;
        draft.write_all(text.as_bytes())?;
        if let Ok(old) = fs::metadata(&path) {
            if !old.is_file() {
                return Err(io::Error::other("it is not a file"));
            }
            if old.permissions().readonly() {
                return Err(io::Error::new(io::ErrorKind::PermissionDenied, "it is read-only"));
            }
            draft.as_file().set_permissions(old.permissions())?;
            #[cfg(unix)]
            keep_owner(draft.as_file(), &old)?;
        }
        draft.as_file().sync_all()?;
        if existing == Existing::Replace { draft.persist(&path) } else { draft.persist_noclobber(&path) }?;
        Ok(())
    };
    write().map_err(|source| Error::Write { path: path.into(), source })
}

/// A file that its owner could no longer write is worse than no change, so a draft that cannot be theirs is an error.
#[cfg(unix)]
fn keep_owner(draft: &File, old: &fs::Metadata) -> io::Result<()> {
    use std::os::unix::fs::{MetadataExt, fchown};

    let new = draft.metadata()?;
    if (new.uid(), new.gid()) == (old.uid(), old.gid()) {
        return Ok(());
    }
    fchown(draft, Some(old.uid()), Some(old.gid()))
}

/// Where a link leads, even if nothing is there yet.
fn behind_links(path: &Path) -> PathBuf {
    const MOST_LINKS: usize = 40;
    let mut path = path.to_owned();
    for _ in 0..MOST_LINKS {
        let Ok(target) = fs::read_link(&path) else { break };
        path = real(path.parent().filter(|folder| *folder != Path::new("")).unwrap_or(Path::new("."))).join(target);
    }
    path
}

/// Absolute and without links, as far as it exists.
pub fn real(path: &Path) -> PathBuf {
    let path = std::path::absolute(path).unwrap_or(path.into());
    let resolved =
        path.ancestors().find_map(|part| Some(dunce::canonicalize(part).ok()?.join(path.strip_prefix(part).ok()?)));
    tidy(&resolved.unwrap_or(path))
}

/// With each `..` taken against the name before it.
pub fn tidy(path: &Path) -> PathBuf {
    let mut tidy = PathBuf::new();
    for part in path.components() {
        match part {
            Component::ParentDir if tidy.file_name().is_some() => _ = tidy.pop(),
            _ => tidy.push(part),
        }
    }
    tidy
}
