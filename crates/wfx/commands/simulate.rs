use std::path::PathBuf;

use clap::builder::TypedValueParser;
use wf_answers::{MOST_SLOTS, SimulateQuestion};
use wf_core::simulation::Slots;

use crate::context::{Context, Verdict};
use crate::error::Result;
use crate::options::{EngineOptions, RunArg};
use crate::render::simulation;

/// Show how long a launch would take with more or fewer agents at once
///
/// Runs the launch's script on a virtual clock, with each call as long as it was. Gives the wall time, the time
/// queued, the use of the slots, the critical path, and the time lost at each parallel().
#[derive(clap::Args)]
#[command(help_template = help_ending_in!("Example:\n  wfx simulate wf_8f5c@1 --concurrency 2,8,16"))]
pub struct Args {
    #[command(flatten)]
    run: RunArg,
    /// The limits to try beside the recorded one, each from 1 to 256
    #[arg(long, value_name = "N,...", value_delimiter = ',', default_value = "2,4,8,16")]
    #[arg(value_parser = clap::value_parser!(u16).range(1..=MOST_SLOTS.get() as i64).try_map(|n| Slots::try_from(usize::from(n))))]
    concurrency: Vec<Slots>,
    /// Run the cached calls too, each as long as when it ran
    #[arg(long)]
    no_cache: bool,
    /// The launch's script, if the run's files no longer hold it
    #[arg(long, value_name = "FILE")]
    script: Option<PathBuf>,
    #[command(flatten)]
    engine: EngineOptions,
}

impl Args {
    pub fn run(self, context: &Context) -> Result<Verdict> {
        let simulated = context.wfx(None, Some(&self.engine))?.simulate(&SimulateQuestion {
            run: self.run.selector,
            concurrency: self.concurrency,
            without_cache: self.no_cache,
            script: self.script,
        })?;
        context.render(&simulated, simulation::write)?;
        Ok(Verdict::NothingFound.given(&simulated.caveats))
    }
}
