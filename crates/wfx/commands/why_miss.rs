use serde::Serialize;
use wf_core::history::Changes;
use wf_core::trace::MissReason;
use wf_core::{CallIndex, History, Run};
use wf_diff::Miss;

use crate::context::{Context, Verdict};
use crate::error::{CommandError, Result};
use crate::options::{ChangeOptions, EngineOptions, RunArg};
use crate::predict;
use crate::pricing::{Gates, PriceOptions, Pricing};
use crate::render::explanation::{self, ByteOptions};
use crate::render::outlook::{Outlook, OutlookJson};
use crate::render::words;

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

#[derive(Serialize)]
struct Answer<'a> {
    #[serde(flatten)]
    outlook: OutlookJson<'a>,
    /// For `--call`, unless that call is cached or only follows a miss.
    #[serde(skip_serializing_if = "Option::is_none")]
    call: Option<&'a Miss>,
}

/// What there is to say of the call that was asked about.
enum Asked {
    Miss(Box<Miss>),
    Sentence(String),
}

impl Args {
    pub fn run(self, context: &Context) -> Result<Verdict> {
        let pricing = Pricing { store: &context.store, prices: &self.prices.read()?, gates: Gates::default() };
        if self.changes.is_empty() {
            let run = self.run.open(context)?;
            let history = History::new(&run, self.engine.settings(&Changes::default()));
            let launch = run.launch(self.run.selector.launch)?;
            return self.answer(context, &run, &Outlook::of_launch(&history, launch, pricing));
        }
        let (run, changes) = self.changes.open(context, &self.run)?;
        let history = History::new(&run, self.engine.settings(&changes));
        let (resume, plan) = predict::resume(&history, &changes)?;
        self.answer(context, &run, &Outlook::of_plan(&history, &resume, &plan, pricing))
    }

    fn answer(&self, context: &Context, run: &Run, outlook: &Outlook<'_>) -> Result<Verdict> {
        let asked = self.call.map(|index| ask(outlook, index)).transpose()?;
        let call = if let Some(Asked::Miss(miss)) = &asked { Some(&**miss) } else { None };
        context.print(
            || Answer { outlook: outlook.json(), call },
            |page| {
                outlook.write(page, self.bytes);
                match &asked {
                    Some(Asked::Miss(miss)) => explanation::write_miss(page, "Asked about", miss, self.bytes),
                    Some(Asked::Sentence(sentence)) => {
                        page.gap();
                        page.line(sentence);
                    }
                    None => {}
                }
                outlook.write_advice(page, self.run.word(context, run), self.changes.given());
            },
        )?;
        Ok(outlook.verdict())
    }
}

fn ask(outlook: &Outlook<'_>, index: CallIndex) -> Result<Asked> {
    let trace = outlook.subject.side.trace;
    let too_high = || {
        CommandError::new(format!(
            "there is no call {index}: the launch makes {}",
            words::count(trace.calls.len(), "call")
        ))
    };
    let call = trace.calls.get(index.offset()).ok_or_else(too_high)?;
    let is_unchanged = outlook.counterparts.of(index).is_some_and(|it| it.finished && it.identical);
    let said = |what: &str| Ok(Asked::Sentence(format!("Asked about: {} {what}.", words::call_title(call))));
    match (call.miss(), trace.reuse_ended) {
        (None, _) => said("is cached"),
        (Some(reason), Some(ended)) if ended < index && (is_unchanged || reason == MissReason::ReuseEnded) => {
            said(&format!("has the same input as before, and is live only because it is made after call {ended}"))
        }
        _ => Ok(Asked::Miss(Box::new(outlook.subject.miss(index)))),
    }
}
