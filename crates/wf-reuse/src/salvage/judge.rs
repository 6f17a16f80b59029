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

use super::stock::{self, AnswerId, Era, Place, Places, Seat, SeatId, Stock};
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
    pub seat: Option<SeatId>,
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
    brief: &'a Brief<'a, 'h>,
    /// `None` during that run.
    first: Option<&'a FirstRun>,
    in_turn: bool,
    pub rulings: Vec<Ruling>,
    claimed: FxHashSet<SeatId>,
    used: FxHashSet<AnswerId>,
    label_counts: FxHashMap<Arc<str>, usize>,
    /// By lane: the slots that lead to it.
    lanes: Vec<Vec<usize>>,
    places: Places,
    /// The newest result that the script has been given, and the live call that ended last.
    newest: Option<(Era, CallIndex)>,
    last_live: Option<CallIndex>,
    has_gap: bool,
}

/// A fate, with the seat and the answer that it rests on.
type Finding = (Fate, Option<SeatId>, Option<AnswerId>);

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

        let (mut fate, mut seat, mut answer) = self.find(call, &name);
        if let Some(offset) = supplied {
            // The same result again leaves what came after it good.
            let is_same = |value: &Json| value.is_same_as(&wishes.supply[offset].result);
            answer = answer.filter(|answer| self.brief.stock.answer(*answer).value.as_ref().is_some_and(is_same));
            fate = Fate::Supplied;
        } else if naming(&wishes.rerun).is_some() {
            seat = seat.or_else(|| self.seat_to_keep(call, &place, Naming::ByPattern));
            fate = Fate::Discarded;
        } else if let Some(naming) = naming(&wishes.keep).filter(|_| !fate.is_served())
            && let Some(kept) = self.seat_to_keep(call, &place, naming)
        {
            (fate, seat, answer) = (Fate::Kept, Some(kept), self.brief.stock.seat(kept).result);
        }
        if fate.is_served() && self.has_gap {
            fate = Fate::BehindGap;
        } else if fate.is_served() && call.basis == Basis::Projected && self.brief.unreachable.contains(&name) {
            fate = Fate::KeyUnknown;
        }
        let answer = answer.filter(|_| fate.is_served());
        self.claimed.extend(seat);
        self.used.extend(answer);
        Ruling { fate, seat, answer, supplied, label: call.label.clone(), nth }
    }

    /// What the rule alone says.
    fn find(&self, call: &Call, name: &Name) -> Finding {
        let stock = self.brief.stock;
        let waited = || call.waits_for.iter().flat_map(|waits| waits.iter()).map(|at| &self.rulings[at.offset()]);
        let first = self.first.and_then(|first| first.rulings.get(name));
        let by_rule = first.filter(|first| matches!(first.fate, Fate::Reused | Fate::FailureAccepted));
        if let Some(first) = by_rule.filter(|_| self.has_gap) {
            return (first.fate.clone(), first.seat, first.answer);
        }
        // A call that is made after a live one has ended may have heard of it without waiting for it.
        let live = waited().find(|ruling| !ruling.fate.is_served());
        if let Some(live) = live.or(self.last_live.map(|at| &self.rulings[at.offset()])) {
            return (Fate::FollowsLive(live.label.clone()), None, None);
        }
        if let Some(first) = first.filter(|first| !first.fate.is_served()) {
            return (first.fate.clone(), first.seat, None);
        }
        if let Some(Ruling { fate, seat: Some(seat), answer: Some(answer), .. }) = by_rule
            && !self.used.contains(answer)
            && waited().all(|ruling| self.era_of(ruling) <= stock.seat(*seat).era)
        {
            return (fate.clone(), Some(*seat), Some(*answer));
        }
        let waits = stock::sorted(waited().map(|ruling| ruling.answer));
        let seat = waits.and_then(|waits| self.free_seat(stock.seats_waiting(name.0, &waits), call));
        match seat.map(|id| (id, stock.seat(id))) {
            Some((id, seat)) if seat.result.or(seat.failure).is_some() => {
                let (fate, answer) = self.judge_seat(seat, call);
                (fate, Some(id), answer)
            }
            Some((id, seat)) if seat.call.agent.is_some() => (Fate::Interrupted, Some(id), None),
            _ => (self.why_no_seat(name, &waited().collect::<Vec<_>>()), seat, None),
        }
    }

    /// Of identical calls, each takes the seat with its own label, or else one whose label is no longer in use.
    fn free_seat(&self, seats: &[SeatId], call: &Call) -> Option<SeatId> {
        let free = || seats.iter().copied().filter(|id| !self.claimed.contains(id));
        let earlier = |id: &SeatId| self.brief.stock.seat(*id).call;
        let own = free().find(|id| earlier(id).label == call.label);
        own.or_else(|| free().find(|id| !self.brief.expected.contains(&name_of(earlier(id)))))
    }

    fn judge_seat(&self, seat: &Seat<'_>, call: &Call) -> (Fate, Option<AnswerId>) {
        let stock = self.brief.stock;
        let is_acceptable = |id: &AnswerId| self.brief.wishes.accept_failures && stock.answer(*id).value.is_some();
        let newer = self.newest.filter(|(era, _)| self.first.is_none() && *era > seat.era);
        match (seat.failure.filter(is_acceptable), seat.result, newer) {
            (None, None, _) => {
                (seat.failure.and_then(|id| stock.answer(id).junk).map_or(Fate::Failed, Fate::Junk), None)
            }
            (.., Some((_, newer))) => (Fate::WaitsChanged(self.rulings[newer.offset()].label.clone()), None),
            (Some(failure), ..) => (Fate::FailureAccepted, Some(failure)),
            (_, Some(result), _) if self.is_discarded(result) => (Fate::Discarded, None),
            (_, Some(result), _) if self.used.contains(&result) => (Fate::New, None),
            _ if seat.is_overwritten(self.brief.inspector) => (Fate::Overwritten, None),
            (_, Some(result), _) => {
                let agent = stock.answer(result).call.agent.as_ref();
                match agent.and_then(|agent| self.brief.inspector.reason(agent, call)) {
                    Some(reason) => (Fate::Stale(reason), None),
                    None => (Fate::Reused, Some(result)),
                }
            }
        }
    }

    fn why_no_seat(&self, name: &Name, waited: &[&Ruling]) -> Fate {
        let stock = self.brief.stock;
        let is_spare = |id: &&SeatId| !self.claimed.contains(id) && stock.seat(**id).result.is_some();
        let spare = stock.seats_of(name.0).iter().filter(is_spare).map(|id| stock.seat(*id));
        let Some(seat) = spare.max_by_key(|seat| (seat.call.label == name.1, seat.era)) else { return Fate::New };
        let Some(before) = &seat.waits else { return Fate::Unproven };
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

    /// The newest result of this very call. Only an exact label reaches one that was asked in other words.
    fn seat_to_keep(&self, call: &Call, place: &Place, naming: Naming) -> Option<SeatId> {
        let stock = self.brief.stock;
        let is_free = |id: &SeatId| {
            let result = stock.seat(*id).result;
            result.is_some_and(|result| !self.used.contains(&result) && !self.is_discarded(result))
        };
        let is_namesake = |id: &SeatId| {
            let seat = stock.seat(*id);
            seat.call.label == call.label || (seat.has_own_label && !self.brief.expected.contains(&name_of(seat.call)))
        };
        let newest =
            |seats: &mut dyn Iterator<Item = SeatId>| seats.filter(is_free).max_by_key(|id| stock.seat(*id).era);
        let mut twins: Vec<_> = stock.seats_of(call.identity()).iter().copied().filter(is_namesake).collect();
        if !twins.iter().all(|id| stock.seat(*id).has_own_label) {
            self.narrow_to_own(&mut twins, call, place);
        }
        let reworded = if naming == Naming::Exactly { stock.seats_labelled(&call.label) } else { &[] };
        newest(&mut twins.into_iter()).or_else(|| newest(&mut reworded.iter().copied()))
    }

    /// Among identical calls with one label, a call's own came after calls with the same labels, or stood where it does.
    fn narrow_to_own(&self, twins: &mut Vec<SeatId>, call: &Call, place: &Place) {
        let stock = self.brief.stock;
        let waited = call.waits_for.iter().flat_map(|waits| waits.iter());
        let labels: FxHashSet<&str> = waited.map(|at| &*self.rulings[at.offset()].label).collect();
        let came_after_the_same = |id: &SeatId| {
            let label = |answer: &AnswerId| &*stock.answer(*answer).call.label;
            stock.seat(*id).waits.as_ref().is_some_and(|waits| labels == waits.iter().map(label).collect())
        };
        let alike: Vec<_> = twins.iter().copied().filter(came_after_the_same).collect();
        let is_telling =
            !alike.is_empty() && alike.iter().all(|id| stock.seat(*id).place == stock.seat(alike[0]).place);
        if is_telling && alike.len() < twins.len() {
            *twins = alike;
        } else {
            twins.retain(|id| stock.seat(*id).place == *place);
        }
    }

    fn is_discarded(&self, answer: AnswerId) -> bool {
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
