//! `.claude/agents/**/*.md`: the agent types that a user or a project defines.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::{Places, entries_of, read_text};

/// Links can lead in a circle.
const MOST_FOLDER_DEPTH: usize = 6;

/// The definitions that a launch can name as `agentType`, but for the built-in ones and those of plugins.
#[derive(Clone, Debug, Default)]
pub struct AgentTypes(BTreeMap<String, AgentType>);

/// One definition.
#[derive(Clone, Debug)]
pub struct AgentType {
    /// The file that holds it.
    pub path: PathBuf,
    /// The whole file.
    pub text: String,
    /// As its front matter writes it.
    pub model: Option<String>,
}

impl AgentTypes {
    /// Of two with one name, the one nearer to the working directory wins, and the user's own comes last.
    pub fn read(places: &Places) -> Self {
        let mut types = Self::default();
        for config_dir in places.project_config_dirs().chain([places.config_dir.clone()]) {
            types.read_folder(&config_dir.join("agents"), MOST_FOLDER_DEPTH);
        }
        types
    }

    /// By the `name` in its front matter.
    pub fn get(&self, name: &str) -> Option<&AgentType> {
        self.0.get(name)
    }

    /// In alphabetical order.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(String::as_str)
    }

    fn read_folder(&mut self, folder: &Path, depth_left: usize) {
        let mut paths = entries_of(folder);
        paths.sort();
        for path in paths {
            if path.is_dir() && depth_left > 0 {
                self.read_folder(&path, depth_left - 1);
            } else if path.extension().is_some_and(|extension| extension == "md")
                && let Ok(text) = read_text(&path)
                && let Some(name) = front_matter_field(&text, "name")
            {
                let model = front_matter_field(&text, "model");
                self.0.entry(name).or_insert(AgentType { path, text, model });
            }
        }
    }
}

/// A one-line field. People write descriptions that are not valid YAML, and the client takes those files too.
fn front_matter_field(text: &str, field: &str) -> Option<String> {
    let mut lines = text.lines().map(str::trim_end);
    if lines.next()? != "---" {
        return None;
    }
    let written =
        lines.take_while(|line| *line != "---").find_map(|line| line.strip_prefix(field)?.strip_prefix(':'))?;
    let value = written.split(" #").next()?.trim().trim_matches(['"', '\'']);
    (!value.is_empty()).then(|| value.to_owned())
}

impl Places {
    /// Each `.claude` folder from the working directory up to the repository's root, but for the user's own.
    pub(crate) fn project_config_dirs(&self) -> impl Iterator<Item = PathBuf> {
        let folders = || self.working_dir().ancestors();
        let depth = folders().position(|folder| folder.join(".git").exists()).map_or(usize::MAX, |root| root + 1);
        let candidates = folders().take(depth).map(|folder| folder.join(".claude"));
        // The user's own holds `projects`, also where CLAUDE_CONFIG_DIR names another.
        candidates.filter(|folder| folder.is_dir() && *folder != self.config_dir && !folder.join("projects").is_dir())
    }
}
