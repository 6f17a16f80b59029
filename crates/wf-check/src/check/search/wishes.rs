//! From what a script did with a made-up value to the values that it was looking for.

use serde_json::{Value, json};

use super::inventory::{Entry, Inventory, Piece};
use crate::check::answers::{Choice, FRESH, Part, Source, Spot, json_in};
use crate::check::source::{Event, texts_matching};

const OF_LISTS: [&str; 12] =
    ["map", "flatMap", "forEach", "filter", "find", "some", "every", "sort", "join", "reduce", "flat", "shift"];
/// How many keys of a look-up are tried one by one.
const MOST_KEYS: usize = 8;
const DEEPEST: usize = 10;
const LONGEST_TEXT: usize = 2000;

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
            Event::Measured { text } if text.len() < 100 => {
                for piece in self.inventory.pieces(text) {
                    self.offer(piece.entry, piece.replaced_by(&format!("{}{}", piece.own, " and so on".repeat(80))));
                }
            }
            Event::Used { text, r#as } => self.used(text, r#as),
            Event::Compared { left, right, .. } => {
                self.equal(left, right);
                self.equal(right, left);
            }
            Event::Unmatched { text, pattern } => {
                let mut phrases = texts_matching(&with_words_for_wildcards(pattern));
                if phrases.is_empty() {
                    phrases = texts_matching(pattern);
                }
                let looks_for_json = pattern.contains("\\{") || pattern.contains("\\[");
                phrases.iter().for_each(|phrase| self.containing(text, phrase, "match", looks_for_json));
            }
            Event::Lacks { text, phrase, method } => {
                self.containing(text, phrase, method, phrase == "{" || phrase == "[")
            }
            Event::Unfound { key, among } => self.unfound(key, among),
            Event::Side { .. } | Event::Measured { .. } | Event::Odd | Event::Options { .. } => {}
        }
    }

    fn add(&mut self, spot: Spot, choice: Choice, is_repair: bool) {
        // A wish can lead to the same wish further in, without end.
        let is_long = |value: &Value| value.as_str().is_some_and(|text| text.len() > LONGEST_TEXT);
        let is_modest =
            spot.path.len() <= DEEPEST && !matches!(&choice, Choice::Values(values) if values.iter().any(is_long));
        let wish = Wish { spot, choice, is_repair };
        if is_modest && !self.wishes.contains(&wish) {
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
            _ => self.inventory.holding(owner),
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
            "json" if json_in(text).is_none() => {
                self.inventory.pieces(text).iter().for_each(|piece| self.as_json(piece))
            }
            "list" => self.repair(entry, json!([FRESH, FRESH])),
            "map" | "object" => self.repair(entry, json!({ "stub-key1": FRESH, "stub-key2": FRESH })),
            "boolean" => self.repair(entry, true.into()),
            "number" if entry.guide().is_open() => self.repair(entry, 2.into()),
            "number" => {
                self.inventory.pieces(text).iter().for_each(|piece| self.repair(entry, piece.replaced_by("200")))
            }
            _ => {}
        }
    }

    /// The script's own use of the parsed value then tells its shape.
    fn as_json(&mut self, piece: &Piece<'_>) {
        if piece.entry.spot == (Spot { source: Source::Args, path: Vec::new() }) {
            // The client parses args that are sent as text.
            self.repair(piece.entry, json!({ "stub": FRESH }));
        } else if !piece.entry.is_in_text() && json_in(piece.own).is_none() {
            self.repair(piece.entry, piece.replaced_by(&json!({ "stub": FRESH }).to_string()));
            self.offer(piece.entry, piece.replaced_by(&json!([FRESH, FRESH]).to_string()));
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
        let other = wanted.as_str().and_then(|wanted| self.inventory.behind(wanted));
        for piece in self.inventory.pieces(&plain_text(own)) {
            if let Some(other) = other {
                self.echo(piece.entry, other);
                continue;
            }
            for value in &wanted_values {
                let keeps_its_type = piece.is_whole() && piece.entry.guide().is_open();
                self.offer(
                    piece.entry,
                    if keeps_its_type { value.clone() } else { piece.replaced_by(&plain_text(value)) },
                );
            }
        }
    }

    /// The later of the two repeats the earlier.
    fn echo(&mut self, entry: &Entry, other: &Entry) {
        let is_later =
            entry.call > other.call || (entry.call == other.call && entry.spot.path.len() > other.spot.path.len());
        if is_later && entry.spot.source != Source::Args && entry.spot.widened() != other.spot.widened() {
            self.add(entry.spot.clone(), Choice::Echo(other.spot.widened()), false);
        }
    }

    fn containing(&mut self, text: &str, phrase: &str, method: &str, looks_for_json: bool) {
        for piece in self.inventory.pieces(text) {
            if let Some(other) = self.inventory.behind(phrase) {
                self.echo(piece.entry, other);
                continue;
            }
            if self.parses_json && looks_for_json {
                self.as_json(&piece);
            }
            let own = piece.own;
            let forms = match method {
                "startsWith" => vec![format!("{phrase}{own}"), format!("{phrase}{FRESH}\n{own}")],
                "endsWith" => vec![format!("{own}{phrase}")],
                "split" => (1..=3).map(|cuts| format!("{own}{}", format!("{phrase}{FRESH}").repeat(cuts))).collect(),
                "match" => vec![format!("{phrase}\n{own}"), phrase.into(), format!("{own}{phrase}")],
                _ => vec![format!("{phrase}\n{own}")],
            };
            forms.iter().for_each(|form| self.offer(piece.entry, piece.replaced_by(form)));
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

/// What a pattern captures can then be traced back to its place.
fn with_words_for_wildcards(pattern: &str) -> String {
    let mut pattern = pattern.to_owned();
    for any in ["[\\s\\S]", "[^]", "[^\\n]", "(.", "(\\S"] {
        let opening = if any.starts_with('(') { "(" } else { "" };
        for repeats in ["*?", "+?", "*", "+"] {
            pattern = pattern.replace(&format!("{any}{repeats}"), &format!("{opening}{FRESH}"));
        }
    }
    pattern
}
