//! The model that a session is on now, from the end of its conversation.

use std::ops::ControlFlow;
use std::path::Path;

use memchr::memmem::Finder;
use serde::Deserialize;
use serde_json::value::RawValue;

use crate::files::jsonl;

const SWITCH: &str = "<command-name>/model</command-name>";
/// Most conversations have a reply this near their end.
const LIKELY_TAIL: u64 = 256 << 10;

/// What the newest row that bears on the model says.
enum Sign {
    /// An id, or whatever was typed after `/model`.
    Model(String),
    /// The user chose from the picker, which saves the choice in the settings.
    Picked,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Row<'a> {
    #[serde(rename = "type")]
    kind: String,
    is_sidechain: Option<bool>,
    requested_model: Option<String>,
    #[serde(borrow)]
    message: Option<Message<'a>>,
    #[serde(borrow)]
    content: Option<&'a RawValue>,
}

#[derive(Deserialize)]
struct Message<'a> {
    model: Option<String>,
    #[serde(borrow)]
    content: Option<&'a RawValue>,
}

/// `None` if the conversation cannot be read, or does not say.
pub(super) fn current_model(conversation: &Path) -> Option<String> {
    let tail = conversation.metadata().ok()?.len().saturating_sub(LIKELY_TAIL);
    let mut sign = newest_sign(conversation, tail);
    if sign.is_none() && tail > 0 {
        sign = newest_sign(conversation, 0);
    }
    match sign? {
        Sign::Model(model) => Some(model),
        Sign::Picked => None,
    }
}

fn newest_sign(conversation: &Path, from: u64) -> Option<Sign> {
    let (needles, mut newest) = (["\"assistant\"", SWITCH].map(Finder::new), None);
    jsonl::scan_from(conversation, from, |block| {
        if let Some(sign) = block.lines_with(&needles).iter().rev().find_map(|line| sign_in(line.bytes)) {
            newest = Some(sign);
        }
        ControlFlow::Continue(())
    })
    .ok()?;
    newest
}

fn sign_in(line: &[u8]) -> Option<Sign> {
    let row: Row<'_> = serde_json::from_slice(line).ok()?;
    if row.is_sidechain == Some(true) {
        return None;
    }
    if row.kind == "assistant" {
        let answered = row.message?.model.filter(|model| model != "<synthetic>")?;
        return Some(Sign::Model(row.requested_model.unwrap_or(answered)));
    }
    let content = row.message.map_or(row.content, |message| message.content)?;
    let text: String = serde_json::from_str(content.get()).ok()?;
    let typed = text.strip_prefix(SWITCH)?.split_once("<command-args>")?.1.split('<').next()?.trim();
    Some(if typed.is_empty() { Sign::Picked } else { Sign::Model(typed.into()) })
}
