//! What would still miss once a miss's origins are put back.
//!
//! The script runs again with every agent answering as it did before, so nothing differs for having quoted a new result.

use rustc_hash::{FxHashMap, FxHashSet};
use wf_core::key::Link;
use wf_core::trace::Ending;

use wf_core::{Call, CallIndex, Trace};

use super::origin::Blame;
use super::probe::{Aim, Probe};
use super::suspects::Suspect;
use super::{CallRef, Cause, Comparison, LaterChange, Miss, Origin, Restored};
use crate::align::{is_exact, same_input};
use crate::{Alignment, Tally};

pub(super) fn after_restoring(of: &Comparison<'_>, miss: &Miss, blame: &Blame) -> (Option<Restored>, Vec<LaterChange>) {
    let has_nothing_more = miss.cause == Cause::NewWork
        || !of.new.script_is_known()
        || (blame.restored.is_empty() && of.has_same_inputs());
    let Some(probe) = (!has_nothing_more).then(|| Probe::new(of)).flatten() else { return (None, Vec::new()) };
    let restored: Vec<&Suspect> = blame.restored.iter().collect();
    let trace = probe.run(&restored, Aim::Launch);
    let mut later = changes_in(of, &trace, miss);
    if blame.restored.is_empty() {
        later.retain(|change| change.call.place != miss.call.place);
    }
    if blame.origins.iter().any(|origin| matches!(origin, Origin::Race { .. })) {
        later.retain(|change| change.cause != Cause::PromptChanged || !is_raced(of, &probe, change));
    }
    let restored =
        (!restored.is_empty()).then(|| Restored { counts: Tally::default(), args: probe.args(&restored), trace });
    (restored, later)
}

/// Whether the call differs with every input restored too.
fn is_raced(of: &Comparison<'_>, probe: &Probe<'_>, change: &LaterChange) -> bool {
    let Some(old) = of.new.trace.calls.get(change.call.index.offset()).and_then(|call| of.alignment.old_of(call.index))
    else {
        return true;
    };
    let suspects = of.suspects(change.call.index);
    let trace = probe.run(
        &suspects.iter().collect::<Vec<_>>(),
        Aim::Call { new: change.call.index, last: old.max(change.call.index) },
    );
    !trace.calls.iter().any(|call| call.prompt == of.old.trace[old].prompt)
}

fn changes_in(of: &Comparison<'_>, trace: &Trace, miss: &Miss) -> Vec<LaterChange> {
    let (old, with_old) = (of.old.trace, Alignment::new(of.old.trace, trace));
    // Calls are named by their number on the new side, which is the one that the reader has.
    let with_new = Alignment::new(of.new.trace, trace);
    let has_finished = |was: CallIndex| old[was].outcome.result().is_some();
    let last_old_call = with_old.pairs().filter(|(was, _)| has_finished(*was)).map(|(_, now)| now).last();
    let gone: FxHashSet<_> = with_old
        .removed()
        .filter(|_| matches!(trace.ending, Ending::Returned(_)))
        .map(|it| Link::from(old[it].key))
        .collect();
    let cause_of = |call: &Call| match with_old.old_of(call.index).map(|was| &old[was]) {
        _ if call.is_cached() => None,
        None => (Some(call.index) < last_old_call).then_some((Cause::CallAdded, None)),
        Some(was) if !has_finished(was.index) || !is_exact(was) => None,
        Some(was) if was.prompt != call.prompt => {
            Some((Cause::PromptChanged, Some(crate::text::shared_bytes(&was.prompt, &call.prompt))))
        }
        Some(was) if was.options != call.options => Some((Cause::OptionsChanged, None)),
        Some(was) => gone.contains(&was.prev).then_some((Cause::CallRemoved, None)),
    };
    let (mut changes, mut by_line) = (Vec::<LaterChange>::new(), FxHashMap::default());
    for call in &trace.calls {
        let Some((new, (cause, byte_offset))) =
            with_new.old_of(call.index).filter(|new| *new > miss.call.index).zip(cause_of(call))
        else {
            continue;
        };
        match *by_line.entry((call.site, cause)).or_insert(changes.len()) {
            first if first < changes.len() => changes[first].alike += 1,
            _ => changes.push(LaterChange {
                call: CallRef::of(of.new.trace, &of.new.trace[new]),
                cause,
                byte_offset,
                alike: 0,
            }),
        }
    }
    changes
}

impl Comparison<'_> {
    /// The new side's calls that have their old input once every agent answers as it did on the old side.
    pub(crate) fn calls_that_follow(&self) -> FxHashSet<CallIndex> {
        let probe = self.new.script_is_known().then(|| Probe::new(self)).flatten();
        let Some(trace) = probe.map(|probe| probe.run(&[], Aim::Launch)) else { return FxHashSet::default() };
        let (old, with_old) = (self.old.trace, Alignment::new(self.old.trace, &trace));
        let unchanged = with_old.pairs().filter(|(was, now)| same_input(&old[*was], &trace[*now]));
        unchanged.filter_map(|(was, _)| self.alignment.new_of(was)).collect()
    }
}
