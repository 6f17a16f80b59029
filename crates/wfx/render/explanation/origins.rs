//! Where a difference came from, in plain words.

use wf_core::Json;
use wf_diff::Miss;
use wf_diff::explain::{Detail, Origin, ScriptEdit};
use wf_diff::json::{ChangeKind, ValueChange};
use wf_diff::text::{TextChange, last_chars};

use super::{bytes, causes, title};
use crate::render::{Page, Tone, words};

const MOST_ORIGINS: usize = 3;
/// Of each side of a script edit.
const MOST_LINES: usize = 2;
const LINE_WIDTH: usize = 92;

pub fn write(page: &mut Page, miss: &Miss) {
    for origin in miss.origins.iter().take(MOST_ORIGINS) {
        sentences(origin, miss).iter().for_each(|sentence| page.line(format!("  {sentence}")));
        match origin {
            Origin::Script(edit) => script_edit(page, edit),
            Origin::Result { because: Some(because), .. } => write_root(page, because),
            _ => {}
        }
    }
    if miss.origins.len() > MOST_ORIGINS {
        page.line(format!("  And from {} more, which --json lists.", miss.origins.len() - MOST_ORIGINS));
    }
}

/// The start of a chain of calls that each quote the one before.
fn write_root(page: &mut Page, mut miss: &Miss) {
    let mut between = 0;
    while let [Origin::Result { because: Some(because), .. }, ..] = &miss.origins[..] {
        (miss, between) = (because, between + 1);
    }
    let through =
        if between > 0 { format!(", through {},", words::count(between, "other call")) } else { String::new() };
    page.line(format!("  That goes back{through} to {}: {}.", title(&miss.call), causes::headline(miss)));
    write(page, miss);
}

pub fn sentences(origin: &Origin, miss: &Miss) -> Vec<String> {
    let since = miss.earlier_launch.map(|launch| format!(" since launch {launch}")).unwrap_or_default();
    let sentence = match origin {
        Origin::Args(change) => format!("From the args{since}: {}.", value_change("args", change)),
        Origin::Script(edit) => format!("From an edit{since} at {}:{}.", edit.file, edit.line),
        Origin::Result { call, had_result, is_stand_in, because } => {
            let how = match (had_result, is_stand_in, because) {
                (false, ..) => "which had no result before",
                (_, true, _) => "which runs again",
                (_, _, Some(_)) => "whose own input changed",
                _ => "which ended differently on the same input",
            };
            format!("From the result of {}, {how}.", title(call))
        }
        Origin::Client { was, now } => {
            format!("From the change of Claude Code {was} to {now}, under which the script runs differently.")
        }
        Origin::Race { lost_order } => {
            let what = if matches!(miss.detail, Detail::Prompt { .. }) { "this prompt" } else { "the order of calls" };
            let race = format!("From a race, not an edit: {what} depends on the order in which results arrive.");
            let kept =
                "Claude Code keeps the first launch's order only while script and args are exactly that launch's.";
            return [race].into_iter().chain(lost_order.then(|| kept.into())).collect();
        }
        Origin::Budget { place } => {
            format!("Probably from the budget, read at {place}: cached calls spend nothing, so it differs on a resume.")
        }
        Origin::LostScript => {
            "Probably from an edit to the script. No file holds both versions, so wfx cannot show the line.".into()
        }
    };
    vec![sentence]
}

/// Those that can be put back, such as `args.post and workflow.js:9`.
pub fn names(origins: &[Origin]) -> String {
    let name = |origin: &Origin| match origin {
        Origin::Args(change) => Some(words::shortened(&change.path.under("args"), 50)),
        Origin::Script(edit) => Some(format!("{}:{}", edit.file, edit.line)),
        Origin::Client { .. } => Some("the client".into()),
        _ => None,
    };
    let names: Vec<String> = origins.iter().filter_map(name).collect();
    if names.len() > MOST_ORIGINS { format!("those {} inputs", names.len()) } else { words::listed(&names) }
}

/// Such as `args.tone was "plain" and is "warm"`.
pub fn value_change(root: &str, change: &ValueChange) -> String {
    let path = words::shortened(&change.path.under(root), 70);
    let shown = |value: &Option<Json>| bytes::visible(&words::shortened(value.as_ref().map_or("", Json::text), 36));
    let is_long = |value: &Option<Json>| value.as_ref().is_some_and(|value| value.text().chars().nth(36).is_some());
    let (was, now) = (shown(&change.was), shown(&change.now));
    match (change.kind, change.in_text()) {
        (ChangeKind::Added, _) => format!("{path} was not given, and is {now}"),
        (ChangeKind::Removed, _) => format!("{path} was {was}, and is left out"),
        (ChangeKind::KeyOrder, _) => format!("{path} has the same keys in another order"),
        (ChangeKind::BecameString, _) => format!("{path} arrived as a string of JSON, which the script gets unparsed"),
        (ChangeKind::WasString, _) => format!("{path} had arrived as a string of JSON, which the script got unparsed"),
        (_, Some(text)) if text.lookalike.is_some() || is_long(&change.was) || is_long(&change.now) => {
            format!("{path} changed at its byte {}", text.byte_offset)
        }
        _ => format!("{path} was {was}, and is {now}"),
    }
}

/// The old lines, then the new ones. Long lines are shown from just before where they part.
pub fn script_edit(page: &mut Page, edit: &ScriptEdit) {
    let change = TextChange::between(edit.was.trim_start(), edit.now.trim_start()).filter(|change| change.line == 1);
    let width = LINE_WIDTH.min(page.width().saturating_sub(8));
    let out_of_sight = change.filter(|it| it.column > width - width / 4);
    let skipped =
        out_of_sight.map_or(0, |it| it.before_offset + it.before.len() - last_chars(&it.before, width / 3).len());
    for (sign, tone, text) in [("-", Tone::Bad, &edit.was), ("+", Tone::Good, &edit.now)] {
        for (offset, line) in text.trim_start()[skipped..].lines().take(MOST_LINES).enumerate() {
            let cut = if offset == 0 && skipped > 0 { "…" } else { "" };
            let line = bytes::visible(&words::shortened(line.trim_start(), LINE_WIDTH));
            page.clipped([(tone, &*format!("    {sign} ")), (Tone::Plain, cut), (Tone::Plain, &line)]);
        }
        let more = text.trim_start().lines().count().saturating_sub(MOST_LINES);
        if more > 0 {
            page.toned(Tone::Faint, format!("    {sign} and {}", words::count(more, "more line")));
        }
    }
}
