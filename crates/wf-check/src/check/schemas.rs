//! Finding one's way around a draft-07 schema.

use std::collections::VecDeque;

use serde_json::Value;

const WITH_SCHEMAS: &str =
    "items additionalItems contains additionalProperties propertyNames not if then else allOf anyOf oneOf";
const WITH_NAMED_SCHEMAS: &str = "properties patternProperties dependencies definitions $defs";
const WITH_VALUES: &str = "$schema $id $ref $comment $vocabulary $async title description default examples deprecated readOnly \
    writeOnly type nullable enum const multipleOf maximum exclusiveMaximum minimum exclusiveMinimum maxLength minLength pattern \
    format contentMediaType contentEncoding contentSchema maxItems minItems uniqueItems maxProperties minProperties required";

fn is_among(keywords: &str, keyword: &str) -> bool {
    keywords.split(' ').any(|known| known == keyword)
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
