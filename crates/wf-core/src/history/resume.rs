//! The next launch of a run: what it would be given, and what it would do.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::races::Luck;
use super::{History, Inputs};
use crate::engine::{Agent, JournalCache, Reply, Schedule, Stub, VirtualTime};
use crate::files::journal::{Event, Row};
use crate::trace::Ending;
use crate::{
    Call, CallIndex, ClientVersion, Error, Identity, Json, Key, Millis, Outcome, Result, Rules, Script, SessionId,
    Trace,
};

/// What differs from the last launch. `None` leaves a thing as it is.
#[derive(Clone, Debug, Default)]
pub struct Changes {
    pub script: Option<Script>,
    /// `Some(None)` leaves the args out.
    pub args: Option<Option<Json>>,
    pub client: Option<ClientVersion>,
    pub session: Option<SessionId>,
}

/// A launch that has not happened yet.
#[derive(Clone, Debug)]
pub struct Resume {
    pub inputs: Inputs,
    /// If not, the session has no journal for the run: nothing is cached, and newer clients refuse.
    pub finds_journal: bool,
    /// The script's file is gone, so this is the text that was last launched.
    pub script_is_recorded_copy: bool,
}

impl Resume {
    pub fn is_refused_for_missing_journal(&self) -> bool {
        !self.finds_journal && Rules::of(self.inputs.client).missing_journal_refused
    }
}

impl<'r> History<'r> {
    /// The line of the journal for which the client would refuse this resume.
    pub fn line_that_refuses(&self, resume: &Resume) -> Option<usize> {
        let is_read_strictly = resume.finds_journal && Rules::of(resume.inputs.client).damaged_journal_refused;
        self.run.journal.unreadable_line().filter(|_| is_read_strictly)
    }

    /// The last launch's script file as it is now, its args, and the client that its session uses, unless changed.
    pub fn resume(&self, changes: &Changes) -> Result<Resume> {
        let (run, last) = (self.run, self.run.last_launch());
        let current = changes.script.clone().or_else(|| run.script_on_disk(last));
        let script_is_recorded_copy = current.is_none();
        let recorded = || self.last().script.clone().or_else(|| self.possible_scripts(last).into_iter().next());
        let script = current
            .or_else(recorded)
            .ok_or_else(|| Error::ScriptUnknown { run: run.id().clone(), launch: last.number })?;
        let args = changes
            .args
            .clone()
            .unwrap_or_else(|| if last.args_are_known { last.args.clone() } else { self.likely_args(last) });
        let client = changes.client.or(last.client.max(run.session_client)).unwrap_or_else(|| self.last().client);
        let in_other_session =
            changes.session.as_ref().zip(run.location.session()).is_some_and(|(asked, own)| *asked != own);
        Ok(Resume {
            inputs: Inputs { script, args, client },
            finds_journal: run.has_journal && !in_other_session,
            script_is_recorded_copy,
        })
    }

    /// What the client would do: the journal serves calls while its rules allow, and stand-ins answer the rest.
    pub fn plan(&self, resume: &Resume) -> Trace {
        const WORTH_A_THREAD: usize = 200;
        std::thread::scope(|scope| {
            // A prediction is only trusted after a replay of the last launch, which can run meanwhile.
            if self.run.journal.rows.len() > WORTH_A_THREAD {
                scope.spawn(|| self.last());
            }
            self.plan_against(self.rows_for(resume), &resume.inputs)
        })
    }

    /// The same for a launch that finds `rows` in its journal.
    pub fn plan_against(&self, rows: &[Row], inputs: &Inputs) -> Trace {
        let trace = self.project(rows, inputs, self.stand_ins(), &mut VirtualTime);
        // Durations cost a read of each transcript, and only a timer can tell them from any others.
        if trace.used_timers && trace.first_miss().is_some() && !was_given_up(&trace) {
            return self.project(rows, inputs, self.stand_ins().with_durations(), &mut VirtualTime);
        }
        trace
    }

    /// The first call of `plan` that is cached or not by luck: by how soon a child loads or a live call ends.
    pub fn left_to_chance(&self, resume: &Resume, plan: &Trace) -> Option<CallIndex> {
        let has_race = plan.scripts.len() > 1 || (plan.used_timers && plan.first_miss().is_some());
        let differs = |mut luck: Luck| {
            let stand_ins = self.stand_ins().with_durations();
            let other = self.project(self.rows_for(resume), &resume.inputs, stand_ins, &mut luck);
            let served: FxHashSet<_> = other.calls.iter().filter(|call| call.is_cached()).map(Call::identity).collect();
            let is_served = |call: &Call| served.contains(&call.identity());
            let is_same =
                other.calls.len() - other.live_calls().count() == plan.calls.len() - plan.live_calls().count();
            let changed = plan.calls.iter().find(|call| call.is_cached() != is_served(call));
            changed.or(plan.first_miss()).filter(|_| !is_same).map(|call| call.index)
        };
        [Luck::Quick, Luck::Slow].into_iter().filter(|_| has_race && !was_given_up(plan)).filter_map(differs).min()
    }

    fn rows_for(&self, resume: &Resume) -> &[Row] {
        if resume.finds_journal { &self.run.journal.rows } else { &[] }
    }

    fn project(
        &self,
        rows: &[Row],
        inputs: &Inputs,
        mut stand_ins: StandIns<'_, 'r>,
        order: &mut dyn Schedule,
    ) -> Trace {
        let (engine, args) = (self.engine(inputs.client), inputs.args.as_ref());
        let mut cache = JournalCache::new(rows, engine.rules, &inputs.script, args);
        engine.run(&inputs.script, args, &mut cache, &mut stand_ins, order)
    }

    pub fn stand_ins(&self) -> StandIns<'_, 'r> {
        let mut could_not_start = FxHashSet::default();
        for row in &self.run.journal.rows {
            match row.event {
                Event::Failed { key, agent: None, .. } => could_not_start.insert(key),
                _ => row.key().is_some_and(|key| could_not_start.remove(&key)),
            };
        }
        StandIns { history: self, launches: Vec::new(), usual_duration: None, could_not_start }
    }
}

/// Running such a script again would only use up the limit once more.
fn was_given_up(trace: &Trace) -> bool {
    matches!(trace.ending, Ending::Aborted(_))
}

/// Answers a call with what the same call gave before, else what its namesake gave, else a value made from its schema.
pub struct StandIns<'h, 'r> {
    history: &'h History<'r>,
    /// Newest first, as far back as was needed so far.
    launches: Vec<Answered<'h>>,
    /// For a call that has no duration of its own. `None` if durations do not matter.
    usual_duration: Option<Millis>,
    /// Calls that last failed for a bad schema or agent type. Both are in the key, so they will fail as quickly again.
    could_not_start: FxHashSet<Key>,
}

/// The calls of one launch that have a result.
#[derive(Default)]
struct Answered<'h> {
    by_key: FxHashMap<Key, &'h Call>,
    by_identity: FxHashMap<Identity, &'h Call>,
    by_label: FxHashMap<Arc<str>, &'h Call>,
}

impl<'h> Answered<'h> {
    fn of(trace: &'h Trace) -> Self {
        let mut answered = Self::default();
        for call in trace.calls.iter().rev().filter(|call| call.outcome.result().is_some()) {
            answered.by_key.insert(call.key, call);
            answered.by_identity.insert(call.identity(), call);
            answered.by_label.insert(call.label.clone(), call);
        }
        answered
    }
}

impl<'h> StandIns<'h, '_> {
    /// Replies take as long as the calls that they are borrowed from, or else as the run's latest calls did.
    pub fn with_durations(self) -> Self {
        let answered = self.history.run.journal.rows.iter().rev().filter(|row| row.result().is_some());
        let mut latest: Vec<_> =
            answered.take(9).filter_map(|row| self.history.run.duration_of(row.agent()?)).collect();
        latest.sort();
        Self { usual_duration: Some(latest.get(latest.len() / 2).copied().unwrap_or(Reply::TYPICAL_DURATION)), ..self }
    }

    fn earlier_call(&mut self, call: &Call) -> Option<&'h Call> {
        let identity = call.identity();
        for (age, launch) in self.history.run.launches.iter().rev().enumerate() {
            if age == self.launches.len() {
                self.launches.push(Answered::of(&self.history.launch(launch.number).trace));
            }
            let answered = &self.launches[age];
            if let Some(same) = answered.by_key.get(&call.key).or(answered.by_identity.get(&identity)) {
                return Some(same);
            }
        }
        let mut namesakes = self.launches.iter().filter_map(|answered| answered.by_label.get(&call.label).copied());
        namesakes
            .find(|namesake| namesake.options == call.options || namesake.options.schema() == call.options.schema())
    }
}

impl Agent for StandIns<'_, '_> {
    fn answer(&mut self, call: &Call) -> Reply {
        let ends_at_once = self.could_not_start.contains(&call.key);
        let earlier = self.earlier_call(call);
        let agent = earlier.and_then(|earlier| earlier.agent.clone());
        let own_duration = || agent.as_ref().and_then(|agent| self.history.run.duration_of(agent));
        let duration = self.usual_duration.map(|usual| own_duration().unwrap_or(usual));
        let outcome =
            earlier.map_or_else(|| Outcome::Result(Stub::new(0).result_for(call)), |earlier| earlier.outcome.clone());
        Reply { outcome, agent, duration: duration.unwrap_or(Reply::TYPICAL_DURATION), is_guess: true, ends_at_once }
    }

    fn output_tokens(&mut self, call: &Call) -> u64 {
        let closing = call.agent.as_ref().and_then(|agent| self.history.run.closing(agent));
        closing.map_or(Reply::TYPICAL_OUTPUT_TOKENS, |closing| closing.usage.tokens().output)
    }
}
