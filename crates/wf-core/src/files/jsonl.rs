//! Finding a few lines in a file of JSON lines that may be far too large to hold or to parse.

use std::cell::Cell;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::ops::ControlFlow;
use std::path::Path;

use encoding_rs_io::DecodeReaderBytesBuilder;
use memchr::{memchr, memrchr};
use serde::Deserialize;
use serde_json::value::RawValue;

use super::Damage;
use crate::{Error, Result};

const FIRST_READ: usize = 16 << 10;
const LARGEST_READ: usize = 256 << 10;

/// Whole lines of a file.
pub struct Block<'a> {
    /// With their line ends.
    pub bytes: &'a [u8],
    /// Of the first byte, in the file's text.
    pub offset: u64,
}

/// One line, without its end.
pub struct Line<'a> {
    /// Its text.
    pub bytes: &'a [u8],
    /// Of its first byte, in the file's text.
    pub offset: u64,
    /// It has no line end, so it may still be being written.
    pub(crate) is_unfinished: bool,
}

impl<'a> Block<'a> {
    /// The line that holds the byte at `at`.
    pub(crate) fn line_at(&self, at: usize) -> Line<'a> {
        let start = memrchr(b'\n', &self.bytes[..at]).map_or(0, |end| end + 1);
        let end = memchr(b'\n', &self.bytes[at..]).map(|length| at + length);
        let bytes = &self.bytes[start..end.unwrap_or(self.bytes.len())];
        Line { bytes, offset: self.offset + start as u64, is_unfinished: end.is_none() }
    }

    /// Each line that holds one of the needles, once, in order.
    pub(crate) fn lines_with(&self, needles: &[memchr::memmem::Finder<'_>]) -> Vec<Line<'a>> {
        let mut lines = Vec::new();
        for needle in needles {
            let mut from = 0;
            while let Some(found) = self.bytes.get(from..).and_then(|rest| needle.find(rest)) {
                let line = lines.push_mut(self.line_at(from + found));
                from = (line.offset - self.offset) as usize + line.bytes.len() + 1;
            }
        }
        lines.sort_by_key(|line| line.offset);
        lines.dedup_by_key(|line| line.offset);
        lines
    }
}

thread_local! {
    /// Kept from one file to the next: growing and clearing a new one costs a third as much as filling it.
    static SPARE_BUFFER: Cell<Vec<u8>> = const { Cell::new(Vec::new()) };
}

/// Reads a file from its start, in blocks of whole lines, until `visit` breaks.
pub fn scan(path: &Path, visit: impl FnMut(Block<'_>) -> ControlFlow<()>) -> Result<()> {
    scan_from(path, 0, visit)
}

/// The same from a byte further in, where the first line may be only the end of one.
pub(crate) fn scan_from(path: &Path, start: u64, visit: impl FnMut(Block<'_>) -> ControlFlow<()>) -> Result<()> {
    let mut buffer = SPARE_BUFFER.take();
    let scanned = super::open(path).and_then(|mut file| {
        if start > 0 {
            file.seek(SeekFrom::Start(start))?;
        }
        scan_through(&mut buffer, file, visit)
    });
    if buffer.len() <= 4 * LARGEST_READ {
        SPARE_BUFFER.set(buffer);
    }
    scanned.map_err(Error::reading(path))
}

fn scan_through(
    buffer: &mut Vec<u8>,
    file: File,
    mut visit: impl FnMut(Block<'_>) -> ControlFlow<()>,
) -> io::Result<()> {
    let mut file = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(file);
    // The first read is short, since some readers want only the first rows.
    let (mut wanted, mut filled, mut offset) = (FIRST_READ, 0, 0);
    loop {
        if buffer.len() < filled + wanted {
            buffer.resize(filled + wanted, 0);
        }
        let read = file.read(&mut buffer[filled..filled + wanted])?;
        let whole = if read == 0 {
            filled
        } else {
            memrchr(b'\n', &buffer[filled..filled + read]).map_or(0, |end| filled + end + 1)
        };
        filled += read;
        if (whole > 0 && visit(Block { bytes: &buffer[..whole], offset }).is_break()) || read == 0 {
            return Ok(());
        }
        if whole > 0 {
            buffer.copy_within(whole..filled, 0);
            (filled, offset) = (filled - whole, offset + whole as u64);
        }
        if read == wanted {
            wanted = LARGEST_READ;
        }
    }
}

/// A part of a row, if it has this shape. Other rows use the same fields for other things.
pub(super) fn part<'a, T: Deserialize<'a>>(raw: Option<&'a RawValue>) -> Option<T> {
    serde_json::from_str(raw?.get()).ok()
}

/// For the line that starts at `offset`. Its number costs a pass over the file.
pub(super) fn damage_at(path: &Path, offset: u64, error: &serde_json::Error) -> Result<Damage> {
    let mut line = 1;
    scan(path, |block| {
        let before = block.bytes.len().min((offset - block.offset) as usize);
        line += memchr::memchr_iter(b'\n', &block.bytes[..before]).count();
        if before < block.bytes.len() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    })?;
    Ok(Damage::new(path, line, error))
}

#[test]
fn an_empty_needle_finds_each_line_once() {
    let lines = Block { bytes: b"a\n\nb", offset: 7 }.lines_with(&[memchr::memmem::Finder::new("")]);
    assert_eq!(lines.iter().map(|line| line.offset).collect::<Vec<_>>(), [7, 9, 10]);
}
