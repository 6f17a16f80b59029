//! The tasks that a launch has yet to run, on a virtual clock.
//!
//! What the client puts off "until the next task" it puts off with a timer of no delay. Such timers run in rounds,
//! each after the round that set it, and all of them long before a model could answer. So they take no time here.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use super::{Moment, Task};
use crate::Millis;

/// After this many rounds a timer of no delay takes a millisecond, as a real one does, so that polling with it ends.
const FREE_ROUNDS: usize = 5_000;

/// Names a piece of JavaScript that waits to be run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Ticket(pub u32);

impl Ticket {
    /// Stands for no JavaScript, but for the turn of a miss that was held back.
    pub const HELD_BACK: Self = Self(u32::MAX);
    /// Stands for the end of the calls that could not start.
    pub const FAILED_START: Self = Self(u32::MAX - 1);
}

/// The fields are in order of precedence.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Place {
    at: Millis,
    round: usize,
    task: Task,
    rank: usize,
    ticket: Ticket,
}

#[derive(Default)]
pub(crate) struct Queue {
    pub now: Millis,
    round: usize,
    tasks: BTreeSet<Place>,
    timers: FxHashMap<Ticket, Place>,
    /// Cached results that wait for their turn. Each round delivers one: the first in the journal.
    held: BTreeSet<(usize, Ticket)>,
}

impl Queue {
    pub fn soon(&mut self, ticket: Ticket) {
        self.tasks.insert(self.next_round(Task::Soon, ticket));
    }

    /// Before any other task.
    pub fn at_once(&mut self, ticket: Ticket) {
        self.tasks.insert(Place { at: self.now, round: 0, task: Task::LiveResult, rank: 0, ticket });
    }

    pub fn after_file_read(&mut self, ticket: Ticket) {
        self.tasks.insert(self.next_round(Task::FileRead, ticket));
    }

    pub fn cached_result(&mut self, ticket: Ticket, turn: usize) {
        if self.held.is_empty() {
            self.tasks.insert(self.next_round(Task::CachedResult, ticket));
        }
        self.held.insert((turn, ticket));
    }

    /// In the first round in which no cached result waits for its turn.
    pub fn after_cached_results(&mut self, ticket: Ticket) {
        self.cached_result(ticket, usize::MAX);
    }

    pub fn live_result(&mut self, ticket: Ticket, Moment { at, rank }: Moment) {
        self.tasks.insert(Place { at: at.max(self.now), round: usize::MAX, task: Task::LiveResult, rank, ticket });
    }

    pub fn set_timer(&mut self, ticket: Ticket, delay: Millis) {
        let place = match delay {
            Millis(0) if self.round < FREE_ROUNDS => self.next_round(Task::Soon, ticket),
            _ => Place { at: self.now + delay.max(Millis(1)), round: 0, task: Task::Timer, rank: 0, ticket },
        };
        self.timers.insert(ticket, place);
        self.tasks.insert(place);
    }

    fn next_round(&self, task: Task, ticket: Ticket) -> Place {
        Place { at: self.now, round: self.round + 1, task, rank: 0, ticket }
    }

    /// Whether there was such a timer.
    pub fn clear_timer(&mut self, ticket: Ticket) -> bool {
        self.timers.remove(&ticket).is_some_and(|place| self.tasks.remove(&place))
    }

    /// In the order due.
    pub fn pending(&self) -> impl Iterator<Item = (Moment, Task)> {
        self.tasks.iter().map(|place| (Moment { at: place.at, rank: place.rank }, place.task))
    }

    /// Takes the task at `position` in the order due, unless the first is due after `deadline`.
    pub fn take(&mut self, position: usize, deadline: Option<Millis>) -> Option<Ticket> {
        let first_due = self.tasks.first()?.at;
        let place = *self.tasks.iter().nth(position)?;
        if deadline.is_some_and(|deadline| first_due > deadline) {
            return None;
        }
        self.tasks.remove(&place);
        self.timers.remove(&place.ticket);
        self.now = self.now.max(first_due);
        if place.task != Task::LiveResult {
            self.round = self.round.max(place.round);
        }
        if place.task != Task::CachedResult {
            return Some(place.ticket);
        }
        let (_, ticket) = self.held.pop_first()?;
        if !self.held.is_empty() {
            self.tasks.insert(self.next_round(Task::CachedResult, ticket));
        }
        Some(ticket)
    }
}
