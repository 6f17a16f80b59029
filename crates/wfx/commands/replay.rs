use wf_answers::ReplayQuestion;

use crate::context::{Context, Verdict};
use crate::error::Result;
use crate::options::{EngineOptions, InputOptions, RunArg};
use crate::render::replay;

/// Check that a script reproduces a launch's keys and result
///
/// Runs the launch's script against its journal, with each agent's recorded outcome, in the recorded order. Exits
/// with 1 if the keys or the result differ.
#[derive(clap::Args)]
#[command(help_template = help_ending_in!("Example:\n  wfx replay wf_8f5c@2 --script refactored.js"))]
pub struct Args {
    #[command(flatten)]
    run: RunArg,
    #[command(flatten)]
    inputs: InputOptions,
    #[command(flatten)]
    engine: EngineOptions,
}

impl Args {
    pub fn run(self, context: &Context) -> Result<Verdict> {
        let InputOptions { script, args, client } = self.inputs;
        let question = ReplayQuestion { run: self.run.selector, script, args: args.source(), client };
        let replayed = context.wfx(None, Some(&self.engine))?.replay(&question)?;
        context.render(&replayed, replay::write)?;
        Ok(replayed.verdict)
    }
}
