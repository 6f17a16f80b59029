//! Every file and folder of the project that git does not ignore, with the time that it was last touched.

use std::cmp::Reverse;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, OnceLock};

use ignore::{WalkBuilder, WalkState};
use jiff::Timestamp;
use rustc_hash::{FxHashMap, FxHashSet};

use super::changes::Finding;
use super::git::Git;
use super::layout::Layout;
use super::stamps::{touched, touched_at};
use super::work::{Period, Work};

const VERSION_CONTROL: [&str; 4] = [".git", ".hg", ".jj", ".svn"];

pub(super) struct Walk {
    pub started_at: Timestamp,
    /// The newest first.
    pub entries: Vec<Entry>,
    /// Files that git tracks or an agent named, and that are gone, by the nearest folder that is still there.
    pub missing: FxHashMap<PathBuf, Vec<PathBuf>>,
    pub folders: FxHashSet<PathBuf>,
}

pub(super) struct Entry {
    pub path: PathBuf,
    pub touched: Timestamp,
    pub is_folder: bool,
    pub finding: OnceLock<Finding>,
}

impl Entry {
    fn new(path: PathBuf, touched: Timestamp, is_folder: bool) -> Self {
        Self { path, touched, is_folder, finding: OnceLock::new() }
    }
}

impl Walk {
    pub fn of_project(layout: &Layout, git: Option<&Git>, work: &Work) -> Self {
        let started_at = Timestamp::now();
        let mut builder = WalkBuilder::new(&layout.top);
        // Only git's own rules count: `.ignore` files hide sources from searches, not from programs.
        builder.hidden(false).ignore(false).require_git(false).parents(false);
        let mut entries = entries_of(builder, layout);

        let tracked = git.map(Git::tracked).unwrap_or_default();
        let mut seen: FxHashSet<&std::ffi::OsStr> = entries.iter().map(|entry| entry.path.as_os_str()).collect();
        let (mut missing, mut ignored_but_tracked) = (FxHashMap::<_, Vec<_>>::default(), Vec::new());
        for (offset, path) in tracked.iter().chain(work.known_files()).enumerate() {
            if !seen.insert(path.as_os_str()) || layout.is_own(path) {
                continue;
            }
            match touched_at(path) {
                Some(time) if offset < tracked.len() => ignored_but_tracked.push(Entry::new(path.clone(), time, false)),
                Some(_) => {}
                None => {
                    let folder = path.ancestors().find(|folder| folder.is_dir()).unwrap_or(path);
                    missing.entry(folder.to_owned()).or_default().push(path.clone());
                }
            }
        }
        entries.extend(ignored_but_tracked);
        Self::sorted(started_at, entries, missing)
    }

    /// All of a folder that the walk of the project leaves out.
    pub fn of_folder(folder: &Path, layout: &Layout) -> Self {
        let mut builder = WalkBuilder::new(folder);
        builder.standard_filters(false);
        Self::sorted(Timestamp::now(), entries_of(builder, layout), FxHashMap::default())
    }

    fn sorted(started_at: Timestamp, mut entries: Vec<Entry>, missing: FxHashMap<PathBuf, Vec<PathBuf>>) -> Self {
        entries.sort_unstable_by(|a, b| {
            (Reverse(a.touched), a.path.as_os_str()).cmp(&(Reverse(b.touched), b.path.as_os_str()))
        });
        let folders = entries.iter().filter(|entry| entry.is_folder).map(|entry| entry.path.clone()).collect();
        Self { started_at, entries, missing, folders }
    }

    pub fn touched_during(&self, period: Period) -> impl Iterator<Item = &Entry> {
        let first = self.entries.partition_point(|entry| entry.touched > period.until && !period.holds(entry.touched));
        self.entries[first..].iter().take_while(move |entry| period.holds(entry.touched))
    }

    pub fn touched_after(&self, time: Timestamp) -> &[Entry] {
        &self.entries[..self.entries.partition_point(|entry| entry.touched > time)]
    }
}

fn entries_of(mut builder: WalkBuilder, layout: &Layout) -> Vec<Entry> {
    let own = layout.own_paths();
    builder.filter_entry(move |entry| {
        let is_own = own.iter().any(|own| own.as_os_str() == entry.path().as_os_str());
        !is_own && !VERSION_CONTROL.iter().any(|name| entry.file_name() == *name)
    });
    let entries = Mutex::new(Vec::new());
    builder.build_parallel().run(|| {
        Box::new(|entry| {
            // What cannot be listed here, an agent of the same user could not read either.
            if let Ok(entry) = entry
                && let Ok(own) = entry.metadata()
            {
                let target = own.is_symlink().then(|| entry.path().metadata().ok()).flatten();
                let time = target.map_or(touched(&own), |target| touched(&target).max(touched(&own)));
                let entry = Entry::new(entry.into_path(), time, own.is_dir());
                entries.lock().expect("no thread panics with the lock").push(entry);
            }
            WalkState::Continue
        })
    });
    entries.into_inner().expect("no thread panics with the lock")
}
