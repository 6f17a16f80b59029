//! The runs there are.

use jiff::Timestamp;
use rayon::prelude::*;
use serde::Serialize;
use wf_core::SessionId;
use wf_core::files::record::Status;
use wf_core::files::{RunLocation, Store};
use wf_core::run::RunSummary;
use wf_cost::Figures;

use crate::{Caveat, Caveats, EvidenceCaveat, RunTitle, Wfx};

/// Hears how far a question about many runs has got. `()` ignores it.
pub trait Progress: Sync {
    /// This many runs are to be read.
    fn start(&self, _runs: usize) {}
    /// One more has been.
    fn advance(&self) {}
}

impl Progress for () {}

/// Which runs to list.
#[derive(Clone, Copy, Debug)]
pub struct RunsQuestion {
    /// Those of every project, even if this one has some.
    pub every_project: bool,
    /// At most this many.
    pub limit: usize,
    /// Whether to price each, which reads all its transcripts.
    pub with_cost: bool,
}

/// Runs, newest first.
#[derive(Clone, Debug, Serialize)]
pub struct RunList {
    /// As many as were asked for.
    pub runs: Vec<RunRow>,
    /// How many there are.
    pub total: usize,
    /// Whether they are those of every project.
    pub every_project: bool,
    /// What limits the answer.
    pub notes: Vec<Caveat>,
}

/// One run. Of one that cannot be read, only its place and the error are known.
#[derive(Clone, Debug, Serialize)]
pub struct RunRow {
    /// The run.
    #[serde(flatten)]
    pub run: RunTitle,
    /// That of its last launch.
    pub status: Option<Status>,
    /// Only while its last launch is running, or may be.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub running: Option<wf_core::run::Running>,
    /// When its files last changed.
    pub last_active: Option<Timestamp>,
    /// How many all its launches started.
    pub agents: Option<usize>,
    /// Calls of the last launch that ended and gave no result.
    pub calls_without_result: Option<usize>,
    /// In its journal.
    pub damaged_lines: Option<usize>,
    /// Only if asked for.
    pub cost: Option<Figures>,
    /// The client's folder for its project.
    pub project: Option<String>,
    /// Its session.
    pub session_id: Option<SessionId>,
    /// Its folder.
    pub path: String,
    /// Why it cannot be read.
    pub error: Option<String>,
}

impl Wfx {
    /// Lists this project's runs or, where it has none, those of every project.
    pub fn runs(&self, question: RunsQuestion, progress: &dyn Progress) -> RunList {
        let mut found = if question.every_project { Vec::new() } else { self.store.project_runs() };
        let every_project = found.is_empty();
        if every_project {
            found = self.store.all_runs();
        }
        Store::sort_newest_first(&mut found);
        let total = found.len();
        found.truncate(question.limit);
        let mut runs: Vec<RunRow> = found.par_iter().map(RunRow::read).collect();

        let mut caveats = Caveats::default();
        for row in &runs {
            if let Some(running) = &row.running {
                let (run, how) = (row.run.run_id.clone(), running.to_string());
                caveats.note(Caveat::Evidence(EvidenceCaveat::OtherRunIsRunning { run, how }));
            }
        }
        if question.with_cost {
            progress.start(found.len());
            for (run, surveyed) in runs.iter_mut().zip(self.survey().of(&found, |_, _| (), || progress.advance())) {
                let Ok(surveyed) = surveyed else { continue };
                caveats.note_cost(&surveyed.figures.without_journal(), &surveyed.unpriced_models);
                for gap in surveyed.gaps.into_iter().filter(|gap| matches!(gap, wf_core::run::Gap::Damaged(_))) {
                    caveats.note(Caveat::Gap(gap));
                }
                run.cost = Some(surveyed.figures);
            }
            caveats.note_prices(&self.prices);
        }
        if runs.len() == total {
            caveats.note(Caveat::Evidence(EvidenceCaveat::OldRunsAreDeleted));
        }
        RunList { runs, total, every_project, notes: caveats.notes }
    }
}

impl RunRow {
    fn read(location: &RunLocation) -> Self {
        let read = RunSummary::read(location);
        let summary = read.as_ref().ok();
        Self {
            run: RunTitle { run_id: location.id.clone(), name: summary.and_then(|summary| summary.name.clone()) },
            status: summary.map(|summary| summary.status),
            running: summary.and_then(|summary| summary.running.clone()),
            last_active: summary.map(|summary| summary.last_active),
            agents: summary.map(|summary| summary.agents),
            calls_without_result: summary.map(|summary| summary.calls_without_result),
            damaged_lines: summary.map(|summary| summary.damaged_lines),
            cost: None,
            project: location.project().map(str::to_owned),
            session_id: location.session(),
            path: location.folder.to_string_lossy().into_owned(),
            error: read.as_ref().err().map(ToString::to_string),
        }
    }
}
