//! Results that a user writes by hand, for a salvage or a fixture: which calls they are for, and whether they fit.

use serde_json::Value;
use wf_core::{Call, Json};

/// `*` stands for any text.
pub fn label_matches(pattern: &str, label: &str) -> bool {
    let Some((start, pattern)) = pattern.split_once('*') else { return pattern == label };
    let (middle, end) = pattern.rsplit_once('*').unwrap_or(("", pattern));
    let between = label.strip_prefix(start).and_then(|rest| rest.strip_suffix(end));
    between
        .and_then(|between| middle.split('*').try_fold(between, |rest, part| Some(rest.split_once(part)?.1)))
        .is_some()
}

/// Why an agent could not have given this result for `call`. Any call can give `null`.
pub fn misfit(result: &Json, call: &Call) -> Option<String> {
    match call.options.schema() {
        _ if result.is_null() => None,
        Some(schema) => violation(&result.to_value(), schema),
        None => result.as_string().is_none().then(|| "the call has no schema, so its result is a string".into()),
    }
}

/// By draft-07, which is all that the client knows. Formats are left alone.
fn violation(value: &Value, mut schema: Value) -> Option<String> {
    allow_nulls(&mut schema);
    let validator = match jsonschema::draft7::options().should_validate_formats(false).build(&schema) {
        Ok(validator) => validator,
        Err(error) => return Some(format!("the call's schema is not valid: {error}")),
    };
    let error = validator.validate(value).err()?;
    let place = error.instance_path().to_string();
    Some(if place.is_empty() { error.to_string() } else { format!("at {place}, {error}") })
}

/// The client reads `nullable` as one more type.
fn allow_nulls(schema: &mut Value) {
    if schema["nullable"] == true {
        match schema.get_mut("type") {
            Some(Value::Array(names)) if !names.contains(&"null".into()) => names.push("null".into()),
            Some(name) if name.is_string() && name != "null" => *name = Value::from_iter([name.take(), "null".into()]),
            _ => {}
        }
    }
    match schema {
        Value::Array(parts) => parts.iter_mut().for_each(allow_nulls),
        Value::Object(parts) => parts.values_mut().for_each(allow_nulls),
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_star_stands_for_any_text() {
        let matching = ["draft:email", "*", "draft:*", "*email", "d*:*l", "draft:email*"];
        assert!(matching.iter().all(|pattern| label_matches(pattern, "draft:email")));
        let others = ["draft", "*draft", "draft:email*l", "d*x*l", ""];
        assert!(!others.iter().any(|pattern| label_matches(pattern, "draft:email")));
    }

    #[test]
    fn a_schema_is_read_as_the_client_reads_it() {
        let schema = json!({ "items": [{ "type": "string", "nullable": true }, { "type": "integer" }] });
        assert_eq!(violation(&json!([null, 1]), schema.clone()), None);
        assert_eq!(violation(&json!(["a", null]), schema).unwrap(), r#"at /1, null is not of type "integer""#);
        assert_eq!(violation(&json!({}), json!({ "allOf": [{ "$ref": "#" }] })), None);
    }
}
