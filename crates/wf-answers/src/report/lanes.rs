//! The order in which calls are listed: each lane's calls together, and each fan-out's lanes under it.

use serde::Serialize;
use wf_core::trace::{Lane, LaneId};
use wf_core::{CallIndex, Trace};

use super::ScriptLine;

/// One row of a launch's list of calls.
#[derive(Clone, Debug, Serialize)]
pub struct LaneRow {
    /// What the row shows.
    pub entry: LaneEntry,
    /// How many fan-outs it is inside.
    pub depth: usize,
    /// Whether it is the first row of a lane of a fan-out.
    pub opens_lane: bool,
}

/// A call, or the heading of a fan-out that made some.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum LaneEntry {
    /// The call with this number.
    Call(CallIndex),
    /// A fan-out, whose lanes follow.
    FanOut {
        /// `parallel` or `pipeline`.
        kind: &'static str,
        /// How many lanes it has.
        lanes: usize,
        /// Where the script starts it.
        made_at: Option<ScriptLine>,
    },
}

#[derive(Clone, Copy)]
enum Step {
    Call(CallIndex),
    /// An offset into [`Trace::fan_outs`].
    FanOut(usize),
}

pub(super) fn in_order(trace: &Trace) -> Vec<LaneRow> {
    let mut by_lane = vec![Vec::new(); trace.lanes.len()];
    let mut is_listed = vec![false; trace.fan_outs.len()];
    for call in &trace.calls {
        by_lane[call.lane.0].push(Step::Call(call.index));
        let mut lane = call.lane;
        while let Lane::InFanOut { fan_out, .. } = trace.lanes[lane.0]
            && !std::mem::replace(&mut is_listed[fan_out], true)
        {
            lane = trace.fan_outs[fan_out].parent;
            by_lane[lane.0].push(Step::FanOut(fan_out));
        }
    }
    // A stack, since fan-outs may nest deeper than calls of a function can.
    let last_first = |lane: LaneId, depth: usize| {
        let steps = by_lane[lane.0].iter().enumerate().rev();
        steps.map(move |(offset, step)| (*step, depth, offset))
    };
    let (mut rows, mut to_come) = (Vec::new(), Vec::from_iter(last_first(LaneId::default(), 0)));
    while let Some((step, depth, offset)) = to_come.pop() {
        let entry = match step {
            Step::Call(index) => LaneEntry::Call(index),
            Step::FanOut(fan_out) => {
                let fan_out = &trace.fan_outs[fan_out];
                to_come.extend(fan_out.lanes.iter().rev().flat_map(|lane| last_first(*lane, depth + 1)));
                let made_at = fan_out.site.map(|site| ScriptLine::of(trace, site));
                LaneEntry::FanOut { kind: fan_out.kind.name(), lanes: fan_out.lanes.len(), made_at }
            }
        };
        rows.push(LaneRow { entry, depth, opens_lane: depth > 0 && offset == 0 });
    }
    rows
}
