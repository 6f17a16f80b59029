//! Guesses at what the live calls of a launch that has not happened yet will answer.

use rustc_hash::FxHashSet;

use super::{History, LookBack};
use crate::engine::{Agent, Reply, Stub};
use crate::files::journal::Event;
use crate::matching::{EarlierCalls, Sign};
use crate::{Call, Key, Millis, Outcome};

/// How many of the run's latest calls give its usual duration.
const DURATIONS_SAMPLED: usize = 9;

impl<'r> History<'r> {
    /// An agent for a launch that has not happened yet.
    pub fn stand_ins(&self) -> StandIns<'_, 'r> {
        let mut could_not_start = FxHashSet::default();
        for row in &self.run.journal.rows {
            match row.event {
                Event::Failed { key, agent: None, .. } => could_not_start.insert(key),
                _ => row.key().is_some_and(|key| could_not_start.remove(&key)),
            };
        }
        StandIns {
            history: self,
            earlier: self.look_back(self.run.launches.len(), []),
            launches: Vec::new(),
            usual_duration: None,
            could_not_start,
        }
    }
}

/// Answers a call with what the same call gave before, else what its namesake gave, else a value made from its schema.
pub struct StandIns<'h, 'r> {
    history: &'h History<'r>,
    earlier: LookBack<'h>,
    /// The calls with a result of each launch, newest first, as far back as was needed so far.
    launches: Vec<EarlierCalls<'h, &'h Call>>,
    /// For a call that has no duration of its own. `None` if durations do not matter.
    usual_duration: Option<Millis>,
    /// Calls that last failed for a bad schema or agent type. Both are in the key, so they will fail as quickly again.
    could_not_start: FxHashSet<Key>,
}

impl<'h> StandIns<'h, '_> {
    /// Replies take as long as the calls that they are borrowed from, or else as the run's latest calls did.
    pub fn with_durations(self) -> Self {
        let answered = self.history.run.journal.rows.iter().rev().filter(|row| row.result().is_some());
        let mut latest: Vec<_> =
            answered.take(DURATIONS_SAMPLED).filter_map(|row| self.history.run.duration_of(row.agent()?)).collect();
        latest.sort();
        Self { usual_duration: Some(latest.get(latest.len() / 2).copied().unwrap_or(Reply::TYPICAL_DURATION)), ..self }
    }

    fn earlier_call(&mut self, call: &Call) -> Option<&'h Call> {
        for age in 0.. {
            if age == self.launches.len() {
                let Some((_, trace)) = self.earlier.next() else { break };
                let answered = trace.calls.iter().filter(|call| call.outcome.result().is_some());
                self.launches.push(answered.map(|call| (call, call)).collect());
            }
            if let Some(same) = self.launches[age].find(&[Sign::Key, Sign::Input], call) {
                return Some(same);
            }
        }
        let mut namesakes = self.launches.iter().filter_map(|answered| answered.find(&[Sign::Label], call).copied());
        namesakes.find(|namesake| call.takes_results_of(namesake))
    }
}

impl Agent for StandIns<'_, '_> {
    fn answer(&mut self, call: &Call) -> Reply {
        let ends_at_once = self.could_not_start.contains(&call.key);
        let earlier = self.earlier_call(call);
        let agent = earlier.and_then(|earlier| earlier.agent.clone());
        let own_duration = || agent.as_ref().and_then(|agent| self.history.run.duration_of(agent));
        let duration = match self.usual_duration {
            _ if ends_at_once => Millis(0),
            Some(usual) => own_duration().unwrap_or(usual),
            None => Reply::TYPICAL_DURATION,
        };
        let outcome =
            earlier.map_or_else(|| Outcome::Result(Stub::new(0).result_for(call)), |earlier| earlier.outcome.clone());
        Reply { outcome, agent, duration, is_guess: true, ends_at_once }
    }

    fn output_tokens(&mut self, call: &Call) -> u64 {
        let closing = call.agent.as_ref().and_then(|agent| self.history.run.closing(agent));
        closing.map_or(Reply::TYPICAL_OUTPUT_TOKENS, |closing| closing.usage.tokens().output)
    }
}
