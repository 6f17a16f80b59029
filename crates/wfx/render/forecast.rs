//! The price of a launch that has not happened yet, as text.

use std::collections::BTreeMap;

use wf_answers::{CallCount, Forecast, ModelForecast};
use wf_core::models::Chooser;
use wf_cost::Grouping;
use wf_cost::estimate::{Basis, Part, Work};

use super::{Page, Tone, breakdown, effects, money, words};

/// How many models are named in text.
const MOST_MODELS: usize = 6;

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
    let range = range_heading(forecast);
    page.table(&["", ">calls", ">tokens", ">cost", &range, "priced from"], rows);
    write_models(page, forecast);
    write_projected(page, forecast);
}

/// What [`write_table`] says, in a line or two.
pub fn write_basis(page: &mut Page, forecast: &Forecast) {
    let mut calls = BTreeMap::<_, usize>::new();
    forecast.groups.iter().for_each(|group| *calls.entry(group.basis).or_default() += group.part.calls);
    let sources: Vec<_> = calls.iter().map(|(basis, calls)| format!("{} ({calls})", source(*basis))).collect();
    page.gap();
    let (likely, sources) = (money::likely(&forecast.total), words::listed(&sources));
    page.toned(Tone::Faint, format!("  In all, {likely}. Priced from {sources}."));
    write_models(page, forecast);
    write_projected(page, forecast);
}

fn write_models(page: &mut Page, forecast: &Forecast) {
    for ModelForecast { model, part } in forecast.models.iter().take(MOST_MODELS) {
        let how = match model.chosen_by {
            Chooser::Script => "as named",
            Chooser::AgentType => "from the agent type",
            Chooser::SubagentVariable => "from CLAUDE_CODE_SUBAGENT_MODEL",
            Chooser::Session => "inherited from the session",
        };
        let (calls, id) = (words::count(part.calls, "call"), words::shortened(&model.id, 60));
        let assumed = if model.is_assumed { " (assumed)" } else { "" };
        page.toned(Tone::Faint, format!("  {calls} on {id}{assumed}, {how}."));
    }
    if forecast.models.len() > MOST_MODELS {
        page.toned(Tone::Faint, format!("  And {} more, which --json lists.", forecast.models.len() - MOST_MODELS));
    }
    if forecast.inherited_share > 0.0 && forecast.inherited_share < 1.0 {
        let share = money::percent(forecast.inherited_share);
        page.toned(Tone::Faint, format!("  Calls that only inherit the session's model make up {share} of the cost."));
    }
    if let Some(own) = &forecast.with_own_models {
        page.line(format!("  Without --model it would be {}.", money::about(&own.expected)));
    }
}

fn write_projected(page: &mut Page, forecast: &Forecast) {
    let projected = forecast.projected;
    if projected.calls > 0 {
        let (calls, cost) = (words::count(projected.calls, "call"), money::both(&projected.range.expected));
        page.toned(Tone::Faint, format!("  Results that are still to come may change {calls}: {cost}."));
    }
}

/// By the grouping that was asked for, or else by phase if there are any.
pub fn write_groups(page: &mut Page, forecast: &Forecast) {
    let groups: Vec<_> = match forecast.by {
        Some(_) => forecast.named_groups.iter().map(|each| (&each.name, each.part)).collect(),
        None => forecast.phases.iter().map(|each| (&each.phase, each.part)).collect(),
    };
    if forecast.by.is_some() || groups.iter().any(|(name, _)| name.is_some()) {
        let by = forecast.by.unwrap_or(Grouping::Phase);
        let rows = groups.iter().map(|(name, part)| {
            row(&breakdown::group_name(by, name.as_deref()), *part, String::new()).into_iter().take(5)
        });
        page.gap();
        page.table(&[breakdown::heading(by), ">calls", ">tokens", ">cost", &range_heading(forecast)], rows);
    }
}

pub fn write_calls(page: &mut Page, forecast: &Forecast) {
    let rows = forecast.live_calls.iter().map(|call| {
        let (estimate, label) = (&call.estimate, words::shortened(&call.label, 40));
        let projected = if estimate.projected { " (may change)" } else { "" };
        let work = format!("{}{projected}", work(forecast, estimate.work != Work::New));
        [estimate.index.to_string(), label, work, money::cell(&estimate.range.expected), source(estimate.basis).into()]
    });
    if !forecast.live_calls.is_empty() {
        page.gap();
        page.table(&[">call", "label", "work", ">estimate", "priced from"], rows);
    }
}

fn write_count(page: &mut Page, count: &CallCount, priced: usize) {
    let at =
        |part: &Part| format!("{}, about {}", words::count(part.calls, "call"), money::dollars(&part.range.expected));
    page.gap();
    page.line(format!("Results decide the number of calls: {}.", count.formula));
    let most = match (&count.stopped, &count.with_most) {
        (Some(why), _) => format!("not known, since {why}"),
        (None, Some(most)) => at(most),
        (None, None) => "no bound".into(),
    };
    page.line(format!("  Least: {}. Most: {most}.", at(&count.with_least)));
    let other_sizes = count.how_to_assume().map(|how| format!("; {how} gives another size")).unwrap_or_default();
    page.line(format!("  The estimate and its range are for {}{other_sizes}.", words::count(priced, "call")));
}

/// How the number of calls may differ, side effects, then the limits that are passed.
pub fn write_warnings(page: &mut Page, forecast: &Forecast) {
    if let Some(count) = forecast.count.as_ref().filter(|count| !count.is_fixed()) {
        write_count(page, count, forecast.live_calls.len());
    }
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

pub fn source(basis: Basis) -> &'static str {
    match basis {
        Basis::OwnAttempt => "what they cost before",
        Basis::Siblings => "similar calls",
        Basis::EarlierRuns => "earlier runs",
        Basis::Fixture => "a fixture",
        Basis::OtherCalls => "the workflow's other calls",
        Basis::OtherWork => "your other agents",
        Basis::Typical => "public measurements",
    }
}

fn range_heading(forecast: &Forecast) -> String {
    format!("{}% likely", forecast.range_percent)
}

fn row(name: &str, Part { calls, range }: Part, source: String) -> [String; 6] {
    let expected = &range.expected;
    [name.into(), calls.to_string(), money::tokens(expected), money::dollars(expected), money::span(&range), source]
}
