//! The made-up values of one run, and where each came from.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use serde_json::Value;
use wf_core::{CallIndex, Json, Trace};

use crate::check::answers::{FRESH, Guide, Part, Question, Source, Spot, each_part, made_up_words, shape_of};

/// Later answers to a question have the same spots.
const ANSWERS_A_QUESTION: usize = 24;

pub struct Entry {
    pub spot: Spot,
    /// The first value that it held.
    pub value: Value,
    /// The keywords of its own schema, without the schemas of its parts.
    schema: Value,
    /// The first call whose answer has it; none for args.
    pub call: Option<CallIndex>,
    pub takes_any_field: bool,
    /// It is a field that its object may lack.
    pub is_optional: bool,
}

impl Entry {
    pub fn guide(&self) -> Guide<'_> {
        Guide::of(&self.schema)
    }

    /// It is part of JSON inside a text.
    pub fn is_in_text(&self) -> bool {
        self.spot.path.contains(&Part::Parsed)
    }

    /// Text that only a length can limit.
    pub fn is_free_text(&self) -> bool {
        self.value.is_string() && self.schema.get("enum").is_none() && self.guide().allows(&self.value)
    }
}

/// Part of a made-up text, with what stands around it.
pub struct Piece<'i> {
    pub entry: &'i Entry,
    before: &'i str,
    pub own: &'i str,
    after: &'i str,
}

impl<'i> Piece<'i> {
    fn within(entry: &'i Entry, whole: &'i str, text: &str) -> Option<Self> {
        let start = whole.to_ascii_lowercase().find(&text.to_ascii_lowercase())?;
        let end = start + text.len();
        Some(Self { entry, before: &whole[..start], own: &whole[start..end], after: &whole[end..] })
    }

    pub fn is_whole(&self) -> bool {
        self.before.is_empty() && self.after.is_empty()
    }

    /// The whole text with another piece in its place, and [`FRESH`] for each made-up word.
    pub fn replaced_by(&self, piece: &str) -> Value {
        let text = format!("{}{piece}{}", self.before, self.after);
        let words = made_up_words(&text).filter(|word| *word != FRESH);
        words.fold(text.clone(), |template, word| template.replacen(word, FRESH, 1)).into()
    }
}

#[derive(Default)]
pub struct Inventory {
    /// In the order in which the script got them.
    pub entries: Vec<Entry>,
    offsets: FxHashMap<Spot, usize>,
    /// The entries and texts that each word is in, outermost first. The words are in lower case,
    /// since a script may change the case before it compares.
    words: FxHashMap<String, Vec<(usize, Arc<str>)>>,
    objects: FxHashMap<Value, Vec<usize>>,
}

impl Inventory {
    /// `args` only if they are made up.
    pub fn of(trace: &Trace, args: Option<&Json>) -> Self {
        let mut inventory = Self::default();
        if let Some(args) = args {
            inventory.add(Source::Args, None, &args.to_value(), Guide::OPEN);
        }
        let (mut shapes, mut counts) = (FxHashMap::default(), FxHashMap::<_, usize>::default());
        for call in trace.live_calls() {
            let question = Question::of(call);
            let count = counts.entry(question).or_default();
            *count += 1;
            if let Some(result) = call.outcome.result()
                && *count <= ANSWERS_A_QUESTION
            {
                let shape = shapes.entry(&call.options).or_insert_with(|| shape_of(&call.options));
                inventory.add(Source::Question(question), Some(call.index), &result.to_value(), Guide::of(shape));
            }
        }
        inventory
    }

    fn add(&mut self, source: Source, call: Option<CallIndex>, value: &Value, guide: Guide<'_>) {
        each_part(value, guide, &mut Vec::new(), &mut |path, value, guide| {
            let spot = Spot { source, path: path.to_vec() };
            let offset = *self.offsets.entry(spot.clone()).or_insert(self.entries.len());
            if offset == self.entries.len() {
                let mut schema = guide.schema.clone();
                for keyword in ["properties", "items"] {
                    if let Some(parts) = schema.get_mut(keyword) {
                        *parts = if parts.is_array() { Value::Array(Vec::new()) } else { true.into() };
                    }
                }
                let (takes_any_field, is_optional) = (guide.takes_any_field(), self.may_lack(&spot));
                self.entries.push(Entry { spot, value: value.clone(), schema, call, takes_any_field, is_optional });
            }
            match value {
                Value::String(text) => {
                    let whole: Arc<str> = text.as_str().into();
                    for word in made_up_words(text) {
                        self.words.entry(word.to_lowercase()).or_default().push((offset, whole.clone()));
                    }
                }
                Value::Object(_) => self.objects.entry(value.clone()).or_default().push(offset),
                _ => {}
            }
        });
    }

    /// A schema that requires nothing has not said what is optional.
    fn may_lack(&self, spot: &Spot) -> bool {
        let Some((Part::Field(name), outer)) = spot.path.split_last() else { return false };
        let object = &self.entries[self.offsets[&Spot { source: spot.source, path: outer.to_vec() }]];
        object.takes_any_field || (object.schema.get("required").is_some() && !object.guide().requires(name))
    }

    /// The entry that the first made-up word of `text` came from.
    pub fn behind(&self, text: &str) -> Option<&Entry> {
        self.source_of(text).map(|(entry, _)| entry)
    }

    fn source_of(&self, text: &str) -> Option<(&Entry, &str)> {
        let text = text.to_lowercase();
        let mut word = made_up_words(&text).next()?;
        // What the script put behind the name of an arg reads as part of it.
        while !self.words.contains_key(word) {
            word = word.rsplit_once(['-', '_'])?.0;
        }
        // A word in JSON inside a text is in two texts, and the script may hold either.
        let holders = &self.words[word];
        let (offset, whole) =
            holders.iter().rfind(|(_, whole)| whole.to_lowercase().contains(&text)).or(holders.last())?;
        Some((&self.entries[*offset], whole))
    }

    /// The texts that a script may have cut `text` from: the one with its made-up word, or else any that holds it.
    pub fn pieces(&self, text: &str) -> Vec<Piece<'_>> {
        const SHORTEST_TELLING: usize = 3;
        if let Some((entry, whole)) = self.source_of(text) {
            let all = Piece { entry, before: "", own: whole, after: "" };
            return vec![Piece::within(entry, whole, text).unwrap_or(all)];
        }
        let is_telling = text.len() >= SHORTEST_TELLING && !text.contains("stub");
        let may_hold =
            |entry: &&Entry| (is_telling || (entry.value == text && !text.is_empty())) && entry.is_free_text();
        let pieces = self.entries.iter().filter(may_hold).filter_map(|it| Piece::within(it, it.value.as_str()?, text));
        // By chance, the digits of a made-up word can spell it.
        pieces
            .filter(|piece| !piece.before.trim_end_matches(|c: char| c.is_ascii_hexdigit()).ends_with("stub-"))
            .collect()
    }

    /// The spots that held this very object, or else the one that it is a copy of, with more fields.
    pub fn holding(&self, object: &Value) -> Vec<&Entry> {
        if let Some(offsets) = self.objects.get(object) {
            return offsets.iter().map(|offset| &self.entries[*offset]).collect();
        }
        let original = |(name, field): (&String, &Value)| {
            let Spot { source, path } = &self.behind(field.as_str()?)?.spot;
            let outer = path.strip_suffix(&[Part::Field(name.clone())])?;
            let entry = &self.entries[*self.offsets.get(&Spot { source: *source, path: outer.to_vec() })?];
            (entry.takes_any_field && entry.value.as_object()?.keys().all(|name| object.get(name).is_some()))
                .then_some(entry)
        };
        Vec::from_iter(object.as_object().into_iter().flatten().find_map(original))
    }
}
