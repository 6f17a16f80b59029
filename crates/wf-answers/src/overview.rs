//! The project's newest run in brief, and the one thing to do next.

use serde::Serialize;
use wf_core::files::RunSelector;
use wf_core::files::record::Status;
use wf_cost::Cost;

use crate::{Caveats, Error, Gate, LaunchRow, Result, RunTitle, Shown, Wfx};

/// Where a project stands.
#[derive(Clone, Debug, Serialize)]
pub struct Overview {
    /// `None` if the project has no run.
    pub newest: Option<NewestRun>,
    /// What to do now.
    pub next: NextStep,
    /// The command that does it, as its words.
    pub command: Vec<String>,
    /// What limits the answer.
    #[serde(flatten)]
    pub caveats: Caveats,
}

/// A project's newest run.
#[derive(Clone, Debug, Serialize)]
pub struct NewestRun {
    /// The run.
    #[serde(flatten)]
    pub run: RunTitle,
    /// Its last launch.
    pub last: LaunchRow,
    /// How many calls of that launch gave no real result.
    pub calls_without_result: usize,
    /// What it asks, if it waits for an answer.
    pub gate: Option<Gate>,
    /// What all its launches spent.
    pub spent: Cost,
    /// The part of that which went to calls that had finished before.
    pub paid_again: Cost,
}

/// The one thing to do next.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum NextStep {
    /// There is no run yet: see that wfx is ready for the first.
    CheckSetup,
    /// The run is going on.
    Watch,
    /// Work is left: see what a resume would cost, and the cheapest way to finish.
    PlanResume,
    /// The run waits for an answer: get its exact args, to add the answer to.
    Answer,
    /// The last launch paid for finished work: see why.
    ExplainMiss,
    /// Nothing is known to be wrong: see where the money went.
    SeeCost,
}

impl Wfx {
    /// The newest run of the project, in brief, and what to do next.
    pub fn overview(&self) -> Result<Overview> {
        let Shown { run, launches, problems, gate, caveats, .. } = match self.show(&RunSelector::default()) {
            Err(Error::Core(wf_core::Error::NoRuns(_) | wf_core::Error::NoRunsInProject(_))) => {
                let next = NextStep::CheckSetup;
                return Ok(Overview { newest: None, next, command: next.command(), caveats: Caveats::default() });
            }
            shown => shown?,
        };
        let newest = NewestRun {
            run,
            last: launches.last().expect("a run has a launch").clone(),
            calls_without_result: problems.len(),
            gate,
            spent: launches.iter().map(|launch| launch.spent).sum(),
            paid_again: launches.iter().map(|launch| launch.paid_again).sum(),
        };
        let next = match newest.last.status {
            Status::Running => NextStep::Watch,
            Status::Failed | Status::Stopped | Status::Unfinished | Status::Salvaged => NextStep::PlanResume,
            Status::Completed if newest.calls_without_result > 0 => NextStep::PlanResume,
            Status::Completed if newest.gate.is_some() => NextStep::Answer,
            Status::Completed if newest.last.paid_again.total_tokens() > 0 => NextStep::ExplainMiss,
            Status::Completed => NextStep::SeeCost,
        };
        Ok(Overview { newest: Some(newest), next, command: next.command(), caveats })
    }
}

impl NextStep {
    /// Each is about the newest run unless it is told otherwise.
    fn command(self) -> Vec<String> {
        let name = match self {
            Self::CheckSetup => "doctor",
            Self::Watch => "watch",
            Self::PlanResume => "plan",
            Self::Answer => "args",
            Self::ExplainMiss => "why-miss",
            Self::SeeCost => "cost",
        };
        vec!["wfx".into(), name.into()]
    }
}
