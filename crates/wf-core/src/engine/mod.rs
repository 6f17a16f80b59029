//! Runs a script and gives its [`Trace`]. Three things vary: the [`Cache`] says which calls are served,
//! the [`Agent`] answers the others, and the [`Schedule`] says in which order they finish.

mod agent;
mod cache;
mod chains;
mod host;
mod queue;
mod schedule;
mod stub;
mod waits;
mod workflows;

pub use agent::{Agent, Reply};
pub use cache::{Cache, Hit, JournalCache, Lookup, NoCache};
pub(crate) use host::{Host, Request};
pub(crate) use queue::Ticket;
pub use schedule::{Moment, Schedule, Seeded, Task, VirtualTime};
pub use stub::{Lean, Stub};
pub(crate) use waits::WaitsId;
pub use workflows::{ChildRef, NoWorkflows, WorkflowFiles, Workflows};

use crate::{Json, Limits, Millis, Overruns, Rules, Script, Trace, sandbox};

/// The most calls that the client allows a launch.
pub const MAX_CALLS: usize = 1000;
/// The most live calls that the client runs at once, on a machine with 18 cores or more.
pub const DEFAULT_SLOTS: usize = 16;

#[derive(Clone, Copy)]
pub struct Engine<'a> {
    pub rules: Rules,
    pub limits: Limits,
    /// Shared by runs that should not each wait out the time limit for the same endless script.
    pub overruns: Option<&'a Overruns>,
    /// How many live calls run at once.
    pub slots: usize,
    pub max_calls: usize,
    /// `budget.total`, in output tokens.
    pub budget: Option<u64>,
    /// Whether to fill in [`Call::waits_for`](crate::Call::waits_for), which slows a run down.
    pub track_waits: bool,
    /// The time at which the launch is stopped.
    pub stop_at: Option<Millis>,
    pub workflows: &'a dyn Workflows,
}

impl Engine<'_> {
    pub fn new(rules: Rules) -> Self {
        Self {
            rules,
            limits: Limits::default(),
            overruns: None,
            slots: DEFAULT_SLOTS,
            max_calls: MAX_CALLS,
            budget: None,
            track_waits: false,
            stop_at: None,
            workflows: &NoWorkflows,
        }
    }

    /// `args` are as they were sent to the client.
    pub fn run(
        &self,
        script: &Script,
        args: Option<&Json>,
        cache: &mut dyn Cache,
        agent: &mut dyn Agent,
        schedule: &mut dyn Schedule,
    ) -> Trace {
        let mut host = Host::new(*self, script, cache, agent, schedule);
        let ending = sandbox::run(&mut host, script, args_as_received(&self.rules, args).as_ref());
        host.into_trace(ending)
    }
}

/// The args that a script gets: newer clients parse a string that holds a JSON object or array.
pub fn args_as_received(rules: &Rules, sent: Option<&Json>) -> Option<Json> {
    sent.map(|sent| rules.string_args_parsed.then(|| sent.in_string()).flatten().unwrap_or_else(|| sent.clone()))
}
