//! Where each lane's chain of keys stands, under either key scheme.

use crate::key::Link;
use crate::trace::{FanOut, LaneId, Step};
use crate::{AgentId, Key, Rules, Trace};

pub(super) struct Chains {
    has_lanes: bool,
    /// By lane. A flat chain has only the first.
    ends: Vec<Link>,
    /// By fan-out: where its parent stood before the fork.
    bases: Vec<Link>,
}

impl Chains {
    pub fn new(rules: &Rules) -> Self {
        Self { has_lanes: rules.lanes, ends: vec![Link::Start], bases: Vec::new() }
    }

    pub fn end_of(&mut self, lane: LaneId) -> &mut Link {
        &mut self.ends[if self.has_lanes { lane.0 } else { 0 }]
    }

    pub fn fork(&mut self, fan_out: &FanOut) {
        if self.has_lanes {
            let base = self.ends[fan_out.parent.0];
            self.bases.push(base);
            self.ends[fan_out.parent.0] = base.fork(fan_out.kind);
        }
    }

    pub fn open_lanes(&mut self, offset: usize, fan_out: &FanOut) {
        if self.has_lanes {
            for (position, lane) in fan_out.lanes.iter().enumerate() {
                self.ends.resize(self.ends.len().max(lane.0 + 1), Link::Start);
                self.ends[lane.0] = self.bases[offset].lane(fan_out.kind, position);
            }
        }
    }

    pub fn join(&mut self, fan_out: &FanOut) {
        if self.has_lanes {
            let lane_ends = fan_out.lanes.iter().map(|lane| self.ends[lane.0]);
            self.ends[fan_out.parent.0] = self.ends[fan_out.parent.0].join(fan_out.kind, lane_ends);
        }
    }

    /// A lane that has moved on since the call was made is left as it is.
    pub fn mark_replaced(&mut self, lane: LaneId, key: Key, agent: &AgentId) {
        if self.has_lanes && self.ends[lane.0] == key.into() {
            self.ends[lane.0] = Link::replaced(key, agent);
        }
    }
}

impl Trace {
    /// Works out every key from the steps and the calls' prompts and options, for a trace that was stored without keys.
    pub fn derive_keys(&mut self) {
        let mut chains = Chains::new(&self.rules);
        for step in &self.steps {
            match *step {
                Step::Made(index) => {
                    let call = &mut self.calls[index.offset()];
                    call.prev = *chains.end_of(call.lane);
                    call.key = Key::new(call.prev, &call.prompt, &call.options);
                    *chains.end_of(call.lane) = call.key.into();
                }
                Step::Replaced(index) => {
                    let call = &self.calls[index.offset()];
                    chains.mark_replaced(call.lane, call.key, &call.agent.clone().unwrap_or_else(|| "".into()));
                }
                Step::Forked(offset) => {
                    chains.fork(&self.fan_outs[offset]);
                    chains.open_lanes(offset, &self.fan_outs[offset]);
                }
                Step::Joined(offset) => chains.join(&self.fan_outs[offset]),
                Step::Ended(_) => {}
            }
        }
    }
}
