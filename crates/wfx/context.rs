//! What every command is given: where runs are, and how to print.

use std::env;
use std::path::PathBuf;

use serde::Serialize;
pub use wf_answers::Verdict;
use wf_answers::{MOST_SLOTS, Wfx};
use wf_core::files::{PluginDirs, Store};
use wf_core::models::ModelEnvironment;

use crate::error::{CommandError, Result};
use crate::options::EngineOptions;
use crate::output;
use crate::pricing::PriceOptions;
use crate::render::Page;
use crate::render::simulation::SLOTS_VARIABLE;

pub struct Context {
    pub store: Store,
    pub json: bool,
}

impl Context {
    pub fn from_environment(json: bool) -> Result<Self> {
        let cwd = env::current_dir()
            .map_err(|error| CommandError::new(format!("cannot find the current directory: {error}")))?;
        let variable = |name: &str| env::var_os(name).filter(|value| !value.is_empty());
        let named = variable("CLAUDE_CONFIG_DIR").map(PathBuf::from);
        let config_dir = named.unwrap_or_else(|| env::home_dir().unwrap_or_default().join(".claude"));
        let plugins = PluginDirs {
            installed: variable("CLAUDE_CODE_PLUGIN_CACHE_DIR").map(PathBuf::from),
            loaded: variable("CLAUDE_CODE_PLUGIN_DIRS").iter().flat_map(env::split_paths).collect(),
        };
        let this_session = variable("CLAUDE_CODE_SESSION_ID").and_then(|id| Some(id.to_str()?.into()));
        Ok(Self { store: Store { config_dir, cwd, plugins, this_session }, json })
    }

    /// What a command asks, with the prices and the terms for scripts that its options give.
    pub fn wfx(&self, prices: Option<&PriceOptions>, engine: Option<&EngineOptions>) -> Result<Wfx> {
        let mut wfx = Wfx::new(&self.store.config_dir, &self.store.cwd);
        wfx.store = self.store.clone();
        wfx.models = ModelEnvironment::new(|name| env::var(name).ok());
        if let Some(prices) = prices {
            wfx.prices = prices.read()?;
        }
        if let Some(engine) = engine {
            (wfx.limits, wfx.budget) = (engine.limits(), engine.budget);
        }
        if let Some(slots) = env::var(SLOTS_VARIABLE).ok().and_then(|text| text.parse().ok())
            && slots <= MOST_SLOTS
        {
            wfx.slots = slots;
        }
        Ok(wfx)
    }

    /// Prints an answer as JSON, or else as `text` renders it.
    pub fn render<T: Serialize>(&self, answer: &T, text: impl FnOnce(&mut Page, &T)) -> Result<()> {
        self.print(|| answer, |page| text(page, answer))
    }

    /// Prints the answer in the form that was asked for; the other is never built.
    pub fn print<T: Serialize>(&self, json: impl FnOnce() -> T, text: impl FnOnce(&mut Page)) -> Result<()> {
        if self.json { output::print_json(&json()) } else { output::print_page(text) }
    }
}

/// The folders in which Claude Code, started from here, would look for a program.
pub fn search_path() -> Vec<PathBuf> {
    env::var_os("PATH").iter().flat_map(env::split_paths).collect()
}
