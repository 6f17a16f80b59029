//! Reads what a launch did from the files that the client left.

use std::collections::HashMap;
use std::path::Path;

use serde::Deserialize;
use serde_json::Value;

use crate::error::{At, Result};
use crate::mock::Progress;
use crate::{Observed, ObservedCall, Status, files, json};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Record {
    task_id: String,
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
pub fn fill_in(observed: &mut Observed, session: &Path, earlier_rows: usize, progress: Progress) -> Result<()> {
    let text = |value: &Value| value.as_str().map(str::to_owned);
    let journal = journal(session, &observed.run_id);
    let started = journal.iter().skip(earlier_rows).filter(|row| row["type"] == "started");
    observed.started_keys = started.filter_map(|row| text(&row["key"])).collect();
    (observed.live_prompts, observed.billed) = (progress.prompts, progress.billed);
    (observed.status, observed.error) = (Status::NoRecord, Value::Null);

    let file = session.join(format!("workflows/{}.json", observed.run_id));
    if !file.exists() {
        return Ok(());
    }
    let mut record: Record = json::parse(&files::read(&file)?).at(&file)?;
    // After a crash the record is an earlier launch's.
    if Some(record.task_id) != progress.task_id {
        return Ok(());
    }
    (observed.status, observed.result, observed.error) = (record.status, record.result, record.error);
    observed.logs = record.logs;
    let keys: HashMap<_, _> = journal.iter().filter_map(|row| Some((row["agentId"].as_str()?, &row["key"]))).collect();
    record.workflow_progress.retain(|row| row["type"] == "workflow_agent");
    record.workflow_progress.sort_by_key(|row| row["index"].as_u64());
    observed.calls.extend(record.workflow_progress.iter().map(|row| ObservedCall {
        label: text(&row["label"]),
        key: row["agentId"].as_str().and_then(|id| text(keys.get(id)?)),
        cached: row["cached"] == true,
        state: text(&row["state"]).unwrap_or_default(),
    }));
    Ok(())
}
