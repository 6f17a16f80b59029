//! A stand-in for Claude Code and the relay. It sends the events, and writes the rows, that recorded clients do.
//!
//! An agent costs $1 a request. Its prompt may start with `read FILE`, `cat FILE`, `write TEXT`, `dig` (five requests) or `die`.

use std::collections::{HashMap, VecDeque};
use std::fs::{self, OpenOptions};
use std::io::Write;
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde_json::{Value, json};
use tempfile::TempDir;
use wf_core::engine::{Agent, Engine, JournalCache, News, Reply as Answer, VirtualTime};
use wf_core::files::journal::Journal;
use wf_core::files::{RunLocation, Store};
use wf_core::{Call, Json, Millis, Outcome, Rules, Script, Trace};
use wf_cost::Prices;
use wf_live::{Breach, Notice, Order, Policy, Reply, Session, Setup};

const MODEL: &str = "claude-opus-5-6";
const RUN: &str = "wf_00000000-000";

pub struct Project {
    root: TempDir,
    launches: usize,
    /// What a person answers. With `None` nobody is there.
    pub answer: Option<&'static str>,
    pub window_percent: f64,
    /// wfx reads each result in the journal before it gets the events that led to it, as on a busy machine.
    pub events_are_late: bool,
    /// The script that the client runs, if it is not the one that wfx is shown.
    pub real_script: Option<&'static str>,
}

#[derive(Default)]
pub struct Seen {
    pub paid: Vec<String>,
    pub served: Vec<String>,
    pub dollars: usize,
    pub questions: Vec<Breach>,
    pub notices: Vec<Notice>,
    pub looks: usize,
    pub was_stopped: bool,
    pub result: Option<Value>,
}

struct Client<'a> {
    project: &'a Project,
    session: Session,
    events: u64,
    replies: HashMap<u64, Reply>,
    agents: VecDeque<Running>,
    seen: Seen,
    late: Vec<(&'static str, Value)>,
}

struct Running {
    call: Call,
    /// The event whose reply it waits for.
    event: u64,
    agent: Option<String>,
    requests: usize,
}

impl Project {
    pub fn new() -> Self {
        let project = Self {
            root: tempfile::tempdir().unwrap(),
            launches: 0,
            answer: None,
            window_percent: 0.0,
            events_are_late: false,
            real_script: None,
        };
        fs::create_dir(project.folder()).unwrap();
        project
    }

    pub fn config_dir(&self) -> PathBuf {
        wf_core::save::real(self.root.path()).join("config")
    }

    fn folder(&self) -> PathBuf {
        self.config_dir().with_file_name("project")
    }

    pub fn store(&self) -> Store {
        Store::new(self.config_dir(), self.folder())
    }

    pub fn run(&self) -> RunLocation {
        RunLocation::in_session(&self.config_dir().join("projects/-project/session"), RUN.into())
    }

    /// File times are coarser than the clock, so this keeps its distance from the agents' rows.
    pub fn write(&self, name: &str, text: &str) {
        std::thread::sleep(std::time::Duration::from_millis(30));
        fs::write(self.folder().join(name), text).unwrap();
    }

    pub fn remove(&self, name: &str) {
        fs::remove_file(self.folder().join(name)).unwrap();
    }

    /// The first launch, or a resume.
    pub fn launch(&mut self, body: &str, policy: Policy) -> Seen {
        let script = |body: &str| Script::new(format!("export const meta = {{ name: 't', description: 'T' }}\n{body}"));
        self.launches += 1;
        self.write("workflow.js", script(body).text());
        let read_settings = Box::new(move |_: &Store| Ok((policy.clone(), Prices::builtin())));
        let session = Session::new(Setup { store: self.store(), settings: Default::default(), read_settings });
        let (replies, agents, seen) = Default::default();
        let mut client = Client { project: self, session, events: 0, replies, agents, seen, late: Vec::new() };

        let (folder, run) = (self.folder(), self.run());
        client.send(
            "launching",
            json!({
                "launch": "toolu_1", "resumes": (self.launches > 1).then_some(RUN), "session": "session", "root": folder,
                "cwd": folder, "model": MODEL, "client": "2.1.358", "surfaces": self.answer.iter().collect::<Vec<_>>(),
                "windows": [{ "kind": "five_hour", "percentUsed": self.window_percent }],
            }),
        );
        let rows = Journal::read(&run.journal).unwrap_or_default().rows;
        let started = json!({
            "taskId": "task", "runId": RUN, "transcriptDir": run.folder, "scriptPath": folder.join("workflow.js"),
        });
        client.send("launched", json!({ "launch": "toolu_1", "input": {}, "started": started }));

        let (rules, script) = (Rules::newest(), script(self.real_script.unwrap_or(body)));
        let mut cache = JournalCache::new(&rows, rules, &script, None);
        let trace =
            Engine { slots: 4, ..Engine::new(rules) }.run(&script, None, &mut cache, &mut client, &mut VirtualTime);
        if let wf_core::trace::Ending::Returned(result) = trace.ending {
            client.seen.result = result.map(|result| result.to_value());
        }
        client.send("prompted", json!({ "text": "<task-id>task</task-id>" }));
        client.seen
    }
}

impl Client<'_> {
    fn send(&mut self, kind: &str, fields: Value) -> u64 {
        self.events += 1;
        let id = self.events;
        let line = json!({ "id": id, "at": Timestamp::now().as_millisecond(), "event": { kind: fields } });
        let orders = self.session.take(&line.to_string());
        self.carry_out(orders);
        id
    }

    fn post(&mut self, kind: &'static str, fields: Value) {
        if self.project.events_are_late {
            self.late.push((kind, fields));
        } else {
            self.send(kind, fields);
        }
    }

    fn carry_out(&mut self, orders: Vec<Order>) {
        for order in orders {
            match order {
                Order::Reply(to, reply) => drop(self.replies.insert(to.0, reply)),
                Order::Show(notice) => self.seen.notices.push(notice),
                Order::Ask(launch, breach) => {
                    self.seen.questions.push(breach);
                    self.send("answered", json!({ "launch": launch, "answer": self.project.answer }));
                }
                Order::Stop { launch, .. } => {
                    self.seen.was_stopped = true;
                    self.send("stopped", json!({ "launch": launch }));
                }
                Order::Look { look, input, was_marked, .. } => {
                    self.seen.looks += 1;
                    let text = self.file(&input["command"].as_str().unwrap()["cat ".len()..]);
                    self.send("looked", json!({ "look": look, "text": was_marked.then_some(text) }));
                }
                Order::Status(_) | Order::Tell(_) | Order::Prompt(_) | Order::Idle => {}
            }
        }
    }

    fn file(&self, name: &str) -> String {
        fs::read_to_string(self.project.folder().join(name)).unwrap()
    }

    fn transcribe(&self, agent: &str, kind: &str, message: Value) {
        let row =
            json!({ "type": kind, "timestamp": Timestamp::now(), "cwd": self.project.folder(), "message": message });
        append(&self.project.run().folder.join(format!("agent-{agent}.jsonl")), &row);
    }

    fn request(&mut self, agent: &str, step: usize) -> u64 {
        self.send("requesting", json!({ "agent": agent, "step": step, "model": MODEL }))
    }

    /// Takes an agent as far as its next event. Gives its outcome once it has ended.
    fn go_on(&mut self, running: &mut Running, reply: Reply) -> Option<Outcome> {
        let Call { key, index, prompt, label, .. } = &running.call;
        let journal = self.project.run().journal;
        let Some(agent) = running.agent.clone() else {
            let agent = format!("a{}-{index}", self.project.launches);
            self.send("spawned", json!({ "call": { "launch": "toolu_1", "index": index }, "agent": agent }));
            append(&journal, &json!({ "type": "started", "key": key, "agentId": agent, "label": label }));
            self.transcribe(&agent, "user", json!({ "content": prompt }));
            running.event = self.request(&agent, 0);
            running.agent = Some(agent);
            return None;
        };
        let result = match reply {
            Reply::ServeText(result) | Reply::ServeValue(result) => {
                self.seen.served.push(label.to_string());
                result
            }
            _ if prompt.starts_with("die") => {
                self.send("completed", json!({ "agent": agent, "reason": "error" }));
                append(&journal, &json!({ "type": "failed", "key": key, "agentId": agent }));
                return Some(Outcome::Null { error: String::new() });
            }
            _ => {
                let known = self.pay(&agent, prompt);
                running.requests += 1;
                if prompt.starts_with("dig") && running.requests < 5 {
                    running.event = self.request(&agent, running.requests);
                    return None;
                }
                self.seen.paid.push(label.to_string());
                Json::of(&format!("{agent} saw {known}").into())
            }
        };
        self.post("completed", json!({ "agent": agent, "reason": "answer" }));
        append(&journal, &json!({ "type": "result", "key": key, "agentId": agent, "result": result }));
        if !self.late.is_empty() {
            let orders = self.session.tick(Timestamp::now());
            self.carry_out(orders);
        }
        for (kind, fields) in std::mem::take(&mut self.late) {
            self.send(kind, fields);
        }
        Some(Outcome::Result(result))
    }

    /// Makes one request, and gives what its tool showed.
    fn pay(&mut self, agent: &str, prompt: &str) -> String {
        let usage = json!({ "model": MODEL, "output_tokens": 50_000 });
        self.seen.dollars += 1;
        self.post("requested", json!({ "agent": agent, "usage": usage }));
        let (tool, input, shown) = match prompt.split_once(' ') {
            Some(("read", file)) => ("Read", json!({ "file_path": file }), format!("1\t{}", self.file(file))),
            Some(("cat", file)) => ("Bash", json!({ "command": prompt }), self.file(file)),
            Some(("write", text)) => {
                let tool = json!({ "agent": agent, "id": "w", "tool": "Write", "path": "out" });
                self.send("tool-started", tool.clone());
                fs::write(self.project.folder().join("out"), text).unwrap();
                if text == "slowly" {
                    std::thread::sleep(std::time::Duration::from_millis(1200));
                }
                self.send("tool-ended", tool);
                ("Write", json!({ "file_path": "out", "content": text }), String::new())
            }
            _ => ("TodoWrite", json!({}), String::new()),
        };
        let tool_use = json!({ "type": "tool_use", "id": "t", "name": tool, "input": input });
        self.transcribe(
            agent,
            "assistant",
            json!({ "model": MODEL, "usage": usage, "stop_reason": "end_turn", "content": [tool_use] }),
        );
        self.transcribe(
            agent,
            "user",
            json!({ "content": [{ "type": "tool_result", "tool_use_id": "t", "content": shown }] }),
        );
        self.send(
            "tool-ended",
            json!({ "agent": agent, "id": "t", "tool": tool, "command": input["command"], "isReadOnly": true }),
        );
        shown
    }
}

impl Agent for Client<'_> {
    fn answer(&mut self, call: &Call) -> Answer {
        let fields =
            json!({ "call": { "launch": "toolu_1", "index": call.index }, "prompt": call.prompt, "label": call.label });
        let event = self.send("spawning", fields);
        self.agents.push_back(Running { call: call.clone(), event, agent: None, requests: 0 });
        Answer::new(Outcome::Unsettled)
    }

    fn wait(&mut self, _: &Trace, _: Option<Millis>) -> News {
        while !self.seen.was_stopped {
            let is_free = |running: &Running| self.replies.contains_key(&running.event);
            let Some(offset) = self.agents.iter().position(is_free) else {
                let orders = self.session.tick(Timestamp::now());
                assert!(orders.iter().any(|order| !matches!(order, Order::Status(_))), "every call is held for good");
                self.carry_out(orders);
                continue;
            };
            let mut running = self.agents.remove(offset).unwrap();
            let reply = self.replies.remove(&running.event).unwrap();
            if let Some(outcome) = self.go_on(&mut running, reply) {
                let agent = running.agent.as_deref().map(Into::into);
                return News::Ended { call: running.call.index, outcome, agent, at: Millis(0) };
            }
            self.agents.push_back(running);
        }
        News::Stopped
    }
}

fn append(path: &Path, row: &Value) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    writeln!(OpenOptions::new().create(true).append(true).open(path).unwrap(), "{row}").unwrap();
}
