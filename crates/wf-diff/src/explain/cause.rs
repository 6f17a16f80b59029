//! What differs about one call. Nothing here runs a script.

use wf_core::files::journal::{Event, Row};
use wf_core::trace::{Basis, Ending, LaneId, MissReason, Step};
use wf_core::{Call, CallIndex, Json, Outcome, Trace};

use super::{CallRef, Comparison, Detail, Miss};
use crate::align::lines::{Spot, Spots};
use crate::align::{has_known_prompt, is_exact, is_named, same_input};
use crate::json::{self, ValueChange};
use crate::text::TextChange;

impl Miss {
    pub(super) fn new(trace: &Trace, call: &Call, detail: Detail) -> Self {
        Self {
            call: CallRef::of(trace, call),
            cause: detail.cause(),
            byte_offset: if let Detail::Prompt { change, .. } = &detail { Some(change.byte_offset) } else { None },
            detail,
            earlier_launch: None,
            earlier_call: None,
            projected: call.basis == Basis::Projected,
            inferred: false,
            origins: Vec::new(),
        }
    }
}

impl Comparison<'_> {
    /// The miss without its origins.
    pub(crate) fn diagnose(&self, index: CallIndex) -> Miss {
        let (call, old) = (&self.new.trace[index], self.alignment.old_of(index).map(|old| &self.old.trace[old]));
        let detail = match old {
            Some(old) if old.key == call.key && !old.never_started() => left_no_result(old, call),
            None if !matches!(call.miss, None | Some(MissReason::UnknownKey | MissReason::ReuseEnded)) => {
                left_no_result(call, call)
            }
            Some(old) if !old.never_started() => self.keyed_otherwise(old, call),
            _ => self.never_ran(call, old.is_some()),
        };
        Miss {
            earlier_launch: self.old.launch,
            earlier_call: old.map(|old| CallRef::of(self.old.trace, old)),
            inferred: self.is_inferred(old, call),
            ..Miss::new(self.new.trace, call, detail)
        }
    }

    /// Whether the files would fit another cause as well.
    fn is_inferred(&self, old: Option<&Call>, call: &Call) -> bool {
        let is_rebuilt = !self.old.script_is_known();
        match old {
            // Such a row has no time, so it may be the new launch's own.
            Some(old) if old.key == call.key => !has_known_prompt(old) && old.agent.is_none(),
            Some(old) if !(is_exact(old) && is_exact(call)) => true,
            Some(old) => {
                let is_unlike = old.prompt != call.prompt && old.label != call.label && is_named(call);
                is_unlike && (is_rebuilt || !self.come_from_one_kept_line(old, call))
            }
            None => {
                // A call whose place is not proven may have followed one that no file shows.
                let is_unplaced = |old: &Call| old.basis == Basis::Inferred && !old.is_cached();
                is_rebuilt && self.old.trace.calls.iter().any(|old| is_unplaced(old) || self.may_have_become(old, call))
            }
        }
    }

    fn come_from_one_kept_line(&self, old: &Call, call: &Call) -> bool {
        let (old_spots, new_spots) = Spots::of_both(self.old.trace, self.new.trace);
        let spot = old.site.and_then(|site| old_spots.at(site));
        spot.is_some_and(Spot::is_kept) && spot == call.site.and_then(|site| new_spots.at(site))
    }

    /// Whether `old` stood where `call` does, and neither its prompt nor a journaled label shows it to be another call.
    fn may_have_become(&self, old: &Call, call: &Call) -> bool {
        let has_label = |row: &Row| matches!(row.event, Event::Started { label: Some(_), .. });
        let is_itself =
            |new: &Call| new.prompt == old.prompt || (new.label == old.label && self.new.journal.iter().any(has_label));
        old.prev == call.prev
            && !old.never_started()
            && !self.alignment.new_of(old.index).is_some_and(|new| is_itself(&self.new.trace[new]))
    }

    fn keyed_otherwise(&self, old: &Call, call: &Call) -> Detail {
        let (old_rules, rules) = (self.old.trace.rules, self.new.trace.rules);
        let client = |options| Detail::Client { was: self.old.client, now: self.new.client, options };
        if !has_known_prompt(old) || !has_known_prompt(call) {
            return Detail::Unreadable;
        }
        let are_options_known = is_exact(old) && is_exact(call);
        let options = if are_options_known { option_changes(old, call) } else { Vec::new() };
        if let Some(change) = TextChange::between(&old.prompt, &call.prompt) {
            return Detail::Prompt { change: Box::new(change), options };
        }
        let follows_fan_out =
            self.new.trace.calls[..=call.index.offset()].iter().any(|call| call.lane != LaneId::default());
        if old_rules.lanes != rules.lanes && follows_fan_out {
            return client(Vec::new());
        }
        if !options.is_empty() {
            return Detail::Options { changes: options };
        }
        match self.moved(old, call) {
            Detail::Regrouped if old_rules.lanes != rules.lanes => client(Vec::new()),
            Detail::Regrouped if !are_options_known => Detail::Options { changes: Vec::new() },
            detail => detail,
        }
    }

    /// For a call with the same input as before.
    fn moved(&self, old: &Call, call: &Call) -> Detail {
        let (was, now) = (self.old.trace, self.new.trace);
        let (was_in, now_in) = (was.slot_path(old.lane), now.slot_path(call.lane));
        let changed_slot = now.rules.lanes && was_in != now_in;
        let gone = self.alignment.removed().map(|gone| &was[gone]);
        let gone = gone.filter(|gone| feeds(was, gone, old) || (changed_slot && gone.index < old.index));
        let calls: Vec<CallRef> = gone.map(|gone| CallRef::of(was, gone)).collect();
        // A trace that was cut short lacks calls that nobody removed.
        if !(calls.is_empty() || (self.is_cut_short() && self.has_same_inputs())) {
            return Detail::Removed { calls };
        }
        if changed_slot {
            return Detail::Slot { was: was_in, now: now_in };
        }
        let (was_after, now_after) = (last_feeding(was, old), last_feeding(now, call));
        if was_after.map(|call| self.alignment.new_of(call.index)) != now_after.map(|call| Some(call.index)) {
            let (was_after, now_after) =
                (was_after.map(|it| CallRef::of(was, it)), now_after.map(|it| CallRef::of(now, it)));
            return Detail::Order { was_after, now_after };
        }
        let mut before =
            self.alignment.pairs().map(|(old, new)| (&was[old], &now[new])).filter(|(_, new)| feeds(now, new, call));
        let ran_again = |(old, new): &(&Call, &Call)| {
            let is_other_attempt = old.agent != new.agent || new.miss.is_some_and(|why| why != MissReason::UnknownKey);
            old.key == new.key && (is_other_attempt || marks_its_lane(was, old) != marks_its_lane(now, new))
        };
        before.find(ran_again).map_or(Detail::Regrouped, |(_, new)| Detail::AfterRerun { call: CallRef::of(now, new) })
    }

    fn is_cut_short(&self) -> bool {
        self.new.trace.had_stand_ins || !matches!(self.new.trace.ending, Ending::Returned(_))
    }

    fn never_ran(&self, call: &Call, was_queued: bool) -> Detail {
        let (was, now) = (self.old.trace, self.new.trace);
        // With lanes or without, an old call that comes later is lost only if the journal no longer serves it.
        let is_lost = |old: &Call, new: &Call| {
            !new.is_cached() && old.outcome.result().is_some() && (old.key != new.key || !self.new.journal.is_empty())
        };
        let later = self.alignment.pairs().find(|(old, new)| *new > call.index && is_lost(&was[*old], &now[*new]));
        match later.map(|(old, _)| &was[old]).or_else(|| self.unreached(call).into_iter().next()) {
            Some(before) => Detail::Added { before: CallRef::of(was, before) },
            None if self.old.is_salvage => Detail::NotSalvaged,
            None => Detail::NewWork { was_queued },
        }
    }

    /// The old side's finished calls that lie ahead of `call` in the script, where the new trace ends before making them.
    pub(super) fn unreached(&self, call: &Call) -> Vec<&Call> {
        let (was, now) = (self.old.trace, self.new.trace);
        let mut unmade =
            self.alignment.removed().map(|old| &was[old]).filter(|old| old.outcome.result().is_some()).peekable();
        if !self.is_cut_short() || unmade.peek().is_none() {
            return Vec::new();
        }
        let (old_spots, new_spots) = Spots::of_both(was, now);
        let Some(here) = call.site.and_then(|site| new_spots.at(site)) else { return Vec::new() };
        let made: rustc_hash::FxHashSet<_> = now.calls.iter().filter_map(|call| new_spots.at(call.site?)).collect();
        // A helper's line says nothing of where it is called from, but lines that were only added removed no call.
        let patches = self.script_patches();
        let only_adds =
            !patches.is_empty() && patches.iter().all(|it| it.was.is_empty()) && self.arg_changes().is_empty();
        let is_ahead = |old: &&Call| {
            let spot = old.site.and_then(|site| old_spots.at(site));
            (only_adds && old.index >= call.index)
                || spot.is_some_and(|spot| spot.is_kept() && here.is_at_or_above(spot) && !made.contains(&spot))
        };
        unmade.filter(is_ahead).collect()
    }

    /// Whether the pair's inputs differ.
    pub(crate) fn is_changed(&self, old: CallIndex, new: CallIndex) -> bool {
        !same_input(&self.old.trace[old], &self.new.trace[new])
    }
}

/// For a call whose key the old side has too.
fn left_no_result(old: &Call, call: &Call) -> Detail {
    let error = match &old.outcome {
        _ if std::ptr::eq(old, call) => None,
        Outcome::Null { error } => Some(error.clone()),
        Outcome::Threw(thrown) => Some(thrown.message.clone()),
        _ => None,
    };
    match call.miss {
        Some(MissReason::FollowsFailure) => Detail::FollowsFailure,
        Some(MissReason::Failed) => Detail::Failed { error },
        _ if error.is_some() => Detail::Failed { error },
        reason => Detail::Interrupted { had_result: reason == Some(MissReason::Voided) },
    }
}

/// Whether later keys are hashed from this attempt at the call. They are not if its lane moved on while it ran.
fn marks_its_lane(trace: &Trace, call: &Call) -> bool {
    let moves_lane = |step: &Step| match *step {
        Step::Made(other) => trace[other].lane == call.lane,
        Step::Forked(fan_out) | Step::Joined(fan_out) => trace.fan_outs[fan_out].parent == call.lane,
        Step::Ended(_) | Step::Replaced(_) => false,
    };
    let later = trace.steps.iter().skip_while(|step| **step != Step::Made(call.index)).skip(1);
    trace.rules.lanes && later.take_while(|step| !moves_lane(step)).any(|step| *step == Step::Replaced(call.index))
}

fn option_changes(old: &Call, new: &Call) -> Vec<ValueChange> {
    let [was, now] = [old, new].map(|call| call.options.text().parse::<Json>().ok());
    json::changes(was.as_ref(), now.as_ref())
}

fn last_feeding<'t>(trace: &'t Trace, call: &Call) -> Option<&'t Call> {
    let feeding = trace.calls[..call.index.offset()].iter().filter(|earlier| feeds(trace, earlier, call));
    // A join takes its slots in their own order, whichever ended last.
    let place =
        |earlier: &&Call| (trace.rules.lanes && earlier.lane != call.lane).then(|| trace.slots_to(earlier.lane));
    let last = feeding.clone().next_back()?;
    let fan_out = |earlier: &Call| trace.slots_to(earlier.lane).first().map(|(fan_out, _)| *fan_out);
    if place(&last).is_none() {
        Some(last)
    } else {
        feeding.filter(|it| fan_out(it) == fan_out(last)).max_by_key(place)
    }
}

/// Whether the key of `earlier` goes into that of `call`: it does unless they are in two slots of one fan-out.
fn feeds(trace: &Trace, earlier: &Call, call: &Call) -> bool {
    earlier.index < call.index && !(trace.rules.lanes && are_siblings(trace, earlier, call))
}

pub(super) fn are_siblings(trace: &Trace, a: &Call, b: &Call) -> bool {
    trace.slots_to(a.lane).into_iter().zip(trace.slots_to(b.lane)).any(|(a, b)| a.0 == b.0 && a.1 != b.1)
}
