//! Where `workflow()` finds its children: the only files that a script can reach.

use std::fmt;
use std::path::Path;

use crate::Script;
use crate::files::Places;

/// The first argument of `workflow()`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum ChildRef {
    /// A saved workflow's `meta.name`.
    Name(String),
    Path(String),
}

pub trait Workflows {
    /// The error is the text that the client gives the script.
    fn load(&self, reference: &ChildRef) -> Result<Script, String>;
}

pub struct NoWorkflows;

impl Workflows for NoWorkflows {
    fn load(&self, reference: &ChildRef) -> Result<Script, String> {
        Err(not_found(reference, &[]))
    }
}

/// Children on disk: by path from the working directory, by name from the project's and the user's saved workflows.
pub struct WorkflowFiles(pub Places);

impl Workflows for WorkflowFiles {
    fn load(&self, reference: &ChildRef) -> Result<Script, String> {
        let name = match reference {
            ChildRef::Path(path) => return read_file(&self.0.locate(path)).ok_or_else(|| not_found(reference, &[])),
            ChildRef::Name(name) => name,
        };
        let project = self.0.working_dir();
        let folders = project.ancestors().map(|folder| folder.join(".claude")).chain([self.0.config_dir.clone()]);
        let mut available = Vec::new();
        for script in folders.flat_map(|folder| saved_in(&folder.join("workflows"))) {
            match script.meta() {
                Some(meta) if meta.name == *name => return Ok(script),
                meta => available.extend(meta.map(|meta| meta.name.clone())),
            }
        }
        Err(not_found(reference, &available))
    }
}

/// A pipe or a device would never end.
fn read_file(path: &Path) -> Option<Script> {
    path.is_file().then(|| Script::read(path).ok()).flatten()
}

fn saved_in(folder: &Path) -> Vec<Script> {
    let mut paths = crate::files::entries_of(folder);
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "js"));
    // Of two files with one name in their meta, the client takes the later.
    paths.sort_by(|a, b| b.cmp(a));
    paths.iter().filter_map(|path| read_file(path)).collect()
}

fn not_found(reference: &ChildRef, available: &[String]) -> String {
    match reference {
        ChildRef::Name(_) => format!("no workflow with that name. Available: {}", available.join(", ")),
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
