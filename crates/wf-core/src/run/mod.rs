//! One run, put together from whichever of its files exist.

mod attempt;
mod junk;
mod launches;
mod liveness;
mod salvaged;
mod summary;
mod transcripts;

use std::borrow::Cow;
use std::fmt;
use std::ops::Range;

use jiff::Timestamp;
use rustc_hash::FxHashSet;

pub use attempt::Attempt;
pub use junk::Junk;
pub use summary::RunSummary;
use transcripts::Transcripts;

use crate::files::conversation::Conversation;
use crate::files::journal::{Journal, Row};
use crate::files::record::{Record, Status};
use crate::files::salvage::SalvageFile;
use crate::files::transcript::{Closing, Opening};
use crate::files::{Damage, Places, RunLocation, Store, if_present, read_bytes};
use crate::{AgentId, ClientVersion, Error, Json, LaunchNumber, Millis, Result, RunId, Script};

pub struct Run {
    pub location: RunLocation,
    pub places: Places,
    pub journal: Journal,
    pub has_journal: bool,
    /// Oldest first; never empty.
    pub launches: Vec<Launch>,
    /// The client that the run's session used last.
    pub session_client: Option<ClientVersion>,
    /// Only for a run that `wfx salvage` made.
    pub salvage: Option<SalvageFile>,
    gaps: Vec<Gap>,
    transcripts: Transcripts,
    taken_up_again: FxHashSet<AgentId>,
}

/// One Workflow tool call: the first, or a resume.
#[derive(Clone, Debug)]
pub struct Launch {
    pub number: LaunchNumber,
    pub is_resume: bool,
    /// No file lists the launches, so this may stand for several.
    pub may_be_several: bool,
    pub started_at: Option<Timestamp>,
    pub client: Option<ClientVersion>,
    /// The text as launched, if a file holds it.
    pub script: Option<Script>,
    /// As recorded.
    pub script_path: Option<String>,
    /// As sent to the client, after any hook.
    pub args: Option<Json>,
    /// If not, `args` is `None` for want of a file that holds them.
    pub args_are_known: bool,
    pub status: Status,
    /// The client keeps the record of only one launch.
    pub record: Option<Record>,
    /// The rows of the journal that this launch wrote.
    pub rows: Range<usize>,
    /// Where the launch stands in the conversation's file.
    pub conversation_offset: Option<u64>,
}

impl Launch {
    /// Its script returned or threw.
    pub fn ran_to_its_end(&self) -> bool {
        matches!(self.status, Status::Completed | Status::Failed)
    }
}

/// Something that could not be known about a run.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Gap {
    Damaged(Damage),
    NoConversation,
    NoJournal,
    NoTranscripts,
}

impl Run {
    pub fn open(location: RunLocation, store: &Store) -> Result<Self> {
        let conversation = Self::conversation_of(&location)?;
        Self::open_with(location, store, conversation.as_ref())
    }

    pub fn conversation_of(location: &RunLocation) -> Result<Option<Conversation>> {
        location.conversation().map_or(Ok(None), |path| if_present(Conversation::read(&path)))
    }

    /// For opening several runs of one session without reading its conversation for each.
    pub fn open_with(location: RunLocation, store: &Store, conversation: Option<&Conversation>) -> Result<Self> {
        let (record, journal) = read_record_and_journal(&location);
        let journal = if_present(journal)?;
        let (has_journal, journal) = (journal.is_some(), journal.unwrap_or_default());
        let mut damage: Vec<_> =
            journal.damage.iter().chain(conversation.into_iter().flat_map(|read| &read.damage)).cloned().collect();
        let record = match if_present(record) {
            Err(Error::Json { path, source }) if has_journal => {
                damage.push(Damage::new(&path, source.line(), &source));
                None
            }
            read => read?,
        };
        let listed: Vec<_> =
            conversation.iter().flat_map(|read| &read.launches).filter(|row| row.run == location.id).collect();
        let salvage = SalvageFile::of(&location)?;
        let inherited = salvage.as_ref().map(|salvage| salvage.ancestors(&location)).unwrap_or_default();
        let transcripts = Transcripts::new(location.clone(), inherited, journal.rows.iter().filter_map(Row::agent));
        let launches = match &salvage {
            Some(salvage) => salvaged::assemble(salvage, &listed, record, &journal.rows, &transcripts),
            None => launches::assemble(&listed, record, &journal.rows, &transcripts),
        };

        let mut gaps: Vec<_> = damage.into_iter().map(Gap::Damaged).collect();
        let agents = || journal.rows.iter().filter_map(Row::agent);
        let first_opening = || agents().find_map(|agent| transcripts.opening(agent));
        let mut calls = launches.iter().filter_map(|launch| launch.record.as_ref()).flat_map(|record| &record.calls);
        let lacks_rows = journal.rows.is_empty() && calls.any(|call| !has_journal || call.agent_id.is_some());
        let was_launched = launches.iter().any(|launch| launch.status != Status::Salvaged);
        gaps.extend((listed.is_empty() && was_launched).then_some(Gap::NoConversation));
        gaps.extend(lacks_rows.then_some(Gap::NoJournal));
        gaps.extend((agents().next().is_some() && first_opening().is_none()).then_some(Gap::NoTranscripts));

        let run_folder = listed.last().and_then(|row| row.run_folder.as_deref());
        let places = Places {
            config_dir: location.config_dir().unwrap_or(&store.config_dir).to_owned(),
            cwd: store.cwd.clone(),
            // projects/<project>/<session>/subagents/workflows/<run>
            recorded_config_dir: run_folder.and_then(|folder| folder.rsplitn(7, ['/', '\\']).nth(6)).map(str::to_owned),
            recorded_cwd: listed
                .last()
                .and_then(|row| row.cwd.clone())
                .or_else(|| Some(salvage.as_ref()?.cwd.clone()))
                .or_else(|| first_opening()?.cwd.clone()),
        };
        let session_client = conversation.and_then(|read| read.client);
        let taken_up_again = launches::last_taken_up(&journal.rows).into_keys().cloned().collect();
        Ok(Self {
            location,
            places,
            journal,
            has_journal,
            launches,
            session_client,
            gaps,
            salvage,
            transcripts,
            taken_up_again,
        })
    }

    pub fn id(&self) -> &RunId {
        &self.location.id
    }

    /// With the damage in those transcripts that have been read so far.
    pub fn gaps(&self) -> Vec<Gap> {
        let mut damage: Vec<_> = self.transcripts.damage().cloned().collect();
        damage.sort_by(|a, b| a.path.cmp(&b.path));
        self.gaps.iter().cloned().chain(damage.into_iter().map(Gap::Damaged)).collect()
    }

    /// The workflow's `meta.name`.
    pub fn name(&self) -> Option<&str> {
        self.launches.iter().rev().find_map(|launch| {
            let recorded = launch.record.as_ref().and_then(|record| record.workflow_name.as_ref());
            recorded.map(|name| &*name.0).or_else(|| Some(&launch.script.as_ref()?.meta()?.name))
        })
    }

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
        &self.journal.rows[..launch.rows.start]
    }

    /// Every agent that a launch started, in the order started.
    pub fn attempts(&self, launch: &Launch) -> Vec<Attempt<'_>> {
        attempt::in_rows(&self.journal.rows[launch.rows.clone()])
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
        Closing::read_during(from..until, &self.location.transcript(agent)?).ok().map(Cow::Owned)
    }

    /// Whether a resume went on with this agent after it was cut off, as newer clients do.
    pub fn was_taken_up_again(&self, agent: &AgentId) -> bool {
        self.taken_up_again.contains(agent)
    }

    /// From an agent's prompt to its last reply, unless it lay idle between launches. This reads the whole transcript.
    pub fn duration_of(&self, agent: &AgentId) -> Option<Millis> {
        let opening = self.opening(agent).filter(|_| !self.was_taken_up_again(agent))?;
        Some(Millis::between(opening.started_at?, self.closing(agent)?.ended_at?))
    }

    /// A launch's script file as it is now.
    pub fn script_on_disk(&self, launch: &Launch) -> Option<Script> {
        let path = self.places.locate(launch.script_path.as_deref()?);
        path.is_file().then(|| Script::read(&path).ok()).flatten()
    }
}

/// The record is read first, so that it cannot know of rows that a run which is still going wrote in between.
fn read_record_and_journal(location: &RunLocation) -> (Result<Record>, Result<Journal>) {
    const WORTH_A_THREAD: usize = 128 << 10;
    let bytes = read_bytes(&location.record);
    let is_large = bytes.as_ref().is_ok_and(|bytes| bytes.len() > WORTH_A_THREAD);
    let record = || Record::parse(&bytes?, &location.record);
    if !is_large {
        return (record(), Journal::read(&location.journal));
    }
    std::thread::scope(|scope| {
        let (record, journal) = (scope.spawn(record), Journal::read(&location.journal));
        (record.join().expect("parsing does not panic"), journal)
    })
}

impl fmt::Display for Gap {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Damaged(damage) => write!(f, "{damage}, and was left out"),
            Self::NoConversation => {
                f.write_str("no conversation lists this run, so its earlier launches cannot be told apart")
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
