//! What a call that will run again changed when it ran before.

use std::cmp::Reverse;

use rustc_hash::{FxHashMap, FxHashSet};
use serde::Serialize;
use wf_core::files::map_in_parallel;
use wf_core::files::transcript::Effect;
use wf_core::{AgentId, CallIndex, Key, Run, Trace};
use wf_diff::Counterparts;

/// Of one live call of a plan.
#[derive(Clone, Debug, Serialize)]
pub struct SideEffects<'a> {
    /// The call.
    pub index: CallIndex,
    /// Its label.
    pub label: &'a str,
    /// The most troublesome first; never empty.
    pub effects: Vec<&'a Effect>,
}

impl<'a> SideEffects<'a> {
    /// The most troublesome call first. Attempts that failed or were cut off count: their pull requests are as real.
    pub fn of_plan(run: &'a Run, plan: &'a Trace, counterparts: &Counterparts<'_>) -> Vec<Self> {
        let mut by_key = FxHashMap::<Key, Vec<&AgentId>>::default();
        for (key, agent) in run.journal.rows.iter().filter_map(|row| row.key().zip(row.agent())) {
            by_key.entry(key).or_default().push(agent);
        }
        let live: Vec<_> =
            plan.live_calls().map(|call| (call, counterparts.of(call.index).map(|it| it.call))).collect();
        let found = map_in_parallel(&live, |&(call, earlier)| {
            let keys = [Some(call.key), earlier.map(|earlier| earlier.key)].into_iter().flatten();
            let agents = keys.filter_map(|key| by_key.get(&key)).flatten().copied();
            let closings =
                agents.chain(earlier.and_then(|it| it.agent.as_ref())).filter_map(|agent| run.closing(agent));
            let mut effects: Vec<_> = closings.flat_map(|closing| &closing.effects).collect();
            effects.sort_by_key(|effect| Reverse((effect.kind, effect.is_certain)));
            let mut seen = FxHashSet::default();
            effects.retain(|effect| seen.insert((effect.kind, &effect.target)));
            (!effects.is_empty()).then(|| Self { index: call.index, label: &call.label, effects })
        });
        let mut found: Vec<_> = found.into_iter().flatten().collect();
        found.sort_by_key(|call| Reverse(call.effects[0].kind));
        found
    }
}
