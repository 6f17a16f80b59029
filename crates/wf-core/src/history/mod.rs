//! The trace of each past launch of a run, and the prediction of the next.
//!
//! | File | Job |
//! |---|---|
//! | `recorded` | A launch's outcomes and finishing order, as its files tell them |
//! | `replay` | Running a script against that |
//! | `races` | Other orders to try where the files leave a race undecided |
//! | `verify` | Whether the replay did what the client did |
//! | `releases` | Which releases fit a launch whose client no file names |
//! | `children` | Whether a replay lacks a child's file |
//! | `settle` | Where launches end, when only a replay can tell |
//! | `drafts` | A script's earlier texts, from the conversation's edits to its file |
//! | `rebuild` | The calls of a launch whose script is gone |
//! | `continuation` | What a launch was served, where a later launch's keys prove it |
//! | `look_back` | The earlier launches that are worth a replay |
//! | `resume` | The inputs of the next launch, and what it will do |
//! | `stand_ins` | Guesses at what its live calls will answer |

mod children;
mod continuation;
mod drafts;
mod look_back;
mod races;
mod rebuild;
mod recorded;
mod releases;
mod replay;
mod resume;
mod settle;
mod stand_ins;
mod verify;

use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

pub use continuation::Continuation;
pub use look_back::LookBack;
pub use recorded::{Recorded, RecordedCall};
pub use replay::Replay;
pub use resume::{Changes, Resume, ResumeRefusal};
pub use stand_ins::StandIns;
pub use verify::Mismatch;

use crate::engine::{Engine, KnownCalls, WorkflowFiles};
use crate::files::edits::FileEvent;
use crate::{ClientVersion, Json, Launch, LaunchNumber, Limits, Overruns, Rules, Run, Script};

/// Each replay that is under way holds all its results in memory.
const MOST_AT_ONCE: usize = 3;

/// How scripts are run, and what is known of a run beyond its files.
#[derive(Clone, Debug, Default)]
pub struct Settings {
    /// When wfx gives up on a script.
    pub limits: Limits,
    /// `budget.total`, which no file records.
    pub budget: Option<u64>,
    /// Whether traces say which calls each call waited for.
    pub track_waits: bool,
    /// The trace of a [`Continuation`] may be cut from the last launch's. It then has the right calls, results and
    /// waits, but no times, logs or ending.
    pub only_calls_matter: bool,
    /// Tried for a launch whose script no file holds.
    pub likely_script: Option<Script>,
    /// Tried for a launch whose args no file holds.
    pub likely_args: Option<Json>,
    /// Tried first for a launch whose client no file names.
    pub likely_client: Option<ClientVersion>,
    /// What decides the models of the next launch.
    pub models: crate::models::ModelEnvironment,
}

/// Everything that a launch's keys depend on, besides the agents' answers.
#[derive(Clone, Debug)]
pub struct Inputs {
    /// The script.
    pub script: Script,
    /// As sent to the client.
    pub args: Option<Json>,
    /// The release whose rules apply.
    pub client: ClientVersion,
}

/// Replays each launch when it is first asked for.
pub struct History<'r> {
    /// The run.
    pub run: &'r Run,
    /// How its scripts are run.
    pub settings: Settings,
    workflows: WorkflowFiles,
    overruns: Overruns,
    known_calls: KnownCalls,
    past: Vec<OnceLock<Replay>>,
    /// Kept apart, since earlier launches can be cut from it while a rebuild of the last launch asks for them.
    last_by_script: OnceLock<Option<Replay>>,
    /// By the first launch that used the file.
    edits: Vec<OnceLock<Vec<FileEvent>>>,
}

impl<'r> History<'r> {
    /// This replays nothing yet.
    pub fn new(run: &'r Run, settings: Settings) -> Self {
        let past = run.launches.iter().map(|_| OnceLock::new()).collect();
        let edits = run.launches.iter().map(|_| OnceLock::new()).collect();
        Self {
            run,
            settings,
            workflows: WorkflowFiles(run.places.clone()),
            overruns: Overruns::default(),
            known_calls: KnownCalls::default(),
            past,
            last_by_script: OnceLock::new(),
            edits,
        }
    }

    /// What a launch did: replayed if a script reproduces it, otherwise rebuilt from its transcripts.
    pub fn launch(&self, number: LaunchNumber) -> &Replay {
        let launch = &self.run.launches[number.offset()];
        let known = &self.past[number.offset()];
        if number != self.run.last_launch().number {
            return known.get_or_init(|| self.cut_from_last(launch).unwrap_or_else(|| self.recover(launch)));
        }
        let rebuilt = || known.get_or_init(|| rebuild::rebuild(self, launch, self.last_by_script().cloned()));
        self.reproduced_last().unwrap_or_else(rebuilt)
    }

    /// The last launch, if a script reproduces its keys. This asks nothing of the other launches.
    fn reproduced_last(&self) -> Option<&Replay> {
        self.last_by_script().filter(|replay| replay.mismatch.as_ref().is_none_or(Mismatch::keys_agree))
    }

    fn last_by_script(&self) -> Option<&Replay> {
        self.last_by_script.get_or_init(|| self.replay(self.run.last_launch(), &Changes::default()).ok()).as_ref()
    }

    /// Replays these launches side by side, so that [`Self::launch`] finds them done.
    pub fn replay_ahead(&self, launches: &[LaunchNumber]) {
        // Not on a pool: a thread that waits for a launch must not be one that its replay needs.
        let next = AtomicUsize::new(0);
        let work = || {
            while let Some(number) = launches.get(next.fetch_add(1, Ordering::Relaxed)) {
                self.launch(*number);
            }
        };
        let threads = thread::available_parallelism().map_or(1, usize::from).min(MOST_AT_ONCE).min(launches.len());
        thread::scope(|scope| {
            if self.is_large() {
                for _ in 1..threads {
                    scope.spawn(work);
                }
            }
            work();
        });
    }

    /// Whether a replay takes so long that it is worth a thread.
    pub fn is_large(&self) -> bool {
        self.run.journal.rows.len() > 200
    }

    /// What the last launch did.
    pub fn last(&self) -> &Replay {
        self.launch(self.run.last_launch().number)
    }

    /// An engine with these settings, which finds the run's child workflows.
    pub fn engine(&self, client: ClientVersion) -> Engine<'_> {
        let Settings { limits, budget, track_waits, .. } = self.settings;
        Engine {
            limits,
            budget,
            track_waits,
            overruns: Some(&self.overruns),
            known_calls: Some(&self.known_calls),
            workflows: &self.workflows,
            ..Engine::new(Rules::of(client))
        }
    }

    fn recover(&self, launch: &Launch) -> Replay {
        match self.replay(launch, &Changes::default()) {
            Ok(replay) if replay.mismatch.as_ref().is_none_or(Mismatch::keys_agree) => replay,
            failed => rebuild::rebuild(self, launch, failed.ok()),
        }
    }

    /// Texts that a launch's script may have had, the likeliest first. Its keys decide.
    fn possible_scripts(&self, launch: &Launch) -> Vec<Script> {
        if let Some(script) = &launch.script {
            return vec![script.clone()];
        }
        let mut neighbours: Vec<&Launch> = self.run.launches.iter().collect();
        neighbours.sort_by_key(|other| other.number.offset().abs_diff(launch.number.offset()));
        let launched = neighbours.iter().filter_map(|other| other.script.clone());
        let mut scripts: Vec<Script> = Vec::new();
        for script in launched.chain(self.run.script_on_disk(launch)).chain(self.settings.likely_script.clone()) {
            scripts.extend((!scripts.contains(&script)).then_some(script));
        }
        scripts
    }
}
