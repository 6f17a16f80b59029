//! A replay as text: whether it is verified, its calls, and how it ended.

use wf_answers::{ReplayEnding, Replayed};
use wf_core::Json;

use super::{Page, Tone, calls, caveats, words};

pub fn write(page: &mut Page, replayed: &Replayed) {
    write_verdict(page, replayed);
    calls::table_of_past(page, &replayed.calls, true);
    write_ending(page, replayed);
    caveats::write_notes(page, &replayed.notes);
}

fn write_verdict(page: &mut Page, replayed: &Replayed) {
    let subject = format!("launch {} of {}", replayed.launch, replayed.run);
    let Some(mismatch) = &replayed.mismatch else {
        let keys = words::count(replayed.calls.len(), "key");
        let ending = match replayed.ending {
            ReplayEnding::Returned { is_compared: true } => " and its result",
            ReplayEnding::Threw { .. } => " and its failure",
            _ => "",
        };
        let sentence = format!("{subject} replays with its {keys}{ending}.");
        return page.spans([(Tone::Good, "Verified: "), (Tone::Plain, &sentence)]);
    };
    page.spans([(Tone::Bad, "Not verified: "), (Tone::Plain, &format!("in {subject}, {mismatch}."))]);
    if let Some(place) = &replayed.mismatch_place {
        page.line(format!("  made at {place}"));
    }
}

fn write_ending(page: &mut Page, replayed: &Replayed) {
    let brief = |result: &Json| words::shortened(result.text(), 300);
    page.gap();
    match &replayed.ending {
        ReplayEnding::Returned { .. } => {
            page.line(format!("Result: {}", replayed.result.as_ref().map_or("undefined".into(), brief)));
        }
        ReplayEnding::Threw { place } => {
            let place = place.as_ref().map(|place| format!(" at {place}")).unwrap_or_default();
            let error = replayed.error.as_deref().unwrap_or_default();
            page.line(format!("Throws{place}: {}", words::shortened(error, 300)));
        }
        ReplayEnding::LeftForResume => page.line("The salvage leaves the rest for a resume to run."),
        ReplayEnding::StillRunning => page.line("The launch is still running, and has got this far."),
        ReplayEnding::Unknown => page.line("wfx cannot tell how the script went on from here."),
        ReplayEnding::Waits => page.line("The script waits here for something that never happened."),
    }
    if let Some(recorded) = &replayed.recorded_result {
        page.line(format!("Recorded: {}", brief(recorded)));
    }
}
