//! The stub's values, judged by a validator that shares no code with it.

use proptest::prelude::*;
use proptest::sample::select;
use serde_json::{Value, json};
use wf_core::engine::{Lean, Stub};

/// Each one can be satisfied.
fn leaf() -> impl Strategy<Value = Value> {
    let formats = vec!["date", "date-time", "time", "email", "hostname", "ipv4", "ipv6", "uri", "uuid"];
    let patterns = vec![r"^[A-Z]{2,4}-\d+$", r"^(src|lib)/[\w/]+\.rs$", r"^\S+@\S+$", "x", r"^[^a-z]+$"];
    let fixed = vec![
        json!({}),
        json!({ "type": "boolean" }),
        json!({ "type": ["null", "string"] }),
        json!({ "const": [1] }),
        json!({ "type": "string", "enum": [null, "a", 3, "b"] }),
        json!({ "type": "number", "exclusiveMinimum": 0, "exclusiveMaximum": 0.01 }),
        json!({ "type": "number", "minimum": 0.3, "maximum": 0.3 }),
        json!({ "type": "number", "minimum": 0, "maximum": 1, "multipleOf": 0.1 }),
        json!({ "type": "integer", "multipleOf": 2.5, "maximum": -1 }),
        json!({ "allOf": [{ "type": "number", "minimum": 50 }, { "type": "integer", "minimum": 2, "maximum": 51 }] }),
        json!({ "allOf": [{ "enum": [1, 2, 3] }, { "enum": [3, 4] }] }),
        json!({ "oneOf": [{ "type": "string" }, { "type": "integer" }] }),
        json!({ "type": "array", "items": { "type": "integer" }, "uniqueItems": true, "minItems": 30 }),
        json!({ "type": "array", "items": { "enum": ["a", "b", "c"] }, "uniqueItems": true, "minItems": 3 }),
        json!({ "type": "array", "items": [{ "type": "string" }], "additionalItems": { "type": "boolean" }, "minItems": 3 }),
        json!({ "type": "array", "items": { "type": "string" }, "contains": { "const": "a" } }),
        json!({ "type": "object", "additionalProperties": { "type": "integer" }, "minProperties": 2 }),
        json!({ "type": "object", "properties": { "a": {}, "b": {} }, "required": ["b"], "maxProperties": 1 }),
        json!({ "$ref": "#/definitions/chain" }),
    ];
    prop_oneof![
        3 => select(fixed),
        1 => select(formats).prop_map(|format| json!({ "type": "string", "format": format })),
        1 => (select(patterns), 0..12u64).prop_map(|(it, least)| json!({ "type": "string", "pattern": it, "minLength": least, "maxLength": 14 })),
        1 => (0..40u64, 0..40u64).prop_map(|(least, more)| json!({ "type": "string", "minLength": least, "maxLength": least + more })),
        1 => (-500..500i64, 0..300i64, -9..9i64).prop_map(|(low, more, lower)| {
            json!({ "type": "integer", "minimum": low, "exclusiveMinimum": low + lower, "maximum": low + 10 + more })
        }),
    ]
}

fn schema() -> impl Strategy<Value = Value> {
    leaf().prop_recursive(3, 16, 3, |inner| {
        prop_oneof![
            (inner.clone(), 0..4u64, 0..3u64).prop_map(|(items, least, more)| json!({ "type": "array", "items": items, "minItems": least, "maxItems": least + more })),
            (inner.clone(), inner.clone()).prop_map(|(a, b)| json!({ "type": "object", "properties": { "a": a, "b": b }, "required": ["b"], "additionalProperties": false })),
            (inner.clone(), inner).prop_map(|(a, b)| json!({ "anyOf": [a, b] })),
        ]
    })
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(512))]

    #[test]
    fn a_value_satisfies_its_schema(field in schema(), seed: u64, array_len in 0..5u64, lean in select(vec![Lean::Random, Lean::High, Lean::Low])) {
        let next = json!({ "anyOf": [{ "$ref": "#/definitions/chain" }, { "type": "null" }] });
        let chain = json!({ "type": "object", "properties": { "next": next }, "required": ["next"] });
        let schema = json!({ "type": "object", "properties": { "field": field }, "required": ["field"], "definitions": { "chain": chain } });
        let value = Stub { seed, array_len, lean }.value_for(&schema);
        let validator = jsonschema::draft7::options().should_validate_formats(true).build(&schema).unwrap();
        prop_assert!(validator.is_valid(&value), "{value}");
    }
}
