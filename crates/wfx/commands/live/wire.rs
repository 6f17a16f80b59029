//! Orders as the lines of JSON that `plugin/hooks/mods.d.ts` describes.

use std::path::Path;

use serde_json::{Value, json};
use wf_answers::{Session, StoredArgs, Wfx};
use wf_core::Json;
use wf_core::files::conversation::ToolInput;
use wf_live::{EventId, Notice, Order, Reply};

use crate::render::live::{self, Reader};

pub struct Wire {
    wfx: Wfx,
    status: Option<String>,
}

pub fn ready(inbox: &Path) -> String {
    format!("{}\n", json!({ "type": "ready", "inbox": inbox.to_string_lossy() }))
}

impl Wire {
    pub fn new(wfx: Wfx) -> Self {
        Self { wfx, status: None }
    }

    pub fn lines_for(&mut self, orders: Vec<Order>) -> String {
        orders.into_iter().map(|order| self.line_for(order) + "\n").collect()
    }

    fn line_for(&mut self, order: Order) -> String {
        let line = match order {
            Order::Reply(to, reply) => return self.reply(to, reply),
            Order::Status(launches) => {
                let text = live::status_line(&launches);
                // An empty line still shows the relay that wfx is alive, and wfx that the relay is.
                if std::mem::replace(&mut self.status, text.clone()) == text {
                    return String::new();
                }
                json!({ "type": "status", "text": text })
            }
            Order::Show(notice) => return log(&self.words(&notice, Reader::User)),
            Order::Tell(notice) => json!({ "type": "append", "text": signed(&self.words(&notice, Reader::Model)) }),
            Order::Prompt(notice) => json!({ "type": "prompt", "text": signed(&self.words(&notice, Reader::Model)) }),
            Order::Ask(launch, breach) => {
                json!({ "type": "ask", "launch": launch, "question": live::question(&breach), "options": breach.options() })
            }
            Order::Stop { launch, task } => json!({ "type": "stop", "launch": launch, "task": task }),
            Order::Look { look, tool, input, cwd, was_marked } => {
                json!({ "type": "look", "look": look, "tool": tool, "input": input, "cwd": cwd, "wasMarked": was_marked })
            }
            Order::Idle => json!({ "type": "idle" }),
        };
        line.to_string()
    }

    fn reply(&self, to: EventId, reply: Reply) -> String {
        let (mut line, mut shown) = (json!({ "type": "reply", "to": to }), String::new());
        match reply {
            Reply::Go => {}
            Reply::GoWith(notices) => {
                let mut told = Vec::new();
                for notice in notices {
                    let words = self.words(&notice, Reader::Model);
                    if notice.is_about_a_start() {
                        shown += &(log(&words) + "\n");
                    }
                    told.push(signed(&words));
                }
                if !told.is_empty() {
                    line["context"] = told.join("\n").into();
                }
            }
            Reply::Refuse(mistake) => {
                let refusal = live::refusal(&mistake);
                shown = log(&refusal) + "\n";
                line["refusal"] = signed(&refusal).into();
            }
            Reply::StartAfresh { resumes, args, cwd, root } => {
                let call = ToolInput { args, resume_from_run_id: Some(resumes), ..ToolInput::default() };
                // If they cannot be resolved the call stays as it is, and the hook refuses it with the reason.
                if let Ok(args) = self.real_args(&call, &cwd, &root) {
                    let args = args.map(|args| format!(r#""args":{}"#, args.as_javascript_writes_it()));
                    return format!(
                        r#"{{"type":"reply","to":{},"startAfresh":{{{}}}}}"#,
                        to.0,
                        args.unwrap_or_default()
                    );
                }
            }
            // The text is put in as it was journaled, since a Rust string cannot hold half of a surrogate pair.
            Reply::ServeText(text) => {
                let chunks = format!(r#"[{{"kind":"text","index":0,"text":{text}}},{}]"#, stop("end_turn"));
                let result = format!(r#"{{"answer":{text},"toolUses":[],"stopReason":"end_turn","usage":null}}"#);
                return format!(r#"{{"type":"reply","to":{},"serve":{{"chunks":{chunks},"result":{result}}}}}"#, to.0);
            }
            Reply::ServeValue(value) => {
                let chunks = json!([
                    { "kind": "tool", "index": 0, "id": format!("toolu_wfx_{}_{}", std::process::id(), to.0), "name": TOOL },
                    { "kind": "input", "index": 0, "json": value.text() },
                    stop("tool_use"),
                ]);
                let uses = format!(r#"[{{"name":"{TOOL}","input":{value}}}]"#);
                let result = format!(r#"{{"answer":"","toolUses":{uses},"stopReason":"tool_use","usage":null}}"#);
                return format!(r#"{{"type":"reply","to":{},"serve":{{"chunks":{chunks},"result":{result}}}}}"#, to.0);
            }
        }
        shown + &line.to_string()
    }

    /// The hook resolves `$resume` too, but it would no longer see which run is meant.
    fn real_args(&self, call: &ToolInput, cwd: &Path, root: &Path) -> wf_answers::Result<Option<Json>> {
        if !call.args.as_ref().is_some_and(StoredArgs::are) {
            return Ok(call.args.clone());
        }
        let session = Session::new(self.wfx.store.clone(), None, None, Some(cwd.to_string_lossy().into_owned()));
        StoredArgs::resolve(call, &session, Some(root))
    }

    fn words(&self, notice: &Notice, reader: Reader) -> String {
        live::notice(&self.wfx, notice, reader)
    }
}

const TOOL: &str = "StructuredOutput";

fn stop(reason: &str) -> Value {
    json!({ "kind": "stop", "stopReason": reason, "usage": null })
}

/// Claude Code puts the plugin's name before what it shows the user, but not before what the model reads.
fn signed(text: &str) -> String {
    format!("wfx: {text}")
}

/// An order for each line.
fn log(text: &str) -> String {
    text.lines().map(|line| json!({ "type": "log", "text": line }).to_string()).collect::<Vec<_>>().join("\n")
}
