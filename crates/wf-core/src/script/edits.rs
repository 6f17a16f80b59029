//! Text to put into a script at given bytes, which leaves the rest of it as it is.

use std::ops::Range;

#[derive(Default)]
pub(super) struct Edits(Vec<(u32, String)>);

impl Edits {
    pub fn insert(&mut self, at: u32, text: impl Into<String>) {
        self.0.push((at, text.into()));
    }

    pub fn last_place(&self) -> Option<u32> {
        self.0.last().map(|(at, _)| *at)
    }

    /// Insertions at one byte keep their order, so that what opens or closes there stays nested.
    pub fn sorted(mut self) -> Self {
        self.0.sort_by_key(|(at, _)| *at);
        self
    }

    /// A part of `text` with the insertions that lie after its first byte and before its end.
    pub fn apply(&self, text: &str, part: Range<u32>) -> String {
        let first = self.0.partition_point(|(at, _)| *at <= part.start);
        let (mut edited, mut copied) = (String::with_capacity(part.len()), part.start as usize);
        for (at, insertion) in self.0[first..].iter().take_while(|(at, _)| *at < part.end) {
            edited.push_str(&text[copied..*at as usize]);
            edited.push_str(insertion);
            copied = *at as usize;
        }
        edited + &text[copied..(part.end as usize).min(text.len())]
    }

    /// The byte of the original that became this byte of the edited text.
    pub fn original(&self, mut offset: usize) -> u32 {
        for (at, insertion) in &self.0 {
            if offset <= *at as usize {
                break;
            }
            offset = offset.saturating_sub(insertion.len()).max(*at as usize);
        }
        offset as u32
    }
}
