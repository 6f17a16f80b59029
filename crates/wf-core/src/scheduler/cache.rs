//! Which calls a journal serves: the client's decision table.

use rustc_hash::FxHashMap;

use crate::files::journal::{Event, Row};
use crate::key::Hash;
use crate::trace::{LaneId, MissReason};
use crate::{AgentId, Call, CallIndex, Json, Key, Rules, Script};

/// Says which calls are served. It changes none: that is for a [`Rewriter`](super::Rewriter).
pub trait Cache {
    /// Asked for each call as it is made.
    fn look_up(&mut self, call: &Call) -> Lookup;

    /// The cache that this one wraps, which is left to deal with everything below.
    fn inner(&self) -> Option<&dyn Cache> {
        None
    }

    /// The same, to change.
    fn inner_mut(&mut self) -> Option<&mut dyn Cache> {
        None
    }

    /// A fan-out in `parent` has added this many lanes.
    fn lanes_opened(&mut self, parent: LaneId, count: usize) {
        self.inner_mut().into_iter().for_each(|inner| inner.lanes_opened(parent, count));
    }

    /// The script is being given a cached result.
    fn result_delivered(&mut self, call: CallIndex) {
        self.inner_mut().into_iter().for_each(|inner| inner.result_delivered(call));
    }

    /// Whether this miss starts, and takes effect, only when no cached result is left waiting for its turn.
    fn holds_back(&self, call: &Call) -> bool {
        self.inner().is_some_and(|inner| inner.holds_back(call))
    }

    /// That moment has come for a miss that was held back.
    fn release(&mut self, call: &Call) {
        self.inner_mut().into_iter().for_each(|inner| inner.release(call));
    }

    /// A live call has ended.
    fn call_ended(&mut self, call: &Call) {
        self.inner_mut().into_iter().for_each(|inner| inner.call_ended(call));
    }

    /// The miss that ended reuse.
    fn reuse_ended(&self) -> Option<CallIndex> {
        self.inner()?.reuse_ended()
    }
}

/// What a [`Cache`] says of a call.
#[derive(Clone, Debug)]
pub enum Lookup {
    /// It is served.
    Hit(Hit),
    /// `replaces` says that the key had a result or a failure before.
    Miss {
        /// Why it is not served.
        reason: MissReason,
        /// Its result will take the place of another.
        replaces: bool,
    },
}

/// A result that is served.
#[derive(Clone, Debug)]
pub struct Hit {
    /// What the script gets.
    pub result: Json,
    /// The agent that was paid for it.
    pub agent: Option<AgentId>,
    /// The result took the place of an earlier result or failure.
    pub replaced: bool,
    /// Its place in line if results are delivered in journal order; otherwise it arrives at once.
    pub turn: Option<usize>,
}

/// The cache of a first launch.
pub struct NoCache;

impl Cache for NoCache {
    fn look_up(&mut self, _: &Call) -> Lookup {
        Lookup::Miss { reason: MissReason::UnknownKey, replaces: false }
    }
}

/// What the rows under one key come to.
struct Entry<'a> {
    /// The row that counts.
    row: &'a Row,
    /// An attempt had ended before the one that `row` belongs to.
    is_repeat: bool,
    /// The last attempt that ended gave a result.
    last_gave_result: bool,
    /// The harshest effect of any failure under the key. A later result does not wipe it out.
    failure: Option<Reuse>,
}

/// What a miss does to the calls made after it, mildest first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Reuse {
    GoesOn,
    EndsWithTheCall,
    EndsAfterDelivery,
    EndsAtOnce,
}

/// The cache of a resume.
pub struct JournalCache<'a> {
    rules: Rules,
    entries: FxHashMap<Key, Entry<'a>>,
    has_first_input: bool,
    delivers_in_turn: bool,
    reuse_ended: Option<CallIndex>,
}

impl<'a> Entry<'a> {
    fn new(row: &'a Row) -> Self {
        Self { row, is_repeat: false, last_gave_result: false, failure: None }
    }

    /// It had a result, and was started again and never ended.
    fn lost_its_result(&self) -> bool {
        self.last_gave_result && self.row.result().is_none()
    }

    fn add(&mut self, row: &'a Row, rules: &Rules) {
        if self.last_gave_result && row.result().is_none() && !rules.restart_voids_result {
            return;
        }
        self.is_repeat |= self.last_gave_result || self.failure.is_some();
        self.row = row;
        match row.event {
            Event::Result { .. } => self.last_gave_result = true,
            Event::Failed { marks_later_calls, .. } => {
                let is_marked = marks_later_calls && rules.failure_marks_later_calls;
                self.failure =
                    self.failure.max(Some(if is_marked { Reuse::EndsWithTheCall } else { Reuse::EndsAtOnce }));
                self.last_gave_result = false;
            }
            _ => {}
        }
    }
}

impl<'a> JournalCache<'a> {
    /// For a launch of `script` with `args` (as sent) that finds `rows` in its journal.
    pub fn new(rows: &'a [Row], rules: Rules, script: &Script, args: Option<&Json>) -> Self {
        let mut entries = FxHashMap::<Key, Entry<'a>>::default();
        for (key, row) in rows.iter().filter_map(|row| Some((row.key()?, row))) {
            entries.entry(key).or_insert(Entry::new(row)).add(row, &rules);
        }
        let has_first_input = Self::is_first_input(rows, rules, script, args);
        let delivers_in_turn = has_first_input && !entries.values().any(Entry::lost_its_result);
        Self { rules, entries, has_first_input, delivers_in_turn, reuse_ended: None }
    }

    /// Whether the script and args are those of the run's first launch, and the client looks at that.
    pub fn is_first_input(rows: &[Row], rules: Rules, script: &Script, args: Option<&Json>) -> bool {
        let first = rows.iter().find_map(Row::input_hash).filter(|_| rules.journal_order_delivery);
        first.is_some_and(|first| first == Hash::of_input(script.text(), args_as_received(&rules, args).as_ref()))
    }

    /// Whether the key has a result that is served so long as reuse has not ended.
    pub fn has_result(&self, key: Key) -> bool {
        self.entry_for(key).is_ok()
    }

    fn entry_for(&self, key: Key) -> Result<Hit, MissReason> {
        let Entry { row, is_repeat, .. } = *self.entries.get(&key).ok_or(MissReason::UnknownKey)?;
        match &row.event {
            Event::Result { follows_failure: true, .. } if self.rules.failure_marks_later_calls => {
                Err(MissReason::FollowsFailure)
            }
            Event::Result { result, agent, .. } => Ok(Hit {
                result: result.clone(),
                agent: agent.clone(),
                replaced: is_repeat,
                turn: self.delivers_in_turn.then_some(row.line),
            }),
            Event::Failed { .. } => Err(MissReason::Failed),
            _ if is_repeat => Err(MissReason::Voided),
            _ => Err(MissReason::InFlight),
        }
    }

    fn after_miss(&self, key: Key, reason: MissReason) -> Reuse {
        let entry = self.entries.get(&key);
        match (reason, entry.and_then(|entry| entry.failure)) {
            (MissReason::InFlight, _) if self.rules.in_flight_keeps_reuse => Reuse::GoesOn,
            (MissReason::UnknownKey, _) if self.has_first_input => Reuse::GoesOn,
            (MissReason::Voided, _) if entry.is_some_and(Entry::lost_its_result) => Reuse::EndsAtOnce,
            (_, Some(failure)) => failure,
            (MissReason::FollowsFailure, None) if self.delivers_in_turn => Reuse::EndsAfterDelivery,
            _ => Reuse::EndsAtOnce,
        }
    }

    fn end_reuse_if(&mut self, effect: Reuse, call: &Call, reason: MissReason) {
        if self.after_miss(call.key, reason) == effect {
            self.reuse_ended.get_or_insert(call.index);
        }
    }
}

impl Cache for JournalCache<'_> {
    fn look_up(&mut self, call: &Call) -> Lookup {
        let reason = match self.entry_for(call.key) {
            Ok(hit) if self.reuse_ended.is_none() => return Lookup::Hit(hit),
            Ok(_) => MissReason::ReuseEnded,
            Err(reason) => reason,
        };
        self.end_reuse_if(Reuse::EndsAtOnce, call, reason);
        Lookup::Miss { reason, replaces: !matches!(reason, MissReason::UnknownKey | MissReason::InFlight) }
    }

    fn holds_back(&self, call: &Call) -> bool {
        let effect = || call.miss().map(|reason| self.after_miss(call.key, reason));
        self.delivers_in_turn
            && self.reuse_ended.is_none()
            && matches!(effect(), Some(Reuse::EndsAfterDelivery | Reuse::EndsWithTheCall))
    }

    fn release(&mut self, call: &Call) {
        if let Some(reason) = call.miss() {
            self.end_reuse_if(Reuse::EndsAfterDelivery, call, reason);
        }
    }

    fn call_ended(&mut self, call: &Call) {
        if let Some(reason) = call.miss() {
            self.end_reuse_if(Reuse::EndsWithTheCall, call, reason);
        }
    }

    fn reuse_ended(&self) -> Option<CallIndex> {
        self.reuse_ended
    }
}

/// The args that a script gets: newer clients parse a string that holds a JSON object or array.
pub fn args_as_received(rules: &Rules, sent: Option<&Json>) -> Option<Json> {
    sent.map(|sent| rules.string_args_parsed.then(|| sent.in_string()).flatten().unwrap_or_else(|| sent.clone()))
}
