//! A run's launches, calls and health.

mod gate;
mod results;
mod without_dead;

use std::sync::Arc;

use jiff::Timestamp;
use serde::Serialize;
use wf_core::files::RunSelector;
use wf_core::files::record::Status;
use wf_core::history::{Changes, Replay};
use wf_core::trace::Ending;
use wf_core::{
    AgentId, Call, CallIndex, ClientVersion, History, Json, Junk, Launch, LaunchNumber, Millis, Outcome, Run, SessionId,
};
use wf_cost::{Cost, Figures, Ledger};

pub use gate::Gate;
pub use results::{PaidResult, Results};
pub use without_dead::{ChangedPart, EffectOfDeaths};

use crate::{CallFate, CallRow, Caveats, Result, RunTitle, Verdict, Wfx, words};

/// A run's launches, and the calls and health of one of them.
#[derive(Clone, Debug, Serialize)]
pub struct Shown {
    /// The run.
    #[serde(flatten)]
    pub run: RunTitle,
    /// Its session.
    pub session_id: Option<SessionId>,
    /// Its folder.
    pub path: String,
    /// A finding if there are problems.
    pub verdict: Verdict,
    /// Oldest first.
    pub launches: Vec<LaunchRow>,
    /// The launch that the rest is about.
    pub launch: LaunchNumber,
    /// How it ended.
    pub status: Status,
    /// What its script returned.
    pub result: Option<Json>,
    /// What that result asks, if the run waits for an answer.
    pub gate: Option<Gate>,
    /// What its script threw.
    pub error: Option<String>,
    /// In the order of each one's first call.
    pub phases: Vec<Arc<str>>,
    /// In the order made.
    pub calls: Vec<ShownCall>,
    /// The calls that gave no real result, although the launch's status does not show it.
    pub problems: Vec<Problem>,
    /// What those calls did to the result. `None` if there are none, or the script did not return.
    pub effect_of_problems: Option<EffectOfDeaths>,
    /// What limits the answer.
    #[serde(flatten)]
    pub caveats: Caveats,
}

/// One launch of a run.
#[derive(Clone, Debug, Serialize)]
pub struct LaunchRow {
    /// Its number.
    pub launch: LaunchNumber,
    /// How it ended.
    pub status: Status,
    /// When it began.
    pub started_at: Option<Timestamp>,
    /// How long it took, while a record still says so.
    pub duration_ms: Option<Millis>,
    /// The release that ran it.
    pub client: Option<ClientVersion>,
    /// Its script's file, as recorded.
    pub script_path: Option<String>,
    /// How many calls the journal served.
    pub cached: Option<usize>,
    /// How many it did not.
    pub live: Option<usize>,
    /// What its agents used.
    pub spent: Cost,
    /// What its cached calls cost when they ran.
    pub saved: Cost,
    /// What the calls that the plugin served cost when they ran.
    pub saved_by_wfx: Cost,
    /// The part of `spent` that went to calls which had finished before.
    pub paid_again: Cost,
}

/// One call of a past launch.
#[derive(Clone, Debug, Serialize)]
pub struct ShownCall {
    /// The call.
    #[serde(flatten)]
    pub call: CallRow,
    /// What became of it.
    #[serde(skip)]
    pub fate: CallFate,
    /// What the script got: `result`, `null`, `threw` or `unsettled`.
    pub outcome: &'static str,
    /// The agent that gave that.
    pub agent_id: Option<AgentId>,
}

/// A call that gave no real result.
#[derive(Clone, Debug, Serialize)]
pub struct Problem {
    /// In what way.
    pub kind: ProblemKind,
    /// The call.
    pub index: CallIndex,
    /// Its label.
    pub label: Arc<str>,
    /// The error, whole.
    pub detail: String,
}

/// How a call came to give no real result.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum ProblemKind {
    /// It failed or never ended, and the script went on.
    Died,
    /// The client saved an error or a limit notice as its result.
    ApiErrorAsResult,
    /// A hook stopped its agent, and the client saved an empty result.
    CutShort,
}

impl Wfx {
    /// A run's launches, and the calls and health of the one that is named, or else the last.
    pub fn show(&self, selector: &RunSelector) -> Result<Shown> {
        let run = self.open(selector)?;
        let launch = run.launch(selector.launch)?;
        let history = self.history(&run, &Changes::default());
        let replay = wf_cost::while_reading(&run, || history.launch(launch.number));
        let ledger = Ledger::of(&history, &self.prices);
        let mut caveats = Caveats::of_launch(launch, replay);
        caveats.note_ledger(&ledger, &self.prices);

        let args_fault = crate::ArgsFault::of_launch(&history, launch);
        if let Some(fault) = args_fault.clone() {
            caveats.note(crate::Caveat::Evidence(crate::EvidenceCaveat::FaultyArgs { launch: launch.number, fault }));
        }

        let mut launches = Vec::new();
        for (launch, books) in run.launches.iter().zip(&ledger.launches) {
            launches.push(LaunchRow::of(&history, launch, books.figures));
        }
        let calls = &replay.trace.calls;
        let mut phases = Vec::new();
        for phase in calls.iter().filter_map(|call| call.phase.as_ref()) {
            if !phases.contains(phase) {
                phases.push(phase.clone());
            }
        }
        let problems: Vec<_> = calls.iter().filter_map(|call| Problem::of(&run, call, launch)).collect();
        let mut effect_of_problems = None;
        if launch.status == Status::Completed && !problems.is_empty() {
            let dead: Vec<_> = problems.iter().map(|problem| problem.index).collect();
            effect_of_problems = Some(match replay.inputs() {
                Some(inputs) if replay.is_verified() => EffectOfDeaths::of(&history, &inputs, &replay.trace, &dead),
                _ => EffectOfDeaths::NotReplayable,
            });
        }
        let (result, error) = ending_of(launch, replay);
        Ok(Shown {
            run: RunTitle::of(&run),
            session_id: run.location.session(),
            path: run.location.folder.to_string_lossy().into_owned(),
            verdict: Verdict::finding_if(!problems.is_empty() || args_fault.is_some()).given(&caveats),
            launches,
            launch: launch.number,
            status: launch.status,
            gate: result.as_ref().and_then(Gate::in_result),
            result,
            error,
            phases,
            calls: calls.iter().map(|call| ShownCall::of(&run, launch, call)).collect(),
            problems,
            effect_of_problems,
            caveats: caveats.close(&run),
        })
    }
}

/// What the script returned or threw. The record is the client's own word; a verified replay stands in once it is gone.
fn ending_of(launch: &Launch, replay: &Replay) -> (Option<Json>, Option<String>) {
    match (&launch.record, &replay.trace.ending) {
        (Some(record), _) => (record.result.clone(), record.error.as_ref().map(|error| error.0.clone())),
        _ if !replay.is_verified() || !launch.ran_to_its_end() => (None, None),
        (None, Ending::Returned(result)) => (result.clone(), None),
        (None, Ending::Threw { error, .. }) => (None, Some(error.clone())),
        (None, _) => (None, None),
    }
}

/// How many calls a launch had cached, and how many live, as far as its files tell.
pub(crate) fn cached_and_live(history: &History<'_>, launch: &Launch) -> (Option<usize>, Option<usize>) {
    // A salvage only prepares results, and the resume after it is served them.
    if launch.status == Status::Salvaged {
        return (Some(0), Some(0));
    }
    if let Some(continuation) = history.continuation(launch) {
        return (Some(continuation.served.len()), Some(continuation.live.len()));
    }
    let replay = history.launch(launch.number);
    let counts = replay.trace.counts();
    match &launch.record {
        Some(record) if !replay.keys_are_proven() => {
            let cached = record.calls.iter().filter(|call| call.cached).count();
            (Some(cached), Some(record.calls.len() - cached))
        }
        _ if !launch.rows_are_known && !launch.may_be_several => (None, None),
        None if launch.is_resume && !replay.keys_are_proven() => (None, Some(counts.live)),
        _ => (Some(counts.cached), Some(counts.live)),
    }
}

impl LaunchRow {
    fn of(history: &History<'_>, launch: &Launch, figures: Figures) -> Self {
        let (cached, live) = cached_and_live(history, launch);
        Self {
            launch: launch.number,
            status: launch.status,
            started_at: launch.started_at,
            duration_ms: launch.record.as_ref().and_then(|record| record.duration_ms),
            client: launch.client,
            script_path: launch.script_path.clone(),
            cached,
            live,
            spent: figures.spent,
            saved: figures.saved,
            saved_by_wfx: figures.saved_by_wfx,
            paid_again: figures.paid_again,
        }
    }
}

impl ShownCall {
    pub(crate) fn of(run: &Run, launch: &Launch, call: &Call) -> Self {
        let outcome = match call.outcome {
            Outcome::Result(_) => "result",
            Outcome::Null { .. } => "null",
            Outcome::Threw(_) => "threw",
            Outcome::Unsettled => "unsettled",
        };
        let fate = match CallFate::of(run, call) {
            CallFate::NeverEnded if launch.status == Status::Running => CallFate::Running,
            CallFate::NeverStarted if launch.status == Status::Running => CallFate::Queued,
            fate => fate,
        };
        Self { call: CallRow::of(call), fate, outcome, agent_id: call.agent.clone() }
    }
}

impl Problem {
    fn of(run: &Run, call: &Call, launch: &Launch) -> Option<Self> {
        let (kind, detail) = match &call.outcome {
            Outcome::Result(result) => match run.junk(call)? {
                Junk::CutShort => (ProblemKind::CutShort, format!("its result is {}", Junk::CutShort.description())),
                Junk::ApiError | Junk::LimitNotice => (ProblemKind::ApiErrorAsResult, words::readable(result)),
            },
            _ if launch.status != Status::Completed => return None,
            Outcome::Null { error } => (ProblemKind::Died, error.clone()),
            Outcome::Threw(thrown) => (ProblemKind::Died, thrown.message.clone()),
            Outcome::Unsettled => (ProblemKind::Died, "it had not ended when the script returned".into()),
        };
        Some(Self { kind, index: call.index, label: call.label.clone(), detail })
    }
}
