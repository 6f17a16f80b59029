//! A run's launches, calls and health as text.

use wf_answers::{LaunchRow, Results, Shown};
use wf_core::files::record::Status;

use super::{Page, Tone, calls, caveats, local_time, money, words};

/// How many unhealthy calls are named.
const MOST_NAMED: usize = 5;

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
        launch.cached.to_string(),
        launch.live.to_string(),
        money::cell(&launch.spent),
        money::cell(&launch.paid_again),
    ]
}

fn write_ending(page: &mut Page, shown: &Shown) {
    match (shown.status, shown.error.as_ref().and_then(|error| error.lines().next())) {
        (Status::Failed, Some(error)) => {
            page.gap();
            page.line(format!("The script threw: {}", words::shortened(error, 300)));
        }
        (Status::Unfinished, _) => {
            page.gap();
            page.line("No end is recorded for this launch: it crashed, or it is still running.");
        }
        _ => {}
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
        let call = words::call(problem.index, &problem.label);
        page.line(format!("  {call}: {}", words::shortened(&problem.detail, 120)));
    }
    if problems.len() > MOST_NAMED {
        page.line(format!("  and {} more", problems.len() - MOST_NAMED));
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
