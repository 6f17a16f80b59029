//! Reads what a launch did from the files that the client left.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::Value;

use super::stage::Stage;
use crate::error::{At, Result};
use crate::mock::{Bill, Progress};
use crate::{Observed, ObservedCall, Paid, Status, files, json};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Record {
    status: Status,
    #[serde(default)]
    result: Value,
    #[serde(default)]
    error: Value,
    #[serde(default)]
    logs: Vec<String>,
    #[serde(default)]
    workflow_progress: Vec<Value>,
}

pub fn journal(session: &Path, run_id: &str) -> Vec<Value> {
    files::rows(&session.join(format!("subagents/workflows/{run_id}/journal.jsonl")))
}

/// Completes the account of a launch that was not refused. The journal it resumed had `earlier_rows` before it.
pub fn fill_in(observed: &mut Observed, stage: &Stage, earlier_rows: usize, progress: Progress) -> Result<()> {
    let text = |value: &Value| value.as_str().map(str::to_owned);
    let journal = journal(&stage.sessions().join(&observed.session_id), &observed.run_id);
    let started = journal.iter().skip(earlier_rows).filter(|row| row["type"] == "started");
    observed.started_keys = started.filter_map(|row| text(&row["key"])).collect();
    observed.live_prompts = progress.prompts;
    observed.billed = progress.bills.iter().map(|bill| bill.usage).sum();
    (observed.status, observed.error) = (Status::NoRecord, Value::Null);

    let Some(file) = progress.task_id.and_then(|task| stage.record_of(&task)) else { return Ok(()) };
    let mut record: Record = json::parse(&files::read(&file)?).at(&file)?;
    (observed.status, observed.result, observed.error) = (record.status, record.result, record.error);
    observed.logs = record.logs;
    let keys: HashMap<_, _> = journal.iter().filter_map(|row| Some((row["agentId"].as_str()?, &row["key"]))).collect();
    record.workflow_progress.retain(|row| row["type"] == "workflow_agent");
    record.workflow_progress.sort_by_key(|row| row["index"].as_u64());
    for row in &record.workflow_progress {
        let agent = row["agentId"].as_str().unwrap_or_default();
        let transcript = stage.in_any_session(&format!("subagents/workflows/{}/agent-{agent}.jsonl", observed.run_id));
        let cached = row["cached"] == true;
        let paid = if cached { None } else { paid_for(&transcript, &progress.bills) };
        observed.calls.push(ObservedCall {
            // The record marks the label of an agent that stalled and was restarted.
            label: text(&row["label"]).map(|label| label.split(" (retry ").next().unwrap_or_default().to_owned()),
            key: keys.get(agent).and_then(|key| text(key)),
            cached,
            state: text(&row["state"]).unwrap_or_default(),
            served_by_plugin: !cached && row["state"] == "done" && paid.is_none(),
            paid,
        });
    }
    // A hook swapped in a run of its own making, whose journal began with rows that this launch did not add.
    if observed.resumed.as_ref().is_some_and(|asked| *asked != observed.run_id) {
        observed.started_keys.retain(|key| observed.calls.iter().any(|it| !it.cached && it.key.as_ref() == Some(key)));
    }
    Ok(())
}

/// The sum of the bills whose replies are in an agent's transcript.
fn paid_for(transcript: &[PathBuf], bills: &[Bill]) -> Option<Paid> {
    let rows: Vec<_> = transcript.iter().flat_map(|part| files::rows(part)).collect();
    let ids: HashSet<_> = rows.iter().filter_map(|row| row["message"]["id"].as_str()).collect();
    let own: Vec<_> = bills.iter().filter(|bill| ids.contains(bill.message_id.as_str())).collect();
    Some(Paid { model: own.first()?.model.clone(), requests: own.len(), usage: own.iter().map(|it| it.usage).sum() })
}
