//! The journal that one run of the judge comes to.

use wf_core::engine::{Moment, Reply, Schedule, Task, VirtualTime};
use wf_core::files::journal::Event;
use wf_core::history::Inputs;
use wf_core::trace::Basis;
use wf_core::{Call, History, Json, Key, Millis, Trace};

use super::judge::{Brief, FirstRun, Judge, Ruling};
use wf_diff::json::{self, JsonPath, Step};

pub(super) struct Draft {
    pub trace: Trace,
    /// By call.
    pub rulings: Vec<Ruling>,
    /// The journal makes the client deliver results in the order of its rows.
    pub is_ordered: bool,
}

/// The client's own row under another key. The mark that keeps it from being served goes, and every other field stays.
fn refiled(row: &Json, key: Key) -> Option<String> {
    let field = |name: &str| JsonPath(vec![Step::Key(name.into())]);
    let unmarked = json::remove(row, &field("followsFailure"));
    json::set(Some(&unmarked), &field("key"), &Json::of(&key.to_string().into())).ok().map(|row| row.to_string())
}

/// A result arrives only when the script has nothing else to do, as when it took an agent minutes to give it.
struct ResultsLast;

impl Schedule for ResultsLast {
    fn finish(&mut self, call: &Call, reply: &Reply, now: Millis) -> Moment {
        VirtualTime.finish(call, reply, now)
    }

    fn pick(&mut self, _: usize, pending: &mut dyn Iterator<Item = (Moment, Task)>) -> usize {
        pending.take(2).position(|(_, task)| matches!(task, Task::Soon | Task::FileRead)).unwrap_or(0)
    }
}

impl Draft {
    pub fn best(history: &History<'_>, inputs: &Inputs, brief: &Brief<'_, '_>, with_durations: bool) -> Self {
        let engine = history.engine(inputs.client);
        let run = |first: Option<&FirstRun>, is_ordered: bool, schedule: &mut dyn Schedule| {
            let mut stand_ins = if with_durations { history.stand_ins().with_durations() } else { history.stand_ins() };
            let mut judge = Judge::new(brief, first, is_ordered);
            let trace = engine.run(&inputs.script, inputs.args.as_ref(), &mut judge, &mut stand_ins, schedule);
            Self { trace, rulings: judge.rulings, is_ordered }
        };
        let as_recorded = run(None, true, &mut ResultsLast);
        let first = FirstRun::new(&as_recorded.trace, &as_recorded.rulings);
        let at_once = run(Some(&first), false, &mut VirtualTime);
        // The client keeps a journal's order only for the very script and args that it names, so that comes second.
        let is_better = |other: &Self| other.served().count() > at_once.served().count();
        if engine.rules.journal_order_delivery && is_better(&as_recorded) {
            let in_order = run(Some(&first), true, &mut VirtualTime);
            if is_better(&in_order) {
                return in_order;
            }
        }
        at_once
    }

    pub fn served(&self) -> impl Iterator<Item = &Call> {
        self.trace.cached_calls()
    }

    pub fn serves_after_a_live_call(&self) -> bool {
        self.served().any(|call| call.basis == Basis::Projected)
    }

    pub fn journal(&self, inputs: &Inputs, brief: &Brief<'_, '_>) -> String {
        let rules = self.trace.rules;
        let launched =
            if self.is_ordered { Event::first_launch(&rules, &inputs.script, inputs.args.as_ref()) } else { None };
        // A live call can end before a timer does, so what follows it must not end reuse either.
        let bridges_guesses = self.trace.used_timers || self.serves_after_a_live_call();
        let is_bridged =
            |call: &Call| rules.in_flight_keeps_reuse && (bridges_guesses || call.basis != Basis::Projected);
        let started = self.trace.calls.iter().filter(|call| call.is_cached() || is_bridged(call));
        // Alone, a `started` row makes the client run that call live and go on serving others.
        let started = started.map(|call| {
            let agent = if call.is_cached() { call.agent.clone() } else { None };
            Event::Started { key: call.key, agent, label: Some(call.label.to_string()), phase: None }
        });
        let mut served: Vec<_> = self.served().collect();
        served.sort_by_key(|call| brief.turn_of(&self.rulings[call.index.offset()]));
        let results = served.into_iter().filter_map(|call| {
            let own =
                self.rulings[call.index.offset()].answer.and_then(|answer| brief.stock.answer(answer).row.as_ref());
            let (key, result) = (call.key, call.outcome.result()?.clone());
            Some(match own.and_then(|row| refiled(row, key)) {
                Some(row) => row.replace(['\n', '\r'], "") + "\n",
                None => Event::Result { key, agent: call.agent.clone(), result, follows_failure: false }.to_line(),
            })
        });
        launched.into_iter().chain(started).map(|row| row.to_line()).chain(results).collect()
    }
}
