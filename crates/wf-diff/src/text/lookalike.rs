//! Whether two texts differ only in ways that a reader would not see.

use serde::Serialize;
use serde_json::Value;
use unicode_normalization::UnicodeNormalization;

use super::last_chars;

/// How many brackets before a difference are tried as the start of the JSON that holds it.
const BRACKETS_TRIED: usize = 500;

/// Two texts that a reader would call the same.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Lookalike {
    /// One has CRLF where the other has LF.
    LineEnds,
    /// Composed against decomposed accents.
    Normalization,
    /// The JSON at the difference has the same values.
    JsonKeyOrder,
    /// The same JSON, spelled otherwise.
    JsonSpelling,
    /// White space at the end.
    TrailingSpace,
    /// Spaces of any kind, and characters without width.
    Spacing,
    /// Curly against straight quotes, and dashes.
    Punctuation,
    /// The new text is the old one XML-escaped.
    XmlEscaped,
    /// One has a character where the other has its XML escape.
    XmlUnescaped,
}

/// Whether a terminal shows nothing, or only a blank, for it.
pub fn is_invisible(c: char) -> bool {
    c.is_whitespace()
        || c.is_control()
        || matches!(c, '\u{AD}' | '\u{34F}' | '\u{61C}' | '\u{180E}' | '\u{200B}'..='\u{200F}' | '\u{202A}'..='\u{202E}')
        || matches!(c, '\u{2060}'..='\u{206F}' | '\u{FE00}'..='\u{FE0F}' | '\u{FEFF}' | '\u{E0000}'..='\u{E01EF}')
}

/// The texts part at byte `start`.
pub(super) fn lookalike(was: &str, now: &str, start: usize) -> Option<Lookalike> {
    // What they share is left out, but for enough to hold a base letter or the start of an entity.
    let from = start - last_chars(&now[..start], 8).len();
    let (a, b) = (&was[from..], &now[from..]);
    let same_without =
        |dropped: fn(char) -> bool| a.chars().filter(|c| !dropped(*c)).eq(b.chars().filter(|c| !dropped(*c)));
    let escapes = |text: &str| text.matches('&').count();
    let kind = if same_without(|c| c == '\r') {
        Lookalike::LineEnds
    } else if a.nfc().eq(b.nfc()) {
        Lookalike::Normalization
    } else if let Some(kind) = same_json_at(was, now, start) {
        kind
    } else if a.trim_end().lines().map(str::trim_end).eq(b.trim_end().lines().map(str::trim_end)) {
        Lookalike::TrailingSpace
    } else if same_without(is_invisible) {
        Lookalike::Spacing
    } else if a.chars().map(straightened).eq(b.chars().map(straightened)) {
        Lookalike::Punctuation
    } else if escapes(a) + escapes(b) > 0 && is_escape_of(b, a) {
        Lookalike::XmlEscaped
    } else if escapes(a) > 0 && is_escape_of(a, b) {
        Lookalike::XmlUnescaped
    } else {
        return None;
    };
    Some(kind)
}

fn straightened(c: char) -> char {
    match c {
        '‘' | '’' | '‚' | '′' => '\'',
        '“' | '”' | '„' | '″' => '"',
        '\u{2010}'..='\u{2015}' | '\u{2212}' => '-',
        _ => c,
    }
}

/// Only the part of a prompt that came from the args is escaped, so each character may be or not.
fn is_escape_of(mut escaped: &str, plain: &str) -> bool {
    const ENTITIES: [(char, &str); 7] = [
        ('&', "&amp;"),
        ('<', "&lt;"),
        ('>', "&gt;"),
        ('"', "&quot;"),
        ('\'', "&apos;"),
        ('\'', "&#39;"),
        ('\'', "&#x27;"),
    ];
    for (at, c) in plain.char_indices() {
        let is_new = |entity: &str| !plain[at..].starts_with(entity) || escaped.starts_with("&amp;amp;");
        let mut entities = ENTITIES.iter().filter(|(of, entity)| *of == c && is_new(entity));
        let Some(rest) = entities.find_map(|(_, entity)| escaped.strip_prefix(entity)).or(escaped.strip_prefix(c))
        else {
            return false;
        };
        escaped = rest;
    }
    escaped.is_empty()
}

/// Looks at the innermost JSON object or array that holds the difference in both texts.
fn same_json_at(was: &str, now: &str, start: usize) -> Option<Lookalike> {
    let value_at = |text: &str, from: usize| {
        let mut values = serde_json::Deserializer::from_str(&text[from..]).into_iter::<Value>();
        values.next()?.ok().filter(|_| from + values.byte_offset() > start)
    };
    let mut brackets = now[..start].rmatch_indices(['{', '[']).take(BRACKETS_TRIED);
    let (old, new) = brackets.find_map(|(from, _)| Some((value_at(was, from)?, value_at(now, from)?)))?;
    let [old_text, new_text] = [&old, &new].map(Value::to_string);
    (old == new).then_some(if old_text == new_text { Lookalike::JsonSpelling } else { Lookalike::JsonKeyOrder })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::text::TextChange;

    #[test]
    fn lookalikes_are_named() {
        for (was, now, kind) in [
            ("a\nb", "a\r\nb", Some(Lookalike::LineEnds)),
            ("caf\u{e9}", "cafe\u{301}", Some(Lookalike::Normalization)),
            (r#"Use [x] {"a":[1],"b":2,"c":3}."#, r#"Use [x] {"a":[1],"c":3,"b":2}."#, Some(Lookalike::JsonKeyOrder)),
            (r#"{"a":1}"#, r#"{ "a": 1 }"#, Some(Lookalike::JsonSpelling)),
            (r#"{"a":1,"b":2}"#, r#"{"b":1,"a":2}"#, None),
            ("a\nb", "a \nb\n", Some(Lookalike::TrailingSpace)),
            ("a b", "a\u{a0}\u{200b}b", Some(Lookalike::Spacing)),
            ("it's", "it’s", Some(Lookalike::Punctuation)),
            ("<p>R&D <b></p>", "<p>R&amp;D &lt;b&gt;</p>", Some(Lookalike::XmlEscaped)),
            ("&amp;", "&amp;amp;", Some(Lookalike::XmlEscaped)),
            ("a &lt; b", "a < b", Some(Lookalike::XmlUnescaped)),
            ("R&D", "R&E", None),
        ] {
            assert_eq!(TextChange::between(was, now).unwrap().lookalike, kind, "{was} against {now}");
        }
    }
}
