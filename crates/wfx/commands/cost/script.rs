//! `wfx cost SCRIPT`: the estimate of a first run.

use std::path::Path;

use serde::Serialize;
use wf_core::engine::{Engine, WorkflowFiles};
use wf_core::files::Places;
use wf_core::history::{Inputs, Settings};
use wf_core::{ClientVersion, History, Rules, Script, Trace};
use wf_cost::estimate::runs_named;
use wf_cost::{Estimate, Evidence, Prices};

use super::Args;
use crate::context::{Context, Verdict};
use crate::error::{CommandError, Result};
use crate::predict;
use crate::render::caveats::Caveats;
use crate::render::forecast::Forecast;
use crate::render::money::{self, PricesJson};
use crate::render::{Tone, words};

#[derive(Serialize)]
struct Answer<'a> {
    name: Option<&'a str>,
    launches: [(); 0],
    next: &'a Forecast<'a>,
    prices: PricesJson<'a>,
    #[serde(flatten)]
    caveats: &'a Caveats,
}

pub fn run(args: &Args, path: &Path, context: &Context, prices: &Prices) -> Result<Verdict> {
    let changes = args.changes.without_run()?;
    let client = changes.client.unwrap_or(ClientVersion::NEWEST_TESTED);
    let inputs = Inputs { script: Script::read(path)?, args: changes.args.flatten(), client };
    let settings = args.engine.settings(&Default::default());
    let plan = first_launch(&inputs, &settings, context)?;
    if let Some(how) = predict::certain_throw(&plan) {
        let trouble = CommandError::new(format!("the script throws before any call ends{how}"));
        return Err(trouble.hint("--args and --args-file give it args."));
    }

    let mut evidence = Evidence::default();
    evidence.look_in_earlier_runs(&context.store, None, &settings);
    let forecast = Forecast::new(&plan, Estimate::of(&plan, &evidence, prices), args.gates);
    let mut caveats = Caveats::default();
    caveats.note_client(client);
    caveats.note_projection(&plan);
    if plan.had_stand_ins {
        caveats.notes.push("real results may lead the script to more calls than these, or fewer".into());
    }
    forecast.add_notes(&mut caveats);
    caveats.note_prices(prices);

    let name = inputs.script.meta().map(|meta| &*meta.name);
    let answer = || Answer { name, launches: [], next: &forecast, prices: PricesJson::of(prices), caveats: &caveats };
    context.print(answer, |page| {
        let (file, calls) = (inputs.script.file_name(), words::count(plan.calls.len(), "call"));
        let price = money::about(&forecast.estimate.total().expected);
        page.toned(Tone::Strong, format!("A first run of {file} makes {calls}: {price}."));
        forecast.write_phases(page);
        forecast.write_table(page);
        if args.calls {
            forecast.write_calls(page);
        }
        forecast.write_warnings(page);
        caveats.write_notes(page);
    })?;
    Ok(Verdict::finding_if(forecast.passes_a_gate() == Some(true)))
}

/// Results often decide how wide a run gets, so those of the workflow's last run stand in where there is one.
fn first_launch(inputs: &Inputs, settings: &Settings, context: &Context) -> Result<Trace> {
    let earlier = inputs.script.meta().and_then(|meta| runs_named(&context.store, &meta.name, None).next());
    let history = earlier.as_ref().map(|run| History::new(run, settings.clone()));
    let workflows = WorkflowFiles(Places::here(&context.store));
    let Settings { limits, budget, .. } = *settings;
    let engine = Engine { limits, budget, workflows: &workflows, ..Engine::new(Rules::of(inputs.client)) };
    predict::first_launch(engine, &inputs.script, inputs.args.as_ref(), history.as_ref())
}
