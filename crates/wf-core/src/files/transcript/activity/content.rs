//! What a file held, small enough to keep.

use serde::{Deserialize, Serialize};

/// Stands for a text, to tell whether another is the same.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Digest(u64);

impl Digest {
    /// The digest of `text`.
    pub fn of(text: &str) -> Self {
        Self::of_lines([text])
    }

    fn of_lines<'a>(lines: impl IntoIterator<Item = &'a str>) -> Self {
        let mut hasher = blake3::Hasher::new();
        for line in lines {
            hasher.update(line.trim_end_matches('\r').as_bytes()).update(b"\n");
        }
        Self(u64::from_le_bytes(*hasher.finalize().as_bytes().first_chunk().expect("a hash has 32 bytes")))
    }
}

/// What a transcript shows of a file. Agents are not shown line ends, so those do not count.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Content {
    /// Nothing.
    Unknown,
    /// That there was no such file.
    Absent,
    /// All of it.
    Whole(Digest),
    /// Some of its lines.
    Lines {
        /// How many lines came before them.
        skipped: usize,
        /// The most that were asked for.
        limit: usize,
        /// Of those that were shown.
        digest: Digest,
    },
}

impl Content {
    /// For a file that holds `text`.
    pub fn whole(text: &str) -> Self {
        Self::Whole(Digest::of_lines(lines_of(text)))
    }

    /// From what the Read tool gave: each line after its number and a tab or an arrow, and perhaps a notice.
    pub(super) fn shown(output: &str, limit: Option<usize>) -> Self {
        const DEFAULT_LIMIT: usize = 2000;
        fn numbered(line: &str) -> Option<(usize, &str)> {
            let (number, text) = line.split_once(['\t', '→'])?;
            Some((number.trim_start().parse().ok()?, text))
        }

        let lines: Vec<_> = output.split('\n').map_while(numbered).collect();
        let Some((first, _)) = lines.first() else { return Self::Unknown };
        let digest = Digest::of_lines(lines.iter().map(|(_, text)| *text));
        let (skipped, limit) = (first.saturating_sub(1), limit.unwrap_or(DEFAULT_LIMIT.max(lines.len())));
        if skipped == 0 && lines.len() < limit { Self::Whole(digest) } else { Self::Lines { skipped, limit, digest } }
    }

    /// Whether a file that holds `text`, or none, is known to be the same.
    pub fn matches(&self, text: Option<&str>) -> bool {
        match (*self, text) {
            (Self::Absent, None) => true,
            (Self::Whole(_), Some(text)) => *self == Self::whole(text),
            (Self::Lines { skipped, limit, digest }, Some(text)) => {
                digest == Digest::of_lines(lines_of(text).skip(skipped).take(limit))
            }
            _ => false,
        }
    }

    /// Whether it tells everything about the file.
    pub fn is_complete(&self) -> bool {
        matches!(self, Self::Absent | Self::Whole(_))
    }
}

fn lines_of(text: &str) -> impl Iterator<Item = &str> {
    text.trim_start_matches('\u{feff}').split('\n')
}
