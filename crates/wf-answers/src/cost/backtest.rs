//! How often the estimates would have held on the user's own history.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::Serialize;
use wf_core::History;
use wf_core::files::Store;
use wf_cost::estimate::{Basis, RANGE_PERCENT};
use wf_cost::{Trial, TrialOutcome};

use super::CostCaveat;
use crate::{Caveat, Caveats, Progress, Wfx};

/// Each launch is estimated from the runs before it, so the work grows with the square of their number.
const MOST_RUNS: usize = 200;

/// Past launches, each estimated from only what had ended before it began.
#[derive(Clone, Debug, Serialize)]
pub struct Backtest {
    /// How often a range is meant to hold, in percent.
    pub range_percent: u8,
    /// Of all the launches.
    #[serde(flatten)]
    pub total: Coverage,
    /// By the weakest evidence that a launch's estimate had.
    pub by_basis: BTreeMap<Basis, Coverage>,
    /// The newest run's first.
    pub trials: Vec<Trial>,
    /// What limits the answer.
    #[serde(flatten)]
    pub caveats: Caveats,
}

/// How some estimates fared.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Coverage {
    /// How many launches were estimated.
    pub launches: usize,
    /// How many cost what their range allowed.
    pub held: usize,
    /// How many cost more.
    pub above: usize,
    /// How many cost less.
    pub below: usize,
    /// The median of the real cost over the expected one. `None` with no launch.
    pub median_ratio: Option<f64>,
}

impl Wfx {
    /// Tests the estimator on the runs of every project, or those that were active on or after `since`.
    pub fn backtest(&self, since: Option<Timestamp>, progress: &dyn Progress) -> Backtest {
        let mut caveats = Caveats::default();
        let mut locations = self.runs_since(since);
        Store::sort_newest_first(&mut locations);
        if locations.len() > MOST_RUNS {
            caveats.note_money(CostCaveat::OlderRunsLeftOut { runs: locations.split_off(MOST_RUNS).len() });
        }
        progress.start(locations.len());
        let surveyed = self.survey().of(&locations, |history, _| self.trials(history), || progress.advance());
        let mut trials = Vec::new();
        for (location, surveyed) in locations.into_iter().zip(surveyed) {
            match surveyed {
                Ok(run) => trials.extend(run.extra),
                Err(error) => caveats.note(Caveat::RunLeftOut { run: location.id, why: error.to_string() }),
            }
        }
        caveats.note(Caveat::Evidence(crate::EvidenceCaveat::OldRunsAreDeleted));
        let mut by_basis = BTreeMap::<Basis, Vec<&Trial>>::new();
        trials.iter().for_each(|trial| by_basis.entry(trial.basis).or_default().push(trial));
        Backtest {
            range_percent: RANGE_PERCENT,
            total: Coverage::of(&Vec::from_iter(&trials)),
            by_basis: by_basis.into_iter().map(|(basis, trials)| (basis, Coverage::of(&trials))).collect(),
            trials,
            caveats,
        }
    }

    /// As seen from the run's own project.
    fn trials(&self, history: &History<'_>) -> Vec<Trial> {
        let mut store = self.store.clone();
        if let Some(cwd) = &history.run.places.recorded_cwd {
            store.cwd = cwd.into();
        }
        Trial::all_of(history, &store, &self.prices)
    }
}

impl Coverage {
    fn of(trials: &[&Trial]) -> Self {
        let count = |outcome| trials.iter().filter(|trial| trial.outcome == outcome).count();
        let mut ratios: Vec<f64> = trials.iter().map(|trial| trial.ratio()).collect();
        ratios.sort_by(f64::total_cmp);
        Self {
            launches: trials.len(),
            held: count(TrialOutcome::Held),
            above: count(TrialOutcome::Above),
            below: count(TrialOutcome::Below),
            median_ratio: ratios.get(ratios.len() / 2).copied(),
        }
    }
}
