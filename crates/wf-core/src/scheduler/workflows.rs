//! Where `workflow()` finds its children: the only files that a script can reach.

use std::fmt;
use std::path::Path;

use crate::Script;
use crate::files::{Places, saved};

/// Saved workflows that are part of the client. Most releases have only the first.
const BUILT_IN: [&str; 2] = ["deep-research", "code-review"];

/// The first argument of `workflow()`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum ChildRef {
    /// A saved workflow's `meta.name`.
    Name(String),
    /// By the path of its script.
    Path(String),
}

impl ChildRef {
    /// Whether the client could know a workflow by this name that is in no file that wfx looks at.
    pub(crate) fn may_be_elsewhere(&self) -> bool {
        matches!(self, Self::Name(name) if name.contains(':') || BUILT_IN.contains(&name.as_str()))
    }
}

/// Finds the scripts that `workflow()` names.
pub trait Workflows {
    /// The error is the text that the client gives the script.
    fn load(&self, reference: &ChildRef) -> Result<Script, String>;
}

/// Finds none.
pub struct NoWorkflows;

impl Workflows for NoWorkflows {
    fn load(&self, reference: &ChildRef) -> Result<Script, String> {
        Err(not_found(reference, &[]))
    }
}

/// Children on disk: by path from the working directory, by name from the saved workflows of the project,
/// the user and installed plugins.
pub struct WorkflowFiles(pub Places);

impl Workflows for WorkflowFiles {
    fn load(&self, reference: &ChildRef) -> Result<Script, String> {
        self.load_with(reference, Script::read)
    }
}

/// How a script's file becomes its text.
type Read = fn(&Path) -> crate::Result<Script>;

impl WorkflowFiles {
    /// Finds a child's file, and has `read` read it.
    pub fn load_with(&self, reference: &ChildRef, read: Read) -> Result<Script, String> {
        let name = match reference {
            ChildRef::Path(path) => {
                return read_file(&self.0.locate(path), read).ok_or_else(|| not_found(reference, &[]));
            }
            ChildRef::Name(name) => name,
        };
        if let Some(script) = name.split_once(':').and_then(|(plugin, name)| self.in_plugin(plugin, name, read)) {
            return Ok(script);
        }
        let mut available = Vec::new();
        for script in saved::own_scripts(&self.0).iter().filter_map(|path| read_file(path, read)) {
            match script.meta() {
                Some(meta) if meta.name == *name => return Ok(script),
                meta => available.extend(meta.map(|meta| meta.name.clone())),
            }
        }
        available.sort_by_key(|name| (name.to_lowercase(), name.clone()));
        available.dedup();
        Err(not_found(reference, &available))
    }

    fn in_plugin(&self, plugin: &str, name: &str, read: Read) -> Option<Script> {
        let mut scripts = saved::plugin_scripts(&self.0, plugin).into_iter().filter_map(|path| read_file(&path, read));
        scripts.find(|script| script.meta().is_some_and(|meta| meta.name == name))
    }
}

/// A pipe or a device would never end.
fn read_file(path: &Path, read: Read) -> Option<Script> {
    path.is_file().then(|| read(path).ok()).flatten()
}

fn not_found(reference: &ChildRef, available: &[String]) -> String {
    match reference {
        ChildRef::Name(_) => {
            let names = BUILT_IN[..1].iter().copied().chain(available.iter().map(String::as_str));
            format!("no workflow with that name. Available: {}", names.collect::<Vec<_>>().join(", "))
        }
        ChildRef::Path(path) => format!("Workflow script file not found: {path}"),
    }
}

impl fmt::Display for ChildRef {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Name(name) => write!(f, "'{name}'"),
            Self::Path(path) => write!(f, "{{scriptPath: '{path}'}}"),
        }
    }
}
