//! Whether a replay did what the client did.

use rustc_hash::{FxHashMap, FxHashSet};

use super::Recorded;
use crate::files::record::{CallState, Status};
use crate::trace::{Ending, MissReason};
use crate::{AgentId, Call, CallIndex, Json, Key, Launch, Run, Trace};

/// The first place where a replay and the recording part ways.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[expect(missing_docs, reason = "each variant's message says what it is")]
pub enum Mismatch {
    #[error("no file holds the script")]
    NoScript,
    /// The run has only a record.
    #[error("the journal is missing, so there are no keys or results to hold the script against")]
    NoJournal,
    /// A child workflow's file is gone, or was never copied here.
    #[error("the script of its child workflow {0} is not here")]
    ChildGone(crate::engine::ChildRef),
    #[error("{0}")]
    DidNotRun(String),
    #[error("call {index} {label:?} has a key that the client did not record for it")]
    Key { index: CallIndex, label: String },
    #[error("call {index} {label:?} was {} in the client, but not in the replay", if *was_cached { "cached" } else { "live" })]
    Served { index: CallIndex, label: String, was_cached: bool },
    #[error("the client made {count} more call{} than the script does{}", if *count == 1 { "" } else { "s" }, threw.as_ref().map(|error| format!(", which throws {error}")).unwrap_or_default())]
    CallsMissing { count: usize, threw: Option<String> },
    #[error("the keys agree, but the result differs")]
    Result { recorded: Json },
    #[error("the keys agree, but {0}")]
    Ending(String),
}

impl Mismatch {
    /// Every call was reproduced, and only the script's end differs.
    pub(crate) fn keys_agree(&self) -> bool {
        matches!(self, Self::Result { .. } | Self::Ending(_))
    }

    /// The first call that differs, if it is about one.
    pub fn call(&self) -> Option<CallIndex> {
        match self {
            Self::Key { index, .. } | Self::Served { index, .. } => Some(*index),
            _ => None,
        }
    }

    /// For telling the better of two replays.
    pub(super) fn calls_agreed(&self, trace: &Trace) -> usize {
        self.call().map_or(trace.calls.len() + usize::from(self.keys_agree()), CallIndex::offset)
    }
}

pub(super) fn compare(trace: &Trace, launch: &Launch, recorded: &Recorded<'_>, run: &Run) -> Option<Mismatch> {
    match &trace.ending {
        Ending::Refused(refusal) => {
            return Some(Mismatch::DidNotRun(format!("the client would refuse the script: {refusal}")));
        }
        Ending::Aborted(abort) => return Some(Mismatch::DidNotRun(abort.to_string())),
        _ => {}
    }
    compare_calls(trace, launch, recorded, run).or_else(|| compare_ending(trace, launch))
}

fn compare_calls(trace: &Trace, launch: &Launch, recorded: &Recorded<'_>, run: &Run) -> Option<Mismatch> {
    let wrong_key = |call: &Call| Mismatch::Key { index: call.index, label: call.label.to_string() };
    let has_ended = matches!(launch.status, Status::Completed | Status::Failed);
    let mut missing = 0;
    if let Some(record) = &launch.record {
        let keys: FxHashMap<&AgentId, Key> =
            run.journal.rows.iter().filter_map(|row| row.agent().zip(row.key())).collect();
        for call in &trace.calls {
            let Some(row) = record.call(call.index) else {
                // How many are let go before a script throws is a race.
                let may_be_held_back = trace.rules.journal_order_delivery
                    && matches!(call.miss(), Some(MissReason::Failed | MissReason::FollowsFailure));
                if has_ended && !may_be_held_back {
                    return Some(wrong_key(call));
                }
                continue;
            };
            // An agent that starts as its launch ends may leave no row. A script that needed its result would stall.
            let may_lack_row = run.has_journal && !row.cached && (has_ended || row.state == CallState::Unfinished);
            let is_wrong = |agent| keys.get(agent).map_or(!may_lack_row, |key| *key != call.key);
            let is_misfiled = || recorded.call(call.key).is_some_and(|it| it.attempt.is_misfiled());
            if row.agent_id.as_ref().is_some_and(is_wrong) && !is_misfiled() {
                return Some(wrong_key(call));
            }
            if row.cached != call.is_cached() {
                return Some(Mismatch::Served {
                    index: call.index,
                    label: call.label.to_string(),
                    was_cached: row.cached,
                });
            }
        }
        missing = record.calls_made().saturating_sub(trace.calls.len());
    }

    let made: FxHashSet<Key> = trace.live_calls().map(|call| call.key).collect();
    let unclaimed = recorded.calls.iter().filter(|call| !made.contains(&call.attempt.key)).count();
    // Several launches taken as one leave keys over; what counts then is that the script got somewhere.
    let is_merged = launch.may_be_several && !made.is_empty() && matches!(trace.ending, Ending::Returned(_));
    missing = missing.max(if is_merged { 0 } else { unclaimed });
    // A call with no row may only have been waiting for a slot when the launch ended.
    let is_stuck = has_ended && trace.ending == Ending::Stalled;
    let unrecorded =
        trace.live_calls().find(|call| recorded.call(call.key).is_none() && !recorded.failed_to_start(call));
    match unrecorded {
        Some(call) if missing > 0 || is_stuck => Some(wrong_key(call)),
        _ if missing == 0 => None,
        _ => {
            let threw = if let Ending::Threw { error, .. } = &trace.ending { Some(error.clone()) } else { None };
            Some(Mismatch::CallsMissing { count: missing, threw })
        }
    }
}

fn compare_ending(trace: &Trace, launch: &Launch) -> Option<Mismatch> {
    let differs = |how: String| Some(Mismatch::Ending(how));
    match (launch.status, &trace.ending) {
        (Status::Completed, Ending::Returned(result)) => {
            let recorded = launch.record.as_ref()?.result.clone().unwrap_or_else(Json::null);
            (!result.clone().unwrap_or_else(Json::null).is_same_as(&recorded)).then_some(Mismatch::Result { recorded })
        }
        (Status::Completed, Ending::Threw { error, site }) => {
            let place = site.map(|site| format!(" at {}", trace.place_of(site))).unwrap_or_default();
            differs(format!("the launch completed and the replay throws {error}{place}"))
        }
        (Status::Failed, Ending::Returned(_)) => differs("the launch failed and the replay completes".into()),
        (Status::Completed | Status::Failed, Ending::Stalled) => {
            differs("the launch ended and the replay never does".into())
        }
        _ => None,
    }
}
