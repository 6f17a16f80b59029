//! Everything that a run and its sources have paid for, filed by call and by what that call waited for.

use std::rc::Rc;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};
use wf_core::trace::{Basis, Ending};
use wf_core::{AgentId, Call, History, Identity, Json, Junk, Key, Launch, Outcome, Run, Trace};

use super::evidence::{self, Timeline};
use crate::Inspector;

/// An offset into [`Stock::answers`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct AnswerId(pub usize);

/// An offset into [`Stock::seats`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct SeatId(pub usize);

/// A launch's place among all those of a run and its sources.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Era(pub usize);

/// Sorted.
pub(super) type Waits = Rc<[AnswerId]>;

/// How one attempt ended.
pub(super) struct Answer<'h> {
    pub call: &'h Call,
    /// What the script got, if a journal can give it that again and the script went on with it.
    pub value: Option<Json>,
    /// Its `result` row, if it left one.
    pub row: Option<Json>,
    pub is_failure: bool,
    pub junk: Option<Junk>,
    pub era: Era,
    /// Its place among all answers, in the order that they came.
    pub turn: usize,
}

/// One call, across the launches that made it. Identical calls have a seat each.
pub(super) struct Seat<'h> {
    pub call: &'h Call,
    pub place: Place,
    /// No other call of its launch had its label.
    pub has_own_label: bool,
    /// `None` where the files do not prove them.
    pub waits: Option<Waits>,
    /// When it was last given its result or failure.
    pub era: Era,
    pub result: Option<AnswerId>,
    /// One that came after the result.
    pub failure: Option<AnswerId>,
    /// Later attempts at the call, which may have changed what the result describes.
    rivals: Vec<(&'h Run, &'h AgentId)>,
    /// The first of them that came after `result`.
    first_rival: usize,
    /// Every result that it has held, oldest first.
    pub held: Vec<Held>,
}

/// A result that a seat has held.
#[derive(Clone, Copy)]
pub(super) struct Held {
    pub result: AnswerId,
    pub era: Era,
    first_rival: usize,
}

#[derive(Default)]
pub(super) struct Stock<'h> {
    pub answers: Vec<Answer<'h>>,
    pub seats: Vec<Seat<'h>>,
    /// By the user, in an earlier salvage.
    pub discarded: FxHashSet<&'h AgentId>,
    by_agent: FxHashMap<AgentId, AnswerId>,
    by_identity: FxHashMap<Identity, Vec<SeatId>>,
    by_waits: FxHashMap<(Identity, Waits), Vec<SeatId>>,
    /// Only seats that have their own label.
    by_label: FxHashMap<Arc<str>, Vec<SeatId>>,
    /// The newest seat with proven waits that holds each answer.
    holders: FxHashMap<AnswerId, SeatId>,
    next_era: Era,
    /// Of the run that is added next.
    first_turn: usize,
}

/// Tells a call from others with its prompt and label.
#[derive(Debug, Default, PartialEq, Eq)]
pub(super) struct Place {
    slots: Vec<usize>,
    /// Its number among those in these slots.
    nth: usize,
}

/// Counts the calls that have the same prompt, label and slots.
#[derive(Default)]
pub(super) struct Places(FxHashMap<(Identity, Arc<str>, Vec<usize>), usize>);

impl Places {
    pub fn next(&mut self, call: &Call, identity: Identity, slots: Vec<usize>) -> Place {
        let count = self.0.entry((identity, call.label.clone(), slots.clone())).or_default();
        *count += 1;
        Place { slots, nth: *count }
    }
}

/// One run of the line, while its launches are taken in.
struct Source<'h, 'r> {
    history: &'h History<'r>,
    timeline: Timeline<'r>,
    result_rows: FxHashMap<(Key, Option<&'r AgentId>), Json>,
    /// Agents whose results a salvage wrote and no launch has been served yet. The user has vouched for those.
    vouched: FxHashSet<&'r AgentId>,
    accept_failures: bool,
}

/// A call of the launch that is being taken in.
struct Arrival<'h> {
    call: &'h Call,
    identity: Identity,
    answer: Option<AnswerId>,
    waits: Option<Waits>,
    is_vouched: bool,
    seat: Option<SeatId>,
}

impl Seat<'_> {
    /// Whether a later attempt changed files, or may have.
    pub fn is_overwritten(&self, inspector: &Inspector<'_>) -> bool {
        self.rivals[self.first_rival..].iter().any(|(run, agent)| {
            run.closing(agent).is_none_or(|closing| !closing.effects.is_empty()) || inspector.left_changes(agent)
        })
    }

    /// Makes one of the results that it has held the one to serve.
    pub fn choose(&mut self, held: Held) {
        (self.result, self.era, self.first_rival) = (Some(held.result), held.era, held.first_rival);
    }
}

impl<'h> Stock<'h> {
    /// A run's sources must have been added before it.
    pub fn add(&mut self, history: &'h History<'_>, accept_failures: bool) -> wf_core::Result<()> {
        let run = history.run;
        self.discarded.extend(run.salvage.iter().flat_map(|salvage| &salvage.discarded));
        let (timeline, vouched) = (Timeline::of(history), evidence::agents_in(run.salvaged_rows()));
        let mut source =
            Source { history, timeline, result_rows: evidence::result_rows(run)?, vouched, accept_failures };
        run.launches.iter().for_each(|launch| self.take_in(&mut source, launch));
        self.first_turn += run.journal.rows.len();
        Ok(())
    }

    pub fn seats_waiting(&self, identity: Identity, waits: &Waits) -> &[SeatId] {
        self.by_waits.get(&(identity, waits.clone())).map_or(&[], Vec::as_slice)
    }

    pub fn seats_of(&self, identity: Identity) -> &[SeatId] {
        self.by_identity.get(&identity).map_or(&[], Vec::as_slice)
    }

    pub fn seats_labelled(&self, label: &str) -> &[SeatId] {
        self.by_label.get(label).map_or(&[], Vec::as_slice)
    }

    pub fn seat(&self, id: SeatId) -> &Seat<'h> {
        &self.seats[id.0]
    }

    pub fn answer(&self, id: AnswerId) -> &Answer<'h> {
        &self.answers[id.0]
    }

    fn take_in(&mut self, source: &mut Source<'h, '_>, launch: &Launch) {
        let trace = &source.history.launch(launch.number).trace;
        let mut arrivals = self.arrivals(source, launch);
        let taken = self.find_seats(&mut arrivals);
        let mut label_counts = FxHashMap::<&str, usize>::default();
        trace.calls.iter().for_each(|call| *label_counts.entry(&call.label).or_default() += 1);
        let (first_new, mut places) = (self.seats.len(), Places::default());

        for arrival in arrivals {
            let Arrival { call, identity, answer, .. } = arrival;
            let place = places.next(call, identity, trace.lane_path(call.lane));
            let rival = call.agent.as_ref().filter(|_| !call.is_cached()).map(|agent| (source.history.run, agent));
            let is_left_behind = |id: &&SeatId| id.0 < first_new && !taken.contains(id);
            if let Some(rival) = rival {
                for id in self.by_label.get(&call.label).into_iter().flatten().filter(is_left_behind) {
                    self.seats[id.0].rivals.push(rival);
                }
                // With its waits unknown, it may have taken the place of any result of the same call.
                let displaces = arrival.waits.is_none() && call.outcome.result().is_some();
                for id in
                    self.by_identity.get(&identity).filter(|_| displaces).into_iter().flatten().filter(is_left_behind)
                {
                    self.seats[id.0].result = None;
                    self.seats[id.0].held.clear();
                }
            }
            let id = arrival.seat.unwrap_or_else(|| self.add_seat(&arrival, label_counts[&*call.label] == 1));
            let is_result = answer.is_some_and(|answer| arrival.is_vouched || !self.answer(answer).is_failure);
            let seat = &mut self.seats[id.0];
            (seat.call, seat.place) = (call, place);
            if answer.is_some() && answer != seat.result && answer != seat.failure {
                seat.era = self.next_era;
            }
            if let Some(result) = answer.filter(|_| is_result) {
                seat.rivals.extend(rival);
                let held = Held { result, era: seat.era, first_rival: seat.rivals.len() };
                seat.held.retain(|earlier| earlier.result != result);
                seat.held.push(held);
                seat.choose(held);
                seat.failure = None;
            } else if seat.result != answer || answer.is_none() {
                seat.failure = answer.or(seat.failure);
                seat.rivals.extend(rival);
            }
            self.holders.extend(answer.filter(|_| seat.waits.is_some()).map(|answer| (answer, id)));
        }
        self.next_era.0 += 1;
    }

    fn arrivals(&mut self, source: &mut Source<'h, '_>, launch: &Launch) -> Vec<Arrival<'h>> {
        let replay = source.history.launch(launch.number);
        let trace = &replay.trace;
        let throws_are_nulls =
            source.accept_failures && evidence::null_does_for_a_throw(source.history, launch, replay);
        let answers: Vec<_> =
            trace.calls.iter().map(|call| self.answer_to(source, trace, call, throws_are_nulls)).collect();
        let arrival = |call: &'h Call| {
            let answer = answers[call.index.offset()];
            let is_vouched = call.is_cached() && call.agent.as_ref().is_some_and(|agent| source.vouched.remove(agent));
            // A result that is served keeps the waits that it ran with. If those are lost, its key shows that the
            // same calls came before it, and the journal that they had ended.
            let seat = answer
                .filter(|_| call.is_cached() && !is_vouched)
                .and_then(|answer| self.holders.get(&answer).copied());
            let is_proven = match call.is_cached() {
                true => call.basis != Basis::Inferred && (is_vouched || source.timeline.allows_waits(trace, call)),
                false => source.timeline.proves(launch, replay, call),
            };
            let waited = call.waits_for.iter().flat_map(|waits| waits.iter()).map(|waited| answers[waited.offset()]);
            let waits = (is_proven && seat.is_none()).then(|| sorted(waited)).flatten();
            Arrival { call, identity: call.identity(), answer, waits, is_vouched, seat }
        };
        trace.calls.iter().map(arrival).collect()
    }

    fn answer_to(
        &mut self,
        source: &Source<'h, '_>,
        trace: &Trace,
        call: &'h Call,
        throws_are_nulls: bool,
    ) -> Option<AnswerId> {
        let junk = source.history.run.junk(call);
        let (value, is_failure) = match &call.outcome {
            Outcome::Result(result) => (Some(result.clone()), junk.is_some()),
            Outcome::Null { .. } => (went_on_after(trace, call).then(Json::null), true),
            Outcome::Threw(_) => (throws_are_nulls.then(Json::null), true),
            Outcome::Unsettled => return None,
        };
        let nameless = || AgentId::from(&*format!("{} {:?}", call.key, call.outcome.result().map(Json::text)));
        let id =
            *self.by_agent.entry(call.agent.clone().unwrap_or_else(nameless)).or_insert(AnswerId(self.answers.len()));
        if id.0 == self.answers.len() {
            let turn = self.first_turn + source.timeline.span(call).map_or(0, |span| span.last);
            let row = source.result_rows.get(&(call.key, call.agent.as_ref())).cloned();
            self.answers.push(Answer { call, value, row, is_failure, junk, era: self.next_era, turn });
        } else if call.is_cached() {
            self.answers[id.0].value = value;
        }
        Some(id)
    }

    /// Gives each call the seat that holds its answer, else one with its label, else the first that is free.
    fn find_seats(&self, arrivals: &mut [Arrival<'h>]) -> FxHashSet<SeatId> {
        let mut taken: FxHashSet<SeatId> = arrivals.iter().filter_map(|arrival| arrival.seat).collect();
        let tests: [fn(&Seat<'_>, &Arrival<'_>) -> bool; 3] = [
            |seat, arrival| arrival.answer.is_some() && [seat.result, seat.failure].contains(&arrival.answer),
            |seat, arrival| seat.call.label == arrival.call.label,
            |_, _| true,
        ];
        for fits in tests {
            for arrival in arrivals.iter_mut().filter(|arrival| arrival.seat.is_none()) {
                let Some(waits) = &arrival.waits else { continue };
                let mut free = self.seats_waiting(arrival.identity, waits).iter().filter(|id| !taken.contains(id));
                arrival.seat = free.find(|id| fits(self.seat(**id), arrival)).copied();
                taken.extend(arrival.seat);
            }
        }
        taken
    }

    fn add_seat(&mut self, arrival: &Arrival<'h>, has_own_label: bool) -> SeatId {
        let (id, call, waits) = (SeatId(self.seats.len()), arrival.call, arrival.waits.clone());
        self.by_identity.entry(arrival.identity).or_default().push(id);
        if let Some(waits) = waits.clone() {
            self.by_waits.entry((arrival.identity, waits)).or_default().push(id);
        }
        if has_own_label {
            self.by_label.entry(call.label.clone()).or_default().push(id);
        }
        self.seats.push(Seat {
            call,
            place: Place::default(),
            has_own_label,
            waits,
            era: self.next_era,
            result: None,
            failure: None,
            rivals: Vec::new(),
            first_rival: 0,
            held: Vec::new(),
        });
        id
    }
}

/// `None` if any of them is.
pub(super) fn sorted(answers: impl Iterator<Item = Option<AnswerId>>) -> Option<Waits> {
    let mut answers: Vec<_> = answers.collect::<Option<_>>()?;
    answers.sort();
    Some(answers.into())
}

/// A script that threw may have thrown at this `null`, unless it made another call after it.
fn went_on_after(trace: &Trace, failed: &Call) -> bool {
    let follows = |call: &Call| call.waits_for.as_ref().is_some_and(|waits| waits.contains(failed.index));
    !matches!(trace.ending, Ending::Threw { .. }) || trace.calls.iter().any(follows)
}
