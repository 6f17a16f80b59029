//! How Claude Code is set up here: its settings files, and the release that ran last.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::conversation::Conversation;
use super::{Places, entries_of, if_present, modified_at, read_text, sessions};
use crate::{ClientVersion, Error, Result};

/// Where an organisation puts the settings that its members cannot override.
pub const MANAGED_SETTINGS: &str = if cfg!(windows) {
    r"C:\Program Files\ClaudeCode\managed-settings.json"
} else if cfg!(target_os = "macos") {
    "/Library/Application Support/ClaudeCode/managed-settings.json"
} else {
    "/etc/claude-code/managed-settings.json"
};

/// Whose settings a file holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    /// The user's, for every project.
    User,
    /// The project's, which its repository shares.
    Project,
    /// The user's, for this project.
    Local,
    /// The organisation's.
    Managed,
}

/// The settings files that a session started here would read, the weakest first. They may not exist.
pub fn settings_files(places: &Places, managed: &Path) -> Vec<(Scope, PathBuf)> {
    let mut files = vec![(Scope::User, places.config_dir.join("settings.json"))];
    if let Some(project) = places.project_config_dirs().next() {
        files.push((Scope::Project, project.join("settings.json")));
        files.push((Scope::Local, project.join("settings.local.json")));
    }
    files.push((Scope::Managed, managed.to_owned()));
    files
}

/// `null` for a file that is missing or empty.
pub fn read_settings(path: &Path) -> Result<Value> {
    match if_present(read_text(path))? {
        Some(text) if !text.trim().is_empty() => {
            serde_json::from_str(&text).map_err(|source| Error::Json { path: path.to_owned(), source })
        }
        _ => Ok(Value::Null),
    }
}

/// The release of the session that was active last, in any project.
pub fn last_client(config_dir: &Path) -> Option<ClientVersion> {
    /// A session that was only opened may name none.
    const MOST_READ: usize = 5;
    let files = sessions::projects_in(config_dir).into_iter().flat_map(|project| entries_of(&project));
    let mut conversations: Vec<_> = files.filter(|file| file.extension().is_some_and(|it| it == "jsonl")).collect();
    conversations.sort_by_cached_key(|file| modified_at(file));
    conversations.iter().rev().take(MOST_READ).find_map(|file| Conversation::read(file).ok()?.client)
}
