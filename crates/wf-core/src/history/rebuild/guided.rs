//! Runs the guide and, at each of its calls, puts in what the launch really did there.

use rustc_hash::{FxHashMap, FxHashSet};

use super::Extra;
use super::started::Started;
use crate::engine::{Cache, JournalCache, Lookup, Rewrite, Rewriter, Stub};
use crate::history::Recorded;
use crate::key::Link;
use crate::trace::{Basis, CallState, MissReason};
use crate::{Call, Json, Key, Rules, Trace};

/// How many calls in a row the launch may have made that the guide lacks.
pub(super) const LONGEST_DETOUR: usize = 12;

/// What is known while the guide runs. `strategies` has the reasoning.
pub(super) struct Guided<'a, 'w> {
    /// As the launch found it.
    journal: JournalCache<'a>,
    reuse_has_ended: bool,
    rules: Rules,
    pub started: &'a mut Started<'w>,
    /// The calls of the launch before, by where they stood.
    earlier: FxHashMap<Link, &'a Call>,
    /// The calls that the guide makes by itself.
    pub guide: &'a [Call],
    /// The prompts and labels of all those.
    guide_texts: FxHashSet<&'a str>,
    /// Where the latest calls stood and what they left, newest last.
    pub recent: Vec<Link>,
    pub extras: Vec<Extra>,
}

impl<'a, 'w> Guided<'a, 'w> {
    /// `unguided` is what the guide does by itself, and `earlier` what the launch before did.
    pub fn new(
        journal: JournalCache<'a>,
        rules: Rules,
        started: &'a mut Started<'w>,
        unguided: &'a Trace,
        earlier: Option<&'a Trace>,
    ) -> Self {
        Self {
            journal,
            reuse_has_ended: false,
            rules,
            started,
            earlier: earlier.iter().flat_map(|trace| &trace.calls).map(|call| (call.prev, call)).collect(),
            guide: &unguided.calls,
            guide_texts: unguided.calls.iter().flat_map(|call| [&*call.prompt, &*call.label]).collect(),
            recent: Vec::new(),
            extras: Vec::new(),
        }
    }

    pub fn can_serve(&self, key: Key) -> bool {
        !self.reuse_has_ended && self.journal.has_result(key)
    }

    /// The calls that the launch started, or could have been served, one after another from where `call` stands.
    pub fn detour_from(&self, call: &Call) -> Vec<Call> {
        let (mut detour, mut prev) = (Vec::new(), call.prev);
        while detour.len() < LONGEST_DETOUR {
            let mut next = self.started_at(prev, detour.last(), call);
            if next.is_none() && detour.iter().all(Call::is_cached) {
                next = self.servable_at(prev, call);
            }
            let Some(next) = next else { break };
            prev = self.link_after(&next);
            detour.push(next);
        }
        detour
    }

    /// A started call whose key is proven at `prev`. The one that started right after `last` is the likeliest.
    fn started_at(&self, prev: Link, last: Option<&Call>, hint: &Call) -> Option<Call> {
        let mut candidates = self.started.next_unplaced();
        if let Some(offset) = last.and_then(|last| self.started.offset_of(last.key))
            && self.started.is_unplaced(offset + 1)
        {
            candidates.insert(0, offset + 1);
        }
        for offset in candidates {
            if let Some(proof) = self.started.prove(offset, prev, Some(hint)) {
                return Some(self.started.describe(offset, prev, hint.lane, Some(proof)));
            }
        }
        None
    }

    /// The call that stood at `prev` in the launch before, if the journal would serve it.
    fn servable_at(&self, prev: Link, hint: &Call) -> Option<Call> {
        let earlier = *self.earlier.get(&prev).filter(|earlier| self.can_serve(earlier.key))?;
        let (state, basis) = (CallState::Cached, Basis::Inferred);
        Some(Call { state, basis, lane: hint.lane, site: None, reads: None, waits_for: None, ..earlier.clone() })
    }

    /// What the next key in the call's lane is hashed from.
    pub fn link_after(&self, call: &Call) -> Link {
        let replaced_a_result =
            !call.is_cached() && call.outcome.result().is_some() && self.journal.has_result(call.key);
        match &call.agent {
            Some(agent) if self.rules.lanes && replaced_a_result => Link::replaced(call.key, agent),
            _ => call.key.into(),
        }
    }

    /// Whether `real` can be an edited form of `call`, though they share neither prompt nor label. It cannot if the guide
    /// has it elsewhere, or if it starts more like a changed call that comes soon, as the one after a new call does.
    pub fn is_free_for(&self, real: &Call, call: &Call) -> bool {
        if self.guide_texts.contains(&*real.prompt) || self.guide_texts.contains(&*real.label) {
            return false;
        }
        let own = shared_start(call, real);
        let mut coming = self.guide.iter().skip(call.index.offset()).take(LONGEST_DETOUR);
        !coming.any(|other| {
            other.site != call.site && shared_start(other, real) > own && !self.started.has_prompt(&other.prompt)
        })
    }

    /// `call` of the guide with the input and key of `real`, which the launch made in its stead.
    pub fn merged(&self, call: &Call, real: &Call) -> Call {
        let (prompt, options) = (real.prompt.clone(), real.options.clone());
        let mut merged = Call { prompt, options, key: real.key, basis: real.basis, ..call.clone() };
        let is_unnamed = call.label == Call::default_label(&call.prompt);
        let label_is_known = self.started.offset_of(real.key).is_none_or(|offset| self.started.label(offset).is_some());
        if real.label != call.label && (label_is_known || is_unnamed) {
            merged.label = real.label.clone();
            merged.phase = real.phase.clone().or(merged.phase);
            // Under another name and with another prompt, it is only a guess that it came from this line.
            if !is_unnamed && real.prompt != call.prompt {
                merged.site = None;
            }
        }
        merged
    }

    /// For a call that the launch did not make here. It may have made it sooner.
    fn answer_for(&self, call: &Call) -> Json {
        let mut sooner = self.extras.iter().rev().take(LONGEST_DETOUR).map(|(_, extra)| extra);
        let result = sooner.find(|extra| extra.prompt == call.prompt).and_then(|extra| extra.outcome.result());
        result.cloned().unwrap_or_else(|| Stub::new(0).result_for(call))
    }
}

/// How many bytes both prompts start with.
pub(super) fn shared_start(a: &Call, b: &Call) -> usize {
    a.prompt.bytes().zip(b.prompt.bytes()).take_while(|(a, b)| a == b).count()
}

impl Rewriter for Guided<'_, '_> {
    fn rewrite(&mut self, call: &mut Call, cache: &mut dyn Cache) -> Rewrite {
        self.reuse_has_ended = cache.reuse_ended().is_some();
        let extras_before = self.extras.len();
        let Some(real) = self.as_the_launch_made_it(call) else { return Rewrite::Omit(self.answer_for(call)) };
        *call = real;
        for (_, extra) in &mut self.extras[extras_before..] {
            if let Lookup::Miss { reason, .. } = cache.look_up(extra) {
                extra.state = CallState::Live(reason);
            }
        }
        self.recent.extend([call.prev, call.key.into()]);
        Rewrite::Keep
    }
}

/// The journal as the launch found it, except that a call which the launch started was live whatever the journal held.
pub(super) struct AsStarted<'a> {
    pub journal: JournalCache<'a>,
    pub recorded: &'a Recorded<'a>,
}

impl Cache for AsStarted<'_> {
    fn look_up(&mut self, call: &Call) -> Lookup {
        match self.journal.look_up(call) {
            Lookup::Hit(_) if self.recorded.call(call.key).is_some() => {
                Lookup::Miss { reason: MissReason::ReuseEnded, replaces: true }
            }
            lookup => lookup,
        }
    }

    fn inner(&self) -> Option<&dyn Cache> {
        Some(&self.journal)
    }

    fn inner_mut(&mut self) -> Option<&mut dyn Cache> {
        Some(&mut self.journal)
    }
}
