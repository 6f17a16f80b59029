//! A whole run, launch by launch and call by call: all that the HTML report shows.
//!
//! | File | Job |
//! |---|---|
//! | `launch` | One launch: its times, its miss and its calls |
//! | `call` | One call: its state, its cost, and where it stands in other launches |
//! | `lanes` | The order in which calls are listed |

mod call;
mod lanes;
mod launch;

use std::cmp::Reverse;
use std::sync::Arc;

use serde::Serialize;
use wf_core::history::Changes;
use wf_core::{CallIndex, LaunchNumber, Run, Script};
use wf_cost::{Cost, Figures, Ledger};

pub use call::{CallMark, CallTimes, EarlierCall, Payer, ReportedCall, ScriptLine};
pub use lanes::{LaneEntry, LaneRow};
pub use launch::{LaunchEnd, ReportedLaunch};

use crate::{Caveats, RunTitle, Wfx};

/// How many calls are named as the costliest, and as the slowest.
const RANKED: usize = 3;

/// A whole run, launch by launch and call by call.
#[derive(Clone, Debug, Serialize)]
pub struct Report {
    /// The run.
    #[serde(flatten)]
    pub run: RunTitle,
    /// Oldest first.
    pub launches: Vec<ReportedLaunch>,
    /// Of all launches.
    pub total: Figures,
    /// How many calls of all launches have each mark.
    pub counts: Vec<MarkCount>,
    /// Whether every model has a price. If not, calls are compared by their tokens.
    pub is_all_priced: bool,
    /// The calls that spent most, the costliest first.
    pub costliest: Vec<CallPlace>,
    /// The calls that ran longest, the slowest first.
    pub slowest: Vec<CallPlace>,
    /// What was spent on each model, the most first.
    pub models: Vec<ModelSpend>,
    /// Each script that a launch ran, children included.
    #[serde(skip)]
    pub scripts: Vec<Script>,
    /// What limits the answer as a whole. Each launch has its own too.
    #[serde(flatten)]
    pub caveats: Caveats,
}

/// One call of one launch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct CallPlace {
    /// The launch.
    pub launch: LaunchNumber,
    /// The call.
    pub index: CallIndex,
}

/// How many calls have a mark. A mark that no call has is not listed.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct MarkCount {
    /// The mark.
    pub mark: CallMark,
    /// At least 1.
    pub calls: usize,
}

/// What a run spent on one model.
#[derive(Clone, Debug, Serialize)]
pub struct ModelSpend {
    /// Its id, as the transcripts have it.
    pub model: Arc<str>,
    /// Tokens and dollars.
    pub spent: Cost,
}

impl Wfx {
    /// Everything about a run that was opened with [`Wfx::open`].
    pub fn report(&self, run: &Run) -> Report {
        let history = self.history(run, &Changes::default());
        let ledger = Ledger::of(&history, &self.prices);
        let mut launches: Vec<ReportedLaunch> = Vec::new();
        let mut payers = call::Payers::default();
        for (launch, books) in run.launches.iter().zip(&ledger.launches) {
            launches.push(self.reported_launch(&history, launch, books, &launches, &mut payers));
        }

        let (total, is_all_priced) = (ledger.total(), ledger.unpriced_models.is_empty());
        let mut caveats = Caveats::default();
        caveats.note_ledger(&ledger, &self.prices);
        caveats.note_prices(&self.prices);
        let caveats = caveats.close(run);
        let mut scripts = Vec::new();
        for launch in &mut launches {
            launch.caveats.notes.retain(|note| !caveats.notes.contains(note));
            for script in &history.launch(launch.number).trace.scripts {
                if !scripts.contains(script) {
                    scripts.push(script.clone());
                }
            }
        }
        let mut models: Vec<_> =
            ledger.by_model(&self.prices).into_iter().map(|(model, spent)| ModelSpend { model, spent }).collect();
        models.sort_by_key(|model| Reverse(size_of(&model.spent, is_all_priced)));
        Report {
            run: RunTitle::of(run),
            total,
            counts: MarkCount::of(launches.iter().flat_map(|launch| &launch.calls)),
            is_all_priced,
            costliest: greatest(&launches, |call| call.spent.map_or(0, |spent| size_of(&spent, is_all_priced))),
            slowest: greatest(&launches, |call| call.times.map_or(0, |times| times.duration().0)),
            launches,
            models,
            scripts,
            caveats,
        }
    }
}

impl Report {
    /// The call that stands there.
    pub fn call(&self, place: CallPlace) -> &ReportedCall {
        &self.launches[place.launch.offset()].calls[place.index.offset()]
    }

    /// How many calls of all launches have this mark.
    pub fn count(&self, mark: CallMark) -> usize {
        self.counts.iter().find(|count| count.mark == mark).map_or(0, |count| count.calls)
    }

    /// What costs are compared by: millionths of a dollar or, if a model has no price, tokens.
    pub fn size_of(&self, cost: &Cost) -> u64 {
        size_of(cost, self.is_all_priced)
    }
}

fn size_of(cost: &Cost, is_all_priced: bool) -> u64 {
    if is_all_priced { (cost.usd.to_f64() * 1e6).round() as u64 } else { cost.total_tokens() }
}

fn greatest(launches: &[ReportedLaunch], size: impl Fn(&ReportedCall) -> u64) -> Vec<CallPlace> {
    let mut calls: Vec<_> = launches.iter().flat_map(|launch| &launch.calls).filter(|call| size(call) > 0).collect();
    calls.sort_by_key(|call| Reverse(size(call)));
    calls.iter().take(RANKED).map(|call| call.place).collect()
}

impl MarkCount {
    fn of<'c>(calls: impl Iterator<Item = &'c ReportedCall> + Clone) -> Vec<Self> {
        let count = |mark| Self { mark, calls: calls.clone().filter(|call| call.marks.contains(&mark)).count() };
        CallMark::ALL.into_iter().map(count).filter(|count| count.calls > 0).collect()
    }
}
