//! A call in words: its label, its marks, its figures and what became of it.

use serde::Serialize;
use wf_answers::{CallMark, MarkCount, Payer, ReportedCall};
use wf_core::Millis;
use wf_cost::Cost;

use super::disclosure::Censor;
use crate::render::{calls, money, words};

/// A label this short fits any row.
const ALWAYS_FITS: usize = 14;

/// Where a label does not fit, the start of its `end` is left out.
#[derive(Serialize)]
pub struct Label {
    start: String,
    end: String,
}

impl Label {
    pub fn of(mut text: String) -> Self {
        let first_word = text.find([':', ' ']).filter(|at| *at < ALWAYS_FITS).map_or(0, |at| at + 1);
        let end = if text.len() > ALWAYS_FITS { text.split_off(first_word) } else { String::new() };
        Self { start: text, end }
    }

    pub fn whole(text: String) -> Self {
        Self { start: text, end: String::new() }
    }
}

#[derive(Serialize)]
pub struct Count {
    state: CallMark,
    name: &'static str,
    calls: usize,
}

impl Count {
    pub fn all(counts: &[MarkCount]) -> Vec<Self> {
        counts.iter().map(|count| Self { state: count.mark, name: name(count.mark), calls: count.calls }).collect()
    }
}

pub fn name(mark: CallMark) -> &'static str {
    match mark {
        CallMark::Cached => "cached",
        CallMark::Served => "served by wfx",
        CallMark::New => "new",
        CallMark::PaidAgain => "paid again",
        CallMark::Failed => "failed",
        CallMark::Unfinished => "unfinished",
        CallMark::Stale => "stale",
    }
}

/// With a tenth of a cent below a dollar, or calls that are compared would read alike.
pub fn dollars(cost: &Cost) -> String {
    let rounded = money::dollars(cost);
    match cost.known_usd().map(|usd| usd.to_f64()) {
        Some(usd @ 0.0005..0.9995) => format!("{}${usd:.3}", if rounded.starts_with('≥') { "≥" } else { "" }),
        _ => rounded,
    }
}

pub fn ran_for(call: &ReportedCall) -> Option<String> {
    let bound = if call.marks[0] == CallMark::Unfinished { "≥" } else { "" };
    call.times.map(|times| format!("{bound}{}", words::duration(times.duration())))
}

fn payer(payer: &Payer) -> String {
    match payer {
        Payer::ThisRun { launch } => format!("launch {launch}"),
        Payer::OtherRun { run, launch: Some(launch) } => format!("launch {launch} of {run}"),
        Payer::OtherRun { run, launch: None } => format!("{run} or a run before it"),
    }
}

/// Such as `cached, paid for in launch 1`.
pub fn fate(call: &ReportedCall) -> String {
    let fate = if call.marks[0] == CallMark::Served { name(CallMark::Served) } else { calls::fate(call.fate) };
    match &call.paid_by {
        Some(paid_by) => format!("{fate}, paid for in {}", payer(paid_by)),
        None => fate.into(),
    }
}

pub fn summary(call: &ReportedCall, censor: &Censor<'_>) -> String {
    let mut summary = format!("Call {} of launch {}: {}.", call.place.index, call.place.launch, fate(call));
    if let Some(earlier) = &call.earlier {
        let input = if earlier.identical { "the same input" } else { "other input" };
        summary += &match &earlier.paid_by {
            _ if !earlier.finished => format!(" It had left no result in launch {}.", earlier.launch),
            Some(paid_by) => format!(" It had finished in {}, with {input}.", payer(paid_by)),
            None => format!(" It had finished before, with {input}."),
        };
    }
    if let Some(reason) = &call.stale_because {
        summary += &censor
            .text(|| format!(" Its result is now stale: {reason}."))
            .unwrap_or(" Its result is now stale.".into());
    }
    if call.is_inferred {
        summary += " Its input is inferred: no key confirms it.";
    }
    summary
}

pub fn facts(call: &ReportedCall, censor: &Censor<'_>) -> Vec<(&'static str, String)> {
    let lane: String = call.lanes.iter().map(|lane| format!("[{lane}]")).collect();
    let both = |cost: Cost| format!("{} tokens ({})", money::tokens(&cost), dollars(&cost));
    let facts = [
        ("Phase", censor.phase(call)),
        ("Made at", call.made_at.as_ref().map(|line| censor.line(line))),
        ("Lane", (!lane.is_empty()).then_some(lane)),
        (
            "Waited for a slot",
            call.times.map(|times| times.waited).filter(|time| *time > Millis(0)).map(words::duration),
        ),
        ("Started at", call.times.map(|times| words::duration(times.started))),
        ("Ran for", ran_for(call)),
        ("Spent", call.spent.map(both)),
        ("Saved", call.saved.map(both)),
        ("Attempts", (call.attempts > 1).then(|| call.attempts.to_string())),
        ("Agent", call.agent.as_ref().map(ToString::to_string)),
        // A key would confirm a guess at a prompt.
        ("Key", censor.text(|| call.key.to_string())),
    ];
    facts.into_iter().filter_map(|(name, fact)| Some((name, fact?))).collect()
}
