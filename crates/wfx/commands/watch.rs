use std::io::{self, IsTerminal};
use std::thread::sleep;
use std::time::Duration;

use jiff::Timestamp;
use wf_live::{Progress, Watcher};

use crate::context::{Context, Verdict};
use crate::error::Result;
use crate::options::RunArg;
use crate::output;
use crate::pricing::PriceOptions;
use crate::render::live;

const BETWEEN_LOOKS: Duration = Duration::from_secs(1);

/// Follow a run until it ends
///
/// Shows the calls that are done, running, served and failed, what is spent and saved, and any call that has gone
/// silent. With the plugin it also shows the calls that are queued, and what the launch is heading for. Exits with 1
/// if a call failed or the plugin paused the launch.
#[derive(clap::Args)]
#[command(help_template = help_ending_in!("Example:\n  wfx watch"))]
pub struct Args {
    #[command(flatten)]
    run: RunArg,
    /// Show the run as it is now, and exit. --json does so too
    #[arg(long)]
    once: bool,
    #[command(flatten)]
    prices: PriceOptions,
}

impl Args {
    pub fn run(self, context: &Context) -> Result<Verdict> {
        let wfx = context.wfx(Some(&self.prices), None)?;
        let mut watcher = Watcher::new(wfx.store.find(&self.run.selector, None)?, wfx.store, wfx.prices);
        let mut shown: Option<(Progress, usize)> = None;
        loop {
            let progress = watcher.look(Timestamp::now())?;
            if shown.as_ref().is_none_or(|(last, _)| Progress { at: progress.at, ..last.clone() } != progress) {
                if let Some((_, lines)) = shown
                    && io::stdout().is_terminal()
                {
                    // Up that many lines, and erase from there down.
                    output::print_exactly(format!("\u{1b}[{lines}F\u{1b}[J").as_bytes())?;
                }
                let mut lines = 0;
                context.render(&progress, |page, progress| {
                    live::write(page, progress);
                    lines = page.as_bytes().iter().filter(|byte| **byte == b'\n').count();
                })?;
                shown = Some((progress.clone(), lines));
            }
            if progress.state.is_over() || self.once || context.json {
                return Ok(Verdict::finding_if(progress.needs_attention()));
            }
            sleep(BETWEEN_LOOKS);
        }
    }
}
