use std::path::PathBuf;

use wf_answers::DiffQuestion;
use wf_core::ClientVersion;
use wf_core::files::RunSelector;

use crate::context::{Context, Verdict};
use crate::error::Result;
use crate::options::EngineOptions;
use crate::render::difference;
use crate::render::explanation::ByteOptions;

/// Show where two runs, two launches or two sets of args part ways
///
/// Each side is a run, a launch (RUN@N) or a script. Given one run alone, it compares a launch with the one before.
/// A side with other args, or a script beside a run, stands for the resume that it would be. Exits with 1 if the two
/// differ.
#[derive(clap::Args)]
#[command(
    help_template = help_ending_in!("Examples:\n  wfx diff wf_8f5c@3 wf_8f5c@4\n  wfx diff workflow.js --args-a old.json --args-b new.json")
)]
pub struct Args {
    /// The old side
    #[arg(value_name = "A", default_value = "latest")]
    a: RunSelector,
    /// The new side
    #[arg(value_name = "B")]
    b: Option<RunSelector>,
    /// Give the old side the args in this JSON file
    #[arg(long, value_name = "FILE")]
    args_a: Option<PathBuf>,
    /// Give the new side the args in this JSON file
    #[arg(long, value_name = "FILE")]
    args_b: Option<PathBuf>,
    /// Run scripts, and sides with other args, by the rules of this Claude Code release
    #[arg(long, value_name = "VERSION")]
    client: Option<ClientVersion>,
    /// List every difference, however many there are
    #[arg(long)]
    all: bool,
    #[command(flatten)]
    bytes: ByteOptions,
    #[command(flatten)]
    engine: EngineOptions,
}

impl Args {
    pub fn run(self, context: &Context) -> Result<Verdict> {
        let Self { a, b, args_a, args_b, client, .. } = self;
        let diff = context.wfx(None, Some(&self.engine))?.diff(&DiffQuestion { a, b, args_a, args_b, client })?;
        context.render(&diff, |page, diff| difference::write(page, diff, self.all, self.bytes))?;
        Ok(diff.verdict)
    }
}
