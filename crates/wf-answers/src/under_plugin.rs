//! What the plugin changes about a resume, and what it says as a first launch starts.

use serde::Serialize;
use wf_core::history::{Resume, ResumeRefusal};
use wf_core::{CallIndex, History, Rules};
use wf_cost::{Cost, Estimate};
use wf_diff::Counterparts;
use wf_live::{FirstLaunch, Foreseen, Notes, Prospect, Reuse};

use crate::{Forecast, Outlook, Result, ScriptCost, Settings, Verdict, Wfx};

/// The calls of a resume that the client would run again, and what the plugin will do with them.
#[derive(Clone, Debug, Serialize)]
pub struct UnderPlugin {
    /// Those that it will serve, if the project stays as it is.
    pub served: ServedCalls,
    /// Those that it will serve unless a live call or a repeated command shows a change.
    pub likely_served: ServedCalls,
    /// How many finished calls still run again, because they changed or are no longer good.
    pub paid_again: usize,
    /// What the resume is expected to cost if all of those are served.
    pub best: Cost,
    /// The same if only the certain ones are.
    pub worst: Cost,
    /// Each call that has an earlier result, in the order made.
    pub calls: Vec<CallUnderPlugin>,
}

/// Some calls that need not be paid for again.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct ServedCalls {
    /// How many.
    pub calls: usize,
    /// What they cost when they ran.
    pub saved: Cost,
}

/// One call that has an earlier result.
#[derive(Clone, Debug, Serialize)]
pub struct CallUnderPlugin {
    /// Its place among the resume's calls.
    pub index: CallIndex,
    /// Its label.
    pub label: std::sync::Arc<str>,
    /// Whether it is served.
    pub prospect: Prospect,
}

impl Wfx {
    /// The forecast of a first launch that the plugin has seen begin.
    pub fn forecast_of_start(&self, launch: &FirstLaunch) -> Result<ScriptCost> {
        let mut wfx = self.clone();
        wfx.store.cwd.clone_from(&launch.cwd);
        wfx.models.session_model = Some(launch.model.clone());
        wfx.cost_of_first_launch(&launch.inputs)
    }

    /// `None` unless the plugin has worked here, can work in this resume, and has a result to offer.
    pub(crate) fn under_plugin(&self, history: &History<'_>, resume: &Resume) -> Result<Option<UnderPlugin>> {
        let places = &history.run.places;
        let has_worked = Notes::new(&places.config_dir).last_sign().is_some_and(|sign| sign.failure.is_none());
        let is_damaged = matches!(resume.refusal, Some(ResumeRefusal::DamagedLine(_)));
        if !has_worked || is_damaged || !Rules::of(resume.inputs.client).mods_see_agents {
            return Ok(None);
        }
        let mut store = self.store.clone();
        store.cwd = places.working_dir().to_owned();
        let policy = Settings::read(&store)?.policy();
        if policy.reuse == Reuse::Never {
            return Ok(None);
        }
        let foresight = wf_live::foresee(history, resume, &policy)?;
        let (trace, calls) = (&foresight.trace, &foresight.calls);
        if calls.is_empty() {
            return Ok(None);
        }

        let (mut served, mut likely_served) = (ServedCalls::default(), ServedCalls::default());
        for call in calls {
            let group = match call.prospect {
                Prospect::Served => &mut served,
                Prospect::IfCommandsAgree | Prospect::IfUnaffected => &mut likely_served,
                Prospect::Stale { .. } => continue,
            };
            group.calls += 1;
            group.saved += self.prices.cost(&call.source.usage);
        }
        let prospect = |index| calls.binary_search_by_key(&index, |call| call.index).ok().map(|at| &calls[at].prospect);
        let must_run = |index| prospect(index).is_none_or(|it| matches!(it, Prospect::Stale { .. }));
        let counterparts = Counterparts::of_plan(history, trace);
        let estimate = Estimate::of_resume(history, trace, &counterparts, Some(&self.store), &self.prices);
        let described = |call: &Foreseen| CallUnderPlugin {
            index: call.index,
            label: trace[call.index].label.clone(),
            prospect: call.prospect.clone(),
        };
        Ok(Some(UnderPlugin {
            served,
            likely_served,
            paid_again: trace
                .live_calls()
                .filter(|it| must_run(it.index) && counterparts.is_paid_again(it.index))
                .count(),
            best: estimate.part(|call| must_run(call.index)).range.expected,
            worst: estimate.part(|call| prospect(call.index) != Some(&Prospect::Served)).range.expected,
            calls: calls.iter().map(described).collect(),
        }))
    }
}

impl UnderPlugin {
    /// Nothing is left to find or to remedy if the plugin is certain to serve all that the client would waste.
    pub(crate) fn amend(&self, outlook: &mut Outlook) {
        let passes_a_limit = outlook.forecast().and_then(Forecast::passes_a_limit) == Some(true);
        if !self.is_wasteful() && !passes_a_limit {
            outlook.verdict = Verdict::NothingFound;
            outlook.remedies.clear();
        }
    }

    /// Whether finished work is, or may be, paid for again.
    pub fn is_wasteful(&self) -> bool {
        self.paid_again > 0 || self.likely_served.calls > 0
    }
}
