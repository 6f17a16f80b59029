//! What a call asks, in a form that can be kept without its prompt.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use wf_core::{Call, Options};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Question {
    #[serde(flatten)]
    pub name: CallName,
    /// How many calls it waited for. One that waited for another has more.
    pub depth: usize,
}

/// Tells a call from every other of its launch, and finds it again in the next.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct CallName {
    /// From [`hash_of`].
    pub prompt: Arc<str>,
    /// The keyed ones, as they are hashed.
    pub options: Arc<str>,
    pub label: Arc<str>,
    /// How many calls with the same three came before it.
    pub repeat: usize,
}

/// Names the calls of one launch, in the order made.
#[derive(Default)]
pub(crate) struct Namer(FxHashMap<CallName, usize>);

pub(crate) fn hash_of(text: &str) -> Arc<str> {
    wf_core::key::digest(text, &Options::default()).into()
}

impl Namer {
    pub fn question_of(&mut self, call: &Call) -> Question {
        let depth = call.waits_for.as_ref().map_or(0, |waits| waits.iter().count());
        Question { name: self.name(&call.prompt, &call.options, &call.label), depth }
    }

    pub fn name(&mut self, prompt: &str, options: &Options, label: &Arc<str>) -> CallName {
        let first =
            CallName { prompt: hash_of(prompt), options: options.text().into(), label: label.clone(), repeat: 0 };
        let count = self.0.entry(first.clone()).or_default();
        *count += 1;
        CallName { repeat: *count - 1, ..first }
    }
}
