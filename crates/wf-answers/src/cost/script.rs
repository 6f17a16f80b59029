//! The estimate of a script's first run.

use std::cell::OnceCell;
use std::path::Path;

use serde::Serialize;
use wf_core::engine::{Engine, WorkflowFiles};
use wf_core::files::Places;
use wf_core::history::{Changes, Inputs};
use wf_core::models::Models;
use wf_core::trace::Ending;
use wf_core::{ClientVersion, Json, Rules, Script, Trace};
use wf_cost::Precedents;

use super::pricer::Pricer;
use super::{CostCaveat, CostQuestion, Forecast, LaunchCost, PriceList, Terms, args_it_needs};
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
        let (file, next) = (&self.file, &self.next);
        let calls = words::count(next.live_calls.len(), "call");
        let price = format!("{}, {}", money::about(&next.total.expected), money::likely(&next.total));
        match &next.count {
            _ if next.live_calls.is_empty() => format!("With these args, {file} makes no call."),
            Some(count) if !count.is_fixed() => {
                format!("Calls in a first run of {file}: {}. At {calls}: {price}.", count.formula)
            }
            _ => format!("A first run of {file} makes {calls}: {price}."),
        }
    }
}

impl Wfx {
    /// The estimate of a script's first run, with the args and the client that the question's `next` gives.
    pub fn cost_of_script(&self, path: &Path, question: &CostQuestion) -> Result<ScriptCost> {
        let launch = &question.next;
        if launch.script.is_some() || launch.session.is_some() {
            return Err(Error::ChangesNeedRun);
        }
        let (script, client) = (Script::read(path)?, launch.client.unwrap_or(ClientVersion::NEWEST_TESTED));
        let mut terms = question.terms();
        if launch.args.is_some() || !launch.set.is_empty() {
            let args = with_values_set(launch.read()?.args.flatten(), &launch.set)?;
            return self.price_first_launch(&Inputs { script, args, client }, terms);
        }
        let workflows = WorkflowFiles(Places::here(&self.store));
        let args = args_it_needs(self.engine_without_run(client, &workflows), &script, client, &workflows);
        terms.made_up_args.clone_from(&args);
        let answer = self.price_first_launch(&Inputs { script, args, client }, terms)?;
        for note in &answer.caveats.notes {
            if let Caveat::Cost(CostCaveat::NoCallWithTheseArgs { result }) = note {
                return Err(Error::ScriptMakesNoCall(result.clone()));
            }
        }
        Ok(answer)
    }

    /// The same for a launch that is about to start, whose script need not be in a file.
    pub fn cost_of_first_launch(&self, inputs: &Inputs) -> Result<ScriptCost> {
        self.price_first_launch(inputs, Terms::default())
    }

    fn price_first_launch(&self, inputs: &Inputs, mut terms: Terms) -> Result<ScriptCost> {
        let (script, client) = (&inputs.script, inputs.client);
        let precedents = Precedents::new(self.store.clone(), None, self.limits);
        let plan = self.first_launch(inputs, &precedents, &mut terms)?;
        let mut models = Models::read(&Places::here(&self.store), &self.model_environment(), client);
        models.guess_session_from(|| precedents.newest_conversation());
        let pricer = Pricer {
            wfx: self,
            terms: &terms,
            script,
            precedents: &precedents,
            models,
            resumed: None,
            from_fixtures: OnceCell::new(),
        };
        let forecast = pricer.forecast(&plan, None, &[]);
        let mut caveats = Caveats::default();
        caveats.note_client(client);
        caveats.note_projection(&plan);
        if let (Ending::Returned(result), []) = (&plan.ending, &plan.calls[..]) {
            let result = result.as_ref().map_or("nothing", Json::text).to_owned();
            caveats.note_money(CostCaveat::NoCallWithTheseArgs { result });
        }
        if let Some(count) = terms.count.as_ref().filter(|count| !count.unreached.is_empty()) {
            let places = count.unreached.iter().map(|place| place.short()).collect();
            caveats.note_money(CostCaveat::CallsLeftOut { places });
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
    fn first_launch(&self, inputs: &Inputs, precedents: &Precedents, terms: &mut Terms) -> Result<Trace> {
        let earlier = inputs.script.meta().and_then(|meta| precedents.runs_named(&meta.name).next());
        let history = earlier.as_ref().map(|run| self.history(run, &Changes::default()));
        let workflows = WorkflowFiles(Places::here(&self.store));
        let engine = self.engine_without_run(inputs.client, &workflows);
        let mut plan = predict::first_launch(engine, &inputs.script, inputs.args.as_ref(), history.as_ref())?;
        if let Some(throw) = Throw::certain_in(&plan) {
            return Err(Error::ScriptThrows(throw));
        }
        terms.count_first_launch(self, inputs, history.as_ref().map(|history| &history.last().trace), &mut plan);
        Ok(plan)
    }

    pub(crate) fn engine_without_run<'w>(&self, client: ClientVersion, workflows: &'w WorkflowFiles) -> Engine<'w> {
        Engine { limits: self.limits, budget: self.budget, workflows, ..Engine::new(Rules::of(client)) }
    }
}
