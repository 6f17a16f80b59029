//! The three answers of `wfx cost` as text.

use std::path::Path;

use jiff::Timestamp;
use wf_answers::{AllCosts, Blame, Forecast, Reason, RunCost, RunCostRow, ScriptCost};
use wf_diff::Tally;

use super::{Page, Tone, breakdown, caveats, explanation, forecast, ledger, local_time, money, shell, words};

pub fn write_run(page: &mut Page, answer: &RunCost, every_call: bool) {
    let RunCost { run, total, launches, .. } = answer;
    caveats::write_warning(page, &answer.caveats);
    let count = words::count(launches.len(), "launch");
    page.toned(Tone::Strong, format!("{run} spent {} in {count}.", money::both(&total.spent)));
    if total.saved_by_wfx.total_tokens() > 0 {
        let [saved, without] = [&total.saved_by_wfx, &total.without_journal()].map(money::both);
        page.line(format!("wfx saved {saved}. With nothing reused they would have cost {without}."));
    } else if total.saved.total_tokens() > 0 {
        page.line(format!("With no journal they would have cost {}.", money::both(&total.without_journal())));
    }
    if let Some(why_miss) = &answer.why_miss {
        let (again, why_miss) = (money::both(&total.paid_again), shell::command(why_miss));
        page.line(format!("{again} paid again for finished work; `{why_miss}` says why."));
    }
    ledger::write_launches(page, launches, total);
    match answer.breakdown.by {
        Some(_) => breakdown::write_groups(page, &answer.breakdown),
        None => ledger::write_phases(page, &answer.phases),
    }
    if every_call {
        ledger::write_calls(page, launches);
    }
    ledger::write_classes(page, total);
    breakdown::write_shares(page, &answer.breakdown);
    if let (Some(next), Some(counts)) = (&answer.next, &answer.next_counts) {
        write_next(page, next, counts, every_call);
    }
    caveats::write_notes(page, &answer.caveats.notes);
}

fn write_next(page: &mut Page, next: &Forecast, counts: &Tally, every_call: bool) {
    let price = if next.live_calls.is_empty() { "free".into() } else { money::about(&next.total.expected) };
    page.gap();
    page.toned(Tone::Strong, format!("Next resume: {price}. Calls: {}.", explanation::counts(counts)));
    forecast::write_table(page, next);
    if every_call {
        forecast::write_calls(page, next);
    }
    forecast::write_warnings(page, next);
}

pub fn write_script(page: &mut Page, answer: &ScriptCost, every_call: bool) {
    let next = &answer.next;
    page.toned(Tone::Strong, answer.headline());
    forecast::write_groups(page, next);
    forecast::write_table(page, next);
    if every_call {
        forecast::write_calls(page, next);
    }
    forecast::write_warnings(page, next);
    caveats::write_notes(page, &answer.caveats.notes);
}

pub fn write_all(page: &mut Page, all: &AllCosts, since: Option<Timestamp>, config_dir: &Path) {
    let AllCosts { total, runs, .. } = all;
    if runs.is_empty() && all.left_out == 0 {
        let since = since.map(|since| format!(" since {}", local_time(since))).unwrap_or_default();
        return page.line(format!("No workflow runs under {}{since}.", config_dir.display()));
    }
    page.toned(Tone::Strong, format!("{} spent {}.", words::count(runs.len(), "run"), money::both(&total.spent)));
    let parts = [
        ("Saved by the journal", total.saved),
        ("Saved by wfx", total.saved_by_wfx),
        ("Paid again for finished work", total.paid_again),
        ("Spent on attempts that gave no result", total.no_result),
    ];
    for (name, cost) in parts.iter().filter(|(_, cost)| cost.total_tokens() > 0) {
        page.line(format!("{name}: {}.", money::both(cost)));
    }
    match &all.breakdown {
        Some(breakdown) if breakdown.by.is_some() => breakdown::write_groups(page, breakdown),
        _ => write_runs(page, runs),
    }
    ledger::write_classes(page, total);
    if let Some(breakdown) = &all.breakdown {
        breakdown::write_shares(page, breakdown);
    }
    caveats::write_notes(page, &all.caveats.notes);
}

fn write_runs(page: &mut Page, runs: &[RunCostRow]) {
    let rows = runs.iter().map(|row| {
        let [spent, saved, wasted] = [&row.figures.spent, &row.figures.saved, &row.figures.wasted].map(money::cell);
        let name = words::shortened(row.run.name.as_deref().unwrap_or("?"), 30);
        [row.run.run_id.to_string(), name, spent, saved, wasted, row.cause.as_ref().map(blame).unwrap_or_default()]
    });
    page.gap();
    page.table(&["run", "workflow", ">spent", ">saved", ">wasted", "cause"], rows);
}

/// Such as `@4 "intake": prompt changed at byte 57`.
fn blame(blame: &Blame) -> String {
    let call = blame.label.as_ref().map(|label| format!(" \"{}\"", words::shortened(label, 30)));
    let cause = match blame.cause {
        Reason::NoResult => "no result".into(),
        Reason::Unknown => "not known".into(),
        Reason::Miss(cause) => explanation::causes::name(cause, blame.byte_offset),
    };
    format!("@{}{}: {cause}", blame.launch, call.unwrap_or_default())
}
