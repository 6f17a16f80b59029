//! The client's files for a launch, as they grow.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::PathBuf;
use std::time::SystemTime;

use wf_core::files::RunLocation;
use wf_core::files::journal::{Journal, Row};
use wf_core::files::record::{Record, Status};

pub(super) struct Tail {
    journal: PathBuf,
    /// How much of it has been read.
    length: u64,
    record: PathBuf,
    /// When the record that was last read had been written.
    record_time: Option<SystemTime>,
}

impl Tail {
    /// `length` is that of the journal before the launch.
    pub fn new(location: &RunLocation, length: u64) -> Self {
        Self { journal: location.journal.clone(), length, record: location.record.clone(), record_time: None }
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
        let time = self.record.metadata().and_then(|file| file.modified()).ok();
        if time == self.record_time {
            return false;
        }
        let Ok(record) = Record::read(&self.record) else { return false };
        self.record_time = time;
        record.task_id.as_deref() == Some(task) && record.status != Status::Unfinished
    }
}
