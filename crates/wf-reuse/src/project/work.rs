//! What the workflow's own agents did, by file and by time. It tells their changes from everyone else's.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};
use rustc_hash::FxHashMap;
use wf_core::AgentId;
use wf_core::files::transcript::{Act, Activity, Content, ToolUse};

use super::layout::Layout;
use super::stamps::TICK;

#[derive(Clone, Default)]
pub(super) struct Work {
    agents: FxHashMap<AgentId, Arc<Activity>>,
    /// In the order made.
    uses: FxHashMap<PathBuf, Vec<Use>>,
    /// The files that each agent has in `uses`.
    paths: FxHashMap<AgentId, Vec<PathBuf>>,
}

/// One agent's read or write of a file that it named.
#[derive(Clone)]
pub(super) struct Use {
    pub agent: AgentId,
    pub period: Period,
    pub is_write: bool,
    /// What the file held afterwards.
    pub content: Content,
}

/// While a tool ran.
#[derive(Clone, Copy)]
pub(super) struct Period {
    pub from: Timestamp,
    pub until: Timestamp,
}

impl Period {
    pub fn of(step: &ToolUse) -> Self {
        Self { from: step.from, until: step.until }
    }

    /// Whether a file with this stamp was touched meanwhile. Transcripts cut their times down to milliseconds.
    pub fn holds(self, stamp: Timestamp) -> bool {
        self.from.duration_since(stamp) <= TICK && stamp.duration_since(self.until) <= SignedDuration::from_millis(1)
    }
}

impl Work {
    pub fn add(&mut self, agent: AgentId, activity: Arc<Activity>, layout: &Layout) {
        for path in self.paths.remove(&agent).unwrap_or_default() {
            self.uses.entry(path).or_default().retain(|earlier| earlier.agent != agent);
        }
        let mut paths = Vec::new();
        for step in &activity.steps {
            let named = match &step.act {
                Act::Read { path, seen } => vec![(path, *seen)],
                Act::Wrote { path, left } => vec![(path, *left)],
                Act::Looked(look) => look.found.iter().map(|path| (path, Content::Unknown)).collect(),
                _ => continue,
            };
            for (path, content) in named {
                let (period, is_write) = (Period::of(step), matches!(step.act, Act::Wrote { .. }));
                let path = layout.here(path);
                let uses = self.uses.entry(path.clone()).or_default();
                let place = uses.partition_point(|other| other.period.from <= period.from);
                uses.insert(place, Use { agent: agent.clone(), period, is_write, content });
                paths.push(path);
            }
        }
        self.paths.insert(agent.clone(), paths);
        self.agents.insert(agent, activity);
    }

    pub fn activity(&self, agent: &AgentId) -> Option<&Activity> {
        self.agents.get(agent).map(|activity| &**activity)
    }

    pub fn uses_of(&self, path: &Path) -> &[Use] {
        self.uses.get(path).map_or(&[], Vec::as_slice)
    }

    /// The files that were there when an agent last named them.
    pub fn known_files(&self) -> impl Iterator<Item = &PathBuf> {
        self.uses.keys().filter(|path| self.uses_of(path).last().is_some_and(|last| last.content != Content::Absent))
    }

    /// The write that gave a file this stamp.
    pub fn write_at(&self, path: &Path, stamp: Timestamp) -> Option<&Use> {
        self.uses_of(path).iter().rfind(|it| it.is_write && it.period.holds(stamp))
    }

    /// The write that removed a file or a folder above it, unless the file was written again.
    pub fn removal_of(&self, path: &Path) -> Option<&Use> {
        let writes = path.ancestors().flat_map(|step| {
            self.uses_of(step).iter().filter(move |it| it.is_write && (step == path || it.content == Content::Absent))
        });
        writes.max_by_key(|it| it.period.from).filter(|last| last.content == Content::Absent)
    }

    /// Whether an agent was running a program at this time.
    pub fn program_ran_at(&self, stamp: Timestamp) -> bool {
        self.agents.values().any(|activity| programs(activity).any(|period| period.holds(stamp)))
    }

    /// Whether an agent was running a program or writing any file at this time.
    pub fn wrote_at(&self, stamp: Timestamp) -> bool {
        let writes = |step: &ToolUse| matches!(step.act, Act::Ran | Act::Wrote { .. }) && Period::of(step).holds(stamp);
        self.agents.values().any(|activity| activity.steps.iter().any(writes))
    }

    pub fn program_ran_during(&self, span: Period) -> bool {
        let overlaps = |period: Period| period.until >= span.from && period.from <= span.until;
        self.agents.values().any(|activity| programs(activity).any(overlaps))
    }
}

pub(super) fn programs(activity: &Activity) -> impl Iterator<Item = Period> {
    activity.steps.iter().filter(|step| step.act == Act::Ran).map(Period::of)
}
