use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::TimeZone;
use wf_answers::{CostQuestion, Wfx};

use crate::context::{Context, Verdict};
use crate::error::Result;
use crate::options::{ChangeOptions, EngineOptions, RunArg};
use crate::pricing::{Gates, PriceOptions};
use crate::render::{cost, progress};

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
    #[arg(long, help_heading = None, value_name = "DATE", requires = "all", value_parser = start_of)]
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
        let wfx = context.wfx(Some(&self.prices), Some(&self.engine))?;
        if self.all {
            let all = progress::over_runs(|progress| wfx.cost_of_all(self.since, progress));
            context.render(&all, |page, all| cost::write_all(page, all, self.since, &context.store.config_dir))?;
            return Ok(Verdict::NothingFound);
        }
        let question = CostQuestion { run: self.run.selector, next: self.changes.into(), limits: self.gates.into() };
        if let Some(script) = Wfx::script_named_by(&question.run) {
            let answer = wfx.cost_of_script(script, &question.next, question.limits)?;
            context.render(&answer, |page, answer| cost::write_script(page, answer, self.calls))?;
            return Ok(answer.verdict);
        }
        let answer = wfx.cost(&question)?;
        context.render(&answer, |page, answer| cost::write_run(page, answer, self.calls))?;
        Ok(answer.verdict)
    }
}

/// A date or a time is local unless it has an offset.
fn start_of(text: &str) -> Result<Timestamp, &'static str> {
    let local = || TimeZone::system().to_timestamp(text.trim().replace('/', "-").parse::<DateTime>().ok()?).ok();
    text.trim().parse().ok().or_else(local).ok_or("expected a date with the year first, such as 2027-01-31")
}
