//! What differs between two JSON values, in parts that can be undone one by one.

use rustc_hash::FxHashMap;
use serde::Serialize;
use wf_core::{Json, Text};

use super::edit::replaced;
use super::node::{Member, Node};
use super::{JsonPath, Step, remove, set};
use crate::text::TextChange;

/// A value that is nested deeper, or has more changed parts, counts as one change.
const MOST_DEPTH: usize = 32;
const MOST_PARTS: usize = 200;

/// One difference between two JSON values.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct ValueChange {
    /// Where it is.
    pub path: JsonPath,
    /// What kind it is.
    pub kind: ChangeKind,
    /// `None` where there is no such value.
    pub was: Option<Json>,
    /// The new value. `None` if there is none.
    pub now: Option<Json>,
}

/// How two JSON values differ at one path.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum ChangeKind {
    /// Only the new one has it.
    Added,
    /// Only the old one has it.
    Removed,
    /// It has another value.
    Changed,
    /// An object has its keys in another order.
    KeyOrder,
    /// It is now a string that holds JSON, where it was an object or array. What changed inside is listed apart.
    BecameString,
    /// It was a string that holds the value it now is.
    WasString,
}

impl ValueChange {
    /// For a string that stayed a string.
    pub fn in_text(&self) -> Option<TextChange> {
        TextChange::between(&self.was.as_ref()?.as_string()?, &self.now.as_ref()?.as_string()?)
    }
}

/// Spacing, escapes and the spelling of numbers are no change, since a script cannot see them. Key order is.
pub fn changes(was: Option<&Json>, now: Option<&Json>) -> Vec<ValueChange> {
    parts(&JsonPath::default(), was.map(Json::text), now.map(Json::text))
}

fn parts(path: &JsonPath, was: Option<&str>, now: Option<&str>) -> Vec<ValueChange> {
    let whole = |kind| {
        let [was, now] = [was, now].map(|text| text.and_then(|text| text.parse().ok()));
        vec![ValueChange { path: path.clone(), kind, was, now }]
    };
    let (old, new) = match (was, now) {
        _ if was == now => return Vec::new(),
        (Some(old), Some(new)) if path.0.len() < MOST_DEPTH => (old, new),
        (None, _) => return whole(ChangeKind::Added),
        (_, None) => return whole(ChangeKind::Removed),
        _ => return whole(ChangeKind::Changed),
    };
    let found = match (Node::of(old), Node::of(new)) {
        (Node::Object(olds), Node::Object(news)) => {
            let order = if is_in_order(&olds, &news) { Vec::new() } else { whole(ChangeKind::KeyOrder) };
            [of_members(path, &olds, &news), order].concat()
        }
        (Node::Array(olds), Node::Array(news)) if !is_shifted(&olds, &news) && !is_shuffled(&olds, &news) => {
            of_members(path, &olds, &news)
        }
        (Node::Scalar, Node::Scalar) if is_same_scalar(old, new) => Vec::new(),
        (Node::Object(_) | Node::Array(_), Node::Scalar) if let Some(inner) = json_in(new) => {
            [whole(ChangeKind::BecameString), parts(path, was, Some(inner.text()))].concat()
        }
        (Node::Scalar, Node::Object(_) | Node::Array(_)) if json_in(old).is_some() => whole(ChangeKind::WasString),
        _ => whole(ChangeKind::Changed),
    };
    if found.len() > MOST_PARTS { whole(ChangeKind::Changed) } else { found }
}

fn by_step<'a>(members: &'a [Member<'a>]) -> FxHashMap<&'a Step, &'a str> {
    members.iter().map(|member| (&member.step, member.value)).collect()
}

fn of_members(path: &JsonPath, olds: &[Member<'_>], news: &[Member<'_>]) -> Vec<ValueChange> {
    let (mut was, mut now) = (by_step(olds), by_step(news));
    let steps = olds.iter().chain(news).map(|member| &member.step);
    steps.flat_map(|step| parts(&path.then(step.clone()), was.remove(step), now.remove(step))).collect()
}

fn is_in_order(olds: &[Member<'_>], news: &[Member<'_>]) -> bool {
    // JavaScript puts integer keys first, in their own order, whatever the text says.
    let has_own_place =
        |step: &&Step| !matches!(step, Step::Key(key) if key.parse::<u32>().is_ok_and(|n| n.to_string() == *key));
    let (was, now) = (by_step(olds), by_step(news));
    let old_order = olds.iter().map(|member| &member.step).filter(|step| now.contains_key(step));
    let new_order = news.iter().map(|member| &member.step).filter(|step| was.contains_key(step));
    old_order.filter(has_own_place).eq(new_order.filter(has_own_place))
}

/// An item was put in or taken out before the end, so that indexes no longer match.
fn is_shifted(olds: &[Member<'_>], news: &[Member<'_>]) -> bool {
    let same = |(old, new): (&Member<'_>, &Member<'_>)| old.value == new.value;
    olds.len() != news.len() && olds.last().zip(news.last()).is_some_and(same) && !olds.iter().zip(news).all(same)
}

/// The same items stand in another order, so no one of them can be put back alone.
fn is_shuffled<'a>(olds: &[Member<'a>], news: &[Member<'a>]) -> bool {
    let [mut was, mut now] = [olds, news].map(|items| items.iter().map(|item| item.value).collect::<Vec<_>>());
    let is_in_order = was == now;
    was.sort_unstable();
    now.sort_unstable();
    !is_in_order && was == now
}

fn is_same_scalar(old: &str, new: &str) -> bool {
    let text = |json| serde_json::from_str::<Text>(json).ok();
    text(old).is_some_and(|old| Some(old) == text(new)) || old.parse::<f64>().is_ok_and(|old| new.parse() == Ok(old))
}

fn json_in(scalar: &str) -> Option<Json> {
    scalar.parse::<Json>().ok()?.in_string()
}

/// `now` with some of its [`changes`] from `was` taken back.
pub fn undo(was: Option<&Json>, now: Option<&Json>, undone: &[&ValueChange]) -> Option<Json> {
    if undone.iter().any(|change| {
        change.path.0.is_empty() && !matches!(change.kind, ChangeKind::KeyOrder | ChangeKind::BecameString)
    }) {
        return was.cloned();
    }
    let (mut json, mut undone) = (now?.clone(), undone.to_vec());
    undone.sort_by_key(|change| (change.kind == ChangeKind::KeyOrder, &change.path.0));
    for change in undone.extract_if(.., |change| change.kind == ChangeKind::BecameString) {
        json = set(Some(&json), &change.path, &change.now.as_ref()?.in_string()?).unwrap_or(json);
    }
    // From the end, so that the indexes of the others still hold.
    for change in undone.iter().rev().filter(|change| change.kind == ChangeKind::Added) {
        json = remove(&json, &change.path);
    }
    for change in undone {
        let Some(old) = &change.was else { continue };
        let parent = JsonPath(change.path.0[..change.path.0.len().saturating_sub(1)].to_vec());
        if change.kind != ChangeKind::KeyOrder {
            json = set(Some(&json), &change.path, old)
                .or_else(|_| set(Some(&json), &parent.then(Step::End), old))
                .unwrap_or(json);
        }
        match change.kind {
            ChangeKind::KeyOrder => json = ordered_like(was?, &json, &change.path).unwrap_or(json),
            ChangeKind::Removed => json = ordered_like(was?, &json, &parent).unwrap_or(json),
            _ => {}
        }
    }
    Some(json)
}

fn ordered_like(model: &Json, json: &Json, path: &JsonPath) -> Option<Json> {
    let [model, object] =
        [model, json].map(|json| path.0.iter().try_fold(json.text(), |value, step| Node::of(value).get(step)));
    let (Node::Object(model), Node::Object(mut members)) = (Node::of(model?), Node::of(object?)) else { return None };
    let places: FxHashMap<&Step, usize> = model.iter().map(|member| &member.step).zip(0..).collect();
    members.sort_by_key(|member| places.get(&member.step).unwrap_or(&usize::MAX));
    let members: Vec<&str> = members.iter().map(|member| member.whole).collect();
    replaced(json.text(), object?, &format!("{{{}}}", members.join(","))).parse().ok()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::Value;

    use super::*;

    fn listed(was: &str, now: &str) -> Vec<String> {
        let found = changes(was.parse().ok().as_ref(), now.parse().ok().as_ref());
        found.iter().map(|change| format!("{} {:?}", change.path.under("args"), change.kind)).collect()
    }

    #[test]
    fn only_what_a_script_can_see_is_a_change() {
        assert!(listed(r#"{"a": 1.0, "2": "\u00e9", "1": 0}"#, r#"{"1":0,"2":"é","a":1}"#).is_empty());
        assert_eq!(
            listed(r#"{"a":{"x":1,"y":2},"b":[1],"c":0,"d":[1]}"#, r#"{"a":{"y":2,"x":1},"b":[1,2],"d":[0,1]}"#),
            ["args.a KeyOrder", "args.b[1] Added", "args.c Removed", "args.d Changed"]
        );
        assert_eq!(listed(r#"{"a":[1,2,3],"b":[1, 2]}"#, r#"{"a":[2,1,3],"b":[1,2]}"#), ["args.a Changed"]);
        assert_eq!(listed("{}", r#""{}""#), ["args BecameString"]);
        assert_eq!(listed("{}", ""), ["args Removed"]);
    }

    #[test]
    fn args_that_came_as_a_string_are_restored_without_losing_what_else_changed() {
        let [was, now] = [r#"{"a":1}"#, r#""{\"a\":2}""#].map(|text| text.parse::<Json>().unwrap());
        let found = changes(Some(&was), Some(&now));
        assert_eq!(undo(Some(&was), Some(&now), &[&found[0]]).unwrap().text(), r#"{"a":2}"#);
    }

    fn any_json() -> impl Strategy<Value = Json> {
        let leaf = prop_oneof![Just(Value::Null), (0..2).prop_map(Value::from), "[ab]".prop_map(Value::from)];
        let tree = leaf.prop_recursive(3, 12, 4, |inner| {
            prop_oneof![
                prop::collection::vec(inner.clone(), 0..4).prop_map(Value::from),
                prop::collection::vec(("[a-c]", inner), 0..4).prop_map(|members| members.into_iter().collect()),
            ]
        });
        tree.prop_map(|value| Json::of(&value))
    }

    proptest! {
        #[test]
        fn undoing_every_change_gives_the_old_text(was in any_json(), now in any_json()) {
            let found = changes(Some(&was), Some(&now));
            prop_assert_eq!(undo(Some(&was), Some(&now), &found.iter().collect::<Vec<_>>()), Some(was));
        }
    }
}
