//! What wfx has the relay do. The words are for the front end to choose.

use std::path::PathBuf;

use serde_json::Value;
use wf_core::history::Inputs;
use wf_core::{Json, RunId};

use crate::{Breach, EventId, LaunchId, Progress};

/// One thing for the relay to do.
#[derive(Debug)]
pub enum Order {
    /// Lets an event go on.
    Reply(EventId, Reply),
    /// Replaces the status line with one about these launches.
    Status(Vec<Progress>),
    /// Shows this to the user.
    Show(Notice),
    /// Adds this to the conversation, for the model's next turn.
    Tell(Notice),
    /// The same, and gives the model a turn if it has none.
    Prompt(Notice),
    /// Asks the user whether to go on. The answer is one of [`Breach::options`], or an amount.
    Ask(LaunchId, Breach),
    /// Stops the task that runs a launch.
    Stop {
        /// The launch.
        launch: LaunchId,
        /// Its task's id.
        task: String,
    },
    /// Repeats a read-only tool call.
    Look {
        /// Names the answer.
        look: u64,
        /// Such as `Bash`.
        tool: String,
        /// As the agent gave it.
        input: Value,
        /// The folder that the session must be in.
        cwd: String,
        /// The client marked it read-only when the agent made it.
        was_marked: bool,
    },
    /// No launch is left, so the process may end.
    Idle,
}

/// How an event goes on.
#[derive(Debug)]
pub enum Reply {
    /// As it would without wfx.
    Go,
    /// The same, with this for the model to read.
    GoWith(Vec<Notice>),
    /// The Workflow call is refused for this mistake in the settings.
    Refuse(String),
    /// The Workflow call becomes a first launch, since this session does not have the run that it resumes.
    StartAfresh {
        /// That run.
        resumes: RunId,
        /// As the model gave them. They may stand for that run's.
        args: Option<Json>,
        /// The session's working directory.
        cwd: PathBuf,
        /// The project's folder.
        root: PathBuf,
    },
    /// The request is answered with this text.
    ServeText(Json),
    /// The request is answered with this value, as structured output.
    ServeValue(Json),
}

/// Something to say about a launch.
#[derive(Clone, Debug)]
pub enum Notice {
    /// A first launch has begun, so its forecast is due.
    Starting(Box<FirstLaunch>),
    /// A resume of another session's run goes on under a new id.
    Continued {
        /// The run that was asked for.
        from: RunId,
        /// The run that goes on with its results.
        run: RunId,
    },
    /// The launch has ended, and calls died or were served.
    Ended(Box<Progress>),
    /// wfx has stopped the launch.
    Paused {
        /// Why.
        breach: Breach,
        /// How far it had come.
        progress: Box<Progress>,
        /// Its script's file.
        script: Option<PathBuf>,
    },
    /// The client would not stop the launch, so its calls stay held.
    CannotStop {
        /// The launch's task.
        task: String,
        /// Why it should stop.
        breach: Breach,
        /// What the client said.
        error: String,
    },
    /// No result is reused in this launch, for this reason. Limits still hold.
    NoReuse(String),
    /// An event could not be read, so reuse and limits may have missed it.
    Unreadable(String),
}

impl Notice {
    /// Whether it goes with a Workflow call's result, and is for the user as well.
    pub fn is_about_a_start(&self) -> bool {
        matches!(self, Self::Starting(_) | Self::Continued { .. } | Self::NoReuse(_))
    }
}

/// What a forecast needs to know of a first launch.
#[derive(Clone, Debug)]
pub struct FirstLaunch {
    /// Its script, args and client.
    pub inputs: Inputs,
    /// The session's model.
    pub model: std::sync::Arc<str>,
    /// The session's working directory.
    pub cwd: PathBuf,
}
