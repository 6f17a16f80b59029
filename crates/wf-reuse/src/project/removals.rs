//! Files that are gone. A file system keeps no trace of one, so only whoever listed the project before can tell.

use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::Project;
use super::work::Period;

/// A file that one listing of the project had and the next did not.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Removal {
    /// The file.
    pub path: PathBuf,
    /// When it was last there.
    pub after: Timestamp,
    /// When it was first missed.
    pub by: Timestamp,
}

impl Project {
    /// Every file that can count as a change, as of the last time that the project was gone through.
    pub fn files(&self) -> impl Iterator<Item = &Path> {
        self.walk().entries.iter().filter(|entry| !entry.is_folder).map(|entry| &*entry.path)
    }

    /// Takes these in place of any that were noted before.
    pub fn note_removals(&mut self, removals: Vec<Removal>) {
        self.removals = removals;
    }

    /// Those that may have come after `time`, and that the workflow's own agents did not make.
    pub(super) fn removed_since(&self, time: Timestamp) -> impl Iterator<Item = &Path> {
        let counts = move |Removal { path, after, by }: &&Removal| {
            *by > time
                && !self.layout.is_ignored(path)
                && !self.layout.is_own(path)
                && self.work.removal_of(path).is_none()
                && !self.work.program_ran_during(Period { from: *after, until: *by })
                && !path.exists()
        };
        self.removals.iter().filter(counts).map(|removal| &*removal.path)
    }
}
