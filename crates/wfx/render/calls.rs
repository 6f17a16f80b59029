//! Calls as JSON and as a table.

use serde::Serialize;
use wf_core::trace::{Basis, MissReason};
use wf_core::{Call, CallIndex, Key, Outcome, Trace};

use super::{Page, words};

/// A table with more calls than this folds each stretch of alike ones into a row.
const MOST_UNFOLDED: usize = 12;

#[derive(Serialize)]
pub struct CallJson<'a> {
    index: CallIndex,
    label: &'a str,
    key: Option<Key>,
    cached: bool,
    miss_reason: Option<MissReason>,
    basis: Basis,
    phase: Option<&'a str>,
    line: Option<u32>,
}

impl<'a> CallJson<'a> {
    pub fn of(call: &'a Call) -> Self {
        Self {
            index: call.index,
            label: &call.label,
            key: call.known_key(),
            cached: call.is_cached(),
            miss_reason: call.miss(),
            basis: call.basis,
            phase: call.phase.as_deref(),
            line: call.site.map(|site| site.line),
        }
    }

    pub fn all(trace: &'a Trace) -> Vec<Self> {
        trace.calls.iter().map(Self::of).collect()
    }
}

/// What became of a call of a past launch.
pub fn fate(call: &Call) -> &'static str {
    match &call.outcome {
        Outcome::Result(_) if call.outcome.api_error_as_result().is_some() => "API error kept as its result",
        Outcome::Result(_) if call.is_cached() => "cached",
        Outcome::Result(_) => "ran",
        Outcome::Null { .. } => "failed, gave null",
        Outcome::Threw(_) => "failed, threw",
        Outcome::Unsettled if call.agent.is_some() => "never ended",
        Outcome::Unsettled => "never started",
    }
}

/// Each call with its `state`. With `fold`, a long list is shortened.
pub fn table(page: &mut Page, trace: &Trace, fold: bool, state: impl Fn(&Call) -> String) {
    if trace.calls.is_empty() {
        return;
    }
    let fold = fold && trace.calls.len() > MOST_UNFOLDED;
    let calls: Vec<(&Call, String)> = trace.calls.iter().map(|call| (call, state(call))).collect();
    let has_phases = trace.calls.iter().any(|call| call.phase.is_some());
    let rows = calls.chunk_by(|(a, of_a), (b, of_b)| fold && of_a == of_b && a.phase == b.phase).map(|alike| {
        let ((first, state), (last, _)) = (&alike[0], &alike[alike.len() - 1]);
        let (index, label) = match alike.len() {
            1 => (first.index.to_string(), words::shortened(&first.label, 60)),
            _ => {
                let [from, to] = [first, last].map(|call| words::shortened(&call.label, 28));
                (format!("{}-{}", first.index, last.index), format!("{from} … {to}"))
            }
        };
        let phase = has_phases.then(|| words::shortened(first.phase.as_deref().unwrap_or_default(), 24));
        [index].into_iter().chain(phase).chain([label, state.clone()])
    });
    let headings: Vec<_> =
        [">call", "phase", "label", "state"].into_iter().filter(|name| has_phases || *name != "phase").collect();
    page.gap();
    page.table(&headings, rows);
}
