//! From what a script did with a made-up value to the values that it was looking for.

use serde_json::{Value, json};

use super::inventory::{Entry, Inventory};
use crate::check::answers::{Choice, FRESH, Part, Source, Spot, json_in, made_up_words};
use crate::check::source::{Event, texts_matching};

const OF_LISTS: [&str; 12] =
    ["map", "flatMap", "forEach", "filter", "find", "some", "every", "sort", "join", "reduce", "flat", "shift"];
/// How many keys of a look-up are tried one by one.
const MOST_KEYS: usize = 8;

/// A choice that might take the script further.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Wish {
    pub spot: Spot,
    pub choice: Choice,
    /// It gives a value the type or the field that the script takes for granted.
    pub is_repair: bool,
}

pub fn wishes_of(events: &[Event], inventory: &Inventory, parses_json: bool) -> Vec<Wish> {
    let mut reader = Reader { inventory, parses_json, wishes: Vec::new() };
    events.iter().for_each(|event| reader.read(event));
    reader.wishes
}

struct Reader<'i> {
    inventory: &'i Inventory,
    parses_json: bool,
    wishes: Vec<Wish>,
}

impl<'i> Reader<'i> {
    fn read(&mut self, event: &Event) {
        match event {
            Event::Missing { owner, name, .. } => self.missing(owner, name),
            Event::Measured { text } => {
                if text.len() < 100
                    && let Some(entry) = self.inventory.behind(text)
                {
                    self.offer(entry, format!("{}{}", template(entry), " and so on".repeat(80)).into());
                }
            }
            Event::Used { text, r#as } => self.used(text, r#as),
            Event::Compared { left, right, .. } => {
                self.equal(left, right);
                self.equal(right, left);
            }
            Event::Unmatched { text, pattern } => {
                texts_matching(pattern).iter().for_each(|phrase| self.containing(text, phrase));
            }
            Event::Lacks { text, phrase } => self.containing(text, phrase),
            Event::Unfound { key, among } => self.unfound(key, among),
            Event::Side { .. } | Event::Odd | Event::Options { .. } => {}
        }
    }

    fn add(&mut self, spot: Spot, choice: Choice, is_repair: bool) {
        let wish = Wish { spot, choice, is_repair };
        if !self.wishes.contains(&wish) {
            self.wishes.push(wish);
        }
    }

    fn offer(&mut self, entry: &Entry, value: Value) {
        if entry.guide().allows(&value) && value != entry.value {
            self.add(entry.spot.clone(), Choice::Values(vec![value]), false);
        }
    }

    fn repair(&mut self, entry: &Entry, value: Value) {
        if entry.guide().allows(&value) {
            self.add(entry.spot.clone(), Choice::Values(vec![value]), true);
        }
    }

    fn missing(&mut self, owner: &Value, name: &str) {
        let fresh = || Choice::Values(vec![FRESH.into()]);
        let owners: Vec<&Entry> = match owner {
            Value::String(text) => self.inventory.behind(text).into_iter().collect(),
            _ => self.inventory.holding(owner).collect(),
        };
        for entry in owners.into_iter().filter(|entry| entry.takes_any_field) {
            if OF_LISTS.contains(&name) || (name == "length" && !entry.value.is_string()) {
                self.repair(entry, json!([FRESH, FRESH]));
            } else if name == "toFixed" {
                self.repair(entry, 2.into());
            } else {
                self.add(entry.spot.then(Part::Field(name.into())), fresh(), true);
            }
        }
    }

    fn used(&mut self, text: &str, kind: &str) {
        let Some(entry) = self.inventory.behind(text) else { return };
        match kind {
            "json" if json_in(text).is_none() => self.as_json(entry),
            "list" => self.repair(entry, json!([FRESH, FRESH])),
            "map" | "object" => self.repair(entry, json!({ "stub-key1": FRESH, "stub-key2": FRESH })),
            "boolean" => self.repair(entry, true.into()),
            "number" if entry.guide().is_open() => self.repair(entry, 2.into()),
            "number" => self.repair(entry, "2".into()),
            _ => {}
        }
    }

    /// The script's own use of the parsed value then tells its shape.
    fn as_json(&mut self, entry: &Entry) {
        if entry.value.as_str().is_some_and(|text| json_in(text).is_none()) {
            let object = json!({ "stub": FRESH }).to_string();
            self.repair(entry, object.clone().into());
            self.offer(entry, format!("```json\n{object}\n```").into());
            self.offer(entry, json!([FRESH, FRESH]).to_string().into());
        }
    }

    fn equal(&mut self, own: &Value, wanted: &Value) {
        let wanted_values = match wanted.as_f64() {
            Some(number) if number.fract() == 0.0 => {
                [0, 1, -1].map(|step| (number as i64).saturating_add(step).into()).to_vec()
            }
            Some(number) => vec![(number + 0.05).into(), (number - 0.05).into()],
            None => vec![wanted.clone()],
        };
        let text = plain_text(own);
        if let Some(entry) = self.inventory.behind(&text) {
            if let Some(other) = wanted.as_str().and_then(|wanted| self.inventory.behind(wanted)) {
                return self.echo(entry, other);
            }
            for value in wanted_values {
                let value = if entry.guide().is_open() { value } else { plain_text(&value).into() };
                self.offer(entry, value);
            }
        }
        // What a pattern captured from a text that was made to match it.
        if text.len() >= 3 && !wanted.as_str().is_some_and(|wanted| wanted.contains("stub-")) {
            for entry in self.holders_of(&text) {
                let (whole, wanted) = (template(entry), plain_text(wanted));
                let Some(start) = whole.to_ascii_lowercase().find(&text.to_ascii_lowercase()) else { continue };
                self.offer(entry, format!("{}{wanted}{}", &whole[..start], &whole[start + text.len()..]).into());
            }
        }
    }

    /// The free texts that have `piece` as a part.
    fn holders_of(&self, piece: &str) -> Vec<&'i Entry> {
        let piece = piece.to_ascii_lowercase();
        let has_piece = |text: &str| {
            let own_words: usize = made_up_words(text).map(str::len).sum();
            text.len() > piece.len().max(own_words) && text.to_ascii_lowercase().contains(&piece)
        };
        self.inventory
            .entries
            .iter()
            .filter(|it| it.value.as_str().is_some_and(has_piece) && it.is_free_text())
            .collect()
    }

    /// The later of the two repeats the earlier.
    fn echo(&mut self, entry: &Entry, other: &Entry) {
        let is_later =
            entry.call > other.call || (entry.call == other.call && entry.spot.path.len() > other.spot.path.len());
        if is_later && entry.spot.source != Source::Args && entry.spot.widened() != other.spot.widened() {
            self.add(entry.spot.clone(), Choice::Echo(other.spot.widened()), false);
        }
    }

    fn containing(&mut self, text: &str, phrase: &str) {
        let holders = match self.inventory.behind(text) {
            Some(entry) => vec![entry],
            None if text.len() >= 3 => self.holders_of(text),
            None => Vec::new(),
        };
        for entry in holders {
            if let Some(other) = self.inventory.behind(phrase) {
                self.echo(entry, other);
                continue;
            }
            if self.parses_json && (phrase.contains(['{', '[']) || phrase.contains("```")) {
                self.as_json(entry);
                if let Some((opening, closing)) = phrase.split_once('{').zip(phrase.rsplit_once('}')) {
                    self.offer(entry, format!("{}{}{}", opening.0, json!({ "stub": FRESH }), closing.1).into());
                }
            }
            let own = template(entry);
            self.offer(entry, format!("{phrase}\n{own}").into());
            self.offer(entry, format!("{FRESH}{phrase}{FRESH}").into());
            self.offer(entry, phrase.into());
        }
    }

    fn unfound(&mut self, key: &Value, among: &[Value]) {
        let own_keys: Vec<Value> = among.iter().filter(|it| !plain_text(it).contains("stub-")).cloned().collect();
        if let Some(entry) = key.as_str().and_then(|key| self.inventory.behind(key))
            && own_keys.len() > 1
            && entry.spot.source != Source::Args
        {
            self.add(entry.spot.clone(), Choice::Values(own_keys), false);
        }
        for candidate in among.iter().take(MOST_KEYS) {
            self.equal(key, candidate);
            self.equal(candidate, key);
        }
    }
}

fn plain_text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

/// An entry's text, with [`FRESH`] for each made-up word.
fn template(entry: &Entry) -> String {
    let text = plain_text(&entry.value);
    made_up_words(&text).fold(text.clone(), |template, word| template.replacen(word, FRESH, 1))
}
