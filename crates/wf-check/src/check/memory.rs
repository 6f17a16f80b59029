//! Keeps a check's memory near that of one run, however many runs it holds on to and however many cores there are.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use wf_core::Call;
use wf_core::engine::{Cache, Rewrite, Rewriter};

use super::answers::made_up_words;
use super::source::probe::WORDS;

/// A shorter prompt is kept as it is.
const LONGEST_KEPT: usize = 512;
/// The prompts of all runs at one time stay under this, or else under those of one run.
const BYTES_AT_ONCE: usize = 16 << 20;
/// Libraries walk a schema by recursion. Only the part that is used takes memory.
const STACK_BYTES: usize = 128 << 20;

/// All that the rules read of a long prompt: whether it equals another, and the words that they look for.
pub fn slim(prompt: &Arc<str>) -> Arc<str> {
    if prompt.len() <= LONGEST_KEPT {
        return prompt.clone();
    }
    let mut kept = blake3::hash(prompt.as_bytes()).to_string();
    for word in WORDS {
        for _ in memchr::memmem::find_iter(prompt.as_bytes(), word) {
            kept.extend([" ", word]);
        }
    }
    for word in made_up_words(prompt) {
        kept.extend([" ", word]);
    }
    kept.into()
}

/// Slims each prompt once its key is made, and counts the bytes that it had.
#[derive(Default)]
pub struct Slimmer {
    bytes: usize,
}

impl Rewriter for Slimmer {
    fn rewrite(&mut self, call: &mut Call, _: &mut dyn Cache) -> Rewrite {
        self.bytes += call.prompt.len();
        call.prompt = slim(&call.prompt);
        Rewrite::Keep
    }
}

/// The most bytes of prompt that one run has had. A script may hold them all at once.
#[derive(Default)]
pub struct Weight(AtomicUsize);

impl Weight {
    pub fn note(&self, run: &Slimmer) {
        self.0.fetch_max(run.bytes, Ordering::Relaxed);
    }

    pub fn most_threads(&self) -> usize {
        (BYTES_AT_ONCE / self.0.load(Ordering::Relaxed).max(1)).max(1)
    }
}

pub fn on_threads<T: Send>(threads: usize, work: impl FnOnce() -> T + Send) -> T {
    match rayon::ThreadPoolBuilder::new().num_threads(threads).stack_size(STACK_BYTES).build() {
        Ok(pool) => pool.install(work),
        Err(_) => work(),
    }
}
