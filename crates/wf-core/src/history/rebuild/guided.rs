//! A cache that, at each call of the guide, puts in what the launch really did there.

use rustc_hash::{FxHashMap, FxHashSet};

use super::Extra;
use super::witnesses::Witnesses;
use crate::engine::{Cache, JournalCache, Lookup, Rewrite, Rewriter, Stub};
use crate::history::Recorded;
use crate::key::Link;
use crate::trace::{Basis, CallState, MissReason};
use crate::{Call, Json, Key, Rules, Trace};

/// How many calls in a row the launch may have made that the guide lacks.
const LONGEST_DETOUR: usize = 12;

pub(super) struct Guided<'a, 'w> {
    journal: JournalCache<'a>,
    reuse_has_ended: bool,
    rules: Rules,
    witnesses: &'a mut Witnesses<'w>,
    /// The calls of the launch before, by where they stood.
    served: FxHashMap<Link, &'a Call>,
    guide: &'a [Call],
    /// The prompts and labels of all the guide's calls.
    guide_texts: FxHashSet<&'a str>,
    /// Where the latest calls stood and what they left, newest last.
    recent: Vec<Link>,
    pub extras: Vec<Extra>,
}

impl<'a, 'w> Guided<'a, 'w> {
    /// `unguided` is what the guide does by itself, and `earlier` what the launch before did.
    pub fn new(
        journal: JournalCache<'a>,
        rules: Rules,
        witnesses: &'a mut Witnesses<'w>,
        unguided: &'a Trace,
        earlier: Option<&'a Trace>,
    ) -> Self {
        let served = earlier.iter().flat_map(|trace| &trace.calls).map(|call| (call.prev, call)).collect();
        let guide_texts = unguided.calls.iter().flat_map(|call| [&*call.prompt, &*call.label]).collect();
        Self {
            journal,
            reuse_has_ended: false,
            rules,
            witnesses,
            served,
            guide: &unguided.calls,
            guide_texts,
            recent: Vec::new(),
            extras: Vec::new(),
        }
    }

    /// Whether the launch made this call, or an edited form of it.
    fn correct(&mut self, call: &mut Call) -> bool {
        if self.witnesses.claim(call.key) {
            return true;
        }
        let like = self.witnesses.like(call);
        if self.is_proved_as(call, &like) {
            return true;
        }
        if like.is_empty() && self.witnesses.left_no_row(call) {
            return true;
        }
        let mut detour = self.detour_from(call);
        if detour.is_empty() && like.is_empty() {
            self.witnesses.learn_options_at(call);
            detour = self.detour_from(call);
        }
        let nearest = like.is_empty().then(|| self.nearest_behind_the_first(&detour, call)).flatten();
        if self.is_found_after(call, &detour, if like.is_empty() { nearest.as_slice() } else { &like }) {
            return true;
        }
        if detour.first().is_none_or(Call::is_cached)
            && self.can_serve(call.key)
            && !self.ran_in_another_form(call, &like)
        {
            call.basis = Basis::Inferred;
            return true;
        }
        self.is_found_edited(call, detour.first(), &like)
    }

    /// Whether the launch made `call` with another prompt, other options or at another place. `here` is the call that
    /// stood where it does.
    fn is_found_edited(&mut self, call: &mut Call, here: Option<&Call>, like: &[usize]) -> bool {
        let is_edited = |other: &&Call| {
            other.label == call.label
                || other.prompt == call.prompt
                || (like.is_empty() && !self.is_known_to_guide(other) && !self.has_better_claimant(other, call))
        };
        let edited = here.filter(is_edited);
        if let Some(edited) = edited.filter(|edited| !edited.is_cached()) {
            self.witnesses.claim(edited.key);
            return self.put(call, edited);
        }
        let near = |offset: &usize| Some((*offset, call.prev, Some(self.witnesses.prove_near(*offset, call)?)));
        let found = like.iter().take(2).find_map(near).or_else(|| {
            let offset = *like.first().filter(|_| here.is_none_or(Call::is_cached))?;
            let elsewhere = self.witnesses.prove_elsewhere(offset, call, &self.recent);
            Some(elsewhere.map_or((offset, call.prev, None), |(prev, proof)| (offset, prev, Some(proof))))
        });
        if let Some((offset, prev, proof)) = found {
            let mut found = self.witnesses.take(offset, prev, call.lane, proof);
            found.options = if found.basis == Basis::Inferred { call.options.clone() } else { found.options };
            if prev != call.prev {
                // Its input is proven, but not the lane and the neighbours that this trace gives it.
                (call.prev, found.basis) = (prev, Basis::Inferred);
            }
            return self.put(call, &found);
        }
        edited.is_some_and(|served| self.put(call, served))
    }

    /// Whether the launch ran a call with this prompt and label, which no other call of the guide could be.
    fn ran_in_another_form(&self, call: &Call, like: &[usize]) -> bool {
        let is_same = |offset: &usize| {
            self.witnesses.prompt(*offset) == Some(&call.prompt)
                && self.witnesses.label(*offset).is_none_or(|label| *label == *call.label)
        };
        like.iter().any(is_same) && self.guide.iter().filter(|other| other.prompt == call.prompt).count() == 1
    }

    /// The call of `detour` that starts most like `call`, if that is not its first, and no other call of the guide.
    fn nearest_behind_the_first(&self, detour: &[Call], call: &Call) -> Option<usize> {
        let nearest = detour.iter().rev().max_by_key(|real| shared_start(real, call))?;
        let is_free = !self.is_known_to_guide(nearest) && !self.has_better_claimant(nearest, call);
        self.witnesses.offset_of(nearest.key).filter(|_| is_free && nearest.key != detour[0].key)
    }

    fn is_known_to_guide(&self, real: &Call) -> bool {
        [&real.prompt, &real.label].iter().any(|text| self.guide_texts.contains(&***text))
    }

    /// Whether `real` starts more like a nearby call of the guide that is changed too, as the one after a new call is.
    fn has_better_claimant(&self, real: &Call, call: &Call) -> bool {
        let mut next = self.guide.iter().skip(call.index.offset()).take(LONGEST_DETOUR);
        let (own, was_made) = (shared_start(call, real), |other: &Call| self.witnesses.has_prompt(&other.prompt));
        next.any(|other| other.site != call.site && shared_start(other, real) > own && !was_made(other))
    }

    fn is_proved_as(&mut self, call: &mut Call, among: &[usize]) -> bool {
        let found =
            among.iter().find_map(|offset| Some((*offset, self.witnesses.prove(*offset, call.prev, Some(call))?)));
        found.is_some_and(|(offset, proof)| {
            let found = self.witnesses.take(offset, call.prev, call.lane, Some(proof));
            self.put(call, &found)
        })
    }

    fn can_serve(&self, key: Key) -> bool {
        !self.reuse_has_ended && self.journal.has_result(key)
    }

    /// The calls that the launch made, or could have been served, one after another from where `call` stands.
    fn detour_from(&self, call: &Call) -> Vec<Call> {
        let (mut detour, mut prev) = (Vec::<Call>::new(), call.prev);
        let candidates = self.witnesses.next_unplaced();
        while detour.len() < LONGEST_DETOUR {
            let after_last = detour.last().and_then(|last| self.witnesses.offset_of(last.key)).map(|last| last + 1);
            let mut tried = after_last
                .filter(|next| self.witnesses.is_unplaced(*next))
                .into_iter()
                .chain(candidates.iter().copied());
            let live = tried.find_map(|offset| {
                Some(self.witnesses.describe(
                    offset,
                    prev,
                    call.lane,
                    Some(self.witnesses.prove(offset, prev, Some(call))?),
                ))
            });
            let served = || {
                let served =
                    self.served.get(&prev).filter(|it| self.can_serve(it.key) && detour.iter().all(Call::is_cached))?;
                Some(Call {
                    state: CallState::Cached,
                    basis: Basis::Inferred,
                    lane: call.lane,
                    site: None,
                    reads: None,
                    waits_for: None,
                    ..(*served).clone()
                })
            };
            let Some(next) = live.or_else(served) else { break };
            prev = self.link_after(&next);
            detour.push(next);
        }
        detour
    }

    fn link_after(&self, call: &Call) -> Link {
        let replaced = self.rules.lanes
            && !call.is_cached()
            && self.journal.has_result(call.key)
            && call.outcome.result().is_some();
        call.agent.as_ref().filter(|_| replaced).map_or(call.key.into(), |agent| Link::replaced(call.key, agent))
    }

    /// Whether the launch made `call` after some calls that the guide lacks. If so, those are put before it.
    fn is_found_after(&mut self, call: &mut Call, detour: &[Call], like: &[usize]) -> bool {
        for (length, last) in (1..).zip(detour) {
            let prev = self.link_after(last);
            let mut moved = Call { prev, key: Key::new(prev, &call.prompt, &call.options), ..call.clone() };
            let is_served = last.is_cached() && self.can_serve(moved.key) && !self.can_serve(call.key);
            let rest: Vec<usize> = like
                .iter()
                .copied()
                .filter(|it| detour[..length].iter().all(|made| self.witnesses.offset_of(made.key) != Some(*it)))
                .collect();
            if self.witnesses.claim(moved.key) || self.is_proved_as(&mut moved, &rest) || is_served {
                for extra in &detour[..length] {
                    let extra = Call { index: call.index, task: call.task, ..extra.clone() };
                    self.witnesses.claim(extra.key);
                    self.extras.push((call.index.offset(), extra));
                }
                *call = Call { basis: if is_served { Basis::Inferred } else { Basis::Proven }, ..moved };
                return true;
            }
        }
        false
    }

    /// Makes `call` into `real`. Always true, for use as the answer of a search.
    fn put(&self, call: &mut Call, real: &Call) -> bool {
        let is_unnamed = |call: &Call| call.label == Call::default_label(&call.prompt);
        let has_label = self.witnesses.offset_of(real.key).is_none_or(|offset| self.witnesses.label(offset).is_some());
        if real.label != call.label && (has_label || is_unnamed(call)) {
            // Under another name it is only a guess that it came from this line.
            call.site = call.site.filter(|_| is_unnamed(call) || real.prompt == call.prompt);
            (call.label, call.phase) = (real.label.clone(), real.phase.clone().or(call.phase.take()));
        }
        call.prompt = real.prompt.clone();
        (call.options, call.key, call.basis) = (real.options.clone(), real.key, real.basis);
        true
    }

    /// For a call that the launch did not make here. It may have made it sooner.
    fn answer_for(&self, call: &Call) -> Json {
        let mut sooner = self.extras.iter().rev().take(LONGEST_DETOUR).map(|(_, extra)| extra);
        let result = sooner.find(|extra| extra.prompt == call.prompt).and_then(|extra| extra.outcome.result());
        result.cloned().unwrap_or_else(|| Stub::new(0).result_for(call))
    }
}

/// How many bytes both prompts start with.
fn shared_start(a: &Call, b: &Call) -> usize {
    a.prompt.bytes().zip(b.prompt.bytes()).take_while(|(a, b)| a == b).count()
}

impl Rewriter for Guided<'_, '_> {
    fn rewrite(&mut self, call: &mut Call, cache: &mut dyn Cache) -> Rewrite {
        self.reuse_has_ended = cache.reuse_ended().is_some();
        let extras_before = self.extras.len();
        if !self.correct(call) {
            return Rewrite::Omit(self.answer_for(call));
        }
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
