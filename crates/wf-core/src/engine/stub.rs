//! An agent that makes up its answers: text, or a value that satisfies the call's schema.

use fastrand::Rng;
use regex_syntax::hir::{Class, Hir, HirKind};
use rustc_hash::FxHashSet;
use serde_json::{Map, Value};

use super::{Agent, Reply};
use crate::{Call, Json, Outcome};

/// Below this depth only what a schema requires is made, so that recursive schemas end.
const FULL_DEPTH: usize = 8;
const MAX_DEPTH: usize = 32;
/// However many items or characters a schema asks for.
const MAX_SIZE: u64 = 100_000;
const IMPLIED_TYPES: [(&str, &str); 5] = [
    ("properties", "object"),
    ("required", "object"),
    ("items", "array"),
    ("minimum", "number"),
    ("maximum", "number"),
];

/// Which value a stub takes where the schema leaves a choice.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Lean {
    #[default]
    Random,
    /// `true`, the highest number, the first of a list.
    High,
    /// `false`, the lowest number, the last of a list.
    Low,
}

/// Its values satisfy every keyword but `not`, `if`, `dependencies`, look-around in patterns and the "only one" of `oneOf`.
///
/// The same call gets the same answer under the same seed, in whatever order it is made.
#[derive(Clone, Copy, Debug)]
pub struct Stub {
    pub seed: u64,
    /// How many items an array has, as far as its schema allows.
    pub array_len: u64,
    pub lean: Lean,
}

impl Stub {
    pub fn new(seed: u64) -> Self {
        Self { seed, array_len: 2, lean: Lean::Random }
    }

    pub fn result_for(&self, call: &Call) -> Json {
        let identity = u64::from_str_radix(&call.identity().to_string()[..16], 16).expect("an identity is hex");
        let schema = call.options.schema().unwrap_or(Value::Bool(true));
        Json::of(&Self { seed: self.seed ^ identity, ..*self }.value_for(&schema))
    }

    /// Free text starts with `stub-`.
    pub fn value_for(&self, schema: &Value) -> Value {
        let Self { seed, array_len, lean } = *self;
        Maker { root: schema, rng: Rng::with_seed(seed), array_len, lean, spread: 0, budget: MAX_SIZE }.value(schema, 0)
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
    lean: Lean,
    /// How many more numbers to choose among, so that unique items can be found.
    spread: u64,
    /// How many more values may be made.
    budget: u64,
}

impl Maker<'_> {
    fn value(&mut self, schema: &Value, depth: usize) -> Value {
        if depth > MAX_DEPTH || self.budget == 0 {
            // The schema requires itself without end, so more work would not satisfy it.
            self.budget = 0;
            return Value::Null;
        }
        self.budget -= 1;
        if let Some(flattened) = self.without_one_combinator(schema, depth) {
            return self.value(&flattened, depth + 1);
        }
        let listed = schema["enum"].as_array().into_iter().flatten();
        if let Some(fixed) = schema.get("const").or_else(|| self.choose(listed.filter(|it| fits(it, schema)).collect()))
        {
            return fixed.clone();
        }
        // Where `null` is allowed it is what ends a recursion.
        let is_wanted = |name: &&Value| (*name == "null") == (depth >= FULL_DEPTH);
        let first_type = |types: &Vec<Value>| types.iter().find(is_wanted).or(types.first()).cloned();
        let implied = IMPLIED_TYPES.iter().find(|(keyword, _)| schema.get(keyword).is_some()).map(|(_, name)| *name);
        match schema["type"].as_array().and_then(first_type).as_ref().unwrap_or(&schema["type"]).as_str().or(implied) {
            Some("object") => self.object(schema, depth),
            Some("array") => self.array(schema, depth),
            Some(name @ ("integer" | "number")) => self.number(schema, name == "integer"),
            Some("boolean") => (self.choose(vec![true, false]) == Some(true)).into(),
            Some("null") => Value::Null,
            _ => self.string(schema).into(),
        }
    }

    fn choose<T>(&mut self, mut choices: Vec<T>) -> Option<T> {
        match self.lean {
            Lean::Random => self.rng.choice(choices),
            Lean::High => choices.into_iter().next(),
            Lean::Low => choices.pop(),
        }
    }

    /// The schema with a `$ref`, an `allOf`, or one branch of a choice merged into it.
    fn without_one_combinator(&mut self, schema: &Value, depth: usize) -> Option<Value> {
        let keyword = ["$ref", "allOf", "anyOf", "oneOf"].into_iter().find(|keyword| schema.get(keyword).is_some())?;
        let mut merged = schema.clone();
        merged.as_object_mut()?.remove(keyword);
        let listed = schema[keyword].as_array().into_iter().flatten();
        let parts: Vec<&Value> = match keyword {
            "$ref" => {
                schema[keyword].as_str().and_then(|to| self.root.pointer(to.strip_prefix('#')?)).into_iter().collect()
            }
            "allOf" => listed.collect(),
            _ => {
                let (wanted, others): (Vec<_>, Vec<_>) =
                    listed.partition(|branch| (branch["type"] == "null") == (depth >= FULL_DEPTH));
                self.choose(if wanted.is_empty() { others } else { wanted }).into_iter().collect()
            }
        };
        parts.into_iter().for_each(|part| merge(&mut merged, part, ""));
        Some(merged)
    }

    fn object(&mut self, schema: &Value, depth: usize) -> Value {
        let required: Vec<&str> =
            schema["required"].as_array().into_iter().flatten().filter_map(Value::as_str).collect();
        let declared = schema["properties"].as_object().into_iter().flatten().filter(|(_, field)| **field != false);
        let wanted = if depth < FULL_DEPTH { MAX_SIZE } else { 0 };
        let mut room = within(wanted, schema, "minProperties", "maxProperties").saturating_sub(required.len());
        let has_room = |name: &&str| required.contains(name) || room.checked_sub(1).map(|left| room = left).is_some();
        let names: Vec<&str> = declared.map(|(name, _)| name.as_str()).filter(has_room).collect();
        let mut fields = Map::new();
        for name in names.iter().chain(&required) {
            if !fields.contains_key(*name) {
                let field = schema["properties"].get(name).unwrap_or(&schema["additionalProperties"]);
                fields.insert((*name).to_owned(), self.value(field, depth + 1));
            }
        }
        for _ in fields.len()..within(0, schema, "minProperties", "maxProperties") {
            fields
                .insert(self.string(&schema["propertyNames"]), self.value(&schema["additionalProperties"], depth + 1));
        }
        fields.into()
    }

    fn array(&mut self, schema: &Value, depth: usize) -> Value {
        let tuple = schema["prefixItems"].as_array().or(schema["items"].as_array());
        let others = if schema["items"].is_array() { &schema["additionalItems"] } else { &schema["items"] };
        let usual = if depth < FULL_DEPTH && *others != false { self.array_len } else { 0 };
        let wanted = tuple.map_or(usual, |tuple| tuple.len() as u64).max(schema.get("contains").is_some().into());
        let len = within(wanted, schema, "minItems", "maxItems");
        // What comes after the array does not depend on its length.
        let after = (self.rng.fork(), self.lean, self.spread);
        let (mut items, mut seen) = (Vec::new(), FxHashSet::default());
        // Repeats are thrown away where items must be unique, so allow for some.
        for _ in 0..len * 16 + 64 {
            if items.len() == len {
                break;
            }
            let own = tuple.and_then(|tuple| tuple.get(items.len())).unwrap_or(others);
            let item = match schema.get("contains").filter(|_| items.is_empty()) {
                Some(contained) => self.value(&serde_json::json!({ "allOf": [own, contained] }), depth),
                None => self.value(own, depth + 1),
            };
            if schema["uniqueItems"] != true || seen.insert(item.to_string()) {
                items.push(item);
            } else {
                (self.lean, self.spread) = (Lean::Random, self.spread + 1);
            }
        }
        (self.rng, self.lean, self.spread) = after;
        items.into()
    }

    fn number(&mut self, schema: &Value, is_integer: bool) -> Value {
        let bound = |name: &str| schema[name].as_f64();
        let multiple = bound("multipleOf").filter(|step| *step > 0.0);
        let whole = |step: f64| (1..=1000).map(|times| step * f64::from(times)).find(|step| step.fract() == 0.0);
        let steps = |step: f64| {
            let lows = [
                bound("exclusiveMinimum").map(|low| (low / step).floor() + 1.0),
                bound("minimum").map(|low| (low / step).ceil()),
            ];
            let highs = [
                bound("exclusiveMaximum").map(|high| (high / step).ceil() - 1.0),
                bound("maximum").map(|high| (high / step).floor()),
            ];
            (lows.into_iter().flatten().reduce(f64::max), highs.into_iter().flatten().reduce(f64::min))
        };
        let spread = self.spread as f64;
        let has_room = |step: &f64| matches!(steps(*step), (Some(low), Some(high)) if high - low >= spread);
        let step = match multiple {
            _ if is_integer => multiple.and_then(whole).unwrap_or(1.0),
            Some(step) => step,
            None => (0..40).map(|halvings| 0.5f64.powi(halvings)).find(has_room).unwrap_or(1.0),
        };
        let (low, high) = steps(step);
        let low = low.unwrap_or(high.map_or(1.0, |high| (high - spread).min(1.0)));
        let span = (high.unwrap_or(low + 9.0 + spread) - low).min(100.0 + spread) as u64;
        let taken = match self.lean {
            Lean::Random => self.rng.u64(0..=span),
            Lean::High => span,
            Lean::Low => 0,
        };
        // Twelve places undo the error in 3 × 0.1.
        let number = (low + taken as f64) * step;
        let number = multiple.and_then(|_| format!("{number:.12}").parse().ok()).unwrap_or(number);
        let number = bound("minimum").filter(|low| Some(*low) == bound("maximum")).unwrap_or(number);
        if number.fract() == 0.0 && number.abs() < 9e15 { (number as i64).into() } else { number.into() }
    }

    fn string(&mut self, schema: &Value) -> String {
        let has_fitting_length = |text: &String| fits_length(text, schema);
        if let Some(pattern) = schema["pattern"].as_str().and_then(|pattern| regex_syntax::parse(pattern).ok()) {
            let usual = within(3, schema, "minLength", "maxLength") as u32;
            let tries = [usual].into_iter().chain((0..=usual.min(64)).rev().cycle().take(256));
            let mut made = tries.map(|repeats| self.matching(&pattern, repeats));
            let first = made.next().unwrap_or_default();
            let fitting = Some(first.clone()).filter(has_fitting_length).or_else(|| made.find(has_fitting_length));
            return fitting.unwrap_or_else(|| resized(&first, schema));
        }
        let word = format!("stub-{:06x}", self.rng.u32(..1 << 24));
        let text = match schema["format"].as_str() {
            Some("date") => "2026-01-01".into(),
            Some("date-time") => "2026-01-01T00:00:00Z".into(),
            Some("time") => "00:00:00Z".into(),
            Some("email") => format!("{word}@example.com"),
            Some("hostname") => format!("{word}.example.com"),
            Some("ipv4") => format!("192.0.2.{}", self.rng.u8(..)),
            Some("ipv6") => format!("2001:db8::{:x}", self.rng.u16(..)),
            Some("uri" | "url") => format!("https://example.com/{word}"),
            Some("uuid") => format!("{:08x}-0000-4000-8000-000000000000", self.rng.u32(..)),
            // A short text keeps the end of the word, which is the part that varies.
            _ => word[word.len() - within(word.len() as u64, schema, "", "maxLength")..].into(),
        };
        let text = resized(&text, schema);
        // Short strings are as cheap as any other value.
        self.budget = self.budget.saturating_sub(text.len() as u64 / 100);
        text
    }

    fn matching(&mut self, pattern: &Hir, repeats: u32) -> String {
        self.budget = self.budget.saturating_sub(1);
        match pattern.kind() {
            _ if self.budget == 0 => String::new(),
            HirKind::Empty | HirKind::Look(_) | HirKind::Class(Class::Bytes(_)) => String::new(),
            HirKind::Literal(literal) => String::from_utf8_lossy(&literal.0).into_owned(),
            HirKind::Class(Class::Unicode(class)) => {
                // `\d` and `\w` have hundreds of ranges, in order.
                let ascii = || class.iter().take_while(|range| range.start().is_ascii());
                let has = |c: &char| ascii().any(|range| (range.start()..=range.end()).contains(c));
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

fn resized(text: &str, schema: &Value) -> String {
    let len = within(text.chars().count() as u64, schema, "minLength", "maxLength");
    text.chars().chain(std::iter::repeat('x')).take(len).collect()
}

fn fits_length(text: &str, schema: &Value) -> bool {
    let len = text.chars().count();
    len == within(len as u64, schema, "minLength", "maxLength")
}

/// Whether a member of an `enum` has the type and size that stand beside it.
fn fits(value: &Value, schema: &Value) -> bool {
    let is = |name: &Value| match value {
        Value::Null => name == "null",
        Value::Bool(_) => name == "boolean",
        Value::Number(number) => name == "number" || (name == "integer" && !number.is_f64()),
        Value::String(_) => name == "string",
        Value::Array(_) => name == "array",
        Value::Object(_) => name == "object",
    };
    let breaks = |bound: &str, is_past: fn(&f64, &f64) -> bool| {
        value.as_f64().zip(schema[bound].as_f64()).is_some_and(|(value, bound)| is_past(&value, &bound))
    };
    schema.get("type").is_none_or(|names| as_list(names).iter().any(is))
        && value.as_str().is_none_or(|text| fits_length(text, schema))
        && !(breaks("minimum", f64::lt) || breaks("maximum", f64::gt))
}

fn as_list(value: &Value) -> &[Value] {
    value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice)
}

/// Makes `into` ask for all that `from` does as well.
fn merge(into: &mut Value, from: &Value, keyword: &str) {
    match (into, from) {
        (Value::Object(into), Value::Object(from)) => {
            for (name, value) in from {
                match into.get_mut(name) {
                    Some(present) => merge(present, value, name),
                    None => drop(into.insert(name.clone(), value.clone())),
                }
            }
        }
        (Value::Array(into), Value::Array(from)) if keyword == "required" || keyword == "allOf" => {
            into.extend(from.iter().filter(|name| !into.contains(name)).cloned().collect::<Vec<_>>());
        }
        (Value::Array(into), Value::Array(from)) if keyword == "enum" => into.retain(|member| from.contains(member)),
        (into, from) if keyword == "type" => {
            let allows = |names: &Value, name: &Value| {
                as_list(names).iter().any(|it| it == name || (it == "number" && name == "integer"))
            };
            let both =
                as_list(into).iter().chain(as_list(from)).filter(|name| allows(into, name) && allows(from, name));
            *into = both.cloned().collect();
        }
        (Value::Number(into), Value::Number(from)) => {
            let is_floor = keyword.starts_with("min") || keyword == "exclusiveMinimum";
            if (from.as_f64() > into.as_f64()) == is_floor {
                *into = from.clone();
            }
        }
        (_, Value::Null | Value::Bool(true)) if keyword != "uniqueItems" => {}
        (into, from) => *into = from.clone(),
    }
}
