//! A run's launches, calls and health.

mod results;

use std::sync::Arc;

use jiff::Timestamp;
use serde::Serialize;
use wf_core::files::RunSelector;
use wf_core::files::record::Status;
use wf_core::history::Changes;
use wf_core::{AgentId, Call, CallIndex, ClientVersion, Launch, LaunchNumber, Millis, Outcome, SessionId, Trace};
use wf_cost::{Cost, Figures, Ledger};

pub use results::{PaidResult, Results};

use crate::{CallFate, CallRow, Caveats, Result, RunTitle, Verdict, Wfx};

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
    /// What its script threw.
    pub error: Option<String>,
    /// In the order of each one's first call.
    pub phases: Vec<Arc<str>>,
    /// In the order made.
    pub calls: Vec<ShownCall>,
    /// The calls that gave no real result, although the launch's status does not show it.
    pub problems: Vec<Problem>,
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
    pub cached: usize,
    /// How many it did not.
    pub live: usize,
    /// What its agents used.
    pub spent: Cost,
    /// What its cached calls cost when they ran.
    pub saved: Cost,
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
    /// The client saved an error as its result.
    ApiErrorAsResult,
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
        caveats.note_cost(&ledger.total().without_journal(), &ledger.unpriced_models);

        let mut launches = Vec::new();
        for (launch, books) in run.launches.iter().zip(&ledger.launches) {
            launches.push(LaunchRow::of(launch, &history.launch(launch.number).trace, books.figures));
        }
        let calls = &replay.trace.calls;
        let mut phases = Vec::new();
        for phase in calls.iter().filter_map(|call| call.phase.as_ref()) {
            if !phases.contains(phase) {
                phases.push(phase.clone());
            }
        }
        let problems: Vec<_> = calls.iter().filter_map(|call| Problem::of(call, launch)).collect();
        Ok(Shown {
            run: RunTitle::of(&run),
            session_id: run.location.session(),
            path: run.location.folder.to_string_lossy().into_owned(),
            verdict: Verdict::finding_if(!problems.is_empty()),
            launches,
            launch: launch.number,
            status: launch.status,
            error: launch.record.as_ref().and_then(|record| Some(record.error.as_ref()?.0.clone())),
            phases,
            calls: calls.iter().map(ShownCall::of).collect(),
            problems,
            caveats: caveats.close(&run),
        })
    }
}

impl LaunchRow {
    fn of(launch: &Launch, trace: &Trace, figures: Figures) -> Self {
        Self {
            launch: launch.number,
            status: launch.status,
            started_at: launch.started_at,
            duration_ms: launch.record.as_ref().and_then(|record| record.duration_ms),
            client: launch.client,
            script_path: launch.script_path.clone(),
            cached: trace.counts().cached,
            live: trace.counts().live,
            spent: figures.spent,
            saved: figures.saved,
            paid_again: figures.paid_again,
        }
    }
}

impl ShownCall {
    pub(crate) fn of(call: &Call) -> Self {
        let outcome = match call.outcome {
            Outcome::Result(_) => "result",
            Outcome::Null { .. } => "null",
            Outcome::Threw(_) => "threw",
            Outcome::Unsettled => "unsettled",
        };
        Self { call: CallRow::of(call), fate: CallFate::of(call), outcome, agent_id: call.agent.clone() }
    }
}

impl Problem {
    fn of(call: &Call, launch: &Launch) -> Option<Self> {
        let (kind, detail) = match &call.outcome {
            Outcome::Result(_) => (ProblemKind::ApiErrorAsResult, call.outcome.api_error_as_result()?),
            _ if launch.status != Status::Completed => return None,
            Outcome::Null { error } => (ProblemKind::Died, error.clone()),
            Outcome::Threw(thrown) => (ProblemKind::Died, thrown.message.clone()),
            Outcome::Unsettled => (ProblemKind::Died, "it had not ended when the script returned".into()),
        };
        Some(Self { kind, index: call.index, label: call.label.clone(), detail })
    }
}
