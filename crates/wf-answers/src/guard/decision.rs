//! What is to become of a launch that is about to start.

use wf_core::RunId;
use wf_core::history::ResumeRefusal;
use wf_cost::Cost;

use super::Fingerprint;
use crate::{Outlook, RepeatedEffects, RunTitle, Saving, Unverified, WorkflowCall};

/// What is to become of a launch that is about to start.
#[derive(Clone, Debug)]
pub enum Decision {
    /// It wastes too little to mention, or it was denied before and is meant.
    GoOn,
    /// Stop it once. The reason that the model reads must hold the fingerprint.
    Deny(Objection, Fingerprint),
    /// It would be stopped, but the session keeps no conversation to remember that in. Let it go, and say so.
    Warn(Objection),
    /// Let it resume a salvage, which was just written, in place of the run that it names.
    Swap(Swap),
    /// Let it go, and say that wfx cannot tell what it wastes.
    Unchecked(Unverified),
}

/// Why a launch should not start as it is.
#[derive(Clone, Debug)]
pub enum Objection {
    /// It is a resume that repeats finished work, or that the client will refuse.
    Resume {
        /// The run.
        run: RunTitle,
        /// Why the client will not start it.
        refusal: Option<ResumeRefusal>,
        /// What it repeats.
        repeated: Repeated,
        /// Why, and what to do. `None` until there was time to find out.
        cause: Option<Box<Explained>>,
    },
    /// Its script would not get the args that were meant.
    FaultyArgs {
        /// What it would get.
        fault: crate::ArgsFault,
        /// The args that were meant, if they are short enough to quote.
        meant: Option<wf_core::Json>,
    },
    /// It starts anew what an unfinished run has results for.
    ForgetsRun {
        /// That run.
        run: RunTitle,
        /// Why it is taken to be unfinished.
        state: Unfinished,
        /// What a resume of it would be served.
        repeated: Repeated,
    },
}

/// Finished work that a launch does again.
#[derive(Clone, Debug, Default)]
pub struct Repeated {
    /// How many calls.
    pub calls: usize,
    /// What they cost.
    pub cost: Cost,
    /// The calls that pushed or opened a pull request before, whether they finished or not.
    pub published: Vec<RepeatedEffects>,
}

/// The cause of a wasteful resume.
#[derive(Clone, Debug)]
pub struct Explained {
    /// As `plan` gives it.
    pub outlook: Outlook,
    /// The same call with the args that cause it put back, if they are short enough to quote.
    pub corrected: Option<WorkflowCall>,
}

/// A salvage that takes the place of a wasteful resume.
#[derive(Clone, Debug)]
pub struct Swap {
    /// The run that the call named.
    pub source: RunTitle,
    /// The new run.
    pub run_id: RunId,
    /// What is certain to be served beyond a resume of the source.
    pub saved: Saving,
}

/// Why a run is taken to have work left.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unfinished {
    /// It was salvaged and not yet resumed.
    Salvaged,
    /// It failed, was stopped or crashed.
    CutOff,
    /// It completed without some of its results.
    HasFailedCalls,
    /// It stopped to ask.
    Waiting,
}
