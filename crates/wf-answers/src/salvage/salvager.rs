//! Planning and pricing a salvage, without writing it.

use wf_core::history::{Changes, Mismatch, Resume, Settings as HistorySettings};
use wf_core::{Call, History, Run, Trace};
use wf_cost::Cost;
use wf_reuse::salvage::{Material, Salvage, Wishes};
use wf_reuse::{Exempt, Inspector};

use crate::{ArgsSource, NextLaunch, Result, Settings, Wfx, predict};

/// The pattern that stands for every change, to git's `HEAD` too.
pub const EVERY_CHANGE: &str = "**";

/// One run and one next launch, read and replayed once for any number of salvages.
pub(crate) struct Salvager<'a> {
    wfx: &'a Wfx,
    pub history: &'a History<'a>,
    pub resume: &'a Resume,
    /// What the launch would do with the old run.
    pub plain: &'a Trace,
    pub inspector: &'a Inspector<'a>,
    sources: &'a [History<'a>],
}

/// A salvage and what it saves, at what the results cost when they ran.
pub(crate) struct Priced {
    pub salvage: Salvage,
    /// Results that are certain to be served, and that a plain resume would pay for again.
    pub recovered: Saving,
    /// Those that hang on a live result or on timing.
    pub if_lucky: Saving,
}

/// Some results, and what they cost when they ran.
#[derive(Clone, Copy, Debug, Default, serde::Serialize)]
pub struct Saving {
    /// How many.
    pub calls: usize,
    /// What they cost.
    pub cost: Cost,
}

impl Wfx {
    /// The changes that make no result stale: to the args' file, to what the settings name, and to `more` patterns.
    pub(crate) fn exempt(&self, run: &Run, next: &NextLaunch, more: &[String]) -> Result<Exempt> {
        let mut store = self.store.clone();
        store.cwd = run.places.working_dir().to_owned();
        let mut globs = Settings::read(&store)?.ignore;
        globs.extend_from_slice(more);
        let mut own_files: Vec<_> = next.script.iter().cloned().collect();
        if let Some(ArgsSource::File(path)) = &next.args {
            own_files.push(path.clone());
        }
        Ok(Exempt { own_files, everything: globs.iter().any(|glob| glob == EVERY_CHANGE), globs })
    }

    /// Gives `then` the means to plan salvages of `run`.
    pub(crate) fn with_salvager<T>(
        &self,
        run: &Run,
        changes: &Changes,
        exempt: &Exempt,
        then: impl FnOnce(&Salvager<'_>) -> Result<T>,
    ) -> Result<T> {
        let settings = HistorySettings { track_waits: true, only_calls_matter: true, ..self.history_settings(changes) };
        let history = History::new(run, settings.clone());
        let resume = history.resume(changes)?;
        if let Some(Mismatch::ChildGone(child)) = &history.last().mismatch
            && run.last_launch().script.as_ref().is_none_or(|script| *script == resume.inputs.script)
        {
            return Err(crate::Error::ChildGone(child.clone()));
        }
        let source_runs = run.sources(&self.store)?;
        let sources: Vec<_> = source_runs.iter().map(|source| History::new(source, settings.clone())).collect();
        let plain = match resume.refusal {
            Some(_) => history.plan_against(&[], &resume.inputs),
            None => history.plan(&resume),
        };
        predict::ensure_it_ran(&plain)?;
        history.replay_ahead(&run.launches.iter().rev().map(|launch| launch.number).collect::<Vec<_>>());
        let inspector = Inspector::new(&history, &source_runs, &plain, resume.inputs.client, exempt)?;
        let (history, resume, plain) = (&history, &resume, &plain);
        then(&Salvager { wfx: self, history, resume, plain, inspector: &inspector, sources: &sources })
    }
}

impl Salvager<'_> {
    pub fn plan(&self, wishes: &Wishes) -> Result<Priced> {
        self.plan_with(self.inspector, wishes)
    }

    /// The same if no change to the project mattered.
    pub fn plan_ignoring_changes(&self, wishes: &Wishes) -> Result<Priced> {
        self.plan_with(&self.inspector.ignoring_every_change(), wishes)
    }

    fn plan_with(&self, inspector: &Inspector<'_>, wishes: &Wishes) -> Result<Priced> {
        let Self { history, sources, plain, .. } = *self;
        let salvage =
            Salvage::new(Material { history, sources, inputs: &self.resume.inputs, plain, inspector }, wishes)?;
        predict::ensure_it_ran(&salvage.plan)?;
        let (sure, unsure): (Vec<_>, _) =
            salvage.recovered().partition(|call| salvage.promise.is_sure[call.index.offset()]);
        Ok(Priced { recovered: self.saving_of(sure), if_lucky: self.saving_of(unsure), salvage })
    }

    /// For calls that are served.
    pub fn saving_of(&self, calls: Vec<&Call>) -> Saving {
        let cost_of = |agent| {
            let owner = self.sources.iter().find(|source| source.run.closing(agent).is_some());
            Cost::of_agents(owner.unwrap_or(self.history).run, [agent], &self.wfx.prices)
        };
        Saving { calls: calls.len(), cost: calls.iter().filter_map(|call| call.agent.as_ref()).map(cost_of).sum() }
    }
}
