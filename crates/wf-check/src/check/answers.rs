//! The made-up answers of one scenario. They depend on a call's place in the script, not on its prompt,
//! so that changing one thing about a run leaves the other answers as they were.

use std::hash::{BuildHasher, Hash};

use rustc_hash::{FxBuildHasher, FxHashMap};
use serde_json::{Value, json};
use wf_core::engine::{Agent, Cache, Hit, Lean, Lookup, MAX_CALLS, Reply, Stub};
use wf_core::trace::MissReason;
use wf_core::{Call, CallIndex, Json, Millis, Options, Outcome};

use super::Seed;
use super::schemas::subschemas;
use super::source::Hints;

/// Short enough that no timeout of a script fires.
pub const DURATION: Millis = Millis(2_000);

/// Calls that ask the same thing of different items: one line, one set of options, one first word in the label.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Question(u64);

impl Question {
    pub fn of(call: &Call) -> Self {
        Self(hash((call.site, call.options.text(), first_word(call))))
    }
}

pub fn first_word(call: &Call) -> Option<&str> {
    call.label.split(|c: char| !c.is_alphabetic()).next()
}

fn hash(value: impl Hash) -> u64 {
    fastrand::Rng::with_seed(FxBuildHasher.hash_one(value)).u64(..)
}

/// How many times each question's answers were thrown away in search of a longer path.
pub type Rerolls = FxHashMap<Question, u32>;

/// The counts in [`Rerolls`] that make a question's answers lean high, and low.
pub const LEANINGS: [u32; 2] = [1, 2];

/// A list in the first answer to a question.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum List {
    /// The array whose schema is at this JSON pointer.
    Array(String),
    /// The lines of a text.
    Lines,
}

/// A property of the object whose schema is at a JSON pointer.
pub struct Field {
    pub object: String,
    pub name: String,
}

pub struct Answers<'a> {
    seed: Seed,
    rerolls: &'a Rerolls,
    hints: &'a Hints,
    /// This call ends so, whatever it asks.
    pub exception: Option<(CallIndex, Outcome)>,
    pub stretched: Option<(Question, &'a List, u64)>,
    /// Each array that has a `maxItems` is that long.
    pub fills_arrays: bool,
    /// The answers to these questions lack these fields.
    pub left_out: (&'a [Question], &'a [Field]),
    pub output_tokens: u64,
    /// Later calls never end, which stops a launch quietly.
    pub most_calls: usize,
    asked: FxHashMap<Question, u32>,
    schemas: FxHashMap<Options, Value>,
}

impl<'a> Answers<'a> {
    pub fn new(seed: Seed, rerolls: &'a Rerolls, hints: &'a Hints) -> Self {
        Self {
            seed,
            rerolls,
            hints,
            exception: None,
            stretched: None,
            fills_arrays: false,
            left_out: (&[], &[]),
            output_tokens: Reply::TYPICAL_OUTPUT_TOKENS,
            most_calls: usize::MAX,
            asked: FxHashMap::default(),
            schemas: FxHashMap::default(),
        }
    }

    fn result_for(&mut self, call: &Call) -> Json {
        let question = Question::of(call);
        let before = *self.asked.entry(question).and_modify(|count| *count += 1).or_default();
        let stub = self.stub(question, before);
        // Answers that have run dry no longer lean one way, and so stay whole.
        let is_terse = self.left_out.0.contains(&question) && stub.lean != Lean::Random;
        let schema = self.schemas.entry(call.options.clone()).or_insert_with(|| {
            let schema = hinted(&call.options, self.hints);
            if self.fills_arrays { filled(schema) } else { schema }
        });
        let value = match self.stretched.filter(|(stretched, ..)| *stretched == question && before == 0) {
            Some((_, List::Array(pointer), len)) => {
                let mut schema = schema.clone();
                if let Some(Value::Object(array)) = schema.pointer_mut(pointer) {
                    let len = len.max(array.get("minItems").and_then(Value::as_u64).unwrap_or(0));
                    array.extend([("minItems".into(), len.into()), ("maxItems".into(), len.into())]);
                    array.entry("items").and_modify(|item| number_each(item, len));
                }
                Stub { array_len: stub.array_len.max(1), ..stub }.value_for(&schema)
            }
            Some((_, List::Lines, len)) => {
                (0..len).map(|line| format!("stub-{line}")).collect::<Vec<_>>().join("\n").into()
            }
            None if is_terse => stub.value_for(&without(schema.clone(), self.left_out.1)),
            None => stub.value_for(schema),
        };
        Json::of(&value)
    }

    /// `before` is how many times the question was asked already.
    fn stub(&self, question: Question, before: u32) -> Stub {
        let (Seed(seed), rerolls) = (self.seed, self.rerolls.get(&question).copied().unwrap_or(0));
        // In the end answers run dry and vary, so that every kind of loop stops.
        let is_dry = before >= if seed % 2 == 0 { 24 } else { 6 };
        let lean = match (rerolls, seed) {
            _ if is_dry && self.stretched.is_none() => Lean::Random,
            (0, 0) | (1, _) => Lean::High,
            (0, 1) | (2, _) => Lean::Low,
            _ => Lean::Random,
        };
        let array_len = match seed % 6 {
            _ if is_dry => 0,
            4 => (hash((seed, question, rerolls)) % 2) * 2,
            2 | 5 => 3,
            _ => 2,
        };
        Stub { seed: hash((seed, question, rerolls, before)), array_len, lean }
    }
}

/// The call's schema, with the values that the script looks for offered where any value would do.
fn hinted(options: &Options, hints: &Hints) -> Value {
    let offer = |values: &[Value], free: &Value| json!({ "anyOf": [{ "enum": values }, free] });
    let Some(mut schema) = options.schema() else {
        return if hints.phrases.is_empty() { Value::Null } else { offer(&hints.phrases, &json!({})) };
    };
    let (mut offers, mut maps) = (Vec::new(), Vec::new());
    for (pointer, field) in subschemas(&schema) {
        let says_more =
            ["properties", "required", "minProperties", "maxProperties"].iter().any(|it| field.get(it).is_some());
        maps.extend((field["additionalProperties"].is_object() && !says_more).then(|| pointer.clone()));
        let is_free = field.as_object().is_some_and(|it| it.keys().all(|key| key == "type" || key == "description"));
        let name = pointer.rsplit_once("/properties/").map(|(_, name)| name).filter(|_| is_free);
        let is_numeric = field["type"] == "number" || field["type"] == "integer";
        let fits = |value: &&Value| if value.is_string() { field["type"] == "string" } else { is_numeric };
        let values: Vec<Value> =
            name.and_then(|name| hints.fields.get(name)).into_iter().flatten().filter(fits).cloned().collect();
        if !values.is_empty() {
            offers.push((offer(&values, field), pointer));
        }
    }
    // An empty map would leave the code that reads its entries unexplored.
    for pointer in maps {
        schema.pointer_mut(&pointer).into_iter().for_each(|map| map["minProperties"] = 2.into());
    }
    for (offer, pointer) in offers {
        schema.pointer_mut(&pointer).into_iter().for_each(|field| *field = offer.clone());
    }
    schema
}

fn without(mut schema: Value, fields: &[Field]) -> Value {
    for Field { object, name } in fields {
        let properties = schema.pointer_mut(&format!("{object}/properties")).and_then(Value::as_object_mut);
        properties.into_iter().for_each(|properties| properties.retain(|key, _| key != name));
    }
    schema
}

/// Gives each of `len` items integers of its own, since a script may drop items whose ids are the same.
fn number_each(item: &mut Value, len: u64) {
    let is_free = |(_, field): &(String, &Value)| {
        let limits_nothing = |keyword: &String| ["type", "description", "minimum"].contains(&keyword.as_str());
        field["type"] == "integer" && field.as_object().is_some_and(|it| it.keys().all(limits_nothing))
    };
    let integers: Vec<_> =
        subschemas(item).into_iter().filter(is_free).filter(|(at, _)| !at.contains("/items")).collect();
    let numbered = |nth: i64| {
        let mut own = item.clone();
        for (pointer, field) in &integers {
            let number = field["minimum"].as_f64().map_or(1, |least| least.ceil() as i64).saturating_add(nth);
            own.pointer_mut(pointer).into_iter().for_each(|field| *field = json!({ "const": number }));
        }
        own
    };
    if !integers.is_empty() {
        *item = (0..).take(len.min(MAX_CALLS as u64) as usize).map(numbered).collect();
    }
}

fn filled(mut schema: Value) -> Value {
    let bounded = subschemas(&schema).into_iter().filter_map(|(pointer, it)| Some((pointer, it["maxItems"].as_u64()?)));
    for (pointer, most) in bounded.collect::<Vec<_>>() {
        schema
            .pointer_mut(&pointer)
            .into_iter()
            .for_each(|array| array["minItems"] = most.min(MAX_CALLS as u64).into());
    }
    schema
}

impl Agent for Answers<'_> {
    fn answer(&mut self, call: &Call) -> Reply {
        let usual = if call.index.offset() < self.most_calls {
            Outcome::Result(self.result_for(call))
        } else {
            Outcome::Unsettled
        };
        let outcome = self.exception.take_if(|(index, _)| *index == call.index).map_or(usual, |(_, outcome)| outcome);
        Reply { duration: DURATION, ..Reply::new(outcome) }
    }

    fn output_tokens(&mut self, _: &Call) -> u64 {
        self.output_tokens
    }
}

/// A journal that holds every call, which gives the order of calls that a resume has.
impl Cache for Answers<'_> {
    fn look_up(&mut self, call: &Call) -> Lookup {
        match self.answer(call).outcome {
            Outcome::Result(result) => Lookup::Hit(Hit { result, agent: None, replaced: false, turn: None }),
            _ => Lookup::Miss { reason: MissReason::UnknownKey, replaces: false },
        }
    }
}
