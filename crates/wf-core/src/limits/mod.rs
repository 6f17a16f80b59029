//! What one run of a script may use, and why wfx gives up on one.

mod overruns;
mod watchdog;

use std::ops::RangeInclusive;
use std::time::Duration;

pub use overruns::Overruns;
pub use watchdog::Watchdog;

/// What one run of a script may use before wfx gives up on it.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// Processor time, so that a busy machine changes nothing. A script's timers are virtual and cost none.
    pub time: Duration,
    /// The script's own values, and the prompts and logs that it hands over.
    pub memory_bytes: usize,
    /// For calls, source and values that nest. It is brought within [`Limits::STACK_BYTES`].
    pub stack_bytes: usize,
    /// Told of each run, for a program that wants to end itself when a script cannot be interrupted.
    pub watchdog: Option<&'static Watchdog>,
}

impl Limits {
    /// Each run reserves its whole stack, and a system may refuse a larger one.
    pub const STACK_BYTES: RangeInclusive<usize> = 1 << 20..=256 << 20;
}

impl Default for Limits {
    fn default() -> Self {
        Self { time: Duration::from_secs(5), memory_bytes: 512 << 20, stack_bytes: 6 << 20, watchdog: None }
    }
}

/// Why wfx gave up on a script. The script cannot catch any of these but `Stack`.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Abort {
    /// It used up this much processor time.
    #[error("the script was still running after {0:?}")]
    Time(Duration),
    /// It needs more than this many bytes.
    #[error("the script needs more than {} MB of memory", .0 >> 20)]
    Memory(usize),
    /// Unless the script catches it. The client's stack is not the same size, so wfx cannot say that it would throw too.
    #[error("the script recurses without end, or its calls, source or values nest too deep for {} MB of stack", .0 >> 20)]
    Stack(usize),
    /// The client would go on, with a value that wfx cannot vouch for.
    #[error("wfx does not model {0}")]
    Unmodelled(String),
    /// An error in QuickJS itself.
    #[error("the JavaScript engine failed: {0}")]
    Engine(String),
}
