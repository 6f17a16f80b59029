//! File operations whose errors name the file.

use std::fs;
use std::path::{Path, PathBuf};

use crate::error::{At, Result};

pub fn read(path: &Path) -> Result<Vec<u8>> {
    fs::read(path).at(path)
}

/// What `folder` holds, by name.
pub fn children(folder: &Path) -> Result<Vec<PathBuf>> {
    let entries = fs::read_dir(folder).at(folder)?;
    let mut paths = entries.map(|entry| Ok(entry.at(folder)?.path())).collect::<Result<Vec<_>>>()?;
    paths.sort();
    Ok(paths)
}

/// The last part of `path`.
pub fn name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

/// Writes a file, and the folders above it.
pub fn write(path: &Path, contents: impl AsRef<[u8]>) -> Result<()> {
    path.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| fs::write(path, contents)).at(path)
}

/// The files at any depth under `folder`, relative to it. None if it is missing.
pub fn under(folder: &Path) -> Vec<PathBuf> {
    let entries = walkdir::WalkDir::new(folder).sort_by_file_name().into_iter().flatten();
    let files = entries.filter(|entry| entry.file_type().is_file());
    files.filter_map(|entry| Some(entry.path().strip_prefix(folder).ok()?.to_owned())).collect()
}

/// Copies the files under `source`, with their times, but for a git repository's own.
pub fn copy_project(source: &Path, target: &Path) -> Result<()> {
    for file in under(source).iter().filter(|file| !file.components().any(|part| part.as_os_str() == ".git")) {
        let (from, to) = (source.join(file), target.join(file));
        write(&to, read(&from)?)?;
        let modified = fs::metadata(&from).and_then(|it| it.modified()).at(&from)?;
        fs::File::options().write(true).open(&to).and_then(|copy| copy.set_modified(modified)).at(&to)?;
    }
    Ok(())
}

/// The whole rows of a JSON Lines file. None if it is missing.
pub fn rows(path: &Path) -> Vec<serde_json::Value> {
    let bytes = fs::read(path).unwrap_or_default();
    bytes.split(|&byte| byte == b'\n').filter_map(|line| crate::json::parse(line).ok()).collect()
}
