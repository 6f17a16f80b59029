//! Decides, as the new script makes each call, whether an old result serves it.
//!
//! The script runs twice. First results arrive in the order that they once came, which repeats the run's races and
//! shows what each call waits for even where a shared variable, not a promise, carries the news. Then they arrive as
//! the client will deliver them, which gives the keys.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};
use wf_core::engine::{Cache, Hit, Lookup};
use wf_core::trace::{Basis, LaneId, MissReason};
use wf_core::{AgentId, Call, CallIndex, Identity, Json, Trace};

use super::stock::{self, AnswerId, Era, PastCall, PastCallId, Places, Stock};
use super::wishes::{Naming, Selector};
use super::{Fate, SUPPLIED_AGENT, Wishes};
use crate::Inspector;

/// A call, as far as one run of a script can tell it in another.
pub(super) type Name = (Identity, Arc<str>);

pub(super) fn name_of(call: &Call) -> Name {
    (call.identity(), call.label.clone())
}

/// What every run of the new script goes by.
pub(super) struct Brief<'a, 'h> {
    pub stock: &'a Stock<'h>,
    pub wishes: &'a Wishes,
    pub inspector: &'a Inspector<'a>,
    /// The calls of a trial run.
    pub expected: &'a FxHashSet<Name>,
    /// Calls that proved impossible to serve.
    pub unreachable: &'a FxHashSet<Name>,
    /// Makes the ids of supplied results differ from those of any other salvage.
    pub salt: u32,
}

#[derive(Clone)]
pub(super) struct Ruling {
    pub fate: Fate,
    pub past_call: Option<PastCallId>,
    /// What is served. A supplied result has none.
    pub answer: Option<AnswerId>,
    /// An offset into [`Wishes::supply`].
    pub supplied: Option<usize>,
    pub label: Arc<str>,
    /// Its number among the calls with its label.
    pub nth: usize,
}

/// What the run in the recorded order found.
pub(super) struct FirstRun {
    /// On the calls that it made exactly once.
    rulings: FxHashMap<Name, Ruling>,
    skips_gaps: bool,
}

pub(super) struct Judge<'a, 'h> {
    pub brief: &'a Brief<'a, 'h>,
    /// `None` during that run.
    first: Option<&'a FirstRun>,
    in_turn: bool,
    pub rulings: Vec<Ruling>,
    claimed: FxHashSet<PastCallId>,
    pub used: FxHashSet<AnswerId>,
    label_counts: FxHashMap<Arc<str>, usize>,
    /// By lane: the positions that lead to it.
    lanes: Vec<Vec<usize>>,
    places: Places,
    /// The newest result that the script has been given, and the live call that ended last.
    newest: Option<(Era, CallIndex)>,
    last_live: Option<CallIndex>,
    has_gap: bool,
}

/// A fate, with the past call and the answer that it rests on.
type Finding = (Fate, Option<PastCallId>, Option<AnswerId>);

const SUPPLIED: Era = Era(usize::MAX);

impl FirstRun {
    pub fn new(trace: &Trace, rulings: &[Ruling]) -> Self {
        let mut by_name = FxHashMap::<Name, Option<&Ruling>>::default();
        for (call, ruling) in trace.calls.iter().zip(rulings) {
            by_name.entry(name_of(call)).and_modify(|once| *once = None).or_insert(Some(ruling));
        }
        let rulings = by_name.into_iter().filter_map(|(name, once)| Some((name, once?.clone()))).collect();
        Self { rulings, skips_gaps: trace.rules.in_flight_keeps_reuse }
    }
}

impl<'a, 'h> Judge<'a, 'h> {
    pub fn new(brief: &'a Brief<'a, 'h>, first: Option<&'a FirstRun>, in_turn: bool) -> Self {
        Self {
            brief,
            first,
            in_turn,
            rulings: Vec::new(),
            claimed: FxHashSet::default(),
            used: FxHashSet::default(),
            label_counts: FxHashMap::default(),
            lanes: vec![Vec::new()],
            places: Places::default(),
            newest: None,
            last_live: None,
            has_gap: false,
        }
    }

    fn rule_on(&mut self, call: &Call) -> Ruling {
        let (name, wishes) = (name_of(call), self.brief.wishes);
        let nth = *self.label_counts.entry(call.label.clone()).and_modify(|count| *count += 1).or_insert(1);
        let place = self.places.next(call, name.0, self.lanes[call.lane.0].clone());
        let naming = |selectors: &[Selector]| selectors.iter().filter_map(|each| each.names(&call.label, nth)).max();
        let supplied = wishes.supply.iter().rposition(|each| each.calls.names(&call.label, nth).is_some());

        let (mut fate, mut past_call, mut answer) = self.find(call, &name);
        if let Some(offset) = supplied {
            // The same result again leaves what came after it good.
            let is_same = |value: &Json| value.is_same_as(&wishes.supply[offset].result);
            answer = answer.filter(|answer| self.brief.stock.answer(*answer).value.as_ref().is_some_and(is_same));
            fate = Fate::Supplied;
        } else if naming(&wishes.rerun).is_some() {
            past_call = past_call.or_else(|| self.past_call_to_keep(call, &place, Naming::ByPattern));
            fate = Fate::Discarded;
        } else if !fate.is_served()
            && let Some(naming) = naming(&wishes.keep)
            && let Some(kept) = self.past_call_to_keep(call, &place, naming)
        {
            (fate, past_call, answer) = (Fate::Kept, Some(kept), self.brief.stock.past_call(kept).result);
        }
        if fate.is_served() && self.has_gap {
            fate = Fate::BehindGap;
        } else if fate.is_served() && call.basis == Basis::Projected && self.brief.unreachable.contains(&name) {
            fate = Fate::KeyUnknown;
        }
        if !fate.is_served() {
            answer = None;
        }
        self.claimed.extend(past_call);
        self.used.extend(answer);
        Ruling { fate, past_call, answer, supplied, label: call.label.clone(), nth }
    }

    /// What the rule alone says.
    fn find(&self, call: &Call, name: &Name) -> Finding {
        let stock = self.brief.stock;
        let waited = || call.waits_for.iter().flat_map(|waits| waits.iter()).map(|at| &self.rulings[at.offset()]);
        let first = self.first.and_then(|first| first.rulings.get(name));
        let by_rule = first.filter(|first| matches!(first.fate, Fate::Reused | Fate::FailureAccepted));
        if self.has_gap
            && let Some(first) = by_rule
        {
            return (first.fate.clone(), first.past_call, first.answer);
        }
        // A call that is made after a live one has ended may have heard of it without waiting for it.
        let live = waited().find(|ruling| !ruling.fate.is_served());
        if let Some(live) = live.or(self.last_live.map(|at| &self.rulings[at.offset()])) {
            return (Fate::FollowsLive(live.label.clone()), None, None);
        }
        if let Some(first) = first.filter(|first| !first.fate.is_served()) {
            return (first.fate.clone(), first.past_call, None);
        }
        if let Some(Ruling { fate, past_call: Some(past_call), answer: Some(answer), .. }) = by_rule
            && !self.used.contains(answer)
            && waited().all(|ruling| self.era_of(ruling) <= stock.past_call(*past_call).era)
        {
            return (fate.clone(), Some(*past_call), Some(*answer));
        }
        let waits = stock::sorted(waited().map(|ruling| ruling.answer));
        let past_call = waits.and_then(|waits| self.free_past_call(stock.past_calls_waiting(name.0, &waits), call));
        match past_call.map(|id| (id, stock.past_call(id))) {
            Some((id, past_call)) if past_call.result.or(past_call.failure).is_some() => {
                let (fate, answer) = self.judge_past_call(past_call, call);
                (fate, Some(id), answer)
            }
            Some((id, past_call)) if past_call.call.agent.is_some() => (Fate::Interrupted, Some(id), None),
            _ => (self.why_no_past_call(name, &waited().collect::<Vec<_>>()), past_call, None),
        }
    }

    /// Of identical calls, each takes the past call with its own label, or else one whose label is no longer in use.
    fn free_past_call(&self, past_calls: &[PastCallId], call: &Call) -> Option<PastCallId> {
        let free = || past_calls.iter().copied().filter(|id| !self.claimed.contains(id));
        let earlier = |id: &PastCallId| self.brief.stock.past_call(*id).call;
        let own = free().find(|id| earlier(id).label == call.label);
        own.or_else(|| free().find(|id| !self.brief.expected.contains(&name_of(earlier(id)))))
    }

    fn judge_past_call(&self, past_call: &PastCall<'_>, call: &Call) -> (Fate, Option<AnswerId>) {
        let stock = self.brief.stock;
        let is_acceptable = |id: &AnswerId| self.brief.wishes.accept_failures && stock.answer(*id).value.is_some();
        let newer = self.newest.filter(|(era, _)| self.first.is_none() && *era > past_call.era);
        match (past_call.failure.filter(is_acceptable), past_call.result, newer) {
            (None, None, _) => {
                (past_call.failure.and_then(|id| stock.answer(id).junk).map_or(Fate::Failed, Fate::Junk), None)
            }
            (.., Some((_, newer))) => (Fate::WaitsChanged(self.rulings[newer.offset()].label.clone()), None),
            (Some(failure), ..) => (Fate::FailureAccepted, Some(failure)),
            (_, Some(result), _) if self.is_discarded(result) => (Fate::Discarded, None),
            (_, Some(result), _) if self.used.contains(&result) => (Fate::New, None),
            (_, Some(result), _) if past_call.is_overwritten(self.brief.inspector) || self.was_written_over(result) => {
                (Fate::Overwritten, None)
            }
            (_, Some(result), _) => {
                let agent = stock.answer(result).call.agent.as_ref();
                match agent.and_then(|agent| self.brief.inspector.reason(agent, call)) {
                    Some(reason) => (Fate::Stale(reason), None),
                    None => (Fate::Reused, Some(result)),
                }
            }
        }
    }

    /// Whether a later launch wrote over the result's files, in a call that did not wait for it and is no longer made.
    fn was_written_over(&self, result: AnswerId) -> bool {
        let Brief { stock, inspector, expected, .. } = *self.brief;
        let Some(agent) = &stock.answer(result).call.agent else { return false };
        inspector.later_writers_of_its_files(agent).iter().filter_map(|writer| stock.by_attempt.get(writer)).any(|id| {
            let writer = stock.past_call(*id);
            let waited_for_it = writer.waits.as_ref().is_some_and(|waits| waits.contains(&result));
            !waited_for_it && !expected.contains(&name_of(writer.call))
        })
    }

    fn why_no_past_call(&self, name: &Name, waited: &[&Ruling]) -> Fate {
        let stock = self.brief.stock;
        let is_spare = |id: &&PastCallId| !self.claimed.contains(id) && stock.past_call(**id).result.is_some();
        let spare = stock.past_calls_of(name.0).iter().filter(is_spare).map(|id| stock.past_call(*id));
        let Some(past_call) = spare.max_by_key(|past_call| (past_call.call.label == name.1, past_call.era)) else {
            return Fate::New;
        };
        let Some(before) = &past_call.waits else { return Fate::Unproven };
        let is_new = |ruling: &&&Ruling| ruling.answer.is_none_or(|answer| before.binary_search(&answer).is_err());
        let now: FxHashSet<_> = waited.iter().filter_map(|ruling| ruling.answer).collect();
        let gone =
            || before.iter().find(|answer| !now.contains(answer)).map(|answer| &stock.answer(*answer).call.label);
        waited
            .iter()
            .find(is_new)
            .map(|ruling| &ruling.label)
            .or_else(gone)
            .cloned()
            .map_or(Fate::New, Fate::WaitsChanged)
    }

    pub fn is_discarded(&self, answer: AnswerId) -> bool {
        self.brief
            .stock
            .answer(answer)
            .call
            .agent
            .as_ref()
            .is_some_and(|agent| self.brief.stock.discarded.contains(agent))
    }

    fn era_of(&self, served: &Ruling) -> Era {
        served.answer.map_or(SUPPLIED, |answer| self.brief.stock.answer(answer).era)
    }
}

impl Brief<'_, '_> {
    /// For a ruling that serves its call.
    pub fn turn_of(&self, ruling: &Ruling) -> usize {
        ruling.answer.map_or(usize::MAX, |answer| self.stock.answer(answer).turn)
    }
}

impl Cache for Judge<'_, '_> {
    fn look_up(&mut self, call: &Call) -> Lookup {
        let (ruling, brief) = (self.rule_on(call), self.brief);
        let served = match (ruling.answer.map(|answer| brief.stock.answer(answer)), ruling.supplied) {
            _ if !ruling.fate.is_served() => None,
            (Some(answer), _) => answer.value.clone().map(|value| (value, answer.call.agent.clone())),
            (None, supplied) => supplied.map(|offset| {
                let agent = AgentId::from(&*format!("{SUPPLIED_AGENT}{:08x}-{}", brief.salt, call.index));
                (brief.wishes.supply[offset].result.clone(), Some(agent))
            }),
        };
        let turn = self.in_turn.then(|| brief.turn_of(&ruling));
        self.has_gap |= served.is_none() && self.first.is_some_and(|first| !first.skips_gaps);
        self.rulings.push(ruling);
        served.map_or(Lookup::Miss { reason: MissReason::InFlight, replaces: false }, |(result, agent)| {
            Lookup::Hit(Hit { result, agent, replaced: false, turn })
        })
    }

    fn lanes_opened(&mut self, parent: LaneId, count: usize) {
        let path = self.lanes[parent.0].clone();
        self.lanes.extend((0..count).map(|slot| [&path[..], &[slot]].concat()));
    }

    fn result_delivered(&mut self, call: CallIndex) {
        let era = self.era_of(&self.rulings[call.offset()]);
        self.newest = self.newest.filter(|(newest, _)| *newest >= era).or(Some((era, call)));
    }

    fn call_ended(&mut self, call: &Call) {
        self.last_live = Some(call.index);
    }
}
