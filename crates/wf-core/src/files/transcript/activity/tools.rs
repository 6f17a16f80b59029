//! What one tool call did, from its input and its result.

use serde_json::Value;

use super::commands::{Line, Reach};
use super::{Act, Content, Digest, Look, absolute};

/// They touch nothing in the project.
const HARMLESS: [&str; 12] = [
    "StructuredOutput",
    "ToolSearch",
    "TodoWrite",
    "TaskCreate",
    "TaskUpdate",
    "TaskList",
    "TaskGet",
    "TaskOutput",
    "TaskStop",
    "BashOutput",
    "KillShell",
    "SendMessage",
];

pub(super) struct ToolCall {
    pub name: String,
    pub input: Value,
    pub cwd: String,
}

pub(super) enum ToolResult {
    Gave(String),
    Failed(String),
    /// The agent was stopped first, so the tool may or may not have run.
    Missing,
}

impl ToolCall {
    pub fn acts(&self, result: &ToolResult) -> Vec<Act> {
        let path = ["file_path", "notebook_path"].iter().find_map(|field| self.input[field].as_str());
        let path = path.map(|path| absolute(&self.cwd, path));
        match (&*self.name, path) {
            (_, _) if matches!(result, ToolResult::Failed(error) if error.contains("No such tool available")) => vec![],
            ("Read", Some(path)) => vec![Act::Read { path, seen: self.seen(result) }],
            ("Write" | "Edit" | "MultiEdit" | "NotebookEdit", Some(path)) => {
                vec![match (result, self.input["content"].as_str()) {
                    // Why it failed tells the agent something of the file.
                    (ToolResult::Failed(_), _) => Act::Read { path, seen: Content::Unknown },
                    (ToolResult::Gave(_), Some(text)) => Act::Wrote { path, left: Content::whole(text) },
                    _ => Act::Wrote { path, left: Content::Unknown },
                }]
            }
            ("Grep" | "Glob" | "LS", _) => vec![self.look(result, &Line::default())],
            ("Bash", _) => self.acts_of_shell(result),
            ("WebFetch" | "WebSearch", _) => vec![Act::AskedOutside],
            (name, _) if name.starts_with("mcp__") || name.contains("McpResource") => vec![Act::AskedOutside],
            (name, _) if HARMLESS.contains(&name) => vec![],
            _ => vec![Act::Ran],
        }
    }

    /// Whether it can go on after it has given its result.
    pub fn outlives_its_result(&self, result: &ToolResult) -> bool {
        self.input["run_in_background"] == true || matches!(result, ToolResult::Missing)
    }

    fn seen(&self, result: &ToolResult) -> Content {
        match result {
            ToolResult::Gave(output) => {
                Content::shown(output, self.input["limit"].as_u64().and_then(|limit| limit.try_into().ok()))
            }
            ToolResult::Failed(error) if error.contains("File does not exist") => Content::Absent,
            _ => Content::Unknown,
        }
    }

    fn acts_of_shell(&self, result: &ToolResult) -> Vec<Act> {
        let Some(command) = self.input["command"].as_str() else { return vec![Act::Ran] };
        // Any other error is a refusal to run the tool, or a time limit.
        if matches!(result, ToolResult::Failed(error) if !error.starts_with("Exit code")) {
            return vec![Act::Ran];
        }
        let line = Line::of(command, &self.cwd);
        // Nothing tells which of its writes a failed line came to.
        if matches!(result, ToolResult::Failed(_)) && !line.acts.is_empty() {
            return vec![Act::Ran];
        }
        let first = match line.reach {
            Reach::Nothing => None,
            Reach::Reads if !self.outlives_its_result(result) => Some(self.look(result, &line)),
            _ => Some(Act::Ran),
        };
        first.into_iter().chain(line.acts).collect()
    }

    fn look(&self, result: &ToolResult, line: &Line) -> Act {
        let (output, found) = match result {
            ToolResult::Gave(output) => (&**output, line.needs.clone()),
            ToolResult::Failed(error) => (&**error, Vec::new()),
            ToolResult::Missing => ("", Vec::new()),
        };
        Act::Looked(Look {
            tool: self.name.clone(),
            input: self.input.clone(),
            cwd: self.cwd.clone(),
            changes_folder: line.changes_folder,
            found,
            output: Digest::of(output),
        })
    }
}
