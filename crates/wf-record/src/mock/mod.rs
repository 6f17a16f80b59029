//! A loopback stand-in for the Messages API, which plays both sides of a workflow run.
//!
//! To the main conversation it answers with scripted tool calls, one of them Workflow. To each of the workflow's agents it
//! answers by the first [`Rule`] that matches the prompt.

pub mod answers;
mod conversation;
mod usage;
mod wire;
pub mod work;

use std::io;
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::{Arc, Condvar, Mutex};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use serde_json::{Value, json};

pub use self::answers::unframed;
pub use self::usage::Workload;
use self::wire::{Block, Reply};
use self::work::Move;
use crate::Usage;
use crate::case::{Fault, Rule, ToolUse};

/// How long the agents that are not held get to finish before a run is stopped.
const SETTLE: Duration = Duration::from_millis(500);

/// What the mock plays during one launch.
pub struct Play {
    /// What the main conversation does before it launches the workflow.
    pub prelude: Vec<ToolUse>,
    /// The Workflow tool's input, as JSON text.
    pub tool_input: String,
    pub rules: Vec<Rule>,
    /// Seeds the answers of rules that vary.
    pub number: usize,
    /// The text to watch the prompts for.
    pub stop_at: Option<String>,
    /// Whether the main conversation stops the run once that text is seen.
    pub stops: bool,
    pub is_interactive: bool,
}

/// What has happened so far.
#[derive(Debug, Default, Clone)]
pub struct Progress {
    main_replies: usize,
    /// The connection that tells the listener that the launch is over.
    waker: Option<SocketAddr>,
    /// What the Workflow tool answered.
    pub answer: Option<String>,
    pub task_id: Option<String>,
    pub task_ended: bool,
    pub reached_stop: bool,
    /// The client has exited.
    pub over: bool,
    pub prompts: Vec<String>,
    /// The agents' replies that were finished, and so billed.
    pub bills: Vec<Bill>,
    /// What the main conversation's model was told after its first reply.
    pub told: Vec<String>,
}

#[derive(Debug, Clone)]
pub struct Bill {
    pub message_id: String,
    pub model: String,
    pub usage: Usage,
}

pub struct MockApi {
    address: SocketAddr,
    pub play: Play,
    progress: Mutex<Progress>,
    changed: Condvar,
    acceptor: Mutex<Option<JoinHandle<()>>>,
}

impl MockApi {
    /// Serves until [`Self::finish`]. A request that comes later waits in `listener` for the next launch's mock.
    pub fn start(listener: &TcpListener, play: Play) -> io::Result<Arc<Self>> {
        let listener = listener.try_clone()?;
        let api = Arc::new(Self {
            address: listener.local_addr()?,
            play,
            progress: Mutex::default(),
            changed: Condvar::new(),
            acceptor: Mutex::default(),
        });
        let server = Arc::clone(&api);
        let acceptor = thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                if stream.peer_addr().is_ok_and(|peer| server.update(|now| now.waker == Some(peer))) {
                    break;
                }
                let server = Arc::clone(&server);
                // An error here means that the client was stopped mid-request, which cases do on purpose.
                thread::spawn(move || server.serve(stream).ok());
            }
        });
        *api.acceptor.lock().expect("no holder panics") = Some(acceptor);
        Ok(api)
    }

    pub fn finish(&self) -> Progress {
        let _waker = self.update(|now| {
            let waker = TcpStream::connect(self.address).expect("the listener is open");
            (now.over, now.waker) = (true, waker.local_addr().ok());
            waker
        });
        if let Some(acceptor) = self.acceptor.lock().expect("no holder panics").take() {
            acceptor.join().expect("accepting does not panic");
        }
        self.update(|now| now.clone())
    }

    pub fn update<T>(&self, change: impl FnOnce(&mut Progress) -> T) -> T {
        let value = change(&mut self.progress.lock().expect("no holder panics"));
        self.changed.notify_all();
        value
    }

    /// Waits for `condition`, the client's exit or `limit`, whichever is first. Says whether the client still runs.
    pub fn wait(&self, limit: Duration, condition: impl Fn(&Progress) -> bool) -> bool {
        let now = self.progress.lock().expect("no holder panics");
        let waited = self.changed.wait_timeout_while(now, limit, |now| !now.over && !condition(now));
        !waited.expect("no holder panics").0.over
    }

    fn serve(&self, mut stream: TcpStream) -> io::Result<()> {
        let Some(request) = wire::read_request(&mut stream)? else { return Ok(()) };
        if tool(&request, "Workflow").is_some() {
            let usage = Usage { input_tokens: 1, output_tokens: 1, ..Usage::default() };
            Reply::begin(stream, &request, usage)?.end(&[self.main_conversation(&request)])
        } else if self.play.is_interactive && request["tools"].as_array().is_none_or(Vec::is_empty) {
            // An interactive client asks for small things of its own, such as a title for the session.
            Reply::begin(stream, &request, Usage::default())?.end(&[Block::Text("ok".into())])
        } else {
            self.agent(stream, &request)
        }
    }

    fn main_conversation(&self, request: &Value) -> Block {
        let earlier = self.update(|now| {
            if now.main_replies > 0 {
                let news = conversation::news(request);
                now.task_ended |= news.iter().any(|text| text.contains("<task-notification>"));
                now.told.extend(news);
            }
            if now.main_replies == self.play.prelude.len() + 1 {
                now.answer = conversation::tool_results(request).pop().map(|result| result.text);
                now.task_id = now.task_id.take().or_else(|| task_id_in(now.answer.as_ref()?));
            }
            now.main_replies += 1;
            now.main_replies - 1
        });
        if let Some(tool) = self.play.prelude.get(earlier) {
            return Block::ToolUse(tool.name.clone(), tool.input.to_string());
        }
        let earlier = earlier - self.play.prelude.len();
        if earlier == 0 {
            return Block::ToolUse("Workflow".into(), self.play.tool_input.clone());
        }
        if earlier == 1 && self.play.stops {
            self.wait(Duration::from_secs(20), |now| now.reached_stop || now.task_ended);
            self.wait(SETTLE, |now| now.task_ended);
            if let Some(id) = self.update(|now| now.task_id.clone().filter(|_| !now.task_ended)) {
                return Block::ToolUse("TaskStop".into(), json!({ "task_id": id }).to_string());
            }
        }
        Block::Text("ok".into())
    }

    fn agent(&self, stream: TcpStream, request: &Value) -> io::Result<()> {
        let prompt = unframed(&request["messages"][0]);
        let rule = self.play.rules.iter().find(|rule| prompt.contains(&rule.pattern)).cloned().unwrap_or_default();
        let round_trip = conversation::replies(request);
        self.update(|now| {
            now.prompts.extend((round_trip == 0).then(|| prompt.clone()));
            now.reached_stop |= self.play.stop_at.as_ref().is_some_and(|text| prompt.contains(text));
        });
        let model = request["model"].as_str().unwrap_or_default();
        let seed = if rule.vary { format!("{}:{prompt}", self.play.number) } else { prompt.clone() };
        let scripted = answers::scripted_calls(&rule, &seed);
        let results = conversation::tool_results(request);
        let next = match scripted.get(round_trip) {
            Some(call) => Move::Call(call.clone()),
            None if rule.works => {
                let question = work::question(&seed, model, conversation::role(request));
                work::next_move(&prompt, question, &results, scripted.len())
            }
            None => Move::Answer(seed.clone()),
        };

        let mut pause = Duration::from_millis(if round_trip == 0 { rule.delay_ms } else { 0 });
        match rule.fail {
            Some(fault @ (Fault::ApiError | Fault::UsageLimit | Fault::SubscriptionLimit)) => {
                thread::sleep(pause);
                return wire::refuse(stream, fault);
            }
            Some(Fault::Hang) if matches!(next, Move::Answer(_)) => pause = Duration::from_secs(60),
            _ => {}
        }

        let blocks = match next {
            Move::Call(call) => answers::call(&call),
            Move::Answer(known) => {
                let schema = tool(request, "StructuredOutput").map(|tool| &tool["input_schema"]);
                answers::answer(&rule, if conversation::has_answered(request) { None } else { schema }, &known)
            }
        };
        let tasks = if rule.works { work::tasks(&prompt).len() } else { 0 };
        let usage = usage::of_request(&prompt, &seed, &rule, (scripted.len() + tasks + 1) as u64)?;
        let reply = Reply::begin(stream, request, usage)?;
        let bill = Bill { message_id: reply.message_id.clone(), model: model.to_owned(), usage };
        // The pause comes after the first event, since newer clients hold an agent's siblings until then.
        if self.wait(pause, |_| false) {
            reply.end(&blocks)?;
            self.update(|now| now.bills.push(bill));
        }
        Ok(())
    }
}

fn task_id_in(answer: &str) -> Option<String> {
    Some(answer.split_once("Task ID: ")?.1.split_whitespace().next()?.to_owned())
}

fn tool<'a>(request: &'a Value, name: &str) -> Option<&'a Value> {
    request["tools"].as_array()?.iter().find(|tool| tool["name"] == name)
}
