//! The calls that the follower's script has made, and proving that one of them is the client's.
//!
//! An event has a call's prompt but not its options. The journal has its key, a hash of both. So a guess at the options
//! is proven if it gives that key, and a follower that has gone astray can only cost a reuse.

use std::sync::Arc;
use std::thread::sleep;
use std::time::{Duration, Instant};

use jiff::Timestamp;
use rustc_hash::{FxHashMap, FxHashSet};
use wf_core::files::journal::Row;
use wf_core::key::Link;
use wf_core::{AgentId, Call, CallIndex, Key, Millis, Options};

use super::Launch;
use super::calls::Payment;
use crate::notes::Note;
use crate::question::{Namer, Question, hash_of};
use crate::reuser::{Asking, Choice, Claims};

/// The client tells of a call before it has written the rows that led to it.
pub(super) const WAIT_FOR_ROWS: Duration = Duration::from_millis(500);
pub(super) const BETWEEN_READS: Duration = Duration::from_millis(1);

#[derive(Default)]
pub(super) struct Made {
    /// Parallel to the follower's calls.
    pub calls: Vec<MadeCall>,
    by_key: FxHashMap<Key, CallIndex>,
    namer: Namer,
    /// For calls that the follower did not make.
    stray_namer: Namer,
    /// What the calls that have not started are likely to take.
    claims: Claims,
    /// How many of the launch's ends the follower has been given.
    ends_given: usize,
    /// The client's last call was not among the follower's.
    pub is_astray: bool,
    /// It was so at some time, so the follower may be wrong about what waits for what.
    has_strayed: bool,
}

pub(super) struct MadeCall {
    question: Question,
    /// The client's number for it, once it has a slot.
    pub live: Option<CallIndex>,
    /// Its earlier result, as an offset in the stock.
    pub earlier: Option<usize>,
    /// That result was good when the call was made.
    pub looks_free: bool,
}

/// What is known of a call beyond its event.
pub(super) struct Proof {
    pub question: Question,
    pub reads: Option<Arc<[String]>>,
    pub waits: Vec<AgentId>,
}

impl Launch {
    /// Brings the follower up to the call that the client is about to start, and matches the two by their prompt.
    pub(super) fn find_in_script(&mut self, index: CallIndex, now: Timestamp) {
        let (began, patience) = (Instant::now(), if self.made.is_astray { Duration::ZERO } else { WAIT_FOR_ROWS });
        let found = loop {
            self.read_journal(now);
            // The follower's timers are set a moment apart from the client's.
            self.advance(Millis::between(self.started_at, now) + Millis(began.elapsed().as_millis() as u64));
            let prompt = &*self.calls.all[&index].prompt;
            let fits = |call: &&Call| {
                self.made.calls[call.index.offset()].live.is_none() && call.is_live() && *call.prompt == *prompt
            };
            let calls = &self.follower.trace.calls;
            let found = calls.get(index.offset()).filter(fits).or_else(|| calls.iter().find(fits));
            if found.is_some() || began.elapsed() >= patience {
                break found.map(|call| call.index);
            }
            sleep(BETWEEN_READS);
        };
        self.calls.get(index).made = found;
        self.made.is_astray = found.is_none();
        self.made.has_strayed |= found.is_none();
        if let Some(made) = found {
            self.made.calls[made.offset()].live = Some(index);
        }
    }

    fn advance(&mut self, now: Millis) {
        self.follower.advance(self.calls.ends[self.made.ends_given..].to_vec(), now);
        self.made.ends_given = self.calls.ends.len();
        let first_new = self.made.calls.len();
        for call in &self.follower.trace.calls[first_new..] {
            let question = self.made.namer.question_of(call);
            let cached = call.agent.as_ref().and_then(|agent| self.reuser.stock.result_of(agent));
            for claims in [&mut self.claims, &mut self.made.claims] {
                claims.expect(&question.name);
                cached.into_iter().for_each(|paid| claims.take_cached(paid));
            }
            self.made.by_key.insert(call.key, call.index);
            self.made.calls.push(MadeCall { question, live: None, earlier: None, looks_free: false });
        }
        for offset in first_new..self.made.calls.len() {
            self.foresee(offset);
        }
    }

    fn foresee(&mut self, offset: usize) {
        let (call, question) = (&self.follower.trace.calls[offset], &self.made.calls[offset].question);
        if call.is_cached() || self.reuser.stock.for_prompt(&question.name.prompt).is_empty() {
            return;
        }
        let waits = self.waits_of(Some(call));
        self.reuser.refresh(&waits);
        let asking = Asking { question, model: None, reads: call.reads.as_deref(), waits: &waits };
        let choice = self.reuser.choose(&asking, &self.made.claims);
        let made = &mut self.made.calls[offset];
        match choice {
            Choice::Serve { result } | Choice::Check { result, .. } => {
                self.made.claims.take(&self.reuser.stock.results[result]);
                (made.earlier, made.looks_free) = (Some(result), true);
            }
            Choice::Stale { result, .. } => made.earlier = Some(result),
            Choice::Nothing => {}
        }
    }

    /// The agents that did the work that a call waits for. If that is in doubt, all that have ended.
    fn waits_of(&self, call: Option<&Call>) -> Vec<AgentId> {
        let trace = &self.follower.trace;
        // A script can poll with a timer for what it never waits for.
        let is_sure = !trace.used_timers && !self.made.has_strayed;
        let agents: Vec<&AgentId> = match call.and_then(|call| call.waits_for.as_ref()) {
            Some(waits) if is_sure => waits.iter().filter_map(|waited| trace[waited].agent.as_ref()).collect(),
            _ => {
                let cached = trace.cached_calls().filter_map(|call| call.agent.as_ref());
                cached.chain(self.calls.ends.iter().filter_map(|end| end.agent.as_ref())).collect()
            }
        };
        let stock = &self.reuser.stock;
        let worker = |agent| match self.calls.by_agent.get(agent).map(|index| &self.calls.all[index].payment) {
            Some(Payment::Served(result)) => stock.results[*result].agent.clone(),
            _ => stock.payer(agent).clone(),
        };
        agents.into_iter().map(worker).collect()
    }

    /// `None` if the journal has no key for the call yet, or no guess at its options gives that key.
    pub(super) fn prove(&mut self, index: CallIndex) -> Option<Proof> {
        let key = self.calls.key_of(index)?;
        let Some(call) = self.script_call(index, key) else { return self.prove_without_script(index, key) };
        let question = self.made.calls[call.index.offset()].question.clone();
        let waits = self.waits_of(call.is_live().then_some(call));
        Some(Proof { question, reads: call.reads.clone(), waits })
    }

    /// Another mod may have changed the prompt, and the key would not show it.
    fn script_call(&self, index: CallIndex, key: Key) -> Option<&Call> {
        let call = &self.follower.trace[*self.made.by_key.get(&key)?];
        (*call.prompt == *self.calls.all[&index].prompt).then_some(call)
    }

    /// Tries the options of each earlier result for the prompt, after each place where a chain of keys may stand.
    fn prove_without_script(&mut self, index: CallIndex, key: Key) -> Option<Proof> {
        self.made.has_strayed = true;
        let (call, stock) = (&self.calls.all[&index], &self.reuser.stock);
        let offered = stock.for_prompt(&hash_of(&call.prompt)).iter();
        let guesses: FxHashSet<_> =
            offered.map(|at| Options::from_canonical(&stock.results[*at].question.name.options)).collect();

        let mut links: FxHashSet<Link> = [Link::Start].into_iter().collect();
        links.extend(self.follower.trace.calls.iter().map(|call| call.prev));
        let earlier = self.course.rows.iter().filter_map(|row: &Row| Some((row.agent()?, row.key()?)));
        for (agent, key) in earlier.chain(self.calls.keys.iter().map(|(agent, key)| (agent, *key))) {
            links.extend([key.into(), Link::replaced(key, agent)]);
        }
        let gives_key = |options: &Options| links.iter().any(|link| Key::new(*link, &call.prompt, options) == key);
        let options = guesses.into_iter().find(gives_key)?;
        let name = self.made.stray_namer.name(&call.prompt, &options, &call.label);
        let waits = self.waits_of(None);
        Some(Proof { question: Question { name, depth: waits.len() }, reads: None, waits })
    }

    /// Keeps what a paid call asked, so that a later launch need not replay this one.
    pub(super) fn note_question(&self, index: CallIndex) {
        let call = &self.calls.all[&index];
        if let Some(made) = self.calls.key_of(index).and_then(|key| self.script_call(index, key))
            && let Some(agent) = call.agent.clone()
            && call.is_paid()
        {
            let question = self.made.calls[made.index.offset()].question.clone();
            self.notes.add(&self.location.id, &Note::Asked { agent, question });
        }
    }
}
