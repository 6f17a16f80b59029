//! Runs a past launch's script with a given number of slots.

use std::cell::RefCell;
use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::twins::Twins;
use super::{Measured, Slots, Span, Timeline, median};
use crate::engine::{Agent, Cache, Engine, Hit, JournalCache, Lookup, Reply, Rewrite, Rewriter, Stub, VirtualTime};
use crate::history::{Inputs, Mismatch, Replay};
use crate::trace::{Ending, MissReason};
use crate::{Call, CallIndex, Error, History, Launch, Millis, Outcome, Result, Trace};

/// What becomes of the calls that the launch had cached.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reuse {
    /// They take no time.
    AsRecorded,
    /// They are live, and take as long as when they ran.
    Nothing,
}

/// Runs one past launch under any limit on concurrency.
pub struct Simulator<'h> {
    history: &'h History<'h>,
    launch: &'h Launch,
    replay: &'h Replay,
    inputs: Inputs,
    reuse: Reuse,
    /// The launch as it really ran.
    pub measured: Measured,
    /// By recorded call. `None` if it is cached or no file tells.
    durations: Vec<Option<Millis>>,
    /// For a call whose duration is not known.
    typical: Millis,
}

/// A launch as it would have gone.
#[derive(Clone, Debug)]
pub struct Simulation {
    /// The limit.
    pub slots: Slots,
    /// Its calls.
    pub trace: Trace,
    /// When each ran.
    pub timeline: Timeline,
    /// How many calls had another prompt than the recorded call whose time and result they took.
    pub reworded: usize,
    /// How many calls took the launch's median time, for want of their own.
    pub guessed: usize,
    /// How many calls that ran in the launch were not made.
    pub unmade: usize,
    /// By call: the one whose slot it had to wait for.
    pub(super) took_over_from: Vec<Option<CallIndex>>,
}

impl Simulation {
    /// The same launch under another limit, where neither limit makes a call wait.
    pub fn with_spare_slots(&self, slots: Slots) -> Self {
        Self { slots, ..self.clone() }
    }

    /// The share of the slots' time in which they ran a call, from 0 to 1.
    pub fn slot_use(&self) -> f64 {
        self.timeline.busy().0 as f64 / (self.timeline.wall.0.max(1) as f64 * self.slots.get() as f64)
    }
}

impl<'h> Simulator<'h> {
    /// If the launch's own script is gone, the one that its calls were rebuilt along gives their order.
    pub fn new(history: &'h History<'h>, launch: &'h Launch, reuse: Reuse) -> Result<Self> {
        let (run, replay) = (history.run, history.launch(launch.number));
        let script = replay.trace.scripts.first().cloned();
        let script = script.ok_or_else(|| match replay.mismatch.clone() {
            Some(Mismatch::DidNotRun(why)) => {
                Error::NotReplayable { run: run.id().clone(), launch: launch.number, why }
            }
            _ => Error::ScriptUnknown { run: run.id().clone(), launch: launch.number },
        })?;
        let inputs = Inputs { script, args: replay.args.clone(), client: replay.client };
        let measured = Measured::of(history, launch);
        let duration = |call: &Call| match (&call.agent, measured.timeline.span(call.index)) {
            (_, Some(span)) => Some(span.duration()),
            (Some(agent), _) if call.is_cached() && reuse == Reuse::Nothing => run.duration_of(agent),
            (None, _) if !call.is_cached() => Some(Millis(0)),
            _ => None,
        };
        let durations: Vec<_> = replay.trace.calls.iter().map(duration).collect();
        let of_agents = durations.iter().zip(&replay.trace.calls).filter(|(_, call)| call.agent.is_some());
        let typical = median(of_agents.filter_map(|(duration, _)| *duration).collect());
        let needs_times = |call: &Call| call.agent.is_some() && (!call.is_cached() || reuse == Reuse::Nothing);
        if typical.is_none() && replay.trace.calls.iter().any(needs_times) {
            return Err(Error::TimesUnknown { run: run.id().clone(), launch: launch.number });
        }
        Ok(Self { history, launch, replay, inputs, reuse, measured, durations, typical: typical.unwrap_or_default() })
    }

    /// A launch that did not run to its end is simulated as far as it got.
    pub fn run(&self, slots: Slots) -> Simulation {
        let recorded = &self.measured.timeline;
        let one_by_one = recorded.wall + self.durations.iter().map(|duration| duration.unwrap_or(self.typical)).sum();
        // Slots are dealt here, not by the engine, because a call that was cut off frees its slot without answering.
        let engine = Engine {
            slots: usize::MAX,
            track_waits: true,
            stop_at: (!self.launch.ran_to_its_end()).then_some(one_by_one),
            ..self.history.engine(self.inputs.client)
        };
        let twins = RefCell::new(Vec::new());
        let knows_keys = self.replay.script.is_some() && self.reuse == Reuse::AsRecorded;
        let journal = knows_keys.then(|| self.history.cache_at(self.launch, &self.inputs));
        let mut pairing = Pairing {
            omits_unrecorded: self.replay.script.is_none(),
            recorded: Twins::new(&self.replay.trace),
            twins: &twins,
        };
        let mut cache = AsLaunched { reuse: self.reuse, journal, twins: &twins };
        let mut agents = Agents { simulator: self, twins: &twins, slots, busy: BinaryHeap::new(), turns: Vec::new() };
        let Inputs { script, args, .. } = &self.inputs;
        let trace =
            engine.run_rewritten(script, args.as_ref(), &mut pairing, &mut cache, &mut agents, &mut VirtualTime);

        let mut timeline = Timeline { spans: vec![None; trace.calls.len()], wall: trace.ended_at };
        let mut took_over_from = vec![None; trace.calls.len()];
        for turn in &agents.turns {
            (timeline.spans[turn.call.offset()], took_over_from[turn.call.offset()]) = (Some(turn.span), turn.after);
        }
        if !self.launch.ran_to_its_end() {
            timeline.wall = timeline.last_end() + (recorded.wall - recorded.last_end());
        } else if trace.ending == Ending::Stalled {
            timeline.wall = timeline.wall.max(timeline.last_end());
        }
        // A script may return while calls are still running or queued.
        for span in &mut timeline.spans {
            let cut = |span: Span| Span { ended: span.ended.min(timeline.wall), ..span };
            *span = span.filter(|span| span.started <= timeline.wall).map(cut);
        }
        let twins = twins.borrow();
        let is_reworded = |call: &&Call| twins[call.index.offset()].is_some_and(|twin| twin.prompt != call.prompt);
        Simulation {
            slots,
            reworded: self.replay.script.as_ref().map_or(0, |_| trace.live_calls().filter(is_reworded).count()),
            guessed: agents.turns.iter().filter(|turn| turn.is_guess).count(),
            unmade: pairing.recorded.left_over().filter(|call| !call.is_cached() && call.agent.is_some()).count(),
            trace,
            timeline,
            took_over_from,
        }
    }
}

/// Pairs each call with a recorded one as it is made.
struct Pairing<'a> {
    /// The script only guided the rebuilding of the launch, so it makes calls that the launch did not.
    omits_unrecorded: bool,
    recorded: Twins<'a>,
    /// By simulated call.
    twins: &'a RefCell<Vec<Option<&'a Call>>>,
}

impl Rewriter for Pairing<'_> {
    fn rewrite(&mut self, call: &mut Call, _: &mut dyn Cache) -> Rewrite {
        let twin = self.recorded.take(call);
        if twin.is_none() && self.omits_unrecorded {
            return Rewrite::Omit(Stub::new(0).result_for(call));
        }
        self.twins.borrow_mut().push(twin);
        Rewrite::Keep
    }
}

/// Serves the calls that the launch had cached.
struct AsLaunched<'a> {
    reuse: Reuse,
    /// Without it, a call is cached if its twin was.
    journal: Option<JournalCache<'a>>,
    twins: &'a RefCell<Vec<Option<&'a Call>>>,
}

impl Cache for AsLaunched<'_> {
    fn look_up(&mut self, call: &Call) -> Lookup {
        if let Some(journal) = &mut self.journal {
            return journal.look_up(call);
        }
        let twin = self.twins.borrow()[call.index.offset()];
        let served = twin.filter(|twin| twin.is_cached() && self.reuse == Reuse::AsRecorded);
        match served.and_then(|twin| Some((twin.outcome.result()?.clone(), twin.agent.clone()))) {
            Some((result, agent)) => Lookup::Hit(Hit { result, agent, replaced: false, turn: None }),
            None => Lookup::Miss { reason: MissReason::UnknownKey, replaces: false },
        }
    }

    fn inner(&self) -> Option<&dyn Cache> {
        Some(self.journal.as_ref()?)
    }

    fn inner_mut(&mut self) -> Option<&mut dyn Cache> {
        Some(self.journal.as_mut()?)
    }
}

/// Answers each live call as its twin was answered, after its turn in a slot.
struct Agents<'a> {
    simulator: &'a Simulator<'a>,
    twins: &'a RefCell<Vec<Option<&'a Call>>>,
    slots: Slots,
    /// The last call that was given each slot, by when it ends.
    busy: BinaryHeap<Reverse<(Millis, CallIndex)>>,
    turns: Vec<Turn>,
}

struct Turn {
    call: CallIndex,
    span: Span,
    after: Option<CallIndex>,
    is_guess: bool,
}

impl Agent for Agents<'_> {
    fn answer(&mut self, call: &Call) -> Reply {
        let Simulator { history, launch, durations, typical, .. } = self.simulator;
        let twin = self.twins.borrow()[call.index.offset()];
        if twin.map_or(!launch.ran_to_its_end(), Call::never_started) {
            return Reply::new(Outcome::Unsettled);
        }
        let known = twin
            .and_then(|twin| durations[twin.index.offset()].or_else(|| history.run.duration_of(twin.agent.as_ref()?)));
        // Slots go to calls in the order made, so a call's turn is settled once it is made.
        let freed = (self.busy.len() == self.slots.get()).then(|| self.busy.pop()).flatten();
        let freed = freed.map(|Reverse(freed)| freed).filter(|(at, _)| *at > call.made_at);
        let started = freed.map_or(call.made_at, |(at, _)| at);
        let span = Span { made: call.made_at, started, ended: started + known.unwrap_or(*typical) };
        self.busy.push(Reverse((span.ended, call.index)));
        self.turns.push(Turn { call: call.index, span, after: freed.map(|(_, call)| call), is_guess: known.is_none() });
        Reply {
            ends_at_once: false,
            outcome: twin.map_or_else(|| Outcome::Result(Stub::new(0).result_for(call)), |twin| twin.outcome.clone()),
            agent: twin.and_then(|twin| twin.agent.clone()),
            duration: span.ended - span.made,
            is_guess: twin.is_none(),
        }
    }

    fn output_tokens(&mut self, call: &Call) -> u64 {
        self.simulator.history.stand_ins().output_tokens(call)
    }
}
