//! What launches spent, saved and paid for again, as JSON and as tables.

use serde::Serialize;
use wf_core::{AgentId, CallIndex, History, LaunchNumber};
use wf_cost::{CallLedger, Cost, Figures, LaunchLedger, PhaseLedger};

use super::{Page, money, words};

#[derive(Serialize)]
pub struct LaunchJson<'a> {
    launch: LaunchNumber,
    cached_calls: usize,
    calls_paid_again: usize,
    agents: usize,
    #[serde(flatten)]
    figures: Figures,
    /// The part of `spent` that is in none of `calls`.
    unattributed: Cost,
    phases: Vec<PhaseLedger<'a>>,
    calls: Vec<CallJson<'a>>,
}

#[derive(Serialize)]
struct CallJson<'a> {
    index: CallIndex,
    label: &'a str,
    phase: Option<&'a str>,
    cached: bool,
    agent_id: Option<&'a AgentId>,
    agents: usize,
    spent: Cost,
    saved: Cost,
    paid_again: Cost,
    avoidable: Cost,
    no_result: Cost,
}

impl<'a> LaunchJson<'a> {
    pub fn of(ledger: &LaunchLedger, history: &'a History<'_>) -> Self {
        let calls = ledger.calls(history);
        let call = |&CallLedger { call, agents, figures }: &CallLedger<'a>| {
            let Figures { spent, saved, paid_again, avoidable, no_result, .. } = figures;
            let (index, label, phase) = (call.index, &*call.label, call.phase.as_deref());
            let (cached, agent_id) = (call.is_cached(), call.agent.as_ref());
            CallJson { index, label, phase, cached, agent_id, agents, spent, saved, paid_again, avoidable, no_result }
        };
        Self {
            launch: ledger.launch,
            cached_calls: ledger.cached_calls,
            calls_paid_again: ledger.calls_paid_again,
            agents: ledger.agents().len(),
            figures: ledger.figures,
            unattributed: ledger.unattributed(history).1,
            phases: PhaseLedger::of(&calls),
            calls: calls.iter().map(call).collect(),
        }
    }
}

const COLUMNS: [&str; 5] = [">spent", ">saved", ">paid again", ">avoidable", ">no result"];

/// For the tables of other commands.
pub const MAIN_COLUMNS: [&str; 3] = [COLUMNS[0], COLUMNS[1], COLUMNS[2]];

pub fn main_cells(figures: &Figures) -> [String; 3] {
    [&figures.spent, &figures.saved, &figures.paid_again].map(money::cell)
}

fn columns(figures: &Figures) -> [Cost; 5] {
    [figures.spent, figures.saved, figures.paid_again, figures.avoidable, figures.no_result]
}

/// The last two columns are left out where they would be empty.
fn write_table<const N: usize>(page: &mut Page, headings: [&str; N], rows: &[([String; N], Figures)]) {
    let has_tokens = |column: usize| rows.iter().any(|(_, figures)| columns(figures)[column].total_tokens() > 0);
    let shown: Vec<usize> =
        (0..COLUMNS.len()).filter(|column| *column < MAIN_COLUMNS.len() || has_tokens(*column)).collect();
    let headings: Vec<_> = headings.into_iter().chain(shown.iter().map(|column| COLUMNS[*column])).collect();
    let rows = rows.iter().map(|(names, figures)| {
        names.iter().cloned().chain(shown.iter().map(|column| money::cell(&columns(figures)[*column])))
    });
    page.gap();
    page.table(&headings, rows);
}

pub fn write_launches(page: &mut Page, launches: &[LaunchLedger], total: &Figures) {
    let row = |it: &LaunchLedger| {
        ([it.launch.to_string(), it.cached_calls.to_string(), it.agents().len().to_string()], it.figures)
    };
    let sum = (launches.len() > 1).then(|| (["all", "", ""].map(String::from), *total));
    write_table(page, [">launch", ">cached", ">agents"], &launches.iter().map(row).chain(sum).collect::<Vec<_>>());
}

/// Over all of `launches`.
pub fn write_phases(page: &mut Page, launches: &[LaunchLedger], history: &History<'_>) {
    let calls: Vec<_> = launches.iter().flat_map(|launch| launch.calls(history)).collect();
    let phases = PhaseLedger::of(&calls);
    let row = |it: &PhaseLedger<'_>| ([words::shortened(it.phase.unwrap_or("(none)"), 30)], it.figures);
    if phases.len() > 1 {
        write_table(page, ["phase"], &phases.iter().map(row).collect::<Vec<_>>());
    }
}

pub fn write_calls(page: &mut Page, launches: &[LaunchLedger], history: &History<'_>) {
    let row = |launch: LaunchNumber, it: CallLedger<'_>| {
        ([launch.to_string(), it.call.index.to_string(), words::shortened(&it.call.label, 40)], it.figures)
    };
    let rows = launches.iter().flat_map(|it| it.calls(history).into_iter().map(|call| row(it.launch, call)));
    write_table(page, [">launch", ">call", "label"], &rows.collect::<Vec<_>>());
}

pub fn write_classes(page: &mut Page, total: &Figures) {
    let figures = COLUMNS.into_iter().zip(columns(total)).filter(|(_, cost)| cost.total_tokens() > 0);
    let rows = figures
        .map(|(heading, cost)| [heading[1..].to_owned()].into_iter().chain(cost.tokens.by_class().map(money::count)));
    if total.without_journal().total_tokens() > 0 {
        page.gap();
        page.table(&["tokens", ">input", ">output", ">write 5 min", ">write 1 h", ">cache read"], rows);
    }
}
