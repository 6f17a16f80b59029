mod all;
mod run;
mod script;

use jiff::Timestamp;

use crate::context::{Context, Verdict};
use crate::error::Result;
use crate::options::{ChangeOptions, EngineOptions, RunArg};
use crate::pricing::{Gates, PriceOptions};

/// Show what each launch spent, saved and paid for again, and estimate the next
///
/// RUN@N gives the ledger as it stood after launch N. A script in place of RUN gives the estimate of a first
/// run. Dollars are list-price equivalents.
///
/// Exits with 1 if the next resume would pay again for finished work or, with a limit, if the estimate passes it.
#[derive(clap::Args)]
#[command(help_template = help_ending_in!("Examples:\n  wfx cost --set approved=true --max-usd 2\n  \
    wfx cost review.js --args-file files.json\n  wfx cost --all --since 2027-01-01"))]
pub struct Args {
    #[command(flatten)]
    run: RunArg,
    /// List every call
    #[arg(long, help_heading = None)]
    calls: bool,
    /// Add up every run of every project, and list them by waste, worst first
    #[arg(long, help_heading = None, conflicts_with_all = [
        "selector", "calls", "script", "args", "args_file", "no_args", "set", "client", "session", "max_tokens", "max_usd",
    ])]
    all: bool,
    /// With --all, only runs that were active on or after this date, such as 2027-01-31
    #[arg(long, help_heading = None, value_name = "DATE", requires = "all", value_parser = all::start_of)]
    since: Option<Timestamp>,
    #[command(flatten)]
    changes: ChangeOptions,
    #[command(flatten)]
    gates: Gates,
    #[command(flatten)]
    prices: PriceOptions,
    #[command(flatten)]
    engine: EngineOptions,
}

impl Args {
    pub fn run(self, context: &Context) -> Result<Verdict> {
        let prices = self.prices.read()?;
        match self.run.script_path() {
            _ if self.all => all::run(&self, context, &prices),
            Some(path) => script::run(&self, path, context, &prices),
            None => run::run(&self, context, &prices),
        }
    }
}
