//! Explains why a resumed Claude Code workflow misses its cache.
//!
//! | Module | Job |
//! |---|---|
//! | [`align`] | Which call of one trace is which call of another |
//! | [`counterparts`] | What each live call repeats, among all earlier launches |
//! | [`explain`] | Why a call misses, and where the changed byte came from |
//! | [`difference`] | Everything that differs between two launches |
//! | [`text`] | Where two texts part, and whether they only look alike |
//! | [`oddities`] | Journal rows that do not pair up as usual |
//! | [`json`] | Paths into JSON, and edits that keep every other byte |
//! | [`by_hand`] | Which calls a result that the user wrote is for, and whether it fits them |
//!
//! ```
//! use wf_core::engine::{Engine, NoCache, Stub, VirtualTime};
//! use wf_core::{CallIndex, Rules, Script};
//! use wf_diff::Alignment;
//!
//! let trace = |body: &str| {
//!     let script = Script::new(format!("export const meta = {{ name: 'demo', description: 'Demo' }}\n{body}"));
//!     Engine::new(Rules::newest()).run(&script, None, &mut NoCache, &mut Stub::new(7), &mut VirtualTime)
//! };
//! let (old, new) = (trace("await agent('Tally.')"), trace("await agent('Audit.')\nawait agent('Tally.')"));
//! let alignment = Alignment::new(&old, &new);
//! assert_eq!(alignment.old_of(CallIndex::at(0)), None);
//! assert_eq!(alignment.old_of(CallIndex::at(1)), Some(CallIndex::at(0)));
//! ```

pub mod align;
pub mod by_hand;
pub mod counterparts;
pub mod difference;
mod earlier;
pub mod explain;
pub mod json;
pub mod oddities;
mod salvaged_from;
#[cfg(test)]
mod testing;
pub mod text;

pub use align::Alignment;
pub use counterparts::{Counterpart, Counterparts, Repeat, Tally};
pub use difference::Difference;
pub use explain::{Cause, Comparison, Explanation, Miss, Side};
pub use salvaged_from::SourceCall;
