//! The user's settings: the project's `.claude/wfx.toml` over `wfx.toml` in Claude Code's config folder.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Deserializer, Serialize};
use wf_core::files::{Store, if_present, read_text};
use wf_cost::Usd;
use wf_live::{Policy, Reuse};

use crate::{Error, Result};

const FILE_NAME: &str = "wfx.toml";
/// The format that this release reads. A file that names none has this one.
const FORMAT: u32 = 1;

/// What the plugin, the hook and the commands go by.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Settings {
    /// Which launches the plugin serves earlier results to.
    pub reuse: Reuse,
    /// The plugin pauses a launch that would spend more.
    pub max_usd: Option<Usd>,
    /// The plugin pauses a launch that would pay for more calls.
    pub max_calls: Option<usize>,
    /// The plugin pauses a launch once this much of a subscription's window is used.
    pub max_window_percent: Option<f64>,
    /// The hook denies a launch, once, that would pay more than this for finished work.
    pub max_repaid_usd: Usd,
    /// Globs of files whose changes make no result stale. Those of both files count.
    pub ignore: Vec<String>,
    /// The files that were read, the user's first.
    pub files: Vec<PathBuf>,
}

#[derive(Deserialize)]
struct Versioned {
    version: Option<u32>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    #[serde(rename = "version")]
    _version: Option<u32>,
    reuse: Option<Reuse>,
    #[serde(default, deserialize_with = "dollars")]
    max_usd: Option<Usd>,
    max_calls: Option<usize>,
    #[serde(default, deserialize_with = "percent")]
    max_window_percent: Option<f64>,
    #[serde(default, deserialize_with = "dollars")]
    max_repaid_usd: Option<Usd>,
    #[serde(default)]
    ignore: Vec<String>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            reuse: Reuse::default(),
            max_usd: None,
            max_calls: None,
            max_window_percent: None,
            max_repaid_usd: Usd::cents(50),
            ignore: Vec::new(),
            files: Vec::new(),
        }
    }
}

impl Settings {
    /// The settings that hold in the store's working directory. A mistake in either file is an error.
    pub fn read(store: &Store) -> Result<Self> {
        let mut settings = Self::default();
        let of_user = store.config_dir.join(FILE_NAME);
        let of_project = project_file(&store.cwd).filter(|path| *path != of_user);
        for path in [Some(of_user), of_project].into_iter().flatten() {
            if let Some(text) = if_present(read_text(&path))? {
                let file = File::parse(&text).map_err(|why| Error::BadSettings { path: path.clone(), why })?;
                settings.take(file);
                settings.files.push(path);
            }
        }
        Ok(settings)
    }

    /// The part that bears on a running launch.
    pub fn policy(&self) -> Policy {
        let Self { reuse, max_usd, max_calls, max_window_percent, .. } = *self;
        let ignores_everything = self.ignore.iter().any(|glob| glob == crate::EVERY_CHANGE);
        Policy { reuse, max_usd, max_calls, max_window_percent, ignore: self.ignore.clone(), ignores_everything }
    }

    fn take(&mut self, file: File) {
        self.reuse = file.reuse.unwrap_or(self.reuse);
        self.max_usd = file.max_usd.or(self.max_usd);
        self.max_calls = file.max_calls.or(self.max_calls);
        self.max_window_percent = file.max_window_percent.or(self.max_window_percent);
        self.max_repaid_usd = file.max_repaid_usd.unwrap_or(self.max_repaid_usd);
        self.ignore.extend(file.ignore);
    }
}

/// The nearest one from the working directory up. A worktree under `.claude/worktrees` thus finds its repository's.
fn project_file(cwd: &Path) -> Option<PathBuf> {
    cwd.ancestors().map(|dir| dir.join(".claude").join(FILE_NAME)).find(|path| path.symlink_metadata().is_ok())
}

impl File {
    fn parse(text: &str) -> Result<Self, String> {
        let with_line = |error: toml::de::Error| match error.span() {
            Some(span) => format!("line {}: {}", text[..span.start].matches('\n').count() + 1, error.message()),
            None => error.message().to_owned(),
        };
        match toml::from_str::<Versioned>(text).map_err(with_line)?.version {
            None | Some(FORMAT) => toml::from_str(text).map_err(with_line),
            Some(other) => Err(format!("it has format version {other}, and this wfx reads version {FORMAT}")),
        }
    }
}

fn dollars<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Usd>, D::Error> {
    let text = match toml::Value::deserialize(deserializer)? {
        toml::Value::String(text) => text,
        other => other.to_string(),
    };
    text.parse().map(Some).map_err(serde::de::Error::custom)
}

fn percent<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<f64>, D::Error> {
    let percent = f64::deserialize(deserializer)?;
    // 0.8 is far likelier to mean 80% than to be meant as it stands.
    if !(1.0..=100.0).contains(&percent) {
        return Err(serde::de::Error::custom("expected a percentage from 1 to 100, such as 80"));
    }
    Ok(Some(percent))
}
