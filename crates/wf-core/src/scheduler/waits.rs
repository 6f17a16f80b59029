//! The sets of calls that running code has waited for.

use std::sync::Arc;

use crate::CallIndex;
use crate::trace::CallSet;

/// A set in [`Waits`], small enough to pass through JavaScript.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct WaitsId(pub usize);

impl WaitsId {
    pub const NOTHING: Self = Self(0);
}

pub(crate) struct Waits {
    sets: Vec<Arc<CallSet>>,
    /// Of the code that is running now.
    pub current: WaitsId,
}

impl Waits {
    pub fn new() -> Self {
        Self { sets: vec![Arc::default()], current: WaitsId::NOTHING }
    }

    pub fn current_set(&self) -> Arc<CallSet> {
        self.sets[self.current.0].clone()
    }

    pub fn also_after(&mut self, more: WaitsId) -> WaitsId {
        self.current = self.union(self.current, more);
        self.current
    }

    /// The running code is about to get this call's outcome.
    pub fn call_ended(&mut self, call: CallIndex) {
        let mut set = CallSet::clone(&self.sets[self.current.0]);
        set.insert(call);
        self.current = self.add(set);
    }

    pub fn union(&mut self, a: WaitsId, b: WaitsId) -> WaitsId {
        let (first, second) = (&self.sets[a.0], &self.sets[b.0]);
        if a == b || b == WaitsId::NOTHING || second.is_subset(first) {
            return a;
        }
        if first.is_subset(second) {
            return b;
        }
        let mut both = CallSet::clone(first);
        both.add_all(second);
        self.add(both)
    }

    fn add(&mut self, set: CallSet) -> WaitsId {
        self.sets.push(Arc::new(set));
        WaitsId(self.sets.len() - 1)
    }
}
