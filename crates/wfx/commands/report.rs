use std::path::PathBuf;

use serde::Serialize;
use wf_core::RunId;

use crate::context::{Context, Verdict};
use crate::error::{CommandError, Result};
use crate::options::{EngineOptions, RunArg};
use crate::output;
use crate::pricing::PriceOptions;
use crate::render::words;
use crate::report::target::Target;
use crate::report::{self, Disclosure};

/// Write a run as one HTML page that works offline
///
/// The page shows what each launch spent, the costliest and the slowest calls and, for each launch, a timeline of its
/// calls and the cause of its first miss.
/// It holds every prompt and result, unless --no-text leaves them out.
#[derive(clap::Args)]
#[command(help_template = help_ending_in!("Example:\n  wfx report wf_8f5c -o report.html --no-text"))]
pub struct Args {
    #[command(flatten)]
    run: RunArg,
    /// The file to write, or - for standard output
    #[arg(short, long, visible_alias = "out", value_name = "FILE")]
    output: PathBuf,
    /// Leave out prompts, results, args and errors, and whatever is made from them
    #[arg(long)]
    no_text: bool,
    #[command(flatten)]
    prices: PriceOptions,
    #[command(flatten)]
    engine: EngineOptions,
}

#[derive(Serialize)]
struct Answer<'a> {
    run_id: &'a RunId,
    path: String,
    bytes: usize,
    launches: usize,
    has_text: bool,
}

impl Args {
    pub fn run(self, context: &Context) -> Result<Verdict> {
        let is_printed = self.output.as_os_str() == "-";
        if is_printed && context.json {
            return Err(CommandError::new("the page and --json cannot both go to standard output"));
        }
        let wfx = context.wfx(Some(&self.prices), Some(&self.engine))?;
        let run = wfx.open(&self.run.selector)?;
        if let Some(number) = self.run.selector.launch {
            let hint = format!("Leave out @{number}, and open the page at #launch-{number}.");
            return Err(CommandError::new("a report shows all the launches of a run").hint(hint));
        }
        let target = (!is_printed).then(|| Target::new(&self.output, &run, &context.store)).transpose()?;
        let report = wfx.report(&run);
        let disclosure = if self.no_text { Disclosure::NoText } else { Disclosure::Everything };
        let html = report::html(&report, disclosure)?;
        let Some(target) = target else {
            return output::print_exactly(html.as_bytes()).map(|()| Verdict::NothingFound);
        };
        target.write(&html)?;

        let (path, launches) = (self.output.display().to_string(), report.launches.len());
        let answer = Answer { run_id: run.id(), path, bytes: html.len(), launches, has_text: !self.no_text };
        context.print(
            || &answer,
            |page| {
                let launches = words::count(launches, "launch");
                page.line(format!("Wrote {}: {launches} of {}.", answer.path, report.run));
                if answer.has_text {
                    page.line("It holds prompts, results and args. To share it without them, add --no-text.");
                }
            },
        )?;
        Ok(Verdict::NothingFound)
    }
}
