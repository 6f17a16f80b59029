//! A call of the Workflow tool, written so that a model can make it.

use std::fmt;

use serde::Serialize;
use serde_json::Value;
use wf_core::{Json, RunId};

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct WorkflowCall {
    pub script_path: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub args: Option<Json>,
    pub resume_from_run_id: RunId,
}

impl fmt::Display for WorkflowCall {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let args = self.args.as_ref().map(|args| format!(", args: {}", args.as_javascript_writes_it()));
        let (path, run) = (Value::from(&*self.script_path), Value::from(self.resume_from_run_id.as_str()));
        let call = format!("Workflow({{scriptPath: {path}{}, resumeFromRunId: {run}}})", args.unwrap_or_default());
        // A page would escape some characters in a way that is not JSON.
        f.write_str(&super::escaped_json(&call))
    }
}
