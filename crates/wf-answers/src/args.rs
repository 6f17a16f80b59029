//! A launch's exact args, to pass again.

use std::path::{Path, PathBuf};

use serde::Serialize;
use wf_core::files::RunSelector;
use wf_core::{Json, LaunchNumber, Run, RunId};
use wf_diff::json::Assignment;

use crate::next_launch::{args_of, with_values_set};
use crate::{ArgsSource, Error, Result, Wfx, WorkflowCall};

/// Whose args to give, and with what changed.
#[derive(Clone, Debug, Default)]
pub struct ArgsQuestion {
    /// The run, and perhaps one of its launches.
    pub run: RunSelector,
    /// Args in place of the launch's own.
    pub instead: Option<ArgsSource>,
    /// Values to change, which keep every other byte.
    pub set: Vec<Assignment>,
    /// Whether to give the whole call that resumes the run.
    pub with_call: bool,
    /// The script that the call names, in place of the last launch's.
    pub script: Option<PathBuf>,
}

/// Args, byte for byte.
#[derive(Clone, Debug, Serialize)]
pub struct LaunchArgs {
    /// The run.
    pub run_id: RunId,
    /// The launch that they start from.
    pub launch: LaunchNumber,
    /// Absent if there are none, since `null` is a value.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub args: Option<Json>,
    /// Only if asked for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub call: Option<WorkflowCall>,
    /// The call names a script that is not on this machine.
    #[serde(skip)]
    pub script_is_missing: bool,
}

impl Wfx {
    /// A launch's args as the client was given them, with any changes made in place.
    pub fn args(&self, question: &ArgsQuestion) -> Result<LaunchArgs> {
        let run = self.open(&question.run)?;
        let launch = run.launch(question.run.launch)?;
        let args = match &question.instead {
            Some(source) => source.read()?,
            None => args_of(&run, launch)?,
        };
        let args = with_values_set(args, &question.set)?;
        let mut answer =
            LaunchArgs { run_id: run.id().clone(), launch: launch.number, args, call: None, script_is_missing: false };
        if question.with_call {
            let script_path = self.script_to_name(&run, question.script.as_deref())?;
            answer.script_is_missing = !run.places.locate(&script_path).is_file();
            answer.call =
                Some(WorkflowCall { script_path, args: answer.args.clone(), resume_from_run_id: run.id().clone() });
        }
        Ok(answer)
    }

    fn script_to_name(&self, run: &Run, given: Option<&Path>) -> Result<String> {
        let Some(given) = given else {
            let recorded = run.launches.iter().rev().find_map(|launch| launch.script_path.clone());
            return recorded.ok_or_else(|| Error::ScriptPathUnknown(run.id().clone()));
        };
        let path = self.store.cwd.join(given);
        if path.is_file() { Ok(path.display().to_string()) } else { Err(Error::NoScriptAt(path)) }
    }
}
