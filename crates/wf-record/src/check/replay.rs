//! Keys, results and cache decisions: `replay` and `plan`.

use serde::Deserialize;
use serde_json::Value;

use super::{Check, Trial, holds, same};
use crate::{Observed, Status};

#[derive(Deserialize)]
pub struct Call {
    label: Option<String>,
    key: Option<String>,
    cached: bool,
    miss_reason: Option<String>,
    /// False for a call that a salvage hopes to serve, but does not promise to.
    certain: Option<bool>,
}

#[derive(Deserialize)]
struct Replay {
    verified: bool,
    #[serde(default)]
    result: Value,
    calls: Vec<Call>,
}

#[derive(Deserialize)]
struct Plan {
    calls: Vec<Call>,
    first_miss: Option<Value>,
}

pub fn replay(&Trial { wfx, case, step, seen }: &Trial) -> Check {
    let answer: Replay = wfx.after("replay", step)?;
    if !case.result_fields.is_empty() {
        return case.result_fields.iter().try_for_each(|name| same(name, &answer.result[name], &seen.result[name]));
    }
    let is_missing = |key: &&String| !answer.calls.iter().any(|call| call.key.as_ref() == Some(key));
    let keys = seen.calls.iter().filter_map(|call| call.key.as_ref()).chain(&seen.started_keys);
    same("keys not reproduced", keys.filter(is_missing).map(|key| name_of(key, seen)).collect(), Vec::new())?;
    same("verified", answer.verified, true)?;
    if seen.status == Status::Completed {
        // The record leaves out a failed call that the client held back to the end.
        let is_listed = |call: &&Call| {
            !matches!(call.miss_reason.as_deref(), Some("failed" | "follows-failure"))
                || seen.calls.iter().any(|it| it.label == call.label)
        };
        same("calls", answer.calls.iter().filter(is_listed).count(), seen.calls.len())?;
        same("result", answer.result.to_string(), seen.result.to_string())?;
    }
    Ok(())
}

pub fn plan(&Trial { wfx, step, seen, .. }: &Trial) -> Check {
    let answer: Plan = wfx.before("plan", step)?;
    served_as_foreseen(&answer.calls, seen)?;
    if seen.status.script_ended() {
        same("has a miss", answer.first_miss.is_some(), seen.calls.iter().any(|call| !call.cached))?;
    }
    Ok(())
}

pub fn served_as_foreseen(foreseen: &[Call], seen: &Observed) -> Check {
    let promised: Vec<_> = foreseen.iter().filter(|call| call.cached).collect();
    let served: Vec<_> = seen.calls.iter().filter(|call| call.cached).collect();
    let unforeseen = served.iter().filter(|call| !promised.iter().any(|each| each.key == call.key));
    let unforeseen: Vec<_> = unforeseen.flat_map(|call| &call.label).collect();
    // A launch that was cut short may not have got to a call, so only one that it ran live breaks the promise.
    let died_of_a_live_call = seen.status == Status::Failed && seen.calls.iter().any(|call| !call.cached);
    let is_whole = seen.status.script_ended() && !died_of_a_live_call;
    let is_broken = |call: &Call| match is_whole {
        true => !served.iter().any(|each| each.key == call.key),
        false => seen.started_keys.iter().any(|key| Some(key) == call.key.as_ref()),
    };
    let certain: Vec<_> = promised.iter().filter(|call| call.certain != Some(false)).collect();
    let broken: Vec<_> =
        certain.iter().filter(|call| is_broken(call)).map(|call| call.label.as_deref().unwrap_or("?")).collect();
    holds(unforeseen.is_empty() && broken.is_empty(), || {
        format!("served but not foreseen: {unforeseen:?}; foreseen but not served: {broken:?}")
    })?;
    holds(!is_whole || (certain.len()..=promised.len()).contains(&served.len()), || {
        format!("{} calls were served, and {} to {} foreseen", served.len(), certain.len(), promised.len())
    })
}

fn name_of<'a>(key: &'a str, seen: &'a Observed) -> &'a str {
    let call = seen.calls.iter().find(|call| call.key.as_deref() == Some(key));
    call.and_then(|call| call.label.as_deref()).or(key.get(..11)).unwrap_or(key)
}
