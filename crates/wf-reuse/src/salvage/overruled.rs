//! What came of the user's wishes.

use wf_core::CallIndex;
use wf_diff::by_hand::misfit;

use super::draft::Draft;
use super::stock::Stock;
use super::wishes::Naming;
use super::{Error, Fate, Selector, Wishes};

/// Why `keep` did less than it may have been meant to.
#[derive(Clone, Debug, Default)]
pub struct NotKept {
    /// Calls that have no earlier result which is known to be their own.
    pub without_result: Vec<CallIndex>,
    /// Calls that are asked in other words now. Only an exact label keeps such a result, and a pattern named them.
    pub reworded: Vec<CallIndex>,
    /// Selectors that name only calls which are served, or thrown out, anyway.
    pub needless: Vec<Selector>,
}

impl NotKept {
    pub(super) fn of(wishes: &Wishes, draft: &Draft, fates: &[Fate], stock: &Stock<'_>) -> Self {
        let mut found = Self::default();
        for selector in &wishes.keep {
            let calls = draft.trace.calls.iter().zip(&draft.rulings).zip(fates);
            let named: Vec<_> = calls
                .filter_map(|((call, ruling), fate)| Some((call, fate, selector.names(&ruling.label, ruling.nth)?)))
                .collect();
            let kept_some = named.iter().any(|(_, fate, _)| **fate == Fate::Kept);
            let is_settled = |fate: &Fate| fate.is_served() || *fate == Fate::Discarded;
            if !kept_some && named.iter().all(|(_, fate, _)| is_settled(fate)) {
                found.needless.push(selector.clone());
            }
            for (call, fate, naming) in named {
                if is_settled(fate) || matches!(fate, Fate::KeyUnknown | Fate::BehindGap) {
                    continue;
                }
                let has_namesake =
                    stock.past_calls_labelled(&call.label).iter().any(|id| stock.past_call(*id).result.is_some());
                if naming == Naming::ByPattern && has_namesake && stock.past_calls_of(call.identity()).is_empty() {
                    found.reworded.push(call.index);
                } else if naming == Naming::Exactly || fate.is_stale() || !kept_some {
                    found.without_result.push(call.index);
                }
            }
        }
        for calls in [&mut found.without_result, &mut found.reworded] {
            calls.sort_unstable();
            calls.dedup();
        }
        found
    }
}

/// A label that names nothing is a slip, and going on would pay for it.
pub(super) fn check_wishes(wishes: &Wishes, draft: &Draft) -> Result<(), Error> {
    let namings = |selector: &Selector| -> Vec<Naming> {
        draft.rulings.iter().filter_map(|ruling| selector.names(&ruling.label, ruling.nth)).collect()
    };
    let supplied = || wishes.supply.iter().map(|supplied| &supplied.calls);
    if let Some(unused) = wishes.keep.iter().chain(&wishes.rerun).chain(supplied()).find(|it| namings(it).is_empty()) {
        return Err(Error::NoSuchCall(unused.clone()));
    }
    if let Some(label) = supplied().find(|selector| matches!(namings(selector)[..], [Naming::Exactly, _, ..])) {
        return Err(Error::SeveralCalls { label: label.clone(), count: namings(label).len() });
    }
    for (call, ruling) in draft.trace.calls.iter().zip(&draft.rulings) {
        if let Some(why) = ruling.supplied.and_then(|offset| misfit(&wishes.supply[offset].result, call)) {
            return Err(Error::Misfit { label: call.label.to_string(), why });
        }
    }
    Ok(())
}
