use crate::context::{Context, Verdict};
use crate::error::Result;
use crate::options::{EngineOptions, RunArg};
use crate::pricing::PriceOptions;
use crate::render::show;

/// Show a run's launches, phases, calls and health
///
/// Exits with 1 if calls died in a launch that says "completed", or if a result is really an API error.
#[derive(clap::Args)]
#[command(help_template = help_ending_in!("Example:\n  wfx show wf_8f5c --results draft:email"))]
pub struct Args {
    #[command(flatten)]
    run: RunArg,
    /// Print the full results that were paid for: all of them, or those of the calls with this label
    #[arg(long, value_name = "LABEL", num_args = 0..=1)]
    results: Option<Option<String>>,
    /// List every call, however many there are
    #[arg(long)]
    calls: bool,
    #[command(flatten)]
    prices: PriceOptions,
    #[command(flatten)]
    engine: EngineOptions,
}

impl Args {
    pub fn run(self, context: &Context) -> Result<Verdict> {
        let wfx = context.wfx(Some(&self.prices), Some(&self.engine))?;
        if let Some(label) = &self.results {
            context.render(&wfx.results(&self.run.selector, label.as_deref())?, show::write_results)?;
            return Ok(Verdict::NothingFound);
        }
        let shown = wfx.show(&self.run.selector)?;
        context.render(&shown, |page, shown| show::write(page, shown, self.calls))?;
        Ok(shown.verdict)
    }
}
