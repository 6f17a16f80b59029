//! What a launch was served, without replaying it.
//!
//! A key is a hash of every call before it in its chain. So if the last launch made a call under the key of one that an
//! earlier launch ran, the two had made the same calls up to there. If those calls account for every result in the
//! journal, the earlier launch can have been served nothing else. Most resumes of a run with gates are of this kind.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{History, Replay};
use crate::files::journal::Row;
use crate::files::record::Status;
use crate::trace::{CallState, Ending, Lane, MissReason, Step};
use crate::{AgentId, Call, Key, Launch, Trace};

/// A launch that was served every result so far, and went on from there. It paid for nothing again.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Continuation {
    /// The agent behind each cached call.
    pub served: Vec<Option<AgentId>>,
    /// The keys of the calls that it ran, each to a result.
    pub live: FxHashSet<Key>,
}

impl History<'_> {
    /// `None` if the keys do not prove that the launch was one. Then only [`Self::launch`] can say what it did.
    pub fn continuation(&self, launch: &Launch) -> Option<Continuation> {
        let run = self.run;
        let is_whole = launch.status == Status::Completed && launch.rows_are_known && !launch.may_be_several;
        if !is_whole || run.salvage.is_some() || launch.number == run.last_launch().number {
            return None;
        }
        let attempts = run.attempts(launch);
        let ran: FxHashSet<Key> = attempts.iter().map(|attempt| attempt.key).collect();
        let results = |rows: &[Row]| -> FxHashMap<Key, Option<AgentId>> {
            let answered = rows.iter().filter(|row| row.result().is_some());
            answered.filter_map(|row| Some((row.key()?, row.agent().cloned()))).collect()
        };
        let mut unserved = results(run.rows_before(launch));
        let has_all_results = run.rows_before(launch).len() == launch.rows.start;
        if !has_all_results || attempts.iter().any(|attempt| attempt.result().is_none()) {
            return None;
        }

        let last = self.reproduced_last()?;
        let newest = last.trace.calls.iter().rfind(|call| ran.contains(&call.key))?;
        if !is_hashed_from_all_before(&last.trace, newest) {
            return None;
        }
        let calls = &last.trace.calls[..=newest.index.offset()];
        let mut served = Vec::new();
        for call in calls.iter().filter(|call| !ran.contains(&call.key)) {
            served.push(unserved.remove(&call.key)?);
        }
        (unserved.is_empty() && served.len() + ran.len() == calls.len()).then_some(Continuation { served, live: ran })
    }

    /// A continuation's calls as the last launch made them, if [only those matter](super::Settings::only_calls_matter).
    pub(super) fn cut_from_last(&self, launch: &Launch) -> Option<Replay> {
        // A launch's own script says more of what each call waited for than one that only gives the same keys.
        if !self.settings.only_calls_matter || launch.script.is_some() {
            return None;
        }
        let Continuation { served, live } = self.continuation(launch)?;
        let attempts = self.run.attempts(launch);
        let agents: FxHashSet<_> = served.iter().flatten().chain(attempts.iter().filter_map(|it| it.agent)).collect();
        let mut replay = Replay { args: launch.args.clone(), mismatch: None, ..self.reproduced_last()?.clone() };
        let (trace, count) = (&mut replay.trace, served.len() + live.len());
        trace.calls.truncate(count);
        for call in &mut trace.calls {
            // The last launch may have another result under the same key.
            if call.outcome.result().is_none() || !agents.contains(call.agent.as_ref()?) {
                return None;
            }
            call.state =
                if live.contains(&call.key) { CallState::Live(MissReason::UnknownKey) } else { CallState::Cached };
        }
        trace.steps.retain(|step| match step {
            Step::Made(call) | Step::Ended(call) | Step::Replaced(call) => call.offset() < count,
            Step::Forked(_) | Step::Joined(_) => true,
        });
        (trace.ending, trace.logs, trace.reuse_ended) = (Ending::Unknown, Vec::new(), None);
        Some(replay)
    }
}

/// Whether the key of every earlier call has gone into this call's key.
fn is_hashed_from_all_before(trace: &Trace, call: &Call) -> bool {
    if !trace.rules.lanes {
        return true;
    }
    // By lane: it holds a call that has not reached the lane above, as it does when its fan-out joins.
    let mut is_pending = vec![false; trace.lanes.len()];
    for step in trace.steps.iter().take_while(|step| **step != Step::Made(call.index)) {
        match *step {
            Step::Made(earlier) => is_pending[trace[earlier].lane.0] = true,
            Step::Joined(offset) => {
                let fan_out = &trace.fan_outs[offset];
                fan_out.lanes.iter().for_each(|lane| is_pending[lane.0] = false);
                is_pending[fan_out.parent.0] = true;
            }
            Step::Ended(_) | Step::Replaced(_) | Step::Forked(_) => {}
        }
    }
    trace.lanes[call.lane.0] == Lane::Root && !is_pending[1..].contains(&true)
}
