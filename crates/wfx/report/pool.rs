//! Texts, with what they repeat of each other stored once.
//!
//! Prompts share their instructions, and quote earlier results as text or as JSON. So texts are cut into pieces at
//! line ends, quotes and sentence ends, and a piece that an earlier text had is only pointed at. Nothing is
//! compressed, so that whoever shares a page can search it for what it holds.

use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};

use serde::Serialize;

/// A shorter piece takes less room than a pointer to it does.
const WORTH_POINTING_AT: usize = 24;

#[derive(Default, Serialize)]
pub struct Pool {
    pool: String,
    /// Each is made of parts of the pool: a start, a length, a start, a length and so on, in JavaScript's units.
    texts: Vec<Vec<usize>>,
    #[serde(skip)]
    end: Position,
    /// By its hash, where a piece first stood.
    #[serde(skip)]
    pieces: HashMap<u64, Position>,
    #[serde(skip)]
    hasher: RandomState,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
struct Position {
    bytes: usize,
    utf16: usize,
}

impl Pool {
    /// Gives the text's offset.
    pub fn add(&mut self, text: &str) -> usize {
        let (mut parts, mut new_pieces) = (Vec::new(), Vec::new());
        let mut part_end: Option<Position> = None;
        for piece in pieces_of(text) {
            let length = if piece.is_ascii() { piece.len() } else { piece.encode_utf16().count() };
            let past = |start: Position| Position { bytes: start.bytes + piece.len(), utf16: start.utf16 + length };
            let holds_piece = |at: &Position| self.pool[at.bytes..].starts_with(piece);
            let hash = || (piece.len() >= WORTH_POINTING_AT).then(|| self.hasher.hash_one(piece));
            let known = part_end.filter(holds_piece).or_else(|| self.pieces.get(&hash()?).copied().filter(holds_piece));
            let start = known.unwrap_or(self.end);
            if known.is_none() {
                new_pieces.extend(hash().map(|hash| (hash, start)));
                self.pool += piece;
                self.end = past(start);
            }
            match parts.last_mut() {
                Some(part_length) if part_end == Some(start) => *part_length += length,
                _ => parts.extend([start.utf16, length]),
            }
            part_end = Some(past(start));
        }
        // Only now, so that a text stays in one part for others to point at, however it repeats itself.
        for (hash, start) in new_pieces {
            self.pieces.entry(hash).or_insert(start);
        }
        self.texts.push(parts);
        self.texts.len() - 1
    }
}

/// A quote or a line end, escaped or not, is a piece of its own.
fn pieces_of(text: &str) -> impl Iterator<Item = &str> {
    let mut rest = text;
    std::iter::from_fn(move || {
        let length = match rest.as_bytes() {
            [] => return None,
            [b'\\', b'n' | b'"', ..] => 2,
            [b'\\' | b'\n' | b'"', ..] => 1,
            bytes => {
                let is_mark = |at: &usize| matches!(bytes[*at], b'\\' | b'\n' | b'"') || bytes[..*at].ends_with(b". ");
                (1..bytes.len()).find(is_mark).unwrap_or(bytes.len())
            }
        };
        let piece;
        (piece, rest) = rest.split_at(length);
        Some(piece)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn text_at(pool: &Pool, offset: usize) -> String {
        let units: Vec<u16> = pool.pool.encode_utf16().collect();
        let parts = pool.texts[offset].chunks(2).flat_map(|part| &units[part[0]..part[0] + part[1]]);
        String::from_utf16(&parts.copied().collect::<Vec<_>>()).unwrap()
    }

    proptest::proptest! {
        #[test]
        fn every_text_comes_back_as_it_was(
            texts in proptest::collection::vec(r#"(A sentence that is long enough|😀 and another that is, é|\. |\n|\\n|\\|"|x){0,12}"#, 0..6)
        ) {
            let mut pool = Pool::default();
            let offsets: Vec<usize> = texts.iter().map(|text| pool.add(text)).collect();
            let back: Vec<String> = offsets.into_iter().map(|offset| text_at(&pool, offset)).collect();
            assert_eq!(back, texts);
        }
    }

    #[test]
    fn shared_instructions_and_a_result_that_is_quoted_as_json_are_stored_once() {
        let (rules, result) = (
            "Keep to the rules of the house. ".repeat(100),
            "The first finding, which is a long one\nAnd the second, which is no shorter",
        );
        let mut pool = Pool::default();
        pool.add(&format!("{rules}Review a.rs."));
        pool.add(result);
        let before = pool.pool.len();
        let last = pool.add(&format!("{rules}Check {}", serde_json::json!(result)));
        assert_eq!((&pool.pool[before..], pool.texts[last][1]), ("Check \"\\n\"", rules.len()));
    }
}
