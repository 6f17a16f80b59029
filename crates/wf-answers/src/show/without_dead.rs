//! What a launch's dead calls changed: the script is run again with stand-in results in their place.

use std::collections::VecDeque;

use rustc_hash::FxHashMap;
use serde::Serialize;
use wf_core::engine::{Lean, NoCache, Reply, Stub, VirtualTime};
use wf_core::history::Inputs;
use wf_core::trace::Ending;
use wf_core::{Call, CallIndex, History, Identity, Json, Outcome, Trace};
use wf_diff::json::{self, ValueChange};

/// What the calls that gave no real result did to a launch's result.
#[derive(Clone, Debug, Serialize)]
#[serde(tag = "effect", rename_all = "kebab-case")]
pub enum EffectOfDeaths {
    /// With stand-in results for them, the script returns something else.
    ChangesResult {
        /// The parts that differ, the script's own conclusions first.
        parts: Vec<ChangedPart>,
    },
    /// With stand-in results for them, the script throws, so what it would have returned is not known.
    Unknown,
    /// With stand-in results for them, it returns the same.
    SameResult,
    /// No script reproduces the launch.
    NotReplayable,
}

/// A part of a script's result that rests on dead calls.
#[derive(Clone, Debug, Serialize)]
pub struct ChangedPart {
    /// Such as `result.verdict`.
    pub path: String,
    /// What the launch returned there.
    pub returned: Option<Json>,
    /// What the script makes of the stand-ins. `None` where that only quotes them, and so says nothing.
    pub otherwise: Option<Json>,
}

impl EffectOfDeaths {
    /// `dead` are calls of `recorded`, the replay of a launch with these inputs.
    pub(super) fn of(history: &History<'_>, inputs: &Inputs, recorded: &Trace, dead: &[CallIndex]) -> Self {
        // Both runs share one order, so that a race is not blamed on the dead.
        let Ending::Returned(as_it_was) = rerun(history, inputs, recorded, &[], Stub::new(0)) else {
            return Self::NotReplayable;
        };
        let mut effect = Self::SameResult;
        // A dead reviewer may have had findings or none, and may have said yes or no.
        for (lean, array_len) in [(Lean::High, 1), (Lean::Low, 1), (Lean::Low, 0)] {
            let Ending::Returned(otherwise) =
                rerun(history, inputs, recorded, dead, Stub { lean, array_len, ..Stub::new(0) })
            else {
                effect = Self::Unknown;
                continue;
            };
            let mut parts: Vec<_> =
                json::changes(as_it_was.as_ref(), otherwise.as_ref()).iter().map(ChangedPart::of).collect();
            if !parts.is_empty() {
                parts.sort_by_key(|part| part.otherwise.is_none());
                return Self::ChangesResult { parts };
            }
        }
        effect
    }
}

/// A call that is as it was gets its recorded outcome. One that was `revived`, or that is new, gets a stand-in.
fn rerun(history: &History<'_>, inputs: &Inputs, recorded: &Trace, revived: &[CallIndex], stub: Stub) -> Ending {
    let mut by_identity = FxHashMap::<Identity, VecDeque<&Call>>::default();
    for call in &recorded.calls {
        by_identity.entry(call.identity()).or_default().push_back(call);
    }
    let mut agent = |call: &Call| match by_identity.get_mut(&call.identity()).and_then(VecDeque::pop_front) {
        Some(same) if !revived.contains(&same.index) => Reply::new(same.outcome.clone()),
        _ => Reply::new(Outcome::Result(stub.result_for(call))),
    };
    let engine = history.engine(inputs.client);
    engine.run(&inputs.script, inputs.args.as_ref(), &mut NoCache, &mut agent, &mut VirtualTime).ending
}

impl ChangedPart {
    fn of(change: &ValueChange) -> Self {
        let is_own_conclusion = |now: &Json| change.was.is_some() && !now.text().contains("stub-");
        Self {
            path: change.path.under("result"),
            returned: change.was.clone(),
            otherwise: change.now.clone().filter(is_own_conclusion),
        }
    }
}
