//! Runs of the size of real ones: 990 calls, prompts of 12 KB and results of 10 KB. wfx's engine makes their files,
//! since a client takes minutes for each. The Node baseline confirms their keys before anything is timed.

use std::fs::{self, OpenOptions};
use std::io::Write;
use std::path::{Path, PathBuf};

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};
use wf_core::engine::{Engine, JournalCache, Reply, VirtualTime};
use wf_core::files::journal::Event;
use wf_core::{Call, JournalWriter, Json, Millis, Outcome, Rules, Script, Trace};

use crate::inputs::RELEASE;

const SESSION: &str = "11111111-2222-4333-8444-555555555555";
const RUN: &str = "wf_00000001-abc";
const MODEL: &str = "claude-opus-5-6";

/// A script with its history. Its first prompts depend on `args.focus`.
pub struct Shape {
    pub name: &'static str,
    script: &'static str,
    launches: usize,
    args: fn(launch: usize) -> Value,
    result: fn(&Call) -> Value,
    /// How many files the project has. Each agent reads three.
    files: usize,
}

impl Shape {
    pub fn has_files(&self) -> bool {
        self.files > 0
    }
}

/// A wide pipeline with long lists of findings, then nine resumes that each answer a gate.
pub const GATES: Shape = Shape {
    name: "gates",
    script: "export const meta = { name: 'gates', description: 'Review, verify, then ask' }
const FINDING = { type: 'object', properties: { title: { type: 'string' }, line: { type: 'number' } }, required: ['title', 'line'] }
const schema = { type: 'object', properties: { findings: { type: 'array', items: FINDING } }, required: ['findings'] }
const SHARED = 'Read the design first and keep the contract. '.repeat(273)
await pipeline(Array.from({ length: 495 }, (_, i) => `src/file${i}.rs`),
  file => agent(`${SHARED}\\nReview ${file} for ${args.focus}.`, { label: `find:${file}`, schema }),
  (found, file) => agent(`${SHARED}\\nVerify in ${file}: ${JSON.stringify(found?.findings)}`, { label: `verify:${file}`, schema }))
for (const answer of args.answers) await agent(`Revise: ${answer}`, { label: `revise:${answer}` })
return { status: 'needs_input' }
",
    launches: 10,
    args: |launch| json!({ "focus": "races", "answers": (0..launch).map(|n| format!("n{n}")).collect::<Vec<_>>() }),
    result: |call| {
        let finding = |line| json!({ "title": format!("{line:02} {} ", call.key).repeat(3), "line": line });
        if call.options.schema().is_some() { json!({ "findings": (0..46).map(finding).collect::<Vec<_>>() }) } else { json!("done") }
    },
    files: 0,
};

/// Rounds of drafts in prose that is not ASCII, by agents that read files. Each resume pays again for the last third.
pub const ROUNDS: Shape = Shape {
    name: "rounds",
    script: "export const meta = { name: 'rounds', description: 'Draft in parallel, merge, and go round again' }
const STYLE = '- Keep the “house style” — short sentences, no jargon.\\n'.repeat(40)
let text = `A guide to ${args.focus}.`
for (let round = 0; round < 90; round++) {
  const tone = round < 60 ? 'plain' : args.tone
  const drafts = await parallel([...Array(10).keys()].map(n => () =>
    agent(`${STYLE}Draft ${round}.${n}, in a ${tone} tone, from:\\n${text}`, { label: `draft:${round}.${n}` })))
  const openings = drafts.map((draft, n) => ({ n, lines: draft?.split('\\n').filter(line => line.trim()).slice(0, 9) }))
  text = await agent(`${STYLE}Merge round ${round}:\\n${JSON.stringify(openings, null, 2)}`, { label: `merge:${round}` })
}
return text
",
    launches: 4,
    args: |launch| json!({ "focus": "races", "tone": format!("number {launch}") }),
    result: |call| (0..80).map(|line| format!("{line}. The café’s “rule” — see {} and go on.\n\n", call.key)).collect::<String>().into(),
    files: 5000,
};

/// A config folder that holds one run, with the project in it.
pub struct Generated {
    pub folder: PathBuf,
    /// Of the journal, and of each prompt that was paid for.
    pub bytes: usize,
    now: Timestamp,
}

impl Generated {
    pub fn new(shape: &Shape, scratch: &Path) -> Self {
        let folder = scratch.join(shape.name);
        _ = fs::remove_dir_all(&folder);
        let mut run = Self { folder, bytes: 0, now: Timestamp::now() };
        append(&run.script(), shape.script);
        for file in 0..shape.files {
            append(&run.source_file(file), &format!("// Part {file}\n").repeat(500));
        }
        // No file is newer than the run.
        run.now = Timestamp::now() + SignedDuration::from_secs(60);

        let (script, rules) = (Script::new(shape.script), Rules::of(RELEASE.parse().unwrap()));
        let mut journal = JournalWriter::default();
        journal.write(Event::first_launch(&rules, &script, Some(&Json::of(&(shape.args)(0)))).unwrap());
        for launch in 0..shape.launches {
            let args = Json::of(&(shape.args)(launch));
            let mut cache = JournalCache::new(journal.rows(), rules, &script, Some(&args));
            let mut agent = |call: &Call| Reply {
                agent: Some(format!("a{launch}-{}", call.index).as_str().into()),
                ..Reply::new(Outcome::Result(Json::of(&(shape.result)(call))))
            };
            let trace = Engine::new(rules).run(&script, Some(&args), &mut cache, &mut agent, &mut VirtualTime);
            journal.write_launch(&trace);
            run.write_conversation(launch, &args, &trace);
            for call in trace.live_calls() {
                run.write_transcript(call, shape.files);
                run.bytes += call.prompt.len();
            }
            if launch + 1 == shape.launches {
                run.write_record(&args, &trace);
                append(&run.folder.join("args.json"), args.text());
            }
            run.now = run.time(trace.ended_at + Millis(60_000));
        }
        let lines: String = journal.rows().iter().map(|row| row.event.to_line()).collect();
        append(&run.journal(), &lines);
        run.bytes += lines.len();
        run
    }

    pub fn script(&self) -> PathBuf {
        self.folder.join("project/workflow.js")
    }

    pub fn journal(&self) -> PathBuf {
        self.session().join(format!("subagents/workflows/{RUN}/journal.jsonl"))
    }

    /// The file of a hook event for a resume that changes `args.focus`.
    pub fn wasteful_resume(&self) -> PathBuf {
        crate::commands::write_wasteful_resume(&self.folder, SESSION, RUN)
    }

    /// Changes one file that agents have read.
    pub fn edit_a_file(&self) {
        let mut file = OpenOptions::new().append(true).open(self.source_file(2900)).unwrap();
        file.write_all(b"// Edited\n").unwrap();
        file.set_modified(std::time::UNIX_EPOCH + self.now.as_duration().unsigned_abs()).unwrap();
    }

    fn session(&self) -> PathBuf {
        self.folder.join("projects/-project").join(SESSION)
    }

    fn source_file(&self, number: usize) -> PathBuf {
        self.folder.join(format!("project/src/{}/part{number}.rs", number / 100))
    }

    fn time(&self, Millis(since): Millis) -> Timestamp {
        self.now + SignedDuration::from_millis(since as i64)
    }

    fn row(&self, kind: &str, at: Millis, message: Value) -> Value {
        let cwd = self.folder.join("project");
        json!({ "type": kind, "message": message, "timestamp": self.time(at), "version": RELEASE, "cwd": cwd, "sessionId": SESSION })
    }

    fn write_conversation(&self, launch: usize, args: &Json, trace: &Trace) {
        let (id, mut input) = (format!("toolu_{launch}"), json!({ "scriptPath": self.script(), "args": args }));
        if launch > 0 {
            input["resumeFromRunId"] = RUN.into();
        }
        let asked = json!({ "model": MODEL, "content": [{ "type": "tool_use", "id": id, "name": "Workflow", "input": input }] });
        let mut answered =
            self.row("user", Millis(0), json!({ "content": [{ "type": "tool_result", "tool_use_id": id }] }));
        answered["toolUseResult"] = json!({ "runId": RUN, "taskId": id, "scriptPath": self.script() });
        let ended =
            json!({ "content": format!("<task-notification><task-id>{id}</task-id><status>completed</status>") });
        let (asked, ended) = (self.row("assistant", Millis(0), asked), self.row("user", trace.ended_at, ended));
        append(&self.session().with_extension("jsonl"), &format!("{asked}\n{answered}\n{ended}\n"));
    }

    fn write_transcript(&self, call: &Call, files: usize) {
        let (agent, started, ended) = (call.agent.as_ref().unwrap(), call.started_at.unwrap(), call.ended_at.unwrap());
        let usage = json!({ "input_tokens": 10, "cache_creation_input_tokens": 8000, "cache_read_input_tokens": 20_000, "output_tokens": 1000 });
        let reply = |turn: usize, content: Value, stop: &str| json!({ "id": format!("msg_{agent}_{turn}"), "model": MODEL, "content": [content], "stop_reason": stop, "usage": usage });
        let mut rows = vec![self.row("user", started, json!({ "content": call.prompt }))];
        for turn in 0..files.min(3) {
            let (id, path) = (format!("toolu_{turn}"), self.source_file(call.index.offset() * 3 + turn));
            let read = json!({ "type": "tool_use", "id": id, "name": "Read", "input": { "file_path": path } });
            let text =
                json!({ "type": "tool_result", "tool_use_id": id, "content": fs::read_to_string(path).unwrap() });
            rows.push(self.row("assistant", started, reply(turn, read, "tool_use")));
            rows.push(self.row("user", started, json!({ "content": [text] })));
        }
        rows.push(self.row("assistant", ended, reply(3, json!({ "type": "text", "text": "Done." }), "end_turn")));
        let path = self.journal().with_file_name(format!("agent-{agent}.jsonl"));
        append(&path, &rows.iter().map(|row| format!("{row}\n")).collect::<String>());
    }

    fn write_record(&self, args: &Json, trace: &Trace) {
        let millis = |at: Option<Millis>| at.map(|at| self.time(at).as_millisecond());
        let row = |call: &Call| {
            json!({
                "type": "workflow_agent", "index": call.index, "label": call.label, "agentId": call.agent, "state": "done",
                "cached": call.is_cached(), "startedAt": millis(call.started_at), "lastProgressAt": millis(call.ended_at),
            })
        };
        let wf_core::trace::Ending::Returned(result) = &trace.ending else { panic!("{:?}", trace.ending) };
        let record = json!({
            "runId": RUN, "timestamp": self.time(trace.ended_at), "script": trace.scripts[0].text(), "scriptPath": self.script(),
            "args": args, "result": result, "status": "completed", "startTime": self.now.as_millisecond(),
            "durationMs": trace.ended_at, "defaultModel": MODEL, "workflowProgress": trace.calls.iter().map(row).collect::<Vec<_>>(),
        });
        append(&self.session().join(format!("workflows/{RUN}.json")), &record.to_string());
    }
}

fn append(path: &Path, text: &str) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    OpenOptions::new().create(true).append(true).open(path).unwrap().write_all(text.as_bytes()).unwrap();
}
