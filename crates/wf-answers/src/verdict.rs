//! What an answer comes to.

use serde::Serialize;

/// What an answer comes to, in the order of the command line's exit statuses.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    /// Nothing needs attention.
    NothingFound,
    /// Something does: finished work runs again, calls died, or a limit is passed.
    Finding,
    /// Some of the work met trouble, which the answer reports.
    Trouble,
}

impl Verdict {
    /// A finding, or else nothing found.
    pub fn finding_if(found: bool) -> Self {
        if found { Self::Finding } else { Self::NothingFound }
    }
}
