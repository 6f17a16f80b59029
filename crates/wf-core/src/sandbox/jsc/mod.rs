//! Where the client's engine, JavaScriptCore, differs from QuickJS in ways that reach a prompt.

mod errors;
mod json_error;
mod sort;

pub(super) use errors::{Origin, reword};
pub(super) use json_error::json_error;
pub(super) use sort::sorted_order;
