//! Holding calls at a limit, asking the user, and pausing.
//!
//! A call is never refused, since the script would go on with `null`. It is held, and the whole launch is stopped once
//! nothing that has been paid for is still on its way.

use jiff::{SignedDuration, Timestamp};
use wf_core::CallIndex;

use super::Launch;
use super::calls::{Payment, Stage};
use crate::limit::{Admission, Limits, Spending};
use crate::listing::Lister;
use crate::{Breach, EventId, Limit, Notice, Order, Reply, State};

/// The client starts an agent over when it has been silent for three minutes, and fails its call the sixth time.
const LONGEST_HELD_REQUEST: SignedDuration = SignedDuration::from_secs(150);
/// An agent's result is in the journal long before this.
const WAIT_FOR_RESULT: SignedDuration = SignedDuration::from_secs(2);

pub(super) struct Gate {
    pub limits: Limits,
    has_person: bool,
    phase: Phase,
    holds: Vec<Hold>,
    /// The client has taken a held agent for stalled.
    is_urgent: bool,
}

enum Phase {
    Going,
    Asking(Breach),
    Pausing(Breach),
    Stopping(Breach),
    Paused,
    Ended,
}

/// An event that has not been replied to.
struct Hold {
    event: EventId,
    call: CallIndex,
    point: Point,
    since: Timestamp,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Point {
    Spawn,
    Request,
}

impl Gate {
    pub fn new(limits: Limits, has_person: bool) -> Self {
        Self { limits, has_person, phase: Phase::Going, holds: Vec::new(), is_urgent: false }
    }

    pub fn state(&self) -> State {
        match self.phase {
            Phase::Going => State::Running,
            Phase::Asking(_) => State::Asking,
            Phase::Pausing(_) | Phase::Stopping(_) => State::Pausing,
            Phase::Paused => State::Paused,
            Phase::Ended => State::Ended,
        }
    }

    pub fn holds(&self, call: CallIndex) -> bool {
        self.holds.iter().any(|hold| hold.call == call)
    }
}

impl Launch {
    /// Replies to the event as soon as the limits allow, which is mostly at once.
    pub(super) fn hold(&mut self, event: EventId, call: CallIndex, point: Point, now: Timestamp) {
        self.gate.holds.push(Hold { event, call, point, since: now });
        self.release(now);
    }

    pub(super) fn release(&mut self, now: Timestamp) {
        for hold in std::mem::take(&mut self.gate.holds) {
            match self.admit(&hold) {
                Admission::Go => {
                    let is_free = hold.point == Point::Spawn && self.looks_free(hold.call);
                    let call = self.calls.get(hold.call);
                    (call.stage, call.last_sign) = (Stage::Running, now);
                    if !is_free {
                        call.payment = Payment::Paid;
                    }
                    self.reply(hold.event, Reply::Go);
                    continue;
                }
                Admission::Meets(limit) if matches!(self.gate.phase, Phase::Going) => self.meet(limit, hold.call),
                Admission::Meets(_) | Admission::Wait => {}
            }
            self.gate.holds.push(hold);
        }
        self.stop_if_due(now);
    }

    fn admit(&mut self, hold: &Hold) -> Admission {
        let is_under_way = self.calls.get(hold.call).is_paid();
        match self.gate.phase {
            Phase::Stopping(_) => return Admission::Wait,
            Phase::Pausing(_) if !is_under_way => return Admission::Wait,
            _ if hold.point == Point::Spawn && self.looks_free(hold.call) => return Admission::Go,
            Phase::Asking(_) if !is_under_way => return Admission::Wait,
            _ => {}
        }
        if is_under_way || !self.gate.limits.look_ahead() {
            return self.gate.limits.admit_request(&self.spending());
        }
        self.project_if_due();
        let (ahead, expected) = self.ahead(Some(hold.call));
        match self.gate.limits.admit_call(&self.spending(), &ahead, expected) {
            // Waiting is only a precaution, and an agent that has started cannot wait for long.
            Admission::Wait if hold.point == Point::Request => Admission::Go,
            admission => admission,
        }
    }

    fn looks_free(&self, call: CallIndex) -> bool {
        self.calls.all[&call].made.is_some_and(|made| self.made.calls[made.offset()].looks_free)
    }

    fn spending(&self) -> Spending<'_> {
        Spending { spent: self.calls.spent, paid_calls: self.calls.paid().count(), windows: &self.windows }
    }

    fn meet(&mut self, limit: Limit, call: CallIndex) {
        let (ahead, _) = self.ahead(Some(call));
        let breach = Breach { limit, spent: self.calls.spent.usd, paid_calls: self.calls.paid().count(), ahead };
        if self.gate.has_person {
            self.orders.push(Order::Ask(self.id.clone(), breach.clone()));
            self.gate.phase = Phase::Asking(breach);
        } else {
            self.gate.phase = Phase::Pausing(breach);
        }
    }

    /// `error` is the client's, if the question was dismissed or could not be put.
    pub fn answered(&mut self, answer: Option<&str>, error: Option<&str>, now: Timestamp) {
        let Phase::Asking(breach) = &self.gate.phase else { return };
        let goes_on = if error.is_some_and(|error| error.contains("no tool named")) {
            self.gate.has_person = false;
            self.gate.limits.stop_asking();
            matches!(breach.limit, Limit::Unset(_))
        } else {
            self.gate.limits.take_answer(breach, answer.unwrap_or_default())
        };
        self.gate.phase = if goes_on { Phase::Going } else { Phase::Pausing(breach.clone()) };
        self.release(now);
    }

    /// The client has aborted this call's agent.
    pub(super) fn cut_off(&mut self, call: CallIndex) {
        for hold in self.gate.holds.extract_if(.., |hold| hold.call == call) {
            self.orders.push(Order::Reply(hold.event, Reply::Go));
            self.gate.is_urgent = true;
        }
    }

    fn stop_if_due(&mut self, now: Timestamp) {
        let is_overdue =
            |hold: &Hold| hold.point == Point::Request && now.duration_since(hold.since) > LONGEST_HELD_REQUEST;
        let is_urgent = std::mem::take(&mut self.gate.is_urgent) || self.gate.holds.iter().any(is_overdue);
        let breach = match &self.gate.phase {
            Phase::Asking(breach) | Phase::Pausing(breach) if is_urgent => breach,
            Phase::Pausing(breach) if self.is_at_rest(now) => breach,
            _ => return,
        };
        let breach = breach.clone();
        self.lister.take().into_iter().for_each(Lister::finish);
        self.gate.phase = Phase::Stopping(breach.clone());
        // The client gives no notice of a run that a mod stops, and under `-p` it exits at once unless a prompt waits.
        let notice = Notice::Paused { breach, progress: Box::new(self.report(now)), script: self.script_path.clone() };
        self.orders.extend([Order::Show(notice.clone()), Order::Prompt(notice)]);
        self.orders.push(Order::Stop { launch: self.id.clone(), task: self.task.clone() });
    }

    fn is_at_rest(&self, now: Timestamp) -> bool {
        self.calls.all.iter().all(|(index, call)| {
            let left_no_row = call.completion.is_some() && now.duration_since(call.last_sign) > WAIT_FOR_RESULT;
            call.stage != Stage::Running || self.gate.holds(*index) || left_no_row
        })
    }

    pub fn stopped(&mut self, error: Option<String>, now: Timestamp) {
        let Phase::Stopping(breach) = &self.gate.phase else { return };
        match error {
            None => self.end(now),
            Some(_) if self.tail.shows_end_of(&self.task) => self.end(now),
            Some(error) => {
                let notice = Notice::CannotStop { task: self.task.clone(), breach: breach.clone(), error };
                self.orders.extend([Order::Show(notice.clone()), Order::Tell(notice)]);
            }
        }
    }

    /// The client has abandoned whatever is still held.
    pub(super) fn end(&mut self, now: Timestamp) {
        self.read_journal(now);
        self.lister.take().into_iter().for_each(Lister::finish);
        self.gate.phase = match self.gate.phase {
            Phase::Stopping(_) | Phase::Paused => Phase::Paused,
            _ => Phase::Ended,
        };
        let mut events: Vec<EventId> = self.gate.holds.drain(..).map(|hold| hold.event).collect();
        for (index, call) in &self.calls.all {
            if let Payment::Checking { event, .. } = call.payment {
                events.push(event);
            }
            if call.stage == Stage::Running {
                self.note_question(*index);
            }
        }
        self.orders.extend(events.into_iter().map(|event| Order::Reply(event, Reply::Go)));
    }

    pub fn is_over(&self) -> bool {
        self.gate.state().is_over()
    }

    /// Nothing for a launch that was paused, or in which no call died, none was served and none was paid for again.
    pub fn closing_notice(&mut self, now: Timestamp) -> Option<Notice> {
        let progress = Box::new(self.report(now));
        if progress.state == State::Paused {
            return None;
        }
        let has_news = progress.served > 0 || !progress.failed.is_empty() || !progress.stale.is_empty();
        has_news.then_some(Notice::Ended(progress))
    }
}
