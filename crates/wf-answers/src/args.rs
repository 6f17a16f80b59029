//! A launch's exact args, to pass again.

use std::path::{Path, PathBuf};

use serde::Serialize;
use wf_core::files::RunSelector;
use wf_core::history::Changes;
use wf_core::run::Running;
use wf_core::{Json, LaunchNumber, Run, RunId, Script};
use wf_diff::Counterparts;
use wf_diff::json::Assignment;

use crate::args_fault::good_args;
use crate::guard::published_among;
use crate::next_launch::with_values_set;
use crate::{ArgsFault, ArgsSource, Error, RepeatedEffects, Result, Wfx, WorkflowCall, predict};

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
    /// What was wrong with the launch's own args.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub args_fault: Option<ArgsFault>,
    /// With such a fault: these are the args that were meant, not the launch's own.
    #[serde(skip)]
    pub are_mended: bool,
    /// The session that asks has no journal for the run, so the call would not resume it.
    #[serde(skip)]
    pub journal_is_elsewhere: bool,
    /// `None` if the last launch has ended.
    #[serde(skip)]
    pub running: Option<Running>,
    /// The pushes and pull requests that the call would repeat.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub side_effects: Vec<RepeatedEffects>,
}

impl Wfx {
    /// A launch's args as the client was given them, with any changes made in place.
    pub fn args(&self, question: &ArgsQuestion) -> Result<LaunchArgs> {
        let run = self.open(&question.run)?;
        let launch = run.launch(question.run.launch)?;
        // Args that are to be sent again must be the good ones. Others are shown as they were.
        let are_for_a_resume = question.with_call || !question.set.is_empty();
        let (args, args_fault) = match &question.instead {
            Some(source) if question.with_call => self.mended(&run, source.read()?),
            Some(source) => (source.read()?, None),
            None => {
                let good = good_args(&self.history(&run, &Changes::default()), launch)?;
                (if are_for_a_resume { good.args } else { launch.args.clone() }, good.fault)
            }
        };
        let asking = self.store.resuming_session(&run.location);
        let mut answer = LaunchArgs {
            run_id: run.id().clone(),
            launch: launch.number,
            args: with_values_set(args, &question.set)?,
            call: None,
            script_is_missing: false,
            are_mended: are_for_a_resume && args_fault.is_some(),
            args_fault,
            journal_is_elsewhere: asking.is_some_and(|session| !run.location.has_journal_in(session)),
            running: run.running.clone(),
            side_effects: Vec::new(),
        };
        if question.with_call {
            let script_path = self.script_to_name(&run, question.script.as_deref())?;
            answer.script_is_missing = !run.places.locate(&script_path).is_file();
            answer.side_effects = self.published_again(&run, &script_path, answer.args.clone());
            answer.call =
                Some(WorkflowCall { script_path, args: answer.args.clone(), resume_from_run_id: run.id().clone() });
        }
        Ok(answer)
    }

    /// Nothing for a resume that cannot be planned, of which `plan` says more.
    fn published_again(&self, run: &Run, script_path: &str, args: Option<Json>) -> Vec<RepeatedEffects> {
        let script = Script::read(&run.places.locate(script_path)).ok();
        let changes = Changes { script, args: Some(args), ..Changes::default() };
        let history = self.history(run, &changes);
        let Ok((_, plan)) = predict::resume(&history, &changes) else { return Vec::new() };
        published_among(RepeatedEffects::of_plan(&history, &plan, &Counterparts::of_plan(&history, &plan)))
    }

    /// Args that were given for a resume, or those that are meant if they would reach the script garbled.
    fn mended(&self, run: &Run, args: Option<Json>) -> (Option<Json>, Option<ArgsFault>) {
        let changes = Changes { args: Some(args.clone()), ..Changes::default() };
        let history = self.history(run, &changes);
        // To leave them out in so many words is no slip.
        let resume = if args.is_some() { history.resume(&changes).ok() } else { None };
        match resume.and_then(|resume| ArgsFault::of_resume(&history, &resume.inputs)) {
            Some(fault) => (fault.meant(&history, args.as_ref(), &run.launches), Some(fault)),
            None => (args, None),
        }
    }

    fn script_to_name(&self, run: &Run, given: Option<&Path>) -> Result<String> {
        let Some(given) = given else {
            let recorded = run.launches.iter().rev().find_map(|launch| launch.script_path.clone());
            let recorded = recorded.ok_or_else(|| Error::ScriptPathUnknown(run.id().clone()))?;
            return Ok(run.places.in_moved_session(&recorded).map_or(recorded, |path| path.display().to_string()));
        };
        let path = self.store.cwd.join(given);
        if path.is_file() { Ok(path.display().to_string()) } else { Err(Error::NoScriptAt(path)) }
    }
}
