//! Two texts around their first difference, with nothing invisible left so.

use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};
use wf_diff::text::{Excerpt, Lookalike, TextChange, first_chars, is_invisible, last_chars};

use super::ByteOptions;
use crate::render::{Page, Tone, words};

/// In characters.
const BEFORE: usize = 32;
const CHANGED: usize = 40;
const AFTER: usize = 20;
const MOST_NAMED: usize = 3;
const HEX_BEFORE: usize = 6;
const HEX_ROW: usize = 20;
/// The columns that `was` and `now` take.
const MARGIN: usize = 7;

pub fn write(page: &mut Page, change: &TextChange, options: ByteOptions) {
    let fits = |shown: &&str| MARGIN + visible(shown).width() < page.width().midpoint(MARGIN);
    let shown = (0..=BEFORE).rev().map(|length| last_chars(&change.before, length)).find(fits).unwrap_or_default();
    let cut = if change.before_offset > 0 || shown.len() < change.before.len() { "…" } else { "" };
    let before = format!("{cut}{}", visible(shown));
    for (name, tone, text) in [("  was  ", Tone::Bad, &change.was), ("  now  ", Tone::Good, &change.now)] {
        let changed = first_chars(&text.changed, CHANGED);
        let after = if changed.len() == text.changed.len() { first_chars(&text.after, AFTER) } else { "" };
        let is_whole = text.reaches_end && changed.len() + after.len() == text.changed.len() + text.after.len();
        let after = format!("{}{}", visible(after), if is_whole { "" } else { "…" });
        page.clipped([(Tone::Faint, name), (Tone::Plain, &before), (tone, &marked(changed)), (Tone::Plain, &after)]);
    }
    let (column, summary) = (MARGIN + before.width(), summary(change));
    if summary.iter().all(|line| column + 2 + line.width() <= page.width()) {
        for (offset, line) in summary.iter().enumerate() {
            page.line(format!("{:column$}{} {line}", "", if offset == 0 { '^' } else { ' ' }));
        }
    } else {
        page.line(format!("{:column$}^", ""));
        summary.iter().for_each(|line| page.line(format!("{:MARGIN$}{line}", "")));
    }
    if options.hex {
        write_hex(page, change);
    }
    match change.lookalike {
        Some(kind) => page.line(format!("  {}", lookalike(kind))),
        None if change.differs_later => page.line("  The prompts differ further on too."),
        None => {}
    }
}

fn write_hex(page: &mut Page, change: &TextChange) {
    let (at, from) = (change.byte_offset - change.before_offset, change.before_offset);
    let room = page.width().saturating_sub(MARGIN + format!("byte {}:", change.byte_offset).len());
    let length = HEX_ROW.min(room / 3).max(1);
    let skipped = at.saturating_sub(HEX_BEFORE.min(length / 3));
    let row = |text: &Excerpt| {
        let bytes = change.before.bytes().chain(text.changed.bytes()).chain(text.after.bytes());
        bytes.skip(skipped).take(length).map(|byte| format!(" {byte:02x}")).collect::<String>()
    };
    let offset = format!("byte {}:", from + skipped);
    for (name, text) in [("  was  ", &change.was), ("  now  ", &change.now)] {
        page.verbatim([(Tone::Faint, name), (Tone::Faint, &offset), (Tone::Plain, &row(text))]);
    }
    page.line(format!("        {}^^", " ".repeat(offset.len() + 3 * (at - skipped))));
}

/// What changed, in a line or two.
pub fn summary(change: &TextChange) -> Vec<String> {
    match (described(&change.was), described(&change.now)) {
        // Which bytes came or went would only mislead.
        _ if change.lookalike == Some(Lookalike::JsonKeyOrder) => vec!["another key comes first".into()],
        (None, None) => Vec::new(),
        (None, Some(now)) => vec![format!("{now} added")],
        (Some(was), None) => vec![format!("{was} removed")],
        (Some(was), Some(now)) if was.len() + now.len() < 50 => vec![format!("{was} became {now}")],
        (Some(was), Some(now)) => vec![format!("was {was}"), format!("now {now}")],
    }
}

/// By code point if it is short and could be misread, else quoted or counted.
fn described(text: &Excerpt) -> Option<String> {
    let (changed, length) = (&*text.changed, text.changed.chars().count());
    let named = |chars: &mut dyn Iterator<Item = char>| chars.take(MOST_NAMED).map(name).collect::<Vec<_>>().join(", ");
    if length == 0 {
        return None;
    }
    if length <= MOST_NAMED && (!changed.is_ascii() || changed.chars().all(|c| !c.is_alphanumeric())) {
        return Some(named(&mut changed.chars()));
    }
    let whole =
        if length <= 24 { format!("\"{}\"", marked(changed)) } else { words::count(text.changed_bytes, "byte") };
    let mut hidden: Vec<char> = changed.chars().filter(|c| is_invisible(*c) && !" \n".contains(*c)).collect();
    hidden.dedup();
    Some(if hidden.is_empty() { whole } else { format!("{whole} with {}", named(&mut hidden.into_iter())) })
}

fn name(c: char) -> String {
    // Unicode gives control characters no names of their own.
    let name = match c {
        '\t' => Some("TAB".into()),
        '\n' => Some("LINE FEED".into()),
        '\r' => Some("CARRIAGE RETURN".into()),
        '\u{1b}' => Some("ESCAPE".into()),
        _ => unicode_names2::name(c).map(|name| name.to_string()),
    };
    format!("U+{:04X}{}", u32::from(c), name.map(|name| format!(" {name}")).unwrap_or_default())
}

/// On one line, with a sign for each character that would not show.
pub fn visible(text: &str) -> String {
    let sign = |c: char| match c {
        '\0'..' ' => char::from_u32(0x2400 + u32::from(c)).unwrap_or(c).to_string(),
        _ if c != ' ' && is_invisible(c) => format!("<U+{:04X}>", u32::from(c)),
        _ => c.to_string(),
    };
    text.chars().map(sign).collect()
}

/// The same for changed text, where spaces at the edges and accents of their own matter too.
fn marked(text: &str) -> String {
    let inner = text.trim_matches(' ');
    let leading = text.len() - text.trim_start_matches(' ').len();
    let trailing = text.len() - leading - inner.len();
    let apart = |c: char| (c.width() == Some(0) && !is_invisible(c)).then_some('◌').into_iter().chain([c]);
    ["␠".repeat(leading), visible(&inner.chars().flat_map(apart).collect::<String>()), "␠".repeat(trailing)].concat()
}

pub fn lookalike(kind: Lookalike) -> &'static str {
    match kind {
        Lookalike::LineEnds => "The two differ only in line ends: CRLF against LF.",
        Lookalike::Normalization => {
            "The two read the same, and differ only in Unicode form: composed against decomposed accents."
        }
        Lookalike::JsonKeyOrder => "The JSON here is equal, and only its keys are in another order.",
        Lookalike::JsonSpelling => "The JSON here is equal, and differs only in spacing or escapes.",
        Lookalike::TrailingSpace => "The two differ only in trailing whitespace.",
        Lookalike::Spacing => "The two differ only in spaces or invisible characters.",
        Lookalike::Punctuation => "The two differ only in curly against straight quotes, or in dashes.",
        Lookalike::XmlEscaped => {
            "The new text is the old one XML-escaped, as args are when copied from a task notification."
        }
        Lookalike::XmlUnescaped => {
            "The old text is the new one XML-escaped, as args are when copied from a task notification."
        }
    }
}
