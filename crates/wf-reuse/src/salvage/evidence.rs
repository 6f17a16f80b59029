//! What the files of a past launch prove about its calls.
//!
//! A script that reproduces a launch's keys need not be the one that ran: `await a; await b` and `Promise.all([a, b])`
//! give the same keys. The journal's order tells them apart.

use rustc_hash::{FxHashMap, FxHashSet};
use wf_core::engine::{Agent, Reply};
use wf_core::files::journal::Row;
use wf_core::files::{if_present, read_text};
use wf_core::history::{Recorded, Replay};
use wf_core::trace::{Basis, Ending};
use wf_core::{AgentId, Call, History, Json, Key, Launch, Outcome, Run, Trace};

/// Where each agent's rows stand in a run's journal.
pub(super) struct Timeline<'r> {
    spans: FxHashMap<&'r AgentId, Span>,
    /// By row: how many rows before it end an attempt, and how many were written while two agents ran.
    counts: Vec<(usize, usize)>,
}

#[derive(Clone, Copy)]
pub(super) struct Span {
    first: usize,
    /// For an attempt that left no row at its end, the same as `first`.
    pub last: usize,
}

impl<'r> Timeline<'r> {
    pub fn of(history: &History<'r>) -> Self {
        let run = history.run;
        let starts: FxHashSet<usize> = run.launches.iter().map(|launch| launch.rows.start).collect();
        let (mut spans, mut counts) = (FxHashMap::default(), vec![(0, 0)]);
        let mut running = FxHashSet::default();
        for (offset, row) in run.journal.rows.iter().enumerate() {
            if starts.contains(&offset) {
                running.clear();
            }
            if let Some(agent) = row.agent() {
                spans.entry(agent).or_insert(Span { first: offset, last: offset }).last = offset;
            }
            let (ended, crowded) = counts[offset];
            counts.push((ended + usize::from(row.ends_an_attempt()), crowded + usize::from(running.len() > 1)));
            if row.ends_an_attempt() {
                running.remove(&row.key())
            } else {
                row.key().is_some() && running.insert(row.key())
            };
        }
        Self { spans, counts }
    }

    pub fn span(&self, call: &Call) -> Option<Span> {
        self.spans.get(call.agent.as_ref()?).copied()
    }

    /// The first row at which all that `call` waits for had ended.
    fn ready_at(&self, trace: &Trace, call: &Call) -> Option<usize> {
        let started = self.span(call).map_or(usize::MAX, |own| own.first);
        let end_of = |waited: &Call| {
            let span = self.span(waited)?;
            // A `failed` row can be written after what waited for the failure has started.
            Some(if waited.outcome.result().is_none() && span.last > started { span.first } else { span.last })
        };
        let ends = call.waits_for.as_ref()?.iter().filter_map(|waited| end_of(&trace[waited]));
        Some(ends.map(|end| end + 1).max().unwrap_or(0))
    }

    /// Whether `call`'s agent started only after all that it waits for in `trace` had ended.
    pub fn allows_waits(&self, trace: &Trace, call: &Call) -> bool {
        self.ready_at(trace, call).is_some_and(|ready| self.span(call).is_none_or(|own| ready <= own.first))
    }

    /// Whether a live call's prompt, options and waits are the ones that it had in the client.
    pub fn proves(&self, launch: &Launch, replay: &Replay, call: &Call) -> bool {
        let trace = &replay.trace;
        if call.basis == Basis::Inferred {
            return false;
        }
        let (Some(own), Some(ready)) = (self.span(call), self.ready_at(trace, call)) else {
            return call.waits_for.is_some() || self.span(call).is_some_and(|own| self.counts[own.first].0 == 0);
        };
        let is_own_script = launch.script.is_some() && replay.script.is_some() && trace.scripts.len() == 1;
        let (from, to) = (self.counts[ready.max(launch.rows.start)], self.counts[own.first]);
        // The client has two slots or more. A call that stood by while another ran alone was waiting for that one.
        let stood_by = to.0 > from.0 && to.1 == from.1;
        ready <= own.first && (is_own_script || !stood_by)
    }
}

/// Whether a launch would have made the same calls and ended alike, had each call that threw given `null`.
/// So it is where a fan-out turned the throw into a `null` slot.
pub(super) fn null_does_for_a_throw(history: &History<'_>, launch: &Launch, replay: &Replay) -> bool {
    let has_throws = replay.trace.calls.iter().any(|call| matches!(call.outcome, Outcome::Threw(_)));
    if !has_throws {
        return false;
    }
    let Some(inputs) = replay.inputs() else { return false };
    let recorded = Recorded::new(history.run, launch, replay.trace.rules, replay.trace.used_timers);
    let mut agent = |call: &Call| match (&recorded).answer(call) {
        reply @ Reply { outcome: Outcome::Threw(_), .. } => {
            Reply { outcome: Outcome::Null { error: String::new() }, ..reply }
        }
        reply => reply,
    };
    let mut cache = history.cache_at(launch, &inputs);
    let engine = history.replay_engine(inputs.client, &recorded);
    let other = engine.run(&inputs.script, inputs.args.as_ref(), &mut cache, &mut agent, &mut &recorded);
    let keys = |trace: &Trace| trace.calls.iter().map(|call| call.key).collect::<FxHashSet<_>>();
    !matches!(other.ending, Ending::Threw { .. })
        && other.ending == replay.trace.ending
        && keys(&other) == keys(&replay.trace)
}

/// The text of each `result` row. Clients add fields, such as whether an agent read relayed text, and act on them.
pub(super) fn result_rows(run: &Run) -> wf_core::Result<FxHashMap<(Key, Option<&AgentId>), Json>> {
    let text = if_present(read_text(&run.location.journal))?.unwrap_or_default();
    let lines: Vec<&str> = text.split('\n').collect();
    let results = run.journal.rows.iter().filter(|row| row.result().is_some());
    Ok(results.filter_map(|row| Some(((row.key()?, row.agent()), lines.get(row.line - 1)?.parse().ok()?))).collect())
}

/// The agents that `rows` name.
pub(super) fn agents_in(rows: &[Row]) -> FxHashSet<&AgentId> {
    rows.iter().filter_map(Row::agent).collect()
}
