//! Runs the script beside the client, on the results that the client gets, to learn what the events leave out: each
//! call's options, what it waited for, and the calls that are queued behind it.
//!
//! The script sleeps on a thread of its own between results, so a call costs the same however many came before.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender, channel};
use std::thread;
use std::time::Duration;

use wf_core::engine::{Agent, Engine, JournalCache, News, Reply, VirtualTime, WorkflowFiles};
use wf_core::files::Places;
use wf_core::files::journal::Row;
use wf_core::trace::Ending;
use wf_core::{AgentId, Call, Json, Key, Limits, Millis, Outcome, Rules, Script, Trace};

/// For the whole launch, which may make a thousand calls.
const PROCESSOR_TIME: Duration = Duration::from_secs(60);
/// How long the client is kept waiting for the script. It is not asked again until it has caught up.
const PATIENCE: Duration = Duration::from_secs(5);

/// All that decides what a launch does, besides its agents.
pub(crate) struct Course {
    pub script: Script,
    pub args: Option<Json>,
    pub rules: Rules,
    /// The journal as the launch found it.
    pub rows: Vec<Row>,
    pub places: Places,
}

/// How a live call ended.
#[derive(Clone, Debug)]
pub(crate) struct End {
    pub key: Key,
    pub outcome: Outcome,
    pub agent: Option<AgentId>,
    pub at: Millis,
}

pub(crate) struct Follower {
    /// The launch so far.
    pub trace: Trace,
    updates: Sender<Update>,
    traces: Receiver<Trace>,
    unanswered: usize,
}

struct Update {
    ends: Vec<End>,
    now: Millis,
}

/// The engine's side.
struct Sleeper {
    updates: Receiver<Update>,
    traces: Sender<Trace>,
    ends: VecDeque<End>,
    now: Millis,
    owes_trace: bool,
}

impl Course {
    pub fn cache(&self) -> JournalCache<'_> {
        JournalCache::new(&self.rows, self.rules, &self.script, self.args.as_ref())
    }
}

impl Follower {
    pub fn start(course: Arc<Course>, limits: Limits) -> Self {
        let ((updates, update_receiver), (trace_sender, traces)) = (channel(), channel());
        let trace = Trace::empty(course.rules, Ending::Stalled);
        let mut sleeper = Sleeper {
            updates: update_receiver,
            traces: trace_sender,
            ends: VecDeque::new(),
            now: Millis(0),
            owes_trace: false,
        };
        let follow = move || {
            let workflows = WorkflowFiles(course.places.clone());
            let engine = Engine {
                limits: Limits { time: PROCESSOR_TIME, watchdog: None, ..limits },
                // The client's slots only decide when calls end, and that is taken from the client.
                slots: usize::MAX,
                track_waits: true,
                workflows: &workflows,
                ..Engine::new(course.rules)
            };
            let args = course.args.as_ref();
            let trace = engine.run(&course.script, args, &mut course.cache(), &mut sleeper, &mut VirtualTime);
            _ = sleeper.traces.send(trace);
        };
        // Without the thread the trace stays empty, and so no call is proven by it.
        _ = thread::Builder::new().spawn(follow);
        Self { trace, updates, traces, unanswered: 0 }
    }

    /// Hands the script these ends, in order, and runs its timers up to `now`.
    pub fn advance(&mut self, ends: Vec<End>, now: Millis) {
        let patience = if self.unanswered == 0 { PATIENCE } else { Duration::ZERO };
        _ = self.updates.send(Update { ends, now });
        self.unanswered += 1;
        while self.unanswered > 0 {
            match self.traces.recv_timeout(patience) {
                Ok(trace) => (self.trace, self.unanswered) = (trace, self.unanswered - 1),
                Err(RecvTimeoutError::Timeout | RecvTimeoutError::Disconnected) => return,
            }
        }
    }
}

impl Agent for Sleeper {
    fn answer(&mut self, _: &Call) -> Reply {
        Reply::new(Outcome::Unsettled)
    }

    fn wait(&mut self, trace: &Trace, next_due: Option<Millis>) -> News {
        loop {
            let known_until = self.ends.front().map_or(self.now, |end| end.at);
            if next_due.is_some_and(|due| due <= known_until) {
                return News::Nothing;
            }
            if let Some(End { key, outcome, agent, at }) = self.ends.pop_front() {
                let is_open = |call: &&Call| call.key == key && call.is_live() && call.ended_at.is_none();
                match trace.calls.iter().rfind(is_open) {
                    Some(call) => return News::Ended { call: call.index, outcome, agent, at },
                    None => continue,
                }
            }
            if self.owes_trace {
                _ = self.traces.send(trace.clone());
            }
            let Ok(update) = self.updates.recv() else { return News::Stopped };
            (self.ends, self.now, self.owes_trace) = (update.ends.into(), update.now, true);
        }
    }
}
