//! Options that a lost call may have had. No file holds them, so near ones are tried against its key.

use serde_json::{Map, Value};

use crate::{Json, Options};

const USUAL: [(&str, &[&str]); 4] = [
    ("model", &["haiku", "sonnet", "opus", "fable"]),
    ("effort", &["low", "medium", "high", "xhigh", "max"]),
    ("agentType", &["general-purpose", "Explore", "Plan"]),
    ("isolation", &["worktree"]),
];

/// About how many options [`near`] gives.
pub(super) const MOST_NEAR: usize = 32;

/// `options` with one of them left out or set otherwise, and each usual option alone. `meta` is the agent's meta file,
/// which may name two.
pub(super) fn near(options: &Options, meta: Option<Json>) -> Vec<Options> {
    let Value::Object(known) = options.to_value() else { return Vec::new() };
    let meta = meta.map_or(Value::Null, |meta| meta.to_value());
    let usual = USUAL.iter().flat_map(|(name, values)| values.iter().map(|value| (*name, Some(Value::from(*value)))));
    let named = ["model", "agentType"].into_iter().map(|name| (name, meta.get(name).cloned()));
    let changes: Vec<_> = known.keys().map(|name| (name.as_str(), None)).chain(named).chain(usual).collect();
    let with = |mut changed: Map<String, Value>, (name, value): &(&str, Option<Value>)| {
        match value {
            Some(value) => changed.insert((*name).into(), value.clone()),
            None => changed.remove(*name),
        };
        changed.sort_keys();
        Options::from_canonical(&Value::Object(changed).to_string())
    };
    let bases = [known.clone()].into_iter().chain((!known.is_empty()).then(Map::new));
    bases.flat_map(|base| changes.iter().map(move |change| with(base.clone(), change))).collect()
}
