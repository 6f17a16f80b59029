//! What launches spent, saved and paid for again, as tables.

use wf_answers::{LaunchCost, PhaseCost};
use wf_cost::{Cost, Figures};

use super::{Page, money, words};

const COLUMNS: [&str; 6] = [">spent", ">saved", ">paid again", ">avoidable", ">no result", ">saved by wfx"];

/// For the tables of other commands.
pub const MAIN_COLUMNS: [&str; 3] = [COLUMNS[0], COLUMNS[1], COLUMNS[2]];

pub fn main_cells(figures: &Figures) -> [String; 3] {
    [&figures.spent, &figures.saved, &figures.paid_again].map(money::cell)
}

fn columns(figures: &Figures) -> [Cost; 6] {
    [figures.spent, figures.saved, figures.paid_again, figures.avoidable, figures.no_result, figures.saved_by_wfx]
}

/// The other columns are left out where they would be empty.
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

pub fn write_launches(page: &mut Page, launches: &[LaunchCost], total: &Figures) {
    let row = |it: &LaunchCost| {
        (
            [
                it.launch.to_string(),
                it.cached_calls.map_or("?".into(), |calls| calls.to_string()),
                it.agents.to_string(),
            ],
            it.figures,
        )
    };
    let sum = (launches.len() > 1).then(|| (["all", "", ""].map(String::from), *total));
    write_table(page, [">launch", ">cached", ">agents"], &launches.iter().map(row).chain(sum).collect::<Vec<_>>());
}

pub fn write_phases(page: &mut Page, phases: &[PhaseCost]) {
    let row = |it: &PhaseCost| ([words::shortened(it.phase.as_deref().unwrap_or("(none)"), 30)], it.figures);
    if phases.len() > 1 {
        write_table(page, ["phase"], &phases.iter().map(row).collect::<Vec<_>>());
    }
}

pub fn write_calls(page: &mut Page, launches: &[LaunchCost]) {
    let mut rows = Vec::new();
    for launch in launches {
        for call in &launch.calls {
            let names = [launch.launch.to_string(), call.index.to_string(), words::shortened(&call.label, 40)];
            rows.push((names, call.figures));
        }
    }
    write_table(page, [">launch", ">call", "label"], &rows);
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
