//! Reads the results of two runs for what a person would take from them.

use serde_json::Value;

use crate::check::finding::clipped;
use crate::is_among;

/// Words that a favourable verdict starts with, and the names of fields in which `true` is one.
const GOOD: &str = "accept accepted approve approved clean clear compliant correct go good green healthy lgtm merge \
    mergeable ok okay pass passed passes passing proceed ready safe secure ship shippable succeeded success successful \
    valid verified";
/// Names of fields in which `false` is favourable, and things of which it is good to have none.
const BAD: &str = "aborted block blocked blocker blockers blocking broken bugs concerns defects error errors failed failing \
    failures findings flaws gaps halted incomplete issues leaks problems red regressions rejected risks suspects \
    unsafe violations vulnerabilities vulnerable vulns warnings";
const NEGATIONS: &str = "no not cannot dont never without";

/// A part of the result that is favourable, and was not.
pub struct Turn {
    /// Such as "the result's `verdict`".
    pub path: String,
    pub from: String,
    pub to: String,
}

/// In lower case, with `camelCase` taken apart.
fn words_of(text: &str) -> Vec<String> {
    let mut spaced = String::new();
    let mut was_lower = false;
    for c in text.chars() {
        if c.is_uppercase() && was_lower {
            spaced.push(' ');
        }
        was_lower = c.is_lowercase();
        spaced.extend(c.to_lowercase());
    }
    spaced.split(|c: char| !c.is_alphabetic()).filter(|word| !word.is_empty()).map(str::to_owned).collect()
}

/// Whether the first few words say that all is well, that something is wrong, or neither.
fn tone(text: &str) -> Option<bool> {
    const WORDS_READ: usize = 4;
    let words = words_of(text);
    let telling = words.iter().take(WORDS_READ).position(|word| is_among(GOOD, word) || is_among(BAD, word))?;
    let is_negated = words[..telling].iter().any(|word| is_among(NEGATIONS, word));
    let has_reservation = words.iter().skip(telling + 1).take(1).any(|word| word == "with");
    Some(is_among(GOOD, &words[telling]) != is_negated && !has_reservation)
}

fn is_favourable(name: &str, value: &Value) -> bool {
    match value {
        Value::String(text) => tone(text) == Some(true),
        Value::Bool(holds) if name.is_empty() => *holds,
        Value::Bool(holds) => tone(name) == Some(*holds),
        _ => false,
    }
}

fn described(path: &str) -> String {
    if path.is_empty() { "the result".into() } else { format!("the result's `{}`", path.trim_start_matches('.')) }
}

/// Calls `judge` for each pair of parts in the same place, with their path, until it gives something.
fn find_pair<T>(
    one: &Value,
    other: &Value,
    path: &str,
    judge: &dyn Fn(&str, &Value, &Value) -> Option<T>,
) -> Option<T> {
    judge(path, one, other).or_else(|| match (one, other) {
        (Value::Object(fields), Value::Object(others)) => fields
            .iter()
            .find_map(|(name, field)| find_pair(field, others.get(name)?, &format!("{path}.{name}"), judge)),
        (Value::Array(items), Value::Array(others)) if items.len() == others.len() => {
            items.iter().zip(others).find_map(|(item, other)| find_pair(item, other, &format!("{path}[]"), judge))
        }
        _ => None,
    })
}

pub fn turn_for_the_better(before: &Value, after: &Value) -> Option<Turn> {
    find_pair(before, after, "", &|path, from, to| {
        let name = path.rsplit('.').next().unwrap_or_default();
        let shown = |value: &Value| clipped(&value.to_string(), 40);
        let has_turned = is_favourable(name, to) && !is_favourable(name, from);
        has_turned.then(|| Turn { path: described(path), from: shown(from), to: shown(to) })
    })
}

/// Whether a list by this name holds things that are wrong.
pub fn names_findings(name: &str) -> bool {
    words_of(name).iter().any(|word| is_among(BAD, word) || word == "confirmed")
}

/// Whether the result says up front that the run did not get to its end, or did not go well.
pub fn reads_as_failure(result: &Value) -> bool {
    let is_bad = |(name, field): (&String, &Value)| match field {
        Value::String(text) => name == "error" || (name == "status" && tone(text) == Some(false)),
        Value::Bool(holds) => tone(name) == Some(!holds),
        _ => false,
    };
    result.as_object().is_some_and(|fields| fields.iter().any(is_bad))
}

/// A list that is shorter in `dead` than in `loud`, and just as short when the agents are quiet.
/// Unless `are_findings`, its name has to say that it holds some.
pub fn vanished_list(loud: &Value, quiet: &Value, dead: &Value, are_findings: bool) -> Option<String> {
    let shorter_in = |other: &Value, wanted: Option<&str>| {
        find_pair(loud, other, "", &|path, full, short| {
            let is_shorter = short.as_array()?.len() < full.as_array()?.len();
            let counts = are_findings || names_findings(path);
            (is_shorter && counts && wanted.is_none_or(|wanted| wanted == path)).then(|| path.to_owned())
        })
    };
    let path = shorter_in(quiet, None)?;
    shorter_in(dead, Some(&path)).map(|path| described(&path))
}

/// Whether `dead` is `healthy`, but for the answers of some agents that are missing from its lists.
pub fn shows_no_more_than(dead: &Value, healthy: &Value) -> bool {
    match (dead, healthy) {
        (Value::Object(fields), Value::Object(others)) => {
            fields.len() == others.len()
                && fields
                    .iter()
                    .all(|(name, field)| others.get(name).is_some_and(|other| shows_no_more_than(field, other)))
        }
        (Value::Array(items), Value::Array(others)) => {
            // A list of the script's own words, such as the reviews that were done, says by its gaps who failed.
            let is_an_answer =
                |item: &Value| item.is_object() || item.as_str().is_some_and(|text| text.contains("stub-"));
            let mut items = items.iter().peekable();
            for other in others {
                if items.next_if(|item| shows_no_more_than(item, other)).is_none() && !is_an_answer(other) {
                    return false;
                }
            }
            items.next().is_none()
        }
        _ => dead == healthy,
    }
}
