//! Which calls a journal serves: the client's decision table.

use rustc_hash::FxHashMap;

use super::args_as_received;
use crate::files::journal::{Event, Row};
use crate::key::Hash;
use crate::trace::{LaneId, MissReason};
use crate::{AgentId, Call, CallIndex, Json, Key, Rules, Script};

pub trait Cache {
    /// Asked for each call as it is made. A cache that knows better what the call was may rewrite it, key included.
    fn look_up(&mut self, call: &mut Call) -> Lookup;

    /// A fan-out in `parent` has added this many lanes.
    fn slots_opened(&mut self, _parent: LaneId, _count: usize) {}

    /// The script is being given a cached result.
    fn result_delivered(&mut self, _call: CallIndex) {}

    /// A live call has ended.
    fn call_ended(&mut self, _call: &Call) {}

    /// The miss that ended reuse.
    fn reuse_ended(&self) -> Option<CallIndex> {
        None
    }
}

#[derive(Clone, Debug)]
pub enum Lookup {
    Hit(Hit),
    /// `replaces` says that the key had a result or a failure before.
    Miss {
        reason: MissReason,
        replaces: bool,
    },
    /// Leave the call out of the trace and the chain, and give the script this value.
    Omit(Json),
}

#[derive(Clone, Debug)]
pub struct Hit {
    pub result: Json,
    pub agent: Option<AgentId>,
    /// The result took the place of an earlier result or failure.
    pub replaced: bool,
    /// Its place in line if results are delivered in journal order; otherwise it arrives at once.
    pub turn: Option<usize>,
}

/// The cache of a first launch.
pub struct NoCache;

impl Cache for NoCache {
    fn look_up(&mut self, _: &mut Call) -> Lookup {
        Lookup::Miss { reason: MissReason::UnknownKey, replaces: false }
    }
}

/// What the rows under one key come to.
struct Entry<'a> {
    /// The row that counts.
    row: &'a Row,
    /// An attempt had ended before the one that `row` belongs to.
    is_repeat: bool,
}

/// The cache of a resume.
pub struct JournalCache<'a> {
    rules: Rules,
    entries: FxHashMap<Key, Entry<'a>>,
    in_journal_order: bool,
    reuse_ended: Option<CallIndex>,
}

impl<'a> JournalCache<'a> {
    /// For a launch of `script` with `args` (as sent) that finds `rows` in its journal.
    pub fn new(rows: &'a [Row], rules: Rules, script: &Script, args: Option<&Json>) -> Self {
        let mut entries = FxHashMap::<Key, Entry<'a>>::default();
        for row in rows {
            let Some(key) = row.key() else { continue };
            let earlier = entries.get(&key);
            let keeps_result = !rules.restart_voids_result && row.result().is_none();
            if !(keeps_result && earlier.is_some_and(|earlier| earlier.row.result().is_some())) {
                let is_repeat = earlier.is_some_and(|earlier| earlier.is_repeat || earlier.row.ends_an_attempt());
                entries.insert(key, Entry { row, is_repeat });
            }
        }
        let first_input = rows.iter().find_map(Row::input_hash).filter(|_| rules.journal_order_delivery);
        let in_journal_order = first_input
            .is_some_and(|first| first == Hash::of_input(script.text(), args_as_received(&rules, args).as_ref()));
        Self { rules, entries, in_journal_order, reuse_ended: None }
    }

    /// Whether the key has a result that is served so long as reuse has not ended.
    pub fn has_result(&self, key: Key) -> bool {
        self.entry_for(key).is_ok()
    }

    fn entry_for(&self, key: Key) -> Result<Hit, MissReason> {
        let Entry { row, is_repeat } = *self.entries.get(&key).ok_or(MissReason::UnknownKey)?;
        match &row.event {
            Event::Result { follows_failure: true, .. } if self.rules.failure_marks_followers => {
                Err(MissReason::FollowsFailure)
            }
            Event::Result { result, agent, .. } => Ok(Hit {
                result: result.clone(),
                agent: agent.clone(),
                replaced: is_repeat,
                turn: self.in_journal_order.then_some(row.line),
            }),
            Event::Failed { .. } => Err(MissReason::Failed),
            _ if is_repeat => Err(MissReason::Voided),
            _ => Err(MissReason::InFlight),
        }
    }

    fn ends_reuse_when_it_ends(&self, key: Key) -> bool {
        let marked = |entry: &Entry<'_>| matches!(entry.row.event, Event::Failed { marks_followers: true, .. });
        self.rules.failure_marks_followers && self.entries.get(&key).is_some_and(marked)
    }
}

impl Cache for JournalCache<'_> {
    fn look_up(&mut self, call: &mut Call) -> Lookup {
        let reason = match self.entry_for(call.key) {
            Ok(hit) if self.reuse_ended.is_none() => return Lookup::Hit(hit),
            Ok(_) => MissReason::ReuseEnded,
            Err(reason) => reason,
        };
        let keeps_reuse = (reason == MissReason::InFlight && self.rules.in_flight_keeps_reuse)
            || self.ends_reuse_when_it_ends(call.key);
        if !keeps_reuse {
            self.reuse_ended.get_or_insert(call.index);
        }
        Lookup::Miss { reason, replaces: !matches!(reason, MissReason::UnknownKey | MissReason::InFlight) }
    }

    fn call_ended(&mut self, call: &Call) {
        if self.ends_reuse_when_it_ends(call.key) {
            self.reuse_ended.get_or_insert(call.index);
        }
    }

    fn reuse_ended(&self) -> Option<CallIndex> {
        self.reuse_ended
    }
}
