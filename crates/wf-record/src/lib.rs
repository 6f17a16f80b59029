//! Records released Claude Code clients against a mock API, and holds the `wfx` binary to what they did.
//!
//! - A [`Case`] is a script and its launches. The [`Recorder`] runs one on a real client, which needs npm and Linux.
//! - A [`Step`] is the state of a config folder after one launch, with what was [`Observed`] during it.
//! - [`Corpus`] opens the recordings packed in the repository's `corpus/` folder.
//! - The [`Checker`] asks `wfx` about steps, one [`Section`] at a time, and gives a [`Report`].
//! - The [`Fuzzer`] makes random cases, and shrinks those on which wfx and the client disagree.
//! - A [`Trial`] changes a project between launches, and judges each result that a salvage or the plugin served.
//!
//! ```
//! let scratch = tempfile::tempdir()?;
//! let corpus = wf_record::Corpus::unpacked_in(scratch.path());
//! let step = corpus.step("trailing-space", "2.1.358", 2)?;
//! assert!(step.folder.join("projects").is_dir());
//! assert_eq!(step.observed.calls.iter().filter(|call| call.cached).count(), 1);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! A test of the real client:
//!
//! ```no_run
//! use wf_record::{Case, Recorder, corpus_folder};
//!
//! let mut case = Case::read(&corpus_folder().join("cases/wide-fan-out.toml"))?;
//! case.launches[1].before = Some(r#""$WFX" salvage "$RUN_ID" --json"#.into());
//! let recorder = Recorder { wfx: Some("/usr/local/bin/wfx".into()), ..Recorder::default() };
//! let steps = recorder.record("salvaged", &case, "2.1.328".parse()?, tempfile::tempdir()?.path())?;
//! assert_eq!(steps[1].observed.live_prompts.len(), 2);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod case;
mod check;
mod corpus;
mod error;
mod files;
mod fuzz;
mod json;
mod mock;
mod record;
mod release;
mod reuse;
mod step;

pub use case::{Case, Expectation, Fault, FileTool, Files, Gesture, Launch, Miss, Rule, ToolUse};
pub use check::{Checker, Outcome, Report, Section, Verdict};
pub use corpus::{Corpus, corpus_folder};
pub use error::{Error, Result};
pub use fuzz::Fuzzer;
pub use mock::Workload;
pub use record::Recorder;
pub use release::Release;
pub use reuse::{Reuser, Tally, Trial};
pub use step::{Observed, ObservedCall, Paid, Status, Step, Usage};

/// The SHA-256 of `bytes`, in hex.
fn digest(bytes: impl AsRef<[u8]>) -> String {
    use sha2::Digest;
    faster_hex::hex_string(&sha2::Sha256::digest(bytes))
}
