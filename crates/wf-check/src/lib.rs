//! Checks and tests Claude Code workflow scripts without calling a model.
//!
//! | Module | Job |
//! |---|---|
//! | [`MemoryRun`] | Several launches of one run, with the journal kept in memory |
//! | [`github`] | Annotations for GitHub Actions |

mod failure;
pub mod github;
mod memory_run;

pub use failure::Failure;
pub use memory_run::MemoryRun;
