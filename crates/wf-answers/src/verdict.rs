//! What an answer comes to.

use serde::Serialize;

/// What an answer comes to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    /// Nothing needs attention.
    NothingFound,
    /// Something does: finished work runs again, calls died, or a limit is passed.
    Finding,
    /// Nothing was found, but the evidence is missing or wfx could not verify it. It exits as a finding does.
    CannotTell,
    /// Some of the work met trouble, which the answer reports.
    Trouble,
}

impl Verdict {
    /// The command line's exit status.
    pub fn exit_status(self) -> u8 {
        match self {
            Self::NothingFound => 0,
            Self::Finding | Self::CannotTell => 1,
            Self::Trouble => 2,
        }
    }

    /// An answer that is unverified never says that nothing was found.
    #[must_use]
    pub fn given(self, caveats: &crate::Caveats) -> Self {
        if self == Self::NothingFound && caveats.unverified.is_some() { Self::CannotTell } else { self }
    }

    /// A finding, or else nothing found.
    pub fn finding_if(found: bool) -> Self {
        if found { Self::Finding } else { Self::NothingFound }
    }
}
