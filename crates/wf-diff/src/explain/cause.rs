//! What differs about one call. Nothing here runs a script.

use rustc_hash::FxHashSet;
use wf_core::trace::{Basis, Ending, LaneId, MissReason};
use wf_core::{Call, CallIndex, Json, Outcome, Trace};

use super::chain::{feeds, last_feeding, marks_its_lane};
use super::{CallRef, Comparison, Detail, Miss};
use crate::align::lines::Spots;
use crate::align::{has_known_prompt, is_exact, same_input};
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
            None if !matches!(call.miss(), None | Some(MissReason::UnknownKey | MissReason::ReuseEnded)) => {
                left_no_result(call, call)
            }
            Some(old) if !old.never_started() => self.keyed_otherwise(old, call),
            _ => self.never_ran(call, old.is_some()),
        };
        Miss {
            earlier_launch: self.old.launch,
            earlier_call: old.map(|old| CallRef::of(self.old.trace, old)),
            inferred: self.is_inferred(old, call) || self.may_not_have_got_to_them(&detail),
            ..Miss::new(self.new.trace, call, detail)
        }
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
        let (was_in, now_in) = (was.lane_path(old.lane), now.lane_path(call.lane));
        let changed_slot = now.rules.lanes && was_in != now_in;
        let gone = self.alignment.removed().map(|gone| &was[gone]);
        let gone = gone.filter(|gone| feeds(was, gone, old) || (changed_slot && gone.index < old.index));
        let calls: Vec<CallRef> = gone.map(|gone| CallRef::of(was, gone)).collect();
        // A trace that was cut short lacks calls that nobody removed.
        if !(calls.is_empty() || (self.is_cut_short() && self.has_same_inputs())) {
            return Detail::Removed { calls };
        }
        if changed_slot {
            return Detail::Lane { was: was_in, now: now_in };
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
            let is_other_attempt =
                old.agent != new.agent || new.miss().is_some_and(|why| why != MissReason::UnknownKey);
            old.key == new.key && (is_other_attempt || marks_its_lane(was, old) != marks_its_lane(now, new))
        };
        before.find(ran_again).map_or(Detail::Regrouped, |(_, new)| Detail::AfterRerun { call: CallRef::of(now, new) })
    }

    /// Whether the new side may lack calls that its script would otherwise make.
    pub(super) fn is_cut_short(&self) -> bool {
        let trace = self.new.trace;
        let has_failure =
            trace.calls.iter().any(|call| matches!(call.outcome, Outcome::Null { .. } | Outcome::Threw(_)));
        let has_open_fan_out = trace.fan_outs.iter().any(|fan_out| fan_out.ended_at.is_none());
        trace.had_stand_ins || has_failure || has_open_fan_out || !matches!(trace.ending, Ending::Returned(_))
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
        let made: FxHashSet<_> = now.calls.iter().filter_map(|call| new_spots.at(call.site?)).collect();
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
    match call.miss() {
        Some(MissReason::FollowsFailure) => Detail::FollowsFailure,
        Some(MissReason::Failed) => Detail::Failed { error },
        _ if error.is_some() => Detail::Failed { error },
        Some(MissReason::InFlight) if !std::ptr::eq(old, call) && old.outcome.result().is_some() => {
            Detail::ResultMisfiled
        }
        reason => Detail::Interrupted { had_result: reason == Some(MissReason::Voided) },
    }
}

fn option_changes(old: &Call, new: &Call) -> Vec<ValueChange> {
    let [was, now] = [old, new].map(|call| call.options.text().parse::<Json>().ok());
    json::changes(was.as_ref(), now.as_ref())
}
