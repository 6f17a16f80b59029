//! How alike two prompts are, at a cost that does not grow with their length.

use std::hash::BuildHasher;

use rustc_hash::FxBuildHasher;
use wf_core::{Call, CallIndex, Trace};

/// How many bytes are read at each end of a prompt.
const SAMPLE: usize = 512;

pub(super) struct Likeness<'t> {
    old: Words<'t>,
    new: Words<'t>,
}

/// By call: the sorted hashes of its prompt's words, made on first use.
struct Words<'t> {
    calls: &'t [Call],
    hashes: Vec<Option<Vec<u64>>>,
}

impl<'t> Likeness<'t> {
    pub fn new(old: &'t Trace, new: &'t Trace) -> Self {
        let words = |trace: &'t Trace| Words { calls: &trace.calls, hashes: vec![None; trace.calls.len()] };
        Self { old: words(old), new: words(new) }
    }

    /// The share of words in common, from 0 to 1.
    pub fn between(&mut self, old: CallIndex, new: CallIndex) -> f32 {
        let (old, new) = (self.old.of(old), self.new.of(new));
        let shared = old.iter().filter(|word| new.binary_search(word).is_ok()).count();
        (2 * shared) as f32 / (old.len() + new.len()).max(1) as f32
    }
}

impl Words<'_> {
    fn of(&mut self, call: CallIndex) -> &[u64] {
        let prompt = self.calls[call.offset()].prompt.as_bytes();
        self.hashes[call.offset()].get_or_insert_with(|| {
            let ends = match prompt.len() > 2 * SAMPLE {
                true => [&prompt[..SAMPLE], &prompt[prompt.len() - SAMPLE..]],
                false => [prompt, &[]],
            };
            // Scripts without spaces between words are cut at one byte value in eight, which an edit does not shift.
            let parts =
                |byte: &u8| if byte.is_ascii() { !byte.is_ascii_alphanumeric() } else { byte.is_multiple_of(8) };
            let words = ends.into_iter().flat_map(|end| end.split(parts)).filter(|word| !word.is_empty());
            let mut hashes: Vec<u64> = words.map(|word| FxBuildHasher.hash_one(word)).collect();
            hashes.sort_unstable();
            hashes.dedup();
            hashes
        })
    }
}
