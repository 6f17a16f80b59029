//! How long a launch takes with more or fewer slots: its script runs again on a virtual clock, with each call as long
//! as it was.
//!
//! | File | Job |
//! |---|---|
//! | `timeline` | When each live call queued, started and ended, and what that adds up to |
//! | `measured` | A past launch's timeline, and the concurrency that it shows |
//! | `twins` | Which recorded call a simulated one is, when another order changes keys and prompts |
//! | `simulator` | Running the script with a given number of slots |
//! | `critical_path`, `barriers` | Where the time went |
//! | `expected` | The duration of a launch that has not happened yet |

mod barriers;
mod critical_path;
mod expected;
mod measured;
mod simulator;
mod timeline;
mod twins;

pub use barriers::Barrier;
pub use critical_path::{Step, Wait};
pub use expected::ExpectedDuration;
pub use measured::{Concurrency, Measured};
pub use simulator::{Reuse, Simulation, Simulator};
pub use timeline::{Span, Timeline};

use crate::Millis;
use crate::engine::DEFAULT_SLOTS;

/// How many live calls may run at once.
pub type Slots = std::num::NonZeroUsize;

/// The client's limit on a machine with this many processors, unless the user sets another.
pub fn default_slots(processors: usize) -> Slots {
    Slots::new(processors.saturating_sub(2).clamp(2, DEFAULT_SLOTS)).unwrap_or(Slots::MIN)
}

fn median(mut durations: Vec<Millis>) -> Option<Millis> {
    durations.sort_unstable();
    durations.get(durations.len() / 2).copied()
}
