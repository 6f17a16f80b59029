//! Trouble, with a hint at what to do about it.

use std::io;
use std::path::Path;
use std::process::ExitCode;

use serde::Serialize;
use wf_core::save::real;
use wf_core::{Abort, Error};
use wf_reuse::salvage;

use crate::context::Context;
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

    /// Linux's sandbox mounts a folder read-only, and that of macOS denies the write.
    fn if_sandboxed(self, path: &Path, cause: &io::Error) -> Self {
        let is_barred = matches!(cause.kind(), io::ErrorKind::ReadOnlyFilesystem | io::ErrorKind::PermissionDenied);
        let is_in_config = |context: Context| real(path).starts_with(real(&context.store.config_dir));
        let is_of_a_run = path.ancestors().any(|folder| folder.ends_with("subagents/workflows"));
        if !is_barred || !(is_of_a_run || Context::from_environment(false).is_ok_and(is_in_config)) {
            return self;
        }
        self.hint("Claude Code's Bash sandbox does not let commands write to its config folder.").hint(
            "Run this command in a terminal of your own, or list it under sandbox.excludedCommands in Claude Code's settings, as in \"wfx salvage *\".",
        )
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

impl From<wf_answers::Error> for CommandError {
    fn from(error: wf_answers::Error) -> Self {
        use wf_answers::Error;

        let trouble = Self::new(&error);
        match error {
            Error::Core(error) => error.into(),
            Error::Salvage(error) => error.into(),
            Error::Fixture(error) => error.into(),
            Error::GaveUp(abort) => abort.into(),
            Error::ScriptThrows(_) | Error::ScriptMakesNoCall(_) => {
                trouble.hint("--args and --args-file give it args.")
            }
            Error::BothSidesThrow(_) => trouble.hint("--args-a and --args-b give them args."),
            Error::ScriptForRun(_) => trouble.hint(
                "Leave it out for the newest run. --script FILE, where a command has it, names a script for that run.",
            ),
            Error::ScriptForFixture(_) => {
                trouble.hint("`wfx check` takes a script, and `wfx freeze` makes a fixture from a run of it.")
            }
            Error::NoFixtures(_) => trouble.hint("`wfx freeze` makes one from a run. A fixture's name ends in .toml."),
            Error::ScriptPathUnknown(_) => trouble.hint("Name it with --script FILE."),
            Error::NotLastLaunch { named, .. } => trouble.hint(format!("Leave out @{named}.")),
            Error::SalvageRanNothing { source_run, .. } => {
                trouble.hint(format!("Resume it first, or name the run that it came from, {source_run}."))
            }
            Error::NotASessionId { .. } => trouble.hint("Give the whole id, which /status in Claude Code shows."),
            Error::SessionHasNoFiles { .. } => trouble.hint("A session has no files until its first message."),
            Error::NoSessionToSalvageInto(_) => trouble.hint("Name the session that will resume it with --session ID."),
            Error::StillRunning { .. } => trouble.hint("Wait for it to end, or stop it under /workflows."),
            Error::NoResultLabelled { .. } => {
                trouble.hint("--calls in place of --results lists the labels. A RUN goes before --results.")
            }
            Error::NothingToCompare(_) => trouble.hint("Name a second run or script, or give --args-a and --args-b."),
            _ => trouble,
        }
    }
}

impl From<salvage::Error> for CommandError {
    fn from(error: salvage::Error) -> Self {
        let trouble = Self::new(&error);
        match error {
            salvage::Error::Core(error) => error.into(),
            salvage::Error::Write { path, source } => trouble.if_sandboxed(&path, &source),
            salvage::Error::NoSuchCall(_) => {
                trouble.hint("With --dry-run --calls in place of that option, wfx lists the labels.")
            }
            salvage::Error::SeveralCalls { label, .. } => {
                trouble.hint(format!("Pick one, as in '{label}#2', or all, as in '{label}*'."))
            }
            _ => trouble,
        }
    }
}

impl From<Error> for CommandError {
    fn from(error: Error) -> Self {
        let trouble = Self::new(&error);
        match error {
            Error::NoRuns(_) => trouble
                .hint("Set CLAUDE_CONFIG_DIR if Claude Code keeps its files elsewhere, or give the path of a run."),
            Error::NoRunsInProject(_) | Error::NoSuchRun { .. } => trouble
                .hint("`wfx runs --all` lists the runs of every project.")
                .hint(format!("{}.", wf_answers::EvidenceCaveat::OldRunsAreDeleted)),
            Error::Write { path, source } => trouble.if_sandboxed(&path, &source),
            Error::AmbiguousRun { folders, .. } => {
                let listed = folders.iter().take(10).map(|folder| format!("  {}", folder.display()));
                listed.fold(trouble.hint("Give more of the id, or the run's path:"), Self::hint)
            }
            Error::NotReplayable { .. } => {
                trouble.hint("--time-limit, --memory-limit and --stack-limit raise wfx's limits.")
            }
            Error::NotARun(_) => trouble.hint("`wfx runs` lists the runs' ids. With no RUN, wfx takes the newest."),
            Error::TimesUnknown { .. } => trouble.hint("That takes its record or its transcripts."),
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
