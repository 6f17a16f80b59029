//! What the plugin keeps, under `<config>/wfx/live/`. Only its owner can read it, and any of it may be deleted.
//!
//! ```text
//! calls/<run>.jsonl     what each agent was asked and used, and the runs that this one shares results with
//! served/<run>.jsonl    which agents were served, and who paid
//! progress/<run>.json   the status line's figures, for `wfx watch`
//! listings/<hash>.json  a project's files, and those that have gone
//! last.json             when the plugin last acted or failed
//! passing/              the relay's events, and a mark for each Workflow call that is under way
//! ```

use std::fs::{self, DirBuilder, OpenOptions};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use jiff::Timestamp;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tempfile::{NamedTempFile, TempDir};
use wf_core::files::served::{Served, ServedRow};
use wf_core::files::{entries_of, read_text};
use wf_core::{AgentId, RunId, Usage};

use crate::listing::Listing;
use crate::question::{Question, hash_of};
use crate::{LaunchId, Progress};

/// Goes up when an older wfx would misread a file. What has a newer one is passed over.
const FORMAT_VERSION: u32 = 1;
/// The oldest files go once all of them pass this.
const MOST_BYTES: u64 = 64 << 20;
/// Claude Code deletes a run after 30 days, unless it is told otherwise.
const LONGEST_KEPT: Duration = Duration::from_secs(90 * 24 * 3600);
/// What is still in `passing/` after this long was left by a crash.
const LONGEST_PASSING: Duration = Duration::from_secs(7 * 24 * 3600);

/// The plugin's files in one config folder.
#[derive(Clone, Debug)]
pub struct Notes {
    config_dir: PathBuf,
    folder: PathBuf,
}

/// One line of `calls/<run>.jsonl`.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Note {
    /// An agent's call, proven by its key.
    Asked { agent: AgentId, question: Question },
    /// What an agent used. Its transcript may lack the final count of a request.
    Used { agent: AgentId, usage: Usage },
    /// The client marked the command with this hash read-only.
    ReadOnly(String),
    /// One of the two runs went on with the other in another session.
    SharesWith(RunId),
}

/// The last thing that the plugin did.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Sign {
    /// When.
    pub at: Timestamp,
    /// The run that it followed.
    pub run: Option<RunId>,
    /// The release of Claude Code that it ran in.
    pub client: Option<String>,
    /// What went wrong, if anything did.
    pub failure: Option<String>,
}

#[derive(Serialize, Deserialize)]
struct Versioned<T> {
    format_version: u32,
    #[serde(flatten)]
    content: T,
}

impl Notes {
    /// Nothing is read or made yet.
    pub fn new(config_dir: &Path) -> Self {
        Self { config_dir: config_dir.to_owned(), folder: Served::plugin_folder(config_dir) }
    }

    /// Where all of it is.
    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// Whether the plugin is following the Workflow call with this id. It sees a call before any settings hook does.
    pub fn is_following(&self, tool_use_id: &str) -> bool {
        self.mark(tool_use_id).is_file()
    }

    /// `None` if the plugin has never acted here.
    pub fn last_sign(&self) -> Option<Sign> {
        parse(&read_text(&self.folder.join("last.json")).ok()?)
    }

    /// Replaces the last sign. A failure to do so is of no consequence.
    pub fn leave_sign(&self, sign: &Sign) {
        _ = replace(&self.folder.join("last.json"), sign);
    }

    /// A new folder for the relay's events, which goes when it is dropped.
    pub fn new_inbox(&self) -> io::Result<TempDir> {
        let passing = self.folder.join("passing");
        make_private(&passing)?;
        TempDir::with_prefix_in("inbox-", passing)
    }

    pub(crate) fn mark_launch(&self, launch: &LaunchId) {
        _ = append(&self.mark(&launch.0), b"");
    }

    pub(crate) fn unmark_launch(&self, launch: &LaunchId) {
        _ = fs::remove_file(self.mark(&launch.0));
    }

    fn mark(&self, tool_use_id: &str) -> PathBuf {
        self.folder.join("passing").join(format!("call-{}", tool_use_id.replace(|c: char| !c.is_alphanumeric(), "-")))
    }

    /// A note that is lost only means that the call has to be proven by a replay.
    pub(crate) fn add(&self, run: &RunId, note: &Note) {
        _ = append(&self.calls(run), &line_of(&Versioned { format_version: FORMAT_VERSION, content: note }));
    }

    pub(crate) fn of_run(&self, run: &RunId) -> Vec<Note> {
        read_text(&self.calls(run)).unwrap_or_default().lines().filter_map(parse).collect()
    }

    fn calls(&self, run: &RunId) -> PathBuf {
        self.folder.join("calls").join(format!("{run}.jsonl"))
    }

    pub(crate) fn add_served(&self, run: &RunId, row: &ServedRow) -> io::Result<()> {
        append(&Served::path(&self.config_dir, run), &line_of(row))
    }

    pub(crate) fn save_progress(&self, progress: &Progress) {
        _ = replace(&self.progress_file(&progress.run), progress);
    }

    pub(crate) fn progress(&self, run: &RunId) -> Option<Progress> {
        parse(&read_text(&self.progress_file(run)).ok()?)
    }

    fn progress_file(&self, run: &RunId) -> PathBuf {
        self.folder.join("progress").join(format!("{run}.json"))
    }

    /// Empty if the project was never listed.
    pub(crate) fn listing(&self, project: &Path) -> Listing {
        read_text(&self.listing_file(project)).ok().and_then(|text| parse(&text)).unwrap_or_default()
    }

    pub(crate) fn save_listing(&self, project: &Path, listing: &Listing) {
        _ = replace(&self.listing_file(project), listing);
    }

    fn listing_file(&self, project: &Path) -> PathBuf {
        self.folder.join("listings").join(format!("{}.json", hash_of(&project.to_string_lossy())))
    }

    pub(crate) fn prune(&self, now: Timestamp) {
        self.prune_to(MOST_BYTES, now);
    }

    fn prune_to(&self, most_bytes: u64, now: Timestamp) {
        for (changed_at, _, path) in newest_first(entries_of(&self.folder.join("passing"))) {
            if changed_at < now - LONGEST_PASSING {
                _ = fs::remove_dir_all(&path).or_else(|_| fs::remove_file(&path));
            }
        }
        let kept =
            ["calls", "served", "progress", "listings"].iter().flat_map(|name| entries_of(&self.folder.join(name)));
        let mut total = 0;
        for (changed_at, bytes, path) in newest_first(kept.collect()) {
            total += bytes;
            if total > most_bytes || changed_at < now - LONGEST_KEPT {
                _ = fs::remove_file(path);
            }
        }
    }
}

/// Each with when it changed and its size.
fn newest_first(paths: Vec<PathBuf>) -> Vec<(Timestamp, u64, PathBuf)> {
    let described = |path: PathBuf| {
        let metadata = path.symlink_metadata().ok()?;
        Some((Timestamp::try_from(metadata.modified().ok()?).ok()?, metadata.len(), path))
    };
    let mut files: Vec<_> = paths.into_iter().filter_map(described).collect();
    files.sort_by(|a, b| b.cmp(a));
    files
}

fn parse<T: DeserializeOwned>(text: &str) -> Option<T> {
    let Versioned { format_version, content } = serde_json::from_str(text).ok()?;
    (format_version <= FORMAT_VERSION).then_some(content)
}

/// The line end comes first, so that a line that a crash cut short spoils no other.
fn line_of(row: &impl Serialize) -> Vec<u8> {
    format!("\n{}", serde_json::to_string(row).expect("a note serializes")).into_bytes()
}

fn append(path: &Path, bytes: &[u8]) -> io::Result<()> {
    make_private(path.parent().unwrap_or(path))?;
    OpenOptions::new().create(true).append(true).open(path)?.write_all(bytes)
}

/// Whole or not at all, but not synced: this happens every second, and a crash may lose it.
fn replace(path: &Path, content: &impl Serialize) -> io::Result<()> {
    let folder = path.parent().unwrap_or(path);
    make_private(folder)?;
    let mut draft = NamedTempFile::new_in(folder)?;
    draft.write_all(&serde_json::to_vec(&Versioned { format_version: FORMAT_VERSION, content })?)?;
    draft.persist(path)?;
    Ok(())
}

fn make_private(folder: &Path) -> io::Result<()> {
    let mut builder = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(folder)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rows_of_format_1_are_read_and_newer_or_damaged_ones_are_passed_over() {
        let config = tempfile::tempdir().unwrap();
        let (notes, run) = (Notes::new(config.path()), RunId::from("wf_1"));
        let rows = r#"
{"format_version":1,"asked":{"agent":"a1","question":{"prompt":"ab","options":"{}","label":"x","repeat":0,"depth":2}}}
{"format_version":2,"read-only":"ab"}
{"format_version":1,"read-o"#;
        append(&notes.calls(&run), rows.as_bytes()).unwrap();
        notes.add(&run, &Note::SharesWith("wf_2".into()));
        assert!(
            matches!(&notes.of_run(&run)[..], [Note::Asked { question, .. }, Note::SharesWith(_)] if question.depth == 2)
        );
    }

    #[test]
    fn the_oldest_notes_go_first_and_all_go_in_the_end() {
        let config = tempfile::tempdir().unwrap();
        let (notes, now) = (Notes::new(config.path()), Timestamp::now());
        let runs = ["wf_1", "wf_2", "wf_3"].map(RunId::from);
        for (days, run) in (1..).zip(&runs) {
            append(&notes.calls(run), &[b'x'; 100]).unwrap();
            let file = OpenOptions::new().append(true).open(notes.calls(run)).unwrap();
            file.set_modified(std::time::SystemTime::now() - Duration::from_secs(days * 24 * 3600)).unwrap();
        }
        let left = || runs.each_ref().map(|run| notes.calls(run).exists());
        notes.prune_to(250, now);
        assert_eq!(left(), [true, true, false]);
        notes.prune(now + LONGEST_KEPT);
        assert_eq!(left(), [false; 3]);
    }
}
