//! The launches of one Claude Code process, and which of them an event is about.

use jiff::{SignedDuration, Timestamp};
use serde::Deserialize;
use wf_core::AgentId;
use wf_core::files::Store;
use wf_core::history::Settings;
use wf_cost::Prices;

use crate::event::{Event, Launching, Message};
use crate::launch::{Launch, Preparation};
use crate::{EventId, LaunchId, Notes, Notice, Order, Policy, Reply};

const BETWEEN_STATUSES: SignedDuration = SignedDuration::from_secs(1);
/// The client prompts the model at once when a run ends. If it has not by then, wfx adds its lines by itself.
const WAIT_FOR_PROMPT: SignedDuration = SignedDuration::from_secs(2);

/// What a [`Session`] goes by.
pub struct Setup {
    /// Where runs are. Each launch brings its own working directory.
    pub store: Store,
    /// How scripts are run.
    pub settings: Settings,
    /// Reads the user's settings and prices for a project, anew for each launch. An error refuses the launch.
    pub read_settings: ReadSettings,
}

type ReadSettings = Box<dyn Fn(&Store) -> Result<(Policy, Prices), String>>;

/// Takes the relay's events in the order that they happened.
pub struct Session {
    setup: Setup,
    /// Workflow calls that have not returned yet, each with the events that came too early.
    preparing: Vec<(Preparation, Vec<Message>)>,
    launches: Vec<Launch>,
    /// For the model, each with when it arose.
    untold: Vec<(Timestamp, Notice)>,
    status_at: Timestamp,
    has_quit: bool,
    has_misread: bool,
    orders: Vec<Order>,
}

impl Session {
    /// One with no launch yet.
    pub fn new(setup: Setup) -> Self {
        Self {
            setup,
            preparing: Vec::new(),
            launches: Vec::new(),
            untold: Vec::new(),
            status_at: Timestamp::UNIX_EPOCH,
            has_quit: false,
            has_misread: false,
            orders: Vec::new(),
        }
    }

    /// Takes one line from the relay.
    pub fn take(&mut self, line: &str) -> Vec<Order> {
        #[derive(Deserialize)]
        struct Numbered {
            id: EventId,
        }

        match serde_json::from_str::<Message>(line) {
            Ok(message) => {
                let now = message.at;
                self.handle(message);
                self.collect(now);
            }
            Err(error) => {
                self.orders.extend(serde_json::from_str(line).map(|Numbered { id }| Order::Reply(id, Reply::Go)));
                if !std::mem::replace(&mut self.has_misread, true) {
                    self.orders.push(Order::Show(Notice::Unreadable(error.to_string())));
                }
            }
        }
        std::mem::take(&mut self.orders)
    }

    /// Does what is due without an event. Call it several times a second.
    pub fn tick(&mut self, now: Timestamp) -> Vec<Order> {
        for launch in &mut self.launches {
            launch.tick(now);
        }
        self.collect(now);
        let overdue = self.untold.extract_if(.., |(since, _)| now.duration_since(*since) > WAIT_FOR_PROMPT);
        self.orders.extend(overdue.map(|(_, notice)| Order::Tell(notice)));
        if now.duration_since(self.status_at).abs() >= BETWEEN_STATUSES {
            self.status_at = now;
            self.orders.push(Order::Status(self.launches.iter_mut().map(|launch| launch.report(now)).collect()));
            if self.launches.is_empty() && self.preparing.is_empty() && self.untold.is_empty() {
                self.orders.push(Order::Idle);
            }
        }
        std::mem::take(&mut self.orders)
    }

    /// Whether the relay has let go.
    pub fn has_quit(&self) -> bool {
        self.has_quit
    }

    fn handle(&mut self, message: Message) {
        if let Event::Spawning { call, .. } = &message.event
            && let Some((_, early)) = self.preparing.iter_mut().find(|(it, _)| *it.id() == call.launch)
        {
            return early.push(message);
        }
        let Message { id, at, event } = message;
        match event {
            Event::Launching(launching) => self.prepare(id, launching, at),
            Event::Launched { launch, input, started } => {
                let Some(offset) = self.preparing.iter().position(|(it, _)| *it.id() == launch) else {
                    return self.go(id);
                };
                let (preparation, early) = self.preparing.remove(offset);
                let mut notices = Vec::new();
                if let Some(started) = started {
                    let input = input.unwrap_or_default();
                    self.launches.push(preparation.start(input, started, &self.setup.settings, at, &mut notices));
                }
                Notes::new(&self.setup.store.config_dir).unmark_launch(&launch);
                self.orders.push(Order::Reply(id, Reply::GoWith(notices)));
                early.into_iter().for_each(|message| self.handle(message));
            }
            Event::Spawning { call, prompt, label } => match self.launch(&call.launch) {
                Some(launch) => launch.spawning(id, call.index, prompt.0, &label.0, at),
                None => self.go(id),
            },
            Event::Spawned { call, parent, agent: Some(agent) } => {
                if let Some(call) = call {
                    self.launch(&call.launch).into_iter().for_each(|launch| launch.spawned(call.index, &agent));
                } else if let Some(parent) = parent {
                    self.launch_of(&parent, at).into_iter().for_each(|launch| launch.adopt(&parent, &agent));
                }
            }
            Event::Spawned { call, agent: None, .. } => {
                if let Some(call) = call {
                    self.launch(&call.launch).into_iter().for_each(|launch| launch.could_not_spawn(call.index, at));
                }
            }
            Event::Requesting { agent, step, model } => match self.launch_of(&agent, at) {
                Some(launch) => launch.requesting(id, &agent, step, model, at),
                None => self.go(id),
            },
            Event::Requested { agent, usage } => {
                self.launch_of(&agent, at).into_iter().for_each(|it| it.requested(&agent, usage.as_ref(), at));
            }
            Event::ToolStarted(tool) => {
                self.launch_of(&tool.agent, at).into_iter().for_each(|it| it.tool_started(&tool, at))
            }
            Event::ToolEnded(tool) => {
                self.launch_of(&tool.agent, at).into_iter().for_each(|it| it.tool_ended(&tool, at))
            }
            Event::Completed { agent, reason } => {
                self.launch_of(&agent, at).into_iter().for_each(|launch| launch.completed(&agent, reason, at));
            }
            Event::Measured { windows } => self.launches.iter_mut().for_each(|it| it.windows.clone_from(&windows)),
            Event::Prompted { text } => {
                for launch in &mut self.launches {
                    launch.prompted(&text.0, at);
                }
                self.collect(at);
                let notices = self.untold.drain(..).map(|(_, notice)| notice).collect();
                self.orders.push(Order::Reply(id, Reply::GoWith(notices)));
            }
            Event::Answered { launch, answer, error } => {
                self.launch(&launch).into_iter().for_each(|it| it.answered(answer.as_deref(), error.as_deref(), at));
            }
            Event::Stopped { launch, error } => {
                self.launch(&launch).into_iter().for_each(|launch| launch.stopped(error.clone(), at));
            }
            Event::Looked { look, text } => {
                for launch in &mut self.launches {
                    launch.looked(EventId(look), text.as_ref().map(|text| &*text.0), at);
                }
            }
            Event::Quit {} => self.has_quit = true,
        }
    }

    fn prepare(&mut self, event: EventId, launching: Launching, now: Timestamp) {
        let notes = Notes::new(&self.setup.store.config_dir);
        notes.prune(now);
        let reply = match (self.setup.read_settings)(&Store { cwd: launching.root.clone(), ..self.setup.store.clone() })
        {
            Ok((policy, prices)) => {
                notes.mark_launch(&launching.launch);
                let preparation = Preparation::new(launching, policy, prices, &self.setup);
                let reply = preparation.reply();
                self.preparing.push((preparation, Vec::new()));
                reply
            }
            Err(mistake) => Reply::Refuse(mistake),
        };
        self.orders.push(Order::Reply(event, reply));
    }

    /// Takes what the launches have to say, and lets go of those that are over.
    fn collect(&mut self, now: Timestamp) {
        for launch in &mut self.launches {
            self.orders.append(&mut launch.orders);
        }
        for mut launch in self.launches.extract_if(.., |launch| launch.is_over()) {
            if let Some(notice) = launch.closing_notice(now) {
                self.orders.push(Order::Show(notice.clone()));
                self.untold.push((now, notice));
            }
            self.status_at = Timestamp::UNIX_EPOCH;
        }
    }

    fn go(&mut self, event: EventId) {
        self.orders.push(Order::Reply(event, Reply::Go));
    }

    fn launch(&mut self, id: &LaunchId) -> Option<&mut Launch> {
        self.launches.iter_mut().find(|launch| launch.id == *id)
    }

    /// The client starts a stalled call's agent again without an event, and only its journal names the new one.
    fn launch_of(&mut self, agent: &AgentId, now: Timestamp) -> Option<&mut Launch> {
        if !self.launches.iter().any(|launch| launch.has_agent(agent)) {
            self.launches.iter_mut().for_each(|launch| launch.read_journal(now));
        }
        self.launches.iter_mut().find(|launch| launch.has_agent(agent))
    }
}
