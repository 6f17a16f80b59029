//! Answers as text for terminals. Nothing here works a figure out.

pub mod backtest;
pub mod breakdown;
pub mod calls;
pub mod caveats;
pub mod cost;
pub mod denial;
pub mod difference;
pub mod doctor;
pub mod effects;
pub mod explanation;
pub mod findings;
pub mod fixtures;
pub mod forecast;
pub mod freeze;
mod github;
pub mod ledger;
pub mod live;
pub mod outlook;
pub mod overview;
mod page;
pub mod progress;
pub mod remedies;
pub mod replay;
pub mod runs;
pub mod salvage;
pub mod shell;
pub mod show;
pub mod simulation;
mod table;

pub use page::{Page, Tone, escaped, escaped_json};
pub use wf_answers::{money, words};

pub fn local_time(at: jiff::Timestamp) -> String {
    words::time(at, &jiff::tz::TimeZone::system())
}
