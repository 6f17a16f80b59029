//! How each live call of a past launch ended, and when, as far as the run's files tell.

use jiff::Timestamp;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::engine::{Agent, Moment, Reply, Schedule};
use crate::files::record::{CallRow, CallState};
use crate::run::Attempt;
use crate::trace::Thrown;
use crate::{AgentId, Call, Key, Launch, Millis, Options, Outcome, Rules, Run};

/// Allows for work between the last time that a stopped launch left in its files and the stop.
const GRACE: Millis = Millis(1_000);

/// A call that failed to start sooner than this after it was made had found a free slot.
const SHORTEST_WAIT_FOR_SLOT: Millis = Millis(10);

/// The rank of a call that has no row. The others are ranked by their line, from 1.
const NO_ROW: usize = 0;

/// The client restarts an agent that makes no progress, and throws once this many have made none.
const MOST_STALLS: usize = 6;

/// Stands for an error whose text no file holds.
const NOT_STARTED: &str = "the agent could not be started";

/// The live calls of a past launch. As an [`Agent`] and a [`Schedule`], it makes them end as they did.
pub struct Recorded<'r> {
    run: &'r Run,
    launch: &'r Launch,
    rules: Rules,
    /// In the order started.
    pub calls: Vec<RecordedCall<'r>>,
    by_key: FxHashMap<Key, usize>,
    /// By label. Older clients journal nothing for such a call, so another launch's record is the only sign of it.
    failed_starts_elsewhere: FxHashMap<&'r str, &'r CallRow>,
    /// The options with which calls are taken to have failed so, though nothing records it.
    pub(super) presumed_not_to_start: FxHashSet<Options>,
    /// Whether times that the record lacks were read from transcripts.
    pub is_timed: bool,
    /// How late the client's timers are taken to have run, against these times.
    pub(super) timer_lag: Millis,
    /// The ranks of the calls with no result. A `failed` row may be missing or late, so it does not say when they ended.
    pub(super) loose_ranks: FxHashSet<usize>,
}

/// The last attempt that a launch made under one key.
pub struct RecordedCall<'r> {
    /// Its rows in the journal.
    pub attempt: Attempt<'r>,
    /// Its row in the launch's record.
    pub row: Option<&'r CallRow>,
    /// On the launch's clock.
    pub started_at: Option<Millis>,
    /// When it ended, and in which place among the others.
    pub finish: Moment,
    /// How many agents the launch started for it.
    agents: usize,
}

impl<'r> Recorded<'r> {
    /// Reading every transcript for its times is slow, and the journal's order is mostly enough: hence `with_times`.
    pub fn new(run: &'r Run, launch: &'r Launch, rules: Rules, with_times: bool) -> Self {
        let record_rows = launch.record.iter().flat_map(|record| &record.calls);
        let rows: FxHashMap<&AgentId, &CallRow> =
            record_rows.filter_map(|row| Some((row.agent_id.as_ref()?, row))).collect();
        let (mut calls, mut by_key) = (Vec::<RecordedCall<'r>>::new(), FxHashMap::default());
        for attempt in run.attempts(launch) {
            let row = attempt.agent.and_then(|agent| rows.get(agent)).copied();
            let call = RecordedCall { attempt, row, started_at: None, finish: Moment::default(), agents: 1 };
            match *by_key.entry(attempt.key).or_insert(calls.len()) {
                offset if offset < calls.len() => {
                    calls[offset] = RecordedCall { agents: calls[offset].agents + 1, ..call }
                }
                _ => calls.push(call),
            }
        }
        // Without `failed` rows, only times can place a failure among the results.
        let has_unplaced_end = !rules.failed_rows && calls.iter().any(|call| call.attempt.ended.is_none());
        let is_timed = with_times || has_unplaced_end || launch.record.is_some();
        let records = run.launches.iter().filter(|_| !rules.failed_rows).filter_map(|other| other.record.as_ref());
        let failed_starts = records.flat_map(|record| &record.calls).filter(|row| row.failed_to_start());
        let failed_starts_elsewhere = failed_starts.map(|row| (&*row.label.0, row)).collect();
        let mut recorded = Self {
            run,
            launch,
            rules,
            calls,
            by_key,
            failed_starts_elsewhere,
            presumed_not_to_start: FxHashSet::default(),
            is_timed,
            timer_lag: Millis(0),
            loose_ranks: [NO_ROW].into_iter().collect(),
        };
        recorded.place_in_time();
        recorded
    }

    fn place_in_time(&mut self) {
        let (run, launch, is_timed) = (self.run, self.launch, self.is_timed);
        let start_of = |call: &RecordedCall<'_>| match call.row {
            Some(row) => row.started_at,
            None => run.opening(call.attempt.agent.filter(|_| is_timed)?)?.started_at,
        };
        let end_of = |call: &RecordedCall<'_>| match call.row {
            Some(row) => row.last_progress_at,
            None => run.closing_in(launch, call.attempt.agent.filter(|_| is_timed)?)?.ended_at,
        };
        let origin = self.launch.started_at.or_else(|| self.calls.iter().find_map(start_of));
        let on_clock = |time: Option<Timestamp>| Some(Millis::between(origin?, time?));
        for call in &mut self.calls {
            call.started_at = on_clock(start_of(call));
            let rank = call.attempt.ended.or(call.attempt.started).map_or(0, |row| row.line);
            call.finish = Moment { at: on_clock(end_of(call)).unwrap_or_default(), rank };
            self.loose_ranks.extend(call.attempt.result().is_none().then_some(rank));
        }
        // Where times and the journal disagree about the order of results, the journal is right.
        let mut journaled: Vec<_> =
            self.calls.iter_mut().filter(|call| call.attempt.ended.is_some()).map(|call| &mut call.finish).collect();
        journaled.sort_by_key(|finish| finish.rank);
        let mut latest = Millis(0);
        for finish in journaled {
            if finish.at == Millis(0) || !self.loose_ranks.contains(&finish.rank) {
                latest = latest.max(finish.at);
                finish.at = latest;
            }
        }
    }

    /// The one with this key.
    pub fn call(&self, key: Key) -> Option<&RecordedCall<'r>> {
        self.by_key.get(&key).map(|offset| &self.calls[*offset])
    }

    /// When a launch that did not run to its end was stopped. Without it, a script that polls would never end.
    pub fn stop_at(&self) -> Option<Millis> {
        if self.launch.ran_to_its_end() {
            return None;
        }
        let last_sign = self
            .calls
            .iter()
            .map(|call| call.finish.at.max(call.started_at.unwrap_or_default()))
            .max()
            .unwrap_or_default();
        Some(
            self.launch
                .record
                .as_ref()
                .and_then(|record| record.duration_ms)
                .map_or(last_sign + GRACE, |end| end.max(last_sign)),
        )
    }

    /// The record's row for a call that failed before any agent was started.
    fn row_of_failed_start(&self, call: &Call) -> Option<&'r CallRow> {
        let has_failed_row = self.call(call.key).is_some();
        match &self.launch.record {
            Some(record) => record
                .call(call.index)
                .filter(|row| row.failed_to_start() && (has_failed_row || (!self.rules.failed_rows && row.fits(call)))),
            None if has_failed_row => None,
            None => self.failed_starts_elsewhere.get(&*call.label).copied(),
        }
    }

    pub(super) fn failed_to_start(&self, call: &Call) -> bool {
        self.row_of_failed_start(call).is_some()
            || (self.presumed_not_to_start.contains(&call.options) && self.call(call.key).is_none())
    }

    /// Whether a call that left no row could have failed to start: its client would not have journaled that.
    pub(super) fn may_have_failed_to_start(&self, call: &Call) -> bool {
        if self.rules.failed_rows || self.call(call.key).is_some() || self.failed_to_start(call) {
            return false;
        }
        let options = call.options.to_value();
        ["agentType", "isolation", "schema"].iter().any(|name| options.get(name).is_some())
    }

    /// The journal does not say how a call without a result ended; the record or the transcript does.
    pub fn outcome(&self, recorded: &RecordedCall<'_>, has_schema: bool) -> Outcome {
        if let Some(result) = recorded.attempt.result() {
            return Outcome::Result(result.clone());
        }
        let no_object = || Outcome::Threw(Thrown::error(self.rules.no_structured_output_message()));
        let stalled = |detail: &str| {
            Outcome::Threw(Thrown::error(format!("agent stalled on all {MOST_STALLS} attempts{detail}")))
        };
        let has_failed_row = recorded.attempt.ended.is_some();
        if let Some(row) = recorded.row {
            return match row.state {
                CallState::Error => {
                    let error = row.error.clone().unwrap_or_default().0;
                    match error.strip_prefix("stalled — ") {
                        Some(silence) => stalled(&format!(" ({silence} each)")),
                        None => Outcome::Null { error },
                    }
                }
                CallState::Done if has_failed_row || (has_schema && !self.rules.failed_rows) => no_object(),
                // Its result came after the script had ended, or its row is lost.
                CallState::Done | CallState::Unfinished => Outcome::Unsettled,
            };
        }
        let Some(agent) = recorded.attempt.agent else {
            return Outcome::Threw(Thrown::error(NOT_STARTED));
        };
        let closing = self.run.closing_in(self.launch, agent).unwrap_or_default();
        let lacks_failed_row = self.rules.failed_rows && !has_failed_row;
        match closing.api_error.clone() {
            Some(error) if !lacks_failed_row || self.rules.usage_limit_leaves_no_row => Outcome::Null { error },
            _ if lacks_failed_row => Outcome::Unsettled,
            _ if has_schema && closing.ended_turn => no_object(),
            _ if recorded.agents >= MOST_STALLS && (has_failed_row || self.launch.ran_to_its_end()) => stalled(""),
            _ if has_failed_row => Outcome::Null { error: "the agent failed".into() },
            _ => Outcome::Unsettled,
        }
    }
}

impl Agent for &Recorded<'_> {
    fn answer(&mut self, call: &Call) -> Reply {
        if self.failed_to_start(call) {
            let row = self.row_of_failed_start(call);
            let error = row.and_then(|row| row.error.clone());
            let waited = row.and_then(|row| Some(Millis::between(row.queued_at?, row.last_progress_at?)));
            let ends_at_once = waited.is_none_or(|waited| waited < SHORTEST_WAIT_FOR_SLOT);
            let outcome = Outcome::Threw(self.rules.failure_to_start(error.map_or(NOT_STARTED.into(), |text| text.0)));
            return Reply { duration: Millis(0), ends_at_once, ..Reply::new(outcome) };
        }
        let Some(recorded) = self.call(call.key) else { return Reply::new(Outcome::Unsettled) };
        let has_schema = recorded.attempt.result().is_none() && call.options.schema().is_some();
        Reply {
            agent: recorded.attempt.agent.cloned(),
            duration: recorded.finish.at - recorded.started_at.unwrap_or(recorded.finish.at),
            ..Reply::new(self.outcome(recorded, has_schema))
        }
    }

    fn output_tokens(&mut self, call: &Call) -> u64 {
        call.agent.as_ref().and_then(|agent| self.run.closing(agent)).map_or(0, |closing| closing.usage.tokens().output)
    }
}

impl Schedule for &Recorded<'_> {
    fn finish(&mut self, call: &Call, _: &Reply, now: Millis) -> Moment {
        let finish = self.call(call.key).map(|recorded| recorded.finish).unwrap_or_else(|| {
            // Older clients journal nothing for a call that never got an agent, though it waits for a slot like any other.
            let failed_at =
                self.launch.record.as_ref().and(self.row_of_failed_start(call)).and_then(|row| row.last_progress_at);
            let at = self.launch.started_at.zip(failed_at).map_or(now, |(origin, end)| Millis::between(origin, end));
            Moment { at, rank: NO_ROW }
        });
        Moment { at: finish.at - self.timer_lag, ..finish }
    }
}
