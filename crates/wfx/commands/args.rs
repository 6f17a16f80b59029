use std::path::PathBuf;

use serde::Serialize;
use wf_core::{Json, LaunchNumber, Run, RunId};

use crate::context::{Context, Verdict};
use crate::error::{CommandError, Result};
use crate::options::{self, ArgsOptions, RunArg, SetOptions};
use crate::output;
use crate::render::Tone;
use crate::render::workflow_call::WorkflowCall;

/// Print a launch's exact args, to pass again
///
/// Prints the args as the client was given them, byte for byte, or nothing if there were none. --set changes one value
/// and leaves every other byte, and the order of keys, as they are.
#[derive(clap::Args)]
#[command(
    help_template = help_ending_in!("Examples:\n  wfx args > args.json\n  wfx args wf_8f5c --set approved=true --set 'notes[]=\"shorter\"' --call")
)]
pub struct Args {
    #[command(flatten)]
    run: RunArg,
    #[command(flatten)]
    set: SetOptions,
    /// Print the whole Workflow call that resumes the run with these args
    #[arg(long)]
    call: bool,
    /// Name this script in the call, in place of the last launch's
    #[arg(long, value_name = "FILE", requires = "call")]
    script: Option<PathBuf>,
    #[command(flatten)]
    instead: ArgsOptions,
}

#[derive(Serialize)]
struct Answer<'a> {
    run_id: &'a RunId,
    launch: LaunchNumber,
    /// Absent if there are none, since `null` is a value.
    #[serde(skip_serializing_if = "Option::is_none")]
    args: Option<&'a Json>,
    #[serde(skip_serializing_if = "Option::is_none")]
    call: Option<&'a WorkflowCall>,
}

impl Args {
    pub fn run(self, context: &Context) -> Result<Verdict> {
        let run = self.run.open(context)?;
        let launch = run.launch(self.run.selector.launch)?;
        let args = self.set.apply(self.instead.read()?.map_or_else(|| options::args_of(&run, launch), Ok)?)?;
        let call = self.call.then(|| self.resume_call(context, &run, args.clone())).transpose()?;
        if context.json {
            output::print_json(&Answer {
                run_id: run.id(),
                launch: launch.number,
                args: args.as_ref(),
                call: call.as_ref(),
            })?;
        } else if let Some(text) = call.map(|call| call.to_string()).or(args.map(|args| args.to_string())) {
            output::print_json_text(text)?;
        } else if launch.args.is_none() {
            output::warn(|page| page.line(format!("Launch {} of {} had no args.", launch.number, run.id())));
        }
        Ok(Verdict::NothingFound)
    }

    fn resume_call(&self, context: &Context, run: &Run, args: Option<Json>) -> Result<WorkflowCall> {
        let given = self.script.as_ref().map(|path| context.store.cwd.join(path));
        if let Some(path) = given.as_ref().filter(|path| !path.is_file()) {
            return Err(CommandError::new(format!("there is no script at {}", path.display())));
        }
        let recorded = || run.launches.iter().rev().find_map(|launch| launch.script_path.clone());
        let unknown = || {
            CommandError::new(format!("the files of {} do not name its script", run.id()))
                .hint("Name it with --script FILE.")
        };
        let script_path = given.map(|path| path.display().to_string()).or_else(recorded).ok_or_else(unknown)?;
        if !run.places.locate(&script_path).is_file() {
            let cure = "`wfx salvage` gives a call with a copy of the script, and --script names another";
            output::warn(|page| {
                page.spans([
                    (Tone::Warning, "warning: "),
                    (Tone::Plain, &format!("{script_path} is not here. {cure}.")),
                ])
            });
        }
        Ok(WorkflowCall { script_path, args, resume_from_run_id: run.id().clone() })
    }
}
