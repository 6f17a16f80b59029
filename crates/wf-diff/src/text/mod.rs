//! Where two texts part, and whether they only look alike.

mod lookalike;

use serde::Serialize;
use similar::DiffOp;

use crate::align::lines::line_edits;
use lookalike::lookalike;
pub use lookalike::{Lookalike, is_invisible};

/// How many characters are kept on each side of a change, and of the change itself.
const CONTEXT: usize = 40;
const MOST_CHANGED: usize = 200;
/// How many characters after the first difference are compared word by word.
const WINDOW: usize = 2000;

/// The first difference between two texts. Its size does not depend on theirs.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct TextChange {
    /// Of the first byte that differs, from 0.
    pub byte_offset: usize,
    /// From 1; the column counts characters.
    pub line: usize,
    /// From 1.
    pub column: usize,
    /// What both have just before the change.
    pub before: String,
    /// Where `before` starts. The change starts with a whole character, so it may start before `byte_offset`.
    pub before_offset: usize,
    /// The old text around there.
    pub was: Excerpt,
    /// The new text around there.
    pub now: Excerpt,
    /// They differ further on too.
    pub differs_later: bool,
    /// Why the two may look the same.
    pub lookalike: Option<Lookalike>,
}

/// One side of a change, with a little of the text around it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Excerpt {
    /// What this text has and the other lacks, or the start of it.
    pub changed: String,
    /// The length of the whole changed part.
    pub changed_bytes: usize,
    /// What follows, unless `changed` was cut.
    pub after: String,
    /// Nothing of the text is left after that.
    pub reaches_end: bool,
    /// The length of the whole text.
    pub total_bytes: usize,
}

impl TextChange {
    /// `None` for equal texts.
    pub fn between(was: &str, now: &str) -> Option<Self> {
        if was == now {
            return None;
        }
        let byte_offset = shared_bytes(was, now);
        let start = now.floor_char_boundary(byte_offset);
        let (shared, was_rest, now_rest) = (&now[..start], &was[start..], &now[start..]);
        let (was_length, now_length) = first_edit(was_rest, now_rest);
        let before = last_chars(shared, CONTEXT);
        Some(Self {
            byte_offset,
            line: shared.matches('\n').count() + 1,
            column: shared.rsplit('\n').next().unwrap_or_default().chars().count() + 1,
            before: before.into(),
            before_offset: start - before.len(),
            was: Excerpt::of(was_rest, was_length, was.len()),
            now: Excerpt::of(now_rest, now_length, now.len()),
            differs_later: was_rest[was_length..] != now_rest[now_length..],
            lookalike: lookalike(was, now, start),
        })
    }
}

impl Excerpt {
    fn of(rest: &str, changed_bytes: usize, total_bytes: usize) -> Self {
        let changed = first_chars(&rest[..changed_bytes], MOST_CHANGED);
        let after = if changed.len() == changed_bytes { first_chars(&rest[changed_bytes..], CONTEXT) } else { "" };
        let reaches_end = changed.len() + after.len() == rest.len();
        Self { changed: changed.into(), changed_bytes, after: after.into(), reaches_end, total_bytes }
    }
}

/// How many bytes both start with.
pub fn shared_bytes(a: &str, b: &str) -> usize {
    a.bytes().zip(b.bytes()).take_while(|(a, b)| a == b).count()
}

/// At most `count` characters from the start.
pub fn first_chars(text: &str, count: usize) -> &str {
    &text[..text.char_indices().nth(count).map_or(text.len(), |(at, _)| at)]
}

/// At most `count` characters from the end.
pub fn last_chars(text: &str, count: usize) -> &str {
    &text[text.char_indices().rev().take(count).last().map_or(text.len(), |(at, _)| at)..]
}

fn without_shared_end<'a>(was: &'a str, now: &'a str) -> (&'a str, &'a str) {
    let shared = was.bytes().rev().zip(now.bytes().rev()).take_while(|(a, b)| a == b).count();
    (&was[..was.ceil_char_boundary(was.len() - shared)], &now[..now.ceil_char_boundary(now.len() - shared)])
}

/// How many bytes of each the first edit takes, for texts that differ at their start.
fn first_edit(was: &str, now: &str) -> (usize, usize) {
    let (was, now) = without_shared_end(was, now);
    let [old, new] = [was, now].map(|text| words(first_chars(text, WINDOW)));
    let length = |words: &[&str]| words.iter().map(|word| word.len()).sum::<usize>();
    // A shared space or comma does not end an edit.
    let resumes = line_edits(&old, &new).into_iter().find(|edit| {
        matches!(edit, DiffOp::Equal { .. }) && edit.old_range().len() >= 2 && length(&old[edit.old_range()]) >= 4
    });
    let (was, now) = resumes.map_or((was, now), |shared| {
        without_shared_end(
            &was[..length(&old[..shared.old_range().start])],
            &now[..length(&new[..shared.new_range().start])],
        )
    });
    (was.len(), now.len())
}

/// Runs of ASCII letters and digits, and every other character alone.
fn words(mut text: &str) -> Vec<&str> {
    let mut words = Vec::new();
    while let Some(first) = text.chars().next() {
        let run = text.find(|c: char| !c.is_ascii_alphanumeric()).unwrap_or(text.len());
        let (word, rest) = text.split_at(run.max(first.len_utf8()));
        words.push(word);
        text = rest;
    }
    words
}

#[cfg(test)]
mod tests {
    use super::*;

    fn change(was: &str, now: &str) -> TextChange {
        TextChange::between(was, now).unwrap()
    }

    #[test]
    fn the_offset_counts_bytes_and_the_column_characters() {
        let change = change("één\ncafé noir", "één\ncafè noir");
        assert_eq!((change.byte_offset, change.line, change.column), (10, 2, 4));
        assert_eq!((&*change.was.changed, &*change.now.changed, &*change.now.after), ("é", "è", " noir"));
    }

    #[test]
    fn only_the_first_of_several_edits_is_shown() {
        let change = change("Write five short lines about red cars.", "Write 5 short lines about blue cars.");
        assert_eq!((&*change.was.changed, &*change.now.changed, change.differs_later), ("five", "5", true));
    }

    #[test]
    fn a_megabyte_gives_a_short_answer() {
        let change = change(&"lorem ".repeat(200_000), &"ipsum,".repeat(200_000));
        assert_eq!((change.now.changed.len(), change.now.changed_bytes), (MOST_CHANGED, 1_200_000));
    }
}
