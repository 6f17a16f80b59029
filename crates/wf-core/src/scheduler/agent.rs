//! Whatever answers live calls in place of a model.

use crate::{AgentId, Call, CallIndex, Millis, Outcome, Trace};

/// Answers live calls in place of a model.
pub trait Agent {
    /// Asked once for each live call, when it gets a slot.
    fn answer(&mut self, call: &Call) -> Reply;

    /// What a live call that has ended adds to `budget.spent()`. Only asked where there is a budget or the script reads it.
    fn output_tokens(&mut self, _call: &Call) -> u64 {
        Reply::TYPICAL_OUTPUT_TOKENS
    }

    /// Asked when the launch has nothing to do until `next_due`, or for good. An agent that follows a real launch
    /// leaves its calls unsettled, and blocks here until it knows what happened next.
    fn wait(&mut self, _trace: &Trace, _next_due: Option<Millis>) -> News {
        News::Nothing
    }
}

/// What happened while a launch had nothing to do.
#[derive(Clone, Debug)]
pub enum News {
    /// Nothing before the next task is due.
    Nothing,
    /// A call that was left unsettled has ended.
    Ended {
        /// Which one.
        call: CallIndex,
        /// How.
        outcome: Outcome,
        /// Its last agent.
        agent: Option<AgentId>,
        /// On the launch's clock.
        at: Millis,
    },
    /// The launch was stopped.
    Stopped,
}

/// How a live call ends.
#[derive(Clone, Debug)]
pub struct Reply {
    /// What the script gets.
    pub outcome: Outcome,
    /// The id of the agent that gives it.
    pub agent: Option<AgentId>,
    /// How long the call holds its slot.
    pub duration: Millis,
    /// Whether the outcome is a stand-in, so that calls made after it are projected.
    pub is_guess: bool,
    /// No agent is started, so the cache hears of its end as soon as it has a slot. The script hears when the schedule says.
    pub ends_at_once: bool,
}

impl Reply {
    /// For calls of which nothing is known.
    pub const TYPICAL_DURATION: Millis = Millis(60_000);
    /// Also for calls of which nothing is known.
    pub const TYPICAL_OUTPUT_TOKENS: u64 = 2_000;

    /// With no agent id, and the typical duration.
    pub fn new(outcome: Outcome) -> Self {
        Self { outcome, agent: None, duration: Self::TYPICAL_DURATION, is_guess: false, ends_at_once: false }
    }
}

impl<F: FnMut(&Call) -> Reply> Agent for F {
    fn answer(&mut self, call: &Call) -> Reply {
        self(call)
    }
}
