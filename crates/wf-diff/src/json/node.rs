//! One level of a JSON value, as slices of its text.

use std::fmt;
use std::ops::Range;

use serde::de::{Deserialize, Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;
use wf_core::Text;

use super::Step;

pub(super) enum Node<'a> {
    Object(Vec<Member<'a>>),
    Array(Vec<Member<'a>>),
    Scalar,
}

pub(super) struct Member<'a> {
    pub step: Step,
    /// With its key, if it has one.
    pub whole: &'a str,
    pub value: &'a str,
}

impl<'a> Node<'a> {
    /// `text` must be JSON.
    pub fn of(text: &'a str) -> Self {
        let node = match text.as_bytes().first() {
            Some(b'{') => serde_json::from_str(text).map(|Entries(entries)| {
                let member = |(key, value): (&'a RawValue, &'a RawValue)| Member {
                    step: Step::Key(serde_json::from_str::<Text>(key.get()).unwrap_or_default().0),
                    whole: &text[span(text, key.get()).start..span(text, value.get()).end],
                    value: value.get(),
                };
                Self::Object(entries.into_iter().map(member).collect())
            }),
            Some(b'[') => serde_json::from_str(text).map(|items: Vec<&'a RawValue>| {
                let member = |(index, item): (usize, &'a RawValue)| Member {
                    step: Step::Index(index),
                    whole: item.get(),
                    value: item.get(),
                };
                Self::Array(items.into_iter().enumerate().map(member).collect())
            }),
            _ => return Self::Scalar,
        };
        node.unwrap_or(Self::Scalar)
    }

    pub fn members(&self) -> &[Member<'a>] {
        match self {
            Self::Object(members) | Self::Array(members) => members,
            Self::Scalar => &[],
        }
    }

    /// The step as this kind of value takes it: `a.0` may mean an item, and `a[0]` a key.
    pub fn own_step(&self, step: &Step) -> Step {
        match (self, step) {
            (Self::Array(items), Step::End) => Step::Index(items.len()),
            (Self::Array(_), Step::Key(key)) => key.parse().map_or_else(|_| step.clone(), Step::Index),
            (Self::Object(_), Step::Index(index)) => Step::Key(index.to_string()),
            _ => step.clone(),
        }
    }

    /// Of a repeated key, JavaScript keeps the last.
    pub fn position(&self, step: &Step) -> Option<usize> {
        let step = self.own_step(step);
        self.members().iter().rposition(|member| member.step == step)
    }

    pub fn get(&self, step: &Step) -> Option<&'a str> {
        Some(self.members()[self.position(step)?].value)
    }
}

/// Where `part`, a slice of `text`, stands in it.
pub(super) fn span(text: &str, part: &str) -> Range<usize> {
    let start = part.as_ptr().addr() - text.as_ptr().addr();
    start..start + part.len()
}

struct Entries<'a>(Vec<(&'a RawValue, &'a RawValue)>);

impl<'de> Deserialize<'de> for Entries<'de> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Entries(Vec::new()))
    }
}

impl<'de> Visitor<'de> for Entries<'de> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some(entry) = map.next_entry()? {
            self.0.push(entry);
        }
        Ok(self)
    }
}
