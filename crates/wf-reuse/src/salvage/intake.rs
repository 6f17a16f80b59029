//! Filling the stock, launch by launch: which past call each call of a launch is, and what it waited for.

use rustc_hash::{FxHashMap, FxHashSet};
use wf_core::trace::{Basis, Ending};
use wf_core::{AgentId, Call, History, Identity, Json, Key, Launch, Outcome, Trace};

use super::evidence::{self, Timeline};
use super::stock::{Answer, AnswerId, Attempt, Held, PastCall, PastCallId, Place, Places, Stock, Waits, sorted};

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
    past_call: Option<PastCallId>,
}

impl<'h> Stock<'h> {
    /// A run's sources must have been added before it.
    pub fn add(&mut self, history: &'h History<'_>, accept_failures: bool) -> wf_core::Result<()> {
        let run = history.run;
        self.discarded.extend(run.salvage.iter().flat_map(|salvage| &salvage.discarded));
        let (timeline, vouched) = (Timeline::of(history), evidence::agents_in(run.salvaged_rows()));
        let mut source =
            Source { history, timeline, result_rows: evidence::result_rows(run)?, vouched, accept_failures };
        for launch in &run.launches {
            self.take_in(&mut source, launch);
        }
        self.first_turn += run.journal.rows.len();
        Ok(())
    }

    fn take_in(&mut self, source: &mut Source<'h, '_>, launch: &Launch) {
        let trace = &source.history.launch(launch.number).trace;
        let mut arrivals = self.arrivals(source, launch);
        let taken = self.find_past_calls(&mut arrivals);
        let mut label_counts = FxHashMap::<&str, usize>::default();
        for call in &trace.calls {
            *label_counts.entry(&call.label).or_default() += 1;
        }
        let (first_new, mut places) = (self.past_calls.len(), Places::default());
        let is_left_behind = |id: &PastCallId| id.0 < first_new && !taken.contains(id);

        for arrival in arrivals {
            let call = arrival.call;
            let attempt = match &call.agent {
                Some(agent) if !call.is_cached() => Some(Attempt { run: source.history.run, agent }),
                _ => None,
            };
            if let Some(attempt) = attempt {
                self.set_against_namesakes(&arrival, attempt, is_left_behind);
            }
            let id = arrival.past_call.unwrap_or_else(|| self.add_past_call(&arrival, label_counts[&*call.label] == 1));
            self.past_calls[id.0].place = places.next(call, arrival.identity, trace.lane_path(call.lane));
            self.record_outcome(id, &arrival, attempt);
        }
        self.next_era.0 += 1;
    }

    /// A call that ran under the label or with the words of an earlier one may have undone that one's work.
    fn set_against_namesakes(
        &mut self,
        arrival: &Arrival<'h>,
        attempt: Attempt<'h>,
        is_left_behind: impl Fn(&PastCallId) -> bool,
    ) {
        for id in self.by_label.get(&arrival.call.label).into_iter().flatten().filter(|id| is_left_behind(id)) {
            self.past_calls[id.0].later_attempts.push(attempt);
        }
        // With its waits unknown, it may have taken the place of any result of the same call.
        if arrival.waits.is_none() && arrival.call.outcome.result().is_some() {
            for id in self.by_identity.get(&arrival.identity).into_iter().flatten().filter(|id| is_left_behind(id)) {
                self.past_calls[id.0].result = None;
                self.past_calls[id.0].held.clear();
            }
        }
    }

    fn record_outcome(&mut self, id: PastCallId, arrival: &Arrival<'h>, attempt: Option<Attempt<'h>>) {
        let answer = arrival.answer;
        let result = answer.filter(|answer| arrival.is_vouched || !self.answer(*answer).is_failure);
        if let Some(attempt) = attempt {
            self.by_attempt.insert(attempt.agent, id);
        }
        let past_call = &mut self.past_calls[id.0];
        past_call.call = arrival.call;
        if answer.is_some() && answer != past_call.result && answer != past_call.failure {
            past_call.era = self.next_era;
        }
        if let Some(result) = result {
            past_call.later_attempts.extend(attempt);
            let held = Held { result, era: past_call.era, attempts_before: past_call.later_attempts.len() };
            past_call.held.retain(|earlier| earlier.result != result);
            past_call.held.push(held);
            past_call.choose(held);
            past_call.failure = None;
        } else if past_call.result != answer || answer.is_none() {
            past_call.failure = answer.or(past_call.failure);
            past_call.later_attempts.extend(attempt);
        }
        if let Some(answer) = answer
            && past_call.waits.is_some()
        {
            self.holders.insert(answer, id);
        }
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
            let past_call = match answer {
                Some(answer) if call.is_cached() && !is_vouched => self.holders.get(&answer).copied(),
                _ => None,
            };
            let is_proven = if call.is_cached() {
                call.basis != Basis::Inferred && (is_vouched || source.timeline.allows_waits(trace, call))
            } else {
                source.timeline.proves(launch, replay, call)
            };
            let waited = call.waits_for.iter().flat_map(|waits| waits.iter()).map(|waited| answers[waited.offset()]);
            let waits = if is_proven && past_call.is_none() { sorted(waited) } else { None };
            Arrival { call, identity: call.identity(), answer, waits, is_vouched, past_call }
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

    /// Gives each call the past call that holds its answer, else one with its label, else the first that is free.
    fn find_past_calls(&self, arrivals: &mut [Arrival<'h>]) -> FxHashSet<PastCallId> {
        let mut taken: FxHashSet<PastCallId> = arrivals.iter().filter_map(|arrival| arrival.past_call).collect();
        let tests: [fn(&PastCall<'_>, &Arrival<'_>) -> bool; 3] = [
            |past_call, arrival| {
                arrival.answer.is_some() && [past_call.result, past_call.failure].contains(&arrival.answer)
            },
            |past_call, arrival| past_call.call.label == arrival.call.label,
            |_, _| true,
        ];
        for fits in tests {
            for arrival in arrivals.iter_mut().filter(|arrival| arrival.past_call.is_none()) {
                let Some(waits) = &arrival.waits else { continue };
                let mut free = self.past_calls_waiting(arrival.identity, waits).iter().filter(|id| !taken.contains(id));
                arrival.past_call = free.find(|id| fits(self.past_call(**id), arrival)).copied();
                taken.extend(arrival.past_call);
            }
        }
        taken
    }

    fn add_past_call(&mut self, arrival: &Arrival<'h>, has_own_label: bool) -> PastCallId {
        let (id, call, waits) = (PastCallId(self.past_calls.len()), arrival.call, arrival.waits.clone());
        self.by_identity.entry(arrival.identity).or_default().push(id);
        if let Some(waits) = waits.clone() {
            self.by_waits.entry((arrival.identity, waits)).or_default().push(id);
        }
        if has_own_label {
            self.by_label.entry(call.label.clone()).or_default().push(id);
        }
        self.past_calls.push(PastCall {
            call,
            place: Place::default(),
            has_own_label,
            waits,
            era: self.next_era,
            result: None,
            failure: None,
            later_attempts: Vec::new(),
            attempts_before: 0,
            held: Vec::new(),
        });
        id
    }
}

/// A script that threw may have thrown at this `null`, unless it made another call after it.
fn went_on_after(trace: &Trace, failed: &Call) -> bool {
    let follows = |call: &Call| call.waits_for.as_ref().is_some_and(|waits| waits.contains(failed.index));
    !matches!(trace.ending, Ending::Threw { .. }) || trace.calls.iter().any(follows)
}
