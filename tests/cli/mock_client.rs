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
    /// Each launch takes no time and happens now, so that later changes to files are seen as later.
    pub is_in_real_time: bool,
    launches: usize,
    launched_at: Timestamp,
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
    /// The one that is named like its label.
    ReadsItsFile,
    RunsAProgram,
    IsCutShort,
    /// Its answer does not fit the schema twice, and then is very short.
    IsRejected,
}

fn append(path: &Path, row: Value) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    writeln!(OpenOptions::new().create(true).append(true).open(path).unwrap(), "{row}").unwrap();
}

impl MockClient {
    pub fn new(release: &'static str) -> Self {
        Self {
            scene: Scene::empty(),
            release,
            run: FIRST_RUN.into(),
            inline: true,
            args: None,
            is_in_real_time: false,
            launches: 0,
            launched_at: Timestamp::now(),
        }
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
        self.launched_at = Timestamp::now();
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
                _ if suffers(call, Mishap::IsCutShort) => Outcome::Result(Json::of(&json!(""))),
                _ if suffers(call, Mishap::IsRejected) => Outcome::Result(Json::of(&json!(0))),
                _ => Outcome::Result(Json::of(&json!(id))),
            };
            let duration = Millis(if suffers(call, Mishap::Slow) { 45_000 } else { 10_000 });
            Reply { agent: Some((*id).into()), duration, ..Reply::new(outcome) }
        };
        let mut cache = JournalCache::new(&rows, rules, &script, args.as_ref());
        let trace = Engine::new(rules).run(&script, args.as_ref(), &mut cache, &mut agent, &mut VirtualTime);
        self.write_conversation(&script, trace.calls.iter().any(|call| call.outcome == Outcome::Unsettled));
        self.write_journal(&trace);
        trace.live_calls().for_each(|call| self.write_transcript(call, |mishap| suffers(call, mishap)));
        trace
    }

    /// Launches are a day apart, and all later than any salvage.
    fn time(&self, Millis(since): Millis) -> Timestamp {
        if self.is_in_real_time {
            return self.launched_at;
        }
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

    fn write_transcript(&self, call: &Call, suffers: impl Fn(Mishap) -> bool) {
        let (Some(agent), Some(started)) = (&call.agent, call.started_at) else { return };
        let path = self.run_folder().join(format!("agent-{agent}.jsonl"));
        append(&path, self.row("user", started, json!({ "content": call.prompt })));
        let use_tool = |name: &str, input: Value, output: &str| {
            let asked = json!({ "type": "tool_use", "id": name, "name": name, "input": input });
            let given = json!({ "tool_use_id": name, "content": output, "is_error": name == "StructuredOutput" });
            append(
                &path,
                self.row("assistant", started, json!({ "id": agent, "model": "claude-opus-5-6", "content": [asked] })),
            );
            append(&path, self.row("user", started, json!({ "content": [given] })));
        };
        if suffers(Mishap::ReadsItsFile) {
            use_tool("Read", json!({ "file_path": call.label }), &format!("1\t{}", self.scene.read(&*call.label)));
        }
        if suffers(Mishap::RunsAProgram) {
            use_tool("Bash", json!({ "command": "make test" }), "ok");
        }
        if suffers(Mishap::Pushes) {
            use_tool("Bash", json!({ "command": "git push origin main" }), "ok");
        }
        if suffers(Mishap::IsRejected) {
            (0..2).for_each(|_| use_tool("StructuredOutput", json!({}), "Output does not match required schema"));
        }
        let stop_reason = if suffers(Mishap::IsCutShort) { "tool_use" } else { "end_turn" };
        let write = json!({ "type": "tool_use", "id": "toolu_w", "name": "Write", "input": { "file_path": "out" } });
        let reply = json!({
            "id": agent, "model": "claude-opus-5-6", "stop_reason": stop_reason, "usage": { "output_tokens": 10_000 },
            "content": [if suffers(Mishap::WritesAFile) { write } else { json!({ "type": "text", "text": "Done." }) }],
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
