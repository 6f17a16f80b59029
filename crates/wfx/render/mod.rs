//! Text for terminals, and JSON that several commands share.

pub mod calls;
pub mod caveats;
pub mod difference;
pub mod explanation;
pub mod findings;
pub mod fixtures;
pub mod forecast;
pub mod ledger;
pub mod money;
pub mod outlook;
mod page;
pub mod progress;
pub mod salvage;
pub mod shell;
pub mod simulation;
mod table;
pub mod words;
pub mod workflow_call;

pub use page::{Page, Tone, escaped, escaped_json};
