//! Which earlier result the user means by keeping a call, when the rule serves it none.

use rustc_hash::FxHashSet;
use wf_core::Call;

use super::judge::{Judge, name_of};
use super::stock::{AnswerId, PastCallId, Place};
use super::wishes::Naming;

impl Judge<'_, '_> {
    /// The newest result of this very call. Only an exact label reaches one that was asked in other words.
    pub fn past_call_to_keep(&self, call: &Call, place: &Place, naming: Naming) -> Option<PastCallId> {
        let stock = self.brief.stock;
        let is_free = |id: &PastCallId| {
            let result = stock.past_call(*id).result;
            result.is_some_and(|result| !self.used.contains(&result) && !self.is_discarded(result))
        };
        let is_namesake = |id: &PastCallId| {
            let past_call = stock.past_call(*id);
            past_call.call.label == call.label
                || (past_call.has_own_label && !self.brief.expected.contains(&name_of(past_call.call)))
        };
        let newest = |past_calls: &mut dyn Iterator<Item = PastCallId>| {
            past_calls.filter(is_free).max_by_key(|id| stock.past_call(*id).era)
        };
        let mut twins: Vec<_> = stock.past_calls_of(call.identity()).iter().copied().filter(is_namesake).collect();
        if !twins.iter().all(|id| stock.past_call(*id).has_own_label) {
            self.narrow_to_own(&mut twins, call, place);
        }
        let reworded = if naming == Naming::Exactly { stock.past_calls_labelled(&call.label) } else { &[] };
        newest(&mut twins.into_iter()).or_else(|| newest(&mut reworded.iter().copied()))
    }

    /// Among identical calls with one label, a call's own came after calls with the same labels, or stood where it does.
    fn narrow_to_own(&self, twins: &mut Vec<PastCallId>, call: &Call, place: &Place) {
        let stock = self.brief.stock;
        let waited = call.waits_for.iter().flat_map(|waits| waits.iter());
        let labels: FxHashSet<&str> = waited.map(|at| &*self.rulings[at.offset()].label).collect();
        let came_after_the_same = |id: &PastCallId| {
            let label = |answer: &AnswerId| &*stock.answer(*answer).call.label;
            stock.past_call(*id).waits.as_ref().is_some_and(|waits| labels == waits.iter().map(label).collect())
        };
        let alike: Vec<_> = twins.iter().copied().filter(came_after_the_same).collect();
        let is_telling =
            !alike.is_empty() && alike.iter().all(|id| stock.past_call(*id).place == stock.past_call(alike[0]).place);
        if is_telling && alike.len() < twins.len() {
            *twins = alike;
        } else {
            twins.retain(|id| stock.past_call(*id).place == *place);
        }
    }
}
