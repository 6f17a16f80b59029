//! The fields of a transcript's row that wfx reads. The large ones stay unparsed until they are asked for.

use std::borrow::Cow;

use jiff::Timestamp;
use serde::Deserialize;
use serde_json::value::RawValue;

use super::requests::WrittenUsage;
use crate::Text;
use crate::files::jsonl::part;

/// Borrowed from the row unless it holds an escape.
#[derive(Deserialize)]
pub struct Str<'a>(#[serde(borrow)] pub Cow<'a, str>);

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
pub struct Row<'a> {
    #[serde(rename = "type")]
    kind: Str<'a>,
    timestamp: Option<Str<'a>>,
    pub version: Option<Str<'a>>,
    pub cwd: Option<Str<'a>>,
    pub request_id: Option<Str<'a>>,
    pub requested_model: Option<Str<'a>>,
    answered_without_request: Option<serde::de::IgnoredAny>,
    is_unmetered: Option<bool>,
    pub advisor_model: Option<Str<'a>>,
    pub is_api_error_message: Option<bool>,
    pub message: Message<'a>,
    pub tool_use_result: Option<&'a RawValue>,
}

#[derive(Deserialize)]
#[serde(bound(deserialize = "'de: 'a"))]
pub struct Message<'a> {
    pub id: Option<Str<'a>>,
    pub model: Option<Str<'a>>,
    content: Option<&'a RawValue>,
    pub stop_reason: Option<Str<'a>>,
    pub usage: Option<WrittenUsage<'a>>,
}

/// Text, a tool call or a tool's result.
#[derive(Deserialize)]
#[serde(bound(deserialize = "'de: 'a"))]
pub struct ContentBlock<'a> {
    text: Option<&'a RawValue>,
    pub id: Option<Str<'a>>,
    pub name: Option<Str<'a>>,
    pub input: Option<&'a RawValue>,
    pub tool_use_id: Option<Str<'a>>,
    pub is_error: Option<bool>,
    pub content: Option<&'a RawValue>,
}

/// Content is a string, or a list of blocks whose last one counts.
pub fn text_of(content: Option<&RawValue>) -> Option<String> {
    let last_block = || part::<Vec<ContentBlock<'_>>>(content)?.pop()?.text;
    part::<Text>(if content?.get().starts_with('"') { content } else { last_block() }).map(|text| text.0)
}

impl<'a> Row<'a> {
    /// `Ok(None)` for a row of another type, whatever its shape.
    pub fn of_kind(kind: &str, line: &'a [u8]) -> serde_json::Result<Option<Self>> {
        #[derive(Deserialize)]
        struct Typed {
            #[serde(rename = "type")]
            kind: Option<String>,
        }

        match serde_json::from_slice::<Self>(line) {
            Ok(row) => Ok((row.kind.0 == kind).then_some(row)),
            Err(error) if serde_json::from_slice::<Typed>(line)?.kind.as_deref() == Some(kind) => Err(error),
            Err(_) => Ok(None),
        }
    }

    /// A plugin gave this reply, and no request was sent.
    pub fn is_served(&self) -> bool {
        self.answered_without_request.is_some() || self.is_unmetered == Some(true)
    }

    pub fn time(&self) -> Option<Timestamp> {
        self.timestamp.as_ref()?.0.parse().ok()
    }
}

impl<'a> Message<'a> {
    pub fn text(&self) -> Option<String> {
        text_of(self.content)
    }

    pub fn blocks(&self) -> Vec<ContentBlock<'a>> {
        part(self.content).unwrap_or_default()
    }
}
