//! A run's launches, calls and health as text.

use wf_answers::{ChangedPart, EffectOfDeaths, LaunchRow, Results, Shown};
use wf_core::Json;
use wf_core::files::record::Status;

use super::{Page, Tone, calls, caveats, local_time, money, words};

/// How many unhealthy calls are named.
const MOST_NAMED: usize = 5;
/// A longer result gets lines of its own, up to so many of such a length.
const MOST_INLINE: usize = 100;
const MOST_LINES: usize = 12;
const MOST_IN_A_LINE: usize = 200;

pub fn write(page: &mut Page, shown: &Shown, every_call: bool) {
    caveats::write_warning(page, &shown.caveats);
    let session = shown.session_id.as_ref().map(|session| format!(", session {session}")).unwrap_or_default();
    page.spans([(Tone::Strong, &*shown.run.to_string()), (Tone::Plain, &session)]);
    page.gap();
    let headings = [">launch", "started", ">took", "client", "status", ">cached", ">live", ">spent", ">paid again"];
    page.table(&headings, shown.launches.iter().map(launch_row));
    page.gap();
    page.toned(Tone::Strong, format!("Launch {}: {}", shown.launch, words::count(shown.calls.len(), "call")));
    calls::table_of_past(page, &shown.calls, !every_call);
    write_ending(page, shown);
    write_result(page, shown);
    write_problems(page, shown);
    caveats::write_notes(page, &shown.caveats.notes);
}

fn launch_row(launch: &LaunchRow) -> [String; 9] {
    [
        launch.launch.to_string(),
        launch.started_at.map_or("?".into(), local_time),
        launch.duration_ms.map(words::duration).unwrap_or_default(),
        launch.client.map_or("?".into(), |client| client.to_string()),
        words::status(launch.status).into(),
        launch.cached.map_or("?".into(), |calls| calls.to_string()),
        launch.live.map_or("?".into(), |calls| calls.to_string()),
        money::cell(&launch.spent),
        money::cell(&launch.paid_again),
    ]
}

fn write_ending(page: &mut Page, shown: &Shown) {
    match (shown.status, shown.error.as_ref().and_then(|error| error.lines().next())) {
        (Status::Failed, Some(error)) => {
            page.gap();
            page.line(format!("The script threw: {}", error));
        }
        (Status::Unfinished, _) => {
            page.gap();
            page.line("No end is recorded for this launch: it crashed, or it is still running.");
        }
        _ => {}
    }
}

fn write_result(page: &mut Page, shown: &Shown) {
    let Some(result) = shown.result.as_ref().filter(|result| !result.is_null()) else { return };
    page.gap();
    if result.text().len() <= MOST_INLINE {
        page.line(format!("It returned: {}", result.text()));
    } else {
        let text = words::readable(result);
        let lines: Vec<_> = text.lines().take(MOST_LINES).map(|line| words::shortened(line, MOST_IN_A_LINE)).collect();
        let shown = lines.join("\n");
        page.line("It returned:");
        page.quote(&shown);
        if shown != text.trim_end_matches('\n') {
            page.toned(Tone::Faint, "  That is shortened. --json has all of it.");
        }
    }
    if let Some(gate) = &shown.gate {
        page.gap();
        let ending = if gate.questions.is_empty() { "." } else { ":" };
        page.toned(Tone::Strong, format!("It waits for an answer ({}){ending}", words::shortened(&gate.status, 40)));
        gate.questions.iter().for_each(|question| page.quote(question));
    }
}

fn write_problems(page: &mut Page, shown: &Shown) {
    let problems = &shown.problems;
    if problems.is_empty() {
        return;
    }
    page.gap();
    let (status, count) = (words::status(shown.status), words::count(problems.len(), "call"));
    page.toned(Tone::Warning, format!("This launch says \"{status}\", but {count} gave no real result:"));
    for problem in problems.iter().take(MOST_NAMED) {
        page.line(format!("  {}: {}", words::call(problem.index, &problem.label), problem.detail));
    }
    if problems.len() > MOST_NAMED {
        page.line(format!("  and {} more, which --json lists", problems.len() - MOST_NAMED));
    }
    if let Some(effect) = &shown.effect_of_problems {
        page.gap();
        write_effect(page, effect, if problems.len() == 1 { "that call" } else { "those calls" });
    }
}

fn write_effect(page: &mut Page, effect: &EffectOfDeaths, those: &str) {
    let unknown = |why: &str| format!("wfx cannot tell whether the result rests on {those}: {why}.");
    match effect {
        EffectOfDeaths::ChangesResult { parts } => {
            page.toned(
                Tone::Warning,
                format!("The result cannot be trusted, since it rests on {those} having given nothing:"),
            );
            parts.iter().take(MOST_NAMED).for_each(|part| page.line(format!("  {}", changed_part(part))));
        }
        EffectOfDeaths::SameResult => {
            page.line(format!("With made-up answers in place of {those}, the script returns the same result."));
        }
        EffectOfDeaths::Unknown => page.line(unknown("the script throws on made-up answers")),
        EffectOfDeaths::NotReplayable => page.line(unknown("it cannot replay the launch")),
    }
}

fn changed_part(ChangedPart { path, returned, otherwise }: &ChangedPart) -> String {
    let brief = |value: &Json| words::shortened(value.text(), 60);
    match (returned, otherwise) {
        (Some(returned), Some(otherwise)) => {
            format!(
                "{path} is {}, and becomes {} with made-up answers in their place",
                brief(returned),
                brief(otherwise)
            )
        }
        (None, _) => format!("{path} is missing, and would hold what they gave"),
        (Some(_), None) => format!("{path} changes with made-up answers in their place"),
    }
}

pub fn write_results(page: &mut Page, answer: &Results) {
    if answer.results.is_empty() {
        page.line(format!("{} has no results.", answer.run));
    }
    for paid in &answer.results {
        page.gap();
        page.spans([(Tone::Strong, &*paid.label), (Tone::Faint, &format!("  launch {}", paid.launch))]);
        page.quote(&words::readable(&paid.result));
    }
    caveats::write_notes(page, &answer.notes);
}
