//! Writing a file of the user's, such as a fixture, a report or their settings.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Component, Path, PathBuf};

use tempfile::{Builder, NamedTempFile};

use crate::{Error, Result};

/// What to do if the file is there already.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Existing {
    Keep,
    Replace,
}

/// The file appears whole or not at all. One that it replaces keeps its permissions, and a link to it stays a link.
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
        let path = real(path);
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
        }
        draft.as_file().sync_all()?;
        if existing == Existing::Replace { draft.persist(&path) } else { draft.persist_noclobber(&path) }?;
        Ok(())
    };
    write().map_err(|source| Error::Write { path: path.into(), source })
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
