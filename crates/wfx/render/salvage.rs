//! A salvage as text: the saving, what becomes of each call, and the call that resumes it.

use wf_answers::{SalvageHint, Salvaged, SalvagedCall, Saving, WayOut};
use wf_reuse::salvage::{Fate, LiveCalls};

use super::{Page, Tone, calls, caveats, effects, money, shell, words};

pub fn write(page: &mut Page, salvaged: &Salvaged, every_call: bool) {
    caveats::write_warning(page, &salvaged.caveats);
    write_headline(page, salvaged);
    write_saving(page, salvaged);
    calls::table(page, salvaged.calls.iter().map(|each| (&each.call, state(each))), !every_call);
    page.gap();
    if let Some(WayOut { saving, command }) = &salvaged.if_changes_ignored {
        let (results, cost) = (words::count(saving.calls, "more result"), money::both(&saving.cost));
        page.line(format!("If the project's changes do not matter, this saves {results}, {cost}:"));
        page.command(&shell::command(command));
        page.line("To ignore only some files, add a GLOB, or list them under `ignore` in .claude/wfx.toml.");
    }
    salvaged.hints.iter().for_each(|each| page.line(hint(*each)));
    effects::write(page, &salvaged.side_effects);
    caveats::write_notes(page, &salvaged.caveats.notes);
    page.gap();
    match &salvaged.resume {
        Some(call) => {
            page.line(if salvaged.gains_nothing {
                "Nothing was written. Resume the run as it is:"
            } else {
                "Resume it with:"
            });
            page.command(&calls::workflow_call(call));
        }
        None => page.line("Dry run: nothing was written."),
    }
}

fn write_headline(page: &mut Page, salvaged: &Salvaged) {
    let Salvaged { source, live_calls, live_calls_without, gains_nothing, .. } = salvaged;
    let LiveCalls { expected, if_unlucky, at_most, .. } = *live_calls;
    let is_exact = at_most == Some(expected);
    let live = match at_most {
        _ if is_exact => format!("{} live", words::count(expected, "call")),
        Some(most) => format!("up to {} live", words::count(most, "call")),
        None => format!("{} live, or more: live results decide how many", words::count(if_unlucky, "call")),
    };
    let verb = if salvaged.resume.is_some() { "runs" } else { "would run" };
    if *gains_nothing {
        page.toned(Tone::Strong, format!("A salvage gains nothing: a plain resume of {source} {verb} {live}."));
    } else if is_exact && expected != *live_calls_without {
        page.toned(Tone::Strong, format!("Salvaged, {source} {verb} {live} instead of {live_calls_without}."));
    } else {
        page.toned(Tone::Strong, format!("Salvaged, {source} {verb} {live}."));
    }
    if !is_exact {
        let plain =
            if *gains_nothing { String::new() } else { format!(", where a plain resume runs {live_calls_without}") };
        page.line(format!("If all goes as before, it runs {expected}{plain}."));
    }
}

fn write_saving(page: &mut Page, salvaged: &Salvaged) {
    let Salvaged { recovered_calls, withheld_calls, saved, saved_if_lucky: Saving { calls, cost }, .. } = salvaged;
    if *recovered_calls > 0 {
        page.line(format!("That saves {}: {}.", words::count(*recovered_calls, "result"), money::both(saved)));
    }
    if *calls > 0 {
        let results = words::count(*calls, if *recovered_calls > 0 { "more result" } else { "result" });
        page.line(format!("It may save {results}, which is not certain: {}.", money::both(cost)));
    }
    if *withheld_calls > 0 {
        page.line(format!(
            "It leaves out {} that a plain resume would serve.",
            words::count(*withheld_calls, "result")
        ));
    }
}

fn hint(hint: SalvageHint) -> &'static str {
    match hint {
        SalvageHint::AcceptFailures => "To go on without the failed calls, add --accept-failures.",
        SalvageHint::SupplyResult => {
            "Only a null that the run went on with can be accepted. To supply a result, add --result LABEL=JSON."
        }
        SalvageHint::Keep => "To reuse a stale result anyway, add --keep LABEL.",
    }
}

fn state(call: &SalvagedCall) -> String {
    let quoted = |label: &str| format!("\"{}\"", words::shortened(label, 40));
    match &call.fate {
        fate if fate.is_served() && !call.certain => "may be served".into(),
        Fate::Reused => "reused".into(),
        Fate::Kept => "reused: kept, though stale".into(),
        Fate::Supplied => "supplied".into(),
        Fate::FailureAccepted => "reused: its failure".into(),
        Fate::New => "live: new".into(),
        Fate::Changed => "live: changed".into(),
        Fate::Failed => "live: failed before".into(),
        Fate::Junk(junk) => format!("live: its result is {}", junk.description()),
        Fate::Stale(reason) => format!("live: {reason}"),
        Fate::Interrupted => "live: interrupted".into(),
        Fate::Discarded => "live: thrown out".into(),
        Fate::FollowsLive(label) => format!("live: stale after {}", quoted(label)),
        Fate::WaitsChanged(label) => format!("live: stale, what it waits for changed at {}", quoted(label)),
        Fate::Overwritten => "live: stale, a later attempt may have changed files".into(),
        Fate::Unproven => "live: the files do not prove that it is good".into(),
        Fate::KeyUnknown => "live: its key depends on a live call".into(),
        Fate::BehindGap => "live: good, but this client cannot skip to it".into(),
    }
}
