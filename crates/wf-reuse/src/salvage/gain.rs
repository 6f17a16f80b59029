//! How a resume of the new run differs from one of the old.

use rustc_hash::{FxHashMap, FxHashSet};
use wf_core::{Call, CallIndex, Identity, Trace};

pub(super) struct Gain {
    /// The calls that only the new run serves.
    pub served: Vec<CallIndex>,
    /// How many only the old run serves.
    pub withheld: usize,
    /// Both serve the very same results.
    pub is_none: bool,
}

impl Gain {
    pub fn of(salvaged: &Trace, plain: &Trace) -> Self {
        let mut left_out = FxHashMap::<Identity, usize>::default();
        for call in only_in(plain, salvaged) {
            *left_out.entry(call.identity()).or_default() += 1;
        }
        let added = only_in(salvaged, plain);
        let is_none = added.is_empty() && left_out.is_empty();
        let mut served = Vec::new();
        for call in added {
            match left_out.get_mut(&call.identity()) {
                // Both serve this call, each with another of its results.
                Some(count) if *count > 0 => *count -= 1,
                _ => served.push(call.index),
            }
        }
        Self { served, withheld: left_out.values().sum(), is_none }
    }
}

/// The calls of one trace that are served a result which the other does not serve.
fn only_in<'t>(one: &'t Trace, other: &Trace) -> Vec<&'t Call> {
    let result_of = |call: &Call| (call.agent.clone(), call.agent.is_none().then_some(call.key));
    let in_other: FxHashSet<_> = other.cached_calls().map(result_of).collect();
    one.cached_calls().filter(|call| !in_other.contains(&result_of(call))).collect()
}
