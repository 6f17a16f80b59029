//! Everything that differs between two launches, of one run or of two.

use serde::Serialize;
use wf_core::trace::Ending;
use wf_core::{Call, ClientVersion, Json, Outcome};

use crate::explain::suspects::ended_otherwise;
use crate::explain::{CallRef, Cause, Comparison, LaterChange, Miss, ScriptEdit};
use crate::json::{self, ValueChange};
use crate::text::shared_bytes;

/// Everything that differs between two launches.
#[derive(Clone, Debug, Serialize)]
pub struct Difference {
    /// The new side's first call whose key the old side lacks.
    pub first_miss: Option<Miss>,
    /// What would differ even without it.
    pub later_changes: Vec<LaterChange>,
    /// How many calls have the same key on both sides.
    pub same_key: usize,
    /// How many more have the same prompt and options under another key.
    pub same_input: usize,
    /// Calls of the new side alone.
    pub added: Vec<CallRef>,
    /// Calls of the old side.
    pub removed: Vec<CallRef>,
    /// Calls of both sides that differ.
    pub changed: Vec<ChangedCall>,
    /// Calls of both sides that ended otherwise.
    pub changed_results: Vec<ChangedResult>,
    /// `None` if a side's script is not known.
    pub script: Option<Vec<ScriptEdit>>,
    /// How the args differ.
    pub args: Vec<ValueChange>,
    /// Old and new, if they differ.
    pub clients: Option<[ClientVersion; 2]>,
    /// In what the script returned, where both sides did return.
    pub returned: Vec<ValueChange>,
}

/// A call that differs between the two sides.
#[derive(Clone, Debug, Serialize)]
pub struct ChangedCall {
    /// On the new side.
    #[serde(flatten)]
    pub call: CallRef,
    /// On the old side.
    pub earlier_call: CallRef,
    /// What differs.
    pub cause: Cause,
    /// Where its prompt first differs, from 0.
    pub byte_offset: Option<usize>,
    /// It differs only because earlier results, or their order, do.
    pub follows: bool,
}

/// A call that ended otherwise on the two sides.
#[derive(Clone, Debug, Serialize)]
pub struct ChangedResult {
    /// On the new side.
    #[serde(flatten)]
    pub call: CallRef,
    /// `None` for a call that left no result.
    pub was: Option<Json>,
    /// The same for the new side.
    pub now: Option<Json>,
    /// Its prompt and keyed options are the same on both.
    pub same_input: bool,
}

impl Difference {
    /// Another client that makes the same keys is no difference.
    pub fn is_empty(&self) -> bool {
        self.first_miss.is_none()
            && self.removed.is_empty()
            && self.changed_results.is_empty()
            && self.script.as_ref().is_none_or(Vec::is_empty)
            && self.args.is_empty()
            && self.returned.is_empty()
    }
}

impl Comparison<'_> {
    /// Everything that differs, with the first miss explained.
    pub fn difference(&self) -> Difference {
        let (old, new) = (self.old.trace, self.new.trace);
        let pairs = || self.alignment.pairs().map(|(was, now)| (&old[was], &new[now]));
        let is_changed = |(was, now): &(&Call, &Call)| self.is_changed(was.index, now.index);
        let lacks_key = |call: &&Call| self.alignment.old_of(call.index).is_none_or(|was| old[was].key != call.key);
        let finding = new.calls.iter().find(lacks_key).map(|call| self.finding(call.index));
        let (first_miss, later_changes) = finding.map_or((None, Vec::new()), |it| (Some(it.miss), it.later));

        let following =
            if pairs().any(|pair| is_changed(&pair)) { self.calls_that_follow() } else { Default::default() };
        let changed_call = |(was, now): (&Call, &Call)| {
            let byte_offset = (was.prompt != now.prompt).then(|| shared_bytes(&was.prompt, &now.prompt));
            let cause = if byte_offset.is_some() { Cause::PromptChanged } else { Cause::OptionsChanged };
            ChangedCall {
                call: CallRef::of(new, now),
                earlier_call: CallRef::of(old, was),
                cause,
                byte_offset,
                follows: following.contains(&now.index),
            }
        };
        let changed: Vec<_> = pairs().filter(is_changed).map(changed_call).collect();
        let has_real_results = !old.had_stand_ins && !new.had_stand_ins;
        let ends_otherwise = |(was, now): &(&Call, &Call)| {
            let only_one_ended = (was.outcome == Outcome::Unsettled) != (now.outcome == Outcome::Unsettled);
            has_real_results && (only_one_ended || ended_otherwise(&was.outcome, &now.outcome))
        };
        let changed_result = |pair @ (was, now): (&Call, &Call)| ChangedResult {
            call: CallRef::of(new, now),
            was: was.outcome.result().cloned(),
            now: now.outcome.result().cloned(),
            same_input: !is_changed(&pair),
        };
        let same_key = pairs().filter(|(was, now)| was.key == now.key).count();
        let edits = || self.script_patches().iter().map(|patch| patch.edit(&new.scripts[patch.script])).collect();
        Difference {
            first_miss,
            later_changes,
            same_key,
            same_input: pairs().count() - same_key - changed.len(),
            added: self.alignment.added().map(|call| CallRef::of(new, &new[call])).collect(),
            removed: self.alignment.removed().map(|call| CallRef::of(old, &old[call])).collect(),
            changed,
            changed_results: pairs().filter(ends_otherwise).map(changed_result).collect(),
            script: self.knows_both_scripts().then(edits),
            args: self.arg_changes(),
            clients: (self.old.client != self.new.client).then_some([self.old.client, self.new.client]),
            returned: match (&old.ending, &new.ending) {
                (Ending::Returned(was), Ending::Returned(now)) if has_real_results => {
                    json::changes(was.as_ref(), now.as_ref())
                }
                _ => Vec::new(),
            },
        }
    }
}
