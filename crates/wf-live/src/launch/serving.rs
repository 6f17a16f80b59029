//! Giving a call an earlier result in place of its first request.

use std::thread::sleep;
use std::time::Instant;

use jiff::Timestamp;
use wf_core::files::served::ServedRow;
use wf_core::files::transcript::{Activity, Look};
use wf_core::{AgentId, CallIndex, Options};

use super::Launch;
use super::calls::{Payment, Stage};
use super::holding::Point;
use super::made::{BETWEEN_READS, WAIT_FOR_ROWS};
use crate::question::hash_of;
use crate::reuser::{Asking, Choice};
use crate::{EventId, Order, Reply};

impl Launch {
    pub(super) fn offer_result(&mut self, event: EventId, index: CallIndex, now: Timestamp) {
        match self.choose(index, now) {
            Choice::Serve { result } => return self.serve(event, index, result, now),
            Choice::Check { result, mut looks, reason } => {
                self.claims.take_cached(&self.reuser.stock.results[result]);
                looks.reverse();
                self.calls.get(index).payment = Payment::Checking { event, result, looks, reason };
                return self.look_next(index, now);
            }
            Choice::Stale { reason, .. } => self.calls.get(index).stale = Some(reason),
            Choice::Nothing => {}
        }
        self.hold(event, index, Point::Request, now);
    }

    fn choose(&mut self, index: CallIndex, now: Timestamp) -> Choice {
        let (call, stock) = (&self.calls.all[&index], &self.reuser.stock);
        // An agent that the client takes up again is in the middle of work of its own.
        let is_taken_up = call.agent.as_ref().is_some_and(|agent| stock.activities.contains_key(agent));
        if is_taken_up || stock.results.is_empty() || stock.for_prompt(&hash_of(&call.prompt)).is_empty() {
            return Choice::Nothing;
        }
        let began = Instant::now();
        self.read_journal(now);
        while self.calls.key_of(index).is_none() && began.elapsed() < WAIT_FOR_ROWS {
            sleep(BETWEEN_READS);
            self.read_journal(now);
        }
        let Some(proof) = self.prove(index) else { return Choice::Nothing };
        self.read_transcripts_of(&proof.waits);
        self.reuser.refresh(&proof.waits);
        let model = self.calls.all[&index].model.as_ref();
        let asking = Asking { question: &proof.question, model, reads: proof.reads.as_deref(), waits: &proof.waits };
        self.reuser.choose(&asking, &self.claims)
    }

    /// A transcript shows what was written, and so whether a write changed anything. Events only show that there was one.
    fn read_transcripts_of(&mut self, agents: &[AgentId]) {
        for agent in agents {
            let Some((_, call)) = self.calls.of_agent(agent) else { continue };
            if call.stage == Stage::Running || call.is_read || !call.may_have_changed_files() {
                continue;
            }
            call.is_read = true;
            let (began, last_change) = (Instant::now(), call.last_change());
            let is_whole = |activity: &Activity| !activity.has_gaps && activity.ended_at > last_change;
            while call.restarts == 0 && began.elapsed() < WAIT_FOR_ROWS {
                let read = Activity::read_parts(&self.location.transcript_parts(agent));
                if let Some(activity) = read.filter(is_whole) {
                    self.reuser.note_work(agent, activity);
                    break;
                }
                sleep(BETWEEN_READS * 10);
            }
        }
    }

    fn look_next(&mut self, index: CallIndex, now: Timestamp) {
        let Payment::Checking { event, result, looks, .. } = &self.calls.all[&index].payment else { return };
        match looks.last() {
            Some(look) => self.orders.push(self.order_to_repeat(*event, look)),
            None => self.serve(*event, index, *result, now),
        }
    }

    fn order_to_repeat(&self, event: EventId, look: &Look) -> Order {
        let is_marked = |command| self.reuser.stock.read_only.contains(&*hash_of(command));
        let was_marked = look.tool != "Bash" || look.input["command"].as_str().is_some_and(is_marked);
        let Look { tool, input, cwd, .. } = look.clone();
        Order::Look { look: event.0, tool, input, cwd, was_marked }
    }

    pub fn looked(&mut self, look: EventId, text: Option<&str>, now: Timestamp) {
        for (index, call) in &mut self.calls.all {
            let Payment::Checking { event, looks, reason, .. } = &mut call.payment else { continue };
            if *event != look {
                continue;
            }
            let index = *index;
            if looks.pop().zip(text).is_some_and(|(look, text)| look.gave(text)) {
                return self.look_next(index, now);
            }
            (call.stale, call.payment) = (Some(reason.clone()), Payment::Undecided);
            return self.hold(look, index, Point::Request, now);
        }
    }

    fn serve(&mut self, event: EventId, index: CallIndex, result: usize, now: Timestamp) {
        let stock = &self.reuser.stock;
        let (paid, call) = (&stock.results[result], self.calls.get(index));
        // Without this row, the call would count as one that cost nothing and did nothing.
        let row = call.agent.clone().map(|agent| ServedRow::new(agent, stock.source(paid)));
        if row.is_none_or(|row| self.notes.add_served(&self.location.id, &row).is_err()) {
            return self.hold(event, index, Point::Request, now);
        }
        call.payment = Payment::Served(result);
        self.claims.take(paid);
        self.outlook.saved =
            self.outlook.saved + stock.usage(paid).map(|it| self.prices.cost(it).usd).unwrap_or_default();
        let has_schema = Options::from_canonical(&paid.question.name.options).schema().is_some();
        let result = paid.result.clone();
        self.reply(event, if has_schema { Reply::ServeValue(result) } else { Reply::ServeText(result) });
    }
}
