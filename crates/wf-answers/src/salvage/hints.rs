//! What more a salvage could be asked to do.

use serde::Serialize;
use wf_core::Call;
use wf_reuse::salvage::{Fate, Salvage, Wishes};

use super::SalvageQuestion;
use super::salvager::{Salvager, Saving};

/// What more a salvage could be asked to do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SalvageHint {
    /// Go on without the failed calls.
    AcceptFailures,
    /// Be given a result for a failure that cannot be accepted.
    SupplyResult,
    /// Reuse stale results.
    Keep,
}

/// What caution costs: results that would be served if the project's changes do not matter.
#[derive(Clone, Debug, Serialize)]
pub struct WayOut {
    /// Those results.
    #[serde(flatten)]
    pub saving: Saving,
    /// The words of the command that serves them.
    pub command: Vec<String>,
}

impl SalvageHint {
    pub(super) fn all(salvage: &Salvage, wishes: &Wishes) -> Vec<Self> {
        let fates = &salvage.fates;
        let has_stale = fates.iter().any(Fate::is_stale);
        let has_failed = fates.iter().any(|fate| matches!(fate, Fate::Failed | Fate::Junk(_)));
        let mut hints = Vec::new();
        if has_failed && fates.iter().any(|fate| matches!(fate, Fate::FollowsLive(_) | Fate::BehindGap)) {
            hints.push(if wishes.accept_failures { Self::SupplyResult } else { Self::AcceptFailures });
        }
        if has_stale && salvage.not_kept.without_result.is_empty() {
            hints.push(Self::Keep);
        }
        hints
    }
}

impl WayOut {
    /// `None` unless a result is stale only for a change that its agent may never have seen, and ignoring that helps.
    pub(super) fn of(
        salvager: &Salvager<'_>,
        salvage: &Salvage,
        question: &SalvageQuestion,
        run_word: String,
    ) -> Option<Self> {
        if !salvage.fates.iter().any(|fate| matches!(fate, Fate::Stale(reason) if reason.is_caution())) {
            return None;
        }
        let relaxed = salvager.plan_ignoring_changes(&question.wishes).ok()?.salvage;
        let served: std::collections::HashSet<_> = salvage.plan.cached_calls().map(|call| &call.agent).collect();
        let is_gain = |call: &&Call| relaxed.promise.is_sure[call.index.offset()] && !served.contains(&call.agent);
        let saving = salvager.saving_of(relaxed.plan.calls.iter().filter(is_gain).collect());
        let mut command = question.command(run_word);
        command.push("--ignore-changes".into());
        (saving.calls > 0).then_some(Self { saving, command })
    }
}

impl SalvageQuestion {
    /// The words of the command that asks the same, without changes to ignore, and writes the run.
    pub(crate) fn command(&self, run_word: String) -> Vec<String> {
        let Wishes { keep, rerun, supply, accept_failures } = &self.wishes;
        let mut words = vec!["wfx".to_owned(), "salvage".to_owned(), run_word];
        words.extend(self.next.options().iter().flat_map(|option| option.words()));
        words.extend(keep.iter().flat_map(|label| ["--keep".to_owned(), label.to_string()]));
        words.extend(rerun.iter().flat_map(|label| ["--rerun".to_owned(), label.to_string()]));
        words.extend(supply.iter().flat_map(|it| ["--result".to_owned(), format!("{}={}", it.calls, it.result)]));
        words.extend(accept_failures.then(|| "--accept-failures".to_owned()));
        words
    }
}
