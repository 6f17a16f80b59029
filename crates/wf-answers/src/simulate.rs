//! How long a launch would take with more or fewer agents at once.

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use rayon::prelude::*;
use serde::Serialize;
use wf_core::files::RunSelector;
use wf_core::history::Replay;
use wf_core::simulation::{Barrier, Reuse, Simulation, Simulator, Slots, Step, Wait};
use wf_core::trace::Ending;
use wf_core::{CallIndex, Launch, LaunchNumber, Millis, Trace};

use crate::{Caveat, Caveats, NextLaunch, Result, RunTitle, Unverified, Wfx, predict, words};

/// The highest limit that the client takes.
pub const MOST_SLOTS: Slots = Slots::new(256).unwrap();

/// A simulation at the recorded concurrency is trusted if it is this close: a share of the wall time, or a moment.
const TOLERANCE_PERCENT: u64 = 5;
const TOLERANCE: Millis = Millis(1_000);

/// Which launch to simulate, and how.
#[derive(Clone, Debug, Default)]
pub struct SimulateQuestion {
    /// The run, and perhaps one of its launches.
    pub run: RunSelector,
    /// The limits to try beside the recorded one.
    pub concurrency: Vec<Slots>,
    /// Whether to run the cached calls too, each as long as when it ran.
    pub without_cache: bool,
    /// The launch's script, if the run's files no longer hold it.
    pub script: Option<PathBuf>,
}

/// A launch's times at several limits on concurrency.
#[derive(Clone, Debug, Serialize)]
pub struct Simulated {
    /// The run.
    #[serde(flatten)]
    pub run: RunTitle,
    /// The launch.
    pub launch: LaunchNumber,
    /// What really happened.
    pub recorded: RecordedTimes,
    /// The most that the script runs at once with the highest limit that the client takes.
    pub useful_concurrency: usize,
    /// The time with that many.
    pub shortest_wall_ms: Millis,
    /// What a higher limit would do.
    #[serde(skip)]
    pub gain: Gain,
    /// From the fewest slots to the most.
    pub simulations: Vec<Scenario>,
    /// What limits the answer.
    #[serde(flatten)]
    pub caveats: Caveats,
}

/// What a higher limit on concurrency would do for a launch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Gain {
    /// It ran no agent.
    NothingRan {
        /// Whether it had calls, all cached.
        had_calls: bool,
    },
    /// The cached calls were run too, so there is no recorded time to compare with.
    NotCompared,
    /// It would be faster.
    Faster {
        /// Whether its release lets the user set the limit.
        can_be_set: bool,
    },
    /// No call waited for a slot, so its limit is not known.
    LimitUnknown,
    /// It would be no faster.
    NoFaster,
}

/// A launch as it really ran.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct RecordedTimes {
    /// How long it took.
    pub wall_ms: Millis,
    /// How many agents it ran at once.
    pub concurrency: Slots,
    /// No call was seen to wait for a slot.
    pub concurrency_is_lower_bound: bool,
    /// Its script returned or threw.
    pub ran_to_its_end: bool,
}

/// The launch at one limit.
#[derive(Clone, Debug, Serialize)]
pub struct Scenario {
    /// The limit.
    pub concurrency: Slots,
    /// From start to end.
    pub wall_ms: Millis,
    /// How long calls waited for a slot, added up.
    pub queued_ms: Millis,
    /// How long they ran, added up.
    pub busy_ms: Millis,
    /// The share of the slots' time that was used.
    pub slot_use: f64,
    /// The most that ran at once.
    pub peak: usize,
    /// How many ran.
    pub live_calls: usize,
    /// Those whose prompt the finishing order changed.
    pub reworded_calls: usize,
    /// Those with no recorded time.
    pub guessed_calls: usize,
    /// Recorded calls that it does not make.
    pub unmade_calls: usize,
    /// The calls that decide the wall time.
    pub critical_path: Vec<PathStep>,
    /// Each `parallel()` at which branches waited.
    pub barriers: Vec<BarrierRow>,
}

/// One call on the critical path.
#[derive(Clone, Debug, Serialize)]
pub struct PathStep {
    /// The call.
    pub index: CallIndex,
    /// Its label.
    pub label: Arc<str>,
    /// What held it up.
    pub waited_for: Wait,
    /// Time on a timer before it.
    pub pause_ms: Millis,
    /// When it got a slot.
    pub started_ms: Millis,
    /// How long it ran.
    pub duration_ms: Millis,
}

/// One `parallel()` whose finished branches waited for the slowest.
#[derive(Clone, Debug, Serialize)]
pub struct BarrierRow {
    /// Such as `workflow.js:4`.
    pub place: Option<String>,
    /// How many it had.
    pub branches: usize,
    /// When it let the script go on.
    pub opened_ms: Millis,
    /// The label of the call that ended last.
    pub slowest: Arc<str>,
    /// How long the other branches waited, added up.
    pub waited_ms: Millis,
    /// The wall time that this cost.
    pub lost_ms: Millis,
}

/// What limits a simulation.
#[derive(Clone, Debug, PartialEq)]
#[expect(missing_docs, reason = "each variant's sentence, below, says what it is")]
pub enum SimulationCaveat {
    Unfinished,
    ScriptGone,
    Reworded { calls: usize },
    Guessed { calls: usize },
    Unmade { calls: usize },
    ThrowsInOtherOrder,
}

impl Wfx {
    /// Runs a launch's script on a virtual clock, with each call as long as it was.
    pub fn simulate(&self, question: &SimulateQuestion) -> Result<Simulated> {
        let run = self.open(&question.run)?;
        let launch = Self::launch_that_ran(&run, question.run.launch)?;
        let changes = NextLaunch { script: question.script.clone(), ..NextLaunch::default() }.read()?;
        let history = self.history(&run, &changes);
        let reuse = if question.without_cache { Reuse::Nothing } else { Reuse::AsRecorded };
        let simulator = Simulator::new(&history, launch, reuse)?;
        let recorded = RecordedTimes {
            wall_ms: simulator.measured.timeline.wall,
            concurrency: simulator.measured.concurrency.slots(),
            concurrency_is_lower_bound: simulator.measured.concurrency.is_lower_bound(),
            ran_to_its_end: launch.ran_to_its_end(),
        };

        let mut limits = question.concurrency.clone();
        limits.push(recorded.concurrency);
        limits.sort();
        limits.dedup();
        let widest = simulator.run(MOST_SLOTS);
        let simulate = |&slots: &Slots| {
            if slots.get() >= widest.timeline.peak() && widest.timeline.queued() == Millis(0) {
                widest.with_spare_slots(slots)
            } else {
                simulator.run(slots)
            }
        };
        let simulations: Vec<Simulation> = limits.par_iter().map(simulate).collect();
        simulations.iter().chain([&widest]).try_for_each(|simulation| predict::ensure_it_ran(&simulation.trace))?;
        let as_recorded = simulations[limits.partition_point(|slots| *slots < recorded.concurrency)].timeline.wall;

        let gain = if widest.trace.first_miss().is_none() {
            Gain::NothingRan { had_calls: !widest.trace.calls.is_empty() }
        } else if question.without_cache {
            Gain::NotCompared
        } else if recorded.concurrency_is_lower_bound {
            Gain::LimitUnknown
        } else if widest.timeline.wall < as_recorded {
            Gain::Faster { can_be_set: widest.trace.rules.concurrency_variable }
        } else {
            Gain::NoFaster
        };
        let replay = history.launch(launch.number);
        let mut caveats = Caveats::of_launch(launch, replay);
        if !matches!(gain, Gain::NothingRan { .. } | Gain::NotCompared) && !is_close(recorded.wall_ms, as_recorded) {
            caveats
                .unverified
                .get_or_insert(Unverified::WallTime { recorded: recorded.wall_ms, simulated: as_recorded });
        }
        caveats.notes.extend(SimulationCaveat::all(launch, replay, &simulations).into_iter().map(Caveat::Simulation));
        Ok(Simulated {
            run: RunTitle::of(&run),
            launch: launch.number,
            recorded,
            useful_concurrency: widest.timeline.peak(),
            shortest_wall_ms: widest.timeline.wall,
            gain,
            simulations: simulations.iter().map(Scenario::of).collect(),
            caveats: caveats.close(&run),
        })
    }
}

fn is_close(recorded: Millis, simulated: Millis) -> bool {
    recorded.0.abs_diff(simulated.0) <= TOLERANCE.0.max(recorded.0 / 100 * TOLERANCE_PERCENT)
}

impl Scenario {
    fn of(simulation: &Simulation) -> Self {
        let Simulation { trace, timeline, .. } = simulation;
        let step = |Step { call, span, waited_for, pause }| PathStep {
            index: call,
            label: trace[call].label.clone(),
            waited_for,
            pause_ms: pause,
            started_ms: span.started,
            duration_ms: span.duration(),
        };
        let barrier = |Barrier { site, branches, opened_at, slowest, waited, lost }| BarrierRow {
            place: site.map(|site| trace.place_of(site)),
            branches,
            opened_ms: opened_at,
            slowest: trace[slowest].label.clone(),
            waited_ms: waited,
            lost_ms: lost,
        };
        Self {
            concurrency: simulation.slots,
            wall_ms: timeline.wall,
            queued_ms: timeline.queued(),
            busy_ms: timeline.busy(),
            slot_use: simulation.slot_use(),
            peak: timeline.peak(),
            live_calls: timeline.spans().count(),
            reworded_calls: simulation.reworded,
            guessed_calls: simulation.guessed,
            unmade_calls: simulation.unmade,
            critical_path: simulation.critical_path().into_iter().map(step).collect(),
            barriers: simulation.barriers().into_iter().map(barrier).collect(),
        }
    }
}

impl SimulationCaveat {
    fn all(launch: &Launch, replay: &Replay, simulations: &[Simulation]) -> Vec<Self> {
        let most = |count: fn(&Simulation) -> usize| simulations.iter().map(count).max().filter(|most| *most > 0);
        let threw = |trace: &Trace| matches!(trace.ending, Ending::Threw { .. });
        let mut caveats = Vec::new();
        if !launch.ran_to_its_end() {
            caveats.push(Self::Unfinished);
        }
        if replay.script.is_none() {
            caveats.push(Self::ScriptGone);
        }
        caveats.extend(most(|it| it.reworded).map(|calls| Self::Reworded { calls }));
        caveats.extend(most(|it| it.guessed).map(|calls| Self::Guessed { calls }));
        caveats.extend(most(|it| it.unmade).map(|calls| Self::Unmade { calls }));
        if replay.script.is_some() && !threw(&replay.trace) && simulations.iter().any(|it| threw(&it.trace)) {
            caveats.push(Self::ThrowsInOtherOrder);
        }
        caveats
    }
}

impl fmt::Display for SimulationCaveat {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let count = |calls: &usize| words::count(*calls, "call");
        match self {
            Self::Unfinished => {
                f.write_str("the launch did not finish, so these are the times to get as far as it got")
            }
            Self::ScriptGone => f.write_str("the launch's script is gone, so a later one gives the order of its calls"),
            Self::Reworded { calls } => {
                write!(
                    f,
                    "the finishing order changes the prompts of up to {}; each keeps its recorded time",
                    count(calls)
                )
            }
            Self::Guessed { calls } => {
                write!(f, "the median time stands in for up to {} with none recorded", count(calls))
            }
            Self::Unmade { calls } => write!(f, "a simulation leaves out up to {} of those recorded", count(calls)),
            Self::ThrowsInOtherOrder => {
                f.write_str("in another order the script throws on the recorded results, which cuts that time short")
            }
        }
    }
}
