//! Decides which results of a Claude Code workflow need not be paid for again.
//!
//! | Module | Job |
//! |---|---|
//! | [`salvage`] | A new run whose journal serves every result that is still good |

pub mod salvage;
