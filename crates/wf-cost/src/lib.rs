//! Prices Claude Code workflow runs and estimates their resumes.
//!
//! | Type | Answers |
//! |---|---|
//! | [`Prices`], [`Usd`] | What tokens cost at list prices, exactly |
//! | [`Cost`] | What some agents used, in tokens and dollars, and what is not known of that |
//! | [`Ledger`] | What each launch spent, saved and paid for again |
//! | [`Estimate`] | What the live calls of a plan will cost, given some [`Evidence`] |
//! | [`Spending`] | Where the money went: by model, phase, workflow or call site |
//! | [`Trial`] | How the estimate of a past launch would have fared |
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

#![warn(missing_docs)]

mod backtest;
mod cost;
pub mod estimate;
mod ledger;
mod money;
mod payers;
mod prices;
mod reprice;
mod side_effects;
pub mod survey;

use wf_core::Run;
use wf_core::files::journal::Row;
use wf_core::files::map_in_parallel;

pub use backtest::{Trial, TrialOutcome};
pub use cost::Cost;
pub use estimate::{Estimate, Evidence, Precedents, Range, Sample};
pub use ledger::{CallLedger, Figures, Grouping, LaunchLedger, Ledger, Share, Spending};
pub use money::Usd;
pub use payers::PaidBy;
pub use prices::{PriceError, PriceRemark, Prices};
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
