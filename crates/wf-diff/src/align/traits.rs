//! What calls are grouped by. Texts become small numbers that mean the same in both traces.

use std::hash::Hash;

use rustc_hash::FxHashMap;
use wf_core::key::Link;
use wf_core::trace::{Lane, LaneId};
use wf_core::{Call, Trace};

use super::lines::{Spot, Spots};
use super::{Alignment, has_known_prompt, is_named};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Symbol(usize);

pub(super) struct Traits {
    pub prompt: Option<Symbol>,
    options: Symbol,
    pub label: Symbol,
    /// The script gave the label.
    pub is_named: bool,
    pub prev: Link,
    /// The prompt of the call before it in its lane.
    pub follows: Option<Symbol>,
    pub lane: Symbol,
    pub spot: Option<Spot>,
}

fn symbol<K: Hash + Eq>(symbols: &mut FxHashMap<K, Symbol>, of: K) -> Symbol {
    let next = Symbol(symbols.len());
    *symbols.entry(of).or_insert(next)
}

impl Traits {
    pub fn of_both<'t>(old: &'t Trace, new: &'t Trace) -> (Vec<Self>, Vec<Self>) {
        let mut texts = FxHashMap::<&'t str, Symbol>::default();
        let mut of_trace = |trace: &'t Trace, spots: Spots| {
            let mut latest = vec![None; trace.lanes.len()];
            let of_call = |call: &'t Call| {
                let prompt = has_known_prompt(call).then(|| symbol(&mut texts, &call.prompt));
                Self {
                    prompt,
                    options: symbol(&mut texts, call.options.text()),
                    label: symbol(&mut texts, &call.label),
                    is_named: is_named(call),
                    prev: call.prev,
                    follows: std::mem::replace(&mut latest[call.lane.0], prompt),
                    lane: Symbol::default(),
                    spot: call.site.and_then(|site| spots.at(site)),
                }
            };
            trace.calls.iter().map(of_call).collect::<Vec<_>>()
        };
        let (old_spots, new_spots) = Spots::of_both(old, new);
        let (mut olds, mut news) = (of_trace(old, old_spots), of_trace(new, new_spots));
        name_lanes((old, &mut olds), (new, &mut news), &Alignment { olds: Vec::new(), news: Vec::new() });
        (olds, news)
    }

    pub fn input(&self) -> Option<(Symbol, Symbol)> {
        Some((self.prompt?, self.options))
    }
}

#[derive(PartialEq, Eq, Hash)]
enum LaneName {
    Root,
    /// Holds a paired call, so it is known by its old lane wherever it moved.
    Paired(LaneId),
    Position(Symbol, usize),
}

pub(super) fn name_lanes(old: (&Trace, &mut [Traits]), new: (&Trace, &mut [Traits]), pairs: &Alignment) {
    let (mut of_old, mut of_new) = (vec![None; old.0.lanes.len()], vec![None; new.0.lanes.len()]);
    for (was, now) in pairs.pairs().map(|(was, now)| (old.0[was].lane, new.0[now].lane)) {
        let are_in_fan_outs = was != LaneId::default() && now != LaneId::default();
        if are_in_fan_outs && of_old[was.0].is_none() && of_new[now.0].is_none() {
            (of_old[was.0], of_new[now.0]) = (Some(was), Some(was));
        }
    }
    let mut symbols = FxHashMap::default();
    for ((trace, traits), paired) in [(old, of_old), (new, of_new)] {
        let mut names = Vec::with_capacity(trace.lanes.len());
        for (lane, paired) in trace.lanes.iter().zip(paired) {
            let name = match (*lane, paired) {
                (Lane::Root, _) => LaneName::Root,
                (_, Some(old_lane)) => LaneName::Paired(old_lane),
                (Lane::InFanOut { fan_out, position }, None) => {
                    LaneName::Position(names[trace.fan_outs[fan_out].parent.0], position)
                }
            };
            names.push(symbol(&mut symbols, name));
        }
        traits.iter_mut().zip(&trace.calls).for_each(|(traits, call)| traits.lane = names[call.lane.0]);
    }
}
