//! What Claude Code sends a `PreToolUse` hook, and what it takes for an answer.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use wf_core::files::conversation::ToolInput;
use wf_core::{AgentId, Json, RunId, SessionId};
use wf_diff::json::{self, JsonPath, Step};

use crate::error::{CommandError, Result};
use crate::render::Page;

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
    pub tool_use_id: Option<String>,
    /// Only if a subagent or a fork makes the call.
    pub agent_id: Option<AgentId>,
    /// Older releases send none.
    pub model: Option<serde_json::Value>,
}

/// What the hook tells the client. The default lets the call go on, and says nothing.
#[derive(Clone, Default)]
pub struct Answer {
    pub ruling: Ruling,
    /// For the user and the model, beside any ruling.
    pub notices: Vec<String>,
}

#[derive(Clone, Default)]
pub enum Ruling {
    #[default]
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

    /// Changes the args, and no other byte of the input.
    pub fn set_args(&mut self, args: Option<Json>) -> Result<()> {
        let (input, path) = (&self.sent.tool_input, field("args"));
        self.sent.tool_input = match &args {
            Some(args) => json::set(Some(input), &path, args).map_err(CommandError::new)?,
            None => json::remove(input, &path),
        };
        self.call.args = args;
        Ok(())
    }

    pub fn input(&self) -> &Json {
        &self.sent.tool_input
    }

    pub fn input_resuming(&self, run: &RunId) -> Json {
        let id = Json::of(&run.as_str().into());
        json::set(Some(self.input()), &field("resumeFromRunId"), &id).expect("the input is an object")
    }
}

fn field(name: &str) -> JsonPath {
    JsonPath(vec![Step::Key(name.into())])
}

impl Answer {
    /// `None` where saying nothing is the answer.
    pub fn to_json(&self) -> Option<String> {
        #[derive(Serialize)]
        #[serde(rename_all = "camelCase")]
        struct Output<'a> {
            #[serde(skip_serializing_if = "Option::is_none")]
            system_message: Option<&'a str>,
            hook_specific_output: ForTool<'a>,
        }

        #[derive(Default, Serialize)]
        #[serde(rename_all = "camelCase")]
        struct ForTool<'a> {
            hook_event_name: &'a str,
            #[serde(skip_serializing_if = "Option::is_none")]
            updated_input: Option<&'a Json>,
            #[serde(skip_serializing_if = "Option::is_none")]
            permission_decision: Option<&'a str>,
            #[serde(skip_serializing_if = "Option::is_none")]
            permission_decision_reason: Option<&'a str>,
            #[serde(skip_serializing_if = "Option::is_none")]
            additional_context: Option<&'a str>,
        }

        let notices = Page::plain_text(|page| self.notices.iter().for_each(|notice| page.line(notice)));
        let notice = (!self.notices.is_empty()).then_some(notices.trim_end());
        let mut for_tool = ForTool { hook_event_name: "PreToolUse", additional_context: notice, ..ForTool::default() };
        match &self.ruling {
            Ruling::GoOn if notice.is_none() => return None,
            Ruling::GoOn => {}
            Ruling::Rewrite(input) => for_tool.updated_input = Some(input),
            Ruling::Deny(why) => {
                for_tool.permission_decision = Some("deny");
                for_tool.permission_decision_reason = Some(why);
            }
        }
        let output = Output { system_message: notice, hook_specific_output: for_tool };
        Some(serde_json::to_string(&output).expect("an answer serializes").replace(['\n', '\r'], "") + "\n")
    }
}
