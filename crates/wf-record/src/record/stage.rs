//! The scratch folder that a client runs in: its home, its temporary folder and the project.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;
use tempfile::TempDir;

use crate::error::{At, Result};
use crate::{files, json};

const RECORDED_PROJECT: &str = "projects/-project";

pub struct Stage {
    root: PathBuf,
    _scratch: TempDir,
}

impl Stage {
    pub fn new() -> Result<Self> {
        let scratch = TempDir::with_prefix("wfxrec").at(&std::env::temp_dir())?;
        let root = scratch.path().canonicalize().at(scratch.path())?;
        for folder in ["home", "tmp", "project"] {
            fs::create_dir(root.join(folder)).at(&root)?;
        }
        Ok(Self { root, _scratch: scratch })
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

    /// Where the client keeps the project's sessions.
    pub fn sessions(&self) -> PathBuf {
        self.config().join("projects").join(slug(&self.project()))
    }

    /// Copies what the client wrote into the config folder `target`.
    pub fn snapshot(&self, target: &Path, keep_all: bool) -> Result<()> {
        let projects = self.config().join("projects");
        for file in files::under(&projects) {
            let mut text = String::from_utf8(files::read(&projects.join(&file))?).at(&file)?;
            if !keep_all && file.extension().is_some_and(|end| end == "jsonl") && !file.ends_with("journal.jsonl") {
                text = text.split_inclusive('\n').filter(|line| !is_boilerplate(line)).collect();
            }
            let in_project: PathBuf = file.components().skip(1).collect();
            files::write(&target.join(RECORDED_PROJECT).join(in_project), self.anonymous(&text))?;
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

fn is_boilerplate(line: &str) -> bool {
    json::parse::<Value>(line.as_bytes()).is_ok_and(|row| {
        !matches!(row["type"].as_str(), Some("user" | "assistant" | "queue-operation"))
            && row["attachment"]["type"] != "hook_success"
    })
}
