//! A launch that resumes nothing, although an unfinished run of its session has results for it.

use wf_core::files::Store;
use wf_core::files::record::Status;
use wf_core::history::Inputs;
use wf_core::trace::Ending;
use wf_core::{History, Trace};
use wf_cost::Cost;
use wf_diff::Counterparts;
use wf_live::Reuse;

use super::{Decision, Fingerprint, Guard, Objection, Repeated, Unfinished, published_among};
use crate::{Gate, RepeatedEffects, Result, RunTitle, Wfx, predict};

/// How many of a session's newest runs the launch is held against.
const MOST_RUNS: usize = 20;

impl Wfx {
    /// The newest run that did this work decides, and older ones do not matter.
    pub(super) fn guard_first_launch(&self, launch: &Guard<'_>) -> Result<Decision> {
        if launch.plugin.is_some_and(|policy| policy.reuse == Reuse::Always) {
            return Ok(Decision::GoOn);
        }
        let mut locations = launch.session.runs();
        Store::sort_newest_first(&mut locations);
        let name = launch.script.meta().map(|meta| &*meta.name);
        for location in locations.into_iter().take(MOST_RUNS) {
            let Ok(run) = launch.session.open_own(location) else { continue };
            if run.name().is_some_and(|known| Some(known) != name) {
                continue;
            }
            let changes = launch.changes(&run)?;
            let history = self.history(&run, &changes);
            let Some((resume, plan)) = super::unless_it_cannot_run(predict::resume(&history, &changes))? else { break };
            if plan.counts().cached == 0 {
                continue;
            }
            let Some(state) = Unfinished::of(&history, &plan) else { break };
            let repeated = self.served_by(&history, &resume.inputs, &plan);
            if !launch.threshold.is_passed_by(&repeated) || !history.last().keys_are_proven() {
                break;
            }
            let fingerprint = Fingerprint::new(launch, Some(&run));
            let objection = Objection::ForgetsRun { run: RunTitle::of(&run), state, repeated };
            return Ok(fingerprint.recall(launch).decide(objection, &fingerprint));
        }
        Ok(Decision::GoOn)
    }

    fn served_by(&self, history: &History<'_>, inputs: &Inputs, plan: &Trace) -> Repeated {
        let agents = plan.cached_calls().filter_map(|call| call.agent.as_ref());
        let anew = history.plan_against(&[], inputs);
        Repeated {
            calls: plan.counts().cached,
            cost: Cost::of_agents(history.run, agents, &self.prices),
            published: published_among(RepeatedEffects::of_plan(
                history,
                &anew,
                &Counterparts::of_plan(history, &anew),
            )),
        }
    }
}

impl Unfinished {
    /// `None` for a run that did all its work or is still at it, so that launching it again is meant.
    fn of(history: &History<'_>, plan: &Trace) -> Option<Self> {
        let last = &history.last().trace;
        let says_it_waits =
            || matches!(&last.ending, Ending::Returned(Some(result)) if Gate::in_result(result).is_some());
        // The script goes on from where it stopped.
        let is_a_gate = plan.counts().cached >= last.calls.len() && plan.first_miss().is_some();
        match history.run.last_launch().status {
            Status::Running => None,
            Status::Salvaged => Some(Self::Salvaged),
            Status::Failed | Status::Stopped | Status::Unfinished => Some(Self::CutOff),
            Status::Completed if last.calls.iter().any(|call| call.outcome.result().is_none()) => {
                Some(Self::HasFailedCalls)
            }
            Status::Completed => (is_a_gate || says_it_waits()).then_some(Self::Waiting),
        }
    }
}
