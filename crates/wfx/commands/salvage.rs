use wf_answers::{EVERY_CHANGE, SalvageQuestion};
use wf_reuse::salvage::{Selector, Supplied, Wishes};

use crate::context::{Context, Verdict};
use crate::error::Result;
use crate::options::{ChangeOptions, EngineOptions, RunArg};
use crate::pricing::PriceOptions;
use crate::render::salvage;

/// Make a new run that serves every result that is still good
///
/// A resume runs everything after its first miss again. This writes a new run whose journal skips over the misses, and
/// prints the call that resumes it. A result is reused only if its call is the same, it waits for the very same
/// results as when it ran, the files that it read have not changed, and those that it wrote are in place. The original
/// run is not touched.
///
/// In a LABEL, `*` stands for any text, and `#2` at the end picks the second call with that label.
#[derive(clap::Args)]
#[command(help_template = help_ending_in!("Example:\n  wfx salvage wf_8f5c --script workflow.js --rerun 'review:*.sql' --dry-run"))]
pub struct Args {
    #[command(flatten)]
    run: RunArg,
    /// Reuse this call's result although it is stale
    #[arg(long, value_name = "LABEL")]
    keep: Vec<Selector>,
    /// Throw out this call's result
    #[arg(long, value_name = "LABEL")]
    rerun: Vec<Selector>,
    /// Give this call this result, which must fit its schema
    #[arg(long, value_name = "LABEL=JSON")]
    result: Vec<Supplied>,
    /// Keep the nulls that the run went on with, so that nothing after them is paid for again
    #[arg(long)]
    accept_failures: bool,
    /// Reuse results although these files changed, or with no GLOB although anything did
    #[arg(long, value_name = "GLOB", num_args = 0..=1, default_missing_value = EVERY_CHANGE, value_parser = glob)]
    ignore_changes: Vec<String>,
    /// Show what would be reused, and write nothing
    #[arg(long)]
    dry_run: bool,
    /// List every call, however many there are
    #[arg(long)]
    calls: bool,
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
        let wishes =
            Wishes { keep: self.keep, rerun: self.rerun, supply: self.result, accept_failures: self.accept_failures };
        let question = SalvageQuestion {
            run: self.run.selector,
            next: self.changes.into(),
            wishes,
            ignore_changes: self.ignore_changes,
            dry_run: self.dry_run,
        };
        let salvaged = wfx.salvage(&question)?;
        context.render(&salvaged, |page, salvaged| salvage::write(page, salvaged, self.calls))?;
        Ok(Verdict::NothingFound.given(&salvaged.caveats))
    }
}

/// The option's value is optional, so it would swallow a run that follows it.
fn glob(text: &str) -> std::result::Result<String, &'static str> {
    let is_run_id = |rest: &str| rest.chars().all(|c| c.is_ascii_hexdigit() || c == '-');
    if text == "latest" || text.strip_prefix("wf_").is_some_and(is_run_id) {
        return Err("that names a run; put it before --ignore-changes");
    }
    Ok(text.to_owned())
}
