//! One launch, from the events that it causes and the journal that it writes.
//!
//! | File | Job |
//! |---|---|
//! | `start` | What is read before it starts |
//! | `tail` | Its journal and record, as they are written |
//! | `calls` | The calls that the client has started |
//! | `made` | The calls that the follower's script has made, and proving that one is the client's |
//! | `serving` | Giving a call an earlier result |
//! | `holding` | Holding calls at a limit, asking, and pausing |
//! | `outlook` | What is still to be paid for, and the figures |

mod calls;
mod holding;
mod made;
mod outlook;
mod serving;
mod start;
mod tail;

use std::path::PathBuf;
use std::sync::Arc;

use jiff::Timestamp;
use wf_core::files::RunLocation;
use wf_core::files::journal::Event;
use wf_core::trace::Thrown;
use wf_core::{AgentId, CallIndex, Json, Key, Millis, Outcome, Usage};
use wf_cost::Prices;

use self::calls::{Calls, LiveCall, Payment, Stage};
use self::holding::{Gate, Point};
use self::made::Made;
use self::outlook::Outlook;
pub(crate) use self::start::Preparation;
use self::tail::Tail;
use crate::event::{Completion, RequestUsage, ToolEvent};
use crate::follower::{Course, End, Follower};
use crate::listing::Lister;
use crate::notes::Note;
use crate::question::hash_of;
use crate::reuser::{Claims, Reuser};
use crate::{EventId, LaunchId, Notes, Order, Reply, Window};

/// A call that ends without an answer after this many restarts has stalled for good, and throws.
const MOST_RESTARTS: usize = 5;

pub(crate) struct Launch {
    pub id: LaunchId,
    task: String,
    workflow: Option<String>,
    script_path: Option<PathBuf>,
    started_at: Timestamp,
    location: RunLocation,
    tail: Tail,
    course: Arc<Course>,
    follower: Follower,
    made: Made,
    calls: Calls,
    reuser: Reuser,
    claims: Claims,
    /// `None` if nothing is ever reused, and once the launch is over.
    lister: Option<Lister>,
    gate: Gate,
    outlook: Outlook,
    prices: Prices,
    notes: Notes,
    pub windows: Vec<Window>,
    /// For the session to pass on.
    pub orders: Vec<Order>,
}

impl Launch {
    pub fn has_agent(&self, agent: &AgentId) -> bool {
        self.calls.by_agent.contains_key(agent)
    }

    pub fn spawning(&mut self, event: EventId, index: CallIndex, prompt: String, label: &str, now: Timestamp) {
        if self.calls.all.contains_key(&index) {
            return self.reply(event, Reply::Go);
        }
        self.calls.all.insert(index, LiveCall::new(prompt, label, now));
        self.lister.iter().for_each(Lister::list_soon);
        self.reuser.heard_until = Some(now);
        self.find_in_script(index, now);
        self.hold(event, index, Point::Spawn, now);
    }

    pub fn spawned(&mut self, index: CallIndex, agent: &AgentId) {
        let Some(call) = self.calls.all.get_mut(&index) else { return };
        call.agent = Some(agent.clone());
        self.calls.by_agent.insert(agent.clone(), index);
        self.calls.join(agent);
    }

    /// Another mod refused it.
    pub fn could_not_spawn(&mut self, index: CallIndex, now: Timestamp) {
        if let Some(call) = self.calls.all.get_mut(&index) {
            call.stage = Stage::Failed;
            self.release(now);
        }
    }

    /// What an agent's own agents spend counts as its call's.
    pub fn adopt(&mut self, parent: &AgentId, agent: &AgentId) {
        if let Some(index) = self.calls.by_agent.get(parent).copied() {
            self.calls.by_agent.insert(agent.clone(), index);
        }
    }

    pub fn requesting(&mut self, event: EventId, agent: &AgentId, step: usize, model: Arc<str>, now: Timestamp) {
        let Some((index, call)) = self.calls.of_agent(agent) else { return self.reply(event, Reply::Go) };
        (call.last_sign, call.completion) = (now, None);
        let is_first = step == 0 && call.model.is_none();
        call.model.get_or_insert(model);
        if is_first {
            self.reuser.heard_until = Some(now);
            self.offer_result(event, index, now);
        } else {
            self.hold(event, index, Point::Request, now);
        }
    }

    pub fn requested(&mut self, agent: &AgentId, request: Option<&RequestUsage>, now: Timestamp) {
        let speed = self.calls.speed;
        let Some((_, call)) = self.calls.of_agent(agent) else { return };
        call.last_sign = now;
        let Some(request) = request else { return };
        let model = request.model.as_ref().or(call.model.as_ref()).cloned().unwrap_or_default();
        let mut usage = Usage::default();
        usage.add_request(&model, speed, request.tokens());
        call.usage.add_request(&model, speed, request.tokens());
        self.calls.spent += self.prices.cost(&usage);
    }

    pub fn tool_started(&mut self, tool: &ToolEvent, now: Timestamp) {
        self.follow_tool(tool, now, LiveCall::start_tool);
    }

    pub fn tool_ended(&mut self, tool: &ToolEvent, now: Timestamp) {
        self.follow_tool(tool, now, LiveCall::end_tool);
        if let Some(command) = tool.command.as_ref().and_then(Json::as_string)
            && tool.is_read_only
        {
            self.notes.add(&self.location.id, &Note::ReadOnly(hash_of(&command).to_string()));
        }
    }

    fn follow_tool(&mut self, tool: &ToolEvent, now: Timestamp, take: fn(&mut LiveCall, &ToolEvent, Timestamp)) {
        let Some((_, call)) = self.calls.of_agent(&tool.agent) else { return };
        let had_changes = call.may_have_changed_files();
        call.last_sign = now;
        take(call, tool, now);
        if let Some(agent) = &call.agent
            && (had_changes || call.may_have_changed_files())
        {
            self.reuser.note_work(agent, call.activity(&self.course.places.cwd));
        }
    }

    pub fn completed(&mut self, agent: &AgentId, reason: Completion, now: Timestamp) {
        let Some((index, call)) = self.calls.of_agent(agent) else { return };
        if call.agent.as_ref() != Some(agent) {
            return;
        }
        (call.last_sign, call.completion) = (now, Some(reason));
        if call.is_paid() && reason == Completion::Answer {
            self.notes.add(&self.location.id, &Note::Used { agent: agent.clone(), usage: call.usage.clone() });
        }
        if call.stage == Stage::Done {
            self.outlook.forget_estimate();
        }
        self.read_journal(now);
        // A call that a subscription's limit refuses gets no row.
        if let (Completion::Error, Some(key)) = (reason, self.calls.key_of(index)) {
            self.end_call(key, Some(agent.clone()), Outcome::Null { error: "the agent failed".into() }, now);
        }
        if reason == Completion::Aborted {
            self.cut_off(index);
        }
        self.release(now);
    }

    pub fn prompted(&mut self, text: &str, now: Timestamp) {
        if text.contains(&format!("<task-id>{}</task-id>", self.task)) {
            self.end(now);
        }
    }

    pub fn tick(&mut self, now: Timestamp) {
        if self.tail.shows_end_of(&self.task) {
            return self.end(now);
        }
        self.read_journal(now);
        self.release(now);
    }

    pub fn read_journal(&mut self, now: Timestamp) {
        self.take_failures(now);
        for row in self.tail.new_rows() {
            match row.event {
                Event::Started { key, agent: Some(agent), .. } => {
                    self.calls.keys.insert(agent.clone(), key);
                    self.calls.join(&agent);
                }
                Event::Result { key, agent, result, .. } => self.end_call(key, agent, Outcome::Result(result), now),
                Event::Failed { key, agent, .. } => {
                    self.calls.failures.push((key, agent));
                    self.take_failures(now);
                }
                _ => {}
            }
        }
    }

    /// The journal does not say whether a failure gave `null` or threw. How the agent's turn ended does.
    fn take_failures(&mut self, now: Timestamp) {
        for (key, agent) in std::mem::take(&mut self.calls.failures) {
            let call = agent.as_ref().and_then(|agent| self.calls.of_agent(agent));
            let threw = |message: &str| Outcome::Threw(Thrown::error(message));
            let outcome = match call.map(|(_, call)| (call.completion, call.restarts)) {
                None => threw("the agent could not be started"),
                Some((Some(Completion::Answer), _)) => threw(&self.course.rules.no_structured_output_message()),
                Some((Some(Completion::Aborted), MOST_RESTARTS..)) => threw("agent stalled"),
                Some((Some(_), _)) => Outcome::Null { error: "the agent failed".into() },
                Some((None, _)) => {
                    self.calls.failures.push((key, agent));
                    continue;
                }
            };
            self.end_call(key, agent, outcome, now);
        }
    }

    fn end_call(&mut self, key: Key, agent: Option<AgentId>, outcome: Outcome, now: Timestamp) {
        let mut ended_at = now;
        if let Some(index) = self.calls.by_key.get(&key).copied() {
            if self.calls.get(index).stage != Stage::Running {
                return;
            }
            self.note_question(index);
            let call = self.calls.get(index);
            call.stage = if outcome.result().is_some() { Stage::Done } else { Stage::Failed };
            if call.completion.is_some() {
                ended_at = call.last_sign;
            }
            if call.stage == Stage::Done {
                call.prompt = String::new();
            }
            if matches!(call.payment, Payment::Paid) {
                self.outlook.note_end(index);
            }
        }
        self.lister.iter().for_each(Lister::list_soon);
        self.calls.ends.push(End { key, outcome, agent, at: Millis::between(self.started_at, ended_at) });
    }

    fn reply(&mut self, event: EventId, reply: Reply) {
        self.orders.push(Order::Reply(event, reply));
    }
}
