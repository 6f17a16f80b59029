//! When a path was last touched, by the file system's own account.

use std::fs::{self, Metadata};
use std::io;
use std::path::Path;
use std::time::SystemTime;

use jiff::{SignedDuration, Timestamp};

/// The kernel stamps files by a clock that is up to one tick behind.
pub(super) const TICK: SignedDuration = SignedDuration::from_millis(if cfg!(windows) { 16 } else { 10 });

/// When a file was last written, moved or replaced. Unlike its modification time, no program can set this back.
#[cfg(unix)]
pub(super) fn touched(metadata: &Metadata) -> Timestamp {
    use std::os::unix::fs::MetadataExt;
    Timestamp::new(metadata.ctime(), metadata.ctime_nsec() as i32).map_or(Timestamp::MAX, at_the_latest)
}

#[cfg(not(unix))]
pub(super) fn touched(metadata: &Metadata) -> Timestamp {
    let modified = time_of(metadata.modified()).unwrap_or(Timestamp::MAX);
    born(metadata).map_or(modified, |born| born.max(modified))
}

pub(super) fn born(metadata: &Metadata) -> Option<Timestamp> {
    time_of(metadata.created())
}

fn time_of(time: io::Result<SystemTime>) -> Option<Timestamp> {
    Timestamp::try_from(time.ok()?).ok().map(at_the_latest)
}

/// Some file systems keep only whole seconds.
fn at_the_latest(time: Timestamp) -> Timestamp {
    if time.subsec_nanosecond() == 0 { time.checked_add(SignedDuration::from_secs(1)).unwrap_or(time) } else { time }
}

/// Whether a folder was last touched by being moved into place, which leaves the times of its files as they were.
pub(super) fn was_moved(folder: &Metadata) -> bool {
    time_of(folder.modified()).is_some_and(|modified| !are_together(modified, touched(folder)))
}

pub(super) fn are_together(one: Timestamp, other: Timestamp) -> bool {
    one.duration_since(other).abs() <= TICK
}

pub(super) fn touched_at(path: &Path) -> Option<Timestamp> {
    fs::symlink_metadata(path).ok().map(|metadata| touched(&metadata))
}

/// Whether there is something at a path, and the latest time at which that may have changed.
#[derive(Clone, Copy, Debug)]
pub(super) struct State {
    pub exists: bool,
    pub touched: Timestamp,
}

impl State {
    /// Folders and links on the way to it count as far up as `top`.
    pub fn of(path: &Path, top: &Path) -> Self {
        let own = fs::metadata(path).ok().map(|metadata| touched(&metadata));
        let mut time = own.or_else(|| path.ancestors().find_map(touched_at)).unwrap_or(Timestamp::MAX);
        for step in path.ancestors().take_while(|step| *step == path || (step.starts_with(top) && *step != top)) {
            if let Ok(metadata) = fs::symlink_metadata(step)
                && (metadata.is_symlink() || (metadata.is_dir() && was_moved(&metadata)))
            {
                time = time.max(touched(&metadata));
            }
        }
        Self { exists: own.is_some(), touched: time }
    }
}
