//! Prices Claude Code workflow runs and estimates their resumes.
//!
//! | Type | Answers |
//! |---|---|
//! | [`Prices`], [`Usd`] | What tokens cost at list prices, exactly |
//! | [`Cost`] | What some agents used, in tokens and dollars, and what is not known of that |
//! | [`Ledger`] | What each launch spent, saved and paid for again |
//! | [`Estimate`] | What the live calls of a plan will cost, given some [`Evidence`] |
//! | [`SideEffects`] | What a call that will run again changed before |
//! | [`survey`] | The ledgers of many runs, in bounded memory |
//!
//! ```
//! use wf_core::usage::Speed;
//! use wf_core::{Tokens, Usage};
//! use wf_cost::Prices;
//!
//! let mut usage = Usage::default();
//! let tokens = Tokens { output: 2_000, cache_write_5m: 20_000, ..Tokens::default() };
//! usage.add_request(&"claude-opus-5-6[1m]".into(), Speed::Standard, tokens);
//! assert_eq!(Prices::builtin().cost(&usage).usd.to_string(), "$0.14");
//! ```

mod cost;
pub mod estimate;
mod ledger;
mod money;
mod prices;
mod side_effects;
pub mod survey;

use rustc_hash::FxHashMap;
use wf_core::files::journal::Row;
use wf_core::files::map_in_parallel;
use wf_core::{Call, Run};

pub use cost::Cost;
pub use estimate::{Estimate, Evidence, Range, Sample};
pub use ledger::{CallLedger, Figures, LaunchLedger, Ledger, PhaseLedger};
pub use money::Usd;
pub use prices::{PriceError, Prices};
pub use side_effects::SideEffects;

/// Does `work`, such as replaying a script, while other threads read the transcripts that a [`Ledger`] will need.
pub fn while_reading<T>(run: &Run, work: impl FnOnce() -> T) -> T {
    const WORTH_A_THREAD: usize = 32;
    let agents: Vec<_> = run.journal.rows.iter().filter(|row| !row.ends_an_attempt()).filter_map(Row::agent).collect();
    if agents.len() < WORTH_A_THREAD {
        return work();
    }
    rayon::in_place_scope(|threads| {
        threads.spawn(|_| drop(map_in_parallel(&agents, |agent| run.closing(agent))));
        work()
    })
}

/// In the order of each phase's first call.
fn by_phase<'a, 'c, T>(items: &'a [T], call: impl Fn(&T) -> &'c Call) -> Vec<(Option<&'c str>, Vec<&'a T>)> {
    let (mut phases, mut offsets) = (Vec::new(), FxHashMap::default());
    for item in items {
        let phase = call(item).phase.as_deref();
        let offset = *offsets.entry(phase).or_insert(phases.len());
        if offset == phases.len() {
            phases.push((phase, Vec::new()));
        }
        phases[offset].1.push(item);
    }
    phases
}
