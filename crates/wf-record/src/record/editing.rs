//! The tool calls with which Claude would change a file.

use std::path::Path;

use serde_json::json;

use crate::case::{FileTool, ToolUse};

/// The client lets a tool change only a file that it has read.
pub fn tool_calls(tool: FileTool, file: &Path, old: Option<&str>, new: &str) -> Vec<ToolUse> {
    let call = |name: &str, input| ToolUse { name: name.into(), input };
    let change = match (tool, old) {
        _ if old == Some(new) => return Vec::new(),
        (FileTool::Edit, Some(old)) => {
            let (old, new) = changed_part(old, new);
            call("Edit", json!({ "file_path": file, "old_string": old, "new_string": new }))
        }
        _ => call("Write", json!({ "file_path": file, "content": new })),
    };
    old.map(|_| call("Read", json!({ "file_path": file }))).into_iter().chain([change]).collect()
}

/// The lines that differ, with as many around them as it takes for the old ones to be found only once.
fn changed_part(old: &str, new: &str) -> (String, String) {
    let [was, now] = [old, new].map(|text| text.split_inclusive('\n').collect::<Vec<_>>());
    let before = was.iter().zip(&now).take_while(|(a, b)| a == b).count();
    let after = was[before..].iter().rev().zip(now[before..].iter().rev()).take_while(|(a, b)| a == b).count();
    let with_context = |more: usize| {
        let part =
            |lines: &[&str]| lines[before.saturating_sub(more)..lines.len() - after.saturating_sub(more)].concat();
        (part(&was), part(&now))
    };
    let is_usable =
        |(was, now): &(String, String)| !was.is_empty() && !now.is_empty() && old.find(was) == old.rfind(was);
    (0..=was.len()).map(with_context).find(is_usable).unwrap_or_else(|| (old.into(), new.into()))
}

#[test]
fn an_edit_takes_in_lines_until_it_is_unambiguous() {
    assert_eq!(changed_part("a\nb\nc\n", "a\nB\nc\n"), ("b\n".into(), "B\n".into()));
    assert_eq!(changed_part("0\na\nx\nb\nx\n", "0\na\nb\nx\n"), ("a\nx\nb\n".into(), "a\nb\n".into()));
}
