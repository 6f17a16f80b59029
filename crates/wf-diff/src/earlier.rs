//! Looking back over a run's launches for a call's counterpart.

use wf_core::history::LookBack;
use wf_core::{CallIndex, History, LaunchNumber, Trace};

use crate::Alignment;

pub(crate) struct EarlierLaunches<'h> {
    left: LookBack<'h>,
    visited: Vec<&'h Trace>,
    /// Of the launch visited last with each one visited before it, once asked for.
    alignments: Vec<Alignment>,
}

impl<'h> EarlierLaunches<'h> {
    /// The run's first `launches`, for a `trace` that follows them.
    pub fn new(history: &'h History<'h>, launches: usize, trace: &Trace) -> Self {
        let left = history.look_back(launches, trace.cached_calls().map(|call| call.key));
        Self { left, visited: Vec::new(), alignments: Vec::new() }
    }

    pub fn next(&mut self) -> Option<(LaunchNumber, &'h Trace)> {
        let (launch, trace) = self.left.next()?;
        self.visited.push(trace);
        self.alignments.clear();
        Some((launch, trace))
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
