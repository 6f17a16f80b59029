//! What one launch of a script does: its calls, their keys and their outcomes.

use std::ops::Index;
use std::sync::Arc;

use fixedbitset::FixedBitSet;
use serde::Serialize;

use crate::key::{FanOutKind, Link};
use crate::script::Refusal;
use crate::{Abort, AgentId, CallIndex, Identity, Json, Key, Millis, Options, Rules, Script};

/// What one launch of a script does.
#[derive(Clone, Debug)]
pub struct Trace {
    /// Those that it ran under.
    pub rules: Rules,
    /// In the order made.
    pub calls: Vec<Call>,
    /// The top level, then each fan-out's lanes as they were opened.
    pub lanes: Vec<Lane>,
    /// In the order begun.
    pub fan_outs: Vec<FanOut>,
    /// In the order they happened, which times alone do not give.
    pub steps: Vec<Step>,
    /// The launched script, then each child as it was loaded.
    pub scripts: Vec<Script>,
    /// What the script and the client logged.
    pub logs: Vec<String>,
    /// Errors that the script never saw.
    pub swallowed: Vec<Swallowed>,
    /// How the script ended.
    pub ending: Ending,
    /// When it ended, a timer or a result was still to come.
    pub had_more_due: bool,
    /// On the launch's clock.
    pub ended_at: Millis,
    /// The miss after which nothing more is served from the journal.
    pub reuse_ended: Option<CallIndex>,
    /// The script was given at least one guessed result.
    pub had_stand_ins: bool,
    pub used_timers: bool,
    /// Where the script first read `budget.spent()` or `budget.remaining()`.
    pub read_budget: Option<Site>,
}

/// One `agent()`.
#[derive(Clone, Debug)]
pub struct Call {
    /// Its place in the order made.
    pub index: CallIndex,
    /// The script's, or else the start of the prompt.
    pub label: Arc<str>,
    /// The phase that it was made in.
    pub phase: Option<Arc<str>>,
    /// As it is hashed.
    pub prompt: Arc<str>,
    /// Those that are part of the key.
    pub options: Options,
    /// What its key is hashed from.
    pub prev: Link,
    /// What the journal files its result under.
    pub key: Key,
    /// The lane that made it.
    pub lane: LaneId,
    /// The line that made it.
    pub site: Option<Site>,
    /// The files that the script says it reads, as patterns. The client ignores this option, so it is not in the key.
    pub reads: Option<Arc<[String]>>,
    /// Every call whose end this one waited for, directly or not. Only if the engine was asked to track that.
    pub waits_for: Option<Arc<CallSet>>,
    /// Whether it is cached, live or held back.
    pub state: CallState,
    /// What the script got.
    pub outcome: Outcome,
    /// The attempt that gave the outcome. For a stand-in, the attempt whose result was borrowed.
    pub agent: Option<AgentId>,
    /// How sure it is that the launch made it.
    pub basis: Basis,
    /// When the script called `agent()`, on the launch's clock.
    pub made_at: Millis,
    /// When a live call got a slot.
    pub started_at: Option<Millis>,
    /// When the script got its outcome.
    pub ended_at: Option<Millis>,
    /// How many tasks the launch had run when it made this call.
    pub task: usize,
}

/// What the client does with a call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CallState {
    /// The journal serves its result.
    Cached,
    /// It missed, and the client lets it run.
    Live(MissReason),
    /// It missed, but the launch ended while it waited for cached results to be delivered, so it never ran.
    HeldBack(MissReason),
}

/// How many of a trace's calls are in each [`CallState`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct CallCounts {
    /// Served by the journal.
    pub cached: usize,
    /// Let run.
    pub live: usize,
    /// Neither served nor let run.
    pub held_back: usize,
}

/// Something that moved a chain of keys, or ended a live call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    /// The script called `agent()`.
    Made(CallIndex),
    /// A live call ended.
    Ended(CallIndex),
    /// The call's result took the place of an earlier result or failure.
    Replaced(CallIndex),
    /// An offset into [`Trace::fan_outs`].
    Forked(usize),
    /// Every lane of that fan-out had ended.
    Joined(usize),
}

/// How a call came to be known.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Basis {
    /// The script made it, from known inputs.
    Script,
    /// The script made it after being given a stand-in result.
    Projected,
    /// Rebuilt from a transcript, and its prompt, options and place reproduce its key.
    Proven,
    /// Rebuilt from a transcript without reproducing its key where it stands: its prompt, options or place is a guess.
    Inferred,
}

/// Why the journal did not serve a call.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum MissReason {
    /// The journal has no row with its key.
    UnknownKey,
    /// Its last attempt failed.
    Failed,
    /// It was started and never ended.
    InFlight,
    /// It had ended, but a later attempt started and never ended.
    Voided,
    /// Its result was made after a failure, so the client does not trust it.
    FollowsFailure,
    /// It has a good result, but an earlier miss ended reuse.
    ReuseEnded,
}

/// How a call ended.
#[derive(Clone, Debug, PartialEq)]
pub enum Outcome {
    /// The script got this value.
    Result(Json),
    /// The script got `null`: an API error, or the user skipped the call.
    Null {
        /// What went wrong.
        error: String,
    },
    /// `agent()` threw.
    Threw(Thrown),
    /// The launch ended first.
    Unsettled,
}

/// An error that the client throws into a script.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Thrown {
    /// Such as `TypeError`.
    pub name: String,
    /// Its text.
    pub message: String,
}

/// How a launch ended.
#[derive(Clone, Debug, PartialEq)]
pub enum Ending {
    /// `None` for `undefined`.
    Returned(Option<Json>),
    /// The script threw.
    Threw {
        /// As `String(error)` gives it.
        error: String,
        /// Where it was made.
        site: Option<Site>,
    },
    /// It waits for something that never happens, as a stopped run does.
    Stalled,
    /// The client would not launch it.
    Refused(Refusal),
    /// wfx gave up on it.
    Aborted(Abort),
    /// The calls were rebuilt from the run's files, so how the script ended is not known.
    Unknown,
}

/// An error of the script's that only made a lane `null`, or ended a timer's callback.
#[derive(Clone, Debug)]
pub struct Swallowed {
    /// The lane that it was thrown in.
    pub lane: LaneId,
    /// As `String(error)` gives it.
    pub error: String,
    /// Where it was made.
    pub site: Option<Site>,
}

/// A line of one of [`Trace::scripts`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Site {
    /// An offset into [`Trace::scripts`].
    pub script: usize,
    /// From 1.
    pub line: u32,
}

/// An offset into [`Trace::lanes`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct LaneId(pub usize);

/// The script's top level, or one item of a fan-out. Traces of flat-chain clients have lanes too; only their keys ignore them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lane {
    /// The script's top level.
    Root,
    /// `fan_out` is an offset into [`Trace::fan_outs`].
    InFanOut {
        /// Its fan-out.
        fan_out: usize,
        /// Its place among that fan-out's items, from 0.
        position: usize,
    },
}

/// One `parallel()` or `pipeline()`.
#[derive(Clone, Debug)]
pub struct FanOut {
    /// Which of the two.
    pub kind: FanOutKind,
    /// The lane that called it.
    pub parent: LaneId,
    /// The line that called it.
    pub site: Option<Site>,
    /// One for each item. None until it has started.
    pub lanes: Vec<LaneId>,
    /// On the launch's clock.
    pub started_at: Millis,
    /// When its last lane had ended.
    pub ended_at: Option<Millis>,
}

/// Calls of one trace.
#[derive(Clone, Debug, Default)]
pub struct CallSet(pub(crate) FixedBitSet);

impl CallSet {
    /// Whether the call is one of them.
    pub fn contains(&self, call: CallIndex) -> bool {
        self.0.contains(call.offset())
    }

    /// In the order made.
    pub fn iter(&self) -> impl Iterator<Item = CallIndex> + '_ {
        self.0.ones().map(CallIndex::at)
    }

    /// Adds one.
    pub fn insert(&mut self, call: CallIndex) {
        self.0.grow_and_insert(call.offset());
    }

    /// Adds those of `other`.
    pub(crate) fn add_all(&mut self, other: &Self) {
        self.0.union_with(&other.0);
    }

    /// Whether `other` has them all.
    pub fn is_subset(&self, other: &Self) -> bool {
        self.0.is_subset(&other.0)
    }
}

impl Call {
    /// The journal serves its result.
    pub fn is_cached(&self) -> bool {
        self.state == CallState::Cached
    }

    /// It missed, and the client lets it run.
    pub fn is_live(&self) -> bool {
        matches!(self.state, CallState::Live(_))
    }

    /// It missed, and the launch ended before the client let it run.
    pub fn is_held_back(&self) -> bool {
        matches!(self.state, CallState::HeldBack(_))
    }

    /// Why the journal did not serve it. `None` if it is cached.
    pub fn miss(&self) -> Option<MissReason> {
        match self.state {
            CallState::Cached => None,
            CallState::Live(reason) | CallState::HeldBack(reason) => Some(reason),
        }
    }

    /// It was still waiting for a slot when the launch ended.
    pub fn never_started(&self) -> bool {
        self.outcome == Outcome::Unsettled && self.agent.is_none()
    }

    /// It threw before it had an agent, as for a bad schema or an unknown agent type.
    pub fn could_not_start(&self) -> bool {
        matches!(self.outcome, Outcome::Threw(_)) && self.agent.is_none()
    }

    /// This hashes the whole prompt.
    pub fn identity(&self) -> Identity {
        Identity::new(&self.prompt, &self.options)
    }

    /// The key, unless it rests on a guess.
    pub fn known_key(&self) -> Option<Key> {
        (self.basis != Basis::Projected || self.is_cached()).then_some(self.key)
    }

    /// The label that the client gives a call that names none.
    pub fn default_label(prompt: &str) -> Arc<str> {
        let mut units = 0;
        let cut = prompt.find(|c: char| {
            units += c.len_utf16();
            units > 60
        });
        Self::tidy_label(&prompt[..cut.unwrap_or(prompt.len())])
    }

    pub(crate) fn tidy_label(text: &str) -> Arc<str> {
        if text.contains(char::is_whitespace) {
            text.split_whitespace().collect::<Vec<_>>().join(" ").into()
        } else {
            text.into()
        }
    }
}

impl Outcome {
    /// The value, if there is one.
    pub fn result(&self) -> Option<&Json> {
        match self {
            Self::Result(result) => Some(result),
            _ => None,
        }
    }
}

impl Thrown {
    /// A plain `Error`.
    pub fn error(message: impl Into<String>) -> Self {
        Self { name: "Error".into(), message: message.into() }
    }
}

impl Trace {
    /// A trace with no calls yet.
    pub fn empty(rules: Rules, ending: Ending) -> Self {
        Self {
            rules,
            calls: Vec::new(),
            lanes: vec![Lane::Root],
            fan_outs: Vec::new(),
            steps: Vec::new(),
            scripts: Vec::new(),
            logs: Vec::new(),
            swallowed: Vec::new(),
            ending,
            had_more_due: false,
            ended_at: Millis(0),
            reuse_ended: None,
            had_stand_ins: false,
            used_timers: false,
            read_budget: None,
        }
    }

    /// How many calls are cached, live and held back.
    pub fn counts(&self) -> CallCounts {
        let mut counts = CallCounts::default();
        for call in &self.calls {
            match call.state {
                CallState::Cached => counts.cached += 1,
                CallState::Live(_) => counts.live += 1,
                CallState::HeldBack(_) => counts.held_back += 1,
            }
        }
        counts
    }

    /// In the order made.
    pub fn live_calls(&self) -> impl Iterator<Item = &Call> {
        self.calls.iter().filter(|call| call.is_live())
    }

    /// In the order made.
    pub fn cached_calls(&self) -> impl Iterator<Item = &Call> {
        self.calls.iter().filter(|call| call.is_cached())
    }

    /// It waits for a promise that nothing will settle. A launch that was stopped stalls too, but on a call or a timer.
    pub fn waits_forever(&self) -> bool {
        self.ending == Ending::Stalled && !self.had_more_due && self.live_calls().all(|call| call.ended_at.is_some())
    }

    /// The first live call.
    pub fn first_miss(&self) -> Option<&Call> {
        self.live_calls().next()
    }

    /// Each fan-out, as an offset into [`Self::fan_outs`], and the position in it that lead to a lane, outermost first.
    pub fn path_to(&self, mut lane: LaneId) -> Vec<(usize, usize)> {
        let mut path = Vec::new();
        while let Lane::InFanOut { fan_out, position } = self.lanes[lane.0] {
            path.push((fan_out, position));
            lane = self.fan_outs[fan_out].parent;
        }
        path.reverse();
        path
    }

    /// The positions alone.
    pub fn lane_path(&self, lane: LaneId) -> Vec<usize> {
        self.path_to(lane).into_iter().map(|(_, position)| position).collect()
    }

    /// Such as `workflow.js:9`.
    pub fn place_of(&self, site: Site) -> String {
        format!("{}:{}", self.scripts[site.script].file_name(), site.line)
    }
}

impl Index<CallIndex> for Trace {
    type Output = Call;

    fn index(&self, index: CallIndex) -> &Call {
        &self.calls[index.offset()]
    }
}
