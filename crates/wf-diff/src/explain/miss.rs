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
    /// Its calls by what they cost.
    pub counts: Tally,
    /// The other calls that are paid again.
    pub followers: Followers,
    /// The agents that were paid for the [unreached](Followers::unreached) calls.
    #[serde(skip)]
    pub unreached_agents: Vec<AgentId>,
    /// The launch with the origins of the [leading](Self::lead) miss put back.
    pub if_restored: Option<Restored>,
    /// What would miss even without the leading miss.
    pub later_changes: Vec<LaterChange>,
    /// Rows of earlier launches that do not pair up as usual.
    pub oddities: Vec<Oddity>,
}

/// The calls besides the [leading](Explanation::lead) miss that are paid again.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Followers {
    /// How many there are.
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

/// A call, as a reader knows it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct CallRef {
    /// Its number.
    pub index: CallIndex,
    /// Its label.
    pub label: Arc<str>,
    /// Such as `workflow.js:9`.
    pub place: Option<String>,
}

impl CallRef {
    /// `call` is one of `trace`.
    pub fn of(trace: &Trace, call: &Call) -> Self {
        Self { index: call.index, label: call.label.clone(), place: call.site.map(|site| trace.place_of(site)) }
    }
}

/// Why one call is not served.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Miss {
    /// The call.
    #[serde(flatten)]
    pub call: CallRef,
    /// In one word.
    pub cause: Cause,
    /// From 0, in the UTF-8 prompt.
    pub byte_offset: Option<usize>,
    /// In full.
    pub detail: Detail,
    /// The launch that it is compared with, and the same call there.
    pub earlier_launch: Option<LaunchNumber>,
    /// `None` if that launch lacks it.
    pub earlier_call: Option<CallRef>,
    /// It is made after a stand-in result, so the real call may differ.
    pub projected: bool,
    /// The cause is the likeliest of several that fit the files.
    pub inferred: bool,
    /// Where the difference came from.
    pub origins: Vec<Origin>,
}

/// The kinds of miss.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Cause {
    /// Its prompt differs.
    PromptChanged,
    /// A keyed option differs.
    OptionsChanged,
    /// It is new, and finished calls come after it.
    CallAdded,
    /// A call before it is gone.
    CallRemoved,
    /// It is the same, at another place in its chain.
    Reordered,
    /// It failed, or was made after a call that did.
    FailedBefore,
    /// It was started and never ended.
    Interrupted,
    /// It finished, but the client filed its result under another key.
    ResultMisfiled,
    /// No earlier launch ran it.
    NewWork,
    /// Another release keys it otherwise.
    ClientChanged,
    /// The resume finds no journal.
    NoJournal,
}

/// What differs about a call that misses.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum Detail {
    /// Its prompt.
    Prompt {
        /// Where the two texts part.
        change: Box<TextChange>,
        /// The keyed options that differ too.
        options: Vec<ValueChange>,
    },
    /// Empty if only the keys differ, which another place in the chain would explain too.
    Options {
        /// The keyed options that differ.
        changes: Vec<ValueChange>,
    },
    /// The transcripts that would say what changed are missing.
    Unreadable,
    /// `before` is the old side's next finished call.
    Added {
        /// The call that it stands before.
        before: CallRef,
    },
    /// Calls of the old side.
    Removed {
        /// Those that are gone.
        calls: Vec<CallRef>,
    },
    /// Its lane, as positions in fan-outs, outermost first; none for the top level.
    #[serde(rename = "slot")]
    Lane {
        /// On the old side.
        was: Vec<usize>,
        /// On the new side.
        now: Vec<usize>,
    },
    /// The call just before it in its chain, on each side.
    Order {
        /// On the old side.
        was_after: Option<CallRef>,
        /// On the new side.
        now_after: Option<CallRef>,
    },
    /// The same calls come before it, in other fan-outs.
    Regrouped,
    /// A call before it ran again, and its own result belongs to the earlier attempt.
    AfterRerun {
        /// The one that ran again.
        call: CallRef,
    },
    /// Its last attempt failed.
    Failed {
        /// The error, if a file holds it.
        error: Option<String>,
    },
    /// It has a result, which the client distrusts because a call had failed before it was made.
    FollowsFailure,
    /// `had_result`: it was being run again, which voided the result.
    Interrupted {
        /// It had finished before that.
        had_result: bool,
    },
    /// `was_queued`: it was made, but never got a slot.
    NewWork {
        /// An earlier launch had made it.
        was_queued: bool,
    },
    /// It finished, but the client filed its result under another key.
    ResultMisfiled,
    /// The salvage that made this run left it out.
    NotSalvaged,
    /// Another release keys it otherwise.
    Client {
        /// The earlier release.
        was: ClientVersion,
        /// This launch's.
        now: ClientVersion,
        /// Those that only one of them keys.
        options: Vec<ValueChange>,
    },
    /// The resume finds no journal.
    NoJournal,
}

impl Detail {
    /// Its kind.
    pub fn cause(&self) -> Cause {
        match self {
            Self::Prompt { .. } | Self::Unreadable => Cause::PromptChanged,
            Self::Options { .. } => Cause::OptionsChanged,
            Self::Added { .. } => Cause::CallAdded,
            Self::Removed { .. } => Cause::CallRemoved,
            Self::Lane { .. } | Self::Order { .. } | Self::Regrouped | Self::AfterRerun { .. } => Cause::Reordered,
            Self::Failed { .. } | Self::FollowsFailure => Cause::FailedBefore,
            Self::ResultMisfiled => Cause::ResultMisfiled,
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
    /// A value in the args.
    Args(ValueChange),
    /// An edit to a script.
    Script(ScriptEdit),
    /// An earlier call ended otherwise. `because` is why its own input differs, if it does.
    Result {
        /// The earlier call.
        call: CallRef,
        /// It had a result on the old side.
        had_result: bool,
        /// What it gives now is a guess.
        is_stand_in: bool,
        /// Why that call missed.
        because: Option<Box<Miss>>,
    },
    /// Another release.
    Client {
        /// The earlier one.
        was: ClientVersion,
        /// This launch's.
        now: ClientVersion,
    },
    /// With every input restored it still differs, so the order in which results arrive decides it.
    /// `lost_order`: the client would have kept that order, had script and args been the first launch's.
    Race {
        /// Only the changed input costs it the journal's order.
        lost_order: bool,
    },
    /// Inferred: it still differs with every input restored, and the script reads the budget.
    Budget {
        /// Where the script first reads it.
        place: String,
    },
    /// Inferred: no known script makes both calls, and no file holds the other text.
    LostScript,
}

/// Lines of a script that were replaced.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct ScriptEdit {
    /// The script's file name.
    pub file: String,
    /// In the new text, from 1. For a removal, the line that now follows.
    pub line: u32,
    /// The old lines.
    pub was: String,
    /// The new lines.
    pub now: String,
}

/// What the launch would be with some inputs put back, and each agent answering as it did before.
#[derive(Clone, Debug, Serialize)]
pub struct Restored {
    /// Its calls by what they cost.
    pub counts: Tally,
    /// As the script would get them.
    #[serde(skip)]
    pub args: Option<Json>,
    /// Its calls.
    #[serde(skip)]
    pub trace: Trace,
}

/// A change that does not follow from the leading miss.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct LaterChange {
    /// The first call that differs in this way.
    #[serde(flatten)]
    pub call: CallRef,
    /// What differs.
    pub cause: Cause,
    /// Where its prompt first differs, from 0.
    pub byte_offset: Option<usize>,
    /// How many more calls from the same line differ in the same way.
    pub alike: usize,
}
