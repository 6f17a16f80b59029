//! Text for terminals, and JSON that several commands share.

pub mod calls;
pub mod caveats;
pub mod forecast;
pub mod ledger;
pub mod money;
mod page;
pub mod words;

pub use page::{Page, Tone};
