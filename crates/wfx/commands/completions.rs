use clap::CommandFactory;
use clap_complete::Shell;
use serde_json::json;

use crate::context::{Context, Verdict};
use crate::error::Result;
use crate::output;

/// Print completions for a shell
#[derive(clap::Args)]
#[command(help_template = help_ending_in!("Example:\n  wfx completions bash > ~/.local/share/bash-completion/completions/wfx"))]
pub struct Args {
    /// The shell that will load them
    shell: Shell,
}

impl Args {
    pub fn run(self, context: &Context) -> Result<Verdict> {
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut crate::Cli::command(), "wfx", &mut script);
        if context.json {
            output::print_json(&json!({ "script": String::from_utf8_lossy(&script) }))?;
        } else {
            output::print_exactly(&script)?;
        }
        Ok(Verdict::NothingFound)
    }
}
