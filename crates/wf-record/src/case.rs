//! A case file: a script, its launches, how the mock answers, and what wfx should say.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::error::{At, Error, Result};
use crate::{Release, Section, Workload, files};

/// The script's file in the project.
pub(crate) const SCRIPT: &str = "workflow.js";

/// Files of the project, by path.
pub type Files = BTreeMap<String, String>;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Case {
    pub about: String,
    pub script: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub files: Files,
    /// Make the project a git repository, with its first files committed.
    #[serde(skip_serializing_if = "is_default")]
    pub git: bool,
    /// A plugin's folder, absolute or relative to the repository. Every launch loads it.
    pub plugin: Option<PathBuf>,
    #[serde(rename = "agent", skip_serializing_if = "is_default")]
    pub rules: Vec<Rule>,
    /// The sections that cannot be held against this case, each with the reason.
    #[serde(skip_serializing_if = "is_default")]
    pub unchecked: BTreeMap<Section, String>,
    /// If given, a replay has only to reproduce these fields of the result.
    #[serde(skip_serializing_if = "is_default")]
    pub result_fields: Vec<String>,
    #[serde(rename = "step")]
    pub launches: Vec<Launch>,
}

/// One Workflow tool call. By default it resumes the launch before it.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Launch {
    /// JSON text.
    pub args: Option<String>,
    pub script: Option<String>,
    /// Replacements in the script, which later launches keep.
    #[serde(skip_serializing_if = "is_default")]
    pub edit: Vec<(String, String)>,
    /// The tool with which the main conversation changes the script. With none it is changed by hand.
    pub changed_with: Option<FileTool>,
    #[serde(skip_serializing_if = "is_default")]
    pub files: Files,
    /// Files of the project to delete first.
    #[serde(skip_serializing_if = "is_default")]
    pub delete: Vec<String>,
    /// Do not load the case's plugin.
    #[serde(skip_serializing_if = "is_default")]
    pub no_plugin: bool,
    /// Launch the saved or built-in workflow of this name instead of the script.
    pub name: Option<String>,
    pub resume: Option<bool>,
    pub resume_id: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub new_session: bool,
    /// Go on in the process of the launch before, with its release, environment and plugin.
    #[serde(skip_serializing_if = "is_default")]
    pub same_process: bool,
    /// Send the script's text instead of its path.
    #[serde(skip_serializing_if = "is_default")]
    pub inline: bool,
    pub client: Option<Release>,
    #[serde(skip_serializing_if = "is_default")]
    pub env: BTreeMap<String, String>,
    /// The user's message.
    pub say: Option<String>,
    /// Stop the run once a prompt holds this text.
    pub stop_at: Option<String>,
    /// Kill the client at `stop_at` instead.
    #[serde(skip_serializing_if = "is_default")]
    pub crash: bool,
    /// A shell command to run first. The last run id that it prints is resumed.
    pub before: Option<String>,
    /// Then run `wfx salvage` for this launch, with these further options, and resume what it names.
    pub salvage: Option<Vec<String>>,
    /// Then run the client with each of these lists of arguments, as in `["plugin", "install", "wfx@wfx"]`.
    #[serde(skip_serializing_if = "is_default")]
    pub client_commands: Vec<Vec<String>>,
    /// A shell command to run once the client has exited.
    pub after: Option<String>,
    /// Run the client in a terminal, and do this at it once the user's message is sent.
    pub terminal: Option<Vec<Gesture>>,
    /// Tried before the case's own.
    #[serde(rename = "agent", skip_serializing_if = "is_default")]
    pub rules: Vec<Rule>,
    #[serde(skip_serializing_if = "is_default")]
    pub expect: Vec<Expectation>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum FileTool {
    Edit,
    Write,
}

/// What a person does at an interactive client.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Gesture {
    /// Wait until the screen shows this text.
    WaitFor(String),
    /// Wait until an agent's prompt holds this text.
    WaitForPrompt(String),
    WaitMs(u64),
    /// Type a line and send it.
    Enter(String),
    /// Press a key, by tmux's name for it: `Down`, `Enter`, `Escape`, `C-c`.
    Press(String),
    /// Add the screen to what the user was shown.
    Capture,
    /// Exit now, without waiting for the run to end.
    Leave,
}

/// A call of one of the client's tools.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ToolUse {
    pub name: String,
    pub input: Value,
}

/// How the mock answers the prompts that hold `pattern`.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Rule {
    #[serde(rename = "match", skip_serializing_if = "is_default")]
    pub pattern: String,
    pub reply: Option<Value>,
    #[serde(skip_serializing_if = "is_default")]
    pub delay_ms: u64,
    /// The tools that the agent calls first.
    #[serde(skip_serializing_if = "is_default")]
    pub tools: Vec<ToolUse>,
    /// How many files it then reads before it answers.
    #[serde(skip_serializing_if = "is_default")]
    pub tool_calls: usize,
    /// Then do what the prompt's `[read …]`, `[grep …]`, `[run …]` and `[write …]` say, and answer by what was seen.
    #[serde(skip_serializing_if = "is_default")]
    pub works: bool,
    /// Spend as this kind of real agent does.
    pub workload: Option<Workload>,
    #[serde(skip_serializing_if = "is_default")]
    pub usage: Map<String, Value>,
    /// Answer differently at each launch.
    #[serde(skip_serializing_if = "is_default")]
    pub vary: bool,
    pub fail: Option<Fault>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Fault {
    ApiError,
    UsageLimit,
    /// A usage limit that says when it resets, as a subscription's does.
    SubscriptionLimit,
    NoStructuredOutput,
    Hang,
}

/// What wfx should say of a launch, where the recording alone does not tell.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Expectation {
    /// The first client that this holds for.
    pub from: Option<Release>,
    /// The first client that this no longer holds for.
    pub until: Option<Release>,
    pub first_miss: Option<Miss>,
    pub reuse_ended: Option<Miss>,
    /// Where this launch's run parts from the previous launch's.
    pub diff: Option<Miss>,
    /// The labels of the calls that run live after a salvage.
    pub live: Option<Vec<String>>,
    /// Tokens of all kinds.
    pub saved: Option<u64>,
    pub paid_again: Option<u64>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Miss {
    pub label: String,
    pub cause: String,
    pub byte_offset: Option<u64>,
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

impl Case {
    pub fn read(path: &Path) -> Result<Self> {
        toml::from_slice(&files::read(path)?).at(path)
    }

    pub fn write(&self, path: &Path) -> Result<()> {
        files::write(path, toml::to_string(self).at(path)?)
    }

    /// The project's files at launch `number`, which counts from 1.
    pub(crate) fn files_at(&self, number: usize) -> Result<Files> {
        let mut script = self.script.clone().unwrap_or_default();
        for launch in &self.launches[..number] {
            script = launch.script.clone().unwrap_or(script);
            for (old, new) in &launch.edit {
                if !script.contains(old) {
                    return Err(Error::Case(format!("edit: {old:?} is not in the script")));
                }
                script = script.replace(old, new);
            }
        }
        let mut files = self.files.clone();
        for launch in &self.launches[..number] {
            files.retain(|name, _| !launch.delete.contains(name));
            files.extend(launch.files.clone());
        }
        files.insert(SCRIPT.into(), script);
        Ok(files)
    }

    /// What is expected of launch `number` when `client` makes it.
    pub(crate) fn expectations(&self, number: usize, client: Release) -> impl Iterator<Item = &Expectation> {
        let all = self.launches.get(number - 1).into_iter().flat_map(|launch| &launch.expect);
        all.filter(move |each| each.from.is_none_or(|from| from <= client) && each.until.is_none_or(|end| client < end))
    }
}

impl std::str::FromStr for Case {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        toml::from_str(text).map_err(|error| Error::Case(error.to_string()))
    }
}
