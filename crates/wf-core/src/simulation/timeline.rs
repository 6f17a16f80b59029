//! When each live call queued, started and ended, and what that adds up to.

use crate::{CallIndex, Millis};

/// The client's own stamps for the end of one call and the making of the next may overlap by this much.
const START_LAG: Millis = Millis(50);

/// A live call's time, on the launch's clock.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Span {
    /// When the script called `agent()`.
    pub made: Millis,
    /// When it got a slot.
    pub started: Millis,
    /// When it gave the slot back, or the launch ended.
    pub ended: Millis,
}

impl Span {
    /// How long it waited for a slot.
    pub fn queued(&self) -> Millis {
        self.started - self.made
    }

    /// How long it held one.
    pub fn duration(&self) -> Millis {
        self.ended - self.started
    }
}

/// The times of one trace.
#[derive(Clone, Debug, Default)]
pub struct Timeline {
    /// By call.
    pub(super) spans: Vec<Option<Span>>,
    /// From the launch's start to its end.
    pub wall: Millis,
}

impl Timeline {
    /// `None` for a call that was cached or never got a slot, or whose times no file holds.
    pub fn span(&self, call: CallIndex) -> Option<Span> {
        *self.spans.get(call.offset())?
    }

    /// Each call that got a slot.
    pub fn spans(&self) -> impl Iterator<Item = (CallIndex, Span)> + '_ {
        self.spans.iter().enumerate().filter_map(|(offset, span)| Some((CallIndex::at(offset), (*span)?)))
    }

    /// The sum of every call's wait for a slot.
    pub fn queued(&self) -> Millis {
        self.spans().map(|(_, span)| span.queued()).sum()
    }

    /// By call, how long it waited because every slot was taken. Any call starts a moment after it is made, and that
    /// is no such wait.
    pub fn waits_for_a_slot(&self) -> Vec<Millis> {
        let freed = self.ends_of_peaks();
        let wait = |span: &Span| {
            let next_freed = freed.get(freed.partition_point(|at| *at <= span.made + START_LAG));
            if next_freed.is_some_and(|at| *at <= span.started) { span.queued() } else { Millis(0) }
        };
        self.spans.iter().map(|span| span.as_ref().map_or(Millis(0), wait)).collect()
    }

    /// Each time at which a call ended while the most were running, in order.
    pub(super) fn ends_of_peaks(&self) -> Vec<Millis> {
        let (peak, load) = (self.peak(), self.load());
        load.array_windows().filter(|[full, _]| full.1 == peak).map(|[_, end]| end.0).collect()
    }

    /// The sum of every call's duration.
    pub fn busy(&self) -> Millis {
        self.spans().map(|(_, span)| span.duration()).sum()
    }

    pub(super) fn last_end(&self) -> Millis {
        self.spans().map(|(_, span)| span.ended).max().unwrap_or_default()
    }

    /// The most calls that ran at once.
    pub fn peak(&self) -> usize {
        self.load().iter().map(|(_, running)| *running).max().unwrap_or(0)
    }

    /// How many calls are running after each start and each end, in order of time.
    pub(super) fn load(&self) -> Vec<(Millis, usize)> {
        let lasting = self.spans().map(|(_, span)| span).filter(|span| span.started < span.ended);
        load(lasting.map(|span| (span.started, span.ended)))
    }
}

/// How many of the `stretches` are open after each of their edges. One that ends makes room before another starts.
pub(super) fn load<T: Ord + Copy>(stretches: impl Iterator<Item = (T, T)>) -> Vec<(T, usize)> {
    let mut edges: Vec<(T, isize)> = stretches.flat_map(|(from, to)| [(from, 1), (to, -1)]).collect();
    edges.sort_unstable();
    let mut open = 0_usize;
    let count = |(at, change)| {
        open = open.saturating_add_signed(change);
        (at, open)
    };
    edges.into_iter().map(count).collect()
}
