//! How long a resume will take. It reads only the transcripts of the calls that would run again.

use rustc_hash::FxHashMap;
use serde::Serialize;

use super::timeline::load;
use super::{Concurrency, Slots, median};
use crate::engine::{Agent, Engine, JournalCache, Reply, VirtualTime};
use crate::files::map_in_parallel;
use crate::history::{Resume, StandIns};
use crate::trace::Ending;
use crate::{AgentId, Call, History, Launch, Millis, Trace};

/// How many of the run's latest agents stand for a call that has never finished.
const SAMPLED: usize = 15;

/// How long a resume is likely to take.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct ExpectedDuration {
    /// From start to end.
    #[serde(rename = "wall_ms")]
    pub duration: Millis,
    /// `None` if no call has to wait for one.
    #[serde(rename = "concurrency")]
    pub slots: Option<Slots>,
    /// How many live calls have never finished, and were given the median time of those that have.
    #[serde(rename = "guessed_calls")]
    pub guessed: usize,
    /// The script did not get to its end on stand-in results.
    #[serde(rename = "lower_bound")]
    pub is_lower_bound: bool,
}

impl ExpectedDuration {
    /// `usual_slots` count unless the run shows its own limit. `None` if nothing runs, or no agent's time is known.
    pub fn of(history: &History<'_>, resume: &Resume, plan: &Trace, usual_slots: Slots) -> Option<Self> {
        plan.first_miss()?;
        let run = history.run;
        let timed = |agents: Vec<&AgentId>| -> FxHashMap<AgentId, Millis> {
            map_in_parallel(&agents, |&agent| Some((agent.clone(), run.duration_of(agent)?)))
                .into_iter()
                .flatten()
                .collect()
        };
        let known = timed(plan.live_calls().filter_map(|call| call.agent.as_ref()).collect());
        let typical = median(known.values().copied().collect()).or_else(|| {
            let finished = run.journal.rows.iter().rev().filter(|row| row.result().is_some());
            median(timed(finished.filter_map(|row| row.agent()).take(SAMPLED).collect()).into_values().collect())
        })?;

        let limit = run.launches.iter().rev().find_map(|launch| match journaled_concurrency(history, launch)? {
            Concurrency::Exactly(slots) => Some(slots),
            Concurrency::AtLeast(slots) => (slots > usual_slots).then_some(slots),
        });
        let slots = limit.unwrap_or(usual_slots);
        let (inputs, rows) = (&resume.inputs, if resume.finds_journal { run.rows_to_resume() } else { &[] });
        let engine = Engine { slots: slots.get(), track_waits: false, ..history.engine(inputs.client) };
        let mut cache = JournalCache::new(rows, engine.rules, &inputs.script, inputs.args.as_ref());
        let mut agents = Timed { stand_ins: history.stand_ins(), known, typical, guessed: 0 };
        let trace = engine.run(&inputs.script, inputs.args.as_ref(), &mut cache, &mut agents, &mut VirtualTime);
        let queues = trace.calls.iter().any(|call| call.started_at > Some(call.made_at));
        Some(Self {
            duration: trace.ended_at,
            slots: queues.then_some(slots),
            guessed: agents.guessed,
            is_lower_bound: !matches!(trace.ending, Ending::Returned(_)),
        })
    }
}

/// The order of the journal's rows shows how many agents ran at once, with no transcript opened. That was the limit
/// if the script made more live calls than that in one go.
fn journaled_concurrency(history: &History<'_>, launch: &Launch) -> Option<Concurrency> {
    let attempts = history.run.attempts(launch);
    let lines = attempts.iter().filter_map(|attempt| Some((attempt.started?.line, attempt.ended?.line)));
    let peak = Slots::new(load(lines).iter().map(|(_, running)| *running).max()?)?;
    // Without its last row, an attempt may have held a slot for any time.
    if attempts.len() == peak.get() || attempts.iter().any(|attempt| attempt.ended.is_none()) {
        return Some(Concurrency::AtLeast(peak));
    }
    let live = history.launch(launch.number).trace.live_calls();
    let ran: Vec<&Call> = live.filter(|call| call.agent.is_some() && call.site.is_some()).collect();
    let had_queue = ran.chunk_by(|a, b| a.task == b.task).any(|burst| burst.len() > peak.get());
    Some(if had_queue { Concurrency::Exactly(peak) } else { Concurrency::AtLeast(peak) })
}

/// Stand-ins that take as long as the calls that they are borrowed from.
struct Timed<'h, 'r> {
    stand_ins: StandIns<'h, 'r>,
    known: FxHashMap<AgentId, Millis>,
    typical: Millis,
    guessed: usize,
}

impl Agent for Timed<'_, '_> {
    fn answer(&mut self, call: &Call) -> Reply {
        let reply = self.stand_ins.answer(call);
        let known = reply.agent.as_ref().and_then(|agent| self.known.get(agent)).copied();
        self.guessed += usize::from(known.is_none());
        Reply { duration: known.unwrap_or(self.typical), ..reply }
    }

    fn output_tokens(&mut self, call: &Call) -> u64 {
        self.stand_ins.output_tokens(call)
    }
}
