//! The variables and settings that choose models.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::Deserialize;
use serde_json::Value;

use super::Family;
use crate::files::{Places, if_present, read_text, setup};
use crate::usage::Region;

/// The environment variables that bear on models. No other is looked at or kept.
pub const VARIABLES: [&str; 15] = [
    "ANTHROPIC_MODEL",
    "ANTHROPIC_DEFAULT_MODEL",
    "ANTHROPIC_DEFAULT_HAIKU_MODEL",
    "ANTHROPIC_DEFAULT_SONNET_MODEL",
    "ANTHROPIC_DEFAULT_OPUS_MODEL",
    "ANTHROPIC_DEFAULT_FABLE_MODEL",
    "CLAUDE_CODE_SUBAGENT_MODEL",
    "CLAUDE_CODE_SUBAGENT_MODEL_FORCE",
    "CLAUDE_CODE_USE_BEDROCK",
    "CLAUDE_CODE_USE_VERTEX",
    "CLAUDE_CODE_USE_FOUNDRY",
    "CLAUDE_CODE_USE_ANTHROPIC_AWS",
    "ANTHROPIC_BEDROCK_REGION_PREFIX",
    "AWS_REGION",
    "CLOUD_ML_REGION",
];

/// What decides a call's model besides files. The default is an empty environment outside Claude Code.
#[derive(Clone, Debug, Default)]
pub struct ModelEnvironment {
    variables: BTreeMap<&'static str, String>,
    /// The conversation of the session that wfx runs in, whose newest reply names its model.
    pub conversation: Option<PathBuf>,
    /// The model of the session that will launch, where Claude Code said so. It wins over `conversation`.
    pub session_model: Option<Arc<str>>,
}

impl ModelEnvironment {
    /// Asks `variable` for each environment variable that bears on models.
    pub fn new(variable: impl Fn(&str) -> Option<String>) -> Self {
        let set = VARIABLES.into_iter().filter_map(|name| Some((name, variable(name)?)));
        Self { variables: set.collect(), ..Self::default() }
    }
}

/// Who serves the models.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Provider {
    Anthropic,
    AnthropicOnAws,
    Bedrock,
    Vertex,
    Foundry,
}

/// The environment and every settings file, as the client merges them.
#[derive(Clone, Debug, Default)]
pub(super) struct Configuration {
    variables: BTreeMap<&'static str, String>,
    pub model: Option<String>,
    pub model_overrides: BTreeMap<String, String>,
    pub unreadable: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct SettingsFile {
    model: Option<String>,
    model_overrides: BTreeMap<String, String>,
    env: BTreeMap<String, Value>,
}

impl Configuration {
    pub fn read(places: &Places, environment: &ModelEnvironment) -> Self {
        let mut configuration = Self { variables: environment.variables.clone(), ..Self::default() };
        for (_, path) in setup::settings_files(places, setup::MANAGED_SETTINGS.as_ref()) {
            match SettingsFile::read(&path) {
                Ok(file) => configuration.take(file),
                Err(why) => configuration.unreadable.push(why),
            }
        }
        configuration
    }

    fn take(&mut self, mut file: SettingsFile) {
        self.model = file.model.or(self.model.take());
        self.model_overrides.extend(file.model_overrides);
        for name in VARIABLES {
            if let Some(value) = file.env.remove(name) {
                self.variables.insert(name, value.as_str().map_or_else(|| value.to_string(), str::to_owned));
            }
        }
    }

    pub fn variable(&self, name: &str) -> Option<&str> {
        self.variables.get(name).map(|value| value.trim()).filter(|value| !value.is_empty())
    }

    pub fn is_on(&self, name: &str) -> bool {
        self.variable(name).is_some_and(|value| ["1", "true", "yes", "on"].contains(&&*value.to_ascii_lowercase()))
    }

    pub fn pin(&self, family: Family) -> Option<&str> {
        self.variable(&format!("ANTHROPIC_DEFAULT_{}_MODEL", family.alias().to_ascii_uppercase()))
    }

    pub fn provider(&self) -> Provider {
        let switches = [
            ("CLAUDE_CODE_USE_BEDROCK", Provider::Bedrock),
            ("CLAUDE_CODE_USE_FOUNDRY", Provider::Foundry),
            ("CLAUDE_CODE_USE_ANTHROPIC_AWS", Provider::AnthropicOnAws),
            ("CLAUDE_CODE_USE_VERTEX", Provider::Vertex),
        ];
        switches.into_iter().find(|(name, _)| self.is_on(name)).map_or(Provider::Anthropic, |(_, provider)| provider)
    }

    /// For a model whose id names none. On a cloud, only an endpoint that is set to be global is taken as such.
    pub fn region(&self) -> Region {
        let is = |name: &str, start: &str| self.variable(name).is_some_and(|value| value.starts_with(start));
        match self.provider() {
            Provider::Bedrock if is("AWS_REGION", "us-gov") => Region::Government,
            Provider::Bedrock if !is("ANTHROPIC_BEDROCK_REGION_PREFIX", "global") => Region::Regional,
            Provider::Vertex if !is("CLOUD_ML_REGION", "global") => Region::Regional,
            _ => Region::Global,
        }
    }
}

impl SettingsFile {
    fn read(path: &Path) -> Result<Self, String> {
        let text = if_present(read_text(path)).map_err(|error| error.to_string())?.unwrap_or_default();
        if text.trim().is_empty() {
            return Ok(Self::default());
        }
        serde_json::from_str(&text).map_err(|error| format!("{} is not a settings file ({error})", path.display()))
    }
}
