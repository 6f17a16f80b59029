//! Runs a script against what a past launch recorded.

use super::races::{self, Contender, Racing, Swap};
use super::recorded::Recorded;
use super::verify::{self, Mismatch};
use super::{Changes, History, Inputs};
use crate::engine::{Cache, Engine, JournalCache, Schedule};
use crate::trace::{Basis, Ending};
use crate::{Call, ClientVersion, Error, Json, Launch, Millis, Result, Rules, Script, Trace};

/// What a past launch did.
#[derive(Clone, Debug)]
pub struct Replay {
    /// Its calls.
    pub trace: Trace,
    /// `None` if the calls were rebuilt from transcripts, or no script is known.
    pub script: Option<Script>,
    /// As sent to the client.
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
            _ if matches!(self.mismatch, Some(Mismatch::ChildGone(_) | Mismatch::NoJournal)) => false,
            Some(_) => self.mismatch.as_ref().is_none_or(Mismatch::keys_agree),
            None => self.trace.live_calls().all(|call| call.basis != Basis::Inferred),
        }
    }

    /// `None` if no script reproduces the launch.
    pub fn inputs(&self) -> Option<Inputs> {
        Some(Inputs { script: self.script.clone()?, args: self.args.clone(), client: self.client })
    }
}

/// One go at a replay.
struct Trial {
    trace: Trace,
    mismatch: Option<Mismatch>,
    chances: Vec<Swap>,
}

impl Trial {
    fn wrong_call(&self) -> Option<&Call> {
        Some(&self.trace[self.mismatch.as_ref()?.call()?])
    }

    fn keys_reproduced(&self, recorded: &Recorded<'_>) -> usize {
        self.trace.live_calls().filter(|call| recorded.call(call.key).is_some()).count()
    }
}

impl Contender for Trial {
    fn progress(&self) -> usize {
        self.mismatch.as_ref().map_or(usize::MAX, |mismatch| mismatch.calls_agreed(&self.trace))
    }

    fn chances(&self) -> &[Swap] {
        &self.chances
    }

    fn calls(&self) -> usize {
        self.trace.calls.len()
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
        // Drafts cost a read of the conversation, so they come last and are only made if it gets that far.
        let is_lost = changes.script.is_none() && launch.script.is_none();
        let drafts = || {
            is_lost
                .then_some(launch)
                .into_iter()
                .flat_map(|launch| self.drafts(launch))
                .filter(|draft| !scripts.contains(draft))
        };
        for (client, script) in clients
            .iter()
            .flat_map(|client| scripts.iter().cloned().chain(drafts()).map(move |script| (*client, script)))
        {
            let inputs = Inputs { script, args: args.clone(), client };
            let trial = self.best_trial(launch, &inputs);
            // No other client's rules will end a script that does not end.
            let is_final = trial.mismatch.is_none() || matches!(trial.trace.ending, Ending::Aborted(_));
            // The launch shows that its client did not refuse the script.
            let rank = |trial: &Trial| (!matches!(trial.trace.ending, Ending::Refused(_)), trial.progress());
            if best.as_ref().is_none_or(|(best, _)| rank(&trial) > rank(best)) {
                best = Some((trial, inputs));
            }
            if is_final {
                break;
            }
        }
        let (trial, inputs) =
            best.ok_or_else(|| Error::ScriptUnknown { run: self.run.id().clone(), launch: launch.number })?;
        let mismatch = self.with_its_cause(trial.mismatch, launch, &inputs);
        Ok(Replay {
            trace: trial.trace,
            script: Some(inputs.script),
            args: inputs.args,
            client: inputs.client,
            mismatch,
        })
    }

    /// A file that is missing explains a mismatch better than the call at which it shows.
    fn with_its_cause(&self, mismatch: Option<Mismatch>, launch: &Launch, inputs: &Inputs) -> Option<Mismatch> {
        if matches!(mismatch, Some(Mismatch::DidNotRun(_))) {
            return mismatch;
        }
        if mismatch.is_some() && !self.run.has_journal {
            return Some(Mismatch::NoJournal);
        }
        // Cached calls leave no row, so only a record shows that a resume made no more of them.
        let is_whole = mismatch.is_none() && (launch.record.is_some() || !launch.is_resume);
        if is_whole { None } else { self.missing_child(launch, inputs).map(Mismatch::ChildGone).or(mismatch) }
    }

    pub(super) fn likely_args(&self, launch: &Launch) -> Option<Json> {
        let known = self.run.launches.iter().filter(|other| other.args_are_known);
        let nearest = known.min_by_key(|other| other.number.offset().abs_diff(launch.number.offset()));
        nearest.map_or_else(|| self.settings.likely_args.clone(), |other| other.args.clone())
    }

    fn best_trial(&self, launch: &Launch, inputs: &Inputs) -> Trial {
        let rules = Rules::of(inputs.client);
        let mut recorded = Recorded::new(self.run, launch, rules, false);
        let mut first = self.trial(launch, inputs, &recorded, &[]);
        let may_misplace_a_failure =
            first.mismatch.is_some() && recorded.calls.iter().any(|call| call.attempt.result().is_none());
        if (first.trace.used_timers || may_misplace_a_failure) && !recorded.is_timed {
            recorded = Recorded::new(self.run, launch, rules, true);
            first = self.trial(launch, inputs, &recorded, &[]);
        }
        let trial = |recorded: &Recorded<'_>| self.trial(launch, inputs, recorded, &[]);
        let first = with_failed_starts(first, &mut recorded, trial);
        let on_time = races::search(first, |swaps| self.trial(launch, inputs, &recorded, swaps));
        if on_time.chances.is_empty() || !on_time.trace.used_timers {
            return on_time;
        }
        let first = with_late_timers(&mut recorded, trial);
        let late = races::search(first, |swaps| self.trial(launch, inputs, &recorded, swaps));
        if late.progress() > on_time.progress() { late } else { on_time }
    }

    fn trial(&self, launch: &Launch, inputs: &Inputs, recorded: &Recorded<'_>, swaps: &[Swap]) -> Trial {
        let mut order = Racing::new(recorded, swaps, &recorded.loose_ranks);
        let trace = self.run_recorded(inputs, &mut self.cache_at(launch, inputs), recorded, &mut order);
        let mismatch = verify::compare(&trace, launch, recorded, self.run);
        let last_task = match &mismatch {
            None | Some(Mismatch::DidNotRun(_)) => 0,
            Some(mismatch) => mismatch.call().map_or(usize::MAX, |call| trace[call].task),
        };
        order.chances.retain(|chance| chance.task <= last_task);
        Trial { trace, mismatch, chances: order.chances }
    }

    /// The cache as a past launch found it.
    pub fn cache_at(&self, launch: &Launch, inputs: &Inputs) -> JournalCache<'_> {
        JournalCache::new(self.run.rows_before(launch), Rules::of(inputs.client), &inputs.script, inputs.args.as_ref())
    }

    /// An engine that stops where the launch did. It has no limit on slots, which the recorded order reflects already.
    pub fn replay_engine(&self, client: ClientVersion, recorded: &Recorded<'_>) -> Engine<'_> {
        Engine { slots: usize::MAX, stop_at: recorded.stop_at(), ..self.engine(client) }
    }

    pub(super) fn run_recorded(
        &self,
        inputs: &Inputs,
        cache: &mut dyn Cache,
        mut agent: &Recorded<'_>,
        order: &mut dyn Schedule,
    ) -> Trace {
        self.replay_engine(inputs.client, agent).run(&inputs.script, inputs.args.as_ref(), cache, &mut agent, order)
    }
}

/// Takes calls that left no row to have failed to start, so long as that leads to more of the recorded keys.
fn with_failed_starts(mut best: Trial, recorded: &mut Recorded<'_>, trial: impl Fn(&Recorded<'_>) -> Trial) -> Trial {
    while let Some(call) = best.wrong_call().filter(|call| recorded.may_have_failed_to_start(call)) {
        recorded.presumed_not_to_start.insert(call.options.clone());
        let next = trial(recorded);
        if next.keys_reproduced(recorded) <= best.keys_reproduced(recorded) {
            recorded.presumed_not_to_start.remove(&call.options);
            break;
        }
        best = next;
    }
    best
}

/// Leaves `recorded` with the lag that gets furthest. A busy client runs a timer after several results that came later.
fn with_late_timers(recorded: &mut Recorded<'_>, trial: impl Fn(&Recorded<'_>) -> Trial) -> Trial {
    let trials = [320, 160, 80, 40].map(Millis).map(|lag| {
        recorded.timer_lag = lag;
        (lag, trial(recorded))
    });
    let (lag, best) = trials.into_iter().max_by_key(|(_, trial)| trial.progress()).expect("there are four");
    recorded.timer_lag = lag;
    best
}
