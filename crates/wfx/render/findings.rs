//! What `wfx check` found: as text, as JSON, and as annotations for GitHub Actions.

use std::path::{Path, PathBuf};

use annotate_snippets::{AnnotationKind, Group, Renderer, Snippet};
use serde_json::{Value, json};
use unicode_width::UnicodeWidthStr;
use wf_check::check::{ArgEffect, ArgReach, Finding, Gap, Place, Report};
use wf_check::fixture;
use wf_check::github::{Annotation, Level};
use wf_core::ClientVersion;
use wf_cost::estimate::typical_call;
use wf_cost::{Cost, Prices};

use super::caveats;
use super::{Page, Tone, money, words};

const WIDEST_SOURCE: usize = 120;
/// In bytes.
const SHORT_MARK: usize = 10;

pub struct Checked {
    pub path: PathBuf,
    pub report: Report,
}

/// What had been spent by a crash, if each agent was a typical one.
fn spent(finding: &Finding, prices: &Prices) -> Option<Cost> {
    Some(finding.spent.as_ref()?.iter().map(|model| typical_call(model.as_deref(), prices).expected).sum())
}

pub fn write(page: &mut Page, checked: &[Checked], client: ClientVersion, prices: &Prices) {
    for Checked { path, report } in checked {
        let found = report.findings.len();
        let verdict = if found == 0 { "nothing found".into() } else { words::count(found, "finding") };
        let silenced =
            Some(report.silenced.len()).filter(|count| *count > 0).map(|count| format!(", {count} silenced"));
        let explored = if report.gaps.is_empty() { "" } else { ", not fully explored" };
        page.gap();
        page.spans([
            (if found == 0 { Tone::Good } else { Tone::Bad }, &*format!("{}: {verdict}", path.display())),
            (Tone::Plain, &format!("{}{explored} (Claude Code {client})", silenced.unwrap_or_default())),
        ]);
        report.findings.iter().for_each(|finding| write_finding(page, finding, prices));
        if !report.gaps.is_empty() {
            page.gap();
            page.toned(Tone::Warning, "Not fully explored:");
            for Gap { message, place, seed } in &report.gaps {
                let place = place.as_ref().map(|place| format!("{}: ", short(place))).unwrap_or_default();
                page.line(format!(
                    "  {place}{message}{}",
                    seed.map(|seed| format!(" (--seed {seed})")).unwrap_or_default()
                ));
            }
        }
        write_free_prefix(page, &report.free_prefix);
        let uncaught: Vec<_> = report.uncaught.iter().map(short).collect();
        let notes = [
            report.made_up_args.as_ref().map(|args| {
                format!(
                    "args were made up, as {}; --args gives real ones, which finds more",
                    words::shortened(args.text(), 200)
                )
            }),
            (!uncaught.is_empty()).then(|| {
                format!(
                    "agent() throws if its agent never gives structured output, which ends the run at {}",
                    uncaught.join(", ")
                )
            }),
        ];
        let untested =
            client.stand_in().map(|tested| wf_answers::Caveat::ClientUntested { client, tested }.to_string());
        caveats::write_notes(page, &notes.into_iter().flatten().chain(untested).collect::<Vec<_>>());
    }
}

fn short(place: &Place) -> String {
    format!("{}:{}", place.script.file_name(), place.line)
}

fn write_finding(page: &mut Page, finding: &Finding, prices: &Prices) {
    page.gap();
    page.spans([(Tone::Bad, finding.rule.name()), (Tone::Strong, &format!(": {}", finding.message))]);
    write_source(page, finding);
    if let Some(cost) = spent(finding, prices).filter(|cost| cost.total_tokens() > 0) {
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
                format!("call {index} \"{}\" at {}", words::shortened(label, 40), short(place))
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

fn place_json(place: &Place) -> Value {
    json!({ "file": place.file(), "line": place.line, "column": place.column() })
}

fn finding_json(finding: &Finding, prices: &Prices) -> Value {
    let Finding { rule, message, place, related, fix, seed, samples, .. } = finding;
    let related =
        related.iter().map(|(place, part)| json!({ "file": place.file(), "line": place.line, "message": part }));
    json!({
        "rule": rule,
        "file": place.file(),
        "line": place.line,
        "column": place.column(),
        "message": message,
        "snippet": place.source_line(),
        "fix": fix,
        "seed": seed,
        "related": related.collect::<Value>(),
        "samples": samples,
        "spent": finding.spent.as_ref().map(|calls| json!({ "calls": calls.len(), "typical": spent(finding, prices) })),
    })
}

fn reach_json(reach: &ArgReach) -> Value {
    let first_call = match &reach.effect {
        ArgEffect::Reaches { index, label, place } => {
            json!({ "index": index, "label": label, "file": place.file(), "line": place.line })
        }
        ArgEffect::EndsSooner | ArgEffect::None => Value::Null,
    };
    json!({
        "arg": reach.path.under("args"),
        "first_call": first_call,
        "cached": reach.cached,
        "calls": reach.calls,
        "share": reach.cached as f64 / reach.calls.max(1) as f64,
    })
}

pub fn json(checked: &[Checked], client: ClientVersion, prices: &Prices) -> Value {
    let gap =
        |gap: &Gap| json!({ "message": gap.message, "place": gap.place.as_ref().map(place_json), "seed": gap.seed });
    let script = |Checked { path, report }: &Checked| {
        json!({
            "file": path.display().to_string(),
            "runs": report.runs,
            "fully_explored": report.gaps.is_empty(),
            "not_explored": report.gaps.iter().map(gap).collect::<Value>(),
            "free_prefix": report.free_prefix.iter().map(reach_json).collect::<Value>(),
            "made_up_args": report.made_up_args,
            "uncaught": report.uncaught.iter().map(place_json).collect::<Value>(),
        })
    };
    let all = |of: fn(&Report) -> &[Finding]| {
        checked.iter().flat_map(|it| of(&it.report)).map(|it| finding_json(it, prices)).collect::<Value>()
    };
    json!({
        "client": client,
        "findings": all(|report| &report.findings),
        "silenced": all(|report| &report.silenced),
        "scripts": checked.iter().map(script).collect::<Value>(),
    })
}

/// Paths start from `cwd`; GitHub wants them from `root`.
pub fn annotations(checked: &[Checked], cwd: &Path, root: &Path) -> String {
    let mut lines = String::new();
    for Checked { path, report } in checked {
        let mut add = |level, place: Option<&Place>, title: &str, message: &str| {
            let file = cwd.join(place.and_then(|place| place.script.path()).unwrap_or(path));
            let file = &fixture::relative(root, &file).map_or(file, PathBuf::from);
            lines += &format!("{}\n", Annotation { level, file, line: place.map(|place| place.line), title, message });
        };
        for Finding { rule, message, place, fix, .. } in &report.findings {
            add(Level::Error, Some(place), rule.name(), &format!("{message}\n{fix}"));
        }
        report.gaps.iter().for_each(|gap| add(Level::Notice, gap.place.as_ref(), "not fully explored", &gap.message));
    }
    lines
}
