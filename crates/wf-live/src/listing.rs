//! The project's state, noted as calls start and end.
//!
//! Each file's own time tells whether it was written. So all that has to be noted is which files there are.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender, channel};
use std::thread;
use std::time::{Duration, Instant};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use wf_core::files::Places;
use wf_reuse::{Exempt, Project, Removal};

use crate::Notes;

const MOST_REMOVALS: usize = 1000;
/// A project is listed at most this often while calls start and end, and for at most a twentieth of the time.
const BETWEEN_LISTINGS: Duration = Duration::from_secs(1);
const TIME_BETWEEN_LISTINGS: u32 = 20;
/// How long the end of a launch waits for its listing.
const PATIENCE: Duration = Duration::from_secs(2);

#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct Listing {
    at: Timestamp,
    files: BTreeSet<PathBuf>,
    /// The newest last.
    pub removals: Vec<Removal>,
}

impl Listing {
    /// Takes in the files that there were at a later time. Says whether they are the same.
    pub fn update<'a>(&mut self, files: impl Iterator<Item = &'a Path>, at: Timestamp) -> bool {
        // JSON cannot hold a name that is not text.
        let is_kept = |path: &&Path| path.to_str().is_some_and(|path| !is_draft(path));
        let files: BTreeSet<PathBuf> = files.filter(is_kept).map(Path::to_owned).collect();
        let gone = self.files.difference(&files).filter(|path| path.symlink_metadata().is_err());
        self.removals.extend(gone.map(|path| Removal { path: path.clone(), after: self.at, by: at }));
        self.removals.drain(..self.removals.len().saturating_sub(MOST_REMOVALS));
        self.at = at;
        std::mem::replace(&mut self.files, files) == self.files
    }
}

/// Claude Code writes a file as `NAME.tmp.PID.RANDOM`, and then moves it into place.
fn is_draft(path: &str) -> bool {
    let ending = path.rsplit_once(".tmp.").and_then(|(_, ending)| ending.split_once('.'));
    ending.is_some_and(|(pid, random)| pid.parse::<u32>().is_ok() && random.chars().all(|c| c.is_ascii_hexdigit()))
}

/// Lists the project on a thread of its own, so that no call waits for it.
pub(crate) struct Lister(Sender<Wish>);

enum Wish {
    Soon,
    /// At once, and say when it is on disk.
    Last(Sender<()>),
}

impl Lister {
    pub fn start(places: Places, notes: Notes) -> Self {
        let (wishes, receiver) = channel();
        _ = thread::Builder::new().spawn(move || list_on_request(&places, &notes, &receiver));
        let lister = Self(wishes);
        lister.list_soon();
        lister
    }

    pub fn list_soon(&self) {
        _ = self.0.send(Wish::Soon);
    }

    pub fn finish(self) {
        let (done, receiver) = channel();
        _ = self.0.send(Wish::Last(done));
        _ = receiver.recv_timeout(PATIENCE);
    }
}

fn list_on_request(places: &Places, notes: &Notes, wishes: &Receiver<Wish>) {
    let Ok(mut project) = Project::open(places, &Exempt::default()) else { return };
    let (mut listing, mut next_at) = (notes.listing(places.working_dir()), Instant::now());
    while let Ok(mut wish) = wishes.recv() {
        while matches!(wish, Wish::Soon) {
            match wishes.recv_timeout(next_at.saturating_duration_since(Instant::now())) {
                Ok(later) => wish = later,
                Err(RecvTimeoutError::Timeout) => break,
                Err(RecvTimeoutError::Disconnected) => return,
            }
        }
        let (began, at) = (Instant::now(), Timestamp::now());
        project.walk_now();
        let is_same = listing.update(project.files(), at);
        if !is_same || matches!(wish, Wish::Last(_)) {
            notes.save_listing(places.working_dir(), &listing);
        }
        next_at = Instant::now() + BETWEEN_LISTINGS.max(began.elapsed() * TIME_BETWEEN_LISTINGS);
        if let Wish::Last(done) = wish {
            _ = done.send(());
        }
    }
}
