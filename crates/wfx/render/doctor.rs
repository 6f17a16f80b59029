//! A checkup as text.

use wf_answers::{Checkup, Health, Topic};

use super::{Page, Tone, words};

pub fn write(page: &mut Page, checkup: &Checkup) {
    for finding in &checkup.checks {
        let (tone, health) = match finding.health() {
            Health::Ok => (Tone::Good, "ok       "),
            Health::Note => (Tone::Warning, "note     "),
            Health::Problem => (Tone::Bad, "problem  "),
        };
        let topic = match finding.topic() {
            Topic::Client => "Claude Code:",
            Topic::Plugin => "Plugin:",
            Topic::Hook => "Hook:",
            Topic::Settings => "Settings:",
            Topic::Teammates => "Teammates:",
            Topic::Activity => "Activity:",
            Topic::Prices => "Prices:",
        };
        page.spans([(tone, health), (Tone::Strong, topic), (Tone::Plain, &format!(" {finding}."))]);
        if let Some(fix) = finding.fix() {
            page.line(format!("         Fix: {fix}"));
        }
    }
    page.gap();
    match checkup.checks.iter().filter(|finding| finding.health() == Health::Problem).count() {
        0 => page.line("No problem found."),
        problems => page.toned(Tone::Strong, format!("{}.", words::count(problems, "problem"))),
    }
}
