//! Claude Code's files. wfx only ever reads them.
//!
//! ```text
//! <config>/projects/<project>/
//!   <session>.jsonl                                       conversation
//!   <session>/workflows/<run>.json                        record
//!   <session>/subagents/workflows/<run>/journal.jsonl     journal
//!   <session>/subagents/workflows/<run>/agent-<id>.jsonl  transcript
//!   <session>/subagents/workflows/<run>/wfx-salvage.json  salvage: only in a run that wfx made
//! <config>/sessions/<pid>.json                            clients
//! ```

pub mod agents;
pub(crate) mod clients;
pub mod conversation;
pub(crate) mod edits;
pub mod journal;
pub mod jsonl;
mod location;
mod places;
pub mod record;
pub mod salvage;
pub(crate) mod saved;
pub mod served;
pub(crate) mod sessions;
pub mod setup;
mod store;
pub mod transcript;

use std::borrow::Cow;
use std::fmt;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use rayon::prelude::*;

pub use location::{JOURNAL, RunLocation};
pub use places::Places;
pub use saved::{PluginDirs, plugin_folders};
pub use store::{RunSelector, Store};

use crate::{Error, Result};

/// A file that a user saved, in the encoding that its byte order mark names, or else UTF-8.
pub fn read_text(path: &Path) -> Result<String> {
    let bytes = read_bytes(path)?;
    match encoding_rs::UTF_8.decode(&bytes) {
        (text, _, false) => Ok(text.into_owned()),
        // One misread byte is another key, so nothing is guessed.
        (text, encoding, true) => {
            let line = text.lines().position(|line| line.contains('\u{FFFD}')).unwrap_or(0) + 1;
            Err(Error::Encoding { path: path.to_owned(), line, encoding: encoding.name() })
        }
    }
}

/// Opens a regular file. Opening a named pipe would wait for ever, and a device may never end.
///
/// A stream that the caller's shell has opened, as `/dev/stdin` or `<(command)`, is read too.
pub fn open(path: &Path) -> io::Result<File> {
    let is_callers_stream = ["/dev/stdin", "/dev/fd", "/proc/self/fd"].iter().any(|stream| path.starts_with(stream));
    if !is_callers_stream && !path.metadata()?.is_file() {
        return Err(io::Error::new(io::ErrorKind::InvalidInput, NOT_A_FILE));
    }
    File::open(path)
}

const NOT_A_FILE: &str = "it is not a regular file";

/// The bytes of a regular file.
pub fn read_bytes(path: &Path) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    open(path).and_then(|mut file| file.read_to_end(&mut bytes)).map_err(Error::reading(path))?;
    Ok(bytes)
}

pub(crate) fn modified_at(path: &Path) -> Option<Timestamp> {
    path.metadata().ok()?.modified().ok()?.try_into().ok()
}

pub(crate) fn name_of(path: &Path) -> &str {
    path.file_name().and_then(|name| name.to_str()).unwrap_or_default()
}

/// As `read_text`, but a byte that cannot be decoded becomes U+FFFD.
pub fn decode(bytes: &[u8]) -> Cow<'_, str> {
    encoding_rs::UTF_8.decode(bytes).0
}

/// `None` in place of the error for a file that does not exist.
pub fn if_present<T>(read: Result<T>) -> Result<Option<T>> {
    match read {
        Err(Error::Read { source, .. }) if source.kind() == io::ErrorKind::NotFound => Ok(None),
        other => other.map(Some),
    }
}

/// The last part of a path that may have been written on another system.
pub fn file_name(path: &str) -> &str {
    path.rsplit(['/', '\\']).next().unwrap_or(path)
}

/// Nothing, for a folder that cannot be listed.
pub fn entries_of(folder: &Path) -> Vec<PathBuf> {
    std::fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path()).collect()
}

/// A part of a file that could not be read.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Damage {
    /// The file.
    pub path: PathBuf,
    /// From 1.
    pub line: usize,
    /// What is wrong there, as a clause.
    pub cause: String,
}

impl Damage {
    /// For a file that could not be read at all, and that the answer can do without.
    pub(crate) fn of(error: Error) -> Self {
        match error {
            Error::Json { path, source } => Self::new(&path, source.line(), &source),
            Error::Read { path, source } => Self { path, line: 1, cause: source.to_string() },
            other => Self { path: PathBuf::new(), line: 1, cause: other.to_string() },
        }
    }

    pub(crate) fn new(path: &Path, line: usize, error: &serde_json::Error) -> Self {
        let position = format!(" at line {} column {}", error.line(), error.column());
        let cause = if error.is_eof() { "it is cut short".into() } else { error.to_string().replace(&position, "") };
        Self { path: path.to_owned(), line, cause }
    }
}

impl fmt::Display for Damage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}, line {}, is damaged ({})", self.path.display(), self.line, self.cause)
    }
}

/// For work that reads one transcript an item. A few items are not worth starting threads for.
pub fn map_in_parallel<'a, T: Sync, U: Send>(items: &'a [T], work: impl Fn(&'a T) -> U + Send + Sync) -> Vec<U> {
    if items.len() < 8 { items.iter().map(work).collect() } else { items.par_iter().map(work).collect() }
}
