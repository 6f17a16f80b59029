//! A run's launches, newest first, without those that have nothing to add. Each one that is visited costs a replay.

use rustc_hash::FxHashSet;

use super::History;
use crate::files::journal::Row;
use crate::{Key, Launch, LaunchNumber, Run, Trace};

/// Gives each launch with its trace. It skips one whose every call has a result in a trace that was seen already.
pub struct LookBack<'h> {
    history: &'h History<'h>,
    left: &'h [Launch],
    answered: FxHashSet<Key>,
    latest: Option<&'h Trace>,
}

impl<'h> History<'h> {
    /// Among the run's first `launches`. `answered` are keys whose results the caller has already.
    pub fn look_back(&'h self, launches: usize, answered: impl IntoIterator<Item = Key>) -> LookBack<'h> {
        let answered = answered.into_iter().collect();
        LookBack { history: self, left: &self.run.launches[..launches], answered, latest: None }
    }
}

impl<'h> Iterator for LookBack<'h> {
    type Item = (LaunchNumber, &'h Trace);

    fn next(&mut self) -> Option<Self::Item> {
        if let Some(latest) = self.latest {
            self.answered
                .extend(latest.calls.iter().filter(|call| call.outcome.result().is_some()).map(|call| call.key));
        }
        loop {
            let launch = self.left.split_off_last()?;
            let mut keys = self.history.run.rows_brought_by(launch).iter().filter_map(Row::key);
            if self.latest.is_none() || !keys.all(|key| self.answered.contains(&key)) {
                let trace = &self.history.launch(launch.number).trace;
                self.latest = Some(trace);
                return Some((launch.number, trace));
            }
        }
    }
}

impl Run {
    /// The rows that a launch wrote and, for a salvaged run's first launch, those that it started with.
    pub fn rows_brought_by(&self, launch: &Launch) -> &[Row] {
        &self.journal.rows[launch.number.previous().map_or(0, |_| launch.rows.start)..launch.rows.end]
    }
}
