//! A list of runs as a table.

use std::path::Path;

use wf_answers::{RunList, RunRow};
use wf_core::files::record::Status;

use super::{Page, Tone, caveats, ledger, local_time, words};

pub fn write(page: &mut Page, list: &RunList, with_cost: bool, config_dir: &Path) {
    if list.total == 0 {
        page.line(format!("No workflow runs under {}.", config_dir.display()));
        return caveats::write_notes(page, &list.notes);
    }
    let mut headings = vec!["run", "workflow", "last active", ">agents", "status"];
    if with_cost {
        headings.extend(ledger::MAIN_COLUMNS);
    }
    if list.every_project {
        headings.push("project");
    }
    page.table(&headings, list.runs.iter().map(|run| row(run, with_cost, list.every_project)));
    for error in list.runs.iter().filter_map(|run| run.error.as_ref()) {
        page.toned(Tone::Warning, error);
    }
    if list.total > list.runs.len() {
        page.gap();
        page.toned(Tone::Faint, format!("The newest {} of {}. --limit lists more.", list.runs.len(), list.total));
    }
    caveats::write_notes(page, &list.notes);
}

fn row(run: &RunRow, with_cost: bool, with_project: bool) -> Vec<String> {
    let mut cells = vec![
        run.run.run_id.to_string(),
        words::shortened(run.run.name.as_deref().unwrap_or("?"), 40),
        run.last_active.map_or("?".into(), local_time),
        run.agents.map_or("?".into(), |agents| agents.to_string()),
        status(run),
    ];
    if with_cost {
        cells.extend(run.cost.as_ref().map_or_else(|| ["?"; 3].map(String::from), ledger::main_cells));
    }
    if with_project {
        cells.extend(run.project.clone());
    }
    cells
}

fn status(run: &RunRow) -> String {
    let Some(status) = run.status else { return "unreadable".into() };
    let mut text = words::status(status).to_owned();
    if let (Status::Completed, Some(died @ 1..)) = (status, run.calls_without_result) {
        text += &format!(", {} died", words::count(died, "call"));
    }
    if run.damaged_lines > Some(0) {
        text += ", journal damaged";
    }
    text
}
