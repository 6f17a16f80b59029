//! From a byte of a text to its line, for asking many times.

/// Where each line ends.
pub struct Lines(Vec<usize>);

impl Lines {
    /// Finds where each line of `text` starts.
    pub fn of(text: &str) -> Self {
        Self(memchr::memchr_iter(b'\n', text.as_bytes()).collect())
    }

    /// The line, from 1, that holds this byte.
    pub fn at(&self, offset: u32) -> u32 {
        self.0.partition_point(|end| *end < offset as usize) as u32 + 1
    }
}
