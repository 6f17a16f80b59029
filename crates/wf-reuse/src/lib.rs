//! Decides which results of a Claude Code workflow need not be paid for again.
//!
//! | Module | Job |
//! |---|---|
//! | [`rule`] | When a result is still good: the decision table |
//! | `reason` | Why one is not |
//! | `project` | Finding the facts that the table asks for, in files, git and transcripts |
//! | `inspector` | Holding the results of one run to the rule |
//! | [`salvage`] | A new run whose journal serves every result that is still good |

mod inspector;
mod project;
mod reason;
pub mod rule;
pub mod salvage;

pub use inspector::Inspector;
pub use project::{BadGlob, Candidate, Exempt, Project, Removal};
pub use reason::Reason;
pub use rule::Verdict;
