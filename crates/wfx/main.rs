//! The `wfx` command line. Each command parses its arguments, asks `wf_answers` once, and renders the answer.
//!
//! | Module | Job |
//! |---|---|
//! | `commands` | One file for each command, whose doc comment is its help |
//! | `help` | The list of commands, grouped by job |
//! | `options` | Arguments that several commands share |
//! | `pricing` | Shared arguments about money: the price file and the limits |
//! | `context` | What every command is given: where runs are, and how to print |
//! | `output` | Writing to standard output and standard error |
//! | `render` | Answers as text for terminals |
//! | `report` | A run as an HTML page |
//! | `error` | Trouble, with a hint at what to do about it |

mod commands;
mod context;
mod error;
mod help;
mod options;
mod output;
mod pricing;
mod render;
mod report;

use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser};

use crate::commands::{Command, hook};
use crate::context::Context;
use crate::error::CommandError;
use crate::options::WATCHDOG;

/// A replay is mostly small allocations, and the first touch of their pages.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Stop Claude Code's workflows from paying twice, or more than you allow.
///
/// wfx reads Claude Code's own files. It works offline, never calls a model, and never changes a run. With no command,
/// it shows the project's newest run and what to do next.
///
/// Exit status: 0 if nothing was found, 1 for a finding, 2 for trouble.
#[derive(Parser)]
#[command(name = "wfx", version, max_term_width = 100)]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    /// Print JSON instead of text
    #[arg(long, global = true)]
    json: bool,
}

fn main() -> ExitCode {
    let matches = help::grouped_by_job(Cli::command()).try_get_matches();
    let cli = match matches.and_then(|matches| Cli::from_arg_matches(&matches)) {
        Ok(Cli { command: Some(Command::Hook(hook)), json }) => return hook.main(json),
        Ok(cli) => cli,
        Err(error) if error.use_stderr() && hook::is_named() => return hook::after_bad_command_line(&error),
        Err(error) => error.exit(),
    };
    // Without this thread, scripts still run under the engine's own checks.
    _ = std::thread::Builder::new().spawn(move || {
        CommandError::from(WATCHDOG.wait_for_stuck_script()).report(cli.json);
        std::process::exit(2);
    });
    let run = |context| match cli.command {
        Some(command) => command.run(&context),
        None => commands::show_overview(&context),
    };
    match Context::from_environment(cli.json).and_then(run) {
        Ok(verdict) => ExitCode::from(verdict.exit_status()),
        Err(error) => error.report(cli.json),
    }
}
