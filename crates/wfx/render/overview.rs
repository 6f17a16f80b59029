//! The project's newest run in brief, and the one thing to do next.

use wf_answers::{NewestRun, NextStep, Overview};

use super::{Page, Tone, caveats, local_time, money, shell, words};

pub fn write(page: &mut Page, overview: &Overview) {
    caveats::write_warning(page, &overview.caveats);
    match &overview.newest {
        Some(newest) => write_run(page, newest),
        None => page.line("No workflow has run in this project yet. `wfx runs` lists those of other projects."),
    }
    page.gap();
    page.line(match overview.next {
        NextStep::CheckSetup => "Next, check that wfx is ready for the first:",
        NextStep::Watch => "Next, watch it:",
        NextStep::PlanResume => "Next, see what a resume would cost, and the cheapest way to finish:",
        NextStep::Answer => "Next, get its exact args for the resume. `--set NAME=VALUE` adds your answer:",
        NextStep::ExplainMiss => "Next, see why it paid again:",
        NextStep::SeeCost => "Next, see where the money went, and what a resume would cost:",
    });
    page.command(&shell::command(&overview.command));
    page.gap();
    page.toned(Tone::Faint, "`wfx --help` lists every command.");
    caveats::write_notes(page, &overview.caveats.notes);
}

fn write_run(page: &mut Page, newest: &NewestRun) {
    let last = &newest.last;
    page.spans([(Tone::Plain, "Newest run: "), (Tone::Strong, &newest.run.to_string())]);
    let started = last.started_at.map(|at| format!(", started {}", local_time(at))).unwrap_or_default();
    let calls = match last.cached.zip(last.live) {
        Some((cached, live)) => format!("{}, {cached} cached", words::count(cached + live, "call")),
        None => "wfx cannot tell how many calls it made".into(),
    };
    let without_result = match newest.calls_without_result {
        0 => String::new(),
        count => format!(", {count} with no real result"),
    };
    let status = words::status(last.status);
    page.line(format!("Launch {}{started}: {status}. {calls}{without_result}.", last.launch));
    if let Some(gate) = &newest.gate {
        let question = gate.questions.first().unwrap_or(&gate.status);
        page.line(format!("It waits for an answer: {}", words::shortened(question, 200)));
    }
    let paid_again = match newest.paid_again.total_tokens() {
        0 => String::new(),
        _ => format!(", {} of it on work that had finished before", money::dollars(&newest.paid_again)),
    };
    page.line(format!("The run has spent {}{paid_again}.", money::both(&newest.spent)));
}
