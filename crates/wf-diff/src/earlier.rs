//! A run's launches, newest first, without those that have nothing to add. Each one that is visited costs a replay.

use rustc_hash::FxHashSet;
use wf_core::files::journal::Row;
use wf_core::{CallIndex, History, Key, Launch, LaunchNumber, Run, Trace};

use crate::Alignment;

pub(crate) struct EarlierLaunches<'h> {
    history: &'h History<'h>,
    left: &'h [Launch],
    /// Keys that have a result in a trace that was seen already.
    answered: FxHashSet<Key>,
    visited: Vec<&'h Trace>,
    /// Of the launch visited last with each one visited before it, once asked for.
    alignments: Vec<Alignment>,
}

impl<'h> EarlierLaunches<'h> {
    /// The run's first `launches`, for a `trace` that follows them.
    pub fn new(history: &'h History<'h>, launches: usize, trace: &Trace) -> Self {
        let answered = trace.cached_calls().map(|call| call.key).collect();
        Self { history, left: &history.run.launches[..launches], answered, visited: Vec::new(), alignments: Vec::new() }
    }

    pub fn next(&mut self) -> Option<(LaunchNumber, &'h Trace)> {
        if let Some(last) = self.visited.last() {
            self.answered.extend(last.calls.iter().filter(|call| call.outcome.result().is_some()).map(|call| call.key));
        }
        loop {
            let launch = self.left.split_off_last()?;
            let mut keys = rows_of(self.history.run, launch).iter().filter_map(Row::key);
            if self.visited.is_empty() || !keys.all(|key| self.answered.contains(&key)) {
                let trace = &self.history.launch(launch.number).trace;
                self.visited.push(trace);
                self.alignments.clear();
                return Some((launch.number, trace));
            }
        }
    }

    /// Whether a newer launch has this call of the launch visited last. Then only that newer form can have a counterpart.
    pub fn lives_on(&mut self, call: CallIndex) -> bool {
        let Some((trace, newer)) = self.visited.split_last() else { return false };
        if self.alignments.is_empty() {
            self.alignments = newer.iter().map(|newer| Alignment::new(trace, newer)).collect();
        }
        self.alignments.iter().any(|alignment| alignment.new_of(call).is_some())
    }
}

/// The rows that a launch brought to the journal. A salvaged run's first launch brought those that it started with.
pub(crate) fn rows_of<'r>(run: &'r Run, launch: &Launch) -> &'r [Row] {
    &run.journal.rows[launch.number.previous().map_or(0, |_| launch.rows.start)..launch.rows.end]
}
