//! A new fixture as text.

use wf_answers::FrozenRun;

use super::{Page, Tone, caveats, fixtures, shell};
use crate::context::Context;

pub fn write(page: &mut Page, context: &Context, answer: &FrozenRun) {
    let report = &answer.fixture.report;
    let (path, script) = (fixtures::shown(context, &answer.fixture.path), fixtures::shown(context, &report.script));
    let what = format!("{} to {path}: {}.", answer.run, fixtures::size(report));
    page.spans([(Tone::Good, "Froze "), (Tone::Plain, &what)]);
    if report.passed() {
        let test = if answer.is_in_default_folder { "wfx test".into() } else { shell::command(["wfx", "test", &path]) };
        page.line(format!("`{test}` now holds {script} to it."));
    } else {
        let why = format!("{script} no longer does what it did in the run.");
        page.spans([(Tone::Warning, "It fails: "), (Tone::Plain, &why)]);
        fixtures::write_report(page, &path, report);
        page.gap();
        page.line("To accept that:");
        page.command(&shell::command(["wfx", "test", "--update", &path]));
    }
    caveats::write_notes(page, &answer.notes);
}
