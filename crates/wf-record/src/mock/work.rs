//! An agent that works: it does what its prompt's `[read …]`, `[grep …]`, `[run …]` and `[write …]` say, with the
//! client's real tools, and what it writes and answers depends on all that it saw.

use serde_json::{Value, json};

use super::conversation::ToolResult;
use crate::case::ToolUse;
use crate::digest;

/// One thing that a prompt tells its agent to do.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Task<'a> {
    Read(&'a str),
    /// A word, then the files or folders to look in.
    Grep(&'a str),
    Run(&'a str),
    Write(&'a str),
}

/// What a working agent does next.
#[derive(Debug, PartialEq)]
pub enum Move {
    Call(ToolUse),
    /// It has finished, and knows this: its question, and all that it saw.
    Answer(String),
}

pub fn tasks(prompt: &str) -> Vec<Task<'_>> {
    let mut tasks = Vec::new();
    for part in prompt.split('[').skip(1) {
        match part.split_once(']').and_then(|(inside, _)| inside.split_once(' ')) {
            Some(("read", path)) => tasks.push(Task::Read(path)),
            Some(("grep", words)) => tasks.push(Task::Grep(words)),
            Some(("run", command)) => tasks.push(Task::Run(command)),
            Some(("write", path)) => tasks.push(Task::Write(path)),
            _ => {}
        }
    }
    tasks
}

/// The name in a `[role …]`.
pub fn role_in(text: &str) -> Option<&str> {
    text.split_once("[role ")?.1.split(']').next()
}

/// What an agent knows before it has looked at anything.
pub fn question(seed: &str, model: &str, role: &str) -> String {
    format!("{model}\0{role}\0{seed}")
}

/// The next move of an agent whose tool calls so far gave `results`. The first `scripted` were its rule's own.
pub fn next_move(prompt: &str, mut known: String, results: &[ToolResult], scripted: usize) -> Move {
    let mut results = results.iter();
    for result in results.by_ref().take(scripted) {
        learn(&mut known, if result.is_error { "" } else { &result.text });
    }
    // An agent that was stopped during a tool call makes it again when a resume takes the agent up.
    let mut results = results.filter(|result| !result.text.starts_with("[Tool call not completed"));
    for task in tasks(prompt) {
        let Some(result) = results.next() else { return Move::Call(call_for(task, &known)) };
        match task {
            // The client refuses to overwrite a file that the agent has not read, so the agent reads it and tries again.
            Task::Write(path) if result.is_error => {
                for again in [Task::Read(path), task] {
                    if results.next().is_none() {
                        return Move::Call(call_for(again, &known));
                    }
                }
            }
            Task::Write(_) => {}
            _ if result.is_error => learn(&mut known, ""),
            _ => learn(&mut known, &result.text),
        }
    }
    Move::Answer(known)
}

/// Adds a tool's output to what an agent knows, less the line numbers and remarks that the client puts in.
pub fn learn(known: &mut String, output: &str) {
    let output = output.split("<system-reminder>").next().unwrap_or_default();
    known.push('\0');
    for line in output.lines().filter(|line| !line.starts_with("(Bash completed with no output")) {
        let text = match line.split_once(['\t', '→']) {
            Some((number, rest)) if number.trim().parse::<u32>().is_ok() => rest,
            _ => line,
        };
        if !text.trim().is_empty() {
            known.push_str(text.trim());
            known.push('\n');
        }
    }
}

/// What an agent that knows this writes to a file.
pub fn written(known: &str) -> String {
    format!("w-{}\n", &digest(known)[..8])
}

fn call_for(task: Task, known: &str) -> ToolUse {
    let (name, input): (&str, Value) = match task {
        Task::Read(path) => ("Read", json!({ "file_path": path })),
        Task::Grep(words) => ("Bash", json!({ "command": format!("grep -r {words} | sort") })),
        Task::Run(command) => ("Bash", json!({ "command": command })),
        Task::Write(path) => ("Write", json!({ "file_path": path, "content": written(known) })),
    };
    ToolUse { name: name.into(), input }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn saw(text: &str) -> ToolResult {
        ToolResult { text: text.into(), is_error: false }
    }

    #[test]
    fn what_an_agent_writes_and_answers_follows_what_it_read() {
        let after = |results: &[ToolResult]| next_move("Do [read a] and [write b].", "question".into(), results, 0);
        assert!(matches!(after(&[]), Move::Call(call) if call.name == "Read"));
        assert_ne!(after(&[saw("1\tone")]), after(&[saw("1\ttwo")]));
        assert_ne!(after(&[saw("1\tone"), saw("ok")]), after(&[saw("1\ttwo"), saw("ok")]));
        assert_eq!(after(&[saw("1\tone\n2\t"), saw("created")]), after(&[saw("     1→one"), saw("updated")]));
    }
}
