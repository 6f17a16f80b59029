//! Which call of one trace is which call of another.
//!
//! Calls are paired in passes, from the surest sign to the weakest. Each pass groups the calls that are left by
//! some of their traits, so no call is compared with more than a few others.

mod likeness;
pub(crate) mod lines;
mod traits;

use std::hash::Hash;

use rustc_hash::FxHashMap;
use wf_core::matching::Sign;
use wf_core::trace::Basis;
use wf_core::{Call, CallIndex, Key, Trace};

use likeness::Likeness;
use lines::Spot;
use traits::Traits;

/// How many places apart two calls of a group may stand and still be compared.
const REACH: usize = 6;
/// The share of words that makes two prompts alike when their calls come from one line, and when nothing else speaks for it.
const SOMEWHAT_ALIKE: f32 = 0.3;
const MUCH_ALIKE: f32 = 0.6;

/// Pairs calls one to one.
#[derive(Clone, Debug)]
pub struct Alignment {
    /// By new call.
    olds: Vec<Option<CallIndex>>,
    /// By old call.
    news: Vec<Option<CallIndex>>,
}

impl Alignment {
    /// Pairs as many calls as can be told to be the same.
    pub fn new(old: &Trace, new: &Trace) -> Self {
        let mut pairs = Self { olds: vec![None; new.calls.len()], news: vec![None; old.calls.len()] };
        let by_key: FxHashMap<_, _> = old.calls.iter().map(|call| (call.key, call.index)).collect();
        for call in &new.calls {
            by_key.get(&call.key).inspect(|old| pairs.join(**old, call.index));
        }
        if pairs.added().next().is_none() || pairs.removed().next().is_none() {
            return pairs;
        }
        let (olds, news) = Traits::of_both(old, new);
        let mut aligner = Aligner { pairs, olds, news, likeness: Likeness::new(old, new) };
        aligner.pair_same_prompts(old, new);
        aligner.pair_changed_prompts(old, new);
        aligner.pairs
    }

    /// The old trace's form of a new call.
    pub fn old_of(&self, new: CallIndex) -> Option<CallIndex> {
        self.olds[new.offset()]
    }

    /// The new trace's form of an old call.
    pub fn new_of(&self, old: CallIndex) -> Option<CallIndex> {
        self.news[old.offset()]
    }

    /// Old and new, in the new trace's order.
    pub fn pairs(&self) -> impl Iterator<Item = (CallIndex, CallIndex)> + '_ {
        self.olds.iter().enumerate().filter_map(|(new, old)| Some(((*old)?, CallIndex::at(new))))
    }

    /// Calls of the new trace alone.
    pub fn added(&self) -> impl Iterator<Item = CallIndex> + '_ {
        unpaired(&self.olds)
    }

    /// Calls of the old trace alone.
    pub fn removed(&self) -> impl Iterator<Item = CallIndex> + '_ {
        unpaired(&self.news)
    }

    /// Does nothing if either is taken.
    fn join(&mut self, old: CallIndex, new: CallIndex) {
        if self.new_of(old).is_none() && self.old_of(new).is_none() {
            (self.olds[new.offset()], self.news[old.offset()]) = (Some(old), Some(new));
        }
    }
}

fn unpaired(partners: &[Option<CallIndex>]) -> impl Iterator<Item = CallIndex> + '_ {
    partners.iter().enumerate().filter(|(_, partner)| partner.is_none()).map(|(offset, _)| CallIndex::at(offset))
}

/// Whether the two were given the same prompt and keyed options.
pub fn same_input(a: &Call, b: &Call) -> bool {
    Sign::Key.is_shared(a, b) || (Sign::Input.is_shared(a, b) && has_known_prompt(a))
}

/// A call rebuilt without its transcript has none.
pub(crate) fn has_known_prompt(call: &Call) -> bool {
    call.basis != Basis::Inferred || !call.prompt.is_empty()
}

/// Whether the script gave the label.
pub(crate) fn is_named(call: &Call) -> bool {
    call.label != Call::default_label(&call.prompt)
}

/// Whether its prompt and options are the ones that its key was made from, which a rebuilt call's may not be.
pub(crate) fn is_exact(call: &Call) -> bool {
    call.basis != Basis::Inferred || Key::new(call.prev, &call.prompt, &call.options) == call.key
}

struct Aligner<'t> {
    pairs: Alignment,
    olds: Vec<Traits>,
    news: Vec<Traits>,
    likeness: Likeness<'t>,
}

impl Aligner<'_> {
    fn pair_same_prompts(&mut self, old: &Trace, new: &Trace) {
        self.in_order(|it| Some((it.input()?, it.label, it.follows, it.lane)));
        self.in_order(|it| Some((it.input()?, it.label, it.follows)));
        self.name_lanes(old, new);
        self.in_order(|it| Some((it.input()?, it.label, it.lane)));
        self.in_order(|it| Some((it.input()?, it.label)));
        self.in_order(|it| Some((it.input()?, it.lane)));
        self.in_order(Traits::input);
        self.in_order(|it| Some((it.prompt?, it.label)));
        self.in_order(|it| it.prompt);
    }

    fn pair_changed_prompts(&mut self, old: &Trace, new: &Trace) {
        self.name_lanes(old, new);
        self.in_order(|it| Some((it.label, it.prev, it.lane)));
        self.by_likeness(|it| Some((it.label, it.lane, it.spot?)), |_, _| 0.0);
        self.by_likeness(|it| Some((it.label, it.lane)), Self::least_for_namesakes);
        self.by_likeness(|it| Some(it.label), Self::least_for_namesakes);
        self.name_lanes(old, new);
        let from_one_line = |a: &Traits, b: &Traits| if a.is_named && b.is_named { SOMEWHAT_ALIKE } else { 0.0 };
        self.by_likeness(|it| Some((it.spot?, it.lane)), from_one_line);
        self.by_likeness(|it| it.spot, |_, _| MUCH_ALIKE);
        let where_no_line_is_known = |a: &Traits, b: &Traits| match (a.spot, b.spot) {
            (Some(_), Some(_)) => f32::INFINITY,
            _ if a.is_named && b.is_named => SOMEWHAT_ALIKE,
            _ if a.is_named || b.is_named => MUCH_ALIKE,
            _ => 0.0,
        };
        self.by_likeness(|it| Some(it.prev), where_no_line_is_known);
        let unless_both_lines_remain = |a: &Traits, b: &Traits| match (a.spot, b.spot) {
            (Some(Spot::Kept(..)), Some(Spot::Kept(..))) => f32::INFINITY,
            _ => MUCH_ALIKE,
        };
        self.by_likeness(|it| Some(it.lane), unless_both_lines_remain);
        self.by_likeness(|_| Some(()), unless_both_lines_remain);
        // With no script on either side, only the words of the prompts are left to go by.
        if old.scripts.is_empty() && new.scripts.is_empty() {
            self.by_likeness(|it| (!it.is_named).then_some(()), |_, _| SOMEWHAT_ALIKE);
        }
    }

    /// A label that the client made is only the prompt's start, which calls from different lines often share.
    fn least_for_namesakes(a: &Traits, b: &Traits) -> f32 {
        match (a.spot, b.spot) {
            (Some(Spot::Kept(..)), Some(Spot::Kept(..))) if a.spot != b.spot && !a.is_named => f32::INFINITY,
            _ => 0.0,
        }
    }

    fn name_lanes(&mut self, old: &Trace, new: &Trace) {
        traits::name_lanes((old, &mut self.olds), (new, &mut self.news), &self.pairs);
    }

    /// The unpaired calls of both sides that share a key.
    fn groups<K: Hash + Eq>(&self, key: impl Fn(&Traits) -> Option<K>) -> Vec<(Vec<CallIndex>, Vec<CallIndex>)> {
        let mut groups = FxHashMap::<K, (Vec<_>, Vec<_>)>::default();
        for old in self.pairs.removed() {
            if let Some(key) = key(&self.olds[old.offset()]) {
                groups.entry(key).or_default().0.push(old);
            }
        }
        for new in self.pairs.added() {
            if let Some(group) = key(&self.news[new.offset()]).and_then(|key| groups.get_mut(&key)) {
                group.1.push(new);
            }
        }
        groups.into_values().filter(|(_, news)| !news.is_empty()).collect()
    }

    fn in_order<K: Hash + Eq>(&mut self, key: impl Fn(&Traits) -> Option<K>) {
        for (olds, news) in self.groups(key) {
            olds.into_iter().zip(news).for_each(|(old, new)| self.pairs.join(old, new));
        }
    }

    /// `least` is how alike two calls must be.
    fn by_likeness<K: Hash + Eq>(&mut self, key: impl Fn(&Traits) -> Option<K>, least: fn(&Traits, &Traits) -> f32) {
        for (olds, news) in self.groups(key) {
            let least = |old: CallIndex, new: CallIndex| least(&self.olds[old.offset()], &self.news[new.offset()]);
            if olds.len() == news.len() && olds.iter().zip(&news).all(|(old, new)| least(*old, *new) == 0.0) {
                olds.into_iter().zip(news).for_each(|(old, new)| self.pairs.join(old, new));
                continue;
            }
            let mut scored = Vec::new();
            for (place, new) in news.iter().copied().enumerate() {
                let near = olds.iter().copied().enumerate().take(place + REACH + 1).skip(place.saturating_sub(REACH));
                for (old_place, old) in near.filter(|(_, old)| least(*old, new).is_finite()) {
                    let score = self.likeness.between(old, new);
                    scored.extend((score >= least(old, new)).then_some((score, place.abs_diff(old_place), old, new)));
                }
            }
            scored.sort_by(|a, b| b.0.total_cmp(&a.0).then(a.1.cmp(&b.1)));
            scored.into_iter().for_each(|(_, _, old, new)| self.pairs.join(old, new));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::trace;

    /// For each new call, the number of its old one, or 0. The two sides' agents answer differently.
    fn olds(old: &str, new: &str) -> Vec<usize> {
        let alignment = Alignment::new(&trace(old, 1), &trace(new, 2));
        alignment.olds.iter().map(|old| old.map_or(0, |old| old.offset() + 1)).collect()
    }

    fn in_sequence(prompts: &[&str]) -> String {
        prompts.iter().map(|prompt| format!("await agent('{prompt}')\n")).collect()
    }

    #[test]
    fn identical_calls_pair_one_to_one_by_what_they_follow() {
        assert_eq!(olds(&in_sequence(&["a", "x", "b", "x"]), &in_sequence(&["a", "b", "x"])), [1, 3, 4]);
        assert_eq!(olds(&in_sequence(&["x", "x"]), &in_sequence(&["new", "x", "x", "x"])), [0, 1, 2, 0]);
    }

    #[test]
    fn a_rewritten_line_is_the_same_call() {
        assert_eq!(olds(&in_sequence(&["a", "one thing", "c"]), &in_sequence(&["a", "other words", "c"])), [1, 2, 3]);
    }

    #[test]
    fn another_branch_of_the_same_script_is_another_call() {
        let script =
            |flag| format!("if ({flag})\nawait agent('Ship the plan now')\nelse\nawait agent('Drop the plan now')");
        assert_eq!(olds(&script(true), &script(false)), [0]);
    }

    #[test]
    fn later_stages_follow_their_item_to_its_new_slot() {
        let script = |items| {
            format!("await pipeline({items}, x => agent(`Find ${{x}}`),\n r => agent(r, {{ label: 'check' }}))")
        };
        assert_eq!(olds(&script("['a', 'b']"), &script("['z', 'a', 'b']")), [0, 1, 2, 0, 3, 4]);
    }

    #[test]
    fn likeness_tells_the_edited_call_from_the_inserted_one() {
        let (old, new) = (["List the risks of the plan"], ["Audit everything", "List the main risks of the plan"]);
        assert_eq!(olds(&in_sequence(&old), &in_sequence(&new)), [0, 1]);
    }
}
