//! The work behind each of a run's results, whoever did it.

use jiff::Timestamp;

use super::Run;
use crate::AgentId;
use crate::files::served::Served;
use crate::files::transcript::Activity;

/// What was done to get one agent's result.
pub struct WorkBehind {
    /// Of the agent that was paid.
    pub activity: Activity,
    /// When the plugin found that agent's result good, and served it to the one that was asked about.
    pub served_at: Option<Timestamp>,
}

impl Run {
    /// For an agent that this run started. `served` is [`Served::of`] the run. `None` if no transcript tells.
    pub fn work_behind(&self, agent: &AgentId, served: &Served) -> Option<WorkBehind> {
        let own = Activity::read_parts(&self.location.transcript_parts(agent))?;
        if !own.was_served {
            return Some(WorkBehind { activity: own, served_at: None });
        }
        let source = served.source(agent)?;
        let activity = Activity::read_parts(&source.locate(&self.location)?.transcript_parts(&source.agent))?;
        Some(WorkBehind { activity, served_at: own.started_at })
    }
}
