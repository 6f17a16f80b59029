use wf_answers::PlanQuestion;

use crate::context::{Context, Verdict};
use crate::error::Result;
use crate::options::{ChangeOptions, EngineOptions, RunArg};
use crate::pricing::{Gates, PriceOptions};
use crate::render::explanation::ByteOptions;
use crate::render::outlook;

/// Predict a resume: which calls are cached, why the first miss, and at what cost
///
/// Takes the last launch's script file as it is now, its args and its client, unless told otherwise. Exits with 1 if
/// finished work would run again, and with 0 if the resume only adds new work. With a limit, the limit decides.
#[derive(clap::Args)]
#[command(help_template = help_ending_in!("Example:\n  wfx plan --set approved=true"))]
pub struct Args {
    #[command(flatten)]
    run: RunArg,
    /// List every call
    #[arg(long)]
    calls: bool,
    #[command(flatten)]
    bytes: ByteOptions,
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
        let question = PlanQuestion {
            run: self.run.selector,
            next: self.changes.into(),
            limits: self.gates.limits(),
            assumed: self.gates.assume,
        };
        let plan = wfx.plan(&question)?;
        context.render(&plan, |page, plan| outlook::write_plan(page, plan, self.calls, self.bytes))?;
        Ok(plan.outlook.verdict)
    }
}
