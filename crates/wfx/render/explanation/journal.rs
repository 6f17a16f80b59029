//! Notes on journal rows that puzzle people who read them.

use wf_core::Trace;
use wf_diff::oddities::{Oddity, OddityKind};

use crate::render::words;

/// One for each kind of oddity, and one for errors that `trace` is served as results.
pub fn notes(oddities: &[Oddity], trace: &Trace) -> Vec<String> {
    let note = |alike: &[Oddity]| {
        let Oddity { kind, key, label, journal_line, starts, .. } = &alike[0];
        let label = label.as_deref().or_else(|| Some(&*trace.calls.iter().find(|call| call.key == *key)?.label));
        let label = label.map(|label| format!(" (\"{}\")", words::shortened(label, 30))).unwrap_or_default();
        let what = match kind {
            OddityKind::ResultWithoutStart => "a result with no `started` row; it is served like any other".into(),
            OddityKind::StartWithoutResult => "a start with no result: its agent was stopped, or failed".into(),
            OddityKind::StartedManyTimes => {
                format!("the last of {starts} starts of one key; each was paid for, and the last result counts")
            }
        };
        let more = if alike.len() > 1 { format!(" ({} more like it)", alike.len() - 1) } else { String::new() };
        format!("journal line {journal_line}{label} is {what}{more}")
    };
    let errors: Vec<_> =
        trace.calls.iter().filter(|call| call.is_cached() && call.outcome.api_error_as_result().is_some()).collect();
    let of_errors = errors.first().map(|first| {
        let more = if errors.len() > 1 { format!(", like {} more", errors.len() - 1) } else { String::new() };
        format!(
            "{} is served an API error as its result{more}; `wfx salvage --rerun LABEL` runs it again",
            words::call_title(first)
        )
    });
    oddities.chunk_by(|a, b| a.kind == b.kind).map(note).chain(of_errors).collect()
}
