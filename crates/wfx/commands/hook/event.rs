//! What Claude Code sends a `PreToolUse` hook, and what it takes for an answer.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use wf_core::files::conversation::ToolInput;
use wf_core::{Json, SessionId};
use wf_diff::json::{self, JsonPath, Step};

use crate::error::{CommandError, Result};

pub struct Event {
    pub call: ToolInput,
    pub sent: Sent,
}

#[derive(Deserialize)]
pub struct Sent {
    hook_event_name: Option<String>,
    tool_name: Option<String>,
    tool_input: Json,
    pub session_id: Option<SessionId>,
    pub transcript_path: Option<PathBuf>,
    pub cwd: Option<String>,
}

pub enum Answer {
    GoOn,
    /// With this input, and whatever permission the call needs anyway.
    Rewrite(Json),
    Deny(String),
}

impl Event {
    /// `None` for anything but a call of the Workflow tool.
    pub fn parse(bytes: &[u8]) -> Result<Option<Self>> {
        let unreadable = |error| CommandError::new(format!("the hook's input is not a tool call: {error}"));
        let sent: Sent = serde_json::from_str(&wf_core::files::decode(bytes)).map_err(unreadable)?;
        let is = |name: &Option<String>, expected| name.as_deref().is_none_or(|name| name == expected);
        if !is(&sent.tool_name, "Workflow") || !is(&sent.hook_event_name, "PreToolUse") {
            return Ok(None);
        }
        Ok(Some(Self { call: serde_json::from_str(sent.tool_input.text()).map_err(unreadable)?, sent }))
    }

    /// The input as it was sent, but for `call.args`.
    pub fn input_with_new_args(&self) -> Result<Json> {
        let (input, path) = (&self.sent.tool_input, JsonPath(vec![Step::Key("args".into())]));
        let without = || Ok(json::remove(input, &path));
        self.call
            .args
            .as_ref()
            .map_or_else(without, |args| json::set(Some(input), &path, args).map_err(CommandError::new))
    }
}

impl Answer {
    /// `None` where saying nothing is the answer.
    pub fn to_json(&self) -> Option<String> {
        #[derive(Serialize)]
        #[serde(untagged, rename_all_fields = "camelCase")]
        enum Output<'a> {
            Rewrite { hook_event_name: &'a str, updated_input: &'a Json },
            Deny { hook_event_name: &'a str, permission_decision: &'a str, permission_decision_reason: &'a str },
        }

        let hook_event_name = "PreToolUse";
        let output = match self {
            Self::GoOn => return None,
            Self::Rewrite(updated_input) => Output::Rewrite { hook_event_name, updated_input },
            Self::Deny(why) => {
                Output::Deny { hook_event_name, permission_decision: "deny", permission_decision_reason: why }
            }
        };
        let output = serde_json::to_string(&output).expect("an answer serializes").replace(['\n', '\r'], "");
        Some(format!("{{\"hookSpecificOutput\":{output}}}\n"))
    }
}
