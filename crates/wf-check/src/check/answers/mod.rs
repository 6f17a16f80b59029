//! The made-up answers of one run. They depend on a call's place in the script, not on its prompt, so that changing
//! one thing about a run leaves the other answers as they were.
//!
//! A [`Stub`] makes a value from the call's schema, and the run's [`Steering`] then edits parts of it.

mod editor;
mod guide;
mod steering;

use rustc_hash::FxHashMap;
use serde_json::{Value, json};
use wf_core::engine::{Agent, Cache, Hit, Lean, Lookup, MAX_CALLS, Reply, Stub};
use wf_core::trace::MissReason;
use wf_core::{Call, CallIndex, Json, Millis, Options, Outcome, Rules};

use super::memory::slim;
use super::schemas::{schema_of, subschemas};
use super::source::Hints;
use editor::Editor;
pub use guide::{Guide, each_part, json_in};
use steering::hash;
pub use steering::{Choice, Manner, Overrule, Part, Question, Source, Spot, Stamina, Steering, option_names};

/// Short enough that no timeout of a script fires.
pub const DURATION: Millis = Millis(2_000);
/// In a [`Choice`], a word that is made up anew for each use.
pub const FRESH: &str = "stub-000000";

/// Each `stub-…` in a text.
pub fn made_up_words(text: &str) -> impl Iterator<Item = &str> {
    let prefix = "stub-";
    memchr::memmem::find_iter(text.as_bytes(), prefix).map(move |start| {
        let rest = &text[start + prefix.len()..];
        let len = if rest.starts_with("arg-") {
            rest.find(|c: char| !c.is_alphanumeric() && !"-_".contains(c)).unwrap_or(rest.len())
        } else {
            rest.bytes().take(6).take_while(u8::is_ascii_hexdigit).count()
        };
        &text[start..start + prefix.len() + len]
    })
}

/// Made-up args with the choices that are about them.
pub fn steered_args(args: &Json, steering: &Steering) -> Json {
    let (mut value, mut editor) = (args.to_value(), Editor::of_args());
    for (spot, choice) in steering.choices().iter().filter(|(spot, _)| spot.source == Source::Args) {
        editor.apply(&mut value, Guide::OPEN, &spot.path, choice, &[]);
    }
    Json::of(&value)
}

/// What an answer has to satisfy. With no schema it is a text.
pub fn shape_of(options: &Options) -> Value {
    schema_of(options).unwrap_or_else(|| json!({ "type": "string" }))
}

/// A property of the object whose schema is at a JSON pointer.
pub struct Field {
    pub object: String,
    pub name: String,
}

/// How often a question has come up.
#[derive(Clone, Copy, Default)]
struct Asked {
    times: u32,
    rounds: u32,
    last_at: Option<Millis>,
}

pub struct Answers<'a> {
    pub steering: &'a Steering,
    hints: &'a Hints,
    rules: Rules,
    /// This call ends so, whatever it asks.
    pub exception: Option<(CallIndex, Outcome)>,
    /// Each array that has a `maxItems` is that long.
    pub fills_arrays: bool,
    /// The answers to these questions lack these fields.
    pub left_out: (&'a [Question], &'a [Field]),
    pub output_tokens: u64,
    /// Later calls never end, which stops a launch quietly.
    pub most_calls: usize,
    asked: FxHashMap<Question, Asked>,
    schemas: FxHashMap<Options, Value>,
    /// The texts so far of each spot that another one echoes.
    echoed: FxHashMap<&'a Spot, Vec<Value>>,
}

impl<'a> Answers<'a> {
    pub fn new(steering: &'a Steering, args: Option<&Json>, hints: &'a Hints, rules: Rules) -> Self {
        let echoed = steering.choices().iter().filter_map(|(_, choice)| match choice {
            Choice::Echo(spot) => Some((spot, Vec::new())),
            _ => None,
        });
        let mut answers = Self {
            steering,
            hints,
            rules,
            exception: None,
            fills_arrays: false,
            left_out: (&[], &[]),
            output_tokens: Reply::TYPICAL_OUTPUT_TOKENS,
            most_calls: usize::MAX,
            asked: FxHashMap::default(),
            schemas: FxHashMap::default(),
            echoed: echoed.collect(),
        };
        if let Some(args) = args {
            answers.note_echoed(Source::Args, &args.to_value());
        }
        answers
    }

    fn outcome_of(&mut self, call: &Call) -> Outcome {
        let question = Question::of(call);
        let asked = self.asked.entry(question).or_default();
        asked.rounds += u32::from(asked.last_at.replace(call.made_at) != Some(call.made_at));
        let before = *asked;
        asked.times += 1;
        let overrule = self.steering.overrules.iter().rfind(|it| it.question == question && before.times >= it.after);
        let mut stub = self.stub(question, before);
        match overrule.map(|it| it.manner) {
            Some(Manner::Fails(failure)) => return failure.outcome(&self.rules),
            Some(Manner::Leans(lean, len)) => {
                (stub.lean, stub.array_len) = (lean, len.unwrap_or(stub.array_len.max(1)))
            }
            None => {}
        }
        let schema = self.schemas.entry(call.options.clone()).or_insert_with(|| {
            let schema = hinted(&call.options, self.hints);
            if self.fills_arrays { filled(schema) } else { schema }
        });
        let mut value = if self.left_out.0.contains(&question) {
            stub.value_for(&without(schema.clone(), self.left_out.1))
        } else {
            stub.value_for(schema)
        };

        let (source, is_dry) = (Source::Question(question), self.is_dry(before));
        // The answer is the same whether or not the run keeps its whole prompts.
        let prompt = slim(&call.prompt);
        let mut editor = Editor::of_answer(stub, &prompt, before.times);
        for (spot, choice) in self.steering.choices().iter().filter(|(spot, _)| spot.source.covers(source)) {
            // What decides the script's way gives in to an overrule, and half of the time once answers have run dry.
            let gives_in = overrule.is_some() || (is_dry && hash((stub.seed, spot)).is_multiple_of(2));
            let choice = match choice {
                Choice::Size(_) if overrule.is_some() || is_dry => &Choice::Size(stub.array_len),
                _ if gives_in && !gives_shape(choice) => continue,
                _ => choice,
            };
            let echoed = if let Choice::Echo(other) = choice { &self.echoed[other][..] } else { &[] };
            editor.apply(&mut value, Guide::of(&self.schemas[&call.options]), &spot.path, choice, echoed);
        }
        self.note_echoed(source, &value);
        Outcome::Result(Json::of(&value))
    }

    fn note_echoed(&mut self, source: Source, value: &Value) {
        for (spot, texts) in self.echoed.iter_mut().filter(|(spot, _)| spot.source.covers(source)) {
            each_part(value, Guide::OPEN, &mut Vec::new(), &mut |path, part, _| {
                if path == spot.path {
                    texts.push(part.clone());
                }
            });
        }
    }

    fn is_dry(&self, before: Asked) -> bool {
        match self.steering.stamina {
            Stamina::Usual => before.times >= if self.steering.style.is_multiple_of(2) { 24 } else { 6 },
            Stamina::Rounds(most) => before.rounds > most,
            Stamina::Endless => false,
        }
    }

    fn stub(&self, question: Question, before: Asked) -> Stub {
        let (style, is_dry) = (self.steering.style, self.is_dry(before));
        let lean = match style {
            _ if is_dry => Lean::Random,
            0 => Lean::High,
            1 => Lean::Low,
            _ => Lean::Random,
        };
        let array_len = match style % 6 {
            _ if is_dry => 0,
            4 => (hash((style, question)) % 2) * 2,
            2 | 5 => 3,
            _ => 2,
        };
        let is_equal = self.steering.answers_are_equal && !is_dry;
        Stub { seed: if is_equal { style } else { hash((style, question, before.times)) }, array_len, lean }
    }
}

/// Whether the script needs the choice to read the answer at all.
fn gives_shape(choice: &Choice) -> bool {
    let is_shape = |value: &Value| match value {
        Value::String(text) => text == FRESH || json_in(text).is_some(),
        other => other.is_array() || other.is_object(),
    };
    match choice {
        Choice::Values(values) => values.iter().all(is_shape),
        Choice::Echo(_) | Choice::Counting(_) => true,
        Choice::Size(_) | Choice::Absent => false,
    }
}

/// The call's schema, with the values that the script looks for offered where any value would do.
fn hinted(options: &Options, hints: &Hints) -> Value {
    let offer = |values: &[Value], free: &Value| json!({ "anyOf": [{ "enum": values }, free] });
    let Some(mut schema) = schema_of(options) else {
        let text = shape_of(options);
        return if hints.phrases.is_empty() { text } else { offer(&hints.phrases, &text) };
    };
    let (mut offers, mut maps) = (Vec::new(), Vec::new());
    for (pointer, field) in subschemas(&schema) {
        let says_more =
            ["properties", "required", "minProperties", "maxProperties"].iter().any(|it| field.get(it).is_some());
        maps.extend((field["additionalProperties"].is_object() && !says_more).then(|| pointer.clone()));
        let is_free = field.as_object().is_some_and(|it| it.keys().all(|key| key == "type" || key == "description"));
        let name = if is_free { pointer.rsplit_once("/properties/").map(|(_, name)| name) } else { None };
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
        let usual = if call.index.offset() < self.most_calls { self.outcome_of(call) } else { Outcome::Unsettled };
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
