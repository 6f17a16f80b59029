//! Changing one value and no other byte.

use serde_json::Value;
use wf_core::Json;

use super::node::{Node, span};
use super::path::MAX_DEPTH;
use super::{JsonPath, Step};

/// `PATH=JSON`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Assignment {
    /// Where to put it.
    pub path: JsonPath,
    /// What to put there.
    pub value: Json,
}

/// Why a path cannot be set.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[expect(missing_docs, reason = "each variant's message says what it is")]
pub enum EditError {
    #[error("{} is {kind}, so it has no {}", at.under("args"), JsonPath(vec![step.clone()]))]
    WrongKind { at: JsonPath, kind: &'static str, step: Step },
    #[error("{} has a length of {length}, so the next item is [{length}], not [{index}]", at.under("args"))]
    PastTheEnd { at: JsonPath, length: usize, index: usize },
}

impl Assignment {
    /// The path may start with `args`, as a script writes it, unless the args have a key of that name.
    pub fn apply(&self, args: Option<&Json>) -> Result<Json, EditError> {
        let root = Step::Key("args".into());
        let has_root_key = || args.is_some_and(|args| Node::of(&opened(args).0).get(&root).is_some());
        match self.path.0.split_first() {
            Some((first, rest)) if *first == root && !rest.is_empty() && !has_root_key() => {
                set(args, &JsonPath(rest.to_vec()), &self.value)
            }
            _ => set(args, &self.path, &self.value),
        }
    }
}

/// Puts `value` at `path`. A new key goes last, and objects and arrays on the way are made where there is none or `null`.
pub fn set(json: Option<&Json>, path: &JsonPath, value: &Json) -> Result<Json, EditError> {
    let (text, close) = opened(json.unwrap_or(&Json::null()));
    if path.0.is_empty() { Ok(value.clone()) } else { set_in(&text, path, 0, value.text()).map(close) }
}

/// Takes out the member at `path`, if there is one.
pub fn remove(json: &Json, path: &JsonPath) -> Json {
    let (text, close) = opened(json);
    let Some((last, parents)) = path.0.split_last() else { return Json::null() };
    match parents.iter().try_fold(&*text, |value, step| Node::of(value).get(step)) {
        Some(parent) => close(replaced(&text, parent, &without(parent, last))),
        None => json.clone(),
    }
}

/// A JSON merge patch (RFC 7396): objects are merged, `null` removes a key, and anything else replaces.
pub fn merge_patch(json: Option<&Json>, patch: &Json) -> Json {
    let (text, close) = opened(json.unwrap_or(&Json::null()));
    if patch.text().starts_with('{') { close(merged(&text, patch.text(), 0)) } else { patch.clone() }
}

/// The text to edit and how to finish. Args that were sent as a string of JSON are edited inside, and stay a string.
fn opened(json: &Json) -> (String, fn(String) -> Json) {
    match json.in_string() {
        Some(inner) => (inner.text().into(), |text| Json::of(&Value::String(text))),
        None => (json.text().into(), |text| text.parse().expect("JSON put into JSON is JSON")),
    }
}

fn set_in(text: &str, path: &JsonPath, depth: usize, value: &str) -> Result<String, EditError> {
    let Some(step) = path.0.get(depth) else { return Ok(value.into()) };
    let text = match (text, step) {
        ("null", Step::Key(_)) => "{}",
        ("null", _) => "[]",
        _ => text,
    };
    let node = Node::of(text);
    if let Some(old) = node.get(step) {
        return Ok(replaced(text, old, &set_in(old, path, depth + 1, value)?));
    }
    let at = JsonPath(path.0[..depth].to_vec());
    match (&node, node.own_step(step)) {
        (Node::Array(items), Step::Index(index)) if index > items.len() => {
            Err(EditError::PastTheEnd { at, length: items.len(), index })
        }
        (Node::Array(_), step @ Step::Index(_)) | (Node::Object(_), step @ Step::Key(_)) => {
            Ok(appended(text, &node, &step, &set_in("null", path, depth + 1, value)?))
        }
        (_, step) => Err(EditError::WrongKind { at, kind: kind_of(text), step }),
    }
}

fn merged(text: &str, patch: &str, depth: usize) -> String {
    let (Node::Object(changes), ..MAX_DEPTH) = (Node::of(patch), depth) else { return patch.into() };
    let start = if text.starts_with('{') { text } else { "{}" };
    changes.iter().fold(start.to_owned(), |text, change| {
        let node = Node::of(&text);
        match (change.value, node.get(&change.step)) {
            ("null", _) => without(&text, &change.step),
            (value, Some(old)) => replaced(&text, old, &merged(old, value, depth + 1)),
            (value, None) => appended(&text, &node, &change.step, &merged("null", value, depth + 1)),
        }
    })
}

pub(super) fn replaced(text: &str, part: &str, with: &str) -> String {
    let span = span(text, part);
    [&text[..span.start], with, &text[span.end..]].concat()
}

fn appended(text: &str, node: &Node<'_>, step: &Step, value: &str) -> String {
    let (at, comma) = node.members().last().map_or((1, ""), |last| (span(text, last.whole).end, ","));
    let key = if let Step::Key(key) = step { format!("{}:", Value::from(key.as_str())) } else { String::new() };
    [&text[..at], comma, &key, value, &text[at..]].concat()
}

fn without(text: &str, step: &Step) -> String {
    let node = Node::of(text);
    let Some(position) = node.position(step) else { return text.into() };
    let span_at = |position: usize| node.members().get(position).map(|member| span(text, member.whole));
    let own = span(text, node.members()[position].whole);
    let cut = match (position.checked_sub(1).and_then(span_at), span_at(position + 1)) {
        (Some(before), _) => before.end..own.end,
        (None, Some(after)) => own.start..after.start,
        (None, None) => own,
    };
    let rest = replaced(text, &text[cut], "");
    // The key may be there twice.
    if matches!(node, Node::Object(_)) { without(&rest, step) } else { rest }
}

fn kind_of(text: &str) -> &'static str {
    match text.as_bytes()[0] {
        b'{' => "an object",
        b'[' => "an array",
        b'"' => "a string",
        b't' | b'f' => "a boolean",
        _ => "a number",
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn assigned(args: &str, assignment: &str) -> String {
        let assignment: Assignment = assignment.parse().unwrap();
        assignment.apply(args.parse().ok().as_ref()).map_or_else(|error| error.to_string(), |json| json.to_string())
    }

    #[test]
    fn every_other_byte_stays() {
        let args = r#"{ "z": 1.50, "2": "\u00e9\ud83d", "a": [ {"b" : null} ] }"#;
        assert_eq!(assigned(args, "a[0].b=true"), args.replace("null", "true"));
        assert_eq!(assigned(args, "args.a.0.b.c=1e3"), args.replace("null", r#"{"c":1e3}"#));
        assert_eq!(assigned(args, r#"a[]="x=y""#), args.replace("} ]", r#"},"x=y" ]"#));
        assert_eq!(assigned(args, r#"["k.=]"]=0"#), args.replace("] }", r#"],"k.=]":0 }"#));
    }

    #[test]
    fn missing_args_are_made_and_string_args_stay_a_string() {
        assert_eq!(assigned("", "a.b[]=1"), r#"{"a":{"b":[1]}}"#);
        assert_eq!(assigned(r#""{\"a\": 1}""#, "a=2"), r#""{\"a\": 2}""#);
        assert_eq!(assigned(r#"{"args":{}}"#, "args.a=2"), r#"{"args":{"a":2}}"#);
    }

    #[test]
    fn a_path_that_does_not_fit_is_refused() {
        assert_eq!(assigned(r#"{"a":"text"}"#, "a.b=1"), "args.a is a string, so it has no b");
        assert_eq!(assigned("[1]", "[2]=1"), "args has a length of 1, so the next item is [1], not [2]");
        for bad in ["a", "=1", "a..b=1", "a[x]=1", "a=yes", "a="] {
            assert!(bad.parse::<Assignment>().is_err(), "{bad}");
        }
    }

    #[test]
    fn a_merge_patch_merges_removes_and_replaces() {
        let json = |text: &str| text.parse::<Json>().unwrap();
        let args = json(r#"{"a": 1.0, "b": {"c": 2, "d": 3}, "a": 4, "e": [1]}"#);
        let patched = merge_patch(Some(&args), &json(r#"{"a":null,"b":{"d":null,"f":{"g":null}},"e":[2],"h":1}"#));
        assert_eq!(patched.text(), r#"{"b": {"c": 2,"f":{}}, "e": [2],"h":1}"#);
    }
}
