use wf_answers::RunsQuestion;

use crate::context::{Context, Verdict};
use crate::error::Result;
use crate::pricing::PriceOptions;
use crate::render::{progress, runs};

/// List runs across sessions, newest first
///
/// Lists this project's runs or, where it has none, those of every project.
#[derive(clap::Args)]
#[command(mut_arg("prices", |prices| prices.requires("cost")))]
#[command(help_template = help_ending_in!("Example:\n  wfx runs --all --limit 50"))]
pub struct Args {
    /// List the runs of every project
    #[arg(long)]
    all: bool,
    /// List at most this many
    #[arg(long, short = 'n', value_name = "N", default_value_t = 20)]
    limit: usize,
    /// Also show what each run spent, saved and paid for again. This reads every transcript of those listed
    #[arg(long)]
    cost: bool,
    #[command(flatten)]
    prices: PriceOptions,
}

impl Args {
    pub fn run(self, context: &Context) -> Result<Verdict> {
        let wfx = context.wfx(Some(&self.prices), None)?;
        let question = RunsQuestion { every_project: self.all, limit: self.limit, with_cost: self.cost };
        let list = progress::over_runs(|progress| wfx.runs(question, progress));
        context.render(&list, |page, list| runs::write(page, list, self.cost, &context.store.config_dir))?;
        Ok(Verdict::NothingFound)
    }
}
