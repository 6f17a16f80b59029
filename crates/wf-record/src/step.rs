//! One recorded launch: `<case>/<release>/step<N>/`.

use std::fmt;
use std::iter::Sum;
use std::ops::AddAssign;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::case::SCRIPT;
use crate::error::{At, Result};
use crate::{Case, Release, corpus_folder, files, json};

/// The state after one launch. Others may be reading it, so copy it before changing anything.
#[derive(Debug, Clone)]
pub struct Step {
    /// The config folder: what `CLAUDE_CONFIG_DIR` points at.
    pub folder: PathBuf,
    pub case: String,
    /// The release that the case was recorded on. A step that names its own client has it in `observed`.
    pub release: Release,
    pub observed: Observed,
}

/// What the client did during a launch: `observed.json`.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Observed {
    /// Counts from 1.
    pub step: usize,
    pub client: Release,
    pub session_id: String,
    /// The run id that the launch asked to resume.
    pub resumed: Option<String>,
    /// Empty if the launch was refused.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub run_id: String,
    pub status: Status,
    #[serde(default, skip_serializing_if = "Value::is_null")]
    pub result: Value,
    #[serde(default, skip_serializing_if = "Value::is_null")]
    pub error: Value,
    #[serde(default)]
    pub logs: Vec<String>,
    /// In the order made. Empty if the client left no record.
    #[serde(default)]
    pub calls: Vec<ObservedCall>,
    /// The keys of the `started` rows that the launch added to the journal.
    #[serde(default)]
    pub started_keys: Vec<String>,
    /// The prompts that reached the API, in order of arrival.
    #[serde(default)]
    pub live_prompts: Vec<String>,
    /// What the API billed for the agents' replies that it finished.
    #[serde(default)]
    pub billed: Usage,
    #[serde(default)]
    pub client_ms: u64,
    /// What the step's `before` command printed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub before_output: Option<String>,
    /// What the step's `after` command printed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub after_output: Option<String>,
    /// What the main conversation's model was told from its first reply on: tool results, notices and added context.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub told: Vec<String>,
    /// What the user was shown: the client's notices and its standard error, or the screens of a terminal.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub shown: Vec<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Status {
    Completed,
    /// The script threw.
    Failed,
    /// The run was stopped.
    Killed,
    /// The client died before it wrote the run's record.
    NoRecord,
    Refused,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct ObservedCall {
    pub label: Option<String>,
    /// `None` if the call never started an agent.
    pub key: Option<String>,
    pub cached: bool,
    /// The record's word for it, such as `done`, `error` or `start`.
    pub state: String,
    /// The call got its result in this launch with no request, so a plugin answered it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub served_by_plugin: bool,
    /// What the API billed for the call in this launch.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub paid: Option<Paid>,
}

/// What the API billed for one agent.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Paid {
    pub model: String,
    pub requests: usize,
    pub usage: Usage,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Usage {
    pub input_tokens: u64,
    pub cache_creation_input_tokens: u64,
    pub cache_read_input_tokens: u64,
    pub output_tokens: u64,
}

impl Usage {
    pub fn total(&self) -> u64 {
        self.input_tokens + self.cache_creation_input_tokens + self.cache_read_input_tokens + self.output_tokens
    }
}

impl AddAssign for Usage {
    fn add_assign(&mut self, other: Self) {
        self.input_tokens += other.input_tokens;
        self.cache_creation_input_tokens += other.cache_creation_input_tokens;
        self.cache_read_input_tokens += other.cache_read_input_tokens;
        self.output_tokens += other.output_tokens;
    }
}

impl Sum for Usage {
    fn sum<I: Iterator<Item = Self>>(usages: I) -> Self {
        let mut total = Self::default();
        usages.for_each(|usage| total += usage);
        total
    }
}

impl Observed {
    /// A launch that did nothing but get `answer` from the Workflow tool.
    pub(crate) fn refused(step: usize, client: Release, session_id: &str, answer: Value) -> Self {
        Self {
            step,
            client,
            session_id: session_id.to_owned(),
            resumed: None,
            run_id: String::new(),
            status: Status::Refused,
            result: Value::Null,
            error: answer,
            logs: Vec::new(),
            calls: Vec::new(),
            started_keys: Vec::new(),
            live_prompts: Vec::new(),
            billed: Usage::default(),
            client_ms: 0,
            before_output: None,
            after_output: None,
            told: Vec::new(),
            shown: Vec::new(),
        }
    }

    /// The labels of the calls that the API billed, in the order made.
    pub fn paid_labels(&self) -> Vec<&str> {
        self.calls.iter().filter(|call| call.paid.is_some()).filter_map(|call| call.label.as_deref()).collect()
    }
}

impl Status {
    /// Whether the script ran to its end, by a return or a throw.
    pub fn script_ended(self) -> bool {
        matches!(self, Self::Completed | Self::Failed)
    }
}

impl Step {
    /// Reads step `number` of the recording in a `<case>/<release>` folder.
    pub fn read(recording: &Path, number: usize) -> Result<Self> {
        let folder = recording.join(format!("step{number}"));
        let file = folder.join("observed.json");
        Ok(Self {
            observed: json::parse(&files::read(&file)?).at(&file)?,
            case: files::name(recording.parent().unwrap_or(recording)),
            release: files::name(recording).parse()?,
            folder,
        })
    }

    /// Reads every step of the recording in a `<case>/<release>` folder.
    pub fn read_all(recording: &Path) -> Result<Vec<Self>> {
        let numbers = (1..).take_while(|number| recording.join(format!("step{number}")).is_dir());
        numbers.map(|number| Self::read(recording, number)).collect()
    }

    /// Reads every step under a folder of recordings.
    pub fn all_under(recordings: &Path) -> Result<Vec<Self>> {
        let mut steps = Vec::new();
        for case in files::children(recordings)?.iter().filter(|case| case.is_dir()) {
            for recording in files::children(case)? {
                steps.extend(Self::read_all(&recording)?);
            }
        }
        Ok(steps)
    }

    /// The case as it was recorded or, for a packed recording, as the corpus has it now.
    pub fn case(&self) -> Result<Case> {
        let own = self.folder.with_file_name("case.toml");
        Case::read(&if own.exists() { own } else { corpus_folder().join(format!("cases/{}.toml", self.case)) })
    }

    /// What the client did when this launch was made again from the same files, if it was.
    pub fn repeats(&self) -> Result<Vec<Observed>> {
        let file = self.repeats_file();
        if file.exists() { json::parse(&files::read(&file)?).at(&file) } else { Ok(Vec::new()) }
    }

    pub(crate) fn repeats_file(&self) -> PathBuf {
        self.folder.join("repeats.json")
    }

    /// The state before this launch.
    pub fn previous(&self) -> Result<Self> {
        Self::read(self.folder.parent().unwrap_or(&self.folder), self.observed.step.saturating_sub(1))
    }

    /// The working directory, with the files as the launch found them. It is recorded as `/project`.
    pub fn project(&self) -> PathBuf {
        self.folder.join("project")
    }

    pub fn script(&self) -> PathBuf {
        self.project().join(SCRIPT)
    }

    /// The args that the launch was given, if any.
    pub fn args_file(&self) -> Option<PathBuf> {
        Some(self.folder.join("args.json")).filter(|file| file.exists())
    }

    /// The folder of the run's journal and transcripts.
    pub fn run_folder(&self) -> PathBuf {
        let Observed { session_id, run_id, .. } = &self.observed;
        self.folder.join(format!("projects/-project/{session_id}/subagents/workflows/{run_id}"))
    }
}

impl fmt::Display for Step {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}/{}/step{}", self.case, self.release, self.observed.step)
    }
}
