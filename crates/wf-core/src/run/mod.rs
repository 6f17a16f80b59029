//! One run, put together from whichever of its files exist.
//!
//! | File | Job |
//! |---|---|
//! | `open` | Reading the files of every session that holds a part of the run |
//! | `launches` | Its launches, and which rows of the journal each one wrote |
//! | `boundaries` | Telling launches apart by their keys, when no file lists them |
//! | `attempt` | Pairing each start with its end |
//! | `transcripts` | Reading each transcript when it is first needed |
//! | `liveness` | Whether it is still running |
//! | `junk` | Results that are no answer |
//! | `salvaged` | A run that `wfx salvage` made |
//! | `summary` | A run in one line, for a list |

mod attempt;
pub(crate) mod boundaries;
mod junk;
mod launches;
mod liveness;
mod open;
mod salvaged;
mod summary;
mod transcripts;
mod work;

use std::borrow::Cow;
use std::fmt;
use std::ops::Range;
use std::sync::OnceLock;

use jiff::Timestamp;
use rustc_hash::FxHashSet;

pub use attempt::Attempt;
pub use junk::Junk;
pub use liveness::{Evidence, Running, RunningCall};
pub use summary::RunSummary;
use transcripts::Transcripts;
pub use work::WorkBehind;

use crate::files::journal::{Journal, Row};
use crate::files::record::{Record, Status};
use crate::files::salvage::SalvageFile;
use crate::files::transcript::{Closing, Opening};
use crate::files::{Damage, Places, RunLocation};
use crate::{AgentId, ClientVersion, Error, Json, LaunchNumber, Millis, Result, RunId, Script};

/// One id, and all that was launched under it.
pub struct Run {
    /// Where its files are.
    pub location: RunLocation,
    /// What the paths in those files mean here.
    pub places: Places,
    /// Every row that was written. If a resume in another session began a journal anew, that one's rows come last,
    /// and only [`Run::rows_to_resume`] can be served.
    pub journal: Journal,
    /// If not, `journal` is empty for want of a file.
    pub has_journal: bool,
    /// `None` if the last launch has ended, or its client is gone.
    pub running: Option<Running>,
    /// Oldest first; never empty.
    pub launches: Vec<Launch>,
    /// The client that the run's session used last.
    pub session_client: Option<ClientVersion>,
    /// Only for a run that `wfx salvage` made.
    pub salvage: Option<SalvageFile>,
    gaps: Vec<Gap>,
    transcripts: Transcripts,
    taken_up_again: FxHashSet<AgentId>,
    /// Older clients write the name nowhere until a launch ends.
    name_on_disk: OnceLock<Option<String>>,
}

/// One Workflow tool call: the first, or a resume.
#[derive(Clone, Debug)]
pub struct Launch {
    /// Its place in the run.
    pub number: LaunchNumber,
    /// It was asked to resume the run. The first launch that is known may be such a one.
    pub is_resume: bool,
    /// No file lists the launches, so this may stand for several.
    pub may_be_several: bool,
    /// When it began, if a file says.
    pub started_at: Option<Timestamp>,
    /// The release that ran it, if a file says.
    pub client: Option<ClientVersion>,
    /// The text as launched, if a file holds it.
    pub script: Option<Script>,
    /// As recorded.
    pub script_path: Option<String>,
    /// As sent to the client, after any hook.
    pub args: Option<Json>,
    /// If not, `args` is `None` for want of a file that holds them.
    pub args_are_known: bool,
    /// How it ended.
    pub status: Status,
    /// The client keeps the record of only one launch.
    pub record: Option<Record>,
    /// The rows of the journal that this launch wrote.
    pub rows: Range<usize>,
    /// If not, some of those rows may be another launch's, or the other way round.
    pub rows_are_known: bool,
    /// Where the launch stands in the conversation's file.
    pub(crate) conversation_offset: Option<u64>,
    /// The first row of the journal that it wrote to.
    journal_start: usize,
    workflow_name: Option<String>,
}

impl Launch {
    /// As it would be if it were one launch that wrote just these rows.
    pub(crate) fn with_rows(&self, rows: Range<usize>) -> Self {
        Self { rows, may_be_several: false, ..self.clone() }
    }

    /// Its script returned or threw.
    pub fn ran_to_its_end(&self) -> bool {
        matches!(self.status, Status::Completed | Status::Failed)
    }
}

/// Something that could not be known about a run.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Gap {
    /// A file, or a line of it, cannot be read.
    Damaged(Damage),
    /// No conversation lists its launches.
    NoConversation,
    /// The journal is missing or empty.
    NoJournal,
    /// No agent has a transcript.
    NoTranscripts,
    /// It has not ended.
    Running(Running),
}

impl Run {
    /// Such as `wf_8f5c6877-5fd`.
    pub fn id(&self) -> &RunId {
        &self.location.id
    }

    /// With the damage in those transcripts that have been read so far.
    pub fn gaps(&self) -> Vec<Gap> {
        let mut damage: Vec<_> = self.transcripts.damage().cloned().collect();
        damage.sort_by(|a, b| a.path.cmp(&b.path));
        let running = self.running.clone().map(Gap::Running);
        running.into_iter().chain(self.gaps.clone()).chain(damage.into_iter().map(Gap::Damaged)).collect()
    }

    /// The workflow's `meta.name`.
    pub fn name<'a>(&'a self) -> Option<&'a str> {
        let named = |launch: &'a Launch| {
            launch.workflow_name.as_deref().or_else(|| Some(&launch.script.as_ref()?.meta()?.name))
        };
        let on_disk = || Some(self.script_on_disk(self.last_launch())?.meta()?.name.clone());
        self.launches.iter().rev().find_map(named).or_else(|| self.name_on_disk.get_or_init(on_disk).as_deref())
    }

    /// The one that a resume would follow.
    pub fn last_launch(&self) -> &Launch {
        self.launches.last().expect("a run has a launch")
    }

    /// The last launch if `number` is `None`.
    pub fn launch(&self, number: Option<LaunchNumber>) -> Result<&Launch> {
        let last = self.last_launch().number;
        let asked = number.unwrap_or(last);
        self.launches.get(asked.offset()).ok_or_else(|| Error::NoSuchLaunch { run: self.id().clone(), asked, last })
    }

    /// The journal as a launch found it.
    pub fn rows_before(&self, launch: &Launch) -> &[Row] {
        &self.journal.rows[launch.journal_start..launch.rows.start]
    }

    /// Whether a resume had to begin a journal of its own, as in a session that has none for the run.
    pub fn found_no_journal(&self, launch: &Launch) -> bool {
        let previous = launch.number.previous().map(|number| &self.launches[number.offset()]);
        let is_first_in_journal = previous.is_none_or(|previous| previous.journal_start != launch.journal_start);
        launch.is_resume && is_first_in_journal && self.rows_before(launch).is_empty()
    }

    /// The journal as the next resume would find it.
    pub fn rows_to_resume(&self) -> &[Row] {
        &self.journal.rows[self.last_launch().journal_start..]
    }

    /// Every agent that a launch started, in the order started.
    pub fn attempts(&self, launch: &Launch) -> Vec<Attempt<'_>> {
        let mut attempts = attempt::in_rows(&self.journal.rows[launch.rows.clone()]);
        attempt::rejoin_misfiled(&mut attempts, |agent| self.opening(agent)?.prompt.as_deref());
        attempts
    }

    /// `None` if the agent's transcript is missing.
    pub fn opening(&self, agent: &AgentId) -> Option<&Opening> {
        self.transcripts.opening(agent)
    }

    /// This reads the whole transcript.
    pub fn closing(&self, agent: &AgentId) -> Option<&Closing> {
        self.transcripts.closing(agent)
    }

    /// The launch's share of that, where several launches worked with the agent.
    pub fn closing_in(&self, launch: &Launch, agent: &AgentId) -> Option<Cow<'_, Closing>> {
        if !self.was_taken_up_again(agent) {
            return self.closing(agent).map(Cow::Borrowed);
        }
        let has_agent =
            |other: &&Launch| self.journal.rows[other.rows.clone()].iter().any(|row| row.agent() == Some(agent));
        let (earlier, later) = (&self.launches[..launch.number.offset()], &self.launches[launch.number.offset() + 1..]);
        let from = earlier.iter().find(has_agent).and(launch.started_at).unwrap_or(Timestamp::MIN);
        let until = later.iter().find(has_agent).and_then(|next| next.started_at).unwrap_or(Timestamp::MAX);
        let parts = self.transcripts.parts(agent);
        if parts.is_empty() { None } else { Closing::read_during(from..until, &parts).ok().map(Cow::Owned) }
    }

    /// Whether a resume went on with this agent after it was cut off, as newer clients do.
    pub fn was_taken_up_again(&self, agent: &AgentId) -> bool {
        self.taken_up_again.contains(agent)
    }

    /// From an agent's prompt to its last reply, unless it lay idle between launches. This reads the whole transcript.
    pub(crate) fn duration_of(&self, agent: &AgentId) -> Option<Millis> {
        let opening = self.opening(agent).filter(|_| !self.was_taken_up_again(agent))?;
        Some(Millis::between(opening.started_at?, self.closing(agent)?.ended_at?))
    }

    /// A launch's script file as it is now.
    pub fn script_on_disk(&self, launch: &Launch) -> Option<Script> {
        let path = self.places.locate(launch.script_path.as_deref()?);
        path.is_file().then(|| Script::read(&path).ok()).flatten()
    }
}

impl fmt::Display for Gap {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Damaged(damage) => write!(f, "{damage}, and was left out"),
            Self::Running(running) => running.fmt(f),
            Self::NoConversation => {
                f.write_str("no conversation lists this run, so there may have been more launches than its keys show")
            }
            Self::NoJournal => {
                f.write_str("the journal is missing or empty, so no result is known and none can be reused")
            }
            Self::NoTranscripts => {
                f.write_str("the agents' transcripts are missing, so their prompts and tokens are not known")
            }
        }
    }
}
