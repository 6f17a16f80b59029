//! Which recorded call a simulated one is. Another finishing order changes keys, and in some scripts prompts too.

use std::collections::VecDeque;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::trace::Site;
use crate::{Call, CallIndex, Identity, Key, Trace};

/// Something that two calls can have in common, from the most telling to the least.
#[derive(PartialEq, Eq, Hash)]
enum Mark {
    Key(Key),
    Input(Identity),
    LabelAtLine(Arc<str>, Option<Site>),
    Label(Arc<str>),
    Line(Option<Site>),
}

fn marks(call: &Call) -> [Mark; 5] {
    [
        Mark::Key(call.key),
        Mark::Input(call.identity()),
        Mark::LabelAtLine(call.label.clone(), call.site),
        Mark::Label(call.label.clone()),
        Mark::Line(call.site),
    ]
}

pub(super) struct Twins<'t> {
    recorded: &'t Trace,
    /// In the order made.
    by_mark: FxHashMap<Mark, VecDeque<CallIndex>>,
    taken: Vec<bool>,
}

impl<'t> Twins<'t> {
    pub fn new(recorded: &'t Trace) -> Self {
        let mut by_mark = FxHashMap::<_, VecDeque<_>>::default();
        for call in &recorded.calls {
            marks(call).into_iter().for_each(|mark| by_mark.entry(mark).or_default().push_back(call.index));
        }
        Self { recorded, by_mark, taken: vec![false; recorded.calls.len()] }
    }

    /// The likest recorded call that has not been taken yet.
    pub fn take(&mut self, call: &Call) -> Option<&'t Call> {
        let twin = marks(call).iter().find_map(|mark| {
            let alike = self.by_mark.get_mut(mark)?;
            std::iter::from_fn(|| alike.pop_front()).find(|index| !self.taken[index.offset()])
        })?;
        self.taken[twin.offset()] = true;
        Some(&self.recorded[twin])
    }

    pub fn left_over(&self) -> impl Iterator<Item = &'t Call> {
        self.recorded.calls.iter().filter(|call| !self.taken[call.index.offset()])
    }
}
