//! The made-up values of one run, and where each came from.

use rustc_hash::FxHashMap;
use serde_json::Value;
use wf_core::{CallIndex, Json, Trace};

use crate::check::answers::{Guide, Part, Question, Source, Spot, each_part, made_up_words, shape_of};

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

#[derive(Default)]
pub struct Inventory {
    /// In the order in which the script got them.
    pub entries: Vec<Entry>,
    offsets: FxHashMap<Spot, usize>,
    /// In lower case, since a script may change the case before it compares.
    words: FxHashMap<String, usize>,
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
                // A word in JSON inside a text is seen again further in, and belongs there.
                Value::String(text) => self.words.extend(made_up_words(text).map(|word| (word.to_lowercase(), offset))),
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

    /// The text that the first made-up word of `text` came from.
    pub fn behind(&self, text: &str) -> Option<&Entry> {
        let text = text.to_lowercase();
        let mut word = made_up_words(&text).next()?;
        // What the script put behind the name of an arg reads as part of it.
        loop {
            match self.words.get(word) {
                Some(offset) => return Some(&self.entries[*offset]),
                None => word = word.rsplit_once(['-', '_'])?.0,
            }
        }
    }

    /// The spots that held this very object.
    pub fn holding(&self, object: &Value) -> impl Iterator<Item = &Entry> {
        self.objects.get(object).into_iter().flatten().map(|offset| &self.entries[*offset])
    }
}
