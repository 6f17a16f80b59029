//! How a call of the guide is recognised in the launch. The strategies are tried in this order, the surest first.
//!
//! | Strategy | The launch… | Recorded case that needs it |
//! |---|---|---|
//! | `same_key` | started this very call | `latest-result-wins` |
//! | `edited_in_place` | started it here with another prompt, or with options that are known | `lost-script-quoted-call-removed` |
//! | `failed_to_start` | made it, but it got no agent and left no row | `lost-script-cannot-start` |
//! | `after_other_calls` | made it after calls that the guide lacks | `duplicate-calls` |
//! | `served_unchanged` | was served it | `lost-script-reverted` |
//! | `replaced_by_a_live_call` | started another call in its stead | `lost-script-inserted` |
//! | `with_other_options` | started it here with options that no known script has | `opts-in-key` |
//! | `moved` | started it somewhere else | `lost-script-swapped` |
//! | `replaced_by_a_cached_call` | was served another call in its stead | `lost-script-replaced` |
//!
//! If none applies, the launch did not make the call. A *detour* is the calls that the launch made one after another
//! from where the guide's call stands, and a call's *lookalikes* are the started calls with its prompt or its label.

use super::guided::{Guided, shared_start};
use super::started::Proof;
use crate::key::Link;
use crate::trace::Basis;
use crate::{Call, Key};

impl Guided<'_, '_> {
    /// `None` if the launch did not make this call of the guide, in any form.
    pub(super) fn as_the_launch_made_it(&mut self, call: &Call) -> Option<Call> {
        if let Some(same) = self.same_key(call) {
            return Some(same);
        }
        let lookalikes = self.started.lookalikes(call);
        if let Some(real) = self.edited_in_place(call, &lookalikes).or_else(|| self.failed_to_start(call, &lookalikes))
        {
            return Some(real);
        }
        let mut detour = self.detour_from(call);
        if detour.is_empty() && lookalikes.is_empty() {
            self.started.learn_options_at(call);
            detour = self.detour_from(call);
        }
        // The call that the launch has where the guide has this one.
        let here = detour.first();
        self.after_other_calls(call, &lookalikes, &detour)
            .or_else(|| self.served_unchanged(call, &lookalikes, here))
            .or_else(|| self.replaced_by_a_live_call(call, &lookalikes, here))
            .or_else(|| self.with_other_options(call, &lookalikes))
            .or_else(|| self.moved(call, &lookalikes, here))
            .or_else(|| self.replaced_by_a_cached_call(call, &lookalikes, here))
    }

    fn same_key(&mut self, call: &Call) -> Option<Call> {
        self.started.claim(call.key).then(|| call.clone())
    }

    fn edited_in_place(&mut self, call: &Call, lookalikes: &[usize]) -> Option<Call> {
        for &offset in lookalikes {
            if let Some(proof) = self.started.prove(offset, call.prev, Some(call)) {
                return Some(self.take_proven(call, offset, call.prev, proof));
            }
        }
        None
    }

    fn failed_to_start(&self, call: &Call, lookalikes: &[usize]) -> Option<Call> {
        (lookalikes.is_empty() && self.started.left_no_row(call)).then(|| call.clone())
    }

    /// The calls that came first are kept as extras.
    fn after_other_calls(&mut self, call: &Call, lookalikes: &[usize], detour: &[Call]) -> Option<Call> {
        let mut candidates = lookalikes.to_vec();
        if candidates.is_empty() {
            candidates.extend(self.likeliest_edit_in(detour, call));
        }
        for (steps, last) in (1..).zip(detour) {
            candidates.retain(|offset| self.started.offset_of(last.key) != Some(*offset));
            let prev = self.link_after(last);
            let later = Call { prev, key: Key::new(prev, &call.prompt, &call.options), ..call.clone() };
            let is_served = last.is_cached() && self.can_serve(later.key) && !self.can_serve(call.key);
            let started = self.same_key(&later).or_else(|| self.edited_in_place(&later, &candidates));
            if started.is_none() && !is_served {
                continue;
            }
            for extra in &detour[..steps] {
                self.started.claim(extra.key);
                self.extras.push((call.index.offset(), Call { index: call.index, task: call.task, ..extra.clone() }));
            }
            let basis = if is_served { Basis::Inferred } else { Basis::Proven };
            return Some(Call { basis, ..started.unwrap_or(later) });
        }
        None
    }

    fn served_unchanged(&self, call: &Call, lookalikes: &[usize], here: Option<&Call>) -> Option<Call> {
        let is_served = here.is_none_or(Call::is_cached)
            && self.can_serve(call.key)
            && !self.ran_under_another_key(call, lookalikes);
        is_served.then(|| Call { basis: Basis::Inferred, ..call.clone() })
    }

    fn replaced_by_a_live_call(&mut self, call: &Call, lookalikes: &[usize], here: Option<&Call>) -> Option<Call> {
        let real = here.filter(|here| !here.is_cached() && self.stands_in_for(here, call, lookalikes))?;
        self.started.claim(real.key);
        Some(self.merged(call, real))
    }

    fn with_other_options(&mut self, call: &Call, lookalikes: &[usize]) -> Option<Call> {
        for &offset in lookalikes.iter().take(2) {
            if let Some(proof) = self.started.prove_near(offset, call) {
                return Some(self.take_proven(call, offset, call.prev, proof));
            }
        }
        None
    }

    /// Where no place gives its key, it is left where the guide has it, with the guide's options.
    fn moved(&mut self, call: &Call, lookalikes: &[usize], here: Option<&Call>) -> Option<Call> {
        if here.is_some_and(|here| !here.is_cached()) {
            return None;
        }
        let offset = *lookalikes.first()?;
        let Some((prev, proof)) = self.started.prove_elsewhere(offset, call, &self.recent) else {
            let unproven = self.started.take(offset, call.prev, call.lane, None);
            return Some(self.merged(call, &Call { options: call.options.clone(), ..unproven }));
        };
        let mut real = self.take_proven(call, offset, prev, proof);
        if prev != call.prev {
            // Its input is proven, but not the lane and the neighbours that this trace gives it.
            (real.prev, real.basis) = (prev, Basis::Inferred);
        }
        Some(real)
    }

    fn replaced_by_a_cached_call(&self, call: &Call, lookalikes: &[usize], here: Option<&Call>) -> Option<Call> {
        let real = here.filter(|here| self.stands_in_for(here, call, lookalikes))?;
        Some(self.merged(call, real))
    }

    fn take_proven(&mut self, call: &Call, offset: usize, prev: Link, proof: Proof) -> Call {
        let real = self.started.take(offset, prev, call.lane, Some(proof));
        self.merged(call, &real)
    }

    /// Whether `real`, which stood where `call` does, is an edited form of it.
    fn stands_in_for(&self, real: &Call, call: &Call, lookalikes: &[usize]) -> bool {
        real.label == call.label
            || real.prompt == call.prompt
            || (lookalikes.is_empty() && self.is_free_for(real, call))
    }

    /// Whether the launch started a call with this prompt and label, which no other call of the guide could be.
    fn ran_under_another_key(&self, call: &Call, lookalikes: &[usize]) -> bool {
        let is_same = |offset: &usize| {
            self.started.prompt(*offset) == Some(&call.prompt)
                && self.started.label(*offset).is_none_or(|label| *label == *call.label)
        };
        lookalikes.iter().any(is_same) && self.guide.iter().filter(|other| other.prompt == call.prompt).count() == 1
    }

    /// The call of `detour` whose prompt starts most like that of `call`, unless that is its first.
    fn likeliest_edit_in(&self, detour: &[Call], call: &Call) -> Option<usize> {
        let nearest = detour.iter().rev().max_by_key(|real| shared_start(real, call))?;
        if nearest.key == detour[0].key || !self.is_free_for(nearest, call) {
            return None;
        }
        self.started.offset_of(nearest.key)
    }
}
