//! The calls that earlier runs made, so that the next run neither hashes nor stores their prompts again.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use rustc_hash::FxHashMap;

use crate::key::Link;
use crate::{Key, Options};

/// Runs that only try something out leave calls that never come again. So only this many are kept for one place in
/// a chain, and this many places.
const MOST_AT_A_PLACE: usize = 3;
const MOST_PLACES: usize = 4_000;

/// Shared by runs that mostly make the same calls, such as the launches of one run. It changes no trace.
#[derive(Debug, Default)]
pub struct KnownCalls(Mutex<FxHashMap<Link, Vec<Known>>>);

#[derive(Debug)]
struct Known {
    prompt: Arc<str>,
    options: Options,
    key: Key,
}

impl KnownCalls {
    /// The call's key, and its prompt as earlier traces hold it.
    pub(super) fn key_of(&self, prev: Link, prompt: &str, options: &Options) -> (Key, Arc<str>) {
        let is_same = |known: &&Known| known.options == *options && *known.prompt == *prompt;
        if let Some(known) = self.places().get(&prev).into_iter().flatten().find(is_same) {
            return (known.key, known.prompt.clone());
        }
        let (key, prompt) = (Key::new(prev, prompt, options), Arc::<str>::from(prompt));
        let mut places = self.places();
        if places.len() < MOST_PLACES {
            let here = places.entry(prev).or_default();
            // Another thread may have made the same call meanwhile.
            if let Some(known) = here.iter().find(|known| known.key == key) {
                return (key, known.prompt.clone());
            }
            if here.len() < MOST_AT_A_PLACE {
                here.push(Known { prompt: prompt.clone(), options: options.clone(), key });
            }
        }
        (key, prompt)
    }

    fn places(&self) -> MutexGuard<'_, FxHashMap<Link, Vec<Known>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
