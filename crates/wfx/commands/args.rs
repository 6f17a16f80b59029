use std::path::PathBuf;

use wf_answers::{ArgsQuestion, LaunchArgs};

use crate::context::{Context, Verdict};
use crate::error::Result;
use crate::options::{ArgsOptions, RunArg, SetOptions};
use crate::output;
use crate::render::{Tone, calls, effects};

/// Print a launch's exact args, to pass again
///
/// Prints the args as the client was given them, byte for byte, or nothing if there were none. --set changes one value
/// and leaves every other byte, and the order of keys, as they are. If the launch lost its args or got them garbled, --call
/// and --set start from the ones that were meant.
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

impl Args {
    pub fn run(self, context: &Context) -> Result<Verdict> {
        let answer = context.wfx(None, None)?.args(&ArgsQuestion {
            run: self.run.selector,
            instead: self.instead.source(),
            set: self.set.set,
            with_call: self.call,
            script: self.script,
        })?;
        warn(&answer);
        match (&answer.call, &answer.args) {
            _ if context.json => output::print_json(&answer)?,
            (Some(call), _) => output::print_json_text(calls::workflow_call(call))?,
            (None, Some(args)) => output::print_json_text(args.to_string())?,
            (None, None) if self.instead.source().is_some() => {}
            (None, None) => {
                output::warn(|page| page.line(format!("Launch {} of {} had no args.", answer.launch, answer.run_id)));
            }
        }
        Ok(Verdict::NothingFound)
    }
}

/// On standard error, since standard output is for pasting.
fn warn(answer: &LaunchArgs) {
    let mut warnings = Vec::new();
    if let Some(fault) = &answer.args_fault {
        let cure = if answer.are_mended { "These are" } else { "--call gives" };
        warnings.push(format!("as they were sent, the script gets {fault}. {cure} the args that were meant"));
    }
    warnings.extend(answer.running.as_ref().map(ToString::to_string));
    if let Some(call) = &answer.call {
        if answer.script_is_missing {
            let cure = "`wfx salvage` gives a call with a copy of the script, and --script names another";
            warnings.push(format!("{} is not here. {cure}", call.script_path));
        }
        if answer.journal_is_elsewhere {
            let cure = format!("`wfx salvage {}` gives a call that does", answer.run_id);
            warnings.push(format!("this session has no journal for the run, so this call will not resume it. {cure}"));
        }
    }
    output::warn(|page| effects::write(page, &answer.side_effects));
    for warning in warnings {
        output::warn(|page| page.spans([(Tone::Warning, "warning: "), (Tone::Plain, &format!("{warning}."))]));
    }
}
