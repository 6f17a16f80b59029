//! Calls as a table.

use wf_answers::{CallFate, CallRow, ShownCall, WorkflowCall};

use super::{Page, escaped_json, words};

/// A table with more calls than this folds each stretch of alike ones into a row.
const MOST_UNFOLDED: usize = 12;

/// For a model to copy. A page would escape some characters in a way that is not JSON.
pub fn workflow_call(call: &WorkflowCall) -> String {
    escaped_json(&call.to_string())
}

pub fn fate(fate: CallFate) -> &'static str {
    match fate {
        CallFate::ErrorAsResult => "error kept as its result",
        CallFate::Cached => "cached",
        CallFate::Ran => "ran",
        CallFate::GaveNull => "failed, gave null",
        CallFate::Threw => "failed, threw",
        CallFate::Running => "running",
        CallFate::Queued => "queued",
        CallFate::NeverEnded => "never ended",
        CallFate::NeverStarted => "never started",
    }
}

pub fn table_of_past(page: &mut Page, calls: &[ShownCall], fold: bool) {
    table(page, calls.iter().map(|each| (&each.call, fate(each.fate).to_owned())), fold);
}

/// Each call with its state. With `fold`, a long list is shortened.
pub fn table<'a>(page: &mut Page, calls: impl Iterator<Item = (&'a CallRow, String)>, fold: bool) {
    let calls: Vec<_> = calls.collect();
    if calls.is_empty() {
        return;
    }
    let fold = fold && calls.len() > MOST_UNFOLDED;
    let has_phases = calls.iter().any(|(call, _)| call.phase.is_some());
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
