//! Works out a run's launches, and which rows of the journal each one wrote.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Launch, Transcripts};
use crate::files::conversation::LaunchRow;
use crate::files::journal::{Event, Row};
use crate::files::record::{Record, Status};
use crate::{AgentId, LaunchNumber, Script};

pub(super) fn assemble(
    listed: &[&LaunchRow],
    record: Option<Record>,
    rows: &[Row],
    transcripts: &Transcripts,
) -> Vec<Launch> {
    let mut launches: Vec<Launch> = listed.iter().map(|row| from_conversation(row)).collect();
    match record {
        Some(record) => match listed.iter().rposition(|row| row.task_id.is_some() && row.task_id == record.task_id) {
            Some(offset) => take_record(&mut launches[offset], record),
            None => add_unlisted(&mut launches, record, rows),
        },
        None if launches.is_empty() => launches.push(unknown()),
        None => {}
    }
    // A run that was copied into this session and resumed here had launches that the session does not list.
    let first = &launches[0];
    if first.is_resume && rows[..first_row_of(first, rows, transcripts)].iter().any(|row| row.agent().is_some()) {
        launches.insert(0, unknown());
    }
    let mut end = rows.len();
    for (offset, launch) in launches.iter_mut().enumerate().rev() {
        let start = if offset == 0 { 0 } else { first_row_of(launch, &rows[..end], transcripts) };
        (launch.number, launch.rows, end) = (LaunchNumber::at(offset), start..end, start);
        launch.is_resume |= offset > 0;
        let mut agents = rows[launch.rows.clone()].iter().rev().filter_map(Row::agent);
        launch.client = launch.client.or_else(|| agents.find_map(|agent| transcripts.opening(agent)?.client));
    }
    launches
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
        conversation_offset: Some(row.offset),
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
    launch.record = Some(record);
}

/// For a record whose launch no conversation lists. Rows that are not its own show launches before or after it.
fn add_unlisted(launches: &mut Vec<Launch>, record: Record, rows: &[Row]) {
    let own = rows_of_record(&record, rows);
    let has_agents = |rows: &[Row]| rows.iter().any(|row| row.agent().is_some());
    let is_alone = launches.is_empty();
    let has_earlier = record.calls.iter().any(|call| call.cached)
        || has_agents(&rows[..own.as_ref().map_or(rows.len(), |own| own.start)]);
    let has_later = own.is_some_and(|own| rows[own.end..].iter().any(|row| matches!(row.event, Event::Started { .. })));
    let mut launch = unknown();
    take_record(&mut launch, record);
    if is_alone {
        let later = has_later.then(|| Launch {
            started_at: ended_at(&launch),
            script_path: launch.script_path.clone(),
            ..unknown()
        });
        launches.extend(has_earlier.then(unknown).into_iter().chain([launch]).chain(later));
    } else {
        launches.insert(launches.partition_point(|listed| listed.started_at <= launch.started_at), launch);
    }
}

fn ended_at(launch: &Launch) -> Option<jiff::Timestamp> {
    launch.started_at?.checked_add(std::time::Duration::from_millis(launch.record.as_ref()?.duration_ms?.0)).ok()
}

/// From the first to the last row of an agent that the record shows as live.
fn rows_of_record(record: &Record, rows: &[Row]) -> Option<std::ops::Range<usize>> {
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
pub(super) fn last_taken_up(rows: &[Row]) -> FxHashMap<&AgentId, usize> {
    let mut seen = FxHashSet::default();
    starts(rows).filter(|(_, agent)| !seen.insert(*agent)).map(|(offset, agent)| (agent, offset)).collect()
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
        let own = record.calls.iter().filter(|row| row.is_stillborn()).count();
        let placed = rows[first..].iter().filter(|row| has_no_agent(row)).count();
        return undated.take(own.saturating_sub(placed)).last().unwrap_or(first);
    }
    // Without one, if the call had failed already, the repeat is this launch's.
    let is_repeat = |offset: &usize| rows[..*offset].iter().any(|other| other.key() == rows[*offset].key());
    undated.take_while(is_repeat).last().unwrap_or(first)
}
