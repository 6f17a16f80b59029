//! Works out a run's launches, and which rows of the journal each one wrote.

use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Launch, Transcripts, boundaries};
use crate::files::conversation::LaunchRow;
use crate::files::journal::{Event, Row};
use crate::files::record::{Record, Status};
use crate::{AgentId, LaunchNumber, Script};

/// What conversations and records say of the launches that wrote one journal.
#[derive(Default)]
pub(super) struct Accounts {
    /// Oldest first.
    pub listed: Vec<LaunchRow>,
    pub records: Vec<Record>,
}

impl Accounts {
    pub fn lists(&self, task_id: &Option<String>) -> bool {
        self.listed.iter().any(|row| row.task_id == *task_id)
    }
}

/// For a journal whose first rows were put there, by a salvage or a copy, before any launch wrote to it.
pub(super) fn assemble_after(given: usize, accounts: Accounts, rows: &[Row], transcripts: &Transcripts) -> Vec<Launch> {
    let mut launches = assemble(accounts, &rows[given..], transcripts);
    if given > 0 {
        // Those rows explain the cached calls that would otherwise show an earlier launch.
        launches.retain(|launch| !(launch.may_be_several && launch.rows.is_empty()));
    }
    for launch in &mut launches {
        launch.rows = launch.rows.start + given..launch.rows.end + given;
    }
    launches
}

/// The launches are not numbered yet.
fn assemble(accounts: Accounts, rows: &[Row], transcripts: &Transcripts) -> Vec<Launch> {
    let mut launches = known_launches(accounts, rows);
    // A run that was copied into this session and resumed here had launches that the session does not list.
    let first = &launches[0];
    if first.is_resume && has_agents(&rows[..first_row_of(first, rows, transcripts)]) {
        launches.insert(0, unknown());
    }
    place_rows(&mut launches, rows, transcripts);
    let mut launches: Vec<Launch> = launches.into_iter().flat_map(|launch| split(launch, rows, transcripts)).collect();
    for launch in &mut launches {
        let mut agents = rows[launch.rows.clone()].iter().rev().filter_map(Row::agent);
        launch.client = launch.client.or_else(|| agents.find_map(|agent| transcripts.opening(agent)?.client));
    }
    launches
}

fn has_agents(rows: &[Row]) -> bool {
    rows.iter().any(|row| row.agent().is_some())
}

/// Never empty.
fn known_launches(Accounts { listed, records }: Accounts, rows: &[Row]) -> Vec<Launch> {
    let mut launches: Vec<Launch> = listed.iter().map(from_conversation).collect();
    let mut unlisted = Vec::new();
    for record in records {
        match listed.iter().rposition(|row| row.task_id.is_some() && row.task_id == record.task_id) {
            Some(offset) => take_record(&mut launches[offset], record),
            None => unlisted.push(record),
        }
    }
    for record in unlisted {
        let mut launch = unknown();
        take_record(&mut launch, record);
        launches.insert(launches.partition_point(|other| other.started_at <= launch.started_at), launch);
    }
    if listed.is_empty() {
        add_unrecorded(&mut launches, rows);
    }
    launches
}

/// With no conversation, rows that are no record's own show launches before or after the recorded ones.
fn add_unrecorded(launches: &mut Vec<Launch>, rows: &[Row]) {
    let Some(last) = launches.last() else { return launches.push(unknown()) };
    let own = last.record.as_ref().and_then(|record| rows_of_record(record, rows));
    if own.is_some_and(|own| rows[own.end..].iter().any(|row| matches!(row.event, Event::Started { .. }))) {
        launches.push(Launch { started_at: ended_at(last), script_path: last.script_path.clone(), ..unknown() });
    }
    if let Some(first) = &launches[0].record {
        let before = rows_of_record(first, rows).map_or(rows.len(), |own| own.start);
        if first.calls.iter().any(|call| call.cached) || has_agents(&rows[..before]) {
            launches.insert(0, unknown());
        }
    }
}

fn place_rows(launches: &mut [Launch], rows: &[Row], transcripts: &Transcripts) {
    let mut end = rows.len();
    for offset in (1..launches.len()).rev() {
        let mut start = first_row_of(&launches[offset], &rows[..end], transcripts);
        let mut is_known = true;
        if launches[offset].record.is_none() && follows_undated_result(&rows[..start], transcripts) {
            let before = launches[offset - 1].record.as_ref();
            match before.and_then(|record| rows_of_record(record, &rows[..start])) {
                Some(own) => start = own.end,
                None => is_known = false,
            }
        }
        // The doubt is over rows that go to the earlier launch, so it reaches every launch that those might be from.
        if !is_known {
            launches[offset].rows_are_known = false;
            launches[offset - 1].rows_are_known = false;
        }
        launches[offset].rows = start..end;
        end = start;
    }
    launches[0].rows = 0..end;
}

/// Whether a call that finished after the last dated start has no transcript to say which launch it is from.
fn follows_undated_result(rows: &[Row], transcripts: &Transcripts) -> bool {
    let is_dated = |agent: &AgentId| transcripts.opening(agent).is_some_and(|opening| opening.started_at.is_some());
    let starts: Vec<(usize, &AgentId)> = starts(rows).collect();
    let mut undated = starts.iter().rev().take_while(|(_, agent)| !is_dated(agent));
    undated
        .any(|(offset, agent)| rows[*offset..].iter().any(|row| row.result().is_some() && row.agent() == Some(agent)))
}

/// The launches that the keys show within one that may stand for several.
fn split(launch: Launch, rows: &[Row], transcripts: &Transcripts) -> Vec<Launch> {
    if !launch.may_be_several {
        return vec![launch];
    }
    let Range { start, end } = launch.rows;
    let found = boundaries::find(&rows[start..end], transcripts);
    let edges: Vec<usize> = [start].into_iter().chain(found.starts.iter().map(|at| start + at)).chain([end]).collect();
    let mut pieces = Vec::new();
    for edge in edges.windows(2) {
        let mut piece = Launch { rows: edge[0]..edge[1], ..launch.clone() };
        piece.rows_are_known &= found.are_complete;
        if !pieces.is_empty() {
            piece.started_at = rows[edge[0]].agent().and_then(|agent| transcripts.opening(agent)?.started_at);
        }
        pieces.push(piece);
    }
    pieces
}

pub(super) fn unknown() -> Launch {
    Launch {
        number: LaunchNumber::FIRST,
        is_resume: false,
        may_be_several: true,
        started_at: None,
        client: None,
        script: None,
        script_path: None,
        args: None,
        args_are_known: false,
        status: Status::Unfinished,
        record: None,
        rows: 0..0,
        rows_are_known: true,
        journal_start: 0,
        workflow_name: None,
        conversation_offset: None,
    }
}

fn from_conversation(row: &LaunchRow) -> Launch {
    let input = row.input.clone().unwrap_or_default();
    // Given both, the client reads the file.
    let inline = input.script.filter(|_| input.script_path.is_none());
    let script_path = row.script_path.clone().or(input.script_path);
    Launch {
        is_resume: input.resume_from_run_id.is_some(),
        may_be_several: false,
        started_at: row.asked_at,
        client: row.client,
        script: inline.map(|text| script_at(text.0, script_path.as_deref())),
        script_path,
        args: input.args,
        args_are_known: row.input.is_some(),
        status: row.status,
        conversation_offset: row.offset,
        workflow_name: row.workflow_name.clone(),
        ..unknown()
    }
}

fn script_at(text: String, path: Option<&str>) -> Script {
    path.into_iter().fold(Script::new(text), Script::at)
}

fn take_record(launch: &mut Launch, record: Record) {
    launch.script_path = launch.script_path.take().or(record.script_path.clone());
    launch.script =
        record.script.clone().map(|text| script_at(text.0, launch.script_path.as_deref())).or(launch.script.take());
    // The record holds args that were sent as a string in their parsed form; anything else was changed by a hook.
    let sent_as_string = launch.args.as_ref().is_some_and(|args| args.text().starts_with('"'));
    if !sent_as_string && (record.args.is_some() || !launch.args_are_known) {
        launch.args = record.args.clone();
    }
    (launch.args_are_known, launch.may_be_several, launch.status) = (true, false, record.status);
    launch.started_at = record.start_time.or(launch.started_at);
    launch.workflow_name = record.workflow_name.clone().map(|name| name.0).or(launch.workflow_name.take());
    launch.record = Some(record);
}

fn ended_at(launch: &Launch) -> Option<jiff::Timestamp> {
    launch.started_at?.checked_add(std::time::Duration::from_millis(launch.record.as_ref()?.duration_ms?.0)).ok()
}

/// From the first to the last row of an agent that the record shows as live.
pub(super) fn rows_of_record(record: &Record, rows: &[Row]) -> Option<Range<usize>> {
    let live: FxHashSet<&AgentId> =
        record.calls.iter().filter(|call| !call.cached).filter_map(|call| call.agent_id.as_ref()).collect();
    let taken_up = last_taken_up(rows);
    let is_own = |offset: &usize| {
        let agent = rows[*offset].agent().filter(|agent| live.contains(agent));
        agent.is_some_and(|agent| taken_up.get(agent).is_none_or(|last| offset >= last))
    };
    Some((0..rows.len()).find(is_own)?..(0..rows.len()).rfind(is_own)? + 1)
}

/// Newer clients go on with an agent that was cut off. This gives the last `started` row of each that has several.
fn last_taken_up(rows: &[Row]) -> FxHashMap<&AgentId, usize> {
    let mut seen = FxHashSet::default();
    starts(rows).filter(|(_, agent)| !seen.insert(*agent)).map(|(offset, agent)| (agent, offset)).collect()
}

/// The agents that were started more than once. The copy of a row in another journal is no second start.
pub(super) fn taken_up_again(rows: &[Row], launches: &[Launch]) -> FxHashSet<AgentId> {
    let first = &rows[..launches.first().map_or(0, |launch| launch.rows.start)];
    let written = [first].into_iter().chain(launches.iter().map(|launch| &rows[launch.rows.clone()]));
    let mut seen = FxHashSet::default();
    written.flat_map(starts).filter(|(_, agent)| !seen.insert(*agent)).map(|(_, agent)| agent.clone()).collect()
}

fn starts(rows: &[Row]) -> impl Iterator<Item = (usize, &AgentId)> {
    (0..).zip(rows).filter(|(_, row)| !row.ends_an_attempt()).filter_map(|(offset, row)| Some((offset, row.agent()?)))
}

/// `rows` end where the launch does.
fn first_row_of(launch: &Launch, rows: &[Row], transcripts: &Transcripts) -> usize {
    let mut seen = FxHashSet::default();
    let starts: Vec<(usize, &AgentId)> = starts(rows).filter(|(_, agent)| seen.insert(*agent)).collect();
    // Rows have no times, but they are in order of time, so a few transcripts settle it.
    let started_earlier = |offset: usize| {
        let known = starts[..=offset].iter().rev().find_map(|(_, agent)| transcripts.opening(agent)?.started_at);
        known.zip(launch.started_at).is_none_or(|(agent, launch)| agent < launch)
    };
    let earlier = (0..starts.len()).collect::<Vec<_>>().partition_point(|offset| started_earlier(*offset));
    let by_time = starts.get(earlier).map_or(rows.len(), |(offset, _)| *offset);
    let first_own = match &launch.record {
        Some(record) => rows_of_record(record, rows).map(|own| own.start),
        None => {
            // Nothing dates the row with which an agent is taken up again. It is this launch's unless the agent had ended.
            let is_older = |offset: usize| starts[..earlier].last().is_some_and(|(dated, _)| offset < *dated);
            let had_ended = |agent: &AgentId| {
                rows.iter().any(|row| row.ends_an_attempt() && row.agent() == Some(agent))
                    && transcripts.closing(agent).is_none_or(|closing| closing.ended_at < launch.started_at)
            };
            let taken_up = last_taken_up(rows).into_iter();
            taken_up.filter(|(agent, offset)| !is_older(*offset) && !had_ended(agent)).map(|(_, offset)| offset).min()
        }
    };
    let first = first_own.map_or(by_time, |own| own.min(by_time));

    // A call that failed before its agent started has no time. The record says how many such rows are this launch's.
    let has_no_agent = |row: &Row| matches!(row.event, Event::Failed { agent: None, .. });
    let undated = (0..first).rev().take_while(|offset| has_no_agent(&rows[*offset]));
    if let Some(record) = &launch.record {
        let own = record.calls.iter().filter(|row| row.failed_to_start()).count();
        let placed = rows[first..].iter().filter(|row| has_no_agent(row)).count();
        return undated.take(own.saturating_sub(placed)).last().unwrap_or(first);
    }
    // Without one, if the call had failed already, the repeat is this launch's.
    let is_repeat = |offset: &usize| rows[..*offset].iter().any(|other| other.key() == rows[*offset].key());
    undated.take_while(is_repeat).last().unwrap_or(first)
}
