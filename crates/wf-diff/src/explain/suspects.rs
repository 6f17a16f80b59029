//! What differs about two sides' inputs, in parts that can be restored one by one.

use wf_core::{CallIndex, Outcome};

use super::Comparison;
use super::patch::{Patch, patches};
use crate::align::lines::script_pairs;
use crate::json::{self, ValueChange};

#[derive(Clone, Debug)]
pub(crate) enum Suspect {
    Args(ValueChange),
    Script(Patch),
    /// How this call of the new side ended.
    Result(CallIndex),
    Client,
}

impl Comparison<'_> {
    pub(crate) fn arg_changes(&self) -> Vec<ValueChange> {
        json::changes(self.old.received_args().as_ref(), self.new.received_args().as_ref())
    }

    pub(crate) fn knows_both_scripts(&self) -> bool {
        self.old.script_is_known() && self.new.script_is_known()
    }

    /// In the order of each script's text.
    pub(crate) fn script_patches(&self) -> Vec<Patch> {
        let (old, new) = (self.old.trace, self.new.trace);
        let pairs = script_pairs(old, new)
            .filter(|(from, to)| self.knows_both_scripts() && old.scripts[*from] != new.scripts[*to]);
        pairs.flat_map(|(from, to)| patches(old.scripts[from].text(), new.scripts[to].text(), to)).collect()
    }

    pub(super) fn has_same_inputs(&self) -> bool {
        self.knows_both_scripts() && self.script_patches().is_empty() && self.arg_changes().is_empty()
    }

    /// Everything that could have changed the call at `index`.
    pub(super) fn suspects(&self, index: CallIndex) -> Vec<Suspect> {
        let earlier = self.alignment.pairs().take_while(|(_, new)| *new < index);
        let results =
            earlier.filter(|(old, new)| ended_otherwise(&self.old.trace[*old].outcome, &self.new.trace[*new].outcome));
        let args = self.arg_changes().into_iter().map(Suspect::Args);
        args.chain(self.script_patches().into_iter().map(Suspect::Script))
            .chain(results.map(|(_, new)| Suspect::Result(new)))
            .chain((self.old.trace.rules != self.new.trace.rules).then_some(Suspect::Client))
            .collect()
    }
}

/// Whether both ended, and a script could tell how apart.
pub(crate) fn ended_otherwise(old: &Outcome, new: &Outcome) -> bool {
    match (old, new) {
        (Outcome::Unsettled, _) | (_, Outcome::Unsettled) | (Outcome::Null { .. }, Outcome::Null { .. }) => false,
        (Outcome::Result(old), Outcome::Result(new)) => !json::changes(Some(old), Some(new)).is_empty(),
        _ => old != new,
    }
}
