//! All that an estimate goes by: calls that finished before, and what decides the models.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};
use wf_core::models::Models;
use wf_core::trace::{Basis, Site};
use wf_core::{AgentId, Call, CallIndex, ClientVersion, History, Launch, Trace};
use wf_diff::{Counterparts, Repeat};

use super::{Precedents, Sample, Work};
use crate::payers::Payers;

/// Names another model for a call than its script does, or `None` to leave it.
pub type ModelChange<'a> = &'a (dyn Fn(&Call) -> Option<String> + Sync);

/// What an estimate goes by. With nothing in it, every call is priced from the built-in figures.
#[derive(Default)]
pub struct Evidence<'a> {
    pub(super) models: Models,
    pub(super) model_change: Option<ModelChange<'a>>,
    /// The client has changed since `samples` were made, and with it what an alias means.
    pub(super) aliases_may_have_moved: bool,
    /// Of this run.
    pub(super) samples: Vec<Sample<'a>>,
    pub(super) repeats: FxHashMap<CallIndex, Repeated>,
    pub(super) from_fixtures: Vec<Sample<'a>>,
    pub(super) precedents: Option<&'a Precedents>,
    pub(super) unreached: Vec<(&'a Call, Option<Sample<'a>>)>,
}

/// A call of the plan that finished before.
#[derive(Clone, Copy)]
pub(super) struct Repeated {
    /// An offset into [`Evidence::samples`].
    pub sample: Option<usize>,
    pub work: Work,
}

impl<'a> Evidence<'a> {
    /// For the launch that would follow a run's last, on this client. Follow it with [`Self::use_models`].
    pub fn of_resume(
        history: &'a History<'_>,
        plan: &Trace,
        counterparts: &Counterparts<'_>,
        client: ClientVersion,
    ) -> Self {
        let mut evidence = Self::after(history, Some(history.run.last_launch()), plan, counterparts);
        evidence.aliases_may_have_moved = client != history.last().client;
        evidence
    }

    /// For a launch that follows `previous`.
    pub(crate) fn after(
        history: &'a History<'_>,
        previous: Option<&Launch>,
        plan: &Trace,
        counterparts: &Counterparts<'_>,
    ) -> Self {
        let (mut evidence, payers) = (Self::default(), Arc::new(Payers::of(history.run)));
        let mut taken = FxHashSet::default();
        for call in &plan.calls {
            if let Some(source) = counterparts.in_source(call.index) {
                let sample = Sample::in_files(&source.call, source.transcript.clone());
                evidence.add_repeat(call, Some(sample), source.repeat == Repeat::Identical);
                continue;
            }
            let (earlier, identical) = match counterparts.of(call.index) {
                _ if call.is_cached() => (call, true),
                Some(counterpart) if counterpart.finished => (counterpart.call, counterpart.identical),
                _ => continue,
            };
            taken.insert(&earlier.agent);
            evidence.add_repeat(call, Sample::in_run(earlier, &payers), identical);
        }
        let Some(previous) = previous else { return evidence };
        let trace = &history.launch(previous.number).trace;
        for call in trace.calls.iter().filter(|call| !taken.contains(&call.agent)) {
            if let Some(mut sample) = Sample::in_run(call, &payers) {
                sample.site = site_in(plan, call, trace);
                evidence.samples.push(sample);
            }
        }
        evidence
    }

    /// Says what decides the calls' models. Otherwise they are taken to be what they were in the samples.
    pub fn use_models(&mut self, models: Models) {
        self.models = models;
    }

    /// Prices calls as if the script named other models.
    pub fn change_models(&mut self, change: ModelChange<'a>) {
        self.model_change = Some(change);
    }

    /// `call`, of the plan, finished before as `sample`. If it is cached, that still prices its siblings.
    pub fn add_own(&mut self, call: &Call, sample: Sample<'a>, is_identical: bool) {
        self.add_repeat(call, Some(sample), is_identical);
    }

    /// A call of this run that the plan does not repeat.
    pub fn add(&mut self, sample: Sample<'a>) {
        self.samples.push(sample);
    }

    /// Whether some live call of the plan has no attempt of its own to be priced from.
    pub fn has_new_work(&self, plan: &Trace) -> bool {
        plan.live_calls().any(|call| !self.repeats.contains_key(&call.index))
    }

    /// A call that a fixture of the script has recorded.
    pub fn add_from_fixture(&mut self, sample: Sample<'a>) {
        self.from_fixtures.push(sample);
    }

    /// Lets a call that has no siblings be priced from what else the user has run.
    pub fn look_in(&mut self, precedents: &'a Precedents) {
        self.precedents = Some(precedents);
    }

    /// Counts the finished calls of these agents, which lie beyond where the plan's stand-in results lead. Without
    /// them, a script that a stand-in throws off looks cheaper than it will be.
    pub fn add_unreached(&mut self, history: &'a History<'_>, agents: &[AgentId]) {
        let payers = Arc::new(Payers::of(history.run));
        let mut wanted: FxHashSet<&AgentId> = agents.iter().collect();
        for launch in history.run.launches.iter().rev() {
            if wanted.is_empty() {
                break;
            }
            for call in &history.launch(launch.number).trace.calls {
                if call.agent.as_ref().is_some_and(|agent| wanted.remove(agent)) {
                    self.unreached.push((call, Sample::in_run(call, &payers)));
                }
            }
        }
    }

    fn add_repeat(&mut self, call: &Call, sample: Option<Sample<'a>>, is_identical: bool) {
        let work = if is_identical && call.basis != Basis::Projected { Work::Avoidable } else { Work::Changed };
        self.repeats.insert(call.index, Repeated { sample: sample.as_ref().map(|_| self.samples.len()), work });
        if let Some(mut sample) = sample {
            (sample.site, sample.phase) = (call.site, call.phase.clone());
            self.samples.push(sample);
        }
    }
}

/// A line means the same only in the same text.
pub(super) fn site_in(plan: &Trace, call: &Call, own: &Trace) -> Option<Site> {
    call.site.filter(|site| plan.scripts.get(site.script) == own.scripts.get(site.script))
}
