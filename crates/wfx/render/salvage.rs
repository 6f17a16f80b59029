//! A salvage as text: the saving, what becomes of each call, and the call that resumes it.

use wf_answers::{SalvageHint, Salvaged};
use wf_reuse::salvage::Fate;

use super::{Page, Tone, calls, caveats, money, words};

pub fn write(page: &mut Page, salvaged: &Salvaged, every_call: bool) {
    let Salvaged { source, live_calls, live_calls_without, recovered_calls, saved, resume, .. } = salvaged;
    caveats::write_warning(page, &salvaged.caveats);
    let verb = if resume.is_some() { "runs" } else { "would run" };
    let comparison = if live_calls == live_calls_without {
        ", as it does now".into()
    } else {
        format!(" instead of {live_calls_without}")
    };
    page.toned(
        Tone::Strong,
        format!("Salvaged, {source} {verb} {} live{comparison}.", words::count(*live_calls, "call")),
    );
    if *recovered_calls > 0 {
        page.line(format!("That saves {}: {}.", words::count(*recovered_calls, "result"), money::both(saved)));
    }
    calls::table(page, salvaged.calls.iter().map(|each| (&each.call, state(&each.fate))), !every_call);
    page.gap();
    salvaged.hints.iter().for_each(|each| page.line(hint(*each)));
    caveats::write_notes(page, &salvaged.caveats.notes);
    page.gap();
    match resume {
        Some(call) => {
            page.line("Resume it with:");
            page.command(&calls::workflow_call(call));
        }
        None => page.line("Dry run: nothing was written."),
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

fn state(fate: &Fate) -> String {
    let quoted = |label: &str| format!("\"{}\"", words::shortened(label, 40));
    match fate {
        Fate::Reused => "reused".into(),
        Fate::Kept => "reused: kept, though stale".into(),
        Fate::Supplied => "supplied".into(),
        Fate::FailureAccepted => "reused: its failure".into(),
        Fate::New => "live: new".into(),
        Fate::Changed => "live: changed".into(),
        Fate::Failed => "live: failed before".into(),
        Fate::Interrupted => "live: interrupted".into(),
        Fate::Discarded => "live: thrown out".into(),
        Fate::FollowsLive(label) => format!("live: stale after {}", quoted(label)),
        Fate::WaitsChanged(label) => format!("live: stale, {} ran again, came, went or moved", quoted(label)),
        Fate::Overwritten => "live: stale, a later attempt may have changed files".into(),
        Fate::Unproven => "live: the files do not prove that it is good".into(),
        Fate::KeyUnknown => "live: its key depends on a live call".into(),
        Fate::BehindGap => "live: good, but this client cannot skip to it".into(),
    }
}
