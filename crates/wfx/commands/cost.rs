use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::TimeZone;
use wf_answers::{AllCostsQuestion, CostQuestion, ModelRule, Wfx};
use wf_cost::Grouping;

use crate::context::{Context, Verdict};
use crate::error::Result;
use crate::options::{ChangeOptions, EngineOptions, RunArg};
use crate::pricing::{Gates, PriceOptions};
use crate::render::{backtest, cost, progress};

/// Show what each launch spent, saved and paid for again, and estimate the next
///
/// RUN@N gives the ledger as it stood after launch N. A script in place of RUN gives the estimate of a first
/// run. Dollars are list-price equivalents.
///
/// Exits with 1 if the next resume would pay again for finished work or, with a limit, if the estimate passes it.
#[derive(clap::Args)]
#[command(help_template = help_ending_in!("Examples:\n  wfx cost --set approved=true --max-usd 2\n  \
    wfx cost review.js --args-file files.json\n  wfx cost --by phase --model 'verify:*=haiku'\n  \
    wfx cost --all --since 2027-01-01"))]
pub struct Args {
    #[command(flatten)]
    run: RunArg,
    /// List every call
    #[arg(long, help_heading = None)]
    calls: bool,
    /// Add the costs up by this; a run counts with its salvages. With no RUN, `workflow` takes every run
    #[arg(long, help_heading = None, value_name = "WHAT")]
    by: Option<By>,
    /// Price the calls whose label matches on another model, such as 'verify:*=haiku'; may be repeated
    #[arg(long, help_heading = None, value_name = "LABEL=MODEL")]
    model: Vec<ModelRule>,
    /// Add up every run of every project, and list them by waste, worst first
    #[arg(long, help_heading = None, group = "history", conflicts_with_all = ABOUT_ONE_RUN)]
    all: bool,
    /// Show how often the estimate's range would have held on your past launches
    #[arg(long, help_heading = None, group = "history", conflicts_with_all = ABOUT_ONE_RUN)]
    #[arg(conflicts_with_all = ["by", "model"])]
    backtest: bool,
    /// With --all or --backtest, only runs that were active on or after this date, such as 2027-01-31
    #[arg(long, help_heading = None, value_name = "DATE", requires = "history", value_parser = start_of)]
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

const ABOUT_ONE_RUN: [&str; 12] = [
    "selector",
    "calls",
    "script",
    "args",
    "args_file",
    "no_args",
    "set",
    "client",
    "session",
    "max_tokens",
    "max_usd",
    "assume",
];

#[derive(Clone, Copy, clap::ValueEnum)]
enum By {
    Model,
    Phase,
    Workflow,
    CallSite,
}

impl From<By> for Grouping {
    fn from(by: By) -> Self {
        match by {
            By::Model => Self::Model,
            By::Phase => Self::Phase,
            By::Workflow => Self::Workflow,
            By::CallSite => Self::CallSite,
        }
    }
}

impl Args {
    pub fn run(self, context: &Context) -> Result<Verdict> {
        let wfx = context.wfx(Some(&self.prices), Some(&self.engine))?;
        if self.backtest {
            context.render(&progress::over_runs(|progress| wfx.backtest(self.since, progress)), backtest::write)?;
            return Ok(Verdict::NothingFound);
        }
        let question = CostQuestion {
            run: self.run.selector,
            next: self.changes.into(),
            limits: self.gates.limits(),
            assumed: self.gates.assume,
            by: self.by.map(Grouping::from),
            models: self.model,
        };
        if self.all || question.compares_workflows() {
            let question = AllCostsQuestion { since: self.since, by: question.by, models: question.models };
            let all = progress::over_runs(|progress| wfx.cost_of_all(&question, progress));
            context.render(&all, |page, all| cost::write_all(page, all, self.since, &context.store.config_dir))?;
            return Ok(Verdict::NothingFound);
        }
        if let Some(script) = Wfx::script_named_by(&question.run) {
            let answer = wfx.cost_of_script(script, &question)?;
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
