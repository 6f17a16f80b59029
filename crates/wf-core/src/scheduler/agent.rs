//! Whatever answers live calls in place of a model.

use crate::{AgentId, Call, Millis, Outcome};

pub trait Agent {
    /// Asked once for each live call, when it gets a slot.
    fn answer(&mut self, call: &Call) -> Reply;

    /// What a live call that has ended adds to `budget.spent()`. Only asked where there is a budget or the script reads it.
    fn output_tokens(&mut self, _call: &Call) -> u64 {
        Reply::TYPICAL_OUTPUT_TOKENS
    }
}

#[derive(Clone, Debug)]
pub struct Reply {
    pub outcome: Outcome,
    pub agent: Option<AgentId>,
    pub duration: Millis,
    /// Whether the outcome is a stand-in, so that calls made after it are projected.
    pub is_guess: bool,
    /// No agent is started, so the cache hears of its end as soon as it has a slot. The script hears when the schedule says.
    pub ends_at_once: bool,
}

impl Reply {
    /// For calls of which nothing is known.
    pub const TYPICAL_DURATION: Millis = Millis(60_000);
    pub const TYPICAL_OUTPUT_TOKENS: u64 = 2_000;

    pub fn new(outcome: Outcome) -> Self {
        Self { outcome, agent: None, duration: Self::TYPICAL_DURATION, is_guess: false, ends_at_once: false }
    }
}

impl<F: FnMut(&Call) -> Reply> Agent for F {
    fn answer(&mut self, call: &Call) -> Reply {
        self(call)
    }
}
