//! Launches scripts on wfx's own engine and leaves the files that a client would, for histories that no recording has.

use std::fs::{self, OpenOptions};
use std::io::Write;
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde_json::{Value, json};
use wf_core::engine::{Engine, JournalCache, Reply, VirtualTime};
use wf_core::files::journal::Journal;
use wf_core::trace::Thrown;
use wf_core::{Call, Json, Millis, Outcome, Rules, Script, Trace};

use crate::support::Scene;

pub const SESSION: &str = "11111111-2222-4333-8444-555555555555";
pub const FIRST_RUN: &str = "wf_00000001-abc";

pub struct MockClient {
    pub scene: Scene,
    pub release: &'static str,
    /// The run that the next launch resumes.
    pub run: String,
    /// Send the script's text, so that the conversation keeps it.
    pub inline: bool,
    pub args: Option<Value>,
    launches: usize,
}

/// What happens to the calls with a label, in one launch.
#[derive(Clone, Copy, PartialEq)]
pub enum Mishap {
    Fails,
    Throws,
    Hangs,
    Slow,
    WritesAFile,
    Pushes,
}

fn append(path: &Path, row: Value) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    writeln!(OpenOptions::new().create(true).append(true).open(path).unwrap(), "{row}").unwrap();
}

impl MockClient {
    pub fn new(release: &'static str) -> Self {
        Self { scene: Scene::empty(), release, run: FIRST_RUN.into(), inline: true, args: None, launches: 0 }
    }

    pub fn conversation(&self) -> PathBuf {
        self.scene.config_dir().join(format!("projects/-project/{SESSION}.jsonl"))
    }

    pub fn run_folder(&self) -> PathBuf {
        self.conversation().with_extension("").join("subagents/workflows").join(&self.run)
    }

    /// In the script, `step(label)` makes a call whose prompt quotes no result.
    pub fn edit(&self, body: &str) {
        let step = "const step = (label, words = label) => agent(`Do ${words}.`, { label });";
        self.scene.write(
            "workflow.js",
            format!("export const meta = {{ name: 'demo', description: 'Demo' }}\n{step}\n{body}\n"),
        );
    }

    /// Salvages the run, which the next launch then resumes, and gives each call's label and fate.
    pub fn salvage(&mut self, options: &[&str]) -> String {
        let answer = self.scene.json(&[&["salvage", &self.run, "--client", self.release], options].concat());
        self.run = answer["run_id"].as_str().unwrap_or(&self.run).into();
        let fate = |call: &Value| format!("{}={}", call["label"].as_str().unwrap(), call["fate"].as_str().unwrap());
        answer["calls"].as_array().unwrap().iter().map(fate).collect::<Vec<_>>().join(" ")
    }

    /// Each result is its agent's id, so no two are alike.
    pub fn launch(&mut self, mishaps: &[(&str, Mishap)]) -> Trace {
        self.launches += 1;
        let script = Script::new(self.scene.read("workflow.js"));
        let (rules, args) = (Rules::of(self.release.parse().unwrap()), self.args.as_ref().map(Json::of));
        let rows = Journal::read(&self.run_folder().join("journal.jsonl")).unwrap_or_default().rows;
        let suffers = |call: &Call, mishap| mishaps.contains(&(&*call.label, mishap));
        let mut agent = |call: &Call| {
            let id = format!("a{}-{}", self.launches, call.index);
            let outcome = match () {
                _ if suffers(call, Mishap::Fails) => Outcome::Null { error: "API Error: 500".into() },
                _ if suffers(call, Mishap::Throws) => {
                    Outcome::Threw(Thrown::error(rules.no_structured_output_message()))
                }
                _ if suffers(call, Mishap::Hangs) => Outcome::Unsettled,
                _ => Outcome::Result(Json::of(&json!(id))),
            };
            let duration = Millis(if suffers(call, Mishap::Slow) { 45_000 } else { 10_000 });
            Reply { agent: Some((*id).into()), duration, ..Reply::new(outcome) }
        };
        let mut cache = JournalCache::new(&rows, rules, &script, args.as_ref());
        let trace = Engine::new(rules).run(&script, args.as_ref(), &mut cache, &mut agent, &mut VirtualTime);
        self.write_conversation(&script, trace.calls.iter().any(|call| call.outcome == Outcome::Unsettled));
        self.write_journal(&trace);
        trace.live_calls().for_each(|call| {
            let tools = [
                (Mishap::WritesAFile, "Write", json!({ "file_path": "out" })),
                (Mishap::Pushes, "Bash", json!({ "command": "git push origin main" })),
            ];
            let used = tools.into_iter().find(|(mishap, ..)| suffers(call, *mishap));
            let tool_use =
                |(_, name, input)| json!({ "type": "tool_use", "id": "toolu_w", "name": name, "input": input });
            self.write_transcript(call, used.map(tool_use));
        });
        trace
    }

    /// Launches are a day apart, and all later than any salvage.
    fn time(&self, Millis(since): Millis) -> Timestamp {
        Timestamp::from_millisecond(4_000_000_000_000 + self.launches as i64 * 86_400_000 + since as i64).unwrap()
    }

    fn row(&self, kind: &str, at: Millis, message: Value) -> Value {
        let cwd = self.scene.project();
        json!({ "type": kind, "message": message, "timestamp": self.time(at), "version": self.release, "cwd": cwd })
    }

    fn write_conversation(&self, script: &Script, is_stopped: bool) {
        let (id, path) = (format!("toolu_{}", self.launches), self.scene.project().join("workflow.js"));
        let mut input = if self.inline { json!({ "script": script.text() }) } else { json!({ "scriptPath": path }) };
        self.args.iter().for_each(|args| input["args"] = args.clone());
        let asked = json!({ "content": [{ "type": "tool_use", "id": id, "name": "Workflow", "input": input }] });
        let mut answered =
            self.row("user", Millis(0), json!({ "content": [{ "type": "tool_result", "tool_use_id": id }] }));
        answered["toolUseResult"] = json!({ "runId": self.run, "taskId": id, "scriptPath": path });
        let status = if is_stopped { "killed" } else { "completed" };
        let ended =
            json!({ "content": format!("<task-notification><task-id>{id}</task-id><status>{status}</status>") });
        for row in [self.row("assistant", Millis(0), asked), answered, self.row("user", Millis(0), ended)] {
            append(&self.conversation(), row);
        }
    }

    fn write_journal(&self, trace: &Trace) {
        let mut journal = wf_core::JournalWriter::default();
        journal.write_launch(trace);
        for row in journal.rows() {
            append(&self.run_folder().join("journal.jsonl"), row.event.to_line().parse().unwrap());
        }
    }

    fn write_transcript(&self, call: &Call, tool_use: Option<Value>) {
        let (Some(agent), Some(started)) = (&call.agent, call.started_at) else { return };
        let path = self.run_folder().join(format!("agent-{agent}.jsonl"));
        append(&path, self.row("user", started, json!({ "content": call.prompt })));
        let reply = json!({
            "id": agent, "model": "claude-opus-5-6", "stop_reason": "end_turn", "usage": { "output_tokens": 10_000 },
            "content": [tool_use.unwrap_or(json!({ "type": "text", "text": "Done." }))],
        });
        let mut row = self.row("assistant", call.ended_at.unwrap_or(started), reply);
        row["isApiErrorMessage"] = matches!(call.outcome, Outcome::Null { .. }).into();
        append(&path, row);
    }
}

/// The labels of the calls that ran live.
pub fn live(trace: &Trace) -> String {
    trace.live_calls().map(|call| &*call.label).collect::<Vec<_>>().join(" ")
}
