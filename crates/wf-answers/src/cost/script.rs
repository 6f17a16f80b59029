//! The estimate of a script's first run.

use std::path::Path;

use serde::Serialize;
use wf_core::engine::{Engine, WorkflowFiles};
use wf_core::files::Places;
use wf_core::history::{Changes, Inputs};
use wf_core::models::Models;
use wf_core::{ClientVersion, Rules, Script, Trace};
use wf_cost::Precedents;

use super::pricer::Pricer;
use super::{CostQuestion, Forecast, LaunchCost, PriceList, Terms};
use crate::next_launch::with_values_set;
use crate::{Caveat, Caveats, Error, Result, Throw, Verdict, Wfx, money, predict, words};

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

impl ScriptCost {
    /// The forecast in one sentence.
    pub fn headline(&self) -> String {
        let (calls, total) = (words::count(self.next.live_calls.len(), "call"), &self.next.total);
        format!(
            "A first run of {} makes {calls}: {}, {}.",
            self.file,
            money::about(&total.expected),
            money::likely(total)
        )
    }
}

impl Wfx {
    /// The estimate of a script's first run, with the args and the client that the question's `next` gives.
    pub fn cost_of_script(&self, path: &Path, question: &CostQuestion) -> Result<ScriptCost> {
        let launch = &question.next;
        if launch.script.is_some() || launch.session.is_some() {
            return Err(Error::ChangesNeedRun);
        }
        let args = with_values_set(launch.read()?.args.flatten(), &launch.set)?;
        let client = launch.client.unwrap_or(ClientVersion::NEWEST_TESTED);
        self.price_first_launch(&Inputs { script: Script::read(path)?, args, client }, &question.terms())
    }

    /// The same for a launch that is about to start, whose script need not be in a file.
    pub fn cost_of_first_launch(&self, inputs: &Inputs) -> Result<ScriptCost> {
        self.price_first_launch(inputs, &Terms::default())
    }

    fn price_first_launch(&self, inputs: &Inputs, terms: &Terms) -> Result<ScriptCost> {
        let Inputs { script, client, .. } = inputs;
        let client = *client;
        let precedents = Precedents::new(self.store.clone(), None, self.limits);
        let plan = self.first_launch(inputs, &precedents)?;
        if let Some(throw) = Throw::certain_in(&plan) {
            return Err(Error::ScriptThrows(throw));
        }
        let mut models = Models::read(&Places::here(&self.store), &self.model_environment(), client);
        models.guess_session_from(|| precedents.newest_conversation());
        let pricer = Pricer { wfx: self, terms, script, precedents: &precedents, models, resumed: None };
        let forecast = pricer.forecast(&plan, None, &[]);
        let mut caveats = Caveats::default();
        caveats.note_client(client);
        caveats.note_projection(&plan);
        if plan.had_stand_ins {
            caveats.note(Caveat::ResultsDecideCalls);
        }
        forecast.add_notes(&mut caveats);
        terms.models.add_notes(&mut caveats);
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
    fn first_launch(&self, inputs: &Inputs, precedents: &Precedents) -> Result<Trace> {
        let earlier = inputs.script.meta().and_then(|meta| precedents.runs_named(&meta.name).next());
        let history = earlier.as_ref().map(|run| self.history(run, &Changes::default()));
        let workflows = WorkflowFiles(Places::here(&self.store));
        let engine = self.engine_without_run(inputs.client, &workflows);
        predict::first_launch(engine, &inputs.script, inputs.args.as_ref(), history.as_ref())
    }

    pub(crate) fn engine_without_run<'w>(&self, client: ClientVersion, workflows: &'w WorkflowFiles) -> Engine<'w> {
        Engine { limits: self.limits, budget: self.budget, workflows, ..Engine::new(Rules::of(client)) }
    }
}
