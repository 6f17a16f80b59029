//! A past launch's timeline, from its record or else its transcripts, and the concurrency that it shows.

use jiff::Timestamp;
use rustc_hash::FxHashMap;

use super::{Slots, Span, Timeline};
use crate::files::map_in_parallel;
use crate::files::record::CallRow;
use crate::run::Attempt;
use crate::trace::Step;
use crate::{AgentId, Call, History, Key, Launch, Millis, Outcome, Run};

/// A transcript's first row is written this soon after its agent gets a slot, so a shorter wait proves no queue.
const TRANSCRIPT_LAG: Millis = Millis(100);

/// What a launch's times say of its limit, which no file records.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Concurrency {
    /// A call waited while this many ran.
    Exactly(Slots),
    /// This many ran at once, and none had to wait.
    AtLeast(Slots),
}

impl Concurrency {
    /// The number, whether or not it is the limit.
    pub fn slots(self) -> Slots {
        let (Self::Exactly(slots) | Self::AtLeast(slots)) = self;
        slots
    }

    /// Whether the limit may have been higher.
    pub fn is_lower_bound(self) -> bool {
        matches!(self, Self::AtLeast(_))
    }
}

/// The times that a launch really had.
#[derive(Clone, Debug)]
pub struct Measured {
    /// Of the trace that [`History::launch`] gives. With no record, it ends with the last thing that a file shows.
    pub timeline: Timeline,
    /// How many calls it ran at once.
    pub concurrency: Concurrency,
    /// How many calls ran and left no times.
    pub untimed: usize,
}

/// A call's times as the files have them.
#[derive(Clone, Copy, Default)]
struct Stamps {
    queued: Option<Timestamp>,
    started: Option<Timestamp>,
    /// For a call that never ended, its last sign of life.
    ended: Option<Timestamp>,
}

impl Measured {
    /// Reads the times from the launch's record or transcripts.
    pub fn of(history: &History<'_>, launch: &Launch) -> Self {
        let trace = &history.launch(launch.number).trace;
        let calls: Vec<(&Call, Stamps)> = trace.calls.iter().zip(stamps(history.run, launch, &trace.calls)).collect();
        let untimed = |(call, stamps): &&(&Call, Stamps)| {
            let has_ended = call.outcome != Outcome::Unsettled;
            !call.is_cached()
                && call.agent.is_some()
                && (stamps.started.is_none() || has_ended && stamps.ended.is_none())
        };
        let untimed = calls.iter().filter(untimed).count();
        let recorded_wall = launch.record.as_ref().and_then(|record| record.duration_ms);
        let first = calls.iter().filter_map(|(call, stamps)| Some((stamps.started?, call.made_at))).min();
        let Some((first_start, first_made)) = first else {
            let timeline = Timeline { spans: Vec::new(), wall: recorded_wall.unwrap_or_default() };
            return Self { timeline, concurrency: Concurrency::AtLeast(Slots::MIN), untimed };
        };

        // The clock is set by the first agent, since the user may have taken any time to allow the launch.
        let on_clock = |time: Timestamp| first_made + Millis::between(first_start, time);
        let delay = launch.started_at.map_or(Millis(0), |asked| Millis::between(asked, first_start)) - first_made;
        let first_end = calls.iter().filter_map(|(_, stamps)| stamps.ended).min().map(on_clock);
        // A replay's clock includes that delay from the first result on.
        let without_delay = |at: Millis| if first_end.is_some_and(|end| at >= end + delay) { at - delay } else { at };
        let signs = calls.iter().flat_map(|(_, stamps)| [stamps.started, stamps.ended]).flatten().map(on_clock);
        let last_sign = signs.max().unwrap_or_default();
        let replayed_wall = if launch.ran_to_its_end() { without_delay(trace.ended_at) } else { Millis(0) };
        let wall = recorded_wall.unwrap_or(replayed_wall).max(last_sign);

        // Without timers a replay may know only the order of things. Then a call was made at the end before it.
        let (mut replayed, mut latest_end) = (vec![wall; calls.len()], Millis(0));
        for step in &trace.steps {
            match *step {
                Step::Ended(call) => latest_end = calls[call.offset()].1.ended.map_or(latest_end, on_clock),
                Step::Made(call) if trace.used_timers => replayed[call.offset()] = without_delay(trace[call].made_at),
                Step::Made(call) => replayed[call.offset()] = latest_end,
                _ => {}
            }
        }
        let made = |(call, stamps): &(&Call, Stamps)| stamps.queued.map_or(replayed[call.index.offset()], on_clock);
        let lag = if launch.record.is_some() { Millis(0) } else { TRANSCRIPT_LAG };
        let span = |timed @ (call, stamps): &(&Call, Stamps)| {
            let started = on_clock(stamps.started?);
            let ended = if call.outcome == Outcome::Unsettled { wall } else { on_clock(stamps.ended?).max(started) };
            let made = Some(made(timed)).filter(|made| *made + lag < started).unwrap_or(started);
            Some(Span { made, started, ended })
        };
        let timeline = Timeline { spans: calls.iter().map(span).collect(), wall };
        let never_started = calls.iter().filter(|(call, _)| call.never_started()).map(|timed| (made(timed), wall));
        let waits = timeline.spans().map(|(_, span)| (span.made, span.started)).chain(never_started);
        let concurrency = concurrency(&timeline, waits.map(|(from, to)| (from + lag, to)));
        // Calls without times may have filled more slots.
        let concurrency = if untimed > 0 { Concurrency::AtLeast(concurrency.slots()) } else { concurrency };
        Self { timeline, concurrency, untimed }
    }
}

/// The peak is the limit if a call was still waiting when a stretch at the peak ended.
fn concurrency(timeline: &Timeline, mut waits: impl Iterator<Item = (Millis, Millis)>) -> Concurrency {
    let peak = Slots::new(timeline.peak()).unwrap_or(Slots::MIN);
    let freed = timeline.ends_of_peaks();
    let was_held = |(from, to)| freed.get(freed.partition_point(|at| *at <= from)).is_some_and(|at| *at <= to);
    if waits.any(was_held) { Concurrency::Exactly(peak) } else { Concurrency::AtLeast(peak) }
}

fn stamps(run: &Run, launch: &Launch, calls: &[Call]) -> Vec<Stamps> {
    let rows = launch.record.iter().flat_map(|record| &record.calls);
    let rows: FxHashMap<&AgentId, &CallRow> = rows.filter_map(|row| Some((row.agent_id.as_ref()?, row))).collect();
    // An agent that stalls is replaced within the same slot. Among several launches, a repeat is another launch's.
    let attempts = if launch.may_be_several { Vec::new() } else { run.attempts(launch) };
    let first_agents: FxHashMap<Key, &AgentId> =
        attempts.iter().rev().filter_map(|&Attempt { key, agent, .. }| Some((key, agent?))).collect();
    // An agent that is taken up again opened in an earlier launch.
    let opened_at =
        |agent: &AgentId| run.opening(agent)?.started_at.map(|at| launch.started_at.map_or(at, |start| at.max(start)));
    let of_call = |call: &Call| {
        let agent = call.agent.as_ref().filter(|_| !call.is_cached())?;
        let last = match rows.get(agent) {
            Some(row) => Stamps { queued: row.queued_at, started: row.started_at, ended: row.last_progress_at },
            None => {
                let ended = run.closing_in(launch, agent).and_then(|closing| closing.ended_at);
                Stamps { queued: None, started: opened_at(agent), ended }
            }
        };
        let first_try = first_agents.get(&call.key).filter(|first| **first != agent).and_then(|first| opened_at(first));
        Some(Stamps { started: first_try.into_iter().chain(last.started).min(), ..last })
    };
    if launch.record.is_some() {
        calls.iter().map(|call| of_call(call).unwrap_or_default()).collect()
    } else {
        map_in_parallel(calls, |call| of_call(call).unwrap_or_default())
    }
}
