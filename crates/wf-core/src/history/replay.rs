//! Runs a script against what a past launch recorded.

use super::recorded::{Recorded, RecordedOrder};
use super::verify::{self, Mismatch};
use super::{Changes, History, Inputs};
use crate::engine::{Cache, Engine, JournalCache};
use crate::trace::{Basis, Ending};
use crate::{ClientVersion, Error, Json, Launch, Result, Rules, Script, Trace};

/// How far back from a wrong call, and how far down the queue, a race is looked for.
const RACE_REACH: usize = 3;
/// The most calls that are replayed in that search.
const RACE_SEARCH_CALLS: usize = 30_000;

/// What a past launch did.
#[derive(Clone, Debug)]
pub struct Replay {
    pub trace: Trace,
    /// `None` if the calls were rebuilt from transcripts, or no script is known.
    pub script: Option<Script>,
    pub args: Option<Json>,
    /// The launch's client or, if no file names it, a release whose rules fit.
    pub client: ClientVersion,
    /// Where the script and the recording part ways.
    pub mismatch: Option<Mismatch>,
}

impl Replay {
    /// The script gave the recorded keys and the recorded result.
    pub fn is_verified(&self) -> bool {
        self.mismatch.is_none()
    }

    /// Every recorded key was reproduced, by the script or from a transcript.
    pub fn keys_are_proven(&self) -> bool {
        match self.script {
            Some(_) => self.mismatch.as_ref().is_none_or(Mismatch::keys_agree),
            None => self.trace.live_calls().all(|call| call.basis != Basis::Inferred),
        }
    }

    pub fn inputs(&self) -> Option<Inputs> {
        Some(Inputs { script: self.script.clone()?, args: self.args.clone(), client: self.client })
    }
}

/// One go at a replay.
struct Trial {
    trace: Trace,
    mismatch: Option<Mismatch>,
    pending: Vec<usize>,
}

impl Trial {
    fn progress(&self) -> usize {
        self.mismatch.as_ref().map_or(usize::MAX, |mismatch| mismatch.calls_agreed(&self.trace))
    }
}

impl History<'_> {
    /// Replays a launch with its own inputs, or with those that `changes` put in their place.
    pub fn replay(&self, launch: &Launch, changes: &Changes) -> Result<Replay> {
        let scripts = changes.script.clone().map_or_else(|| self.possible_scripts(launch), |script| vec![script]);
        let clients = changes.client.map_or_else(|| self.possible_clients(launch), |client| vec![client]);
        let own_args = if launch.args_are_known { &launch.args } else { &self.likely_args(launch) };
        let args = changes.args.as_ref().unwrap_or(own_args);

        let mut best: Option<(Trial, Inputs)> = None;
        for (client, script) in clients.iter().flat_map(|client| scripts.iter().map(move |script| (*client, script))) {
            let inputs = Inputs { script: script.clone(), args: args.clone(), client };
            let trial = self.best_trial(launch, &inputs);
            // No other client's rules will end a script that does not end.
            let is_final = trial.mismatch.is_none() || matches!(trial.trace.ending, Ending::Aborted(_));
            if best.as_ref().is_none_or(|(best, _)| trial.progress() > best.progress()) {
                best = Some((trial, inputs));
            }
            if is_final {
                break;
            }
        }
        let (trial, inputs) =
            best.ok_or_else(|| Error::ScriptUnknown { run: self.run.id().clone(), launch: launch.number })?;
        Ok(Replay {
            trace: trial.trace,
            script: Some(inputs.script),
            args: inputs.args,
            client: inputs.client,
            mismatch: trial.mismatch,
        })
    }

    pub(super) fn likely_args(&self, launch: &Launch) -> Option<Json> {
        let known = self.run.launches.iter().filter(|other| other.args_are_known);
        let nearest = known.min_by_key(|other| other.number.offset().abs_diff(launch.number.offset()));
        nearest.map_or_else(|| self.settings.likely_args.clone(), |other| other.args.clone())
    }

    fn best_trial(&self, launch: &Launch, inputs: &Inputs) -> Trial {
        let rules = Rules::of(inputs.client);
        let mut recorded = Recorded::new(self.run, launch, rules, false);
        let mut best = self.trial(launch, inputs, &recorded, &[]);
        if best.trace.used_timers && !recorded.is_timed {
            recorded = Recorded::new(self.run, launch, rules, true);
            best = self.trial(launch, inputs, &recorded, &[]);
        }
        // The files order results, but not fan-out starts, timers and child loads among them. The keys tell those races.
        let (mut out_of_turn, mut calls_left) = (Vec::new(), RACE_SEARCH_CALLS);
        while let Some(wrong) = best.mismatch.as_ref().and_then(Mismatch::call) {
            let last_task = best.trace[wrong].task;
            let settled = out_of_turn.last().map_or(0, |(task, _)| *task);
            let tasks = (settled + 1..=last_task).rev().take(RACE_REACH);
            let mut options = tasks
                .flat_map(|task| (1..best.pending[task - 1].min(RACE_REACH + 1)).map(move |position| (task, position)));
            let better = options.find_map(|option| {
                calls_left = calls_left.checked_sub(best.trace.calls.len())?;
                let trial = self.trial(launch, inputs, &recorded, &[&out_of_turn[..], &[option]].concat());
                (trial.progress() > best.progress()).then_some((trial, option))
            });
            let Some((trial, option)) = better else { break };
            out_of_turn.push(option);
            best = trial;
        }
        best
    }

    fn trial(
        &self,
        launch: &Launch,
        inputs: &Inputs,
        recorded: &Recorded<'_>,
        out_of_turn: &[(usize, usize)],
    ) -> Trial {
        let mut order = RecordedOrder { recorded, out_of_turn, pending: Vec::new() };
        let trace = self.run_recorded(inputs, &mut self.cache_at(launch, inputs), &mut order);
        Trial { mismatch: verify::compare(&trace, launch, recorded, self.run), trace, pending: order.pending }
    }

    /// The cache as a past launch found it.
    pub fn cache_at(&self, launch: &Launch, inputs: &Inputs) -> JournalCache<'_> {
        JournalCache::new(self.run.rows_before(launch), Rules::of(inputs.client), &inputs.script, inputs.args.as_ref())
    }

    pub(super) fn run_recorded(&self, inputs: &Inputs, cache: &mut dyn Cache, order: &mut RecordedOrder<'_>) -> Trace {
        let mut agent = order.recorded;
        // The recorded order already reflects the slots that the client had.
        let engine = Engine { slots: usize::MAX, stop_at: agent.stop_at(), ..self.engine(inputs.client) };
        engine.run(&inputs.script, inputs.args.as_ref(), cache, &mut agent, order)
    }
}
