//! The calls that a launch started, as its journal and transcripts show them. Each is *placed* once it has been given
//! its spot in the rebuilt trace, and *proven* if a prompt and options give its recorded key there.

use std::collections::BTreeSet;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::{options, places};
use crate::history::Recorded;
use crate::key::Link;
use crate::trace::{Basis, CallState, LaneId, MissReason};
use crate::{Call, CallIndex, Json, Key, Options, Run, Trace};

/// How many calls are tried at each place, of those that might stand there. `started` order is nearly call order.
const TRIED: usize = 6;
const MOST_KNOWN_OPTIONS: usize = 16;
/// How many bytes are hashed, in all, to find where calls stood that were not where the guide has them.
const SEARCHED_BYTES: usize = 16 << 20;
/// What a hash costs besides its prompt.
const BYTES_A_TRY: usize = 400;

/// The prompt and options that give a recorded key.
pub(super) type Proof = (Arc<str>, Options);

/// Each call is known by its offset in [`Recorded::calls`].
pub(super) struct Started<'a> {
    run: &'a Run,
    recorded: &'a Recorded<'a>,
    unplaced: BTreeSet<usize>,
    by_key: FxHashMap<Key, usize>,
    by_label: FxHashMap<&'a str, BTreeSet<usize>>,
    /// Built on first use, since it opens every transcript.
    by_prompt: Option<FxHashMap<&'a str, BTreeSet<usize>>>,
    /// Transcripts do not hold options, so those of related launches are tried.
    known_options: Vec<Options>,
    bytes_left: usize,
}

impl<'a> Started<'a> {
    pub fn new<'t>(run: &'a Run, recorded: &'a Recorded<'a>, related: impl Iterator<Item = &'t Trace>) -> Self {
        let mut known_options = vec![Options::default()];
        for call in related.flat_map(|trace| &trace.calls) {
            if known_options.len() < MOST_KNOWN_OPTIONS && !known_options.contains(&call.options) {
                known_options.push(call.options.clone());
            }
        }
        let by_key = (0..).zip(&recorded.calls).map(|(offset, call)| (call.attempt.key, offset)).collect();
        let unplaced = (0..recorded.calls.len()).collect();
        let mut started = Self {
            run,
            recorded,
            unplaced,
            by_key,
            by_label: FxHashMap::default(),
            by_prompt: None,
            known_options,
            bytes_left: SEARCHED_BYTES,
        };
        started.by_label = started.index(Self::label);
        started
    }

    fn index(&self, text_of: fn(&Self, usize) -> Option<&'a str>) -> FxHashMap<&'a str, BTreeSet<usize>> {
        let mut index = FxHashMap::<_, BTreeSet<_>>::default();
        for (text, offset) in self.unplaced.iter().filter_map(|offset| Some((text_of(self, *offset)?, *offset))) {
            index.entry(text).or_default().insert(offset);
        }
        index
    }

    /// Old clients journal none.
    pub fn label(&self, offset: usize) -> Option<&'a str> {
        let call = &self.recorded.calls[offset];
        call.attempt.label().or(call.row.map(|row| without_retry_mark(&row.label.0)))
    }

    pub fn prompt(&self, offset: usize) -> Option<&'a str> {
        self.run.opening(self.recorded.calls[offset].attempt.agent?)?.prompt.as_deref()
    }

    /// Only once [`Self::lookalikes`] has been asked.
    pub fn has_prompt(&self, prompt: &str) -> bool {
        self.by_prompt.as_ref().is_some_and(|index| index.contains_key(prompt))
    }

    /// Whether it is known to fail before it gets an agent, which older clients do not journal.
    pub fn left_no_row(&self, call: &Call) -> bool {
        self.recorded.failed_to_start(call)
    }

    pub fn offset_of(&self, key: Key) -> Option<usize> {
        self.by_key.get(&key).copied()
    }

    pub fn is_unplaced(&self, offset: usize) -> bool {
        self.unplaced.contains(&offset)
    }

    pub fn first_unplaced(&self) -> Option<usize> {
        self.unplaced.first().copied()
    }

    pub fn next_unplaced(&self) -> Vec<usize> {
        self.unplaced.iter().take(TRIED).copied().collect()
    }

    /// Whether an unplaced call has this key. It is placed now.
    pub fn claim(&mut self, key: Key) -> bool {
        self.by_key.get(&key).is_some_and(|offset| self.unplaced.remove(offset))
    }

    /// Unplaced calls with the same prompt, then those with the same label.
    pub fn lookalikes(&mut self, call: &Call) -> Vec<usize> {
        if self.by_prompt.is_none() {
            self.by_prompt = Some(self.index(Self::prompt));
        }
        let groups =
            [self.by_prompt.as_ref().and_then(|index| index.get(&*call.prompt)), self.by_label.get(&*call.label)];
        let first_few = |group| BTreeSet::iter(group).filter(|offset| self.unplaced.contains(offset)).take(TRIED);
        groups.into_iter().flatten().flat_map(first_few).copied().collect()
    }

    /// What gives this call's key at `prev`. `hint` is a call that it may resemble.
    pub fn prove(&self, offset: usize, prev: Link, hint: Option<&Call>) -> Option<Proof> {
        self.prove_with(offset, prev, hint, hint.map(|hint| &hint.options).into_iter().chain(&self.known_options))
    }

    /// The same for a call whose options were edited.
    pub fn prove_near(&self, offset: usize, hint: &Call) -> Option<Proof> {
        let transcript =
            self.recorded.calls[offset].attempt.agent.and_then(|agent| self.run.location.transcript(agent));
        let meta = transcript.and_then(|path| Json::read(&path.with_extension("meta.json")).ok());
        self.prove_with(offset, hint.prev, Some(hint), options::near(&hint.options, meta).iter())
    }

    /// Looks for options that none of the related launches has, under which one of the next calls stood where `hint` does.
    pub fn learn_options_at(&mut self, hint: &Call) {
        for offset in self.next_unplaced() {
            let cost = (self.prompt(offset).unwrap_or(&hint.prompt).len() + BYTES_A_TRY) * options::MOST_NEAR;
            let Some(left) = self.bytes_left.checked_sub(cost) else { return };
            self.bytes_left = left;
            if let Some((_, options)) = self.prove_near(offset, hint) {
                return self.known_options.extend((!self.known_options.contains(&options)).then_some(options));
            }
        }
    }

    /// Where a call with the options of `hint` stood, if not where `hint` does. `recent` are places on the way there.
    pub fn prove_elsewhere(&mut self, offset: usize, hint: &Call, recent: &[Link]) -> Option<(Link, Proof)> {
        let cost = self.prompt(offset).unwrap_or(&hint.prompt).len() + BYTES_A_TRY;
        let mut tries = 0;
        let found = places::near(&self.recorded.calls, offset, hint.prev, recent)
            .take(self.bytes_left / cost)
            .inspect(|_| tries += 1)
            .find_map(|prev| Some((prev, self.prove_with(offset, prev, Some(hint), [&hint.options].into_iter())?)));
        self.bytes_left -= tries * cost;
        found
    }

    fn prove_with<'o>(
        &self,
        offset: usize,
        prev: Link,
        hint: Option<&Call>,
        options: impl Iterator<Item = &'o Options>,
    ) -> Option<Proof> {
        let (key, written) = (self.recorded.calls[offset].attempt.key, self.prompt(offset));
        // Newer transcripts write every line end as LF.
        let with_crlf = written.filter(|text| text.contains('\n')).map(|text| text.replace('\n', "\r\n"));
        let hinted = hint.map(|hint| &*hint.prompt).filter(|prompt| Some(*prompt) != written);
        let prompts = [written, with_crlf.as_deref(), hinted];
        let mut pairs = options.flat_map(|options| prompts.into_iter().flatten().map(move |prompt| (prompt, options)));
        pairs
            .find(|(prompt, options)| Key::new(prev, prompt, options) == key)
            .map(|(prompt, options)| (prompt.into(), options.clone()))
    }

    /// The call at `offset`, which is placed now.
    pub fn take(&mut self, offset: usize, prev: Link, lane: LaneId, proof: Option<Proof>) -> Call {
        self.unplaced.remove(&offset);
        self.describe(offset, prev, lane, proof)
    }

    pub fn describe(&self, offset: usize, prev: Link, lane: LaneId, proof: Option<Proof>) -> Call {
        let recorded = &self.recorded.calls[offset];
        let basis = if proof.is_some() { Basis::Proven } else { Basis::Inferred };
        let (prompt, options) =
            proof.unwrap_or_else(|| (self.prompt(offset).unwrap_or_default().into(), Options::default()));
        let default_label = || Call::default_label(if prompt.is_empty() { "(unknown)" } else { &prompt });
        Call {
            index: CallIndex::FIRST,
            label: self.label(offset).map_or_else(default_label, Arc::from),
            phase: recorded.attempt.phase().map(Arc::from),
            prev,
            key: recorded.attempt.key,
            lane,
            site: None,
            reads: None,
            waits_for: None,
            state: CallState::Live(MissReason::UnknownKey),
            outcome: self.recorded.outcome(recorded, options.schema().is_some()),
            agent: recorded.attempt.agent.cloned(),
            basis,
            made_at: recorded.started_at.unwrap_or_default(),
            started_at: recorded.started_at,
            ended_at: recorded.attempt.ended.map(|_| recorded.finish.at),
            task: 0,
            prompt,
            options,
        }
    }
}

/// The record adds ` (retry 2)` to the label of a call whose agent stalled and was restarted.
fn without_retry_mark(label: &str) -> &str {
    label.rsplit_once(" (retry ").map_or(label, |(own, _)| own)
}
