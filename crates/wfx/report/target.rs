//! Where a page may be written, and writing it whole.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use wf_core::Run;
use wf_core::files::Store;
use wf_core::save::write_private;

use crate::error::{CommandError, Result};

/// A file that a page may be written to.
pub struct Target {
    /// With no link left in it.
    real: PathBuf,
}

impl Target {
    pub fn new(path: &Path, run: &Run, store: &Store) -> Result<Self> {
        let real = resolved(&store.cwd.join(path)).map_err(|error| cannot_write(path, error))?;
        let refusal = refusal(&real, run, store);
        let refused = |why| cannot_write(path, why).hint("Name a new file, such as -o report.html in your project.");
        refusal.map_or(Ok(Self { real }), |why| Err(refused(why)))
    }

    pub fn write(&self, page: &str) -> Result<()> {
        Ok(write_private(&self.real, page)?)
    }
}

fn resolved(path: &Path) -> io::Result<PathBuf> {
    match (path.canonicalize(), path.parent().zip(path.file_name())) {
        (Err(_), Some((folder, name))) => Ok(folder.canonicalize()?.join(name)),
        (found, _) => found,
    }
}

/// Only a page is ever replaced, and among Claude Code's files only a page of wfx's.
fn refusal(path: &Path, run: &Run, store: &Store) -> Option<&'static str> {
    let record_folder = run.location.session_dir.as_ref().unwrap_or(&run.location.folder);
    let folders = [&store.config_dir, &run.places.config_dir, &run.location.folder, record_folder];
    let mut folders = folders.into_iter().filter_map(|folder| folder.canonicalize().ok());
    let is_among_clients = folders.any(|folder| path.starts_with(folder));
    let is_page = path.extension().is_some_and(|it| it.eq_ignore_ascii_case("html") || it.eq_ignore_ascii_case("htm"));
    let among_clients = "it is among Claude Code's files";
    match fs::metadata(path) {
        Ok(found) if !found.is_file() => Some("it is not a file"),
        Ok(_) if is_report(path) => None,
        Ok(_) if is_among_clients => Some(among_clients),
        Ok(found) => (!is_page && found.len() > 0).then_some("it exists, and is not an HTML page"),
        Err(_) => (is_among_clients && !is_page).then_some(among_clients),
    }
}

fn is_report(path: &Path) -> bool {
    let mut head = [0; 200];
    let is_read = wf_core::files::open(path).and_then(|mut file| io::Read::read_exact(&mut file, &mut head)).is_ok();
    is_read
        && head.starts_with(b"<!doctype html>")
        && String::from_utf8_lossy(&head).contains("name=\"generator\" content=\"wfx ")
}

fn cannot_write(path: &Path, why: impl std::fmt::Display) -> CommandError {
    CommandError::new(format!("cannot write {}: {why}", path.display()))
}
