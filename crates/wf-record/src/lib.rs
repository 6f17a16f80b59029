//! Recordings of released Claude Code clients, made against a mock API.
//!
//! - [`Corpus`] opens the recordings packed in the repository's `corpus/` folder.
//! - A [`Step`] is the state of a config folder after one launch, with what was [`Observed`] during it.
//!
//! ```
//! let scratch = tempfile::tempdir()?;
//! let corpus = wf_record::Corpus::unpacked_in(scratch.path());
//! let step = corpus.step("trailing-space", "2.1.358", 2)?;
//! assert!(step.folder.join("projects").is_dir());
//! assert_eq!(step.observed.calls.iter().filter(|call| call.cached).count(), 1);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod corpus;
mod error;
mod files;
mod json;
mod release;
mod step;

pub use corpus::{Corpus, corpus_folder};
pub use error::{Error, Result};
pub use release::Release;
pub use step::{Observed, ObservedCall, Status, Step, Usage};

/// The SHA-256 of `bytes`, in hex.
fn digest(bytes: impl AsRef<[u8]>) -> String {
    use sha2::Digest;
    faster_hex::hex_string(&sha2::Sha256::digest(bytes))
}
