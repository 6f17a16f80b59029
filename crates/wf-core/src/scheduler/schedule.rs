//! The order in which live calls finish. Every choice that the client leaves to chance goes through here.

use super::Reply;
use crate::{Call, Millis};

/// When a call finishes. Of two at the same time, the lower rank is first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Moment {
    /// On the launch's clock.
    pub at: Millis,
    /// Its place among those that finish at that time.
    pub rank: usize,
}

/// What a launch can be waiting to do, in order of precedence within a round.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Task {
    /// A timer's callback.
    Timer,
    /// The start of a fan-out or of a child that is called by name, or a timer of no delay.
    Soon,
    /// A result that is served in the journal's order.
    CachedResult,
    /// The start of a child that is called by path.
    FileRead,
    /// The end of a live call.
    LiveResult,
}

/// Decides when each live call ends, and which of the tasks that are due runs first.
pub trait Schedule {
    /// Asked for each live call that will settle, when it gets a slot at `now`.
    fn finish(&mut self, call: &Call, reply: &Reply, now: Millis) -> Moment;

    /// Which of the `pending` tasks runs as task number `task`. They come in the order due, each with its time.
    fn pick(&mut self, _task: usize, _pending: &mut dyn Iterator<Item = (Moment, Task)>) -> usize {
        0
    }
}

/// Each call takes as long as its reply says.
pub struct VirtualTime;

impl Schedule for VirtualTime {
    fn finish(&mut self, call: &Call, reply: &Reply, now: Millis) -> Moment {
        Moment { at: now + reply.duration, rank: call.index.offset() }
    }
}

/// Each call takes a random share of up to twice as long as its reply says; the same shares for the same seed.
pub struct Seeded(fastrand::Rng);

impl Seeded {
    /// The seed decides every share.
    pub fn new(seed: u64) -> Self {
        Self(fastrand::Rng::with_seed(seed))
    }
}

impl Schedule for Seeded {
    fn finish(&mut self, _: &Call, reply: &Reply, now: Millis) -> Moment {
        Moment { at: now + Millis(self.0.u64(0..=reply.duration.0.saturating_mul(2))), rank: self.0.u32(..) as usize }
    }
}
