//! The time lost at each `parallel()`, which returns nothing until its slowest branch has ended.

use super::Simulation;
use crate::key::FanOutKind;
use crate::trace::{FanOut, Lane, Site};
use crate::{CallIndex, Millis};

/// One `parallel()` that had live calls in two branches or more.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Barrier {
    /// Where the script calls it.
    pub site: Option<Site>,
    /// Those with a live call.
    pub branches: usize,
    /// When it let the script go on.
    pub opened_at: Millis,
    /// The call that ended last.
    pub slowest: CallIndex,
    /// The sum of every branch's wait for the slowest.
    pub waited: Millis,
    /// The time for which slots stood idle while finished branches waited, shared among the slots that the branches
    /// could fill. With even branches it would have opened about this much sooner.
    pub lost: Millis,
}

impl Simulation {
    /// In the order called.
    pub fn barriers(&self) -> Vec<Barrier> {
        let (last_calls, load) = (self.last_call_of_each_lane(), self.timeline.load());
        let barrier = |fan_out: &FanOut| {
            let opened_at = fan_out.ended_at.filter(|_| fan_out.kind == FanOutKind::Parallel)?;
            let mut ends: Vec<_> = fan_out.lanes.iter().filter_map(|lane| last_calls[lane.0]).collect();
            ends.retain(|(at, _)| *at <= opened_at);
            ends.sort_unstable();
            let &[_, .., (last_end, slowest)] = &ends[..] else { return None };
            let idle = self.idle_slot_time(&ends, &load);
            Some(Barrier {
                site: fan_out.site,
                branches: ends.len(),
                opened_at,
                slowest,
                waited: ends.iter().map(|(at, _)| last_end - *at).sum(),
                lost: Millis(idle / ends.len().min(self.slots.get()) as u64),
            })
        };
        self.trace.fan_outs.iter().filter_map(barrier).collect()
    }

    /// With the lanes inside it.
    fn last_call_of_each_lane(&self) -> Vec<Option<(Millis, CallIndex)>> {
        let mut last = vec![None; self.trace.lanes.len()];
        for (call, span) in self.timeline.spans().filter(|(call, _)| self.trace[*call].ended_at.is_some()) {
            let of_lane = &mut last[self.trace[call].lane.0];
            *of_lane = Some((span.ended, call)).max(*of_lane);
        }
        // A lane comes after the one that it branched from.
        for (offset, lane) in self.trace.lanes.iter().enumerate().rev() {
            if let Lane::InFanOut { fan_out, .. } = lane {
                let parent = self.trace.fan_outs[*fan_out].parent.0;
                last[parent] = last[parent].max(last[offset]);
            }
        }
        last
    }

    /// Between the first and the last of `ends`, counting no more free slots than there are branches to fill them.
    fn idle_slot_time(&self, ends: &[(Millis, CallIndex)], load: &[(Millis, usize)]) -> u64 {
        let (first, last) = (ends[0].0, ends[ends.len() - 1].0);
        let stretch = &load[load.partition_point(|(at, _)| *at < first)..load.partition_point(|(at, _)| *at <= last)];
        let idle = |&[(from, running), (to, _)]: &[(Millis, usize); 2]| {
            let finished = ends.partition_point(|(at, _)| *at <= from);
            (to - from).0.saturating_mul(finished.min(self.slots.get().saturating_sub(running)) as u64)
        };
        stretch.array_windows().map(idle).fold(0, u64::saturating_add)
    }
}
