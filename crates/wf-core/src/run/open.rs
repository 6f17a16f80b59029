//! Reading a run's files, from every session that holds some.

use std::path::{Path, PathBuf};

use jiff::Timestamp;

use super::launches::{self, Accounts};
use super::{Gap, Launch, Run, Transcripts, salvaged};
use crate::files::conversation::{Conversation, LaunchRow};
use crate::files::journal::{Journal, Row};
use crate::files::record::{Record, Status};
use crate::files::salvage::SalvageFile;
use crate::files::{Damage, Places, RunLocation, Store, if_present, read_bytes, sessions};
use crate::{LaunchNumber, Result};

/// One journal, and what other files say of the launches that wrote it. Most runs have one.
struct Chapter {
    journal: Journal,
    /// `None` for the journal that a resume would read, which takes the launches of all other sessions.
    session_dir: Option<PathBuf>,
    accounts: Accounts,
}

impl Run {
    /// Reads the journal, the records and the conversations. Transcripts are read when they are needed.
    pub fn open(location: RunLocation, store: &Store) -> Result<Self> {
        let conversation = Self::conversation_of(&location)?;
        Self::open_with(location, store, conversation.as_ref())
    }

    /// The conversation of the session that holds the journal, if it is still there.
    pub fn conversation_of(location: &RunLocation) -> Result<Option<Conversation>> {
        location.conversation().map_or(Ok(None), |path| read_conversation(&path))
    }

    /// For opening several runs of one session without reading its conversation for each.
    pub fn open_with(location: RunLocation, store: &Store, conversation: Option<&Conversation>) -> Result<Self> {
        let (newest_record, journal) = read_record_and_journal(&location);
        let journal = if_present(journal)?;
        let has_journal = journal.is_some();
        let mut chapters = Vec::new();
        for session_dir in &location.with_earlier_journal {
            chapters.push(Chapter::new(Journal::read(&location.part_in(session_dir).journal)?, Some(session_dir)));
        }
        chapters.push(Chapter::new(journal.unwrap_or_default(), None));
        let mut damage: Vec<Damage> = chapters.iter().flat_map(|chapter| chapter.journal.damage.clone()).collect();

        damage.extend(add_conversations(&mut chapters, &location, conversation)?);
        let older_records = location.records().into_iter().skip(1).map(|path| Record::read(&path));
        for record in [newest_record].into_iter().chain(older_records) {
            match if_present(record) {
                Ok(Some(record)) => add_record(&mut chapters, record),
                Ok(None) => {}
                Err(error) if has_journal => damage.push(Damage::of(error)),
                Err(error) => return Err(error),
            }
        }

        let salvage = SalvageFile::of(&location)?;
        let inherited = salvage.as_ref().map(|salvage| salvage.ancestors(&location)).unwrap_or_default();
        let agents = chapters.iter().flat_map(|chapter| &chapter.journal.rows).filter_map(Row::agent);
        let transcripts = Transcripts::new(location.clone(), inherited, agents);
        let last_listed = chapters.iter().rev().find_map(|chapter| chapter.accounts.listed.last()).cloned();
        let (journal, launches) = join(chapters, salvage.as_ref(), &transcripts);

        let mut run = Self {
            places: Places::here(store),
            session_client: conversation.and_then(|read| read.client),
            taken_up_again: launches::taken_up_again(&journal.rows, &launches),
            gaps: damage.into_iter().map(Gap::Damaged).collect(),
            running: None,
            name_on_disk: Default::default(),
            location,
            journal,
            has_journal,
            launches,
            salvage,
            transcripts,
        };
        run.note_places(last_listed.as_ref());
        run.note_missing_files(last_listed.is_some());
        run.look_for_client(Timestamp::now());
        Ok(run)
    }

    fn first_opening(&self) -> Option<&super::Opening> {
        self.journal.rows.iter().filter_map(Row::agent).find_map(|agent| self.opening(agent))
    }

    fn note_places(&mut self, last_listed: Option<&LaunchRow>) {
        if let Some(config_dir) = self.location.config_dir() {
            self.places.config_dir = config_dir.to_owned();
        }
        self.places.session_dirs = self.location.session_dirs().map(Path::to_owned).collect();
        // projects/<project>/<session>/subagents/workflows/<run>
        let run_folder = last_listed.and_then(|row| row.run_folder.as_deref());
        self.places.recorded_config_dir =
            run_folder.and_then(|folder| folder.rsplitn(7, ['/', '\\']).nth(6)).map(str::to_owned);
        self.places.recorded_cwd = last_listed
            .and_then(|row| row.cwd.clone())
            .or_else(|| Some(self.salvage.as_ref()?.cwd.clone()))
            .or_else(|| self.first_opening()?.cwd.clone());
    }

    fn note_missing_files(&mut self, is_listed: bool) {
        if !is_listed && self.launches.iter().any(|launch| launch.status != Status::Salvaged) {
            self.gaps.push(Gap::NoConversation);
        }
        let records = self.launches.iter().filter_map(|launch| launch.record.as_ref());
        let mut calls = records.flat_map(|record| &record.calls);
        if self.journal.rows.is_empty() && calls.any(|call| !self.has_journal || call.agent_id.is_some()) {
            self.gaps.push(Gap::NoJournal);
        }
        if self.journal.rows.iter().any(|row| row.agent().is_some()) && self.first_opening().is_none() {
            self.gaps.push(Gap::NoTranscripts);
        }
    }
}

impl Chapter {
    fn new(journal: Journal, session_dir: Option<&Path>) -> Self {
        Self { journal, session_dir: session_dir.map(Path::to_owned), accounts: Accounts::default() }
    }
}

/// A conversation that is no regular file is as good as missing.
fn read_conversation(path: &Path) -> Result<Option<Conversation>> {
    if path.is_file() { if_present(Conversation::read(path)) } else { Ok(None) }
}

/// Gives each journal the launches that its session lists. Returns the damage met.
fn add_conversations(
    chapters: &mut [Chapter],
    location: &RunLocation,
    own: Option<&Conversation>,
) -> Result<Vec<Damage>> {
    let mut others = Vec::new();
    for session_dir in &location.elsewhere {
        let path = sessions::conversation_of(session_dir);
        if Some(&path) != location.conversation().as_ref() {
            others.extend(read_conversation(&path)?.map(|conversation| (session_dir, conversation)));
        }
    }
    let all: Vec<(Option<&PathBuf>, &Conversation)> =
        others.iter().map(|(dir, other)| (Some(*dir), other)).chain(own.map(|own| (None, own))).collect();

    for (session_dir, conversation) in &all {
        for row in conversation.launches.iter().filter(|row| row.run == location.id) {
            // A session that was forked repeats the rows of the one before.
            if row.task_id.is_some() && chapters.iter().any(|chapter| chapter.accounts.lists(&row.task_id)) {
                continue;
            }
            let told_in = |(_, other): &(_, &Conversation)| other.statuses.get(row.task_id.as_ref()?).copied();
            let status = all.iter().find_map(told_in).unwrap_or(row.status);
            let offset = if session_dir.is_none() { row.offset } else { None };
            let chapter = chapters.iter().position(|chapter| chapter.session_dir.as_ref() == *session_dir);
            let chapter = chapter.unwrap_or(chapters.len() - 1);
            chapters[chapter].accounts.listed.push(LaunchRow { status, offset, ..row.clone() });
        }
    }
    if !others.is_empty() {
        chapters.iter_mut().for_each(|chapter| chapter.accounts.listed.sort_by_key(|row| row.asked_at));
    }
    Ok(all.iter().filter_map(|(_, conversation)| conversation.damage.clone()).collect())
}

fn add_record(chapters: &mut [Chapter], record: Record) {
    let is_same = |other: &Record| other.task_id == record.task_id && other.start_time == record.start_time;
    if chapters.iter().any(|chapter| chapter.accounts.records.iter().any(is_same)) {
        return;
    }
    let last = chapters.len() - 1;
    let earlier = &chapters[..last];
    let lists_it = |chapter: &Chapter| record.task_id.is_some() && chapter.accounts.lists(&record.task_id);
    let has_its_agents = |chapter: &Chapter| launches::rows_of_record(&record, &chapter.journal.rows).is_some();
    let chapter = chapters.iter().position(lists_it).or_else(|| earlier.iter().position(has_its_agents));
    chapters[chapter.unwrap_or(last)].accounts.records.push(record);
}

/// The rows of all journals, one after the other, and the launches that wrote them.
fn join(chapters: Vec<Chapter>, salvage: Option<&SalvageFile>, transcripts: &Transcripts) -> (Journal, Vec<Launch>) {
    let (mut whole, mut all) = (Journal::default(), Vec::<Launch>::new());
    let mut copied_rows = vec![0; chapters.len()];
    for (offset, chapter) in chapters.iter().enumerate() {
        let shared = chapters[..offset].iter().map(|earlier| earlier.journal.rows_shared_with(&chapter.journal));
        copied_rows[offset] = shared.max().unwrap_or(0);
    }
    for (Chapter { mut journal, accounts, session_dir }, copied) in chapters.into_iter().zip(copied_rows) {
        let launches = match salvage {
            Some(salvage) if session_dir.is_none() && all.is_empty() => {
                salvaged::assemble(salvage, accounts, &journal.rows, transcripts)
            }
            _ => launches::assemble_after(copied, accounts, &journal.rows, transcripts),
        };
        let start = whole.rows.len();
        for launch in launches {
            all.push(Launch {
                number: LaunchNumber::at(all.len()),
                is_resume: launch.is_resume || !all.is_empty(),
                rows: launch.rows.start + start..launch.rows.end + start,
                journal_start: start,
                ..launch
            });
        }
        if start > 0 {
            journal.rows.splice(..0, whole.rows);
        }
        whole = journal;
    }
    (whole, all)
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
