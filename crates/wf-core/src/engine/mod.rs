//! Runs a script and gives its [`Trace`]. Three things vary: the [`Cache`] says which calls are served,
//! the [`Agent`] answers the others, and the [`Schedule`] says in which order they finish.

mod stub;
#[cfg(test)]
mod waits_tests;

pub use crate::scheduler::{
    Agent, Cache, ChildRef, Hit, JournalCache, KnownCalls, Lookup, Moment, News, NoCache, NoWorkflows, Reply, Rewrite,
    Rewriter, Schedule, Seeded, Task, VirtualTime, WorkflowFiles, Workflows, args_as_received,
};
pub use stub::{Lean, Stub};

use crate::scheduler::{Host, Parts, Setup};
use crate::{Json, Limits, Millis, Overruns, Rules, Script, Trace, sandbox};

/// The most calls that the client allows a launch.
pub const MAX_CALLS: usize = 1000;
/// The most live calls that the client runs at once, on a machine with 18 cores or more.
pub const DEFAULT_SLOTS: usize = 16;

/// The settings under which scripts run. It keeps nothing from one run to the next.
#[derive(Clone, Copy)]
pub struct Engine<'a> {
    /// Which release it behaves as.
    pub rules: Rules,
    /// When wfx gives up on a script.
    pub limits: Limits,
    /// Shared by runs that should not each wait out the time limit for the same endless script.
    pub overruns: Option<&'a Overruns>,
    /// Shared by runs that mostly make the same calls, to save time and memory.
    pub known_calls: Option<&'a KnownCalls>,
    /// How many live calls run at once.
    pub slots: usize,
    /// After this many, `agent()` throws.
    pub max_calls: usize,
    /// `budget.total`, in output tokens.
    pub budget: Option<u64>,
    /// Whether to fill in [`Call::waits_for`](crate::Call::waits_for), which slows a run down.
    pub track_waits: bool,
    /// The time at which the launch is stopped.
    pub stop_at: Option<Millis>,
    /// Where `workflow()` finds a child.
    pub workflows: &'a dyn Workflows,
}

impl Engine<'_> {
    /// With the client's own limits, no budget and no child workflows.
    pub fn new(rules: Rules) -> Self {
        Self {
            rules,
            limits: Limits::default(),
            overruns: None,
            known_calls: None,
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
        self.launch(script, args, Parts { rewriter: None, cache, agent, schedule })
    }

    /// The same, with each call passed through `rewriter` first.
    pub fn run_rewritten(
        &self,
        script: &Script,
        args: Option<&Json>,
        rewriter: &mut dyn Rewriter,
        cache: &mut dyn Cache,
        agent: &mut dyn Agent,
        schedule: &mut dyn Schedule,
    ) -> Trace {
        self.launch(script, args, Parts { rewriter: Some(rewriter), cache, agent, schedule })
    }

    fn launch<'p>(&'p self, script: &Script, args: Option<&Json>, parts: Parts<'p>) -> Trace {
        let Self { rules, limits, overruns, known_calls, slots, max_calls, budget, track_waits, stop_at, workflows } =
            *self;
        let setup = Setup { rules, slots, max_calls, budget, track_waits, stop_at, known_calls };
        let mut host = Host::new(setup, script, workflows, parts);
        let ending = sandbox::run(&mut host, script, args_as_received(&rules, args).as_ref(), limits, overruns);
        host.into_trace(ending)
    }
}
