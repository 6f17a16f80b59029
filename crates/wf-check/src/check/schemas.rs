//! Finding one's way around a draft-07 schema.

use std::collections::{BTreeMap, VecDeque};

use serde_json::Value;
use serde_json::value::RawValue;
use wf_core::Options;

use crate::is_among;

/// How many objects and arrays deep a schema is read.
pub const MOST_DEPTH: usize = 1000;

const WITH_SCHEMAS: &str =
    "items additionalItems contains additionalProperties propertyNames not if then else allOf anyOf oneOf";
const WITH_NAMED_SCHEMAS: &str = "properties patternProperties dependencies definitions $defs";
const WITH_VALUES: &str = "$schema $id $ref $comment $vocabulary $async title description default examples deprecated readOnly \
    writeOnly type nullable enum const multipleOf maximum exclusiveMaximum minimum exclusiveMinimum maxLength minLength pattern \
    format contentMediaType contentEncoding contentSchema maxItems minItems uniqueItems maxProperties minProperties required";

/// A call's schema. One that is deeper than [`MOST_DEPTH`] is taken as any object.
pub fn schema_of(options: &Options) -> Option<Value> {
    whole_schema_of(options).unwrap_or_else(|TooDeep| Some(serde_json::json!({ "type": "object" })))
}

pub struct TooDeep;

pub fn whole_schema_of(options: &Options) -> Result<Option<Value>, TooDeep> {
    if !options.text().contains("\"schema\":") {
        return Ok(None);
    }
    match options.schema() {
        Some(schema) => Ok(Some(schema)),
        None if depth_of(options.text()) > MOST_DEPTH => Err(TooDeep),
        None => Ok(read_deep(options.text()).get_mut("schema").map(Value::take).filter(|it| !it.is_null())),
    }
}

/// serde_json builds no value of more than 128 levels, but it finds the end of one at any depth.
fn read_deep(json: &str) -> Value {
    if let Ok(shallow) = serde_json::from_str(json) {
        return shallow;
    }
    if let Ok(fields) = serde_json::from_str::<BTreeMap<String, &RawValue>>(json) {
        return Value::Object(fields.into_iter().map(|(name, field)| (name, read_deep(field.get()))).collect());
    }
    let items = serde_json::from_str::<Vec<&RawValue>>(json);
    items.map(|items| items.iter().map(|item| read_deep(item.get())).collect()).unwrap_or_default()
}

/// How many objects and arrays deep valid JSON goes, in one pass.
fn depth_of(json: &str) -> usize {
    let (mut depth, mut deepest, mut is_in_string) = (0, 0, false);
    let mut bytes = json.bytes();
    while let Some(byte) = bytes.next() {
        match byte {
            b'\\' => _ = bytes.next(),
            b'"' => is_in_string = !is_in_string,
            b'{' | b'[' if !is_in_string => depth += 1,
            b'}' | b']' if !is_in_string => depth -= 1,
            _ => {}
        }
        deepest = deepest.max(depth);
    }
    deepest
}

/// Whether the schema leaves part of the answer's shape to the agent, or asks for more than a stub can make.
pub fn is_vague(schema: &Value) -> bool {
    const DEEPEST_MADE: usize = 16;
    let lacks = |schema: &Value, keywords: &[&str]| keywords.iter().all(|keyword| schema.get(keyword).is_none());
    let is_open = |(pointer, it): &(String, &Value)| {
        let says_nothing = lacks(it, &["type", "enum", "const", "properties", "required", "items"]);
        let lacks_parts =
            (has_type(it, "object") && lacks(it, &["properties"])) || (has_type(it, "array") && lacks(it, &["items"]));
        pointer.matches('/').count() > DEEPEST_MADE
            || (lacks(it, &["$ref", "anyOf", "oneOf", "allOf"]) && (says_nothing || lacks_parts))
    };
    subschemas(schema).iter().any(is_open)
}

pub fn is_keyword(word: &str) -> bool {
    [WITH_SCHEMAS, WITH_NAMED_SCHEMAS, WITH_VALUES].iter().any(|keywords| is_among(keywords, word))
}

/// Alone or as one of several.
pub fn has_type(schema: &Value, name: &str) -> bool {
    schema["type"] == name || schema["type"].as_array().is_some_and(|names| names.contains(&name.into()))
}

/// The schema and each one inside it that is an object, with its JSON pointer.
pub fn subschemas(root: &Value) -> Vec<(String, &Value)> {
    let (mut found, mut waiting) = (Vec::new(), VecDeque::from([(String::new(), root)]));
    while let Some((pointer, schema)) = waiting.pop_front() {
        let Some(keywords) = schema.as_object() else { continue };
        for (keyword, value) in keywords {
            let below = |name: &str| format!("{pointer}/{keyword}/{}", name.replace('~', "~0").replace('/', "~1"));
            match value {
                Value::Object(named) if is_among(WITH_NAMED_SCHEMAS, keyword) => {
                    waiting.extend(named.iter().map(|(name, it)| (below(name), it)))
                }
                Value::Array(listed) if is_among(WITH_SCHEMAS, keyword) => {
                    waiting.extend(listed.iter().enumerate().map(|(nth, it)| (below(&nth.to_string()), it)));
                }
                Value::Object(_) if is_among(WITH_SCHEMAS, keyword) => {
                    waiting.push_back((format!("{pointer}/{keyword}"), value))
                }
                _ => {}
            }
        }
        found.push((pointer, schema));
    }
    found
}

/// Such as `findings[].files`, for `/properties/findings/items/properties/files`.
pub fn field_name(pointer: &str) -> String {
    let (mut name, mut steps) = (String::new(), pointer.split('/').skip(1));
    while let Some(step) = steps.next() {
        match step {
            "items" => name += "[]",
            _ if is_among(WITH_NAMED_SCHEMAS, step) => name = format!("{name}.{}", steps.next().unwrap_or_default()),
            _ => {}
        }
    }
    if name.is_empty() { "the answer".into() } else { name.trim_start_matches('.').into() }
}
