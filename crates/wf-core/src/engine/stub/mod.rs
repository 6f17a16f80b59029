//! An agent that makes up its answers: text, or a value that satisfies the call's schema.

mod keywords;
mod numbers;
mod texts;

use fastrand::Rng;
use rustc_hash::FxHashSet;
use serde_json::{Map, Value};

use super::{Agent, Reply};
use crate::{Call, Json, Outcome};
use keywords::{Sizes, as_list, fits, merge};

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
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Lean {
    /// Any, by the seed.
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
    /// Decides all that is left to chance.
    pub seed: u64,
    /// How many items an array has, as far as its schema allows.
    pub array_len: u64,
    /// Which value it takes where there is a choice.
    pub lean: Lean,
}

impl Stub {
    /// One that chooses at random, with two items in each array.
    pub fn new(seed: u64) -> Self {
        Self { seed, array_len: 2, lean: Lean::Random }
    }

    /// The answer to a call: a text, unless the call has a schema.
    pub fn result_for(&self, call: &Call) -> Json {
        let digest = crate::key::digest(&call.prompt, &call.options);
        let identity = u64::from_str_radix(&digest[..16], 16).expect("a digest is hex");
        let schema = call.options.schema().unwrap_or(Value::Bool(true));
        Json::of(&Self { seed: self.seed ^ identity, ..*self }.value_for(&schema))
    }

    /// Free text starts with `stub-`.
    pub fn value_for(&self, schema: &Value) -> Value {
        self.part_of(schema, schema)
    }

    /// A value for `schema`, whose `$ref`s point into `root`.
    pub fn part_of(&self, root: &Value, schema: &Value) -> Value {
        let Self { seed, array_len, lean } = *self;
        Maker { root, rng: Rng::with_seed(seed), array_len, lean, spread: 0, budget: MAX_SIZE }.value(schema, 0)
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
        if let Some(fixed) = schema.get("const") {
            return fixed.clone();
        }
        let members = schema["enum"].as_array().into_iter().flatten();
        if let Some(member) = self.choose(members.filter(|member| fits(member, schema)).collect()) {
            return member.clone();
        }
        match type_to_make(schema, depth) {
            "object" => self.object(schema, depth),
            "array" => self.array(schema, depth),
            "integer" => self.number(schema, true),
            "number" => self.number(schema, false),
            "boolean" => (self.choose(vec![true, false]) == Some(true)).into(),
            "null" => Value::Null,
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
                let pointer = schema[keyword].as_str().and_then(|to| to.strip_prefix('#'));
                Vec::from_iter(pointer.and_then(|pointer| self.root.pointer(pointer)))
            }
            "allOf" => listed.collect(),
            _ => {
                let (wanted, others): (Vec<_>, Vec<_>) = listed.partition(|branch| suits_depth(&branch["type"], depth));
                Vec::from_iter(self.choose(if wanted.is_empty() { others } else { wanted }))
            }
        };
        for part in parts {
            merge(&mut merged, part, "");
        }
        Some(merged)
    }

    fn object(&mut self, schema: &Value, depth: usize) -> Value {
        let mut fields = Map::new();
        for name in fields_to_make(schema, depth) {
            let field = schema["properties"].get(name).unwrap_or(&schema["additionalProperties"]);
            fields.insert(name.to_owned(), self.value(field, depth + 1));
        }
        for _ in fields.len()..Sizes::of_object(schema).nearest(0) {
            let name = self.string(&schema["propertyNames"]);
            fields.insert(name, self.value(&schema["additionalProperties"], depth + 1));
        }
        fields.into()
    }

    fn array(&mut self, schema: &Value, depth: usize) -> Value {
        let tuple = schema["prefixItems"].as_array().or(schema["items"].as_array());
        let others = if schema["items"].is_array() { &schema["additionalItems"] } else { &schema["items"] };
        let contained = schema.get("contains");
        let wanted = match tuple {
            Some(tuple) => tuple.len() as u64,
            None if depth < FULL_DEPTH && *others != false => self.array_len,
            None => 0,
        };
        let len = Sizes::of_array(schema).nearest(if contained.is_some() { wanted.max(1) } else { wanted });
        // What comes after the array does not depend on its length.
        let (rng_after, lean, spread) = (self.rng.fork(), self.lean, self.spread);
        let (mut items, mut seen) = (Vec::new(), FxHashSet::default());
        // Repeats are thrown away where items must be unique, so allow for some.
        let mut tries_left = len * 16 + 64;
        while items.len() < len && tries_left > 0 {
            tries_left -= 1;
            let own = tuple.and_then(|tuple| tuple.get(items.len())).unwrap_or(others);
            let item = match contained {
                Some(contained) if items.is_empty() => {
                    self.value(&serde_json::json!({ "allOf": [own, contained] }), depth)
                }
                _ => self.value(own, depth + 1),
            };
            if schema["uniqueItems"] != true || seen.insert(item.to_string()) {
                items.push(item);
            } else {
                self.lean = Lean::Random;
                self.spread += 1;
            }
        }
        (self.rng, self.lean, self.spread) = (rng_after, lean, spread);
        items.into()
    }
}

/// Where `null` is allowed it is what ends a recursion, so it is taken from [`FULL_DEPTH`] on, and avoided before.
fn suits_depth(type_name: &Value, depth: usize) -> bool {
    if depth < FULL_DEPTH { type_name != "null" } else { type_name == "null" }
}

fn type_to_make(schema: &Value, depth: usize) -> &str {
    let allowed = as_list(&schema["type"]);
    let stated = allowed.iter().find(|name| suits_depth(name, depth)).or(allowed.first());
    if let Some(name) = stated.and_then(Value::as_str) {
        return name;
    }
    let implied = IMPLIED_TYPES.iter().find(|(keyword, _)| schema.get(keyword).is_some());
    implied.map_or("string", |(_, name)| name)
}

/// Every required field, and as many of the others as there is room for, in the order declared.
fn fields_to_make(schema: &Value, depth: usize) -> Vec<&str> {
    let required: Vec<&str> = schema["required"].as_array().into_iter().flatten().filter_map(Value::as_str).collect();
    let wanted = if depth < FULL_DEPTH { MAX_SIZE } else { 0 };
    let mut room_for_optional = Sizes::of_object(schema).nearest(wanted).saturating_sub(required.len());
    let mut names = Vec::new();
    for (name, field) in schema["properties"].as_object().into_iter().flatten() {
        if *field == false {
            continue;
        }
        if required.contains(&name.as_str()) {
            names.push(name.as_str());
        } else if room_for_optional > 0 {
            room_for_optional -= 1;
            names.push(name);
        }
    }
    for name in required {
        if !names.contains(&name) {
            names.push(name);
        }
    }
    names
}
