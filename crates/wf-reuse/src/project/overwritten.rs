//! Outputs that another of the workflow's agents has replaced, where the run does not own that change.

use wf_core::files::transcript::Act;

use super::named::holds;
use super::{Candidate, Project};
use crate::Reason;

impl Project {
    /// A file that the agent wrote, and that one of [`Candidate::writers_that_count`] wrote last.
    pub(super) fn overwritten_output(&self, candidate: &Candidate<'_>) -> Option<Reason> {
        for step in &candidate.activity?.steps {
            let Act::Wrote { path, .. } = &step.act else { continue };
            let path = self.layout.here(path);
            let writes = || self.work.uses_of(&path).iter().filter(|it| it.is_write);
            let (Some(own), Some(last)) = (writes().rfind(|it| it.agent == *candidate.agent), writes().next_back())
            else {
                continue;
            };
            let counts = candidate.writers_that_count.contains(&last.agent) && last.agent != own.agent;
            if counts && !self.layout.is_ignored(&path) && !holds(&path, own.content) {
                return Some(Reason::OutputChanged { path: self.layout.shown(&path) });
            }
        }
        None
    }
}
