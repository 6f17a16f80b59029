//! Notes on where a run's files are, and on what they cannot show.

use std::fmt;

use wf_core::files::Store;
use wf_core::{Json, LaunchNumber, Run, RunId, SessionId};

use crate::{ArgsFault, words};

/// What the files leave open.
#[derive(Clone, Debug, PartialEq)]
#[expect(missing_docs, reason = "each variant's sentence, below, says what it is")]
pub enum EvidenceCaveat {
    ResumeAfterStop,
    OtherRunIsRunning { run: RunId, how: String },
    JournalLeftBehind { run: RunId, journal_in: SessionId, ended_in: SessionId },
    OldRunsAreDeleted,
    ArgsLookEscaped { entity: &'static str },
    FaultyArgs { launch: LaunchNumber, fault: ArgsFault },
    NoCallsMade,
    EditNotReached { place: String },
    CallsNotReached { places: Vec<String> },
}

impl EvidenceCaveat {
    /// For a run that went on in another session than the one that holds its journal.
    pub(crate) fn journal_left_behind(run: &Run) -> Option<Self> {
        let (journal_in, ended_in) = (run.location.session()?, run.location.session_of_record()?);
        let is_left_behind = run.has_journal && journal_in != ended_in && run.last_launch().record.is_some();
        is_left_behind.then(|| Self::JournalLeftBehind { run: run.id().clone(), journal_in, ended_in })
    }

    pub(crate) fn is_about_reach(&self) -> bool {
        matches!(self, Self::NoCallsMade | Self::EditNotReached { .. } | Self::CallsNotReached { .. })
    }

    /// A notification shows args with these entities, and a model may copy them from there.
    pub(crate) fn escaped(args: &Json) -> Option<Self> {
        let entity =
            ["&amp;", "&lt;", "&gt;", "&quot;", "&apos;", "&#39;"].into_iter().find(|it| args.text().contains(it))?;
        Some(Self::ArgsLookEscaped { entity })
    }
}

impl fmt::Display for EvidenceCaveat {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::ResumeAfterStop => f.write_str("this is the resume that would follow if the run were stopped now"),
            Self::OtherRunIsRunning { run, how } => write!(f, "{run}: {how}"),
            Self::JournalLeftBehind { run, journal_in, ended_in } => write!(
                f,
                "only session {journal_in} has the journal, so this holds for a resume there. The run ended in session \
                 {ended_in}, as after /clear; to go on in that one, run `wfx salvage {run} --session {ended_in}`"
            ),
            Self::OldRunsAreDeleted => write!(
                f,
                "Claude Code deletes runs after {} days, unless its cleanupPeriodDays setting says otherwise",
                Store::DAYS_KEPT
            ),
            Self::ArgsLookEscaped { entity } => {
                write!(f, "the args hold {entity}, so they look XML-escaped; try them with the characters themselves")
            }
            Self::FaultyArgs { launch, fault } => {
                write!(f, "launch {launch} gave the script {fault}; `wfx args --call` gives a call with the good ones")
            }
            Self::NoCallsMade => f.write_str(
                "neither side made a call, so no prompt was compared; if the script needs args, give --args-a and --args-b",
            ),
            Self::EditNotReached { place } => {
                write!(f, "the edited agent() call at {place} was never reached, so its prompt was not compared")
            }
            Self::CallsNotReached { places } => {
                const MOST_NAMED: usize = 5;
                let mut named: Vec<String> = places.iter().take(MOST_NAMED).cloned().collect();
                if places.len() > MOST_NAMED {
                    named.push(format!("{} more", places.len() - MOST_NAMED));
                }
                write!(f, "agent() was never reached at {}, so the sides may differ there too", words::listed(&named))
            }
        }
    }
}
