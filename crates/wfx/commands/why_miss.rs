use wf_answers::WhyMissQuestion;
use wf_core::CallIndex;

use crate::context::{Context, Verdict};
use crate::error::Result;
use crate::options::{ChangeOptions, EngineOptions, RunArg};
use crate::pricing::PriceOptions;
use crate::render::explanation::ByteOptions;
use crate::render::outlook;

/// Explain why a launch missed the cache, down to the byte and where it came from
///
/// Explains the last launch, or RUN@N. With any of the changes below, it explains the next launch instead. Exits with
/// 1 if finished work ran, or would run, again.
#[derive(clap::Args)]
#[command(help_template = help_ending_in!("Examples:\n  wfx why-miss wf_8f5c@4\n  wfx why-miss --args-file answer.json --hex"))]
pub struct Args {
    #[command(flatten)]
    run: RunArg,
    /// Explain this call too, by its number
    #[arg(long, value_name = "N")]
    call: Option<CallIndex>,
    #[command(flatten)]
    bytes: ByteOptions,
    #[command(flatten)]
    changes: ChangeOptions,
    #[command(flatten)]
    prices: PriceOptions,
    #[command(flatten)]
    engine: EngineOptions,
}

impl Args {
    pub fn run(self, context: &Context) -> Result<Verdict> {
        let wfx = context.wfx(Some(&self.prices), Some(&self.engine))?;
        let question = WhyMissQuestion { run: self.run.selector, next: self.changes.into(), call: self.call };
        let answer = wfx.why_miss(&question)?;
        context.render(&answer, |page, answer| outlook::write_why_miss(page, answer, self.bytes))?;
        Ok(answer.outlook.verdict)
    }
}
