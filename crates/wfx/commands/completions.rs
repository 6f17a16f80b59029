use clap::CommandFactory;
use clap_complete::Shell;
use serde_json::json;

use crate::context::{self, Context, Verdict};
use crate::error::Result;

/// Print completions for a shell
#[derive(clap::Args)]
#[command(after_help = "Example:\n  wfx completions bash > ~/.local/share/bash-completion/completions/wfx")]
pub struct Args {
    /// The shell that will load them
    shell: Shell,
}

impl Args {
    pub fn run(self, context: &Context) -> Result<Verdict> {
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut crate::Cli::command(), "wfx", &mut script);
        if context.json {
            context::print_json(&json!({ "script": String::from_utf8_lossy(&script) }))?;
        } else {
            context::print_exactly(&script)?;
        }
        Ok(Verdict::NothingFound)
    }
}
