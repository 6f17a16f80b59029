//! What the keywords of a schema allow, alone and merged.

use serde_json::Value;

use super::MAX_SIZE;

/// How many characters, items or fields a schema allows.
#[derive(Clone, Copy)]
pub struct Sizes {
    least: u64,
    most: u64,
}

impl Sizes {
    fn between(least: &Value, most: &Value) -> Self {
        Self { least: least.as_u64().unwrap_or(0), most: most.as_u64().unwrap_or(MAX_SIZE).min(MAX_SIZE) }
    }

    pub fn of_string(schema: &Value) -> Self {
        Self::between(&schema["minLength"], &schema["maxLength"])
    }

    pub fn of_array(schema: &Value) -> Self {
        Self::between(&schema["minItems"], &schema["maxItems"])
    }

    pub fn of_object(schema: &Value) -> Self {
        Self::between(&schema["minProperties"], &schema["maxProperties"])
    }

    /// Where the two limits contradict each other, the upper one counts.
    pub fn nearest(self, wanted: u64) -> usize {
        wanted.max(self.least).min(self.most) as usize
    }

    pub fn allows_text(self, text: &str) -> bool {
        let len = text.chars().count();
        self.nearest(len as u64) == len
    }
}

/// Whether a member of an `enum` has the type and size that stand beside it.
pub fn fits(value: &Value, schema: &Value) -> bool {
    if let Some(names) = schema.get("type")
        && !as_list(names).iter().any(|name| is_of_type(value, name))
    {
        return false;
    }
    if let Some(text) = value.as_str() {
        return Sizes::of_string(schema).allows_text(text);
    }
    let Some(number) = value.as_f64() else { return true };
    schema["minimum"].as_f64().is_none_or(|least| number >= least)
        && schema["maximum"].as_f64().is_none_or(|most| number <= most)
}

fn is_of_type(value: &Value, name: &Value) -> bool {
    match value {
        Value::Null => name == "null",
        Value::Bool(_) => name == "boolean",
        Value::Number(number) => name == "number" || (name == "integer" && !number.is_f64()),
        Value::String(_) => name == "string",
        Value::Array(_) => name == "array",
        Value::Object(_) => name == "object",
    }
}

/// A `type` is one name or a list of them.
pub fn as_list(value: &Value) -> &[Value] {
    value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice)
}

/// Makes `into` ask for all that `from` does as well. Both stand under `keyword`.
pub fn merge(into: &mut Value, from: &Value, keyword: &str) {
    match (into, from) {
        (Value::Object(into), Value::Object(from)) => {
            for (name, value) in from {
                if let Some(present) = into.get_mut(name) {
                    merge(present, value, name);
                } else {
                    into.insert(name.clone(), value.clone());
                }
            }
        }
        (Value::Array(into), Value::Array(from)) if keyword == "required" || keyword == "allOf" => {
            for demand in from {
                if !into.contains(demand) {
                    into.push(demand.clone());
                }
            }
        }
        (Value::Array(into), Value::Array(from)) if keyword == "enum" => into.retain(|member| from.contains(member)),
        (into, from) if keyword == "type" => *into = common_types(as_list(into), as_list(from)),
        (Value::Number(into), Value::Number(from)) => {
            let is_lower_limit = keyword.starts_with("min") || keyword == "exclusiveMinimum";
            let is_stricter =
                if is_lower_limit { from.as_f64() > into.as_f64() } else { from.as_f64() <= into.as_f64() };
            if is_stricter {
                *into = from.clone();
            }
        }
        // As schemas, these two ask for nothing.
        (_, Value::Null | Value::Bool(true)) if keyword != "uniqueItems" => {}
        (into, from) => *into = from.clone(),
    }
}

fn common_types(one: &[Value], other: &[Value]) -> Value {
    let allows =
        |names: &[Value], name: &Value| names.contains(name) || (name == "integer" && names.contains(&"number".into()));
    one.iter().chain(other).filter(|name| allows(one, name) && allows(other, name)).cloned().collect()
}
