//! Runs the new side's script again with some inputs restored. Agents answer as the two sides show them to.

use rustc_hash::{FxHashMap, FxHashSet};
use wf_core::engine::{
    Agent, Cache, ChildRef, Engine, Hit, JournalCache, Lookup, Moment, Reply, Schedule, Stub, VirtualTime, Workflows,
};
use wf_core::matching::{EarlierCalls, Sign};
use wf_core::trace::{MissReason, Step};
use wf_core::{Call, CallIndex, Json, Millis, Outcome, Rules, Script, Trace};

use super::Comparison;
use super::suspects::Suspect;
use crate::json;

/// The same call on the old and the new side.
#[derive(Clone, Copy, Default)]
struct Known<'a> {
    old: Option<&'a Call>,
    new: Option<&'a Call>,
}

pub(super) struct Probe<'a> {
    of: &'a Comparison<'a>,
    calls: EarlierCalls<'a, Known<'a>>,
    /// The order in which the old and the new side's live calls ended.
    ends: [FxHashMap<CallIndex, usize>; 2],
}

/// What a replay is for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Aim {
    /// To see whether the `new` side's call is made as before. Calls beyond the `last` get no answer. Cached results
    /// arrive at once, so that restoring an input cannot help by bringing back the journal's order.
    Call { new: CallIndex, last: CallIndex },
    /// To see the whole launch as the client would run it, with every agent answering as on the old side.
    Launch,
}

impl<'a> Probe<'a> {
    /// `None` if the new side has no script.
    pub fn new(of: &'a Comparison<'a>) -> Option<Self> {
        let (old, new) = (of.old.trace, of.new.trace);
        new.scripts.first()?;
        let ended =
            |(rank, step): (usize, &Step)| if let Step::Ended(call) = step { Some((*call, rank)) } else { None };
        let ends = [old, new].map(|trace| trace.steps.iter().enumerate().filter_map(ended).collect());
        let news = new
            .calls
            .iter()
            .map(|call| (call, Known { old: of.alignment.old_of(call.index).map(|it| &old[it]), new: Some(call) }));
        let olds = old
            .calls
            .iter()
            .map(|call| (call, Known { old: Some(call), new: of.alignment.new_of(call.index).map(|it| &new[it]) }));
        Some(Self { of, ends, calls: news.chain(olds).collect() })
    }

    /// The args as the script would get them.
    pub fn args(&self, restored: &[&Suspect]) -> Option<Json> {
        let undone: Vec<_> =
            restored.iter().filter_map(|it| if let Suspect::Args(change) = it { Some(change) } else { None }).collect();
        json::undo(self.of.old.received_args().as_ref(), self.of.new.received_args().as_ref(), &undone)
    }

    pub fn run(&self, restored: &[&Suspect], aim: Aim) -> Trace {
        let (old, new) = (self.of.old.trace, self.of.new.trace);
        let rules = if restored.iter().any(|it| matches!(it, Suspect::Client)) { old.rules } else { new.rules };
        let rules = Rules {
            string_args_parsed: false,
            journal_order_delivery: rules.journal_order_delivery && aim == Aim::Launch,
            ..rules
        };
        let (scripts, args) = (self.scripts(restored), self.args(restored));
        let results =
            restored.iter().filter_map(|it| if let Suspect::Result(call) = it { Some(*call) } else { None }).collect();
        let answers = Answers { probe: self, results, aim };
        let journal = JournalCache::new(self.of.new.journal, rules, &scripts[0], args.as_ref());
        let children = Children { on_disk: self.of.engine.workflows, scripts: &scripts[1..] };
        // A script that polls would go on for ever once its calls get no answer.
        let stop_at =
            (old.used_timers || new.used_timers).then(|| old.ended_at + new.ended_at + Reply::TYPICAL_DURATION);
        let engine =
            Engine { rules, workflows: &children, stop_at, slots: usize::MAX, track_waits: false, ..self.of.engine };
        let mut cache = Restoring { journal, answers: &answers };
        engine.run(&scripts[0], args.as_ref(), &mut cache, &mut &answers, &mut &answers)
    }

    fn scripts(&self, restored: &[&Suspect]) -> Vec<Script> {
        let mut patches: Vec<_> =
            restored.iter().filter_map(|it| if let Suspect::Script(patch) = it { Some(patch) } else { None }).collect();
        patches.sort_by_key(|patch| (patch.span.start, patch.span.end));
        let patched = |(offset, script): (usize, &Script)| {
            let mut text = None;
            for patch in patches.iter().rev().filter(|patch| patch.script == offset) {
                text.get_or_insert_with(|| script.text().to_owned()).replace_range(patch.span.clone(), &patch.was);
            }
            text.map_or_else(|| script.clone(), |text| script.path().into_iter().fold(Script::new(text), Script::at))
        };
        self.of.new.trace.scripts.iter().enumerate().map(patched).collect()
    }

    fn known(&self, call: &Call) -> Known<'a> {
        self.calls.find(&[Sign::Key, Sign::Input, Sign::Label], call).copied().unwrap_or_default()
    }
}

struct Answers<'a> {
    probe: &'a Probe<'a>,
    /// Calls of the new side that end as they did on the old.
    results: FxHashSet<CallIndex>,
    aim: Aim,
}

impl<'a> Answers<'a> {
    fn restored(&self, known: Known<'a>) -> Option<&'a Call> {
        // A call that has moved behind the one in question did not change it, however it ends there.
        let is_behind = |call: &Call| matches!(self.aim, Aim::Call { new, .. } if call.index > new);
        known.old.filter(|_| known.new.is_some_and(|new| self.results.contains(&new.index) || is_behind(new)))
    }

    fn is_beyond_aim(&self, call: &Call) -> bool {
        matches!(self.aim, Aim::Call { last, .. } if call.index > last)
    }
}

impl Agent for &Answers<'_> {
    fn answer(&mut self, call: &Call) -> Reply {
        if self.is_beyond_aim(call) {
            return Reply::new(Outcome::Unsettled);
        }
        let known = self.probe.known(call);
        let first = if self.aim == Aim::Launch { known.old } else { self.restored(known) };
        let model = [first, known.new, known.old].into_iter().flatten().find(|it| it.outcome != Outcome::Unsettled);
        let outcome =
            model.map_or_else(|| Outcome::Result(Stub::new(0).result_for(call)), |model| model.outcome.clone());
        let agent = known.new.or(known.old).and_then(|it| it.agent.clone());
        Reply { agent, is_guess: true, ..Reply::new(outcome) }
    }
}

impl Schedule for &Answers<'_> {
    fn finish(&mut self, call: &Call, reply: &Reply, now: Millis) -> Moment {
        let known = self.probe.known(call);
        // Where the old side ran its calls, their order is part of how they answered.
        let old = known.old.filter(|_| self.aim == Aim::Launch && self.probe.of.new.journal.is_empty());
        let mut sides = [old, known.new].into_iter().zip(&self.probe.ends);
        let ended = sides
            .find_map(|(call, ends)| Some(Moment { at: call?.ended_at?.max(now), rank: *ends.get(&call?.index)? }));
        ended.unwrap_or_else(|| VirtualTime.finish(call, reply, now))
    }
}

struct Restoring<'a> {
    journal: JournalCache<'a>,
    answers: &'a Answers<'a>,
}

impl Cache for Restoring<'_> {
    fn look_up(&mut self, call: &Call) -> Lookup {
        let live = Lookup::Miss { reason: MissReason::ReuseEnded, replaces: false };
        match self.journal.look_up(call) {
            _ if self.answers.is_beyond_aim(call) => live,
            Lookup::Hit(hit) if !self.answers.results.is_empty() => {
                match self.answers.restored(self.answers.probe.known(call)) {
                    Some(old) => {
                        old.outcome.result().map_or(live, |result| Lookup::Hit(Hit { result: result.clone(), ..hit }))
                    }
                    None => Lookup::Hit(hit),
                }
            }
            lookup => lookup,
        }
    }

    fn inner(&self) -> Option<&dyn Cache> {
        Some(&self.journal)
    }

    fn inner_mut(&mut self) -> Option<&mut dyn Cache> {
        Some(&mut self.journal)
    }
}

/// The children as the new side had them, or as restored.
struct Children<'a> {
    on_disk: &'a dyn Workflows,
    scripts: &'a [Script],
}

impl Workflows for Children<'_> {
    fn load(&self, reference: &ChildRef) -> Result<Script, String> {
        let found = self.on_disk.load(reference)?;
        Ok(self
            .scripts
            .iter()
            .find(|script| script.path().is_some() && script.path() == found.path())
            .cloned()
            .unwrap_or(found))
    }
}
