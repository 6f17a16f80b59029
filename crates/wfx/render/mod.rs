//! Text for terminals, and JSON that several commands share.

pub mod calls;
pub mod caveats;
mod page;
pub mod words;

pub use page::{Page, Tone};
