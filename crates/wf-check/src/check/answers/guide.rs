//! The part of a schema that describes one part of an answer, and what it lets that part be.

use serde_json::Value;

use super::steering::Part;
use crate::check::schemas::has_type;

/// How many `$ref`s and choices in a row are followed.
const MOST_HOPS: usize = 16;

#[derive(Clone, Copy)]
pub struct Guide<'s> {
    pub root: &'s Value,
    pub schema: &'s Value,
}

impl<'s> Guide<'s> {
    /// For args, and for JSON inside a text.
    pub const OPEN: Self = Self { root: &Value::Null, schema: &Value::Null };

    pub fn of(root: &'s Value) -> Self {
        Self { root, schema: root }
    }

    pub fn at(self, part: &Part) -> Self {
        let schema = match part {
            Part::Field(name) => self.schema["properties"].get(name).unwrap_or(&self.schema["additionalProperties"]),
            Part::Item if self.schema["items"].is_array() => &Value::Bool(false),
            Part::Item => &self.schema["items"],
            Part::Parsed => return Self::OPEN,
        };
        Self { schema, ..self }
    }

    /// Follows `$ref`s, and takes the last of several choices that `value` could have come from.
    pub fn fitting(mut self, value: &Value) -> Self {
        for _ in 0..MOST_HOPS {
            let target = self.schema["$ref"].as_str().and_then(|to| self.root.pointer(to.strip_prefix('#')?));
            let choices = ["anyOf", "oneOf", "allOf"].into_iter().find_map(|keyword| self.schema[keyword].as_array());
            let has_own_parts = self.schema.get("properties").is_some() || self.schema.get("items").is_some();
            let chosen = match choices {
                Some(choices) if !has_own_parts => choices.iter().rfind(|choice| could_give(choice, value)),
                _ => None,
            };
            match target.or(chosen) {
                Some(schema) => self.schema = schema,
                None => break,
            }
        }
        self
    }

    /// Any value will do.
    pub fn is_open(self) -> bool {
        match self.schema {
            Value::Object(keywords) => keywords.keys().all(|keyword| keyword == "description" || keyword == "title"),
            other => *other != false,
        }
    }

    /// It is an object whose fields are left to the agent.
    pub fn takes_any_field(self) -> bool {
        let is_object = self.is_open() || has_type(self.schema, "object");
        is_object && self.schema.get("properties").is_none() && self.schema["additionalProperties"] != false
    }

    pub fn requires(self, field: &str) -> bool {
        self.schema["required"].as_array().is_some_and(|names| names.iter().any(|name| name == field))
    }

    /// A wrong "no" only costs reach, but a wrong "yes" could blame a script for an answer that no agent can give.
    pub fn allows(self, value: &Value) -> bool {
        if self.is_open() {
            return true;
        }
        let schema = self.schema;
        if ["const", "pattern", "format", "multipleOf", "not"].iter().any(|keyword| schema.get(keyword).is_some()) {
            return false;
        }
        if let Some(members) = schema["enum"].as_array() {
            return members.contains(value);
        }
        let is_within = |size: f64, least: &str, most: &str| {
            schema[least].as_f64().is_none_or(|least| size >= least)
                && schema[most].as_f64().is_none_or(|most| size <= most)
        };
        match value {
            Value::Null => has_type(schema, "null"),
            Value::Bool(_) => has_type(schema, "boolean"),
            Value::String(text) => {
                has_type(schema, "string") && is_within(text.chars().count() as f64, "minLength", "maxLength")
            }
            Value::Number(number) => {
                let size = number.as_f64().unwrap_or_default();
                (has_type(schema, "number") || (has_type(schema, "integer") && !number.is_f64()))
                    && is_within(size, "minimum", "maximum")
                    && schema["exclusiveMinimum"].as_f64().is_none_or(|bound| size > bound)
                    && schema["exclusiveMaximum"].as_f64().is_none_or(|bound| size < bound)
            }
            Value::Array(_) | Value::Object(_) => false,
        }
    }
}

fn could_give(choice: &Value, value: &Value) -> bool {
    let names: &[&str] = match value {
        Value::Null => &["null"],
        Value::Bool(_) => &["boolean"],
        Value::Number(_) => &["number", "integer"],
        Value::String(_) => &["string"],
        Value::Array(_) => &["array"],
        Value::Object(_) => &["object"],
    };
    let has_its_type = choice.get("type").is_none() || names.iter().any(|name| has_type(choice, name));
    let mut fields = choice["properties"].as_object().into_iter().flatten();
    has_its_type
        && fields.all(|(name, field)| value.get(name).is_some_and(|own| field.get("const").is_none_or(|it| it == own)))
}

/// Where the JSON in a text stands, and its value.
pub fn json_in(text: &str) -> Option<(std::ops::Range<usize>, Value)> {
    let span = text.find(['{', '['])?..text.rfind(['}', ']'])? + 1;
    let value = serde_json::from_str(text.get(span.clone())?).ok()?;
    Some((span, value))
}

/// Calls `visit` for a value and each part of it, outermost first.
pub fn each_part(
    value: &Value,
    guide: Guide<'_>,
    path: &mut Vec<Part>,
    visit: &mut dyn FnMut(&[Part], &Value, Guide<'_>),
) {
    let guide = guide.fitting(value);
    visit(path, value, guide);
    let mut descend = |part: Part, inner: &Value| {
        let guide = guide.at(&part);
        path.push(part);
        each_part(inner, guide, path, visit);
        path.pop();
    };
    match value {
        Value::Object(fields) => fields.iter().for_each(|(name, field)| descend(Part::Field(name.clone()), field)),
        Value::Array(items) => items.iter().for_each(|item| descend(Part::Item, item)),
        Value::String(text) => {
            if let Some((_, inner)) = json_in(text) {
                descend(Part::Parsed, &inner);
            }
        }
        _ => {}
    }
}
