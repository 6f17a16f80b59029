use rayon::prelude::*;
use serde_json::{Value, json};
use wf_core::files::record::Status;
use wf_core::files::{RunLocation, Store};
use wf_core::run::RunSummary;

use crate::context::{Context, Verdict};
use crate::error::Result;
use crate::render::{Page, Tone, words};

/// List runs across sessions, newest first
///
/// Lists this project's runs or, where it has none, those of every project.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  wfx runs --all --limit 50")]
pub struct Args {
    /// List the runs of every project
    #[arg(long)]
    all: bool,
    /// List at most this many
    #[arg(long, short = 'n', value_name = "N", default_value_t = 20)]
    limit: usize,
}

struct Listed<'a> {
    location: &'a RunLocation,
    /// One run that cannot be read does not hide the others.
    summary: wf_core::Result<RunSummary>,
}

impl Args {
    pub fn run(self, context: &Context) -> Result<Verdict> {
        let own = (!self.all).then(|| context.store.project_runs()).filter(|runs| !runs.is_empty());
        let every_project = own.is_none();
        let mut found = own.unwrap_or_else(|| context.store.all_runs());
        Store::sort_newest_first(&mut found);
        let listed: Vec<_> = found
            .par_iter()
            .take(self.limit)
            .map(|location| Listed { location, summary: RunSummary::read(location) })
            .collect();

        let json = || json!({ "runs": listed.iter().map(Listed::json).collect::<Vec<_>>(), "total": found.len() });
        context.print(json, |page| {
            if found.is_empty() {
                return page.line(format!("No workflow runs under {}.", context.store.config_dir.display()));
            }
            write_table(page, &listed, every_project);
            if found.len() > listed.len() {
                page.gap();
                page.toned(Tone::Faint, format!("The newest {} of {}. --limit lists more.", listed.len(), found.len()));
            }
        })?;
        Ok(Verdict::NothingFound)
    }
}

fn write_table(page: &mut Page, listed: &[Listed<'_>], with_project: bool) {
    let headings: Vec<_> = ["run", "workflow", "last active", ">agents", "status"]
        .into_iter()
        .chain(with_project.then_some("project"))
        .collect();
    page.table(&headings, listed.iter().map(|run| run.row(with_project)));
    for error in listed.iter().filter_map(|run| run.summary.as_ref().err()) {
        page.toned(Tone::Warning, error.to_string());
    }
}

impl Listed<'_> {
    fn row(&self, with_project: bool) -> Vec<String> {
        let facts = match &self.summary {
            Ok(summary) => {
                let name = words::shortened(summary.name.as_deref().unwrap_or("?"), 40);
                [name, words::time(summary.last_active), summary.agents.to_string(), status(summary)]
            }
            Err(_) => ["?", "?", "?", "unreadable"].map(String::from),
        };
        let project = self.location.project().filter(|_| with_project).map(String::from);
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
