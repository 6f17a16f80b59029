//! Finds the facts that [the rule](crate::rule) asks for.
//!
//! Nothing was noted of the project when an agent ran, so three things stand in. The file system says when each file
//! and folder was last touched. The transcripts say what agents saw and left in files, and when their tools ran, which
//! tells their changes from everyone else's. Git says which files should be there, and whether `HEAD` has moved.
//!
//! | File | Job |
//! |---|---|
//! | `stamps` | When a path was last touched |
//! | `layout` | Where recorded paths are now, and which files never count |
//! | `git` | The branch, `HEAD` and the tracked files |
//! | `work` | What the workflow's own agents did, by file and by time |
//! | `agent` | Whether the model and the definition are the same |
//! | `named` | The files that an agent is known to have read or written |
//! | `overwritten` | Its outputs that another agent has replaced |
//! | `removals` | Files that are gone, as the plugin noted them |
//! | `walk`, `changes` | Everything else in the project, for agents that ran commands |

mod agent;
mod changes;
mod git;
mod layout;
mod named;
mod overwritten;
mod removals;
mod stamps;
#[cfg(all(test, unix))]
mod tests;
mod walk;
mod work;

use std::ops::Range;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use jiff::Timestamp;
use wf_core::files::Places;
use wf_core::files::agents::AgentType;
use wf_core::files::transcript::{Act, Activity};
use wf_core::models::Model;
use wf_core::{AgentId, Junk};

use self::git::Git;
use self::layout::Layout;
pub use self::layout::{BadGlob, Exempt};
pub use self::removals::Removal;
use self::walk::Walk;
use self::work::Work;
use crate::rule::{self, Facts, Reach, Verdict};

/// A project as it is now, and what a workflow's agents have done to it.
///
/// Files that an agent names are looked at each time. The rest are gone through once, when first needed.
pub struct Project {
    layout: Layout,
    git: Option<Git>,
    work: Work,
    walk: OnceLock<Walk>,
    removals: Vec<Removal>,
}

/// A result that was paid for, and the call that could be given it. Prompt and keyed options are the same.
#[derive(Clone, Debug)]
pub struct Candidate<'a> {
    /// The agent that was paid.
    pub agent: &'a AgentId,
    /// What it did. `None` if its transcript is gone.
    pub activity: Option<&'a Activity>,
    /// From the start of the launch that paid to the end of its last agent.
    pub launch: Range<Timestamp>,
    /// When the result was last found good, or kept by the user. Earlier changes no longer count.
    pub checked_at: Option<Timestamp>,
    /// Why the result is no answer.
    pub junk: Option<Junk>,
    /// The model that the call would get now.
    pub model: Option<&'a Model>,
    /// The definition that its `agentType` names now.
    pub definition: Option<&'a AgentType>,
    /// The call's `reads` option.
    pub reads: Option<&'a [String]>,
    /// The agents that the call waits for now. What they wrote after it had started counts as a change.
    pub writers_that_count: &'a [AgentId],
    /// What was fetched from outside the project before this time is too old.
    pub outside_since: Option<Timestamp>,
}

impl<'a> Candidate<'a> {
    /// For a call that waits for nothing, and whose model and definition are not in question.
    pub fn new(agent: &'a AgentId, activity: Option<&'a Activity>, launch: Range<Timestamp>) -> Self {
        Self {
            agent,
            activity,
            launch,
            checked_at: None,
            junk: None,
            model: None,
            definition: None,
            reads: None,
            writers_that_count: &[],
            outside_since: None,
        }
    }

    /// Changes after this time count.
    fn since(&self) -> Timestamp {
        let started_at = self.activity.and_then(|activity| activity.started_at);
        self.or_when_checked(started_at.unwrap_or(self.launch.start))
    }

    fn is_in_its_launch(&self, time: Timestamp) -> bool {
        (self.launch.start..=self.launch.end).contains(&time)
    }

    fn or_when_checked(&self, time: Timestamp) -> Timestamp {
        self.checked_at.map_or(time, |checked_at| checked_at.max(time))
    }

    fn is_too_old(&self) -> bool {
        let mut steps = self.activity.into_iter().flat_map(|activity| &activity.steps);
        self.outside_since.is_some_and(|limit| steps.any(|step| step.act == Act::AskedOutside && step.from < limit))
    }
}

impl Project {
    /// The project in `places.working_dir()`. This reads next to nothing.
    pub fn open(places: &Places, exempt: &Exempt) -> Result<Self, BadGlob> {
        let git = Git::around(places.working_dir(), &places.config_dir);
        let top: Option<PathBuf> = git.as_ref().map(|git| git.work_tree.clone());
        let layout = Layout::new(places, top, exempt)?;
        Ok(Self { layout, git, work: Work::default(), walk: OnceLock::new(), removals: Vec::new() })
    }

    pub(crate) fn ignoring_every_change(&self) -> Self {
        let mut layout = self.layout.clone();
        layout.ignores_everything = true;
        Self { layout, git: self.git.clone(), work: self.work.clone(), walk: OnceLock::new(), removals: Vec::new() }
    }

    /// Notes what one of the workflow's agents did, in place of what was noted for it before. Add every agent of the
    /// run, or its writes are taken for the user's.
    pub fn add_agent(&mut self, agent: AgentId, activity: Arc<Activity>) {
        self.work.add(agent, activity, &self.layout);
    }

    /// Goes through the project's files now, and forgets any earlier time that it did.
    pub fn walk_now(&mut self) {
        self.walk = OnceLock::new();
        self.walk();
    }

    /// Whether a result is still good.
    pub fn judge(&self, candidate: &Candidate<'_>) -> Verdict {
        let declared = candidate.reads.and_then(|reads| self.layout.declared(reads));
        let mut facts = Facts {
            other_agent: agent::other_model(candidate).or_else(|| self.other_definition(candidate)),
            lost_output: self.lost_output(candidate).or_else(|| self.overwritten_output(candidate)),
            changed_input: self.changed_read(candidate).or_else(|| self.changed_among(candidate, declared.as_ref()?)),
            reach: candidate.activity.map_or(Reach::Anything, Reach::of),
            declares_reads: declared.is_some(),
            ..candidate.facts_without_files()
        };
        if facts.may_have_read_anything() && !self.layout.ignores_everything {
            facts.other_change = self.any_change(candidate);
        }
        rule::decide(facts)
    }

    fn walk(&self) -> &Walk {
        self.walk.get_or_init(|| Walk::of_project(&self.layout, self.git.as_ref(), &self.work))
    }
}

impl Candidate<'_> {
    /// The verdict where the project is not on this machine, and its files are taken as unchanged.
    pub fn judge_without_files(&self) -> Verdict {
        rule::decide(Facts { other_agent: agent::other_model(self), ..self.facts_without_files() })
    }

    fn facts_without_files(&self) -> Facts {
        Facts { junk: self.junk, is_too_old: self.is_too_old(), ..Facts::default() }
    }
}
