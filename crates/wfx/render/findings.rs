//! What `wfx check` found: as text, and as annotations for GitHub Actions.

use std::path::{Path, PathBuf};

use annotate_snippets::{AnnotationKind, Group, Renderer, Snippet};
use unicode_width::UnicodeWidthStr;
use wf_answers::{CheckedScript, Checks, PricedFinding, Verdict};
use wf_check::check::{ArgEffect, ArgReach, Finding, Gap, Level, Place, Reach};
use wf_check::fixture;

use super::caveats;
use super::github::{self, Annotation};
use super::{Page, Tone, money, words};

const WIDEST_SOURCE: usize = 120;
/// In bytes.
const SHORT_MARK: usize = 10;

pub fn write(page: &mut Page, checks: &Checks) {
    for script in &checks.scripts {
        let CheckedScript { path, findings, silenced, report, .. } = script;
        let tone = match script.verdict {
            Verdict::NothingFound if findings.is_empty() => Tone::Good,
            Verdict::NothingFound => Tone::Warning,
            Verdict::Finding | Verdict::CannotTell | Verdict::Trouble => Tone::Bad,
        };
        let silenced = if silenced.is_empty() { String::new() } else { format!(", {} silenced", silenced.len()) };
        let explored = if report.gaps.is_empty() || report.dead_end.is_some() { "" } else { ", not fully explored" };
        page.gap();
        page.spans([
            (tone, &*format!("{}: {}", path.display(), headline(script))),
            (Tone::Plain, &format!("{silenced}{explored} (Claude Code {})", checks.client)),
        ]);
        findings.iter().for_each(|finding| write_finding(page, finding));
        if report.dead_end.is_none() {
            write_gaps(page, &report.gaps, report.reach);
            write_free_prefix(page, &report.free_prefix);
            caveats::write_notes(page, &script.caveats.iter().map(ToString::to_string).collect::<Vec<_>>());
        }
    }
}

fn headline(CheckedScript { findings, report, .. }: &CheckedScript) -> String {
    if let Some(why) = &report.dead_end {
        return format!("not checked: {why}");
    }
    let errors = findings.iter().filter(|it| it.finding.level == Level::Error).count();
    match (errors, findings.len() - errors) {
        (0, 0) => "nothing found".into(),
        (_, 0) => words::count(errors, "error"),
        (0, warnings) => words::count(warnings, "warning"),
        (_, warnings) => format!("{}, {}", words::count(errors, "error"), words::count(warnings, "warning")),
    }
}

fn write_gaps(page: &mut Page, gaps: &[Gap], Reach { reached, call_sites }: Reach) {
    if gaps.is_empty() {
        return;
    }
    page.gap();
    let reach = if reached < call_sites {
        format!(" ({reached} of {call_sites} agent() calls reached)")
    } else {
        String::new()
    };
    page.toned(Tone::Warning, format!("Not fully explored{reach}:"));
    for Gap { message, place, seed } in gaps {
        let place = place.as_ref().map(|place| format!("{}: ", place.short())).unwrap_or_default();
        page.line(format!("  {place}{message}{}", seed.map(|seed| format!(" (--seed {seed})")).unwrap_or_default()));
    }
}

fn write_finding(page: &mut Page, PricedFinding { finding, spent }: &PricedFinding) {
    let (tone, level) = match finding.level {
        Level::Error => (Tone::Bad, "error"),
        Level::Warning => (Tone::Warning, "warning"),
    };
    page.gap();
    page.spans([
        (tone, &*format!("{level} {}", finding.rule.name())),
        (Tone::Strong, &format!(": {}", finding.message)),
    ]);
    write_source(page, finding);
    if let Some(cost) = spent.filter(|cost| cost.total_tokens() > 0) {
        page.spans([
            (Tone::Faint, "  spent: "),
            (Tone::Plain, &format!("about {}, if each agent is a typical one", money::both(&cost))),
        ]);
    }
    page.spans([(Tone::Faint, "  fix: "), (Tone::Plain, &finding.fix)]);
    if let Some(seed) = finding.seed {
        page.spans([(Tone::Faint, "  repeat: "), (Tone::Plain, &format!("--seed {seed}"))]);
    }
}

/// Where the marks do not fit side by side, each gets an excerpt of its own, with only its start marked.
fn write_source(page: &mut Page, finding: &Finding) {
    let related = finding.related.iter().map(|(place, part)| (place, AnnotationKind::Context, Some(part.as_str())));
    let marks: Vec<_> = [(&finding.place, AnnotationKind::Primary, None)].into_iter().chain(related).collect();
    let render = |apart: bool| {
        let snippets = marks.chunk_by(|a, b| !apart && a.0.script == b.0.script).map(|same_file| {
            let (first, ..) = same_file[0];
            let text = first.script.text();
            let marks = same_file.iter().map(|(Place { span, .. }, kind, part)| {
                let end = if apart { span.end.min(text.ceil_char_boundary(span.start + SHORT_MARK)) } else { span.end };
                kind.span(span.start..end).label(*part)
            });
            Snippet::source(text).path(first.file()).annotations(marks)
        });
        let group = Group::with_level(annotate_snippets::Level::ERROR).elements(snippets);
        Renderer::plain().term_width(page.width().min(WIDEST_SOURCE)).render(&[group])
    };
    let fits = |source: &String| source.lines().all(|line| !line.contains('|') || line.width() <= page.width());
    let source = Some(render(false)).filter(fits).unwrap_or_else(|| render(true));
    source.lines().for_each(|line| page.verbatim([(Tone::Plain, line.trim_end())]));
}

fn write_free_prefix(page: &mut Page, map: &[ArgReach]) {
    if map.is_empty() {
        return;
    }
    page.gap();
    page.toned(Tone::Strong, "Free prefix: what stays cached if one arg changes");
    let row = |reach: &ArgReach| {
        let first = match &reach.effect {
            ArgEffect::Reaches { index, label, place } => {
                format!("call {index} \"{}\" at {}", words::shortened(label, 40), place.short())
            }
            ArgEffect::EndsSooner => "none: the script ends sooner".into(),
            ArgEffect::None => "none".into(),
        };
        [
            reach.path.under("args"),
            first,
            format!("{} of {}", reach.cached, reach.calls),
            format!("{}%", reach.cached * 100 / reach.calls.max(1)),
        ]
    };
    page.table(&["arg", "first call it reaches", ">cached", ">share"], map.iter().map(row));
}

/// Paths start from `cwd`; GitHub wants them from `root`.
pub fn annotations(checks: &Checks, cwd: &Path, root: &Path) -> String {
    let mut lines = String::new();
    for CheckedScript { path, findings, report, .. } in &checks.scripts {
        let mut add = |level, place: Option<&Place>, title: &str, message: &str| {
            let file = cwd.join(place.and_then(|place| place.script.path()).unwrap_or(path));
            let file = &fixture::relative(root, &file).map_or(file, PathBuf::from);
            lines += &format!("{}\n", Annotation { level, file, line: place.map(|place| place.line), title, message });
        };
        for Finding { rule, level, message, place, fix, .. } in findings.iter().map(|it| &it.finding) {
            let level = match level {
                Level::Error => github::Level::Error,
                Level::Warning => github::Level::Warning,
            };
            add(level, Some(place), rule.name(), &format!("{message}\n{fix}"));
        }
        if let Some(why) = &report.dead_end {
            add(github::Level::Error, None, "not checked", &why.to_string());
        }
        for gap in &report.gaps {
            add(github::Level::Notice, gap.place.as_ref(), "not fully explored", &gap.message);
        }
    }
    lines
}
