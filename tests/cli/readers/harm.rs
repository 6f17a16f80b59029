//! Ways to damage a file of JSON, TOML or JavaScript.

use proptest::prelude::*;
use proptest::sample::{Index, select};

const VALUES: &[&str] = &[
    "null",
    "0",
    "2",
    "-1",
    "1e400",
    "253402207200000",
    "9223372036854775807",
    "18446744073709551615",
    "\"\"",
    "\"1.1\"",
    "\"é😀\"",
    "\"../x\"",
    "\"\\ud83d\"",
    "\"9999-12-30T21:59:59Z\"",
    "[]",
    "{}",
    "true",
];

/// At one place.
#[derive(Clone, Debug)]
pub struct Harm(Index, Kind);

#[derive(Clone, Debug)]
enum Kind {
    Cut,
    Overwrite(Vec<u8>),
    DropLine,
    RepeatLine,
    /// These two mostly keep the syntax valid, so that the harm gets past the parser.
    ReplaceValue(&'static str),
    ChangeDigit(u8),
}

pub fn harms() -> impl Strategy<Value = Vec<Harm>> {
    let kind = prop_oneof![
        1 => Just(Kind::Cut),
        1 => prop::collection::vec(any::<u8>(), 1..4).prop_map(Kind::Overwrite),
        2 => Just(Kind::DropLine),
        1 => Just(Kind::RepeatLine),
        2 => (b'0'..=b'9').prop_map(Kind::ChangeDigit),
        5 => select(VALUES).prop_map(Kind::ReplaceValue),
    ];
    prop::collection::vec((any::<Index>(), kind).prop_map(|(at, kind)| Harm(at, kind)), 1..4)
}

pub fn harmed(bytes: impl Into<Vec<u8>>, harms: &[Harm]) -> Vec<u8> {
    harms.iter().fold(bytes.into(), |bytes, harm| harm.done_to(&bytes))
}

impl Harm {
    pub fn cuts(&self) -> bool {
        matches!(self.1, Kind::Cut)
    }

    fn done_to(&self, bytes: &[u8]) -> Vec<u8> {
        let at = self.0.index(bytes.len() + 1);
        let find = |from: usize, wanted: &[u8]| {
            bytes[from..].iter().position(|byte| wanted.contains(byte)).map_or(bytes.len(), |length| from + length)
        };
        let spliced =
            |from: usize, new: &[u8], to: usize| [&bytes[..from], new, &bytes[to.min(bytes.len())..]].concat();
        let line_start = bytes[..at].iter().rposition(|byte| *byte == b'\n').map_or(0, |end| end + 1);
        let line_end = bytes.len().min(find(at, b"\n") + 1);
        match &self.1 {
            Kind::Cut => bytes[..at].to_vec(),
            Kind::Overwrite(new) => spliced(at, new, at + new.len()),
            Kind::DropLine => spliced(line_start, b"", line_end),
            Kind::RepeatLine => spliced(line_end, b"", line_start),
            Kind::ReplaceValue(value) => {
                let start = bytes.len().min(find(at, b":=") + 1);
                spliced(start, value.as_bytes(), find(start, b",}\n"))
            }
            Kind::ChangeDigit(digit) => {
                let at = find(at, b"0123456789");
                spliced(at, &[*digit], at + 1)
            }
        }
    }
}
