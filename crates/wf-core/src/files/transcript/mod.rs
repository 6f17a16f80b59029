//! `agent-<id>.jsonl`: one agent's prompt, times and replies.
//!
//! | File | Job |
//! |---|---|
//! | `row` | The fields of a row that wfx reads |
//! | `opening` | The first rows: the prompt |
//! | `closing` | One pass over the rest |
//! | `requests` | Counting each API request once, however many rows repeat it |
//! | `effects`, `shell` | What the agent's tools changed |
//! | `activity` | What it read, wrote and ran, and when |

mod activity;
mod closing;
mod effects;
mod opening;
mod requests;
mod row;
mod shell;
#[cfg(test)]
mod tests;

pub use activity::{Act, Activity, Content, Digest, Look, ToolUse};
pub use closing::Closing;
pub use effects::{Effect, EffectKind};
pub use opening::Opening;
