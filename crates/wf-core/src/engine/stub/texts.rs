//! Made-up strings: a word that starts with `stub-`, a value in a known format, or a match for a pattern.

use regex_syntax::hir::{Class, ClassUnicode, Hir, HirKind};
use serde_json::Value;

use super::Maker;
use super::keywords::Sizes;

/// How often `*` and `+` repeat, unless the length has to be another.
const USUAL_REPEATS: u64 = 3;
/// How many other matches are made in search of one with a length that fits.
const MORE_TRIES: usize = 256;
/// So many characters use up as much of the budget as one value does.
const CHARACTERS_A_VALUE: u64 = 100;

impl Maker<'_> {
    pub(super) fn string(&mut self, schema: &Value) -> String {
        let sizes = Sizes::of_string(schema);
        if let Some(pattern) = schema["pattern"].as_str().and_then(|pattern| regex_syntax::parse(pattern).ok()) {
            return self.match_within(&pattern, sizes);
        }
        let word = format!("stub-{:06x}", self.rng.u32(..1 << 24));
        let text = match schema["format"].as_str() {
            Some("date") => "2026-01-01".into(),
            Some("date-time") => "2026-01-01T00:00:00Z".into(),
            Some("time") => "00:00:00Z".into(),
            Some("email") => format!("{word}@example.com"),
            Some("hostname") => format!("{word}.example.com"),
            Some("ipv4") => format!("192.0.2.{}", self.rng.u8(..)),
            Some("ipv6") => format!("2001:db8::{:x}", self.rng.u16(..)),
            Some("uri" | "url") => format!("https://example.com/{word}"),
            Some("uuid") => format!("{:08x}-0000-4000-8000-000000000000", self.rng.u32(..)),
            // A short text keeps the end of the word, which is the part that varies.
            _ => word[word.len().saturating_sub(sizes.nearest(word.len() as u64))..].into(),
        };
        let text = resized(&text, sizes);
        self.budget = self.budget.saturating_sub(text.len() as u64 / CHARACTERS_A_VALUE);
        text
    }

    /// If no match has a length that fits, the length wins.
    fn match_within(&mut self, pattern: &Hir, sizes: Sizes) -> String {
        let usual = sizes.nearest(USUAL_REPEATS) as u32;
        let first = self.matching(pattern, usual);
        if sizes.allows_text(&first) {
            return first;
        }
        for repeats in (0..=usual.min(64)).rev().cycle().take(MORE_TRIES) {
            let other = self.matching(pattern, repeats);
            if sizes.allows_text(&other) {
                return other;
            }
        }
        resized(&first, sizes)
    }

    fn matching(&mut self, pattern: &Hir, repeats: u32) -> String {
        self.budget = self.budget.saturating_sub(1);
        match pattern.kind() {
            _ if self.budget == 0 => String::new(),
            HirKind::Empty | HirKind::Look(_) | HirKind::Class(Class::Bytes(_)) => String::new(),
            HirKind::Literal(literal) => String::from_utf8_lossy(&literal.0).into_owned(),
            HirKind::Class(Class::Unicode(class)) => {
                let first = class.iter().next().map(|range| range.start());
                self.rng.choice(letters_and_digits_in(class)).or(first).map(String::from).unwrap_or_default()
            }
            HirKind::Repetition(repeated) => {
                let count = repeats.min(repeated.max.unwrap_or(u32::MAX)).max(repeated.min).min(self.budget as u32);
                (0..count).map(|_| self.matching(&repeated.sub, 1)).collect()
            }
            HirKind::Capture(group) => self.matching(&group.sub, repeats),
            HirKind::Concat(parts) => parts.iter().map(|part| self.matching(part, repeats)).collect(),
            HirKind::Alternation(choices) => {
                let choice = &choices[self.rng.usize(..choices.len())];
                self.matching(choice, repeats)
            }
        }
    }
}

fn letters_and_digits_in(class: &ClassUnicode) -> Vec<char> {
    // `\d` and `\w` have hundreds of ranges, in order.
    let ascii: Vec<_> = class.iter().take_while(|range| range.start().is_ascii()).collect();
    let is_in_class = |c: &char| ascii.iter().any(|range| (range.start()..=range.end()).contains(c));
    ('a'..='z').chain('A'..='Z').chain('0'..='9').filter(is_in_class).collect()
}

fn resized(text: &str, sizes: Sizes) -> String {
    let len = sizes.nearest(text.chars().count() as u64);
    text.chars().chain(std::iter::repeat('x')).take(len).collect()
}
