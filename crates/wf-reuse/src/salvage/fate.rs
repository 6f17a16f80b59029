//! What becomes of each call, and why.

use std::sync::Arc;

use serde::Serialize;
use wf_core::Junk;

use crate::Reason;

/// What becomes of a call when the new run is resumed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case", tag = "fate", content = "because_of")]
pub enum Fate {
    /// The same input, after the very same results.
    Reused,
    /// Stale, but the user kept it.
    Kept,
    /// The user gave it a result.
    Supplied,
    /// It failed, and gives what the run went on with.
    FailureAccepted,

    /// It has not run before.
    New,
    /// Its prompt or keyed options differ.
    Changed,
    /// It gave `null` or threw.
    Failed,
    /// What was saved as its result is no answer.
    #[serde(rename = "failed")]
    Junk(Junk),
    /// Its launch ended first.
    Interrupted,
    /// The user threw its result out.
    Discarded,
    /// Its result is no longer good, by [the rule](crate::rule).
    Stale(Reason),
    /// It comes after the call with this label, which runs live.
    FollowsLive(Arc<str>),
    /// The call with this label ran again since, or was added, moved or removed.
    WaitsChanged(Arc<str>),
    /// A later attempt at it changed files.
    Overwritten,
    /// The files do not prove what it was asked, or what it waited for.
    Unproven,
    /// Its key, or one before it, depends on a live call's result or timing, so no row can be written for it.
    KeyUnknown,
    /// Its result is good, but this client serves nothing after a live call.
    BehindGap,
}

impl Fate {
    /// Whether the journal has a result for it.
    pub fn is_served(&self) -> bool {
        matches!(self, Self::Reused | Self::Kept | Self::Supplied | Self::FailureAccepted)
    }

    /// Whether there is a result, which the user could keep.
    pub fn is_stale(&self) -> bool {
        matches!(
            self,
            Self::Stale(_) | Self::FollowsLive(_) | Self::WaitsChanged(_) | Self::Overwritten | Self::Unproven
        )
    }
}
