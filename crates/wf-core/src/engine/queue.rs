//! The tasks that a launch has yet to run, on a virtual clock.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use super::Moment;
use crate::Millis;

/// Names a piece of JavaScript that waits to be run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Ticket(pub u32);

/// What goes first among tasks that are due at the same time.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Urgency {
    /// A timer, or the start of a fan-out.
    Timer,
    FileRead,
    CachedResult,
    LiveResult,
}

type Place = (Millis, Urgency, usize, Ticket);

#[derive(Default)]
pub(crate) struct Queue {
    pub now: Millis,
    tasks: BTreeSet<Place>,
    timers: FxHashMap<Ticket, Place>,
}

impl Queue {
    pub fn soon(&mut self, ticket: Ticket) {
        self.tasks.insert((self.now, Urgency::Timer, 0, ticket));
    }

    pub fn after_file_read(&mut self, ticket: Ticket) {
        self.tasks.insert((self.now, Urgency::FileRead, 0, ticket));
    }

    pub fn cached_result(&mut self, ticket: Ticket, turn: usize) {
        self.tasks.insert((self.now, Urgency::CachedResult, turn, ticket));
    }

    pub fn live_result(&mut self, ticket: Ticket, moment: Moment) {
        self.tasks.insert((moment.at.max(self.now), Urgency::LiveResult, moment.rank, ticket));
    }

    pub fn set_timer(&mut self, ticket: Ticket, delay: Millis) {
        let place = (self.now + delay, Urgency::Timer, 0, ticket);
        self.timers.insert(ticket, place);
        self.tasks.insert(place);
    }

    /// Whether there was such a timer.
    pub fn clear_timer(&mut self, ticket: Ticket) -> bool {
        self.timers.remove(&ticket).is_some_and(|place| self.tasks.remove(&place))
    }

    pub fn len(&self) -> usize {
        self.tasks.len()
    }

    /// Takes the task at `position` in the order due, unless it is due after `deadline`.
    pub fn take(&mut self, position: usize, deadline: Option<Millis>) -> Option<Ticket> {
        let first_due = self.tasks.first()?.0;
        let place @ (.., ticket) = *self.tasks.iter().nth(position)?;
        if deadline.is_some_and(|deadline| first_due > deadline) {
            return None;
        }
        self.tasks.remove(&place);
        self.timers.remove(&ticket);
        self.now = self.now.max(first_due);
        Some(ticket)
    }
}
