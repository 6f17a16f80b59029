//! An explanation as plain values, which borrow nothing.

use std::sync::Arc;

use serde::Serialize;
use wf_core::{AgentId, Call, CallIndex, ClientVersion, Json, LaunchNumber, Trace};

use crate::Tally;
use crate::json::ValueChange;
use crate::oddities::Oddity;
use crate::text::TextChange;

/// Why a launch misses, and how much that matters.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Explanation {
    /// The first call, in the order made, that is not cached.
    pub first_miss: Option<Miss>,
    /// The miss after which nothing is served. Often the same call.
    pub reuse_ended: Option<Miss>,
    pub counts: Tally,
    pub followers: Followers,
    /// The agents that were paid for the [unreached](Followers::unreached) calls.
    #[serde(skip)]
    pub unreached_agents: Vec<AgentId>,
    /// The launch with the origins of the [leading](Self::lead) miss put back.
    pub if_restored: Option<Restored>,
    /// What would miss even without the leading miss.
    pub later_changes: Vec<LaterChange>,
    pub oddities: Vec<Oddity>,
}

/// The calls besides the [leading](Explanation::lead) miss that are paid again.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Followers {
    pub all: usize,
    /// Those whose input is known to be the same as before, which a projected call's is not.
    pub unchanged: usize,
    /// Those with the same input that run beside the miss rather than after it.
    pub bystanders: usize,
    /// More finished calls, further down the script than the stand-in results lead.
    pub unreached: usize,
}

impl Explanation {
    /// The miss to speak of first: the one that ended reuse, unless that is only new work.
    pub fn lead(&self) -> Option<&Miss> {
        self.reuse_ended.as_ref().filter(|miss| miss.cause != Cause::NewWork).or(self.first_miss.as_ref())
    }

    /// The args with the values that cause the leading miss put back, if nothing else causes it. `Some(None)` for no args.
    pub fn corrected_args(&self) -> Option<Option<&Json>> {
        let are_args = self.lead()?.origins.iter().all(|origin| matches!(origin, Origin::Args(_)));
        self.if_restored.as_ref().filter(|_| are_args).map(|restored| restored.args.as_ref())
    }

    /// Finished work runs again.
    pub fn is_wasteful(&self) -> bool {
        // What a salvage chose to run again is paid again, but no miss of this launch.
        self.counts.paid_again > self.counts.from_source
            || self.followers.unreached > 0
            || self.lead().is_some_and(|miss| miss.cause == Cause::NoJournal)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct CallRef {
    pub index: CallIndex,
    pub label: Arc<str>,
    /// Such as `workflow.js:9`.
    pub place: Option<String>,
}

impl CallRef {
    pub fn of(trace: &Trace, call: &Call) -> Self {
        Self { index: call.index, label: call.label.clone(), place: call.site.map(|site| trace.place_of(site)) }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Miss {
    #[serde(flatten)]
    pub call: CallRef,
    pub cause: Cause,
    /// From 0, in the UTF-8 prompt.
    pub byte_offset: Option<usize>,
    pub detail: Detail,
    /// The launch that it is compared with, and the same call there.
    pub earlier_launch: Option<LaunchNumber>,
    pub earlier_call: Option<CallRef>,
    /// It is made after a stand-in result, so the real call may differ.
    pub projected: bool,
    /// The cause is the likeliest of several that fit the files.
    pub inferred: bool,
    pub origins: Vec<Origin>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Cause {
    PromptChanged,
    OptionsChanged,
    CallAdded,
    CallRemoved,
    Reordered,
    FailedBefore,
    Interrupted,
    NewWork,
    ClientChanged,
    NoJournal,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum Detail {
    Prompt {
        change: Box<TextChange>,
        options: Vec<ValueChange>,
    },
    /// Empty if only the keys differ, which another place in the chain would explain too.
    Options {
        changes: Vec<ValueChange>,
    },
    /// The transcripts that would say what changed are missing.
    Unreadable,
    /// `before` is the old side's next finished call.
    Added {
        before: CallRef,
    },
    /// Calls of the old side.
    Removed {
        calls: Vec<CallRef>,
    },
    /// Slot numbers, outermost first; none for the top level.
    Slot {
        was: Vec<usize>,
        now: Vec<usize>,
    },
    /// The call just before it in its chain, on each side.
    Order {
        was_after: Option<CallRef>,
        now_after: Option<CallRef>,
    },
    /// The same calls come before it, in other fan-outs.
    Regrouped,
    /// A call before it ran again, and its own result belongs to the earlier attempt.
    AfterRerun {
        call: CallRef,
    },
    Failed {
        error: Option<String>,
    },
    /// It has a result, which the client distrusts because a call had failed before it was made.
    FollowsFailure,
    /// `had_result`: it was being run again, which voided the result.
    Interrupted {
        had_result: bool,
    },
    /// `was_queued`: it was made, but never got a slot.
    NewWork {
        was_queued: bool,
    },
    NotSalvaged,
    Client {
        was: ClientVersion,
        now: ClientVersion,
        options: Vec<ValueChange>,
    },
    NoJournal,
}

impl Detail {
    pub fn cause(&self) -> Cause {
        match self {
            Self::Prompt { .. } | Self::Unreadable => Cause::PromptChanged,
            Self::Options { .. } => Cause::OptionsChanged,
            Self::Added { .. } => Cause::CallAdded,
            Self::Removed { .. } => Cause::CallRemoved,
            Self::Slot { .. } | Self::Order { .. } | Self::Regrouped | Self::AfterRerun { .. } => Cause::Reordered,
            Self::Failed { .. } | Self::FollowsFailure => Cause::FailedBefore,
            Self::Interrupted { .. } => Cause::Interrupted,
            Self::NewWork { .. } | Self::NotSalvaged => Cause::NewWork,
            Self::Client { .. } => Cause::ClientChanged,
            Self::NoJournal => Cause::NoJournal,
        }
    }
}

/// Where a difference came from. The first four are proved: a replay with them restored makes the old call.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(tag = "source", rename_all = "kebab-case")]
pub enum Origin {
    Args(ValueChange),
    Script(ScriptEdit),
    /// An earlier call ended otherwise. `because` is why its own input differs, if it does.
    Result {
        call: CallRef,
        had_result: bool,
        is_stand_in: bool,
        because: Option<Box<Miss>>,
    },
    Client {
        was: ClientVersion,
        now: ClientVersion,
    },
    /// With every input restored it still differs, so the order in which results arrive decides it.
    /// `lost_order`: the client would have kept that order, had script and args been the first launch's.
    Race {
        lost_order: bool,
    },
    /// Inferred: it still differs with every input restored, and the script reads the budget.
    Budget {
        place: String,
    },
    /// Inferred: no known script makes both calls, and no file holds the other text.
    LostScript,
}

/// Lines of a script that were replaced.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct ScriptEdit {
    pub file: String,
    /// In the new text, from 1. For a removal, the line that now follows.
    pub line: u32,
    pub was: String,
    pub now: String,
}

/// What the launch would be with some inputs put back, and each agent answering as it did before.
#[derive(Clone, Debug, Serialize)]
pub struct Restored {
    pub counts: Tally,
    /// As the script would get them.
    #[serde(skip)]
    pub args: Option<Json>,
    #[serde(skip)]
    pub trace: Trace,
}

/// A change that does not follow from the leading miss.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct LaterChange {
    #[serde(flatten)]
    pub call: CallRef,
    pub cause: Cause,
    pub byte_offset: Option<usize>,
    /// How many more calls from the same line differ in the same way.
    pub alike: usize,
}
