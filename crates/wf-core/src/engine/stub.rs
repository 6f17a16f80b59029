//! An agent that makes up its answers: text, or a value that satisfies the call's schema.

use fastrand::Rng;
use regex_syntax::hir::{Class, Hir, HirKind};
use serde_json::{Map, Value};

use super::{Agent, Reply};
use crate::{Call, Json, Outcome};

/// Below this depth only what a schema requires is made, so that recursive schemas end.
const FULL_DEPTH: usize = 8;
const MAX_DEPTH: usize = 32;
/// However many items or characters a schema asks for.
const MAX_SIZE: u64 = 100_000;

/// The same call gets the same answer under the same seed, in whatever order it is made.
#[derive(Clone, Copy, Debug)]
pub struct Stub {
    pub seed: u64,
    /// How many items an array has, as far as its schema allows.
    pub array_len: u64,
}

impl Stub {
    pub fn new(seed: u64) -> Self {
        Self { seed, array_len: 2 }
    }

    pub fn result_for(&self, call: &Call) -> Json {
        let identity = u64::from_str_radix(&call.identity().to_string()[..16], 16).expect("an identity is hex");
        let schema = call.options.schema().unwrap_or(Value::Bool(true));
        let rng = Rng::with_seed(self.seed ^ identity);
        Json::of(&Maker { root: &schema, rng, array_len: self.array_len, budget: MAX_SIZE }.value(&schema, 0))
    }
}

impl Agent for Stub {
    fn answer(&mut self, call: &Call) -> Reply {
        Reply::new(Outcome::Result(self.result_for(call)))
    }
}

struct Maker<'a> {
    root: &'a Value,
    rng: Rng,
    array_len: u64,
    /// How many more values may be made.
    budget: u64,
}

impl Maker<'_> {
    fn value(&mut self, schema: &Value, depth: usize) -> Value {
        if depth > MAX_DEPTH || self.budget == 0 {
            return Value::Null;
        }
        self.budget -= 1;
        if let Some(flattened) = self.without_one_combinator(schema) {
            return self.value(&flattened, depth + 1);
        }
        if let Some(fixed) = schema.get("const").or_else(|| self.rng.choice(schema["enum"].as_array()?)) {
            return fixed.clone();
        }
        let first_type = |types: &Vec<Value>| types.iter().find(|name| *name != "null").or(types.first()).cloned();
        let implied = [("properties", "object"), ("required", "object"), ("items", "array"), ("minimum", "number")];
        let implied = implied.iter().find(|(keyword, _)| schema.get(keyword).is_some()).map(|(_, name)| *name);
        match schema["type"].as_array().and_then(first_type).as_ref().unwrap_or(&schema["type"]).as_str().or(implied) {
            Some("object") => self.object(schema, depth),
            Some("array") => self.array(schema, depth),
            Some(name @ ("integer" | "number")) => self.number(schema, name == "integer"),
            Some("boolean") => self.rng.bool().into(),
            Some("null") => Value::Null,
            _ => self.string(schema).into(),
        }
    }

    /// The schema with a `$ref`, an `allOf`, or one branch of a choice merged into it.
    fn without_one_combinator(&mut self, schema: &Value) -> Option<Value> {
        let keyword = ["$ref", "allOf", "anyOf", "oneOf"].into_iter().find(|keyword| schema.get(keyword).is_some())?;
        let mut merged = schema.clone();
        merged.as_object_mut()?.remove(keyword);
        let listed = schema[keyword].as_array().into_iter().flatten();
        let parts: Vec<&Value> = match keyword {
            "$ref" => {
                schema[keyword].as_str().and_then(|to| self.root.pointer(to.strip_prefix('#')?)).into_iter().collect()
            }
            "allOf" => listed.collect(),
            _ => self
                .rng
                .choice(listed.filter(|branch| branch["type"] != "null").collect::<Vec<_>>())
                .into_iter()
                .collect(),
        };
        parts.into_iter().for_each(|part| merge(&mut merged, part, ""));
        Some(merged)
    }

    fn object(&mut self, schema: &Value, depth: usize) -> Value {
        let required = schema["required"].as_array().into_iter().flatten().filter_map(Value::as_str);
        let declared = schema["properties"].as_object().into_iter().flatten().filter(|(_, field)| **field != false);
        let mut fields = Map::new();
        for name in declared.map(|(name, _)| name.as_str()).filter(|_| depth < FULL_DEPTH).chain(required) {
            if !fields.contains_key(name) {
                let field = schema["properties"].get(name).unwrap_or(&schema["additionalProperties"]);
                fields.insert(name.to_owned(), self.value(field, depth + 1));
            }
        }
        fields.into()
    }

    fn array(&mut self, schema: &Value, depth: usize) -> Value {
        let tuple = schema["prefixItems"].as_array().or(schema["items"].as_array());
        let wanted = tuple.map_or(if depth < FULL_DEPTH { self.array_len } else { 0 }, |tuple| tuple.len() as u64);
        let len = within(wanted, schema, "minItems", "maxItems");
        let mut items = Vec::new();
        // Repeats are thrown away where items must be unique, so allow for some.
        for _ in 0..len * 8 {
            if items.len() == len {
                break;
            }
            let item =
                self.value(tuple.and_then(|tuple| tuple.get(items.len())).unwrap_or(&schema["items"]), depth + 1);
            if schema["uniqueItems"] != true || !items.contains(&item) {
                items.push(item);
            }
        }
        items.into()
    }

    fn number(&mut self, schema: &Value, is_integer: bool) -> Value {
        let bound = |name: &str| schema[name].as_f64();
        let step = bound("multipleOf").filter(|step| *step > 0.0).unwrap_or(1.0);
        let low = bound("exclusiveMinimum")
            .map(|low| (low / step).floor() + 1.0)
            .or(bound("minimum").map(|low| (low / step).ceil()));
        let high = bound("exclusiveMaximum")
            .map(|high| (high / step).ceil() - 1.0)
            .or(bound("maximum").map(|high| (high / step).floor()));
        let low = low.unwrap_or(high.map_or(1.0, |high| high.min(1.0)));
        let span = (high.unwrap_or(low + 9.0) - low).min(100.0);
        let number = if span < 0.0 && !is_integer {
            let either = |a, b| bound(a).or(bound(b)).unwrap_or_default();
            either("minimum", "exclusiveMinimum").midpoint(either("maximum", "exclusiveMaximum"))
        } else {
            (low + f64::from(self.rng.u8(0..=span as u8))) * step
        };
        if number.fract() == 0.0 && number.abs() < 9e15 { (number as i64).into() } else { number.into() }
    }

    fn string(&mut self, schema: &Value) -> String {
        if let Some(pattern) = schema["pattern"].as_str().and_then(|pattern| regex_syntax::parse(pattern).ok()) {
            let repeats = within(3, schema, "minLength", "maxLength") as u32;
            return self.matching(&pattern, repeats);
        }
        let word = format!("stub-{:06x}", self.rng.u32(..1 << 24));
        let text = match schema["format"].as_str() {
            Some("date") => "2026-01-01".into(),
            Some("date-time") => "2026-01-01T00:00:00Z".into(),
            Some("email") => format!("{word}@example.com"),
            Some("uri" | "url") => format!("https://example.com/{word}"),
            Some("uuid") => format!("{:08x}-0000-4000-8000-000000000000", self.rng.u32(..)),
            _ => word,
        };
        let len = within(text.len() as u64, schema, "minLength", "maxLength");
        text.chars().chain(std::iter::repeat('x')).take(len).collect()
    }

    fn matching(&mut self, pattern: &Hir, repeats: u32) -> String {
        self.budget = self.budget.saturating_sub(1);
        match pattern.kind() {
            _ if self.budget == 0 => String::new(),
            HirKind::Empty | HirKind::Look(_) | HirKind::Class(Class::Bytes(_)) => String::new(),
            HirKind::Literal(literal) => String::from_utf8_lossy(&literal.0).into_owned(),
            HirKind::Class(Class::Unicode(class)) => {
                let has = |c: &char| class.iter().any(|range| (range.start()..=range.end()).contains(c));
                let plain: Vec<char> = ('a'..='z').chain('A'..='Z').chain('0'..='9').filter(has).collect();
                self.rng.choice(plain).or(class.iter().next().map(|range| range.start())).into_iter().collect()
            }
            HirKind::Repetition(repeated) => {
                let count = repeats.min(repeated.max.unwrap_or(u32::MAX)).max(repeated.min).min(self.budget as u32);
                (0..count).map(|_| self.matching(&repeated.sub, 1)).collect()
            }
            HirKind::Capture(group) => self.matching(&group.sub, repeats),
            HirKind::Concat(parts) => parts.iter().map(|part| self.matching(part, repeats)).collect(),
            HirKind::Alternation(choices) => {
                let choice = &choices[self.rng.usize(..choices.len())];
                self.matching(choice, repeats)
            }
        }
    }
}

fn within(wanted: u64, schema: &Value, least: &str, most: &str) -> usize {
    wanted.max(schema[least].as_u64().unwrap_or(0)).min(schema[most].as_u64().unwrap_or(MAX_SIZE)).min(MAX_SIZE)
        as usize
}

fn merge(into: &mut Value, from: &Value, keyword: &str) {
    match (into, from) {
        (Value::Object(into), Value::Object(from)) => {
            from.iter().for_each(|(name, value)| merge(into.entry(name).or_insert(Value::Null), value, name));
        }
        (Value::Array(into), Value::Array(from)) if keyword == "required" => into.extend(from.iter().cloned()),
        (into, from) => *into = from.clone(),
    }
}
