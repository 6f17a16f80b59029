//! The price of a launch that has not happened yet, as text.

use std::collections::BTreeMap;

use wf_answers::Forecast;
use wf_cost::Range;
use wf_cost::estimate::{Basis, Part, Work};

use super::{Page, Tone, effects, money, words};

/// One row for each kind of work and basis.
pub fn write_table(page: &mut Page, forecast: &Forecast) {
    if forecast.groups.is_empty() {
        return;
    }
    let mut rows = Vec::new();
    for group in &forecast.groups {
        let model = group.repriced_as.as_ref().map(|model| format!(", as {}", words::shortened(model, 40)));
        let source = format!("{}{}", source(group.basis), model.unwrap_or_default());
        rows.push(row(work(forecast, group.is_paid_again), group.part, source));
    }
    if forecast.unreached.calls > 0 {
        rows.push(row("further down", forecast.unreached, source(Basis::OwnAttempt).into()));
    }
    if rows.len() > 1 {
        let all = Part { calls: forecast.paid_again.calls + forecast.new.calls, range: forecast.total };
        rows.push(row("in all", all, String::new()));
    }
    page.gap();
    page.table(&["", ">calls", ">tokens", "range", ">cost", "range", "priced from"], rows);
    write_projected(page, forecast);
}

/// What [`write_table`] says, in a line or two.
pub fn write_basis(page: &mut Page, forecast: &Forecast) {
    let mut calls = BTreeMap::<_, usize>::new();
    forecast.groups.iter().for_each(|group| *calls.entry(group.basis).or_default() += group.part.calls);
    let sources: Vec<_> = calls.iter().map(|(basis, calls)| format!("{} ({calls})", source(*basis))).collect();
    let [tokens, dollars] = spans(&forecast.total);
    let dollars = if dollars.is_empty() { dollars } else { format!(", {dollars}") };
    page.gap();
    page.toned(Tone::Faint, format!("  Range: {tokens} tokens{dollars}. Priced from: {}.", sources.join(", ")));
    write_projected(page, forecast);
}

fn write_projected(page: &mut Page, forecast: &Forecast) {
    let projected = forecast.projected;
    if projected.calls > 0 {
        let (calls, cost) = (words::count(projected.calls, "call"), money::both(&projected.range.expected));
        page.toned(Tone::Faint, format!("  Only projected, since a live result comes first: {calls}, {cost}."));
    }
}

pub fn write_phases(page: &mut Page, forecast: &Forecast) {
    if forecast.phases.iter().any(|each| each.phase.is_some()) {
        let rows = forecast.phases.iter().map(|each| {
            let name = words::shortened(each.phase.as_deref().unwrap_or("(none)"), 30);
            row(&name, each.part, String::new()).into_iter().take(6)
        });
        page.gap();
        page.table(&["phase", ">calls", ">tokens", "range", ">cost", "range"], rows);
    }
}

pub fn write_calls(page: &mut Page, forecast: &Forecast) {
    let rows = forecast.live_calls.iter().map(|call| {
        let (estimate, label) = (&call.estimate, words::shortened(&call.label, 40));
        let projected = if estimate.projected { " (projected)" } else { "" };
        let work = format!("{}{projected}", work(forecast, estimate.work != Work::New));
        [estimate.index.to_string(), label, work, money::cell(&estimate.range.expected), source(estimate.basis).into()]
    });
    if !forecast.live_calls.is_empty() {
        page.gap();
        page.table(&[">call", "label", "work", ">estimate", "priced from"], rows);
    }
}

/// Side effects, then the limits that are passed.
pub fn write_warnings(page: &mut Page, forecast: &Forecast) {
    effects::write(page, &forecast.side_effects);
    for breach in &forecast.over_limit {
        page.gap();
        page.spans([(Tone::Bad, "Over the limit: "), (Tone::Plain, breach), (Tone::Plain, ".")]);
    }
}

fn work(forecast: &Forecast, is_paid_again: bool) -> &'static str {
    if is_paid_again {
        "paid again"
    } else if forecast.has_retries {
        "new or retried"
    } else {
        "new"
    }
}

fn source(basis: Basis) -> &'static str {
    match basis {
        Basis::OwnAttempt => "own attempt",
        Basis::Siblings => "siblings",
        Basis::EarlierRuns => "earlier runs",
        Basis::OtherCalls => "unlike calls",
        Basis::Typical => "a guess",
    }
}

/// In tokens, and in dollars if there is a price.
fn spans(Range { expected, low, high }: &Range) -> [String; 2] {
    let tokens = format!("{}-{}", money::count(low.total_tokens()), money::count(high.total_tokens()));
    [tokens, expected.known_usd().map(|_| format!("{}-{}", low.usd, high.usd)).unwrap_or_default()]
}

fn row(name: &str, Part { calls, range }: Part, source: String) -> [String; 7] {
    let ([tokens, dollars], expected) = (spans(&range), &range.expected);
    [name.into(), calls.to_string(), money::tokens(expected), tokens, money::dollars(expected), dollars, source]
}
