//! Everything that differs between two sides, as text.

use wf_answers::Diff;
use wf_core::Json;
use wf_diff::Difference;
use wf_diff::difference::ChangedResult;
use wf_diff::explain::CallRef;
use wf_diff::text::shared_bytes;

use super::explanation::{self, ByteOptions, title};
use super::{Page, Tone, caveats, words};

/// Of each list, unless all are asked for.
const MOST_LISTED: usize = 3;

pub fn write(page: &mut Page, diff: &Diff, all: bool, options: ByteOptions) {
    caveats::write_warning(page, &diff.caveats);
    write_difference(page, diff, all, options);
    caveats::write_notes(page, &diff.caveats.notes);
}

fn write_difference(page: &mut Page, diff: &Diff, all: bool, options: ByteOptions) {
    let Diff { a, b, difference, .. } = diff;
    let Difference { same_key, same_input, .. } = difference;
    if diff.verdict == wf_answers::Verdict::CannotTell {
        return page.toned(Tone::Warning, format!("wfx cannot tell whether {a} and {b} differ."));
    }
    if difference.is_empty() {
        return page.toned(
            Tone::Strong,
            format!("{a} and {b} do not differ: {}, key for key.", words::count(*same_key, "call")),
        );
    }
    match &difference.first_miss {
        Some(miss) => {
            page.toned(Tone::Strong, format!("{b} parts from {a} at call {}.", miss.call.index));
            explanation::write_miss(page, "First miss", miss, options);
            explanation::write_later_changes(page, &difference.later_changes);
        }
        None if diff.is_partial || diff.caveats.unverified.is_some() => {
            page.toned(
                Tone::Warning,
                format!("{b} differs from {a}, and wfx cannot tell whether all its calls are the same."),
            );
        }
        None => page.toned(Tone::Strong, format!("{b} differs from {a}, but makes no call that it lacks.")),
    }
    page.gap();
    page.line(format!(
        "{} with the same key, {same_input} with the same input under another key.",
        words::count(*same_key, "call")
    ));

    let most = if all { usize::MAX } else { MOST_LISTED };
    let call = |page: &mut Page, call: &CallRef| page.line(format!("  {}", title(call)));
    list(page, "Added calls", &difference.added, most, call);
    list(page, "Removed calls", &difference.removed, most, call);
    let (following, changed): (Vec<_>, Vec<_>) = difference.changed.iter().partition(|it| it.follows);
    list(page, "Changed calls", &changed, most, |page, it| {
        page.line(format!("  {}: {}", title(&it.call), explanation::causes::name(it.cause, it.byte_offset)));
    });
    list(page, "Calls changed only through earlier results", &following, most, |page, it| call(page, &it.call));
    list(page, "Changed results", &difference.changed_results, most, |page, it| page.line(result_line(it)));
    list(page, "Args", &difference.args, most, |page, it| {
        page.line(format!("  {}", explanation::value_change("args", it)))
    });
    list(page, "Script edits", difference.script.as_deref().unwrap_or_default(), most, |page, edit| {
        page.line(format!("  {}:{}", edit.file, edit.line));
        explanation::script_edit(page, edit);
    });
    list(page, "Return value", &difference.returned, most, |page, it| {
        page.line(format!("  {}", explanation::value_change("result", it)))
    });
    if let Some([was, now]) = difference.clients {
        page.gap();
        page.line(format!("Claude Code was {was}, and is {now}."));
    }
    if difference.script.is_none() {
        page.gap();
        page.line("The scripts are not compared, because no file holds both.");
    }
}

fn list<T>(page: &mut Page, heading: &str, items: &[T], most: usize, write: impl Fn(&mut Page, &T)) {
    if items.is_empty() {
        return;
    }
    page.gap();
    page.toned(Tone::Strong, format!("{heading} ({})", items.len()));
    items.iter().take(most).for_each(|item| write(page, item));
    if items.len() > most {
        page.toned(Tone::Faint, format!("  and {} more, which --all lists", items.len() - most));
    }
}

fn result_line(result: &ChangedResult) -> String {
    let [was, now] = [&result.was, &result.now].map(|result| result.as_ref().map_or("no result", Json::text));
    // Long results are shown from just before where they part.
    let shared = shared_bytes(was, now);
    let from = if shared > 20 { was.floor_char_boundary(shared - 10) } else { 0 };
    let [was, now] =
        [was, now].map(|text| format!("{}{}", if from > 0 { "…" } else { "" }, words::shortened(&text[from..], 30)));
    format!(
        "  {}: was {was}, is {now}{}",
        title(&result.call),
        if result.same_input { ", on the same input" } else { "" }
    )
}
