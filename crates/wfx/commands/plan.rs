use serde::Serialize;
use wf_core::simulation::ExpectedDuration;
use wf_core::trace::Basis;
use wf_core::{Call, History, LaunchNumber};

use crate::context::{Context, Verdict};
use crate::error::Result;
use crate::options::{ChangeOptions, EngineOptions, RunArg};
use crate::predict;
use crate::pricing::{Gates, PriceOptions, Pricing};
use crate::render::calls::{self, CallJson};
use crate::render::explanation::ByteOptions;
use crate::render::outlook::{Outlook, OutlookJson};
use crate::render::simulation;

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

#[derive(Serialize)]
struct Answer<'a> {
    #[serde(flatten)]
    outlook: OutlookJson<'a>,
    expected_duration: Option<ExpectedDuration>,
    calls: Vec<PlannedCall<'a>>,
}

#[derive(Serialize)]
struct PlannedCall<'a> {
    #[serde(flatten)]
    call: CallJson<'a>,
    /// The launch whose finished call it repeats.
    finished_in: Option<LaunchNumber>,
}

impl Args {
    pub fn run(self, context: &Context) -> Result<Verdict> {
        let (run, changes) = self.changes.open(context, &self.run)?;
        let history = History::new(&run, self.engine.settings(&changes));
        let (resume, plan) = predict::resume(&history, &changes)?;
        let pricing = Pricing { store: &context.store, prices: &self.prices.read()?, gates: self.gates };
        let outlook = Outlook::of_plan(&history, &resume, &plan, pricing);
        let runs = outlook.refusal.is_none() && plan.first_miss().is_some();
        let mut expected_duration =
            runs.then(|| ExpectedDuration::of(&history, &resume, &plan, context.usual_slots())).flatten();
        expected_duration.iter_mut().for_each(|it| it.is_lower_bound |= outlook.explanation.followers.unreached > 0);

        let finished = |call: &Call| outlook.counterparts.of(call.index).filter(|it| it.finished);
        let planned = |call| PlannedCall { call: CallJson::of(call), finished_in: finished(call).map(|it| it.launch) };
        let state = |call: &Call| {
            let state = match finished(call) {
                _ if call.is_cached() => "cached",
                _ if call.is_held_back() => "never starts",
                Some(counterpart) if counterpart.identical => "paid again, same input",
                Some(_) => "paid again, changed",
                None => "live",
            };
            format!("{state}{}", if call.basis == Basis::Projected { " (projected)" } else { "" })
        };
        let json =
            || Answer { outlook: outlook.json(), expected_duration, calls: plan.calls.iter().map(planned).collect() };
        context.print(json, |page| {
            outlook.write(page, self.bytes);
            expected_duration.inspect(|expected| simulation::write_expected(page, expected));
            if self.calls {
                calls::table(page, &plan, false, state);
            }
            outlook.write_advice(page, self.run.word(context, &run), self.changes.given());
        })?;
        Ok(outlook.verdict())
    }
}
