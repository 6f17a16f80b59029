//! A call of the Workflow tool, written so that a model can make it.

use std::fmt;

use serde::Serialize;
use serde_json::Value;
use wf_core::{Json, RunId};

/// The input of a Workflow tool call that resumes a run.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct WorkflowCall {
    /// The script's file.
    pub script_path: String,
    /// Byte for byte as they are to be sent.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub args: Option<Json>,
    /// The run whose journal serves it.
    pub resume_from_run_id: RunId,
}

impl fmt::Display for WorkflowCall {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let args = self.args.as_ref().map(|args| format!(", args: {}", args.as_javascript_writes_it()));
        let (path, run) = (Value::from(&*self.script_path), Value::from(self.resume_from_run_id.as_str()));
        write!(f, "Workflow({{scriptPath: {path}{}, resumeFromRunId: {run}}})", args.unwrap_or_default())
    }
}
