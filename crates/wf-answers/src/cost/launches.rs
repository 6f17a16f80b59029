//! A run's ledger, by launch, phase and call.

use std::sync::Arc;

use serde::Serialize;
use wf_core::{AgentId, CallIndex, History, LaunchNumber};
use wf_cost::{CallLedger, Cost, Figures, LaunchLedger, PaidBy};

use super::in_order_of_first;
use crate::show::cached_and_live;

/// What one launch spent, saved and paid for again.
#[derive(Clone, Debug, Serialize)]
pub struct LaunchCost {
    /// Its number.
    pub launch: LaunchNumber,
    /// How many calls the journal served. `None` where the files do not show that.
    pub cached_calls: Option<usize>,
    /// How many ran although they had finished before.
    pub calls_paid_again: usize,
    /// How many the plugin served.
    pub calls_served_by_wfx: usize,
    /// How many agents it paid for.
    pub agents: usize,
    /// Its totals.
    #[serde(flatten)]
    pub figures: Figures,
    /// The part of `spent` that is in none of `calls`.
    pub unattributed: Cost,
    /// In the order of each phase's first call.
    pub phases: Vec<PhaseCost>,
    /// In the order made.
    pub calls: Vec<CallCost>,
}

/// The calls of one phase.
#[derive(Clone, Debug, Serialize)]
pub struct PhaseCost {
    /// `None` for calls outside any phase.
    pub phase: Option<String>,
    /// How many there are.
    pub calls: usize,
    /// Their totals.
    #[serde(flatten)]
    pub figures: Figures,
}

/// One call of a past launch.
#[derive(Clone, Debug, Serialize)]
pub struct CallCost {
    /// Its place in the order made.
    pub index: CallIndex,
    /// Its label.
    pub label: Arc<str>,
    /// Its phase.
    pub phase: Option<Arc<str>>,
    /// Whether the journal served it.
    pub cached: bool,
    /// Whether the plugin served it.
    pub served_by_wfx: bool,
    /// Then, the launch that paid for its result, if the plugin's notes still tell.
    pub paid_by: Option<PaidBy>,
    /// The agent that gave its outcome.
    pub agent_id: Option<AgentId>,
    /// More than one if an agent stalled and was restarted.
    pub agents: usize,
    /// Its totals.
    #[serde(flatten)]
    pub figures: Figures,
}

impl LaunchCost {
    pub(super) fn of(ledger: &LaunchLedger, calls: &[CallLedger<'_>], history: &History<'_>) -> Self {
        Self {
            launch: ledger.launch,
            cached_calls: cached_and_live(history, &history.run.launches[ledger.launch.offset()])
                .0
                .and(Some(ledger.cached_calls)),
            calls_paid_again: ledger.calls_paid_again,
            calls_served_by_wfx: ledger.calls_served_by_wfx(),
            agents: ledger.agents().len() - ledger.calls_served_by_wfx(),
            figures: ledger.figures,
            unattributed: ledger.unattributed(history).1,
            phases: PhaseCost::all(calls),
            calls: calls.iter().map(|line| CallCost::of(line, ledger)).collect(),
        }
    }
}

impl PhaseCost {
    pub(super) fn all(calls: &[CallLedger<'_>]) -> Vec<Self> {
        let phases = in_order_of_first(calls, |line| line.call.phase.as_deref().map(str::to_owned)).into_iter();
        let sum = |lines: &[&CallLedger<'_>]| lines.iter().map(|line| line.figures).sum();
        phases.map(|(phase, lines)| Self { phase, calls: lines.len(), figures: sum(&lines) }).collect()
    }
}

impl CallCost {
    fn of(line: &CallLedger<'_>, ledger: &LaunchLedger) -> Self {
        let CallLedger { call, agents, figures, is_served_by_wfx, .. } = *line;
        Self {
            index: call.index,
            label: call.label.clone(),
            phase: call.phase.clone(),
            cached: call.is_cached(),
            served_by_wfx: is_served_by_wfx,
            paid_by: if is_served_by_wfx { ledger.paid_by(call).cloned() } else { None },
            agent_id: call.agent.clone(),
            agents,
            figures,
        }
    }
}
