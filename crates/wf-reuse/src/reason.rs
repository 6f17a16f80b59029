//! Why a result is no longer good.

use std::fmt;

use serde::Serialize;
use wf_core::Junk;

/// Why a result is no longer good. Paths in the project are relative to it.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "kebab-case", tag = "kind")]
pub enum Reason {
    /// It never was an answer.
    Junk {
        /// What it is instead.
        junk: Junk,
    },
    /// The call would now get another model.
    ModelChanged {
        /// The one that answered.
        from: String,
        /// The one that would.
        to: String,
    },
    /// The definition of its agent type was edited or removed.
    DefinitionChanged {
        /// The file, or the folder that held it.
        path: String,
    },
    /// A file that it wrote is gone.
    OutputMissing {
        /// The file.
        path: String,
    },
    /// A file that it wrote no longer holds what the run left there.
    OutputChanged {
        /// The file.
        path: String,
    },
    /// The worktree that holds its work is gone.
    WorktreeGone {
        /// The worktree.
        path: String,
    },
    /// A branch that it made is gone.
    BranchGone {
        /// The branch.
        name: String,
    },
    /// It asked the web or an MCP server, too long ago.
    TooOld,
    /// A file that it read, or that the script says it reads, has changed.
    InputChanged {
        /// The file.
        path: String,
    },
    /// It ran commands, which may have read this file.
    ProjectChanged {
        /// A file that was added, edited or removed.
        path: String,
    },
    /// It ran commands, and something was added to or removed from this folder.
    FolderChanged {
        /// The folder.
        path: String,
    },
    /// It ran commands on another branch.
    BranchChanged {
        /// The branch that it ran on.
        from: String,
        /// The one that is checked out.
        to: String,
    },
    /// It ran commands, and git has had a commit, reset or checkout since.
    CommitChanged,
    /// It ran commands, and a call that it waits for has since run a program.
    ProgramRanSince,
}

impl Reason {
    /// Whether it is only caution: the agent may never have seen what changed.
    pub fn is_caution(&self) -> bool {
        matches!(
            self,
            Self::ProjectChanged { .. }
                | Self::FolderChanged { .. }
                | Self::BranchChanged { .. }
                | Self::CommitChanged
                | Self::ProgramRanSince
        )
    }
}

/// A few words that can follow a call's label and a colon.
impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Junk { junk } => write!(f, "its result is {}", junk.description()),
            Self::ModelChanged { from, to } => write!(f, "it ran on {from}, and would now run on {to}"),
            Self::DefinitionChanged { path } => write!(f, "its agent definition changed ({path})"),
            Self::OutputMissing { path } => write!(f, "it wrote {path}, which is gone"),
            Self::OutputChanged { path } => write!(f, "it wrote {path}, which has changed"),
            Self::WorktreeGone { path } => write!(f, "its worktree {path} is gone"),
            Self::BranchGone { name } => write!(f, "its branch {name} is gone"),
            Self::TooOld => f.write_str("what it fetched from outside the project is too old"),
            Self::InputChanged { path } => write!(f, "it read {path}, which has changed"),
            Self::ProjectChanged { path } => write!(f, "it may have read {path}, which has changed"),
            Self::FolderChanged { path } => write!(f, "it may have read a file that is gone from {path}/"),
            Self::BranchChanged { from, to } => write!(f, "it ran on branch {from}, and this is {to}"),
            Self::CommitChanged => f.write_str("it may have used git, whose HEAD has moved"),
            Self::ProgramRanSince => f.write_str("a call that it waits for has since run a program"),
        }
    }
}
