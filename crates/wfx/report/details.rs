//! The data of the page's script, which `script/details.js` reads. Whatever launches repeat is in it once.

use std::collections::HashMap;
use std::hash::Hash;

use serde::{Serialize, Serializer};
use wf_answers::ReportedCall;
use wf_core::{AgentId, Key};

use super::calls;
use super::disclosure::Censor;
use super::pool::Pool;

#[derive(PartialEq, Eq, Hash, Serialize)]
struct Section {
    heading: &'static str,
    /// An offset in the pool.
    text: usize,
    /// It is stored as prompts quote it, and the page indents it.
    is_json: bool,
}

#[derive(Default, Serialize)]
pub struct Details {
    calls: Vec<Detail>,
    facts: Distinct<(&'static str, String)>,
    sections: Distinct<Vec<Section>>,
    #[serde(flatten)]
    pool: Pool,
    /// A result that one agent gave for one key has the same texts wherever it is served.
    #[serde(skip)]
    sections_of_result: HashMap<(Key, AgentId), usize>,
}

#[derive(Serialize)]
struct Detail {
    summary: String,
    facts: Vec<usize>,
    texts: usize,
}

/// A list that holds each item once.
struct Distinct<T>(HashMap<T, usize>);

impl Details {
    /// Gives the call's offset in the data.
    pub fn add(&mut self, call: &ReportedCall, censor: &Censor<'_>) -> usize {
        let facts = calls::facts(call, censor).into_iter().map(|fact| self.facts.offset_of(fact)).collect();
        let texts = match censor.text(|| self.sections_of(call)) {
            Some(sections) => sections,
            None => self.sections.offset_of(Vec::new()),
        };
        self.calls.push(Detail { summary: calls::summary(call, censor), facts, texts });
        self.calls.len() - 1
    }

    fn sections_of(&mut self, call: &ReportedCall) -> usize {
        let result = call.result.as_ref().and(call.agent.clone()).map(|agent| (call.key, agent));
        if let Some(known) = result.as_ref().and_then(|result| self.sections_of_result.get(result)) {
            return *known;
        }
        let mut sections = Vec::new();
        let mut add =
            |heading, text: &str, is_json| sections.push(Section { heading, text: self.pool.add(text), is_json });
        add("Prompt", &call.prompt, false);
        if let Some(result) = &call.result {
            match result.as_string() {
                Some(text) => add("Result", &text, false),
                None => add("Result", result.text(), true),
            }
        }
        if let Some(error) = &call.error {
            add("Error", error, false);
        }
        if let Some(options) = &call.options {
            add("Options", options, true);
        }
        let offset = self.sections.offset_of(sections);
        self.sections_of_result.extend(result.map(|result| (result, offset)));
        offset
    }
}

impl<T: Eq + Hash> Distinct<T> {
    fn offset_of(&mut self, item: T) -> usize {
        let next = self.0.len();
        *self.0.entry(item).or_insert(next)
    }
}

impl<T> Default for Distinct<T> {
    fn default() -> Self {
        Self(HashMap::new())
    }
}

impl<T: Serialize> Serialize for Distinct<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut items: Vec<_> = self.0.iter().collect();
        items.sort_by_key(|(_, offset)| **offset);
        serializer.collect_seq(items.into_iter().map(|(item, _)| item))
    }
}
