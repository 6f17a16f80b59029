//! What Claude Code sends a `PreToolUse` hook, and what it takes for an answer.

use std::cell::OnceCell;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use wf_core::engine::{ChildRef, WorkflowFiles, Workflows};
use wf_core::files::conversation::{Conversation, ToolInput};
use wf_core::files::{Places, RunLocation, RunSelector, Store, if_present};
use wf_core::{Json, Run, RunId, Script, SessionId};
use wf_diff::json::{self, JsonPath, Step};

use crate::context::Context;
use crate::error::{CommandError, Result};

pub struct Event {
    pub call: ToolInput,
    sent: Sent,
}

#[derive(Deserialize)]
struct Sent {
    hook_event_name: Option<String>,
    tool_name: Option<String>,
    tool_input: Json,
    session_id: Option<SessionId>,
    transcript_path: Option<PathBuf>,
    cwd: Option<String>,
}

pub enum Answer {
    GoOn,
    /// With this input, and whatever permission the call needs anyway.
    Rewrite(Json),
    Deny(String),
}

/// The session that makes the call.
pub struct Session {
    pub store: Store,
    pub places: Places,
    /// `None` if it keeps no files.
    pub dir: Option<PathBuf>,
    conversation: OnceCell<Option<Conversation>>,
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

    /// `None` if there is none, which the client will say itself.
    pub fn script(&self, session: &Session) -> Option<Script> {
        let files = WorkflowFiles(session.places.clone());
        match &self.call {
            ToolInput { script_path: Some(path), .. } => files.load(&ChildRef::Path(path.clone())).ok(),
            ToolInput { script: Some(text), .. } => Some(Script::new(&*text.0)),
            ToolInput { name, .. } => files.load(&ChildRef::Name(name.clone()?)).ok(),
        }
    }
}

impl Session {
    pub fn of(event: &Event) -> Result<Self> {
        let Sent { session_id, transcript_path, cwd, .. } = &event.sent;
        let mut store = Context::from_environment(false)?.store;
        let named = transcript_path.as_ref().filter(|path| path.is_absolute()).map(|path| path.with_extension(""));
        let has_files = |dir: &PathBuf| dir.is_dir() || dir.with_added_extension("jsonl").is_file();
        let dir = named.clone().filter(has_files).or_else(|| store.session_dir(session_id.as_ref()?)).or(named);
        let any_run = dir.as_ref().map(|dir| RunLocation::in_session(dir, "wf_".into()));
        if let Some(config_dir) = any_run.as_ref().and_then(RunLocation::config_dir) {
            store.config_dir = config_dir.to_owned();
        }
        let places = Places { recorded_cwd: cwd.clone(), ..Places::here(&store) };
        Ok(Self { store, places, dir, conversation: OnceCell::new() })
    }

    pub fn id(&self) -> Option<SessionId> {
        Some(self.dir.as_ref()?.file_name()?.to_str()?.into())
    }

    pub fn conversation_path(&self) -> Option<PathBuf> {
        self.dir.as_ref().map(|dir| dir.with_added_extension("jsonl"))
    }

    pub fn conversation(&self) -> Result<Option<&Conversation>> {
        if self.conversation.get().is_none() {
            let read = self.conversation_path().map_or(Ok(None), |path| if_present(Conversation::read(&path)))?;
            self.conversation.get_or_init(|| read);
        }
        Ok(self.conversation.get().and_then(Option::as_ref))
    }

    pub fn open_own(&self, location: RunLocation) -> Result<Run> {
        Ok(Run::open_with(location, &self.store, self.conversation()?)?)
    }

    /// This session's run with exactly this id, or else another session's.
    pub fn find(&self, id: &RunId) -> Result<Option<Run>> {
        let is_an_id =
            |id: &str| id.starts_with("wf_") && id.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c));
        if !is_an_id(id.as_str()) {
            return Ok(None);
        }
        if let Some(own) =
            self.dir.as_ref().map(|dir| RunLocation::in_session(dir, id.clone())).filter(RunLocation::exists)
        {
            return self.open_own(own).map(Some);
        }
        let elsewhere = self.store.find(&RunSelector { run: id.to_string(), launch: None }, None).ok();
        Ok(elsewhere.filter(|found| found.id == *id).map(|found| Run::open(found, &self.store)).transpose()?)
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
