//! The client's files for a launch, as they grow.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::PathBuf;
use std::time::{Duration, Instant, SystemTime};

use wf_core::RunId;
use wf_core::files::journal::{Journal, Row};
use wf_core::files::record::{Record, Status};
use wf_core::files::{RunLocation, Store};

/// After `/clear` the record goes to the new session, which takes a search to find.
const BETWEEN_SEARCHES: Duration = Duration::from_secs(10);

pub(super) struct Tail {
    journal: PathBuf,
    /// How much of it has been read.
    length: u64,
    record: PathBuf,
    /// When the record that was last read had been written.
    record_time: Option<SystemTime>,
    run: RunId,
    store: Store,
    searched_at: Instant,
}

impl Tail {
    /// `length` is that of the journal before the launch.
    pub fn new(location: &RunLocation, length: u64, store: Store) -> Self {
        Self {
            journal: location.journal.clone(),
            length,
            record: location.record.clone(),
            record_time: None,
            run: location.id.clone(),
            store,
            searched_at: Instant::now(),
        }
    }

    /// The whole lines that are new.
    pub fn new_rows(&mut self) -> Vec<Row> {
        let mut bytes = Vec::new();
        if let Ok(mut file) = File::open(&self.journal)
            && file.seek(SeekFrom::Start(self.length)).is_ok()
        {
            _ = file.read_to_end(&mut bytes);
        }
        bytes.truncate(bytes.iter().rposition(|byte| *byte == b'\n').map_or(0, |end| end + 1));
        self.length += bytes.len() as u64;
        Journal::parse(&String::from_utf8_lossy(&bytes), &self.journal).rows
    }

    /// Whether the client has recorded the end of this task.
    pub fn shows_end_of(&mut self, task: &str) -> bool {
        if self.searched_at.elapsed() > BETWEEN_SEARCHES {
            if let Some(location) = self.store.locate(&self.run, None) {
                self.record = location.record;
            }
            self.searched_at = Instant::now();
        }
        let time = self.record.metadata().and_then(|file| file.modified()).ok();
        if time == self.record_time {
            return false;
        }
        let Ok(record) = Record::read(&self.record) else { return false };
        self.record_time = time;
        record.task_id.as_deref() == Some(task) && record.status != Status::Unfinished
    }
}
