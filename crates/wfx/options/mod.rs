//! Arguments that several commands share.

mod changes;
mod engine;
mod run;

use std::path::PathBuf;

pub use changes::{ArgsOptions, ChangeOptions, InputOptions, SetOptions};
pub use engine::{EngineOptions, LimitOptions, WATCHDOG};
pub use run::RunArg;

use crate::context::Context;

#[derive(clap::Args)]
pub struct GithubOptions {
    /// Also print annotations for GitHub Actions [default: when GITHUB_ACTIONS is true]
    #[arg(long)]
    github: bool,
}

impl GithubOptions {
    /// The folder that annotations name their files from, if they are to be printed.
    pub fn root(&self, context: &Context) -> Option<PathBuf> {
        let is_asked = self.github || std::env::var_os("GITHUB_ACTIONS").is_some_and(|value| value == "true");
        let repository = || wf_check::fixture::root_of(&context.store.cwd).into();
        (is_asked && !context.json).then(|| std::env::var_os("GITHUB_WORKSPACE").map_or_else(repository, PathBuf::from))
    }
}
