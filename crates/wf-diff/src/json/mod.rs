//! Paths into JSON, and edits that keep every other byte.
//!
//! Key order and number spelling can reach a prompt, so a value is never parsed into a tree and written out again.

mod diff;
mod edit;
mod node;
mod path;

pub use diff::{ChangeKind, ValueChange, changes, undo};
pub use edit::{Assignment, EditError, merge_patch, remove, set};
pub use path::{BadAssignment, JsonPath, Step};
