//! Which recorded call a simulated one is. Another finishing order changes keys, and in some scripts prompts too.

use crate::matching::{EarlierCalls, Sign};
use crate::{Call, CallIndex, Trace};

pub(super) struct Twins<'t> {
    recorded: &'t Trace,
    calls: EarlierCalls<'t, CallIndex>,
    taken: Vec<bool>,
}

impl<'t> Twins<'t> {
    pub fn new(recorded: &'t Trace) -> Self {
        let calls = recorded.calls.iter().map(|call| (call, call.index)).collect();
        Self { recorded, calls, taken: vec![false; recorded.calls.len()] }
    }

    /// The likest recorded call that has not been taken yet.
    pub fn take(&mut self, call: &Call) -> Option<&'t Call> {
        let mut alike = Sign::ALL.into_iter().flat_map(|sign| self.calls.sharing(sign, call));
        let twin = *alike.find(|index| !self.taken[index.offset()])?;
        drop(alike);
        self.taken[twin.offset()] = true;
        Some(&self.recorded[twin])
    }

    pub fn left_over(&self) -> impl Iterator<Item = &'t Call> {
        self.recorded.calls.iter().filter(|call| !self.taken[call.index.offset()])
    }
}
