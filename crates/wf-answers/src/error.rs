//! Why a question has no answer.

use std::path::PathBuf;

use wf_core::{Abort, CallIndex, LaunchNumber, RunId, SessionId};

use crate::{Throw, words};

/// An answer, or why there is none.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a question has no answer.
#[derive(Debug, thiserror::Error)]
#[expect(missing_docs, reason = "each message says what its variant is")]
pub enum Error {
    #[error(transparent)]
    Core(#[from] wf_core::Error),
    #[error(transparent)]
    Salvage(#[from] wf_reuse::salvage::Error),
    #[error(transparent)]
    BadGlob(#[from] wf_reuse::BadGlob),
    #[error(transparent)]
    Fixture(#[from] wf_check::fixture::Error),
    #[error(transparent)]
    GaveUp(#[from] Abort),
    #[error("Claude Code would refuse this script: {0}")]
    ScriptRefused(String),
    #[error("the script of the child workflow {0} is not here, so wfx cannot tell which results the run needs")]
    ChildGone(wf_core::engine::ChildRef),
    #[error("the script never ends: it waits for a promise that nothing will settle")]
    ScriptHangs,
    #[error("the script throws before any call ends{0}")]
    ScriptThrows(Throw),
    #[error("the script returns {} before any call, and may need args", words::shortened(.0, 200))]
    ScriptMakesNoCall(String),
    #[error("both sides throw before their first call{0}")]
    BothSidesThrow(Throw),
    #[error("{} is a script, and this command takes a run", .0.display())]
    ScriptForRun(PathBuf),
    #[error("--script and --session change a run, and a script was given in its place")]
    ChangesNeedRun,
    #[error("there is no script at {}", .0.display())]
    NoScriptAt(PathBuf),
    #[error("the files of {0} do not name its script")]
    ScriptPathUnknown(RunId),
    #[error("the files of {run} do not hold the args of launch {launch}")]
    ArgsUnknown { run: RunId, launch: LaunchNumber },
    #[error("cannot set {path}: {why}")]
    CannotSet { path: String, why: String },
    #[error("a resume follows the last launch, which is {last}, not {named}")]
    NotLastLaunch { named: LaunchNumber, last: LaunchNumber },
    #[error("launch {launch} of {run} was made by wfx salvage, and ran nothing")]
    SalvageRanNothing { run: RunId, launch: LaunchNumber, source_run: RunId },
    #[error("no session {:?} under {}", session.as_str(), config_dir.display())]
    NotASessionId { session: SessionId, config_dir: PathBuf },
    #[error("no session {session} under {}", config_dir.display())]
    SessionHasNoFiles { session: SessionId, config_dir: PathBuf },
    #[error("{0} was copied out of its session, so there is nowhere to put the new run")]
    NoSessionToSalvageInto(RunId),
    #[error("{run} is still running, in process {pid}")]
    StillRunning { run: RunId, pid: u32 },
    #[error("there is no call {asked}: the launch makes {}", words::count(*calls, "call"))]
    NoSuchCall { asked: CallIndex, calls: usize },
    #[error("no call labelled {label:?} has a result in {run}")]
    NoResultLabelled { label: String, run: RunId },
    #[error("{} is a script, not a fixture", .0.display())]
    ScriptForFixture(PathBuf),
    #[error("no fixtures found at {0}")]
    NoFixtures(String),
    #[error("cannot give the answer of --gate: {0}")]
    GateDoesNotFit(String),
    #[error("there is nothing to compare {0} with")]
    NothingToCompare(String),
    #[error("it finds no script for the workflow {0:?}")]
    WorkflowNotFound(String),
    #[error("{0}")]
    UnresolvedArgs(String),
    #[error("{}: {why}", path.display())]
    BadSettings { path: PathBuf, why: String },
}
