use std::path::PathBuf;

use wf_answers::FreezeQuestion;
use wf_core::save::Existing;

use crate::context::{Context, Verdict};
use crate::error::Result;
use crate::options::{EngineOptions, RunArg};
use crate::render::{fixtures, freeze};

/// Turn a run into a regression test for its script
///
/// Writes the prompts, options, results, completion order and usage of every launch to a fixture that `wfx test`
/// replays. Home paths, session ids, e-mail addresses and text that looks like a secret are replaced by placeholders.
/// RUN@N leaves out the launches after the Nth. Exits with 1 if the script was edited after the run, so that the
/// fixture fails.
#[derive(clap::Args)]
#[command(help_template = help_ending_in!("Example:\n  wfx freeze wf_8f5c --script .claude/workflows/review.js"))]
pub struct Args {
    #[command(flatten)]
    run: RunArg,
    /// The script that the fixture tests [default: the last launch's file]
    #[arg(long, value_name = "FILE")]
    script: Option<PathBuf>,
    /// The .toml file to write, or its folder [default: .claude/workflow-tests/WORKFLOW.toml]
    #[arg(long, short, visible_alias = "out", value_name = "PATH")]
    output: Option<PathBuf>,
    /// Replace a fixture that exists, with all that was written in it by hand
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    engine: EngineOptions,
}

impl Args {
    pub fn run(self, context: &Context) -> Result<Verdict> {
        let wfx = context.wfx(None, Some(&self.engine))?;
        let question = FreezeQuestion {
            run: self.run.selector,
            script: self.script,
            output: self.output,
            home: std::env::home_dir(),
        };
        let answer = wfx.freeze(&question)?;
        fixtures::warn_of(&answer.fixture.secrets);
        answer.fixture.write(if self.force { Existing::Replace } else { Existing::Keep })?;
        context.render(&answer, |page, answer| freeze::write(page, context, answer))?;
        Ok(answer.verdict)
    }
}
