//! Finds the fewest inputs that, restored, bring the old call back. Each claim rests on a replay.

use wf_core::{Call, CallIndex, Trace};

use super::patch::guesses;
use super::probe::{Aim, Probe};
use super::suspects::Suspect;
use super::{CallRef, Comparison, Detail, Miss, Origin, ScriptEdit, ScriptSource, Side};
use crate::align::{is_exact, same_input};
use crate::text::TextChange;

/// Past this many replays, what is still suspected is blamed as a whole. It is enough to restore, if more than needed.
const MOST_REPLAYS: usize = 40;
/// How many results are followed back to why they differ.
const MOST_HOPS: usize = 12;
/// How many calls a restored input may put before the call in question.
const SLACK: usize = 8;

#[derive(Default)]
pub(super) struct Blame {
    pub origins: Vec<Origin>,
    /// Those of the origins that a user can put back.
    pub restored: Vec<Suspect>,
}

pub(super) struct Search<'a> {
    of: &'a Comparison<'a>,
    miss: &'a Miss,
    call: &'a Call,
    old: Option<&'a Call>,
    replays: usize,
    hops: usize,
    /// The old key is out of reach, so it is enough that the call would no longer miss in this way.
    settles_for_less: bool,
}

impl<'a> Search<'a> {
    pub fn new(of: &'a Comparison<'a>, miss: &'a Miss) -> Self {
        let old = miss.earlier_call.as_ref().map(|old| &of.old.trace[old.index]);
        Self { of, miss, call: &of.new.trace[miss.call.index], old, replays: 0, hops: 0, settles_for_less: false }
    }

    pub fn run(mut self) -> Blame {
        let only = |origin| Blame { origins: vec![origin], restored: Vec::new() };
        let is_about_inputs = match self.miss.detail {
            Detail::Prompt { .. } | Detail::Options { .. } | Detail::Removed { .. } => true,
            Detail::Lane { .. } | Detail::Order { .. } | Detail::Regrouped => true,
            Detail::Added { .. } => self.old.is_none(),
            _ => false,
        };
        if !is_about_inputs {
            return Blame::default();
        }
        let suspects = self.of.suspects(self.call.index);
        let probe = Probe::new(self.of).filter(|probe| self.is_reproduced(probe));
        let Some(probe) = probe else {
            return match self.of.knows_both_scripts() {
                true if suspects.is_empty() => self.timing(None, &[]).map_or_else(Blame::default, only),
                true => Blame::default(),
                false => self
                    .edit_of_old_script()
                    .map(Origin::Script)
                    .or_else(|| self.unproved())
                    .map_or_else(Blame::default, only),
            };
        };
        let all: Vec<&Suspect> = suspects.iter().collect();
        if !all.is_empty() {
            let restored = probe.run(&all, self.aim());
            self.settles_for_less = !self.shows_old(&restored);
            let helps = |search: &mut Self| !search.settles_for_less || !search.is_undone_by(&probe, &[]);
            if self.shows_old(&restored) && helps(&mut self) {
                let fewest = self.fewest(&probe, &[], &all, false);
                return self.blame(fewest);
            }
            self.settles_for_less = false;
        }
        if self.of.knows_both_scripts() {
            return self.timing(Some(&probe), &all).map_or_else(Blame::default, only);
        }
        match self.guess_edit(&probe, &all) {
            Some(edit) => {
                let others = self.fewest(&probe, &[&edit], &all, true);
                self.blame([others, vec![&edit]].concat())
            }
            None => self.unproved().map_or_else(Blame::default, only),
        }
    }

    fn aim(&self) -> Aim {
        let old = match &self.miss.detail {
            Detail::Added { before } => before.index.offset(),
            _ => self.old.map_or(0, |old| old.index.offset()),
        };
        Aim::Call { new: self.call.index, last: CallIndex::at(old.max(self.call.index.offset()) + SLACK) }
    }

    /// A replay that does not make the new call even with nothing restored proves nothing.
    fn is_reproduced(&self, probe: &Probe<'_>) -> bool {
        let before = &self.of.new.trace.calls[..self.call.index.offset()];
        // With nothing but cached results before it, only the journal's order could set the two apart.
        let is_certain =
            self.of.new.script_is_known() && before.iter().all(Call::is_cached) && !self.of.new.keeps_journal_order();
        is_certain || {
            let trace = probe.run(&[], self.aim());
            trace.calls.iter().any(|made| same_input(made, self.call)) && !self.shows_old(&trace)
        }
    }

    fn is_undone_by(&mut self, probe: &Probe<'_>, restored: &[&Suspect]) -> bool {
        self.replays += 1;
        self.shows_old(&probe.run(restored, self.aim()))
    }

    fn shows_old(&self, trace: &Trace) -> bool {
        let copies = |trace: &Trace, of: &Call| trace.calls.iter().filter(|call| same_input(call, of)).count();
        match (&self.miss.detail, self.old) {
            (Detail::Added { before }, _) => {
                let before = &self.of.old.trace[before.index];
                copies(trace, self.call) < copies(self.of.new.trace, self.call)
                    && trace.calls.iter().any(|call| same_input(call, before) || call.label == before.label)
            }
            (Detail::Prompt { .. } | Detail::Options { .. }, Some(old)) if old.prev != self.call.prev => {
                copies(trace, old) > copies(self.of.new.trace, old)
            }
            (_, Some(old)) if self.settles_for_less => self.misses_otherwise(old, trace),
            (_, old) => old.is_some_and(|old| trace.calls.iter().any(|call| call.key == old.key)),
        }
    }

    /// Whether `trace` undoes the move of a call, which a race or a retry before it then keeps from its old key.
    fn misses_otherwise(&self, old: &Call, trace: &Trace) -> bool {
        let restored = Comparison::new(self.of.engine, self.of.old, Side { trace, ..self.of.new });
        let Some(call) = restored.alignment.new_of(old.index) else { return false };
        match (&self.miss.detail, restored.diagnose(call).detail) {
            (Detail::Removed { .. } | Detail::Lane { .. }, Detail::Order { .. } | Detail::Regrouped) => true,
            (Detail::Prompt { .. } | Detail::Options { .. }, _) => false,
            (_, detail) => matches!(detail, Detail::AfterRerun { .. }),
        }
    }

    /// Halves `among`, all of which with `kept` undo the miss. `kept` has grown if it may do so alone.
    fn fewest<'s>(
        &mut self,
        probe: &Probe<'_>,
        kept: &[&'s Suspect],
        among: &[&'s Suspect],
        has_grown: bool,
    ) -> Vec<&'s Suspect> {
        let can_replay = self.replays < MOST_REPLAYS;
        if among.is_empty() || (has_grown && can_replay && self.is_undone_by(probe, kept)) {
            return Vec::new();
        }
        if among.len() == 1 || !can_replay {
            return among.to_vec();
        }
        let (first, second) = among.split_at(among.len() / 2);
        let of_second = self.fewest(probe, &[kept, first].concat(), second, true);
        let of_first = self.fewest(probe, &[kept, &of_second].concat(), first, !of_second.is_empty());
        [of_first, of_second].concat()
    }

    fn blame(&self, suspects: Vec<&Suspect>) -> Blame {
        let (old, new) = (self.of.old, self.of.new);
        let mut follows_back = self.hops < MOST_HOPS;
        let origin = |suspect: &&Suspect| match suspect {
            Suspect::Args(change) => Origin::Args(change.clone()),
            Suspect::Script(patch) => Origin::Script(patch.edit(&new.trace.scripts[patch.script])),
            Suspect::Client => Origin::Client { was: old.client, now: new.client },
            Suspect::Result(index) => {
                let was = self.of.alignment.old_of(*index).expect("only a paired call's result is suspected");
                let because = (self.of.is_changed(was, *index) && std::mem::take(&mut follows_back)).then(|| {
                    let miss = self.of.diagnose(*index);
                    let origins = Search { hops: self.hops + 1, ..Search::new(self.of, &miss) }.run().origins;
                    Box::new(Miss { origins, ..miss })
                });
                Origin::Result {
                    call: CallRef::of(new.trace, &new.trace[*index]),
                    had_result: old.trace[was].outcome.result().is_some(),
                    is_stand_in: new.trace.had_stand_ins && !new.trace[*index].is_cached(),
                    because,
                }
            }
        };
        let origins = suspects.iter().map(origin).collect();
        Blame {
            origins,
            restored: suspects.into_iter().filter(|it| !matches!(it, Suspect::Result(_))).cloned().collect(),
        }
    }

    /// For a difference that outlasts restoring every input.
    fn timing(&self, probe: Option<&Probe<'_>>, all: &[&Suspect]) -> Option<Origin> {
        let (old, new) = (self.of.old.trace, self.of.new.trace);
        let overlaps = |trace: &Trace| {
            trace.used_timers
                || trace.calls.windows(2).any(|two| two[0].lane != two[1].lane || two[0].task == two[1].task)
        };
        if let Some(site) = new.read_budget.filter(|_| !matches!(self.miss.detail, Detail::Order { .. })) {
            return Some(Origin::Budget { place: new.place_of(site) });
        }
        if !overlaps(old) || self.old.is_none_or(|old| !is_exact(old)) {
            return None;
        }
        let could_keep_order =
            new.rules.journal_order_delivery && self.of.old.launch.is_some_and(|it| it.previous().is_none());
        let lost_order = could_keep_order
            && !all.is_empty()
            && !self.of.new.journal.is_empty()
            && probe.is_some_and(|probe| self.shows_old(&probe.run(all, Aim::Launch)));
        Some(Origin::Race { lost_order })
    }

    /// For a call that no known script makes on both sides.
    fn unproved(&self) -> Option<Origin> {
        let new = self.of.new.trace;
        let is_lost = [self.of.old, self.of.new]
            .iter()
            .any(|side| side.script == ScriptSource::Lost || side.trace.scripts.len() > 1);
        new.read_budget
            .map(|site| Origin::Budget { place: new.place_of(site) })
            .or(is_lost.then_some(Origin::LostScript))
    }

    fn change_of_text(&self) -> Option<TextChange> {
        match &self.miss.detail {
            Detail::Prompt { change, .. } => Some((**change).clone()),
            Detail::Options { changes } => changes.first()?.in_text(),
            _ => None,
        }
    }

    /// Where the old script is gone, an edit that undoes the change stands for the one that made it.
    fn guess_edit(&mut self, probe: &Probe<'_>, others: &[&Suspect]) -> Option<Suspect> {
        let guesses = guesses(&self.of.new.trace.scripts, &self.change_of_text()?, self.call.site);
        guesses.into_iter().map(Suspect::Script).find(|guess| self.is_undone_by(probe, &[others, &[guess]].concat()))
    }

    /// The same from the other side, where it is the new script that is gone.
    fn edit_of_old_script(&self) -> Option<ScriptEdit> {
        let backwards = Comparison::new(self.of.engine, self.of.new, self.of.old);
        let miss = backwards.diagnose(self.old?.index);
        let mut search = Search::new(&backwards, &miss);
        let probe = Probe::new(&backwards).filter(|probe| search.is_reproduced(probe))?;
        let Suspect::Script(patch) = search.guess_edit(&probe, &[])? else { return None };
        let edit = patch.edit(&backwards.new.trace.scripts[patch.script]);
        Some(ScriptEdit { was: edit.now, now: edit.was, ..edit })
    }
}
