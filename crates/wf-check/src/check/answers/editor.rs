//! Carries out a [`Choice`] on one made-up value, as far as its schema allows.

use fastrand::Rng;
use rustc_hash::FxHashSet;
use serde_json::{Value, json};
use wf_core::engine::Stub;

use super::guide::{Guide, json_in};
use super::steering::{Choice, Part};
use super::{FRESH, made_up_words};
use crate::check::schemas::subschemas;

pub struct Editor<'a> {
    /// Makes the items of a list that is resized.
    stub: Stub,
    rng: Rng,
    /// Of several values, an agent would give those that its prompt names.
    prompt: &'a str,
    /// What a new word starts with.
    prefix: &'static str,
    /// How many times the question was asked before.
    asked_before: usize,
}

/// One choice, as it is handed from item to item.
struct Dealer<'c> {
    choice: &'c Choice,
    values: Vec<&'c Value>,
    dealt: usize,
}

impl<'a> Editor<'a> {
    pub fn of_answer(stub: Stub, prompt: &'a str, asked_before: u32) -> Self {
        Self { stub, rng: Rng::with_seed(!stub.seed), prompt, prefix: "stub-", asked_before: asked_before as usize }
    }

    pub fn of_args() -> Self {
        Self { prefix: "stub-arg-", ..Self::of_answer(Stub::new(0), "", 0) }
    }

    /// `echoed` is what the other spot of a [`Choice::Echo`] was given so far.
    pub fn apply(&mut self, value: &mut Value, guide: Guide<'_>, path: &[Part], choice: &Choice, echoed: &[Value]) {
        let offered = if let Choice::Values(values) = choice { values } else { echoed };
        let named = self.named_in_prompt(offered);
        let dealt = if path.contains(&Part::Item) { 0 } else { self.asked_before };
        let values = if named.is_empty() { offered.iter().collect() } else { named };
        self.descend(value, guide, path, &mut Dealer { choice, values, dealt });
    }

    fn named_in_prompt<'v>(&self, values: &'v [Value]) -> Vec<&'v Value> {
        if values.len() < 2 || !values[0].is_string() {
            return Vec::new();
        }
        let words: FxHashSet<&str> = made_up_words(self.prompt).collect();
        let is_named = |text: &str| match made_up_words(text).next() {
            Some(word) => words.contains(word),
            None => self.prompt.contains(text),
        };
        values.iter().filter(|value| value.as_str().is_some_and(is_named)).collect()
    }

    fn descend(&mut self, value: &mut Value, guide: Guide<'_>, path: &[Part], dealer: &mut Dealer<'_>) {
        let guide = guide.fitting(value);
        let Some((part, rest)) = path.split_first() else { return self.set(value, guide, dealer) };
        match (part, value) {
            (Part::Field(name), Value::Object(fields)) if rest.is_empty() && *dealer.choice == Choice::Absent => {
                fields.retain(|own, _| own != name || guide.requires(name));
            }
            (Part::Field(name), Value::Object(fields)) => {
                if rest.is_empty() && guide.takes_any_field() && !fields.contains_key(name) {
                    let word = self.freshened(&FRESH.into());
                    let is_free = guide.at(part).is_open();
                    fields.insert(name.clone(), if is_free { word } else { self.made(guide, guide.at(part).schema) });
                }
                if let Some(field) = fields.get_mut(name) {
                    self.descend(field, guide.at(part), rest, dealer);
                }
            }
            (Part::Field(_), value @ Value::String(_)) if guide.is_open() => {
                *value = json!({});
                self.descend(value, guide, path, dealer);
            }
            // Equal values would break the list's own rule.
            (Part::Item, Value::Array(_)) if guide.schema["uniqueItems"] == true && rest.is_empty() => {}
            (Part::Item, Value::Array(items)) => {
                items.iter_mut().for_each(|item| self.descend(item, guide.at(part), rest, dealer));
            }
            (Part::Parsed, Value::String(text)) => {
                if let Some((span, mut inner)) = json_in(text) {
                    self.descend(&mut inner, Guide::OPEN, rest, dealer);
                    text.replace_range(span, &inner.to_string());
                }
            }
            _ => {}
        }
    }

    fn set(&mut self, value: &mut Value, guide: Guide<'_>, dealer: &mut Dealer<'_>) {
        let turn = dealer.dealt;
        dealer.dealt += 1;
        let wanted = match dealer.choice {
            Choice::Size(size) => return self.resize(value, guide, *size),
            Choice::Counting(first) => first.saturating_add(turn as i64).into(),
            Choice::Values(_) | Choice::Echo(_) if !dealer.values.is_empty() => {
                self.freshened(dealer.values[turn % dealer.values.len()])
            }
            _ => return,
        };
        if guide.allows(&wanted) {
            *value = wanted;
        }
    }

    fn resize(&mut self, value: &mut Value, guide: Guide<'_>, size: u64) {
        match value {
            Value::Array(items) if guide.is_open() => {
                let model = items.first().cloned().unwrap_or_else(|| FRESH.into());
                *items = (0..size).map(|_| self.renewed(&model)).collect();
            }
            Value::Array(_) if !guide.schema["items"].is_array() => {
                let size = size_within(size, guide.schema, "minItems", "maxItems");
                let mut schema = guide.schema.clone();
                (schema["minItems"], schema["maxItems"]) = (size.into(), size.into());
                *value = self.made(guide, &schema);
                for (pointer, first) in free_integers(&guide.schema["items"]) {
                    number_each(value, &pointer, first);
                }
            }
            Value::Object(_) if guide.takes_any_field() && !guide.is_open() => {
                let mut schema = guide.schema.clone();
                schema["minProperties"] = size.min(schema["maxProperties"].as_u64().unwrap_or(u64::MAX)).into();
                *value = self.made(guide, &schema);
            }
            Value::String(text) => {
                let lines: Vec<String> =
                    text.lines().cycle().take(size as usize).map(|line| self.renewed_text(line)).collect();
                let lines = Value::from(lines.join("\n"));
                if guide.allows(&lines) {
                    *value = lines;
                }
            }
            Value::Number(_) => {
                let number = Value::from(size_within(size, guide.schema, "minimum", "maximum"));
                if guide.allows(&number) {
                    *value = number;
                }
            }
            _ => {}
        }
    }

    fn made(&mut self, guide: Guide<'_>, schema: &Value) -> Value {
        Stub { seed: self.rng.u64(..), array_len: self.stub.array_len.max(1), ..self.stub }.part_of(guide.root, schema)
    }

    fn word(&mut self) -> String {
        format!("{}{:06x}", self.prefix, self.rng.u32(1..1 << 24))
    }

    /// With a new word for each [`FRESH`].
    fn freshened(&mut self, value: &Value) -> Value {
        map_texts(value, &mut |text| {
            let mut pieces = text.split(FRESH);
            let first = pieces.next().unwrap_or_default().to_owned();
            pieces.fold(first, |text, piece| text + &self.word() + piece)
        })
    }

    /// With a new word for each made-up one.
    fn renewed(&mut self, value: &Value) -> Value {
        map_texts(value, &mut |text| self.renewed_text(text))
    }

    fn renewed_text(&mut self, text: &str) -> String {
        made_up_words(text).fold(text.to_owned(), |renewed, word| renewed.replacen(word, &self.word(), 1))
    }
}

fn map_texts(value: &Value, change: &mut dyn FnMut(&str) -> String) -> Value {
    match value {
        Value::String(text) => change(text).into(),
        Value::Array(items) => items.iter().map(|item| map_texts(item, change)).collect(),
        Value::Object(fields) => {
            Value::Object(fields.iter().map(|(name, field)| (name.clone(), map_texts(field, change))).collect())
        }
        other => other.clone(),
    }
}

fn size_within(size: u64, schema: &Value, least: &str, most: &str) -> u64 {
    size.max(schema[least].as_u64().unwrap_or(0)).min(schema[most].as_u64().unwrap_or(u64::MAX))
}

/// Where an item has an integer with no upper limit, and the lowest value of each.
fn free_integers(item: &Value) -> Vec<(String, i64)> {
    let limits_nothing = |keyword: &String| ["type", "description", "minimum"].contains(&keyword.as_str());
    let mut integers = Vec::new();
    for (pointer, field) in subschemas(item) {
        if field["type"] == "integer" && field.as_object().is_some_and(|it| it.keys().all(limits_nothing)) {
            let first = field["minimum"].as_f64().map_or(1, |least| least.ceil() as i64);
            integers.push((pointer.replace("/properties/", "/"), first));
        }
    }
    integers
}

/// A script may drop items whose ids are the same.
fn number_each(list: &mut Value, pointer: &str, first: i64) {
    for (nth, item) in (0..).zip(list.as_array_mut().into_iter().flatten()) {
        if let Some(number) = item.pointer_mut(pointer) {
            *number = first.saturating_add(nth).into();
        }
    }
}
