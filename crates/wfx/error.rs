//! Trouble, with a hint at what to do about it.

use std::process::ExitCode;

use serde::Serialize;
use wf_core::{Abort, Error};

use crate::output;
use crate::render::Tone;

pub type Result<T, E = CommandError> = std::result::Result<T, E>;

#[derive(Debug, Serialize)]
pub struct CommandError {
    #[serde(rename = "error")]
    pub message: String,
    pub hints: Vec<String>,
}

impl CommandError {
    pub fn new(message: impl ToString) -> Self {
        Self { message: message.to_string(), hints: Vec::new() }
    }

    pub fn hint(mut self, hint: impl Into<String>) -> Self {
        self.hints.push(hint.into());
        self
    }

    pub fn report(&self, as_json: bool) -> ExitCode {
        output::warn(|page| {
            page.spans([(Tone::Bad, "error: "), (Tone::Plain, &self.message)]);
            self.hints.iter().for_each(|hint| page.line(format!("  {hint}")));
        });
        if as_json {
            let _ = output::print_json(self);
        }
        ExitCode::from(2)
    }
}

impl From<Error> for CommandError {
    fn from(error: Error) -> Self {
        let trouble = Self::new(&error);
        match error {
            Error::NoRuns(_) => trouble
                .hint("Set CLAUDE_CONFIG_DIR if Claude Code keeps its files elsewhere, or give the path of a run."),
            Error::NoRunsInProject(_) | Error::NoSuchRun { .. } => {
                trouble.hint("`wfx runs --all` lists the runs of every project.")
            }
            Error::AmbiguousRun { folders, .. } => {
                let listed = folders.iter().take(10).map(|folder| format!("  {}", folder.display()));
                listed.fold(trouble.hint("Give more of the id, or the run's path:"), Self::hint)
            }
            Error::NotReplayable { .. } => {
                trouble.hint("--time-limit, --memory-limit and --stack-limit raise wfx's limits.")
            }
            Error::NotARun(_) => trouble.hint("`wfx runs` lists the runs' ids. With no RUN, wfx takes the newest."),
            Error::ScriptUnknown { .. } => trouble.hint("Name it with --script FILE."),
            _ => trouble,
        }
    }
}

impl From<Abort> for CommandError {
    fn from(abort: Abort) -> Self {
        let trouble = Self::new(&abort);
        match abort {
            Abort::Time(_) => trouble.hint("Look for a loop that never ends, or raise the limit with --time-limit."),
            Abort::Memory(_) => trouble.hint("--memory-limit raises the limit."),
            Abort::Unmodelled(_) => trouble.hint("The script may be fine: this is a limit of wfx."),
            Abort::Stack(_) => {
                trouble.hint("Look for a recursion that never ends, or raise the limit with --stack-limit.")
            }
            Abort::Engine(_) => trouble,
        }
    }
}

impl From<serde_json::Error> for CommandError {
    fn from(error: serde_json::Error) -> Self {
        Self::new(error)
    }
}
