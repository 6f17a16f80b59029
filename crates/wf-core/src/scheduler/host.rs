//! The client's side of one launch: it keys each call, queues live ones for a slot, and hands outcomes back.

use std::borrow::Cow;
use std::cell::Cell;
use std::collections::VecDeque;
use std::rc::Rc;
use std::sync::Arc;
use std::time::{Duration, Instant};

use rustc_hash::FxHashMap;

use super::chains::Chains;
use super::queue::{Queue, Ticket};
use super::waits::Waits;
use super::{Agent, Cache, ChildRef, KnownCalls, Lookup, Moment, News, Rewrite, Rewriter, Schedule, Workflows};
use crate::key::FanOutKind;
use crate::trace::{Basis, CallState, Ending, FanOut, Lane, LaneId, Site, Step, Thrown};
use crate::{AgentId, Call, CallIndex, Json, Key, Millis, Options, Outcome, Rules, Script, Trace};

/// The fields of [`Engine`](crate::engine::Engine) that concern calls.
#[derive(Clone, Copy)]
pub(crate) struct Setup<'a> {
    pub rules: Rules,
    pub slots: usize,
    pub max_calls: usize,
    pub budget: Option<u64>,
    pub track_waits: bool,
    pub stop_at: Option<Millis>,
    pub known_calls: Option<&'a KnownCalls>,
}

/// What decides the fate of each call, in the order asked.
pub(crate) struct Parts<'a> {
    pub rewriter: Option<&'a mut dyn Rewriter>,
    pub cache: &'a mut dyn Cache,
    pub agent: &'a mut dyn Agent,
    pub schedule: &'a mut dyn Schedule,
}

/// What a script passed to `agent()`.
pub(crate) struct Request<'a> {
    pub lane: LaneId,
    pub prompt: Cow<'a, str>,
    /// From [`Host::add_options`].
    pub options: usize,
    pub label: Option<String>,
    pub phase: Option<String>,
    pub site: Option<Site>,
}

impl Request<'_> {
    /// What the trace will keep of it.
    pub fn kept_bytes(&self) -> usize {
        self.prompt.len() + [&self.label, &self.phase].into_iter().flatten().map(String::len).sum::<usize>()
    }
}

/// What a ticket will be given.
enum Pending {
    /// No call was made: it was refused or omitted.
    Nothing(Result<Json, Thrown>),
    Cached(CallIndex),
    Live {
        call: CallIndex,
        replaces: bool,
        outcome: Outcome,
        is_guess: bool,
    },
}

pub(crate) struct Host<'a> {
    pub setup: Setup<'a>,
    pub trace: Trace,
    pub queue: Queue,
    pub waits: Waits,
    /// Spent in the agent, which is not the script's doing.
    pub time_outside: Rc<Cell<Duration>>,
    workflows: &'a dyn Workflows,
    rewriter: Option<&'a mut dyn Rewriter>,
    cache: &'a mut dyn Cache,
    agent: &'a mut dyn Agent,
    schedule: &'a mut dyn Schedule,
    chains: Chains,
    options: Vec<Options>,
    /// The `reads` option of the call that is about to be made.
    next_reads: Option<Arc<[String]>>,
    pending: FxHashMap<Ticket, Pending>,
    waiting_for_slot: VecDeque<Ticket>,
    slots_in_use: usize,
    /// Misses that wait for the cached results to be delivered. One is let go each round.
    held_back: VecDeque<(CallIndex, Ticket)>,
    /// Calls that could not start, and that the cache has yet to hear of.
    failed_starts: Vec<CallIndex>,
    tasks_run: usize,
    spent: u64,
    /// Live calls that have ended but are not in `spent` yet.
    uncounted: Vec<CallIndex>,
    ending: Option<Ending>,
}

impl<'a> Host<'a> {
    pub fn new(setup: Setup<'a>, script: &Script, workflows: &'a dyn Workflows, parts: Parts<'a>) -> Self {
        let Parts { rewriter, cache, agent, schedule } = parts;
        Self {
            setup,
            workflows,
            rewriter,
            trace: Trace { scripts: vec![script.clone()], ..Trace::empty(setup.rules, Ending::Stalled) },
            queue: Queue::default(),
            waits: Waits::new(),
            time_outside: Rc::default(),
            cache,
            agent,
            schedule,
            chains: Chains::new(&setup.rules),
            options: Vec::new(),
            next_reads: None,
            pending: FxHashMap::default(),
            waiting_for_slot: VecDeque::new(),
            slots_in_use: 0,
            held_back: VecDeque::new(),
            failed_starts: Vec::new(),
            tasks_run: 0,
            spent: 0,
            uncounted: Vec::new(),
            ending: None,
        }
    }

    pub fn into_trace(self, ending: Ending) -> Trace {
        let had_more_due = self.queue.pending().next().is_some();
        Trace { ending, had_more_due, ended_at: self.queue.now, reuse_ended: self.cache.reuse_ended(), ..self.trace }
    }

    pub fn add_options(&mut self, canonical: &str) -> usize {
        self.options.push(Options::from_canonical(canonical));
        self.options.len() - 1
    }

    /// What is not a JSON list of strings declares nothing.
    pub fn declare_reads(&mut self, list: &str) {
        self.next_reads = serde_json::from_str(list).ok();
    }

    /// Says whether the outcome can be collected at once; if not, the ticket comes up as a task.
    pub fn call(&mut self, ticket: Ticket, request: Request<'_>) -> bool {
        if let Some(refusal) = self.refusal_at_cap().or_else(|| self.refusal_over_budget()) {
            self.next_reads = None;
            self.pending.insert(ticket, Pending::Nothing(Err(refusal)));
            return true;
        }
        let mut call = self.describe(request);
        let index = call.index;
        if let Some(rewriter) = &mut self.rewriter
            && let Rewrite::Omit(value) = rewriter.rewrite(&mut call, self.cache)
        {
            self.pending.insert(ticket, Pending::Nothing(Ok(value)));
            return true;
        }
        self.trace.steps.push(Step::Made(index));
        let (pending, is_ready) = match self.cache.look_up(&call) {
            Lookup::Hit(hit) => {
                *self.chains.end_of(call.lane) = call.key.into();
                if let Some(agent) = hit.agent.as_ref().filter(|_| hit.replaced) {
                    self.chains.mark_replaced(call.lane, call.key, agent);
                    self.trace.steps.push(Step::Replaced(index));
                }
                hit.turn.inspect(|turn| self.queue.cached_result(ticket, *turn));
                (call.outcome, call.agent) = (Outcome::Result(hit.result), hit.agent);
                (Pending::Cached(index), hit.turn.is_none())
            }
            Lookup::Miss { reason, replaces } => {
                *self.chains.end_of(call.lane) = call.key.into();
                call.state = CallState::Live(reason);
                if self.cache.holds_back(&call) {
                    call.state = CallState::HeldBack(reason);
                    self.held_back.push_back((index, ticket));
                    self.queue.after_cached_results(Ticket::HELD_BACK);
                } else {
                    self.waiting_for_slot.push_back(ticket);
                }
                (Pending::Live { call: index, replaces, outcome: Outcome::Unsettled, is_guess: false }, false)
            }
        };
        self.trace.calls.push(call);
        self.pending.insert(ticket, pending);
        is_ready
    }

    fn describe(&mut self, request: Request<'_>) -> Call {
        let Request { lane, prompt, options, label, phase, site } = request;
        let (prev, options) = (*self.chains.end_of(lane), self.options[options].clone());
        let (key, prompt) = match self.setup.known_calls {
            Some(known) => known.key_of(prev, &prompt, &options),
            None => (Key::new(prev, &prompt, &options), prompt.into()),
        };
        Call {
            index: CallIndex::at(self.trace.calls.len()),
            label: label.map_or_else(|| Call::default_label(&prompt), |label| Call::tidy_label(&label)),
            phase: phase.map(Arc::from),
            key,
            prompt,
            options,
            prev,
            lane,
            site,
            reads: self.next_reads.take(),
            waits_for: self.setup.track_waits.then(|| self.waits.current_set()),
            state: CallState::Cached,
            outcome: Outcome::Unsettled,
            agent: None,
            basis: if self.trace.had_stand_ins { Basis::Projected } else { Basis::Script },
            made_at: self.queue.now,
            started_at: None,
            ended_at: None,
            task: self.tasks_run,
        }
    }

    /// What `agent()`, and `parallel()` and `pipeline()` too, throw once the cap is reached.
    pub fn refusal_at_cap(&self) -> Option<Thrown> {
        let cap = self.setup.max_calls;
        (self.trace.calls.len() >= cap).then(|| Thrown {
            name: "WorkflowAgentCapError".into(),
            message: format!(
                "Workflow agent() call cap reached ({cap}). This usually means a loop using budget.remaining() never \
                 terminates because no token budget was set — remaining() returns Infinity when budget.total is null. \
                 Add a hard iteration cap to the loop, or pass a token budget."
            ),
        })
    }

    fn refusal_over_budget(&mut self) -> Option<Thrown> {
        let total = self.setup.budget?;
        let spent = self.spent();
        (spent >= total).then(|| Thrown {
            name: "WorkflowBudgetExceededError".into(),
            message: format!("Workflow token budget exceeded ({spent} / {total} output tokens)."),
        })
    }

    /// What the script gets for a call.
    pub fn collect(&mut self, ticket: Ticket) -> Result<Json, Thrown> {
        let index = match self.pending.remove(&ticket).expect("each ticket is collected once") {
            Pending::Nothing(answer) => return answer,
            Pending::Cached(index) => {
                self.cache.result_delivered(index);
                index
            }
            Pending::Live { call, replaces, outcome, is_guess } => {
                self.end_live_call(call, replaces, outcome);
                self.trace.had_stand_ins |= is_guess;
                call
            }
        };
        if self.setup.track_waits {
            self.waits.call_ended(index);
        }
        let call = &mut self.trace.calls[index.offset()];
        call.ended_at = Some(self.queue.now);
        match &call.outcome {
            Outcome::Result(result) => Ok(result.clone()),
            Outcome::Threw(thrown) => Err(thrown.clone()),
            Outcome::Null { .. } | Outcome::Unsettled => Ok(Json::null()),
        }
    }

    fn end_live_call(&mut self, index: CallIndex, replaces: bool, outcome: Outcome) {
        let call = &mut self.trace.calls[index.offset()];
        call.outcome = outcome;
        self.trace.steps.push(Step::Ended(index));
        match &call.outcome {
            Outcome::Result(_) if replaces => {
                let unknown = || AgentId::from("");
                self.chains.mark_replaced(call.lane, call.key, &call.agent.clone().unwrap_or_else(unknown));
                self.trace.steps.push(Step::Replaced(index));
            }
            Outcome::Null { error } => self.trace.logs.push(format!("[{}] failed: {error}", call.label)),
            _ => {}
        }
        self.cache.call_ended(call);
        self.uncounted.push(index);
        self.slots_in_use -= 1;
    }

    /// The next task to run, or how the launch ends.
    pub fn next_task(&mut self) -> Result<Ticket, Ending> {
        loop {
            self.fill_slots();
            self.wait_if_idle();
            if let Some(ending) = self.ending.take() {
                return Err(ending);
            }
            self.tasks_run += 1;
            let position = self.schedule.pick(self.tasks_run, &mut self.queue.pending());
            match self.queue.take(position, self.setup.stop_at).ok_or(Ending::Stalled)? {
                Ticket::HELD_BACK => self.let_one_go(),
                Ticket::FAILED_START => {
                    self.failed_starts.drain(..).for_each(|call| self.cache.call_ended(&self.trace[call]))
                }
                ticket => return Ok(ticket),
            }
        }
    }

    fn wait_if_idle(&mut self) {
        let next_due = self.queue.pending().next().map(|(moment, _)| moment.at);
        if self.ending.is_some() || next_due.is_some_and(|due| due <= self.queue.now) {
            return;
        }
        match self.agent.wait(&self.trace, next_due) {
            News::Nothing => {}
            News::Stopped => self.end(Ending::Stalled),
            News::Ended { call: ended, outcome: how, agent, at } => {
                self.trace.calls[ended.offset()].agent = agent;
                for (ticket, pending) in &mut self.pending {
                    if let Pending::Live { call, outcome, .. } = pending
                        && *call == ended
                    {
                        *outcome = how;
                        return self.queue.live_result(*ticket, Moment { at, rank: 0 });
                    }
                }
            }
        }
    }

    fn let_one_go(&mut self) {
        let Some((call, ticket)) = self.held_back.pop_front() else { return };
        if let CallState::HeldBack(reason) = self.trace[call].state {
            self.trace.calls[call.offset()].state = CallState::Live(reason);
        }
        self.cache.release(&self.trace[call]);
        self.waiting_for_slot.push_back(ticket);
        if !self.held_back.is_empty() {
            self.queue.after_cached_results(Ticket::HELD_BACK);
        }
    }

    fn fill_slots(&mut self) {
        while self.slots_in_use < self.setup.slots
            && let Some(ticket) = self.waiting_for_slot.pop_front()
            && let Some(Pending::Live { call, outcome, is_guess, .. }) = self.pending.get_mut(&ticket)
        {
            self.slots_in_use += 1;
            let call = &mut self.trace.calls[call.offset()];
            call.started_at = Some(self.queue.now);
            let asked = Instant::now();
            let reply = self.agent.answer(call);
            self.time_outside.update(|time| time + asked.elapsed());
            if reply.ends_at_once {
                self.failed_starts.push(call.index);
                self.queue.at_once(Ticket::FAILED_START);
            }
            if reply.outcome != Outcome::Unsettled {
                self.queue.live_result(ticket, self.schedule.finish(call, &reply, self.queue.now));
            }
            (call.agent, *outcome, *is_guess) = (reply.agent, reply.outcome, reply.is_guess);
        }
    }

    pub fn end(&mut self, ending: Ending) {
        self.ending = Some(ending);
    }

    /// Gives the fan-out's offset in the trace.
    pub fn fork(&mut self, parent: LaneId, kind: FanOutKind, site: Option<Site>) -> usize {
        let fan_out = FanOut { kind, parent, site, lanes: Vec::new(), started_at: self.queue.now, ended_at: None };
        self.chains.fork(&fan_out);
        self.trace.steps.push(Step::Forked(self.trace.fan_outs.len()));
        self.trace.fan_outs.push(fan_out);
        self.trace.fan_outs.len() - 1
    }

    /// Gives the first of `count` consecutive lanes.
    pub fn open_lanes(&mut self, fan_out: usize, count: usize) -> LaneId {
        let first = self.trace.lanes.len();
        self.trace.lanes.extend((0..count).map(|position| Lane::InFanOut { fan_out, position }));
        self.trace.fan_outs[fan_out].lanes = (first..first + count).map(LaneId).collect();
        self.chains.open_lanes(fan_out, &self.trace.fan_outs[fan_out]);
        self.cache.lanes_opened(self.trace.fan_outs[fan_out].parent, count);
        LaneId(first)
    }

    pub fn join(&mut self, fan_out: usize) {
        self.trace.fan_outs[fan_out].ended_at = Some(self.queue.now);
        self.chains.join(&self.trace.fan_outs[fan_out]);
        self.trace.steps.push(Step::Joined(fan_out));
    }

    pub fn set_timer(&mut self, ticket: Ticket, delay: Millis) {
        self.trace.used_timers = true;
        self.queue.set_timer(ticket, delay);
    }

    pub fn read_budget(&mut self, site: Option<Site>) -> u64 {
        self.trace.read_budget = self.trace.read_budget.or(site);
        self.spent()
    }

    fn spent(&mut self) -> u64 {
        for call in self.uncounted.drain(..) {
            self.spent += self.agent.output_tokens(&self.trace[call]);
        }
        self.spent
    }

    /// Gives the child and its offset in the trace's scripts.
    pub fn load_child(&mut self, reference: &ChildRef) -> Result<(usize, Script), String> {
        let script = self.workflows.load(reference)?;
        let known = self.trace.scripts.iter().position(|known| *known == script);
        let offset = known.unwrap_or(self.trace.scripts.len());
        self.trace.scripts.extend(known.is_none().then(|| script.clone()));
        Ok((offset, script))
    }
}
