//! The free-prefix map: how much of a run stays cached if one arg changes.

use std::sync::Arc;

use rayon::prelude::*;
use serde_json::Value;
use wf_core::engine::VirtualTime;
use wf_core::{CallIndex, Json};
use wf_diff::json::{JsonPath, Step, set};

use super::Place;
use super::lab::{Lab, affordable};
use super::scenario::Scenario;
use crate::MemoryRun;

const MOST_ARGS: usize = 200;

/// What a resume keeps if one arg changes.
#[derive(Clone, Debug)]
pub struct ArgReach {
    /// The arg.
    pub path: JsonPath,
    /// What changing it does.
    pub effect: ArgEffect,
    /// How many of the run's calls stay cached.
    pub cached: usize,
    /// How many calls the run has.
    pub calls: usize,
}

/// What changing an arg does to a resume.
#[derive(Clone, Debug)]
pub enum ArgEffect {
    /// The first call that is live because of it.
    Reaches {
        /// Its number.
        index: CallIndex,
        /// Its label.
        label: Arc<str>,
        /// Its `agent()`.
        place: Place,
    },
    /// With the other values that were tried, the script ends sooner and makes no new call.
    EndsSooner,
    /// Every call stays cached.
    None,
}

pub fn map(lab: &Lab<'_>, scenarios: &[Scenario]) -> Vec<ArgReach> {
    let Some(scenario) = scenarios.iter().find(|it| it.is_usable() && !it.trace.calls.is_empty()) else {
        return Vec::new();
    };
    let Some(args) = &scenario.args else { return Vec::new() };
    let inner = args.as_string().and_then(|text| serde_json::from_str::<Value>(&text).ok()).filter(Value::is_object);
    let value = inner.unwrap_or_else(|| args.to_value());
    let first = lab.run_cached(scenario);
    let (run, calls) = (MemoryRun::holding(&first), first.calls.len());

    let reach = |(path, value): (JsonPath, &Value)| {
        let tried = other_values(lab, &path, value).into_iter().filter_map(|other| {
            let changed = set(Some(args), &path, &Json::of(&other)).ok()?;
            let mut answers = scenario.answers(lab);
            // Only the first live call matters, so it need not end.
            answers.most_calls = 0;
            let trace =
                run.clone().launch_slimmed(&lab.engine(), lab.script, Some(&changed), &mut answers, &mut VirtualTime);
            let cached = trace.counts().cached;
            let effect = match trace.first_miss() {
                Some(call) => ArgEffect::Reaches {
                    index: call.index,
                    label: call.label.clone(),
                    place: lab.place_of(&trace, call),
                },
                None if cached < calls => ArgEffect::EndsSooner,
                None => ArgEffect::None,
            };
            Some(ArgReach { path: path.clone(), effect, cached, calls })
        });
        tried.min_by_key(|it| (!matches!(it.effect, ArgEffect::Reaches { .. }), it.cached))
    };
    args_in(&value, affordable(calls) / 2).into_par_iter().filter_map(reach).collect()
}

/// Each top-level arg, and the fields of those that are objects while that makes no more than `most`.
fn args_in(args: &Value, most: usize) -> Vec<(JsonPath, &Value)> {
    let mut listed = vec![(JsonPath::default(), args)];
    for level in 0..3 {
        let mut finer = Vec::new();
        for (path, value) in &listed {
            match value.as_object().filter(|fields| level == 0 || !fields.is_empty()) {
                Some(fields) => {
                    finer.extend(fields.iter().map(|(key, field)| (path.then(Step::Key(key.clone())), field)))
                }
                None => finer.push((path.clone(), *value)),
            }
        }
        if level == 0 || finer.len() <= most {
            listed = finer;
        }
    }
    listed.truncate(MOST_ARGS);
    listed
}

fn other_values(lab: &Lab<'_>, path: &JsonPath, value: &Value) -> Vec<Value> {
    let mut others = vec![changed(value)];
    match value {
        Value::String(_) => others.push("".into()),
        Value::Number(_) => others.push(0.into()),
        Value::Array(items) => {
            others.push(items.iter().cloned().chain([changed(items.last().unwrap_or(&Value::Null))]).collect())
        }
        _ => {}
    }
    if let Some(Step::Key(name)) = path.0.last() {
        others.extend(lab.outline.hints.fields.get(name).into_iter().flatten().take(4).cloned());
    }
    others.retain(|other| other != value);
    others
}

/// A value of the same shape that differs in every part.
fn changed(value: &Value) -> Value {
    match value {
        Value::Null => "changed".into(),
        Value::Bool(value) => (!value).into(),
        Value::Number(number) => number
            .as_i64()
            .map_or_else(|| (number.as_f64().unwrap_or(0.0) / 2.0).into(), |it| it.wrapping_add(1).into()),
        Value::String(text) => format!("x{text}x").into(),
        Value::Array(items) => items.iter().map(changed).collect(),
        Value::Object(fields) if fields.is_empty() => serde_json::json!({ "changed": true }),
        Value::Object(fields) => {
            Value::Object(fields.iter().map(|(key, field)| (key.clone(), changed(field))).collect())
        }
    }
}
