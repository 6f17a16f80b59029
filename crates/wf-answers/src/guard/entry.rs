//! The hook's entry in Claude Code's settings.

use std::path::{Path, PathBuf};

use serde_json::Value;
use wf_core::Json;
use wf_core::files::Store;

/// The options that `--install` writes, each followed by its value.
const OPTIONS: [&str; 4] = ["--max-usd", "--max-tokens", "--time-limit", "--prices"];

/// An entry that runs `wfx hook` and nothing else.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct HookEntry {
    /// `wfx`, or its path.
    pub program: String,
    /// The words after `hook`.
    pub options: Vec<String>,
}

impl HookEntry {
    /// From one item of a group's `hooks`, in the shell form or the exec form. A command that does more than run
    /// `wfx hook` is the user's own, and gives `None`.
    pub fn of(hook: &Value) -> Option<Self> {
        let command = hook["command"].as_str()?;
        let words: Vec<String> = match hook["args"].as_array() {
            Some(args) => [Some(command)]
                .into_iter()
                .chain(args.iter().map(Value::as_str))
                .map(|word| Some(word?.to_owned()))
                .collect::<Option<_>>()?,
            None => plain_words(command)?,
        };
        let [program, first, options @ ..] = &words[..] else { return None };
        let is_wfx = Path::new(program).file_stem().is_some_and(|name| name == "wfx");
        (is_wfx && first == "hook" && are_known(options))
            .then(|| Self { program: program.clone(), options: options.to_vec() })
    }

    /// The entries in the settings files that hold in the store's working directory, each with its file.
    pub fn installed(store: &Store) -> Vec<(PathBuf, Self)> {
        Self::installed_for(Self::project_dir(store), &store.config_dir)
    }

    /// The same for a session that was started in `project_dir`.
    pub fn installed_for(project_dir: &Path, config_dir: &Path) -> Vec<(PathBuf, Self)> {
        let project = project_dir.join(".claude");
        let mut files =
            vec![project.join("settings.local.json"), project.join("settings.json"), config_dir.join("settings.json")];
        files.dedup();
        let mut entries = Vec::new();
        for file in files {
            let Ok(settings) = Json::read(&file) else { continue };
            let settings = settings.to_value();
            let groups = settings["hooks"]["PreToolUse"].as_array().into_iter().flatten();
            for hook in
                groups.filter(|group| is_for_workflows(group)).filter_map(|group| group["hooks"].as_array()).flatten()
            {
                entries.extend(Self::of(hook).map(|entry| (file.clone(), entry)));
            }
        }
        entries
    }

    /// The folder whose `.claude` holds the project's settings: the nearest that has one or is a repository's root.
    pub fn project_dir(store: &Store) -> &Path {
        let is_users_own =
            |dir: &Path| dir.join(".claude") == store.config_dir || Some(dir) == store.config_dir.parent();
        let is_project = |dir: &&Path| dir.join(".claude").is_dir() || dir.join(".git").exists();
        store.cwd.ancestors().take_while(|dir| !is_users_own(dir)).find(is_project).unwrap_or(&store.cwd)
    }
}

fn is_for_workflows(group: &Value) -> bool {
    let matcher = group["matcher"].as_str().unwrap_or("*");
    matcher.split('|').any(|tool| ["Workflow", "*", ""].contains(&tool.trim()))
}

/// `None` if a shell would do more than split the command into words.
fn plain_words(command: &str) -> Option<Vec<String>> {
    let mut is_quoted = false;
    for c in command.chars() {
        is_quoted ^= c == '\'';
        if !is_quoted && "|&;<>()$`#\n".contains(c) {
            return None;
        }
    }
    shlex::split(command)
}

fn are_known(options: &[String]) -> bool {
    let mut words = options.iter();
    while let Some(word) = words.next() {
        let (name, has_value) = match word.split_once('=') {
            Some((name, _)) => (name, true),
            None => (&**word, words.next().is_some()),
        };
        if !OPTIONS.contains(&name) || !has_value {
            return false;
        }
    }
    true
}
