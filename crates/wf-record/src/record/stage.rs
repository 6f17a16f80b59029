//! The scratch folder that a client runs in: its home, its temporary folder and the project.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;
use tempfile::TempDir;

use crate::error::{At, Result};
use crate::{files, json};

const RECORDED_PROJECT: &str = "projects/-project";
/// The parts of a config folder that hold runs, and what wfx and plugins keep about them.
const KEPT_FOLDERS: [&str; 3] = ["projects", "wfx", "plugins/data"];
/// The plugin's events, which come and go while a client runs.
const PASSING: &str = "wfx/live/passing";

pub struct Stage {
    root: PathBuf,
    _scratch: TempDir,
}

impl Stage {
    pub fn new() -> Result<Self> {
        let scratch = TempDir::with_prefix("wfxrec").at(&std::env::temp_dir())?;
        let root = scratch.path().canonicalize().at(scratch.path())?;
        for folder in ["home", "tmp", "project", "bin"] {
            fs::create_dir(root.join(folder)).at(&root)?;
        }
        Ok(Self { root, _scratch: scratch })
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn home(&self) -> PathBuf {
        self.root.join("home")
    }

    pub fn config(&self) -> PathBuf {
        self.home().join(".claude")
    }

    pub fn tmp(&self) -> PathBuf {
        self.root.join("tmp")
    }

    pub fn project(&self) -> PathBuf {
        self.root.join("project")
    }

    /// The first folder on the client's `PATH`.
    pub fn bin(&self) -> PathBuf {
        self.root.join("bin")
    }

    /// Where the client keeps the project's sessions.
    pub fn sessions(&self) -> PathBuf {
        self.config().join("projects").join(slug(&self.project()))
    }

    /// The file at `path` in each session that has one. `/clear` spreads a run's files over two sessions.
    pub fn in_any_session(&self, path: &str) -> Vec<PathBuf> {
        let sessions = files::children(&self.sessions()).unwrap_or_default();
        sessions.iter().map(|session| session.join(path)).filter(|file| file.exists()).collect()
    }

    /// The record that the launch with this task id wrote as it ended.
    pub fn record_of(&self, task_id: &str) -> Option<PathBuf> {
        let folders = self.in_any_session("workflows");
        let mut records = folders.iter().flat_map(|folder| files::children(folder).unwrap_or_default());
        records.find(|file| {
            json::parse::<Value>(&fs::read(file).unwrap_or_default()).is_ok_and(|record| record["taskId"] == task_id)
        })
    }

    /// Keeps the project as it is now for the next snapshot, since a launch's agents may change it.
    pub fn note_project(&self) -> Result<()> {
        let noted = self.noted_project();
        if noted.exists() {
            fs::remove_dir_all(&noted).at(&noted)?;
        }
        files::copy_project(&self.project(), &noted)
    }

    pub fn noted_project(&self) -> PathBuf {
        self.root.join("noted")
    }

    /// Copies what the client wrote, and the project as last noted, into the config folder `target`.
    pub fn snapshot(&self, target: &Path, keep_all: bool) -> Result<()> {
        files::copy_project(&self.noted_project(), &target.join("project"))?;
        for file in files::under(&self.config()) {
            if !KEPT_FOLDERS.iter().any(|folder| file.starts_with(folder)) || file.starts_with(PASSING) {
                continue;
            }
            let copy = target.join(self.anonymous(&file.to_string_lossy()));
            match String::from_utf8(files::read(&self.config().join(&file))?) {
                Ok(text) if !keep_all && is_transcript(&file) => {
                    let kept: String = text.split_inclusive('\n').filter(|line| !is_boilerplate(line)).collect();
                    files::write(&copy, self.anonymous(&kept))?;
                }
                Ok(text) => files::write(&copy, self.anonymous(&text))?,
                Err(not_text) => files::write(&copy, not_text.as_bytes())?,
            }
        }
        Ok(())
    }

    /// Puts back what [`Self::snapshot`] copied.
    pub fn restore(&self, config: &Path) -> Result<()> {
        let source = config.join(RECORDED_PROJECT);
        let copy = |file: &PathBuf| files::write(&self.sessions().join(file), files::read(&source.join(file))?);
        files::under(&source).iter().try_for_each(copy)
    }

    /// `text` as if the stage were the root of the file system.
    pub fn anonymous(&self, text: &str) -> String {
        text.replace(&*self.root.to_string_lossy(), "").replace(&slug(&self.root), "")
    }
}

fn slug(path: &Path) -> String {
    path.to_string_lossy().replace(|letter: char| !letter.is_ascii_alphanumeric(), "-")
}

fn is_transcript(file: &Path) -> bool {
    let name = files::name(file);
    let Some(stem) = name.strip_suffix(".jsonl") else { return false };
    file.starts_with("projects") && (stem.starts_with("agent-") || uuid::Uuid::try_parse(stem).is_ok())
}

fn is_boilerplate(line: &str) -> bool {
    json::parse::<Value>(line.as_bytes()).is_ok_and(|row| {
        !matches!(row["type"].as_str(), Some("user" | "assistant" | "queue-operation"))
            && row["attachment"]["type"] != "hook_success"
    })
}
