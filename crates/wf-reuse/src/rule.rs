//! When a result is still good. It is a build cache's rule: the same action, the same inputs, the outputs in place.
//!
//! The caller has matched the prompt and the keyed options. Then the first row that applies decides:
//!
//! | # | If | And the agent | The result is |
//! |---|---|---|---|
//! | 1 | The result is junk | | stale |
//! | 2 | The model or the agent's definition is another | | stale |
//! | 3 | One of its outputs is not in place | | stale |
//! | 4 | What it fetched from outside is too old | | stale |
//! | 5 | A file that it read, or is declared to read, changed | | stale |
//! | 6 | Nothing else changed | | good |
//! | 7 | Something else changed | used no tool, or only read and wrote files | good |
//! | 8 | Something else changed | has its reads declared by the script | good |
//! | 9 | Something else changed | also ran read-only commands | good if they give the same again |
//! | 10 | Something else changed | ran any other program, or left no whole transcript | stale |
//!
//! A *change* is what the user or anything else did to the project since the agent ran, and what calls that it waits
//! for have written since. What its siblings write is none. Nor is an edit to the workflow's script, args or settings,
//! or to a file that the user said to ignore. [`Project`](crate::Project) finds these facts.

use wf_core::Junk;
use wf_core::files::transcript::{Act, Activity, Look};

use crate::Reason;

/// What the table asks about one result.
#[derive(Clone, Debug, Default)]
pub struct Facts {
    /// Why the result is no answer.
    pub junk: Option<Junk>,
    /// How its model or its agent's definition differs now.
    pub other_agent: Option<Reason>,
    /// An output that is not in place.
    pub lost_output: Option<Reason>,
    /// It fetched something from outside the project, longer ago than is allowed.
    pub is_too_old: bool,
    /// A change to a file that it read, or is declared to read.
    pub changed_input: Option<Reason>,
    /// Any other change. It is only looked at if [`Self::may_have_read_anything`].
    pub other_change: Option<Reason>,
    /// How much its transcript tells of what it read.
    pub reach: Reach,
    /// The script gave the call a `reads` option.
    pub declares_reads: bool,
}

/// How much a transcript tells of what its agent read.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Reach {
    /// Every file is named.
    NamedFiles,
    /// It also ran these read-only commands.
    Looks(Vec<Look>),
    /// It ran a program, or the transcript is missing or damaged.
    #[default]
    Anything,
}

/// Whether a result may be served.
#[derive(Clone, Debug, PartialEq)]
pub enum Verdict {
    /// It may.
    Good,
    /// It may if each of these gives what it gave before. Whoever cannot ask takes it as stale.
    GoodIfSame {
        /// In the order made.
        looks: Vec<Look>,
        /// What changed.
        reason: Reason,
    },
    /// It must be run again.
    Stale(Reason),
}

/// The table.
pub fn decide(facts: Facts) -> Verdict {
    let may_have_seen_it = facts.may_have_read_anything();
    let junk = facts.junk.map(|junk| Reason::Junk { junk });
    let too_old = facts.is_too_old.then_some(Reason::TooOld);
    if let Some(reason) = junk.or(facts.other_agent).or(facts.lost_output).or(too_old).or(facts.changed_input) {
        return Verdict::Stale(reason);
    }
    match (facts.other_change, facts.reach) {
        (None, _) => Verdict::Good,
        (Some(_), _) if !may_have_seen_it => Verdict::Good,
        (Some(reason), Reach::Looks(looks)) => Verdict::GoodIfSame { looks, reason },
        (Some(reason), _) => Verdict::Stale(reason),
    }
}

impl Facts {
    /// Whether a change to any file at all can matter. If not, nobody needs to go through the project.
    pub fn may_have_read_anything(&self) -> bool {
        self.reach != Reach::NamedFiles && !self.declares_reads
    }
}

impl Reach {
    /// Of an agent whose transcript could be read.
    pub fn of(activity: &Activity) -> Self {
        if activity.has_gaps || activity.was_served {
            return Self::Anything;
        }
        let mut looks = Vec::new();
        for step in &activity.steps {
            match &step.act {
                Act::Ran => return Self::Anything,
                Act::Looked(look) => looks.push(look.clone()),
                _ => {}
            }
        }
        if looks.is_empty() { Self::NamedFiles } else { Self::Looks(looks) }
    }
}

impl Verdict {
    /// Why the result must be run again, for a caller that cannot repeat commands.
    pub fn into_reason(self) -> Option<Reason> {
        match self {
            Self::Good => None,
            Self::GoodIfSame { reason, .. } | Self::Stale(reason) => Some(reason),
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    /// The table above, row by row.
    fn naive(facts: &Facts) -> Verdict {
        let stale = |reason: &Option<Reason>| reason.clone().map(Verdict::Stale);
        let rows = [
            stale(&facts.junk.map(|junk| Reason::Junk { junk })),
            stale(&facts.other_agent),
            stale(&facts.lost_output),
            facts.is_too_old.then_some(Verdict::Stale(Reason::TooOld)),
            stale(&facts.changed_input),
            facts.other_change.is_none().then_some(Verdict::Good),
            (facts.reach == Reach::NamedFiles).then_some(Verdict::Good),
            facts.declares_reads.then_some(Verdict::Good),
            match (facts.reach.clone(), facts.other_change.clone()) {
                (Reach::Looks(looks), Some(reason)) => Some(Verdict::GoodIfSame { looks, reason }),
                _ => None,
            },
            stale(&facts.other_change),
        ];
        rows.into_iter().flatten().next().expect("some row applies")
    }

    fn rarely<T: Clone + std::fmt::Debug>(value: T) -> impl Strategy<Value = Option<T>> {
        prop::option::weighted(0.15, Just(value))
    }

    proptest! {
        #[test]
        fn the_first_row_that_applies_decides(
            junk in rarely(Junk::ApiError),
            other_agent in rarely(Reason::DefinitionChanged { path: "rev.md".into() }),
            lost_output in rarely(Reason::OutputMissing { path: "out".into() }),
            is_too_old in prop::bool::weighted(0.15),
            changed_input in rarely(Reason::InputChanged { path: "in".into() }),
            other_change in prop::option::of(Just(Reason::CommitChanged)),
            reach in prop::sample::select(vec![Reach::NamedFiles, Reach::Looks(Vec::new()), Reach::Anything]),
            declares_reads: bool,
        ) {
            let facts =
                Facts { junk, other_agent, lost_output, is_too_old, changed_input, other_change, reach, declares_reads };
            prop_assert_eq!(naive(&facts), decide(facts));
        }
    }
}
