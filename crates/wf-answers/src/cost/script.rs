//! The estimate of a script's first run.

use std::path::Path;

use serde::Serialize;
use wf_core::engine::{Engine, WorkflowFiles};
use wf_core::files::Places;
use wf_core::history::{Changes, Inputs};
use wf_core::{ClientVersion, Rules, Script, Trace};
use wf_cost::estimate::runs_named;
use wf_cost::{Estimate, Evidence};

use super::{Forecast, LaunchCost, PriceList, SpendingLimits};
use crate::next_launch::with_values_set;
use crate::{Caveat, Caveats, Error, NextLaunch, Result, Throw, Verdict, Wfx, predict};

/// What a script's first run will cost.
#[derive(Clone, Debug, Serialize)]
pub struct ScriptCost {
    /// The workflow's `meta.name`.
    pub name: Option<String>,
    /// The script's file, without its folder.
    pub file: String,
    /// A finding if a limit is passed.
    pub verdict: Verdict,
    /// Always empty, so that the answer has the shape of a run's.
    pub launches: Vec<LaunchCost>,
    /// The estimate.
    pub next: Forecast,
    /// Where the prices are from.
    pub prices: PriceList,
    /// What limits the answer.
    #[serde(flatten)]
    pub caveats: Caveats,
}

impl Wfx {
    /// The estimate of a script's first run, with the args and the client that `launch` gives.
    pub fn cost_of_script(&self, path: &Path, launch: &NextLaunch, limits: SpendingLimits) -> Result<ScriptCost> {
        if launch.script.is_some() || launch.session.is_some() {
            return Err(Error::ChangesNeedRun);
        }
        let args = with_values_set(launch.read()?.args.flatten(), &launch.set)?;
        let client = launch.client.unwrap_or(ClientVersion::NEWEST_TESTED);
        let inputs = Inputs { script: Script::read(path)?, args, client };
        let plan = self.first_launch(&inputs)?;
        if let Some(throw) = Throw::certain_in(&plan) {
            return Err(Error::ScriptThrows(throw));
        }

        let settings = self.history_settings(&Changes::default());
        let mut evidence = Evidence::default();
        evidence.look_in_earlier_runs(&self.store, None, &settings);
        let forecast = Forecast::new(&plan, Estimate::of(&plan, &evidence, &self.prices), limits);
        let mut caveats = Caveats::default();
        caveats.note_client(client);
        caveats.note_projection(&plan);
        if plan.had_stand_ins {
            caveats.note(Caveat::ResultsDecideCalls);
        }
        forecast.add_notes(&mut caveats);
        caveats.note_prices(&self.prices);
        Ok(ScriptCost {
            name: inputs.script.meta().map(|meta| meta.name.clone()),
            file: inputs.script.file_name().to_string(),
            verdict: Verdict::finding_if(forecast.passes_a_limit() == Some(true)),
            launches: Vec::new(),
            next: forecast,
            prices: PriceList::of(&self.prices),
            caveats,
        })
    }

    /// Results often decide how wide a run gets, so those of the workflow's last run stand in where there is one.
    fn first_launch(&self, inputs: &Inputs) -> Result<Trace> {
        let earlier = inputs.script.meta().and_then(|meta| runs_named(&self.store, &meta.name, None).next());
        let history = earlier.as_ref().map(|run| self.history(run, &Changes::default()));
        let workflows = WorkflowFiles(Places::here(&self.store));
        let engine = self.engine_without_run(inputs.client, &workflows);
        predict::first_launch(engine, &inputs.script, inputs.args.as_ref(), history.as_ref())
    }

    pub(crate) fn engine_without_run<'w>(&self, client: ClientVersion, workflows: &'w WorkflowFiles) -> Engine<'w> {
        Engine { limits: self.limits, budget: self.budget, workflows, ..Engine::new(Rules::of(client)) }
    }
}
