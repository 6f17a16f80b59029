//! The order of a timeline's rows: each lane's calls together, and each fan-out's lanes under it.

use wf_core::trace::{FanOut, Lane, LaneId};
use wf_core::{CallIndex, Trace};

#[derive(Clone, Copy)]
pub enum Entry<'t> {
    Call(CallIndex),
    FanOut(&'t FanOut),
}

#[derive(Clone, Copy)]
pub struct Place<'t> {
    pub entry: Entry<'t>,
    /// How many fan-outs it is inside.
    pub depth: usize,
    /// The lane's slot, on the first row of each lane.
    pub opens_slot: Option<usize>,
}

/// A fan-out that made no call has no row.
pub fn in_order(trace: &Trace) -> Vec<Place<'_>> {
    let mut by_lane = vec![Vec::new(); trace.lanes.len()];
    let mut is_listed = vec![false; trace.fan_outs.len()];
    for call in &trace.calls {
        by_lane[call.lane.0].push(Entry::Call(call.index));
        let mut lane = call.lane;
        while let Lane::Slot { fan_out, .. } = trace.lanes[lane.0]
            && !std::mem::replace(&mut is_listed[fan_out], true)
        {
            lane = trace.fan_outs[fan_out].parent;
            by_lane[lane.0].push(Entry::FanOut(&trace.fan_outs[fan_out]));
        }
    }
    let of_lane = |lane: LaneId, depth: usize, slot: Option<usize>| {
        let entries = by_lane[lane.0].iter().enumerate().rev();
        entries.map(move |(offset, entry)| Place { entry: *entry, depth, opens_slot: slot.filter(|_| offset == 0) })
    };
    let (mut places, mut to_come) = (Vec::new(), of_lane(LaneId::default(), 0, None).collect::<Vec<_>>());
    while let Some(place) = to_come.pop() {
        if let Entry::FanOut(fan_out) = place.entry {
            let lanes = fan_out.slots.iter().enumerate().rev();
            to_come.extend(lanes.flat_map(|(slot, lane)| of_lane(*lane, place.depth + 1, Some(slot))));
        }
        places.push(place);
    }
    places
}
