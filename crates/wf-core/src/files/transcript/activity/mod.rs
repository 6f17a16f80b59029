//! What an agent read, wrote and ran, and when: all that decides whether its result is still good.
//!
//! | File | Job |
//! |---|---|
//! | `reader` | One pass over a transcript |
//! | `tools` | What one tool call did |
//! | `commands` | The same for a line of shell |
//! | `content` | What a file held, small enough to keep |

mod commands;
mod content;
mod reader;
#[cfg(test)]
mod tests;
mod tools;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;

pub use content::{Content, Digest};

/// What one agent did. Paths are absolute, as on the machine that ran it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Activity {
    /// When it was given its prompt.
    pub started_at: Option<Timestamp>,
    /// The time of its last row.
    pub ended_at: Option<Timestamp>,
    /// The folder that it started in.
    pub cwd: Option<String>,
    /// The project's branch when it ended. `HEAD` if there was none.
    pub branch: Option<String>,
    /// The model that it first asked for.
    pub model: Option<String>,
    /// Of the body of its agent type's definition. Only newer clients note it.
    pub instructions: Option<Digest>,
    /// The tools that its agent type was limited to.
    pub tools: Option<Vec<String>>,
    /// The name of its agent type.
    pub agent_type: Option<String>,
    /// Its agent type came from a definition, not from the client.
    pub has_custom_type: bool,
    /// The git worktree that the client made for it.
    pub worktree: Option<String>,
    /// In order. One tool call can make several.
    pub steps: Vec<ToolUse>,
    /// How often its answer was sent back for not fitting the schema.
    pub schema_rejections: usize,
    /// A row could not be read, so it may have done more.
    pub has_gaps: bool,
    /// A plugin answered in its place, so the work was another agent's.
    pub was_served: bool,
}

/// One thing that an agent did.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ToolUse {
    /// When the tool was called.
    pub from: Timestamp,
    /// By when it had taken effect.
    pub until: Timestamp,
    /// What it did.
    pub act: Act,
}

/// What a tool call comes to.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Act {
    /// It read one file, or found it missing.
    Read {
        /// The file.
        path: String,
        /// What the agent was shown.
        seen: Content,
    },
    /// It wrote, edited or removed one file.
    Wrote {
        /// The file.
        path: String,
        /// What the file held afterwards.
        left: Content,
    },
    /// It made the git branch with this name.
    Branched(String),
    /// It committed.
    Committed,
    /// It searched, or ran a read-only command.
    Looked(Look),
    /// It ran something that may read and write anything.
    Ran,
    /// It asked the web or an MCP server.
    AskedOutside,
}

/// A read-only tool call, which can be made again to see whether it gives the same.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Look {
    /// Such as `Bash` or `Grep`.
    pub tool: String,
    /// As the agent gave it.
    pub input: Value,
    /// The folder that it was made in.
    pub cwd: String,
    /// It has a `cd`, which would move a shell that keeps its folder.
    pub changes_folder: bool,
    /// Files that it shows to have existed.
    pub found: Vec<String>,
    /// Of the text that the agent was shown.
    pub output: Digest,
}

impl Look {
    /// Whether this is the text that it gave the agent.
    pub fn gave(&self, text: &str) -> bool {
        self.output == Digest::of(text)
    }
}

/// `path` as seen from `folder`, without `.` and `..`. Both may be from another system.
fn absolute(folder: &str, path: &str) -> String {
    let is_absolute = path.starts_with(['/', '\\']) || path.get(1..2) == Some(":");
    let whole = if is_absolute || folder.is_empty() { path.to_owned() } else { format!("{folder}/{path}") };
    let separators: &[char] = if whole.starts_with('/') { &['/'] } else { &['/', '\\'] };
    let mut parts: Vec<&str> = Vec::new();
    for (offset, part) in whole.split(separators).enumerate() {
        match part {
            "" if offset < 2 && parts.iter().all(|part| part.is_empty()) => parts.push(part),
            "" | "." => {}
            ".." if parts.len() > 1 => drop(parts.pop()),
            _ => parts.push(part),
        }
    }
    parts.join("/")
}
