//! What the user has run outside the run at hand: the same workflow, other workflows, and plain subagents.

use std::cmp::Reverse;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use jiff::Timestamp;
use wf_core::files::transcript::Closing;
use wf_core::files::{RunLocation, Store, entries_of, map_in_parallel};
use wf_core::history::Settings;
use wf_core::run::RunSummary;
use wf_core::{History, Limits, Run, RunId, Trace, Usage};

use super::evidence::site_in;
use super::sample::{Sample, usage_of};

/// How many of the newest runs are looked at for their workflow's name.
const MOST_SEARCHED: usize = 100;
/// How many earlier runs of the workflow give samples.
const MOST_RUNS_SAMPLED: usize = 3;
/// Of other work: how many agents are read of runs, and as many of sessions.
const MOST_OTHER_AGENTS: usize = 32;
/// How many of those may come from one run or session.
const MOST_FROM_ONE_SOURCE: usize = 8;

/// The user's history, for the estimates of one script. Each part is read once, when a call first needs it.
pub struct Precedents {
    store: Store,
    except: Option<RunId>,
    limits: Limits,
    before: Option<Timestamp>,
    runs: OnceLock<Vec<RunLocation>>,
    same_workflow: OnceLock<Vec<Sample<'static>>>,
    other_work: OnceLock<Vec<Usage>>,
}

impl Precedents {
    /// `except` is the run that is being estimated. `limits` are for replaying the others' scripts.
    pub fn new(store: Store, except: Option<RunId>, limits: Limits) -> Self {
        let (runs, same_workflow, other_work) = Default::default();
        Self { store, except, limits, before: None, runs, same_workflow, other_work }
    }

    /// Leaves out whatever had not ended by then.
    pub(crate) fn before(self, moment: Timestamp) -> Self {
        Self { before: Some(moment), ..self }
    }

    /// Runs of the workflow with this `meta.name`, newest first: this project's or, if it has no runs, anyone's.
    pub fn runs_named(&self, name: &str) -> impl Iterator<Item = Run> {
        let is_named = move |summary: RunSummary| summary.agents > 0 && summary.name.is_none_or(|known| known == name);
        let likely =
            self.runs().iter().take(MOST_SEARCHED).filter(move |run| RunSummary::read(run).is_ok_and(is_named));
        let opened = likely.filter_map(|location| Run::open(location.clone(), &self.store).ok());
        opened.filter(move |run| run.name() == Some(name))
    }

    /// The conversation of the newest run's session.
    pub fn newest_conversation(&self) -> Option<PathBuf> {
        self.runs().first()?.conversation()
    }

    fn runs(&self) -> &[RunLocation] {
        self.runs.get_or_init(|| {
            let own = self.store.project_runs();
            self.newest_first(if own.is_empty() { self.store.all_runs() } else { own })
        })
    }

    fn newest_first(&self, mut runs: Vec<RunLocation>) -> Vec<RunLocation> {
        runs.retain(|run| Some(&run.id) != self.except.as_ref());
        if let Some(before) = self.before {
            runs.retain(|run| run.last_active() < before);
        }
        Store::sort_newest_first(&mut runs);
        runs
    }

    pub(super) fn same_workflow(&self, plan: &Trace) -> &[Sample<'static>] {
        self.same_workflow.get_or_init(|| {
            let mut samples = Vec::new();
            let Some(meta) = plan.scripts.first().and_then(|script| script.meta()) else { return samples };
            for run in self.runs_named(&meta.name).take(MOST_RUNS_SAMPLED) {
                let history = History::new(&run, Settings { limits: self.limits, ..Settings::default() });
                let last = &history.last().trace;
                for call in last.calls.iter().filter(|call| call.outcome.result().is_some()) {
                    let Some(agent) = &call.agent else { continue };
                    let mut sample = Sample::in_files(call, run.location.transcript_parts(agent));
                    sample.site = site_in(plan, call, last);
                    samples.push(sample);
                }
            }
            samples
        })
    }

    /// The newest agents of any workflow, this project's first, and the newest subagents of any session.
    pub(super) fn other_work(&self) -> &[Usage] {
        self.other_work.get_or_init(|| {
            let mut elsewhere = self.newest_first(self.store.all_runs());
            elsewhere.retain(|run| self.runs().iter().all(|own| own.id != run.id));
            let of_runs = self.runs().iter().chain(&elsewhere).flat_map(|run| {
                let agents = run.transcribed_agents().into_iter().take(MOST_FROM_ONE_SOURCE);
                agents.map(|agent| run.transcript_parts(&agent))
            });
            let of_sessions = subagent_folders(&self.store).into_iter().flat_map(|folder| subagents_in(&folder));
            let of_sessions = of_sessions.map(|path| vec![path]).take(MOST_OTHER_AGENTS);
            let transcripts: Vec<_> = of_runs.take(MOST_OTHER_AGENTS).chain(of_sessions).collect();
            let usages = map_in_parallel(&transcripts, |parts| {
                let closing = Closing::read_parts(parts).ok()?;
                let had_ended = self.before.is_none_or(|before| closing.ended_at.is_some_and(|end| end < before));
                if had_ended { usage_of(closing) } else { None }
            });
            usages.into_iter().flatten().collect()
        })
    }
}

/// Of every session, newest first.
fn subagent_folders(store: &Store) -> Vec<PathBuf> {
    let mut folders = Vec::new();
    for session in entries_of(&store.config_dir.join("projects")).iter().flat_map(|project| entries_of(project)) {
        let folder = session.join("subagents");
        if let Ok(modified) = folder.metadata().and_then(|metadata| metadata.modified()) {
            folders.push((Reverse(modified), folder));
        }
    }
    folders.sort();
    folders.into_iter().map(|(_, folder)| folder).collect()
}

/// The client's own helpers, such as the one that compacts, have a word in their id.
fn subagents_in(folder: &Path) -> Vec<PathBuf> {
    let is_a_subagent = |path: &PathBuf| {
        let id = path.file_name().and_then(|name| name.to_str()?.strip_prefix("agent-")?.strip_suffix(".jsonl"));
        id.is_some_and(|id| !id.contains(['-', '_']))
    };
    let mut transcripts = entries_of(folder);
    transcripts.retain(is_a_subagent);
    transcripts.sort();
    transcripts.truncate(MOST_FROM_ONE_SOURCE);
    transcripts
}
