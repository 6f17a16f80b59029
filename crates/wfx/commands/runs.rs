use rayon::prelude::*;
use serde_json::{Value, json};
use wf_core::files::record::Status;
use wf_core::files::{RunLocation, Store};
use wf_core::run::RunSummary;
use wf_cost::Figures;
use wf_cost::survey::Survey;

use crate::context::{Context, Verdict};
use crate::error::Result;
use crate::pricing::PriceOptions;
use crate::render::caveats::Caveats;
use crate::render::{Page, Tone, ledger, progress, words};

/// List runs across sessions, newest first
///
/// Lists this project's runs or, where it has none, those of every project.
#[derive(clap::Args)]
#[command(mut_arg("prices", |prices| prices.requires("cost")))]
#[command(help_template = help_ending_in!("Example:\n  wfx runs --all --limit 50"))]
pub struct Args {
    /// List the runs of every project
    #[arg(long)]
    all: bool,
    /// List at most this many
    #[arg(long, short = 'n', value_name = "N", default_value_t = 20)]
    limit: usize,
    /// Also show what each run spent, saved and paid for again. This reads every transcript of those listed
    #[arg(long)]
    cost: bool,
    #[command(flatten)]
    prices: PriceOptions,
}

struct Listed<'a> {
    location: &'a RunLocation,
    /// One run that cannot be read does not hide the others.
    summary: wf_core::Result<RunSummary>,
    /// Only if asked for.
    cost: Option<Figures>,
}

impl Args {
    pub fn run(self, context: &Context) -> Result<Verdict> {
        let own = (!self.all).then(|| context.store.project_runs()).filter(|runs| !runs.is_empty());
        let every_project = own.is_none();
        let mut found = own.unwrap_or_else(|| context.store.all_runs());
        Store::sort_newest_first(&mut found);
        let mut listed: Vec<_> = found
            .par_iter()
            .take(self.limit)
            .map(|location| Listed { location, summary: RunSummary::read(location), cost: None })
            .collect();
        let mut caveats = Caveats::default();
        if self.cost {
            self.add_costs(context, &mut listed, &mut caveats)?;
        }

        let json = || json!({ "runs": listed.iter().map(Listed::json).collect::<Vec<_>>(), "total": found.len(), "notes": caveats.notes });
        context.print(json, |page| {
            if found.is_empty() {
                return page.line(format!("No workflow runs under {}.", context.store.config_dir.display()));
            }
            write_table(page, &listed, every_project, self.cost);
            if found.len() > listed.len() {
                page.gap();
                page.toned(Tone::Faint, format!("The newest {} of {}. --limit lists more.", listed.len(), found.len()));
            }
            caveats.write_notes(page);
        })?;
        Ok(Verdict::NothingFound)
    }

    fn add_costs(&self, context: &Context, listed: &mut [Listed<'_>], caveats: &mut Caveats) -> Result<()> {
        let prices = &self.prices.read()?;
        let survey = Survey { store: &context.store, prices, settings: Default::default() };
        let locations: Vec<_> = listed.iter().map(|run| run.location.clone()).collect();
        let surveyed = progress::over_runs(listed.len(), |on_progress| survey.of(&locations, |_, _| (), on_progress));
        for (run, surveyed) in listed.iter_mut().zip(surveyed) {
            let Ok(surveyed) = surveyed else { continue };
            caveats.note_cost(&surveyed.figures.without_journal(), &surveyed.unpriced_models);
            run.cost = Some(surveyed.figures);
        }
        caveats.note_prices(prices);
        Ok(())
    }
}

fn write_table(page: &mut Page, listed: &[Listed<'_>], with_project: bool, with_cost: bool) {
    let headings: Vec<_> = ["run", "workflow", "last active", ">agents", "status"]
        .into_iter()
        .chain(ledger::MAIN_COLUMNS.into_iter().filter(|_| with_cost))
        .chain(with_project.then_some("project"))
        .collect();
    page.table(&headings, listed.iter().map(|run| run.row(with_project, with_cost)));
    for error in listed.iter().filter_map(|run| run.summary.as_ref().err()) {
        page.toned(Tone::Warning, error.to_string());
    }
}

impl Listed<'_> {
    fn row(&self, with_project: bool, with_cost: bool) -> Vec<String> {
        let facts = match &self.summary {
            Ok(summary) => {
                let name = words::shortened(summary.name.as_deref().unwrap_or("?"), 40);
                [name, words::time(summary.last_active), summary.agents.to_string(), status(summary)]
            }
            Err(_) => ["?", "?", "?", "unreadable"].map(String::from),
        };
        let project = self.location.project().filter(|_| with_project).map(String::from);
        let cost = self.cost.as_ref().map_or_else(|| ["?"; 3].map(String::from), ledger::main_cells);
        let facts = facts.into_iter().chain(cost.into_iter().filter(|_| with_cost));
        [self.location.id.to_string()].into_iter().chain(facts).chain(project).collect()
    }

    fn json(&self) -> Value {
        let summary = self.summary.as_ref().ok();
        json!({
            "run_id": self.location.id,
            "name": summary.and_then(|summary| summary.name.as_ref()),
            "status": summary.map(|summary| summary.status),
            "last_active": summary.map(|summary| summary.last_active),
            "agents": summary.map(|summary| summary.agents),
            "calls_without_result": summary.map(|summary| summary.calls_without_result),
            "damaged_lines": summary.map(|summary| summary.damaged_lines),
            "cost": self.cost,
            "project": self.location.project(),
            "session_id": self.location.session(),
            "path": self.location.folder.to_string_lossy(),
            "error": self.summary.as_ref().err().map(ToString::to_string),
        })
    }
}

fn status(summary: &RunSummary) -> String {
    let mut text = words::status(summary.status).to_owned();
    if summary.status == Status::Completed && summary.calls_without_result > 0 {
        text += &format!(", {} died", words::count(summary.calls_without_result, "call"));
    }
    if summary.damaged_lines > 0 {
        text += ", journal damaged";
    }
    text
}
