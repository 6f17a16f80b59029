//! A launch's verdict and counts around its explanation: what `plan` and `why-miss` share.

use wf_answers::{AskedCall, Doomed, Outlook, PastLaunch, Plan, PlannedCall, PlannedState, Verdict, WhyMiss};
use wf_core::files::record::Status;
use wf_core::trace::Basis;
use wf_cost::Cost;
use wf_diff::{Cause, Tally};

use super::explanation::{self, ByteOptions};
use super::{Page, Tone, calls, caveats, forecast, money, remedies, simulation, words};

pub fn write_plan(page: &mut Page, plan: &Plan, every_call: bool, options: ByteOptions) {
    if let Some(plugin) = &plan.under_plugin {
        super::live::write_foresight(page, plugin);
    }
    write_findings(page, &plan.outlook, options);
    if let Some(expected) = &plan.expected_duration {
        simulation::write_expected(page, expected);
    }
    if every_call {
        calls::table(page, plan.calls.iter().map(|each| (&each.call, state(each))), false);
    }
    write_next_steps(page, &plan.outlook);
}

pub fn write_why_miss(page: &mut Page, answer: &WhyMiss, options: ByteOptions) {
    write_findings(page, &answer.outlook, options);
    match &answer.call {
        Some(AskedCall::Missed(miss)) => explanation::write_miss(page, "Asked about", miss, options),
        Some(AskedCall::Cached(call)) => {
            page.gap();
            page.line(format!("Asked about: {} is cached.", words::call(call.index, &call.label)));
        }
        Some(AskedCall::AfterReuseEnded { call, ended_at }) => {
            let why = format!("is live only because it is made after call {ended_at}");
            page.gap();
            page.line(format!(
                "Asked about: {} has the same input as before, and {why}.",
                words::call(call.index, &call.label)
            ));
        }
        None => {}
    }
    write_next_steps(page, &answer.outlook);
}

fn state(planned: &PlannedCall) -> String {
    let state = match planned.state {
        PlannedState::Cached => "cached",
        PlannedState::NeverStarts => "never starts",
        PlannedState::PaidAgain => "paid again, same input",
        PlannedState::Changed => "paid again, changed",
        PlannedState::Live => "live",
    };
    format!("{state}{}", if planned.call.basis == Basis::Projected { " (projected)" } else { "" })
}

/// The verdict, the cause and the counts.
fn write_findings(page: &mut Page, outlook: &Outlook, options: ByteOptions) {
    caveats::write_warning(page, &outlook.caveats);
    if let Some(throw) = &outlook.will_throw {
        page.toned(Tone::Warning, format!("The script will throw{throw}"));
    }
    if let Some(fault) = &outlook.args_fault {
        let subject = match outlook.launch {
            None => format!("Resuming {} gives the script", outlook.run),
            Some(launch) => format!("Launch {} of {} gave the script", launch.number, outlook.run),
        };
        page.toned(Tone::Warning, format!("{subject} {fault}."));
    }
    let is_wasteful = outlook.refusal.is_some() || outlook.explanation.is_wasteful();
    if !is_wasteful && outlook.args_fault.is_some() {
        return;
    }
    if !is_wasteful && outlook.caveats.unverified.is_some() {
        page.toned(Tone::Warning, headline_in_doubt(outlook));
        return outlook.forecast().into_iter().for_each(|forecast| forecast::write_warnings(page, forecast));
    }
    let tone = if outlook.verdict == Verdict::Finding { Tone::Warning } else { Tone::Strong };
    match outlook.launch {
        None => page.toned(tone, headline_ahead(outlook)),
        Some(launch) => page.toned(tone, headline_afterwards(outlook, launch)),
    }
    if outlook.launch.is_some_and(|launch| !launch.is_resume) {
        return;
    }
    explanation::write(page, &outlook.explanation, options);
    let has_counts = outlook.explanation.first_miss.is_some() && outlook.refusal.is_none();
    if has_counts {
        write_counts(page, outlook);
    }
    if let Some(forecast) = outlook.forecast() {
        if has_counts {
            forecast::write_basis(page, forecast);
        }
        forecast::write_warnings(page, forecast);
    }
}

fn write_next_steps(page: &mut Page, outlook: &Outlook) {
    remedies::write(page, outlook, &outlook.remedies);
    caveats::write_notes(page, &outlook.caveats.notes);
}

/// Only what the journal's keys show, which holds whatever the calls were.
fn headline_in_doubt(outlook: &Outlook) -> String {
    let run = &outlook.run;
    if let Some(launch) = outlook.launch {
        return format!("wfx cannot tell whether launch {} of {run} paid again for finished calls.", launch.number);
    }
    if outlook.results_at_hand == 0 {
        return format!("wfx cannot tell what resuming {run} pays again for. There is no result here to reuse.");
    }
    let results = words::count(outlook.results_at_hand, "result");
    let reused = match outlook.explanation.counts.cached {
        0 => "none".to_owned(),
        cached => cached.to_string(),
    };
    let total = money::about(&outlook.total);
    format!(
        "wfx cannot tell what resuming {run} pays again for. By its best guess, it reuses {reused} of the journal's {results}, and costs {total}."
    )
}

fn headline_ahead(outlook: &Outlook) -> String {
    let Outlook { run, explanation, .. } = outlook;
    let (counts, total) = (&explanation.counts, money::about(&outlook.total));
    if let Some(why) = outlook.refusal {
        format!("Claude Code will refuse to resume {run}: {why}.")
    } else if let Some(Doomed { call, flaw }) = outlook.doomed.first() {
        let again = match counts.paid_again {
            0 => String::new(),
            calls => format!(
                " It also pays again for {}: {}.",
                words::count(calls, "finished call"),
                money::about(&outlook.paid_again)
            ),
        };
        format!("Resuming {run} only fails again at {}, since {flaw}.{again}", words::call(call.index, &call.label))
    } else if counts.paid_again > 0 {
        // The price includes finished calls that stand-in results do not lead to.
        let unreached = explanation.followers.unreached;
        let more = if unreached > 0 { format!(", and perhaps {unreached} more") } else { String::new() };
        let calls = words::count(counts.paid_again, "finished call");
        let why = if outlook.only_follows_an_edit() { ", as the edit requires" } else { "" };
        format!("Resuming {run} pays again for {calls}{more}{why}: {}.", money::about(&outlook.paid_again))
    } else if explanation.is_wasteful() {
        format!("Resuming {run} is likely to pay again for finished calls: {total} in all.")
    } else if explanation.first_miss.is_some() {
        format!("Resuming {run} wastes nothing: it runs {}, {total}.", first_runs(counts))
    } else {
        format!("Resuming {run} runs nothing: {}.", all_cached(counts.cached, "is", "are"))
    }
}

fn headline_afterwards(outlook: &Outlook, launch: PastLaunch) -> String {
    let title = format!("Launch {} of {}", launch.number, outlook.run);
    let (counts, cause) = (&outlook.explanation.counts, outlook.explanation.lead().map(|miss| miss.cause));
    if launch.status == Status::Salvaged {
        format!("{title} was made by wfx salvage, and ran nothing.")
    } else if !launch.is_resume {
        format!("{title} had no cache to miss: only a launch with resumeFromRunId has one.")
    } else if cause == Some(Cause::NoJournal) {
        format!("{title} was a resume that reused nothing.")
    } else if counts.paid_again > 0 {
        let calls = words::count(counts.paid_again, "finished call");
        format!("{title} paid again for {calls}: {}.", money::both(&outlook.paid_again))
    } else if counts.served_by_wfx > 0 {
        let (served, spent) = (words::count(counts.served_by_wfx, "call"), money::both(&outlook.total));
        format!("{title} wasted nothing: wfx served {served} that Claude Code would have run, and it spent {spent}.")
    } else if cause.is_some() {
        format!("{title} wasted nothing: it ran {}, {}.", first_runs(counts), money::both(&outlook.total))
    } else {
        format!("{title} missed nothing: {}.", all_cached(counts.cached, "was", "were"))
    }
}

fn write_counts(page: &mut Page, outlook: &Outlook) {
    let explanation = &outlook.explanation;
    let own = outlook.launch.map_or("This resume".into(), |launch| format!("Launch {}", launch.number));
    let mut launches: Vec<(String, Tally, Cost)> = vec![(own, explanation.counts, outlook.total)];
    if let (Some(title), Some(restored), Some(cost)) =
        (explanation::restored_title(explanation), &explanation.if_restored, outlook.cost_if_restored)
    {
        launches.push((title, restored.counts, cost));
    }

    let has_retries = launches.iter().any(|(_, counts, _)| counts.retried > 0);
    let mut headings = vec!["", ">cached", ">paid again", ">new"];
    headings.extend(has_retries.then_some(">retried"));
    headings.extend([">tokens", ">cost"]);
    let row = |(title, counts, cost): (String, Tally, Cost)| {
        let mut cells = vec![title, counts.cached.to_string(), counts.paid_again.to_string(), counts.new.to_string()];
        cells.extend(has_retries.then(|| counts.retried.to_string()));
        cells.extend([money::tokens(&cost), money::dollars(&cost)]);
        cells
    };
    page.gap();
    page.table(&headings, launches.into_iter().map(row));
}

fn all_cached(calls: usize, is: &str, are: &str) -> String {
    match calls {
        0 => "the script makes no call".into(),
        1 => format!("its one call {is} cached"),
        _ => format!("all {calls} calls {are} cached"),
    }
}

/// Such as `1 call that had left no result and 2 new calls`.
fn first_runs(counts: &Tally) -> String {
    let new = (counts.new > 0).then(|| words::count(counts.new, "new call"));
    let retried =
        (counts.retried > 0).then(|| format!("{} that had left no result", words::count(counts.retried, "call")));
    words::listed(&retried.into_iter().chain(new).collect::<Vec<_>>())
}
