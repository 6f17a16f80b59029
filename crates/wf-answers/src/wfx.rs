//! What every question is answered from.

use std::fmt;
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde::Serialize;
use wf_core::files::record::Status;
use wf_core::files::{RunSelector, Store};
use wf_core::history::{self, Changes};
use wf_core::models::ModelEnvironment;
use wf_core::simulation::{Slots, default_slots};
use wf_core::{History, Launch, LaunchNumber, Limits, Run, RunId};
use wf_cost::Prices;

use crate::{Error, Result, words};

/// Where runs are, and the terms on which scripts are run and priced. Each question is a method.
#[derive(Clone, Debug)]
pub struct Wfx {
    /// Claude Code's config folder, and the working directory.
    pub store: Store,
    /// The built-in list, unless replaced.
    pub prices: Prices,
    /// When to give up on a script.
    pub limits: Limits,
    /// `budget.total`, in output tokens, which no file records.
    pub budget: Option<u64>,
    /// How many agents a client would run at once if it were started here.
    pub slots: Slots,
    /// The variables that decide which models a launch uses. None are set, unless replaced.
    pub models: ModelEnvironment,
    /// The moment of asking.
    pub now: Timestamp,
}

/// A run as an answer names it.
#[derive(Clone, Debug, Serialize)]
pub struct RunTitle {
    /// Its id.
    pub run_id: RunId,
    /// The workflow's `meta.name`.
    pub name: Option<String>,
}

impl Wfx {
    /// For the runs under Claude Code's config folder, as seen from a project's folder.
    pub fn new(config_dir: impl Into<PathBuf>, project_dir: impl Into<PathBuf>) -> Self {
        Self {
            store: Store::new(config_dir, project_dir),
            prices: Prices::builtin(),
            limits: Limits::default(),
            budget: None,
            slots: default_slots(std::thread::available_parallelism().map_or(1, Slots::get)),
            models: ModelEnvironment::default(),
            now: Timestamp::now(),
        }
    }

    /// The script that a selector names in place of a run, which some questions allow.
    pub fn script_named_by(selector: &RunSelector) -> Option<&Path> {
        Some(Path::new(&selector.run)).filter(|path| is_script(path))
    }

    /// Reads a run's files, for work that no question covers.
    pub fn open(&self, selector: &RunSelector) -> Result<Run> {
        self.open_from(selector, &Changes::default())
    }

    /// As the session of `changes` would find it. Their script helps to tell launches apart.
    pub(crate) fn open_from(&self, selector: &RunSelector, changes: &Changes) -> Result<Run> {
        if let Some(path) = Self::script_named_by(selector)
            && !path.is_dir()
        {
            return Err(Error::ScriptForRun(path.to_owned()));
        }
        let mut run = Run::open(self.store.find(selector, changes.session.as_ref())?, &self.store)?;
        History::settle_launches(&mut run, &self.history_settings(changes));
        Ok(run)
    }

    /// A run's launches, replayed on these terms. What `changes` name is also tried for past launches whose own
    /// script, args or client no file holds.
    pub fn history<'r>(&self, run: &'r Run, changes: &Changes) -> History<'r> {
        History::new(run, self.history_settings(changes))
    }

    /// With the conversation of the session that asks, if one does.
    pub(crate) fn model_environment(&self) -> ModelEnvironment {
        let mut environment = self.models.clone();
        if environment.conversation.is_none() && environment.session_model.is_none() {
            let session = self.store.this_session.as_ref().and_then(|session| self.store.session_dir(session));
            environment.conversation = session.map(|dir| dir.with_added_extension("jsonl"));
        }
        environment
    }

    pub(crate) fn history_settings(&self, changes: &Changes) -> history::Settings {
        history::Settings {
            only_calls_matter: false,
            limits: self.limits,
            budget: self.budget,
            track_waits: false,
            likely_script: changes.script.clone(),
            likely_args: changes.args.clone().flatten(),
            likely_client: changes.client,
            models: self.model_environment(),
        }
    }

    /// The launch with this number, or the last, for questions about what a client did.
    pub fn launch_that_ran(run: &Run, number: Option<LaunchNumber>) -> Result<&Launch> {
        let launch = run.launch(number)?;
        match &run.salvage {
            Some(salvage) if launch.status == Status::Salvaged => Err(Error::SalvageRanNothing {
                run: run.id().clone(),
                launch: launch.number,
                source_run: salvage.source.run_id.clone(),
            }),
            _ => Ok(launch),
        }
    }

    /// What names `run` in a command for the user to paste, without any `@N`.
    pub(crate) fn word_for(&self, selector: &RunSelector, run: &Run) -> String {
        if selector.run != RunSelector::default().run {
            return selector.run.clone();
        }
        let by_id = RunSelector { run: run.id().to_string(), launch: None };
        let is_enough = self.store.find(&by_id, None).is_ok_and(|found| found == run.location);
        if is_enough { by_id.run } else { run.location.folder.display().to_string() }
    }
}

/// Whether a path is named as a script is.
pub fn is_script(path: &Path) -> bool {
    path.extension().is_some_and(|it| it.eq_ignore_ascii_case("js") || it.eq_ignore_ascii_case("mjs"))
}

impl RunTitle {
    /// The title of an open run.
    pub fn of(run: &Run) -> Self {
        Self { run_id: run.id().clone(), name: run.name().map(str::to_owned) }
    }
}

/// Such as `wf_8f5c6877-5fd (marketing-pack)`.
impl fmt::Display for RunTitle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.name {
            Some(name) => write!(f, "{} ({})", self.run_id, words::shortened(name, 60)),
            None => self.run_id.fmt(f),
        }
    }
}
