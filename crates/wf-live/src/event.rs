//! What the relay in `plugin/hooks/register.js` tells wfx.

use std::path::PathBuf;
use std::sync::Arc;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use wf_core::{AgentId, CallIndex, Json, RunId, SessionId, Text, Tokens};

/// One line from the relay.
#[derive(Debug, Deserialize)]
pub(crate) struct Message {
    pub id: EventId,
    #[serde(with = "jiff::fmt::serde::timestamp::millisecond::required")]
    pub at: Timestamp,
    pub event: Event,
}

/// Names the event that a reply is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct EventId(pub u64);

/// The id of a Workflow tool call. A launch has it before its run has an id.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct LaunchId(pub(crate) String);

/// The client waits for the reply to `Launching`, `Launched`, `Spawning`, `Requesting` and `Prompted`.
#[derive(Debug, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Event {
    /// The model has called Workflow. Settings hooks and the permission check come after this.
    Launching(Launching),
    /// That call has returned. Without `started` it was refused.
    Launched {
        launch: LaunchId,
        input: Option<Input>,
        started: Option<Started>,
    },
    /// A live call has a slot. It can be held here for any length of time.
    Spawning {
        call: CallId,
        prompt: Text,
        label: Text,
    },
    /// It has an agent, or an agent has started one of its own.
    Spawned {
        call: Option<CallId>,
        parent: Option<AgentId>,
        agent: Option<AgentId>,
    },
    /// An agent is about to ask the model. If it is held here for long, the client takes it for stalled.
    Requesting {
        agent: AgentId,
        step: usize,
        model: Arc<str>,
    },
    Requested {
        agent: AgentId,
        usage: Option<RequestUsage>,
    },
    ToolStarted(ToolEvent),
    ToolEnded(ToolEvent),
    Completed {
        agent: AgentId,
        reason: Completion,
    },
    Measured {
        windows: Vec<Window>,
    },
    /// The main conversation is about to get a prompt, such as the notice that a run has ended.
    Prompted {
        text: Text,
    },
    Answered {
        launch: LaunchId,
        answer: Option<String>,
        error: Option<String>,
    },
    Stopped {
        launch: LaunchId,
        error: Option<String>,
    },
    /// Without text, the command could not be repeated.
    Looked {
        look: u64,
        text: Option<Text>,
    },
    Quit {},
}

#[derive(Debug, Deserialize)]
pub(crate) struct Launching {
    pub launch: LaunchId,
    pub resumes: Option<RunId>,
    /// Before any hook.
    #[serde(default, deserialize_with = "Json::present")]
    pub args: Option<Json>,
    pub session: SessionId,
    pub root: PathBuf,
    pub cwd: PathBuf,
    pub model: Arc<str>,
    pub client: String,
    /// The apps that show the session. With none there is nobody to ask.
    pub surfaces: Vec<Json>,
    pub windows: Vec<Window>,
}

/// What Workflow was given, after any hook.
#[derive(Debug, Default, Deserialize)]
pub(crate) struct Input {
    pub script: Option<Text>,
    #[serde(default, deserialize_with = "Json::present")]
    pub args: Option<Json>,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Started {
    pub task_id: String,
    pub run_id: RunId,
    pub workflow_name: Option<Text>,
    pub transcript_dir: PathBuf,
    pub script_path: Option<PathBuf>,
}

#[derive(Debug, Deserialize)]
pub(crate) struct CallId {
    pub launch: LaunchId,
    pub index: CallIndex,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct ToolEvent {
    pub agent: AgentId,
    pub id: String,
    pub tool: String,
    /// Any tool may have an argument of this name, or of the next.
    pub command: Option<Json>,
    pub path: Option<Json>,
    #[serde(default)]
    pub is_read_only: bool,
}

/// How an agent's turn ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Completion {
    Error,
    /// It stalled, was skipped, or the launch was stopped.
    Aborted,
    #[serde(other)]
    Answer,
}

/// One of a subscription's usage windows.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Window {
    /// Such as `five_hour`.
    pub kind: String,
    /// From 0 to 100.
    pub percent_used: f64,
    /// As the client wrote it.
    pub resets_at: Option<Json>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub(crate) struct RequestUsage {
    pub model: Option<Arc<str>>,
    input_tokens: u64,
    output_tokens: u64,
    cache_read_input_tokens: u64,
    cache_creation_input_tokens: u64,
    ephemeral_1h_input_tokens: u64,
}

impl RequestUsage {
    pub fn tokens(&self) -> Tokens {
        Tokens {
            input: self.input_tokens,
            output: self.output_tokens,
            cache_write_5m: self.cache_creation_input_tokens.saturating_sub(self.ephemeral_1h_input_tokens),
            cache_write_1h: self.ephemeral_1h_input_tokens,
            cache_read: self.cache_read_input_tokens,
        }
    }
}
