//! What every command is given: where runs are, and how to print.

use std::env;
use std::path::PathBuf;
use std::process::ExitCode;

use serde::Serialize;
use wf_core::files::Store;
use wf_core::simulation::{Slots, default_slots};

use crate::error::{CommandError, Result};
use crate::output;
use crate::render::Page;
use crate::render::simulation::{MOST_SLOTS, SLOTS_VARIABLE};

pub struct Context {
    pub store: Store,
    pub json: bool,
}

/// How a command that gave an answer ends, in the order of the exit statuses.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    NothingFound,
    Finding,
    /// Some of its work met trouble, which its answer reports.
    Trouble,
}

impl Verdict {
    pub fn finding_if(found: bool) -> Self {
        if found { Self::Finding } else { Self::NothingFound }
    }
}

impl From<Verdict> for ExitCode {
    fn from(verdict: Verdict) -> Self {
        Self::from(verdict as u8)
    }
}

impl Context {
    pub fn from_environment(json: bool) -> Result<Self> {
        let cwd = env::current_dir()
            .map_err(|error| CommandError::new(format!("cannot find the current directory: {error}")))?;
        let named = env::var_os("CLAUDE_CONFIG_DIR").filter(|dir| !dir.is_empty()).map(PathBuf::from);
        let config_dir = named.unwrap_or_else(|| env::home_dir().unwrap_or_default().join(".claude"));
        Ok(Self { store: Store { config_dir, cwd }, json })
    }

    /// How many agents a client would run at once if it were started here.
    pub fn usual_slots(&self) -> Slots {
        let set = env::var(SLOTS_VARIABLE).ok().and_then(|text| text.parse().ok()).filter(|set| *set <= MOST_SLOTS);
        set.unwrap_or_else(|| default_slots(std::thread::available_parallelism().map_or(1, Slots::get)))
    }

    /// Prints the answer in the form that was asked for; the other is never built.
    pub fn print<T: Serialize>(&self, json: impl FnOnce() -> T, text: impl FnOnce(&mut Page)) -> Result<()> {
        if self.json { output::print_json(&json()) } else { output::print_page(text) }
    }
}
