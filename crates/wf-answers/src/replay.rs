//! Whether a script reproduces a launch.

use std::path::PathBuf;

use serde::Serialize;
use wf_core::files::RunSelector;
use wf_core::files::record::Status;
use wf_core::history::Mismatch;
use wf_core::trace::Ending;
use wf_core::{ClientVersion, Json, Launch, LaunchNumber, Trace};

use crate::{ArgsSource, Caveat, Caveats, NextLaunch, Result, RunTitle, ShownCall, Unverified, Verdict, Wfx, predict};

/// Which launch to replay, and with what in place of its own inputs.
#[derive(Clone, Debug, Default)]
pub struct ReplayQuestion {
    /// The run, and perhaps one of its launches.
    pub run: RunSelector,
    /// Another script's file.
    pub script: Option<PathBuf>,
    /// Other args.
    pub args: Option<ArgsSource>,
    /// Another release's rules.
    pub client: Option<ClientVersion>,
}

/// A launch, run again against its recorded outcomes.
#[derive(Clone, Debug, Serialize)]
pub struct Replayed {
    /// The run.
    #[serde(flatten)]
    pub run: RunTitle,
    /// The launch.
    pub launch: LaunchNumber,
    /// The release whose rules were used.
    pub client: ClientVersion,
    /// A finding unless it is verified.
    pub verdict: Verdict,
    /// The script gave the recorded keys and the recorded result.
    pub verified: bool,
    /// Where the two part ways, as a sentence.
    pub mismatch: Option<String>,
    /// The line that makes the call at which they do.
    #[serde(skip)]
    pub mismatch_place: Option<String>,
    /// The client's result, if it is another.
    #[serde(skip)]
    pub recorded_result: Option<Json>,
    /// How the script ended.
    #[serde(skip)]
    pub ending: ReplayEnding,
    /// What it returned.
    pub result: Option<Json>,
    /// What it threw.
    pub error: Option<String>,
    /// In the order made.
    pub calls: Vec<ShownCall>,
    /// What it logged.
    pub logs: Vec<String>,
    /// What limits the answer.
    pub notes: Vec<Caveat>,
}

/// How a replayed script ended.
#[derive(Clone, Debug)]
pub enum ReplayEnding {
    /// It returned.
    Returned {
        /// Whether a record still holds the client's result, to compare with.
        is_compared: bool,
    },
    /// It threw.
    Threw {
        /// Such as `workflow.js:4`.
        place: Option<String>,
    },
    /// It is a salvage, which leaves the live calls to a resume.
    LeftForResume,
    /// The launch has got no further yet.
    StillRunning,
    /// The files do not show.
    Unknown,
    /// It waits for something that never happened.
    Waits,
}

impl Wfx {
    /// Runs a launch's script against its journal, with each agent's recorded outcome, in the recorded order.
    pub fn replay(&self, question: &ReplayQuestion) -> Result<Replayed> {
        let ReplayQuestion { run: selector, script, args, client } = question.clone();
        let changes = NextLaunch { script, args, client, ..NextLaunch::default() }.read()?;
        let run = self.open_from(&selector, &changes)?;
        let launch = run.launch(selector.launch)?;
        let replay = self.history(&run, &changes).replay(launch, &changes)?;
        let trace = &replay.trace;
        predict::ensure_it_ran(trace)?;

        let mut caveats = Caveats::default();
        if changes.client.is_none() {
            caveats.note_launch(launch, &replay);
        }
        caveats.note_client(replay.client);
        if !replay.is_verified() && launch.rows_are_known && launch.script.is_none() && changes.script.is_none() {
            caveats.note(Caveat::ScriptMayBeEdited);
        }
        // A difference that may only come from a missing file proves nothing, and neither does its place or error.
        let lacks_file = matches!(replay.mismatch, Some(Mismatch::ChildGone(_) | Mismatch::NoJournal));
        let (verdict, mismatch) = match &replay.mismatch {
            _ if !launch.rows_are_known => {
                (Verdict::CannotTell, Some(Unverified::LaunchBounds(launch.number).to_string()))
            }
            Some(mismatch) if lacks_file => (Verdict::CannotTell, Some(mismatch.to_string())),
            Some(mismatch) => (Verdict::Finding, Some(mismatch.to_string())),
            None => (Verdict::NothingFound, None),
        };
        let ending = if verdict == Verdict::CannotTell { &Ending::Unknown } else { &trace.ending };
        let wrong_call = replay.mismatch.as_ref().and_then(Mismatch::call);
        Ok(Replayed {
            run: RunTitle::of(&run),
            launch: launch.number,
            client: replay.client,
            verdict,
            verified: mismatch.is_none(),
            mismatch,
            mismatch_place: wrong_call.and_then(|call| trace[call].site).map(|site| trace.place_of(site)),
            recorded_result: match &replay.mismatch {
                Some(Mismatch::Result { recorded }) => Some(recorded.clone()),
                _ => None,
            },
            ending: ReplayEnding::of(launch, trace, ending),
            result: if let Ending::Returned(result) = ending { result.clone() } else { None },
            error: if let Ending::Threw { error, .. } = ending { Some(error.clone()) } else { None },
            calls: trace.calls.iter().map(|call| ShownCall::of(&run, launch, call)).collect(),
            logs: trace.logs.clone(),
            notes: caveats.close(&run).notes,
        })
    }
}

impl ReplayEnding {
    fn of(launch: &Launch, trace: &Trace, ending: &Ending) -> Self {
        match ending {
            Ending::Unknown => Self::Unknown,
            Ending::Returned(_) => Self::Returned { is_compared: launch.record.is_some() },
            Ending::Threw { site, .. } => Self::Threw { place: site.map(|site| trace.place_of(site)) },
            _ if launch.status == Status::Salvaged => Self::LeftForResume,
            _ if launch.status == Status::Running => Self::StillRunning,
            _ => Self::Waits,
        }
    }
}
