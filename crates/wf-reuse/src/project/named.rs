//! The files that an agent is known to have read or written. They count even if git ignores them.

use std::fs;
use std::path::Path;

use jiff::Timestamp;
use wf_core::AgentId;
use wf_core::files::file_name;
use wf_core::files::transcript::{Act, Activity, Content};

use super::stamps::State;
use super::work::{Period, programs};
use super::{Candidate, Project};
use crate::Reason;

/// No agent is shown more than a small part of a larger file, and it is not worth reading to compare that.
const LARGEST_COMPARED: u64 = 16 << 20;

impl Project {
    pub(super) fn changed_read(&self, candidate: &Candidate<'_>) -> Option<Reason> {
        let activity = candidate.activity?;
        for step in &activity.steps {
            let Act::Read { path, seen } = &step.act else { continue };
            let path = self.layout.input(path, activity.worktree.as_deref());
            if self.has_changed(candidate, &path, step.from, *seen) {
                return Some(Reason::InputChanged { path: self.layout.shown(&path) });
            }
        }
        None
    }

    /// Whether a file that showed `seen` at `read_at` has had a change that counts.
    pub(super) fn has_changed(
        &self,
        candidate: &Candidate<'_>,
        path: &Path,
        read_at: Timestamp,
        seen: Content,
    ) -> bool {
        if self.layout.is_own(path) || self.layout.is_ignored(path) {
            return false;
        }
        let (state, since) = (self.state_of(path), candidate.or_when_checked(read_at));
        if state.touched <= since || holds(path, seen) {
            return false;
        }
        let mut later = self.work.uses_of(path).iter().filter(|it| it.period.from > since);
        if later.any(|it| {
            it.is_write && candidate.writers_that_count.contains(&it.agent) && self.altered(candidate, path, it)
        }) {
            return true;
        }
        if !state.exists {
            return !self.was_removed_by_the_run(candidate, path, read_at, state);
        }
        // Any program may have been running while the user saved the file, so only the agent's own is believed.
        let by_own_program =
            candidate.activity.is_some_and(|activity| programs(activity).any(|period| period.holds(state.touched)));
        let by_the_run = by_own_program
            || self.work.write_at(path, state.touched).is_some()
            || self.holds_what_the_run_left(path, read_at);
        !by_the_run || self.changed_between_reads(candidate, path, since)
    }

    /// Whether a later agent found the file other than it was, though none had written it. A write since would hide that.
    fn changed_between_reads(&self, candidate: &Candidate<'_>, path: &Path, since: Timestamp) -> bool {
        let mut last_seen = Content::Unknown;
        for used in self.work.uses_of(path) {
            if used.is_write {
                last_seen = Content::Unknown;
            } else if used.content.is_complete() {
                let is_news = used.period.from > since && used.agent != *candidate.agent;
                if is_news && last_seen.is_complete() && last_seen != used.content {
                    return true;
                }
                last_seen = used.content;
            }
        }
        false
    }

    pub(super) fn lost_output(&self, candidate: &Candidate<'_>) -> Option<Reason> {
        let activity = candidate.activity?;
        let worktree = activity.worktree.as_deref();
        let gone_worktree = worktree.filter(|worktree| !self.layout.here(worktree).exists());
        if let Some(worktree) = gone_worktree
            && self.lost_work_in(candidate, activity, worktree)
        {
            return Some(Reason::WorktreeGone { path: self.layout.shown(&self.layout.here(worktree)) });
        }
        activity.steps.iter().find_map(|step| match &step.act {
            Act::Wrote { path, .. } if gone_worktree.is_some_and(|gone| Path::new(path).starts_with(gone)) => None,
            Act::Wrote { path, .. } => self.lost_file(candidate, &self.layout.here(path), Period::of(step)),
            Act::Branched(name) if !self.git.as_ref()?.has_branch(name) => {
                Some(Reason::BranchGone { name: name.clone() })
            }
            _ => None,
        })
    }

    /// The agents that wrote after `time` to files that this activity wrote, unless those are as it left them.
    pub(crate) fn writers_after(&self, time: Timestamp, activity: &Activity) -> Vec<&AgentId> {
        let mut writers = Vec::new();
        for step in &activity.steps {
            let Act::Wrote { path, left } = &step.act else { continue };
            let path = self.layout.here(path);
            let mut later =
                self.work.uses_of(&path).iter().filter(|it| it.is_write && it.period.from > time).peekable();
            if later.peek().is_some() && !holds(&path, *left) {
                writers.extend(later.map(|write| &write.agent));
            }
        }
        writers
    }

    /// The client removes a worktree in which nothing was changed, and a branch keeps what was committed.
    fn lost_work_in(&self, candidate: &Candidate<'_>, activity: &Activity, worktree: &str) -> bool {
        let did = |test: fn(&Act) -> bool| activity.steps.iter().any(|step| test(&step.act));
        if !did(|act| matches!(act, Act::Wrote { .. } | Act::Ran)) {
            return false;
        }
        let has_branch = |name: &str| self.git.as_ref().is_some_and(|git| git.has_branch(name));
        let made_a_branch = did(|act| matches!(act, Act::Branched(_)));
        if did(|act| *act == Act::Committed)
            && (made_a_branch || has_branch(&format!("worktree-{}", file_name(worktree))))
        {
            return false;
        }
        self.state_of(&self.layout.here(worktree)).touched > candidate.or_when_checked(candidate.launch.end)
    }

    fn lost_file(&self, candidate: &Candidate<'_>, path: &Path, written: Period) -> Option<Reason> {
        let state = self.state_of(path);
        if candidate.checked_at.is_some_and(|checked_at| state.touched <= checked_at) {
            return None;
        }
        if !state.exists {
            let is_lost = !self.was_removed_by_the_run(candidate, path, written.from, state);
            return is_lost.then(|| Reason::OutputMissing { path: self.layout.shown(path) });
        }
        let is_in_place = state.touched <= written.until
            || path.is_dir()
            || self.work.write_at(path, state.touched).is_some()
            || self.work.program_ran_at(state.touched)
            || self.holds_what_the_run_left(path, written.from);
        let is_exempt = self.layout.is_ignored(path) || self.layout.is_own_file(path);
        (!is_in_place && !is_exempt).then(|| Reason::OutputChanged { path: self.layout.shown(path) })
    }

    /// For a file that is missing. Its folder's time is the latest at which it can have gone.
    fn was_removed_by_the_run(&self, candidate: &Candidate<'_>, path: &Path, used_at: Timestamp, state: State) -> bool {
        let rest_of_launch = Period { from: used_at, until: candidate.launch.end };
        self.work.removal_of(path).is_some()
            || (state.touched <= candidate.launch.end && self.work.program_ran_during(rest_of_launch))
    }

    /// By the run's last write of the file, if that was no earlier than `since`, or by the writer's read after it.
    fn holds_what_the_run_left(&self, path: &Path, since: Timestamp) -> bool {
        let uses = self.work.uses_of(path);
        let Some(last_write) = uses.iter().rposition(|it| it.is_write && it.period.from >= since) else { return false };
        let left = uses[last_write..].iter().find(|it| it.content.is_complete() && it.agent == uses[last_write].agent);
        left.is_some_and(|left| holds(path, left.content))
    }

    pub(super) fn state_of(&self, path: &Path) -> State {
        State::of(path, &self.layout.top)
    }
}

pub(super) fn holds(path: &Path, content: Content) -> bool {
    match fs::metadata(path) {
        _ if content == Content::Unknown => false,
        Ok(metadata) if metadata.is_file() && metadata.len() <= LARGEST_COMPARED => {
            fs::read(path).is_ok_and(|bytes| content.matches(Some(&wf_core::files::decode(&bytes))))
        }
        Ok(_) => false,
        Err(_) => content.matches(None),
    }
}
