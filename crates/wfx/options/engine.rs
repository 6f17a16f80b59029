//! The budget and the limits that scripts run under.

use std::time::Duration;

use clap::builder::RangedU64ValueParser;
use wf_core::{Limits, Watchdog};

/// Knows of every script that a command runs.
pub static WATCHDOG: Watchdog = Watchdog::new();

#[derive(clap::Args)]
#[command(next_help_heading = "Running scripts")]
pub struct EngineOptions {
    /// The number of output tokens that the script reads as budget.total. It is no cap on what a run spends
    #[arg(long, value_name = "N", value_parser = crate::pricing::token_count)]
    pub budget: Option<u64>,
    #[command(flatten)]
    limits: LimitOptions,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Running scripts")]
pub struct LimitOptions {
    /// Give up on a script after this many seconds
    #[arg(long, value_name = "SECONDS", default_value_t = Limits::default().time.as_secs())]
    time_limit: u64,
    /// Give up on a script that needs more megabytes than this
    #[arg(long, value_name = "MB", default_value_t = Limits::default().memory_bytes >> 20)]
    memory_limit: usize,
    /// Give up on a script whose recursion or nesting needs more megabytes of stack than this, from 1 to 256
    #[arg(long, value_name = "MB", default_value_t = Limits::default().stack_bytes >> 20, value_parser = stack_megabytes())]
    stack_limit: usize,
}

fn stack_megabytes() -> RangedU64ValueParser<usize> {
    let (least, most) = Limits::STACK_BYTES.into_inner();
    RangedU64ValueParser::new().range(least as u64 >> 20..=most as u64 >> 20)
}

impl LimitOptions {
    pub fn limits(&self) -> Limits {
        Limits {
            time: Duration::from_secs(self.time_limit),
            memory_bytes: self.memory_limit.saturating_mul(1 << 20),
            stack_bytes: self.stack_limit << 20,
            watchdog: Some(&WATCHDOG),
        }
    }
}

impl EngineOptions {
    pub fn limits(&self) -> Limits {
        self.limits.limits()
    }
}
