//! `agent-<id>.jsonl`: one agent's prompt, times and replies.
//!
//! | File | Job |
//! |---|---|
//! | `row` | The fields of a row that wfx reads |
//! | `opening` | The first rows: the prompt |
//! | `closing` | One pass over the rest |
//! | `requests` | Counting each API request once, however many rows repeat it |
//! | `effects`, `shell` | What the agent's tools changed |

mod closing;
mod effects;
mod opening;
mod requests;
mod row;
mod shell;
#[cfg(test)]
mod tests;

pub use closing::Closing;
pub use effects::{Effect, EffectKind};
pub use opening::Opening;
