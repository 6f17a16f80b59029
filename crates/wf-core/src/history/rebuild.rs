//! The calls of a launch whose script is gone.
//!
//! The nearest known script serves as a guide. At each of its calls the chain's position is known, so a
//! transcript's prompt can be hashed there: if that gives the recorded key, the call is proven and takes the
//! guide's place. Recorded calls that the guide has no place for are added at the end.

use std::collections::BTreeSet;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::recorded::Recorded;
use super::{History, Mismatch, Replay};
use crate::engine::{Cache, JournalCache, Lookup, Stub};
use crate::key::Link;
use crate::trace::{Basis, Ending, LaneId, MissReason};
use crate::{Call, CallIndex, Key, Launch, Millis, Options, Rules, Run, Trace};

/// How many calls are tried at each place, of those that might stand there. `started` order is nearly call order.
const TRIED: usize = 4;

pub(super) fn rebuild(history: &History<'_>, launch: &Launch, guide: Option<Replay>) -> Replay {
    let client = guide.as_ref().map_or_else(|| history.possible_clients(launch)[0], |guide| guide.client);
    let rules = Rules::of(client);
    let recorded =
        Recorded::new(history.run, launch, rules, guide.as_ref().is_some_and(|guide| guide.trace.used_timers));
    let earlier = launch.number.previous().map(|number| &history.launch(number).trace);
    let mut witnesses = Witnesses::new(history.run, &recorded, guide.iter().map(|guide| &guide.trace).chain(earlier));

    let runs = |guide: &&Replay| !matches!(guide.mismatch, Some(Mismatch::DidNotRun(_)));
    let mut trace = match guide.as_ref().filter(runs).and_then(Replay::inputs) {
        Some(inputs) => {
            let served = earlier.iter().flat_map(|trace| &trace.calls).map(|call| (call.prev, call)).collect();
            let mut cache = Guided { journal: history.cache_at(launch, &inputs), witnesses: &mut witnesses, served };
            history.run_recorded(&inputs, &mut cache, &recorded, &mut &recorded)
        }
        None => Trace::empty(rules, Ending::Unknown),
    };
    trace.ending = Ending::Unknown;
    while let Some(offset) = witnesses.unplaced.pop_first() {
        trace.calls.push(witnesses.left_over(offset, &trace));
    }
    let mismatch = Some(guide.and_then(|guide| guide.mismatch).unwrap_or(Mismatch::NoScript));
    Replay { trace, script: None, args: launch.args.clone(), client, mismatch }
}

/// The launch's live calls, as its journal and transcripts show them.
struct Witnesses<'a> {
    run: &'a Run,
    recorded: &'a Recorded<'a>,
    /// Offsets into `recorded.calls`.
    unplaced: BTreeSet<usize>,
    by_key: FxHashMap<Key, usize>,
    by_label: FxHashMap<&'a str, BTreeSet<usize>>,
    /// Built on first use, since it opens every transcript.
    by_prompt: Option<FxHashMap<&'a str, BTreeSet<usize>>>,
    /// Transcripts do not hold options, so those of related launches are tried.
    known_options: Vec<Options>,
}

impl<'a> Witnesses<'a> {
    fn new<'t>(run: &'a Run, recorded: &'a Recorded<'a>, related: impl Iterator<Item = &'t Trace>) -> Self {
        let mut known_options = vec![Options::default()];
        for call in related.flat_map(|trace| &trace.calls) {
            if known_options.len() < 16 && !known_options.contains(&call.options) {
                known_options.push(call.options.clone());
            }
        }
        let by_key = (0..).zip(&recorded.calls).map(|(offset, call)| (call.attempt.key, offset)).collect();
        let unplaced = (0..recorded.calls.len()).collect();
        let mut witnesses =
            Self { run, recorded, unplaced, by_key, by_label: FxHashMap::default(), by_prompt: None, known_options };
        witnesses.by_label = witnesses.index(Self::label);
        witnesses
    }

    fn index(&self, text_of: fn(&Self, usize) -> Option<&'a str>) -> FxHashMap<&'a str, BTreeSet<usize>> {
        let mut index = FxHashMap::<_, BTreeSet<_>>::default();
        for (text, offset) in self.unplaced.iter().filter_map(|offset| Some((text_of(self, *offset)?, *offset))) {
            index.entry(text).or_default().insert(offset);
        }
        index
    }

    fn label(&self, offset: usize) -> Option<&'a str> {
        let call = &self.recorded.calls[offset];
        call.attempt.label().or(call.row.map(|row| &*row.label.0))
    }

    fn prompt(&self, offset: usize) -> Option<&'a str> {
        self.run.opening(self.recorded.calls[offset].attempt.agent?)?.prompt.as_deref()
    }

    /// Unplaced calls with the same prompt, then those with the same label.
    fn like(&mut self, call: &Call) -> Vec<usize> {
        if self.by_prompt.is_none() {
            self.by_prompt = Some(self.index(Self::prompt));
        }
        let groups =
            [self.by_prompt.as_ref().and_then(|index| index.get(&*call.prompt)), self.by_label.get(&*call.label)];
        let first_few = |group| BTreeSet::iter(group).filter(|offset| self.unplaced.contains(offset)).take(TRIED);
        groups.into_iter().flatten().flat_map(first_few).copied().collect()
    }

    /// The prompt and options that give this recorded call's key at `prev`.
    fn prove(&self, offset: usize, prev: Link, hint: &Call) -> Option<(Arc<str>, Options)> {
        let (key, written) = (self.recorded.calls[offset].attempt.key, self.prompt(offset)?);
        // Newer transcripts write every line end as LF.
        let with_crlf = written.contains('\n').then(|| written.replace('\n', "\r\n"));
        let prompts = [Some(written), with_crlf.as_deref(), Some(&hint.prompt)];
        let options = || [&hint.options].into_iter().chain(&self.known_options);
        let mut pairs =
            prompts.into_iter().flatten().flat_map(|prompt| options().map(move |options| (prompt, options)));
        pairs
            .find(|(prompt, options)| Key::new(prev, prompt, options) == key)
            .map(|(prompt, options)| (prompt.into(), options.clone()))
    }

    /// Makes `call` the recorded call at `offset`.
    fn place(&mut self, offset: usize, call: &mut Call, proof: Option<(Arc<str>, Options)>) {
        self.unplaced.remove(&offset);
        let attempt = self.recorded.calls[offset].attempt;
        call.basis = if proof.is_some() { Basis::Proven } else { Basis::Inferred };
        let unproven = || (self.prompt(offset).map_or(call.prompt.clone(), Arc::from), call.options.clone());
        (call.prompt, call.options) = proof.unwrap_or_else(unproven);
        call.key = attempt.key;
        if let Some(label) = self.label(offset).filter(|label| **label != *call.label) {
            (call.label, call.phase, call.site) = (label.into(), attempt.phase().map(Arc::from), None);
        }
    }

    fn left_over(&mut self, offset: usize, trace: &Trace) -> Call {
        let recorded = &self.recorded.calls[offset];
        let mut call = Call {
            index: CallIndex::at(trace.calls.len()),
            label: Call::default_label(self.prompt(offset).unwrap_or("(unknown)")),
            phase: None,
            prompt: "".into(),
            options: Options::default(),
            prev: Link::Start,
            key: recorded.attempt.key,
            lane: LaneId::default(),
            site: None,
            waits_for: None,
            miss: Some(MissReason::UnknownKey),
            outcome: self.recorded.outcome(recorded, false),
            agent: recorded.attempt.agent.cloned(),
            basis: Basis::Inferred,
            made_at: recorded.started_at.unwrap_or(Millis(0)),
            started_at: recorded.started_at,
            ended_at: recorded.attempt.ended.map(|_| recorded.finish.at),
            task: 0,
        };
        let recent = trace.calls.iter().rev().take(TRIED).map(|earlier| Link::from(earlier.key));
        let found = recent.chain([Link::Start]).find_map(|prev| Some((prev, self.prove(offset, prev, &call)?)));
        call.prev = found.as_ref().map_or(call.prev, |(prev, _)| *prev);
        self.place(offset, &mut call, found.map(|(_, proof)| proof));
        call
    }
}

/// Puts the recorded call in the place of each call that the guide gets wrong.
struct Guided<'a, 'w> {
    journal: JournalCache<'a>,
    witnesses: &'a mut Witnesses<'w>,
    /// The calls of the launch before, by where they stood.
    served: FxHashMap<Link, &'a Call>,
}

impl Guided<'_, '_> {
    /// Whether the launch made a call here.
    fn correct(&mut self, call: &mut Call) -> bool {
        let witnesses = &mut *self.witnesses;
        if witnesses.by_key.get(&call.key).is_some_and(|offset| witnesses.unplaced.remove(offset)) {
            return true;
        }
        let like = witnesses.like(call);
        let mut nearby = like.iter().chain(witnesses.unplaced.iter().take(TRIED)).copied();
        if let Some((offset, proof)) =
            nearby.find_map(|offset| Some((offset, witnesses.prove(offset, call.prev, call)?)))
        {
            witnesses.place(offset, call, Some(proof));
            return true;
        }
        let can_serve = |key| self.journal.reuse_ended().is_none() && self.journal.has_result(key);
        if can_serve(call.key) {
            call.basis = Basis::Inferred;
        } else if let Some(offset) = like.first() {
            witnesses.place(*offset, call, None);
        } else if let Some(served) = self.served.get(&call.prev).filter(|served| can_serve(served.key)) {
            (call.prompt, call.options, call.label) =
                (served.prompt.clone(), served.options.clone(), served.label.clone());
            (call.key, call.basis) = (served.key, Basis::Inferred);
        } else {
            return false;
        }
        true
    }
}

impl Cache for Guided<'_, '_> {
    fn look_up(&mut self, call: &mut Call) -> Lookup {
        if !self.correct(call) {
            return Lookup::Omit(Stub::new(0).result_for(call));
        }
        match self.journal.look_up(call) {
            // It was started, so it was live whatever the journal held.
            Lookup::Hit(_) if self.witnesses.by_key.contains_key(&call.key) => {
                Lookup::Miss { reason: MissReason::ReuseEnded, replaces: true }
            }
            lookup => lookup,
        }
    }

    fn call_ended(&mut self, call: &Call) {
        self.journal.call_ended(call);
    }

    fn reuse_ended(&self) -> Option<CallIndex> {
        self.journal.reuse_ended()
    }
}
