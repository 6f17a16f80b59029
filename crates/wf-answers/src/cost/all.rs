//! Every run of every project, worst waste first.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::sync::Arc;

use jiff::Timestamp;
use rayon::prelude::*;
use serde::Serialize;
use wf_core::files::RunLocation;
use wf_core::history::Changes;
use wf_core::run::Gap;
use wf_core::{History, LaunchNumber, SessionId};
use wf_cost::survey::{Survey, Surveyed};
use wf_cost::{Figures, Grouping, Ledger, Spending};
use wf_diff::Cause;
use wf_diff::explain::Subject;

use super::what_if::ModelRules;
use super::{Breakdown, ModelRule, PriceList};
use crate::{Caveat, Caveats, Progress, RunTitle, Wfx};

/// Which runs to add up, and how. The default is all of them.
#[derive(Clone, Debug, Default)]
pub struct AllCostsQuestion {
    /// Only those that were active at or after this moment.
    pub since: Option<Timestamp>,
    /// What to add the costs up by.
    pub by: Option<Grouping>,
    /// Other models to price calls on.
    pub models: Vec<ModelRule>,
}

/// What every run spent.
#[derive(Clone, Debug, Serialize)]
pub struct AllCosts {
    /// Of all the runs.
    pub total: Figures,
    /// The most wasteful first.
    pub runs: Vec<RunCostRow>,
    /// Only if a grouping or other models were asked for, since it takes a replay of every launch.
    pub breakdown: Option<Breakdown>,
    /// How many runs could not be read. The notes name them.
    pub left_out: usize,
    /// Where the prices are from.
    pub prices: PriceList,
    /// What limits the answer.
    #[serde(flatten)]
    pub caveats: Caveats,
}

/// One run among all.
#[derive(Clone, Debug, Serialize)]
pub struct RunCostRow {
    /// The run.
    #[serde(flatten)]
    pub run: RunTitle,
    /// The client's folder for its project.
    pub project: Option<String>,
    /// Its session.
    pub session_id: Option<SessionId>,
    /// How many launches it had.
    pub launches: usize,
    /// Its totals.
    #[serde(flatten)]
    pub figures: Figures,
    /// `None` if it wasted nothing.
    pub cause: Option<Blame>,
    /// What is missing or damaged in its files.
    pub notes: Vec<Caveat>,
}

/// What a run's most wasteful launch is due to.
#[derive(Clone, Debug, Serialize)]
pub struct Blame {
    /// That launch.
    pub launch: LaunchNumber,
    /// The cause.
    pub cause: Reason,
    /// Of the call whose miss ended reuse, or of the dearest call that gave no result.
    pub label: Option<Arc<str>>,
    /// Where a prompt changed.
    pub byte_offset: Option<usize>,
}

/// Why a launch wasted money.
#[derive(Clone, Copy, Debug, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Reason {
    /// Its agents gave no result.
    NoResult,
    /// The files do not tell the run's launches apart.
    Unknown,
    /// It missed the cache.
    #[serde(untagged)]
    Miss(Cause),
}

/// What is taken from a run while it is open.
struct Findings {
    blame: Option<Blame>,
    spending: Spending,
}

impl Wfx {
    /// Adds up the runs of every project.
    pub fn cost_of_all(&self, question: &AllCostsQuestion, progress: &dyn Progress) -> AllCosts {
        let locations = self.runs_since(question.since);
        let rules = ModelRules::new(&question.models);
        let wants_breakdown = question.by.is_some() || !rules.is_empty();
        let findings = |history: &History<'_>, ledger: &Ledger| Findings {
            blame: Blame::of(history, ledger),
            spending: if wants_breakdown {
                self.spending(history, ledger, question.by, &rules)
            } else {
                Spending::default()
            },
        };
        progress.start(locations.len());
        let surveyed = self.survey().of(&locations, findings, || progress.advance());

        let mut spending = Spending::default();
        let mut caveats = Caveats::default();
        let mut unpriced_models = BTreeSet::new();
        let mut runs = Vec::new();
        for (location, surveyed) in locations.iter().zip(surveyed) {
            match surveyed {
                Ok(mut run) => {
                    spending += std::mem::take(&mut run.extra.spending);
                    // What is only missing shows as a lower bound. Damage can move tokens from one figure to another.
                    for gap in run.gaps.iter().filter(|gap| matches!(gap, Gap::Damaged(_))) {
                        caveats.note(Caveat::Gap(gap.clone()));
                    }
                    for gap in run.gaps.iter().filter(|gap| matches!(gap, Gap::Running(_))) {
                        let (run, how) = (location.id.clone(), gap.to_string());
                        caveats.note(Caveat::Evidence(crate::EvidenceCaveat::OtherRunIsRunning { run, how }));
                    }
                    unpriced_models.extend(run.unpriced_models.iter().cloned());
                    runs.push(RunCostRow::of(location, run));
                }
                Err(error) => caveats.note(Caveat::RunLeftOut { run: location.id.clone(), why: error.to_string() }),
            }
        }
        sort_by_waste(&mut runs);

        let left_out = locations.len() - runs.len();
        let mut total: Figures = runs.iter().map(|run| run.figures).sum();
        total.spent.is_lower_bound |= left_out > 0;
        caveats.note_cost(&total.without_journal(), &unpriced_models);
        caveats.note(Caveat::Evidence(crate::EvidenceCaveat::OldRunsAreDeleted));
        rules.add_notes(&mut caveats);
        caveats.note_prices(&self.prices);
        let breakdown = wants_breakdown.then(|| Breakdown::of(spending, question.by, &rules));
        AllCosts { total, runs, breakdown, left_out, prices: PriceList::of(&self.prices), caveats }
    }

    pub(super) fn runs_since(&self, since: Option<Timestamp>) -> Vec<RunLocation> {
        let Some(since) = since else { return self.store.all_runs() };
        self.store.all_runs().into_par_iter().filter(|location| location.last_active() >= since).collect()
    }

    pub(crate) fn survey(&self) -> Survey<'_> {
        Survey { store: &self.store, prices: &self.prices, settings: self.history_settings(&Changes::default()) }
    }
}

/// Waste that has no price cannot be ranked by dollars, and must not sink out of sight.
fn sort_by_waste(runs: &mut [RunCostRow]) {
    let by_dollars = runs.iter().all(|run| run.figures.wasted.unpriced_tokens == 0);
    runs.sort_by_key(|run| {
        let Figures { wasted, spent, .. } = run.figures;
        Reverse((by_dollars.then_some(wasted.usd), wasted.total_tokens(), spent.usd, spent.total_tokens()))
    });
}

impl RunCostRow {
    fn of(location: &RunLocation, run: Surveyed<Findings>) -> Self {
        Self {
            run: RunTitle { run_id: location.id.clone(), name: run.name },
            project: location.project().map(str::to_owned),
            session_id: location.session(),
            launches: run.launches,
            figures: run.figures,
            cause: run.extra.blame,
            notes: run.gaps.into_iter().map(Caveat::Gap).collect(),
        }
    }
}

impl Blame {
    fn of(history: &History<'_>, ledger: &Ledger) -> Option<Self> {
        let wasteful = ledger.launches.iter().filter(|launch| launch.figures.wasted.total_tokens() > 0);
        let worst = wasteful.max_by_key(|launch| launch.figures.wasted.total_tokens())?;
        let unknown = Self { launch: worst.launch, cause: Reason::Unknown, label: None, byte_offset: None };
        if worst.figures.no_result.total_tokens() > worst.figures.paid_again.total_tokens() {
            let failed = worst.calls(history).into_iter().filter(|line| line.figures.no_result.total_tokens() > 0);
            let dearest = failed.max_by_key(|line| line.figures.no_result.total_tokens());
            return Some(Self {
                cause: Reason::NoResult,
                label: dearest.map(|line| line.call.label.clone()),
                ..unknown
            });
        }
        let subject = Subject::launch(history, worst.launch);
        let explanation = subject.explain(&subject.counterparts());
        Some(match explanation.lead() {
            Some(miss) if explanation.is_wasteful() => Self {
                cause: Reason::Miss(miss.cause),
                label: Some(miss.call.label.clone()),
                byte_offset: miss.byte_offset,
                ..unknown
            },
            _ => unknown,
        })
    }
}
