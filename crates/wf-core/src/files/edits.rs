//! What the main conversation did to one file with its Edit and Write tools.

use std::ops::ControlFlow;
use std::path::Path;

use memchr::memmem::Finder;
use rustc_hash::FxHashSet;
use serde::Deserialize;
use serde_json::value::RawValue;

use super::jsonl::{self, part};
use crate::{Result, Text};

#[derive(Clone, Debug)]
pub struct FileEvent {
    /// Where in the conversation's file it stands.
    pub offset: u64,
    pub change: FileChange,
}

#[derive(Clone, Debug)]
pub enum FileChange {
    Wrote(String),
    Replaced(Replacement),
    /// The text that the tool call just before found in the file.
    Found(String),
}

#[derive(Clone, Debug, Deserialize)]
pub struct Replacement {
    pub old_string: Text,
    pub new_string: Text,
    #[serde(default)]
    pub replace_all: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Row<'a> {
    message: Message<'a>,
    #[serde(borrow)]
    tool_use_result: Option<&'a RawValue>,
}

#[derive(Deserialize)]
#[serde(bound = "'de: 'a")]
struct Message<'a> {
    content: Vec<Block<'a>>,
}

#[derive(Deserialize)]
struct Block<'a> {
    id: Option<String>,
    name: Option<String>,
    #[serde(borrow)]
    input: Option<&'a RawValue>,
    tool_use_id: Option<String>,
    is_error: Option<bool>,
}

#[derive(Deserialize)]
struct Input {
    file_path: String,
    content: Option<Text>,
    #[serde(default)]
    edits: Vec<Replacement>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Done {
    original_file: Text,
}

/// Oldest first, without the calls that failed or were refused. The file is known by its name alone.
pub fn of_file(conversation: &Path, file_name: &str) -> Result<Vec<FileEvent>> {
    let quoted = serde_json::Value::from(file_name).to_string();
    let needles = [Finder::new(&quoted[1..]), Finder::new("\"is_error\":true")];
    let (mut events, mut seen, mut failed) = (Vec::new(), FxHashSet::default(), FxHashSet::default());
    jsonl::scan(conversation, |lines| {
        for line in lines.lines_with(&needles) {
            let Ok(row) = serde_json::from_slice::<Row<'_>>(line.bytes) else { continue };
            for block in row.message.content {
                let mut add =
                    |id: &String, change| events.push((id.clone(), FileEvent { offset: line.offset, change }));
                if let Some(id) = block.tool_use_id.as_ref().filter(|id| seen.contains(*id)) {
                    failed.extend((block.is_error == Some(true)).then(|| id.clone()));
                    let done = part::<Done>(row.tool_use_result);
                    done.into_iter().for_each(|done| add(id, FileChange::Found(done.original_file.0)));
                } else if let Some((id, changes)) = block.id.as_ref().zip(changes_in(&block, file_name))
                    && seen.insert(id.clone())
                {
                    changes.into_iter().for_each(|change| add(id, change));
                }
            }
        }
        ControlFlow::Continue(())
    })?;
    Ok(events.into_iter().filter(|(id, _)| !failed.contains(id)).map(|(_, event)| event).collect())
}

fn changes_in(block: &Block<'_>, file_name: &str) -> Option<Vec<FileChange>> {
    let input = part::<Input>(block.input).filter(|it| super::file_name(&it.file_path) == file_name)?;
    match block.name.as_deref()? {
        "Write" => Some(vec![FileChange::Wrote(input.content?.0)]),
        "Edit" => Some(vec![FileChange::Replaced(part(block.input)?)]),
        "MultiEdit" => Some(input.edits.into_iter().map(FileChange::Replaced).collect()),
        _ => None,
    }
}
