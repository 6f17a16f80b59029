//! Checks and tests Claude Code workflow scripts without calling a model.
//!
//! | Module | Job |
//! |---|---|
//! | [`check`] | What would go wrong with a script, found by running it against stubs |
//! | [`count`] | How many calls a launch will make |
//! | [`MemoryRun`] | Several launches of one run, with the journal kept in memory |
//! | [`fixture`] | Freezing a run as a regression test, and running such tests |
//!
//! ```
//! use wf_check::check::{Checker, Rule};
//! use wf_core::{ClientVersion, Script};
//!
//! let script = Script::new(
//!     "export const meta = { name: 'demo', description: 'Trusts its agent' }
//!      return (await agent('Draft a haiku.')).trim()",
//! );
//! let report = Checker::new(ClientVersion::NEWEST_TESTED).check(&script)?;
//! assert_eq!((report.findings[0].rule, report.findings[0].place.line), (Rule::NullCrash, 2));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

#![warn(missing_docs)]

pub mod check;
mod failure;
pub mod fixture;
mod memory_run;

pub use check::count;
pub use failure::Failure;
pub use memory_run::MemoryRun;

/// Whether `word` is one of the words in `list`.
fn is_among(list: &str, word: &str) -> bool {
    list.split_whitespace().any(|known| known == word)
}
