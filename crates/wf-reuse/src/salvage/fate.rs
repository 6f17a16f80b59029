//! What becomes of each call, and why.

use std::sync::Arc;

use serde::Serialize;

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case", tag = "fate", content = "because_of")]
pub enum Fate {
    /// The same input, after the very same results.
    Reused,
    /// Stale, but the user kept it.
    Kept,
    Supplied,
    /// It failed, and gives what the run went on with.
    FailureAccepted,

    /// It has not run before.
    New,
    /// Its prompt or keyed options differ.
    Changed,
    Failed,
    Interrupted,
    /// The user threw its result out.
    Discarded,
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
    pub fn is_served(&self) -> bool {
        matches!(self, Self::Reused | Self::Kept | Self::Supplied | Self::FailureAccepted)
    }

    /// There is a result, which only caution holds back.
    pub fn is_stale(&self) -> bool {
        matches!(self, Self::FollowsLive(_) | Self::WaitsChanged(_) | Self::Overwritten | Self::Unproven)
    }
}
