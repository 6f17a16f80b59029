//! Gathers what an estimate goes by, and makes the forecast of a first launch or of a resume.

use std::cell::OnceCell;

use wf_check::fixture::recorded_usage;
use wf_core::history::Resume;
use wf_core::models::Models;
use wf_core::{AgentId, Call, ClientVersion, History, Script, Trace, Usage};
use wf_cost::estimate::Part;
use wf_cost::{Cost, Estimate, Evidence, Precedents, Sample};
use wf_diff::{Counterparts, Explanation};

use super::{CallCount, CostCaveat, Forecast, RepeatedEffects, Terms};
use crate::Wfx;

/// Prices the traces of one launch.
pub(super) struct Pricer<'a> {
    pub wfx: &'a Wfx,
    pub terms: &'a Terms,
    pub script: &'a Script,
    pub precedents: &'a Precedents,
    pub models: Models,
    pub resumed: Option<Resumed<'a>>,
    pub from_fixtures: OnceCell<Vec<(Call, Usage)>>,
}

/// The run that a launch resumes.
#[derive(Clone, Copy)]
pub(super) struct Resumed<'a> {
    history: &'a History<'a>,
    client: ClientVersion,
}

impl Forecast {
    pub(crate) fn of_resume(
        wfx: &Wfx,
        history: &History<'_>,
        resume: &Resume,
        plan: &Trace,
        counterparts: &Counterparts<'_>,
        explanation: &Explanation,
        terms: &Terms,
    ) -> Self {
        if plan.first_miss().is_none() {
            return Self::new(plan, &Estimate::default(), terms);
        }
        let (precedents, resumed) = (wfx.precedents_for(history), Resumed { history, client: resume.inputs.client });
        let pricer = Pricer::of_resume(wfx, terms, &resume.inputs.script, &precedents, resumed);
        let mut forecast = pricer.forecast(plan, Some(counterparts), &explanation.unreached_agents);
        forecast.side_effects = RepeatedEffects::of_plan(history, plan, counterparts);
        forecast.has_retries = explanation.counts.retried > 0;
        forecast
    }
}

impl Wfx {
    fn precedents_for(&self, history: &History<'_>) -> Precedents {
        Precedents::new(self.store.clone(), Some(history.run.id().clone()), self.limits)
    }

    /// What some other plan for the next launch of a run would cost, such as a remedy's.
    pub(crate) fn price_of_plan(&self, history: &History<'_>, client: ClientVersion, plan: &Trace) -> Cost {
        let (Some(script), Some(_)) = (plan.scripts.first(), plan.first_miss()) else { return Cost::default() };
        let (terms, precedents) = (Terms::default(), self.precedents_for(history));
        Pricer::of_resume(self, &terms, script, &precedents, Resumed { history, client }).price(plan).range.expected
    }
}

impl<'a> Pricer<'a> {
    fn of_resume(
        wfx: &'a Wfx,
        terms: &'a Terms,
        script: &'a Script,
        precedents: &'a Precedents,
        resumed: Resumed<'a>,
    ) -> Self {
        let models = Models::for_resume(resumed.history, resumed.client);
        Self { wfx, terms, script, precedents, models, resumed: Some(resumed), from_fixtures: OnceCell::new() }
    }

    pub fn forecast(&self, plan: &Trace, counterparts: Option<&Counterparts<'_>>, unreached: &[AgentId]) -> Forecast {
        let change = |call: &_| self.terms.models.model_for(call);
        let mut evidence = self.evidence(plan, counterparts);
        if let Some(resumed) = self.resumed {
            evidence.add_unreached(resumed.history, unreached);
        }
        let mut with_own_models = None;
        if !self.terms.models.is_empty() {
            with_own_models = Some(Estimate::of(plan, &evidence, &self.wfx.prices).total());
            evidence.change_models(&change);
        }
        let mut forecast = Forecast::new(plan, &Estimate::of(plan, &evidence, &self.wfx.prices), self.terms);
        forecast.with_own_models = with_own_models;
        forecast.count = self.terms.count.as_ref().map(|count| CallCount::of(count, |trace| self.price(trace)));
        if forecast.over_limit.is_empty() {
            forecast.over_limit =
                self.terms.limits.doubts(plan, forecast.count.as_ref(), self.terms.made_up_args.as_ref());
        }
        forecast.notes.extend(self.models.unreadable_settings().iter().cloned().map(CostCaveat::SettingsUnreadable));
        forecast
    }

    /// Of another way that the launch may go.
    fn price(&self, trace: &Trace) -> Part {
        let change = |call: &_| self.terms.models.model_for(call);
        let mut evidence = self.evidence(trace, None);
        evidence.change_models(&change);
        Part::of(&Estimate::of(trace, &evidence, &self.wfx.prices).calls)
    }

    fn evidence(&self, plan: &Trace, counterparts: Option<&Counterparts<'_>>) -> Evidence<'a> {
        let mut evidence = match (self.resumed, counterparts) {
            (None, _) => Evidence::default(),
            (Some(Resumed { history, client }), Some(known)) => Evidence::of_resume(history, plan, known, client),
            (Some(Resumed { history, client }), None) => {
                Evidence::of_resume(history, plan, &Counterparts::of_plan(history, plan), client)
            }
        };
        evidence.use_models(self.models.clone());
        evidence.look_in(self.precedents);
        if let Some(path) = self.script.path()
            && evidence.has_new_work(plan)
        {
            for (call, usage) in self.from_fixtures.get_or_init(|| recorded_usage(&self.wfx.store.cwd, path)) {
                evidence.add_from_fixture(Sample::stored(call, usage));
            }
        }
        evidence
    }
}
