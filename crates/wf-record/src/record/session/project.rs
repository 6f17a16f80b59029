//! The changes that a case makes to its project before a launch.

use std::fs;
use std::path::PathBuf;

use super::Session;
use crate::case::{FileTool, SCRIPT, ToolUse};
use crate::error::{At, Result};
use crate::files;
use crate::record::editing;

const FIRST_COMMIT: &str = "git init -q -b main . && git config user.name mock && git config user.email mock@example.com \
                            && git add -A && git commit -q -m 'First files'";

impl Session<'_> {
    /// Makes the launch's changes to the project. A file that they leave as it is keeps its time.
    pub(super) fn change_project(&self, number: usize) -> Result<()> {
        let launch = &self.case.launches[number - 1];
        for name in &launch.delete {
            let file = self.stage.project().join(name);
            fs::remove_file(&file).at(&file)?;
        }
        for (name, text) in self.case.files_at(number)? {
            let file = self.stage.project().join(&name);
            let is_set_now = number == 1 || name == SCRIPT || launch.files.contains_key(&name);
            if is_set_now && fs::read(&file).ok().as_deref() != Some(text.as_bytes()) {
                files::write(&file, text)?;
            }
        }
        if number == 1 && self.case.git {
            self.shell(FIRST_COMMIT)?;
        }
        Ok(())
    }

    pub(super) fn script_file(&self) -> PathBuf {
        self.stage.project().join(SCRIPT)
    }

    pub(super) fn script_at(&self, number: usize) -> Result<String> {
        Ok(self.case.files_at(number)?.remove(SCRIPT).expect("every launch has a script"))
    }

    /// Puts the last launch's script back, and gives the tool calls that make this launch's of it.
    pub(super) fn leave_change_to(&self, tool: FileTool, number: usize) -> Result<Vec<ToolUse>> {
        let old = if number == 1 { None } else { Some(self.script_at(number - 1)?) };
        let file = self.script_file();
        old.as_ref().map_or_else(|| fs::remove_file(&file).at(&file), |old| files::write(&file, old))?;
        Ok(editing::tool_calls(tool, &file, old.as_deref(), &self.script_at(number)?))
    }
}
