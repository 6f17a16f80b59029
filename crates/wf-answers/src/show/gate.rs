//! A script that returned in order to ask a person something.

use serde::Serialize;
use serde_json::Value;
use wf_core::Json;

/// Words in a result's `status` that say that the script stopped to ask.
const WAITING: [&str; 5] = ["need", "wait", "paus", "pending", "blocked"];
/// The fields in which scripts put what they ask, the likeliest first.
const QUESTION_FIELDS: [&str; 5] = ["question", "questions", "ask", "prompt", "message"];

/// A result that says that the run waits for an answer.
#[derive(Clone, Debug, Serialize)]
pub struct Gate {
    /// Its `status`, such as `needs_input`.
    pub status: String,
    /// What it asks, where a field says so.
    pub questions: Vec<String>,
}

impl Gate {
    pub(crate) fn in_result(result: &Json) -> Option<Self> {
        if !result.text().starts_with('{') {
            return None;
        }
        let fields = result.to_value();
        let status = fields["status"].as_str()?;
        if !WAITING.iter().any(|word| status.to_lowercase().contains(word)) {
            return None;
        }
        Some(Self { status: status.to_owned(), questions: questions_in(&fields) })
    }
}

fn questions_in(fields: &Value) -> Vec<String> {
    match QUESTION_FIELDS.iter().map(|name| &fields[name]).find(|value| !value.is_null()) {
        Some(Value::Array(items)) => items.iter().flat_map(as_questions).collect(),
        Some(other) => as_questions(other),
        None => Vec::new(),
    }
}

fn as_questions(value: &Value) -> Vec<String> {
    if let Value::String(text) = value {
        return vec![text.clone()];
    }
    let inner = questions_in(value);
    if inner.is_empty() { vec![value.to_string()] } else { inner }
}
