//! `wfx hook`.
//!
//! | File | Job |
//! |---|---|
//! | `event` | What Claude Code sends, and what it takes for an answer |
//! | `answering` | The hook's promises: it answers in time, never exits 2, and is silent only if all is well |
//! | `settings` | `--install` and `--uninstall` |

mod answering;
mod event;
mod settings;

use std::io::{self, IsTerminal};
use std::process::ExitCode;

use wf_cost::Usd;

use self::answering::answer_in_time;
use crate::context::Context;
use crate::error::{CommandError, Result};
use crate::pricing::{self, PriceOptions};

/// Stop a wasteful resume before it starts, as a Claude Code hook
///
/// Reads a PreToolUse event for the Workflow tool on standard input. A resume that would pay again for finished work
/// is switched to a salvage where that is safe. Otherwise it is denied once, with the cause and the cure; the same
/// call repeated goes through. Args of the form {"$resume": PATCH} become the last launch's with that merge patch, and
/// {"$file": NAME} is read from .claude/workflow-args/.
///
/// It grants no permission and never exits with 2. If it cannot decide, after an error or in time, it says so and
/// the call goes on, unless its args could not be resolved.
#[derive(clap::Args)]
#[command(help_template = help_ending_in!("Example:\n  wfx hook --install --max-usd 2"))]
pub struct Args {
    /// Add the hook to this project's .claude/settings.json
    #[arg(long, group = "edit")]
    install: bool,
    /// Take the hook out again
    #[arg(long, group = "edit")]
    uninstall: bool,
    /// Change your own settings, for every project, instead of this project's
    #[arg(long, requires = "edit")]
    user: bool,
    /// Answer within this many seconds [default: 2]
    #[arg(long, value_name = "SECONDS", value_parser = clap::value_parser!(u32).range(1..=600))]
    time_limit: Option<u32>,
    #[command(flatten)]
    threshold: Threshold,
    #[command(flatten)]
    prices: PriceOptions,
}

#[derive(clap::Args, Clone, Copy)]
#[command(next_help_heading = "Money")]
struct Threshold {
    /// Step in when a launch would pay more dollars than this again for finished work. It does not limit what a
    /// launch spends in all: max_usd in .claude/wfx.toml does [default: max_repaid_usd in the settings, or 0.50]
    #[arg(long, value_name = "USD")]
    max_usd: Option<Usd>,
    /// The same in tokens, for models that have no price [default: 100k]
    #[arg(long, value_name = "N", value_parser = pricing::token_count)]
    max_tokens: Option<u64>,
}

impl Args {
    pub fn main(self, json: bool) -> ExitCode {
        let edited = match (self.install, self.uninstall) {
            (false, false) if !io::stdin().is_terminal() => return answer_in_time(Ok(self)),
            (false, false) => Err(CommandError::new("wfx hook reads its input from Claude Code, not from a terminal")
                .hint("`wfx hook --install` sets that up.")),
            _ => self.edit_settings(json),
        };
        if let Err(error) = edited {
            error.report(json);
            return ExitCode::FAILURE;
        }
        ExitCode::SUCCESS
    }

    fn edit_settings(&self, json: bool) -> Result<()> {
        // With a price file that it cannot read, the hook would let every call through.
        self.prices.read()?;
        settings::edit(
            &Context::from_environment(json)?,
            self.user,
            self.install.then(|| self.options()),
            self.time_limit,
        )
    }

    /// For the command that is installed.
    fn options(&self) -> Vec<String> {
        let prices = self.prices.file().and_then(|path| std::path::absolute(path).ok());
        let given = [
            ("--max-usd", self.threshold.max_usd.map(|usd| usd.to_f64().to_string())),
            ("--max-tokens", self.threshold.max_tokens.map(|tokens| tokens.to_string())),
            ("--time-limit", self.time_limit.map(|seconds| seconds.to_string())),
            ("--prices", prices.map(|path| path.display().to_string())),
        ];
        given.into_iter().filter_map(|(name, value)| Some([name.to_owned(), value?])).flatten().collect()
    }
}

/// Whether the command line, right or wrong, is for the hook.
pub fn is_named() -> bool {
    std::env::args_os()
        .skip(1)
        .find(|word| !word.as_encoded_bytes().starts_with(b"-"))
        .is_some_and(|word| word == "hook")
}

/// For a `wfx hook` whose command line is wrong. It may still have been sent a call.
pub fn after_bad_command_line(error: &clap::Error) -> ExitCode {
    let _ = error.print();
    let edits_settings =
        std::env::args_os().any(|word| ["--install", "--uninstall", "--user"].iter().any(|it| word == *it));
    let is_by_hand = edits_settings || io::stdin().is_terminal();
    if is_by_hand {
        ExitCode::FAILURE
    } else {
        answer_in_time(Err(CommandError::new("wfx hook's command line is wrong")))
    }
}
