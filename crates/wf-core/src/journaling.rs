//! Writing a journal: which rows the client adds for a launch, and how it spells them.

use serde::Serialize;

use crate::files::journal::{Event, Row};
use crate::key::Hash;
use crate::scheduler::args_as_received;
use crate::trace::{CallSet, FanOut, Step};
use crate::{AgentId, Call, Json, Key, Outcome, Rules, Script, Trace};

/// A journal in the making.
#[derive(Clone, Debug, Default)]
pub struct JournalWriter {
    rows: Vec<Row>,
}

impl From<Vec<Row>> for JournalWriter {
    /// Goes on after these rows.
    fn from(rows: Vec<Row>) -> Self {
        Self { rows }
    }
}

impl JournalWriter {
    /// What has been written.
    pub fn rows(&self) -> &[Row] {
        &self.rows
    }

    /// Adds one row.
    pub fn write(&mut self, event: Event) {
        self.rows.push(Row { line: self.rows.last().map_or(1, |last| last.line + 1), event });
    }

    /// Adds the rows that the client writes for the live calls of a launch, in the order that it writes them.
    pub fn write_launch(&mut self, trace: &Trace) {
        let mut to_start: Vec<&Call> = trace.live_calls().filter(|call| call.started_at.is_some()).collect();
        to_start.sort_by_key(|call| call.started_at);
        let mut to_start = to_start.into_iter().peekable();
        let after_failures = calls_after_failures(trace);
        for step in &trace.steps {
            let Step::Ended(index) = *step else { continue };
            let call = &trace[index];
            let came_first = |other: &&Call| {
                other.started_at < call.ended_at || (other.started_at, other.index) <= (call.started_at, index)
            };
            while let Some(other) = to_start.next_if(came_first) {
                self.write(Event::start_of(other));
            }
            let (key, agent, marks) = (call.key, call.agent.clone(), trace.rules.failure_marks_later_calls);
            if let Outcome::Result(result) = call.outcome.clone() {
                self.write(Event::Result {
                    key,
                    agent,
                    result,
                    follows_failure: marks && after_failures.contains(index),
                });
            } else if trace.rules.failed_rows {
                self.write(Event::Failed { key, agent, marks_later_calls: marks });
            }
        }
        for call in to_start {
            self.write(Event::start_of(call));
        }
    }
}

/// A row as the client spells it. It gives an empty id where there is no agent, and leaves out what is false.
#[derive(Serialize)]
#[serde(tag = "type", rename_all = "lowercase", rename_all_fields = "camelCase")]
enum Written<'a> {
    Launched {
        #[serde(skip_serializing_if = "Option::is_none")]
        input_sha256: &'a Option<Hash>,
    },
    Started {
        key: &'a Key,
        agent_id: &'a str,
        #[serde(skip_serializing_if = "Option::is_none")]
        label: &'a Option<String>,
        #[serde(skip_serializing_if = "Option::is_none")]
        phase: &'a Option<String>,
    },
    Result {
        key: &'a Key,
        agent_id: &'a str,
        result: &'a Json,
        #[serde(skip_serializing_if = "std::ops::Not::not")]
        follows_failure: bool,
    },
    Failed {
        key: &'a Key,
        agent_id: &'a str,
        #[serde(skip_serializing_if = "std::ops::Not::not")]
        marks_followers: bool,
    },
}

impl Event {
    /// The row that names a run's first script and args (as sent). `None` for a release that writes none.
    pub fn first_launch(rules: &Rules, script: &Script, args: Option<&Json>) -> Option<Self> {
        let hash = || Hash::of_input(script.text(), args_as_received(rules, args).as_ref());
        rules.journal_order_delivery.then(|| Self::Launched { input_hash: Some(hash()) })
    }

    /// The row for a call that got its turn to run.
    pub fn start_of(call: &Call) -> Self {
        let (label, phase) = (Some(call.label.to_string()), call.phase.as_deref().map(str::to_owned));
        Self::Started { key: call.key, agent: call.agent.clone(), label, phase }
    }

    /// As a line of `journal.jsonl`, with its line end.
    pub fn to_line(&self) -> String {
        fn id(agent: &Option<AgentId>) -> &str {
            agent.as_ref().map_or("", AgentId::as_str)
        }

        let written = match self {
            Self::Launched { input_hash } => Written::Launched { input_sha256: input_hash },
            Self::Started { key, agent, label, phase } => Written::Started { key, agent_id: id(agent), label, phase },
            Self::Result { key, agent, result, follows_failure } => {
                Written::Result { key, agent_id: id(agent), result, follows_failure: *follows_failure }
            }
            Self::Failed { key, agent, marks_later_calls } => {
                Written::Failed { key, agent_id: id(agent), marks_followers: *marks_later_calls }
            }
        };
        // A result is kept as written, which may be over several lines.
        serde_json::to_string(&written).expect("a row serializes").replace(['\n', '\r'], "") + "\n"
    }
}

/// The calls that were made after a failure had reached their lane.
/// A failure reaches the lane above when its fan-out joins, and the lanes that are forked after it.
fn calls_after_failures(trace: &Trace) -> CallSet {
    let (mut after, mut is_reached) = (CallSet::default(), vec![false; trace.lanes.len()]);
    for step in &trace.steps {
        match *step {
            Step::Made(call) if is_reached[trace[call].lane.0] => after.insert(call),
            Step::Ended(call) => is_reached[trace[call].lane.0] |= trace[call].outcome.result().is_none(),
            Step::Forked(offset) => {
                let FanOut { parent, lanes, .. } = &trace.fan_outs[offset];
                lanes.iter().for_each(|lane| is_reached[lane.0] = is_reached[parent.0]);
            }
            Step::Joined(offset) => {
                let FanOut { parent, lanes, .. } = &trace.fan_outs[offset];
                is_reached[parent.0] |= lanes.iter().any(|lane| is_reached[lane.0]);
            }
            Step::Made(_) | Step::Replaced(_) => {}
        }
    }
    after
}
