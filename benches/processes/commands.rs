//! Every command, as text and as JSON, at three sizes of one script.

use std::path::{Path, PathBuf};

use serde_json::json;
use wf_record::Step;

use crate::inputs::Inputs;
use crate::timing::{Process, heading, side_by_side};

const SIZES: [usize; 3] = [10, 100, 1000];
pub const COMMANDS: [&str; 19] = [
    "runs",
    "show",
    "watch --once",
    "replay",
    "plan",
    "plan --set 'focus=\"locks\"'",
    "why-miss",
    "diff latest@1 latest@2",
    "args",
    "cost",
    "cost --all",
    "check workflow.js --args-file ../args.json",
    "freeze --force -o fixture.toml",
    "test fixture.toml",
    "salvage --dry-run --set 'focus=\"locks\"'",
    "hook",
    "doctor",
    "simulate",
    "report -o report.html",
];

pub fn time(inputs: &Inputs) {
    let steps = SIZES.map(|calls| inputs.audit(calls));
    heading(&["Command", "10 calls", "100 calls", "1,000 calls", "1,000 calls, JSON", "1,000 against 100"]);
    for line in COMMANDS {
        let [small, medium, large] = steps.each_ref().map(|step| process(step, line));
        let [small, medium, large, json] = side_by_side([&small, &medium, &large, &large.clone().args(["--json"])]);
        println!("| `{line}` | {small:.1} | {medium:.1} | {large:.1} | {json:.1} | {:.1} |", large / medium);
    }
}

fn process(step: &Step, line: &str) -> Process {
    let process = Process::wfx(&step.folder, line);
    if line != "hook" {
        return process;
    }
    process.reading(write_wasteful_resume(&step.folder, &step.observed.session_id, &step.observed.run_id))
}

/// Gives the file of an event that the hook has to plan, price and explain.
pub fn write_wasteful_resume(folder: &Path, session: &str, run: &str) -> PathBuf {
    let event = json!({
        "hook_event_name": "PreToolUse",
        "tool_name": "Workflow",
        "session_id": session,
        "transcript_path": folder.join(format!("projects/-project/{session}.jsonl")),
        "cwd": folder.join("project"),
        "tool_input": {
            "scriptPath": folder.join("project/workflow.js"),
            "resumeFromRunId": run,
            "args": { "$resume": { "focus": "locks" } },
        },
    });
    let path = folder.join("event.json");
    std::fs::write(&path, event.to_string()).unwrap();
    path
}
