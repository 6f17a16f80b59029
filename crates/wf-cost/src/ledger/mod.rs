//! What each launch of a run spent, saved and paid for again.
//!
//! | File | Job |
//! |---|---|
//! | `books` | Charging each agent to the one launch that started it |
//! | `figures` | The sums |
//! | `spending` | The same charges by model, phase, workflow or call site |

mod books;
mod figures;
mod spending;

use std::collections::BTreeSet;
use std::sync::Arc;

use jiff::Timestamp;
use rustc_hash::{FxHashMap, FxHashSet};
use wf_core::{AgentId, Call, History, Key, Launch, LaunchNumber, Usage};
use wf_diff::Repeat;

pub use figures::Figures;
pub use spending::{Grouping, Share, Spending};

use crate::{Cost, PaidBy, Prices};

/// What each launch of a run spent, saved and paid for again.
#[derive(Clone, Debug)]
pub struct Ledger {
    /// Oldest first.
    pub launches: Vec<LaunchLedger>,
    /// The models that the dollars leave out.
    pub unpriced_models: BTreeSet<Arc<str>>,
}

/// One launch's part of a [`Ledger`].
#[derive(Clone, Debug)]
pub struct LaunchLedger {
    /// Its number.
    pub launch: LaunchNumber,
    /// Its totals.
    pub figures: Figures,
    /// How many calls the journal served.
    pub cached_calls: usize,
    /// How many ran although they had finished before.
    pub calls_paid_again: usize,
    charges: Vec<Charge>,
    saved_by_agent: FxHashMap<AgentId, Cost>,
}

/// One call's part of a [`LaunchLedger`].
#[derive(Clone, Copy, Debug)]
pub struct CallLedger<'h> {
    /// The call.
    pub call: &'h Call,
    /// More than one if an agent stalled and was restarted.
    pub agents: usize,
    /// Its totals.
    pub figures: Figures,
    /// It is one of [`LaunchLedger::calls_paid_again`].
    pub is_paid_again: bool,
    /// The plugin served it. [`LaunchLedger::paid_by`] names the launch that paid.
    pub is_served_by_wfx: bool,
}

/// What stands in the ledger of another copy of the run.
#[derive(Default)]
pub(crate) struct Counted {
    pub agents: FxHashSet<AgentId>,
    /// By when each began.
    pub launches: FxHashSet<Timestamp>,
}

/// One agent's bill.
#[derive(Clone, Debug)]
struct Charge {
    agent: AgentId,
    /// `None` for a transcript that the journal does not name.
    key: Option<Key>,
    usage: Usage,
    cost: Cost,
    /// The part of `cost` that filled a cold prompt cache.
    cold: Cost,
    has_uncounted_compaction: bool,
    repeat: Option<Repeat>,
    gave_no_result: bool,
    served: Option<Serving>,
}

/// A result that the plugin gave an agent.
#[derive(Clone, Debug)]
struct Serving {
    saved: Cost,
    /// `None` if the plugin's notes are gone.
    paid_by: Option<PaidBy>,
}

impl Ledger {
    /// Of every launch.
    pub fn of(history: &History<'_>, prices: &Prices) -> Self {
        Self::without(history, &history.run.launches, prices, &Counted::default())
    }

    /// A ledger of that launch alone, which reads no transcript that it does not need.
    pub fn of_launch(history: &History<'_>, launch: &Launch, prices: &Prices) -> Self {
        Self::without(history, std::slice::from_ref(launch), prices, &Counted::default())
    }

    /// Of all its launches.
    pub fn total(&self) -> Figures {
        self.launches.iter().map(|launch| launch.figures).sum()
    }

    /// How many agents were compacted by a request that no file holds.
    pub fn compacted_agents(&self) -> usize {
        self.launches.iter().flat_map(|launch| &launch.charges).filter(|it| it.has_uncounted_compaction).count()
    }
}

impl Charge {
    fn figures(&self) -> Figures {
        let cost_if = |holds: bool| if holds { self.cost } else { Cost::default() };
        Figures {
            spent: self.cost,
            saved: Cost::default(),
            saved_by_wfx: self.served.as_ref().map_or(Cost::default(), |served| served.saved),
            paid_again: cost_if(self.repeat.is_some()),
            avoidable: cost_if(self.repeat == Some(Repeat::Identical)),
            no_result: cost_if(self.gave_no_result),
            wasted: cost_if(self.repeat.is_some() || self.gave_no_result),
        }
    }
}

impl LaunchLedger {
    /// Those that it started, served ones included.
    pub fn agents(&self) -> impl ExactSizeIterator<Item = &AgentId> {
        self.charges.iter().map(|charge| &charge.agent)
    }

    /// How many calls the plugin served.
    pub fn calls_served_by_wfx(&self) -> usize {
        self.charges.iter().filter(|charge| charge.served.is_some()).count()
    }

    /// The launches that paid for those, as far as the plugin's notes tell.
    pub fn payers(&self) -> BTreeSet<&PaidBy> {
        self.charges.iter().filter_map(|charge| charge.served.as_ref()?.paid_by.as_ref()).collect()
    }

    /// The launch that paid for a call that the plugin served.
    pub fn paid_by(&self, call: &Call) -> Option<&PaidBy> {
        let own = self.charges.iter().filter(|charge| charge.key == Some(call.key));
        own.filter_map(|charge| charge.served.as_ref()).find_map(|served| served.paid_by.as_ref())
    }

    /// In the order made. This replays the launch.
    pub fn calls<'h>(&self, history: &'h History<'_>) -> Vec<CallLedger<'h>> {
        let mut by_key = FxHashMap::<Option<Key>, Vec<&Charge>>::default();
        for charge in &self.charges {
            by_key.entry(charge.key).or_default().push(charge);
        }
        let calls = history.launch(self.launch).trace.calls.iter().map(|call| {
            let charges = by_key.remove(&Some(call.key)).unwrap_or_default();
            let mut figures: Figures = charges.iter().map(|charge| charge.figures()).sum();
            if call.is_cached() && self.cached_calls > 0 {
                let saved = call.agent.as_ref().and_then(|agent| self.saved_by_agent.get(agent));
                figures.saved = saved.copied().unwrap_or(Cost::UNKNOWN);
            }
            CallLedger {
                call,
                agents: charges.len(),
                figures,
                is_paid_again: charges.iter().any(|charge| charge.repeat.is_some()),
                is_served_by_wfx: charges.iter().any(|charge| charge.served.is_some()),
            }
        });
        calls.collect()
    }

    /// How many agents belong to none of [`Self::calls`], and what they spent.
    pub fn unattributed(&self, history: &History<'_>) -> (usize, Cost) {
        let keys: FxHashSet<Key> = match history.continuation(&history.run.launches[self.launch.offset()]) {
            Some(continuation) => continuation.live,
            None => history.launch(self.launch).trace.calls.iter().map(|call| call.key).collect(),
        };
        let strays = self.charges.iter().filter(|charge| charge.key.is_none_or(|key| !keys.contains(&key)));
        (strays.clone().count(), strays.map(|charge| charge.cost).sum())
    }
}
