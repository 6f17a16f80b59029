//! The folder into which the relay writes its events, in files numbered from 0.

use std::fs;
use std::path::{Path, PathBuf};
use std::thread::sleep;
use std::time::{Duration, Instant};

use tempfile::TempDir;

/// Events come in bursts, with minutes between them. Each pause is this share of the quiet so far, within these bounds.
const SHARE_OF_QUIET: u32 = 50;
const SHORTEST_PAUSE: Duration = Duration::from_micros(250);
const LONGEST_PAUSE: Duration = Duration::from_millis(5);

pub struct Inbox {
    folder: TempDir,
    next: u64,
    heard_at: Instant,
}

impl Inbox {
    pub fn new(folder: TempDir) -> Self {
        Self { folder, next: 0, heard_at: Instant::now() }
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }

    pub fn is_empty(&self) -> bool {
        !self.next_file().exists()
    }

    /// The next file's lines or, after a short pause, nothing. A file is whole once it ends in an empty line.
    pub fn next_batch(&mut self) -> String {
        let file = self.next_file();
        match fs::read_to_string(&file) {
            Ok(text) if text.ends_with("\n\n") => {
                _ = fs::remove_file(file);
                (self.next, self.heard_at) = (self.next + 1, Instant::now());
                text
            }
            _ => {
                sleep((self.heard_at.elapsed() / SHARE_OF_QUIET).clamp(SHORTEST_PAUSE, LONGEST_PAUSE));
                String::new()
            }
        }
    }

    fn next_file(&self) -> PathBuf {
        self.path().join(self.next.to_string())
    }
}
