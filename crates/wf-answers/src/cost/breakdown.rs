//! Where the money of some runs went.

use std::cmp::Reverse;

use serde::Serialize;
use wf_core::files::RunLocation;
use wf_core::files::salvage::SalvageFile;
use wf_core::{History, Run, RunId};
use wf_cost::{Cost, Grouping, Ledger, Share, Spending};

use super::what_if::ModelRules;
use crate::{Caveat, Caveats, Wfx};

/// Where the money of some runs went.
#[derive(Clone, Debug, Serialize)]
pub struct Breakdown {
    /// What the groups are. `None` if that was not asked, and then there are none.
    pub by: Option<Grouping>,
    /// The dearest first.
    pub groups: Vec<BreakdownGroup>,
    /// Of all groups.
    #[serde(flatten)]
    pub total: Share,
    /// Whether other models were asked about.
    pub models_changed: bool,
    /// Spent by calls that name no model, and so took the session's.
    pub inherited: Portion,
    /// Spent on writing prompts to a cache that was empty or had expired.
    pub cold_caches: Portion,
    /// The runs that count with the one asked about, since one was salvaged from another.
    pub related_runs: Vec<RunId>,
}

/// One model, phase, workflow or call site.
#[derive(Clone, Debug, Serialize)]
pub struct BreakdownGroup {
    /// `None` for calls that have no phase, or whose line or workflow is not known.
    pub name: Option<String>,
    /// What it spent.
    #[serde(flatten)]
    pub figures: Share,
    /// From 0 to 1.
    pub share: f64,
}

/// A part of what was spent.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Portion {
    /// The part.
    pub spent: Cost,
    /// From 0 to 1: of the dollars or, if some tokens have no price, of the tokens.
    pub share: f64,
}

impl Breakdown {
    pub(super) fn of(spending: Spending, by: Option<Grouping>, rules: &ModelRules) -> Self {
        let whole = spending.total.spent;
        let portion = |spent| Portion { spent, share: share_of(&spent, &whole) };
        let mut groups = Vec::new();
        if by.is_some() {
            for (name, figures) in spending.groups {
                groups.push(BreakdownGroup { name, figures, share: share_of(&figures.spent, &whole) });
            }
        }
        groups.sort_by_key(|group| Reverse((group.figures.spent.usd, group.figures.spent.total_tokens())));
        Self {
            by,
            groups,
            total: spending.total,
            models_changed: !rules.is_empty(),
            inherited: portion(spending.inherited),
            cold_caches: portion(spending.cold_caches),
            related_runs: Vec::new(),
        }
    }
}

pub(super) fn share_of(part: &Cost, whole: &Cost) -> f64 {
    let (part, whole) = match whole.unpriced_tokens {
        0 => (part.usd.to_f64(), whole.usd.to_f64()),
        _ => (part.total_tokens() as f64, whole.total_tokens() as f64),
    };
    if whole > 0.0 { part / whole } else { 0.0 }
}

impl Wfx {
    pub(super) fn spending(
        &self,
        history: &History<'_>,
        ledger: &Ledger,
        by: Option<Grouping>,
        rules: &ModelRules,
    ) -> Spending {
        ledger.spending(history, &self.prices, by.unwrap_or(Grouping::Workflow), &|call| rules.model_for(call))
    }

    /// Of `own`, which is one run's, with the runs that it was salvaged from or into.
    pub(super) fn breakdown_with_salvages(
        &self,
        run: &Run,
        mut own: Spending,
        by: Option<Grouping>,
        rules: &ModelRules,
        caveats: &mut Caveats,
    ) -> Breakdown {
        let related = self.related_by_salvage(&run.location);
        let surveyed = self.survey().of(&related, |history, ledger| self.spending(history, ledger, by, rules), || ());
        let mut related_runs = Vec::new();
        for (location, surveyed) in related.into_iter().zip(surveyed) {
            match surveyed {
                Ok(other) => {
                    caveats.note_cost(&other.figures.spent, &other.unpriced_models);
                    own += other.extra;
                    related_runs.push(location.id);
                }
                Err(error) => caveats.note(Caveat::RunLeftOut { run: location.id, why: error.to_string() }),
            }
        }
        Breakdown { related_runs, ..Breakdown::of(own, by, rules) }
    }

    /// The other runs that go back to the same first run.
    fn related_by_salvage(&self, run: &RunLocation) -> Vec<RunLocation> {
        let ancestors =
            |of: &RunLocation| SalvageFile::of(of).ok().flatten().map(|it| it.ancestors(of)).unwrap_or_default();
        let mut related = ancestors(run);
        let first = related.last().unwrap_or(run).id.clone();
        let mut store = self.store.clone();
        if let Some(config_dir) = run.config_dir() {
            store.config_dir = config_dir.to_owned();
        }
        for other in store.all_runs() {
            let is_known = other.id == run.id || related.iter().any(|known| known.id == other.id);
            if !is_known && ancestors(&other).last().is_some_and(|root| root.id == first) {
                related.push(other);
            }
        }
        related
    }
}
