//! The hook's promises are kept here: it answers in time, never exits 2, and lets no unresolved args through.
//!
//! | File | Job |
//! |---|---|
//! | `event` | What Claude Code sends, and what it takes for an answer |
//! | `denials` | Whether this very call was stopped before |
//! | `settings` | `--install` and `--uninstall` |

mod denials;
mod event;
mod settings;

use std::io::{self, IsTerminal, Read};
use std::process::ExitCode;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use wf_answers::{Guard, Session, StoredArgs};
use wf_cost::Usd;

use self::denials::Fingerprint;
use self::event::{Answer, Event};
use crate::context::Context;
use crate::error::{CommandError, Result};
use crate::output;
use crate::pricing::{self, PriceOptions};
use crate::render::{Page, denial};

/// Leaves time to answer within two seconds.
const TIME_LIMIT: Duration = Duration::from_millis(1800);
const DEFAULT_USD: Usd = Usd::cents(50);
const DEFAULT_TOKENS: u64 = 100_000;

/// Stop a wasteful resume before it starts, as a Claude Code hook
///
/// Reads a PreToolUse event for the Workflow tool on standard input. A launch that would pay again for finished work
/// is denied once, with the cause and the cure; the same call repeated goes through. Args of the form
/// {"$resume": PATCH} become the last launch's with that merge patch, and {"$file": NAME} is read from
/// .claude/workflow-args/.
///
/// It grants no permission and never exits with 2. After an error, or two seconds, the call goes on unchanged, unless
/// its args could not be resolved.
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
    #[command(flatten)]
    threshold: Threshold,
    #[command(flatten)]
    prices: PriceOptions,
}

#[derive(clap::Args, Clone, Copy)]
#[command(next_help_heading = "Money")]
struct Threshold {
    /// Deny a launch that pays more dollars than this for finished work [default: 0.50]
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
        settings::edit(&Context::from_environment(json)?, self.user, self.install.then(|| self.options()))
    }

    /// For the command that is installed.
    fn options(&self) -> Vec<String> {
        let prices = self.prices.file().and_then(|path| std::path::absolute(path).ok());
        let given = [
            ("--max-usd", self.threshold.max_usd.map(|usd| usd.to_f64().to_string())),
            ("--max-tokens", self.threshold.max_tokens.map(|tokens| tokens.to_string())),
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

/// The work runs in a thread that is left behind if it hangs or panics. As it goes, it says what to answer if it does.
fn answer_in_time(options: Result<Args>) -> ExitCode {
    let deadline = Instant::now() + TIME_LIMIT;
    let (answers, received) = mpsc::channel();
    let worker = thread::Builder::new().spawn(move || {
        let outcome = work(options, &|answer| drop(answers.send(answer)));
        outcome.map_err(|error| error.report(false)).is_ok()
    });
    let mut answer = Answer::GoOn;
    let has_ended = loop {
        match received.recv_timeout(deadline.saturating_duration_since(Instant::now())) {
            Ok(better) => answer = better,
            Err(why) => break why == RecvTimeoutError::Disconnected,
        }
    };
    let went_well = worker.is_ok_and(|worker| !has_ended || worker.join().unwrap_or(false));
    // Claude Code reads an answer only after a status of 0. After 1 it shows the error, and the call goes on.
    match answer.to_json() {
        Some(json) if output::print_exactly(json.as_bytes()).is_ok() => ExitCode::SUCCESS,
        None if went_well => ExitCode::SUCCESS,
        _ => ExitCode::FAILURE,
    }
}

fn work(options: Result<Args>, propose: &dyn Fn(Answer)) -> Result<()> {
    let mut input = Vec::new();
    io::stdin().read_to_end(&mut input).map_err(CommandError::new)?;
    let refuse = |why: &str| {
        propose(Answer::Deny(format!(
            "wfx could not resolve these args, so nothing was launched: {why}. Mend that, or pass the args in full."
        )))
    };
    let event = Event::parse(&input).inspect_err(|error| {
        if StoredArgs::may_be_in(&String::from_utf8_lossy(&input)) {
            refuse(&error.message);
        }
    })?;
    let Some(mut event) = event else { return Ok(()) };

    let is_stored = event.call.args.as_ref().is_some_and(StoredArgs::are);
    if is_stored {
        refuse("wfx failed or ran out of time");
    }
    let resolved = options.and_then(|options| {
        let sent = &event.sent;
        let store = Context::from_environment(false)?.store;
        let session = Session::new(store, sent.session_id.as_ref(), sent.transcript_path.as_deref(), sent.cwd.clone());
        if is_stored {
            event.call.args = StoredArgs::resolve(
                &event.call,
                &session,
                std::env::var_os("CLAUDE_PROJECT_DIR").as_deref().map(std::path::Path::new),
            )?;
        }
        Ok((options, session))
    });
    let (options, session) = resolved.inspect_err(|error| {
        if is_stored {
            refuse(&error.message);
        }
    })?;
    if is_stored {
        propose(Answer::Rewrite(event.input_with_new_args()?));
    }
    let Some(script) = session.script_of(&event.call) else { return Ok(()) };
    let threshold = wf_answers::Threshold {
        usd: options.threshold.max_usd.unwrap_or(DEFAULT_USD),
        unpriced_tokens: options.threshold.max_tokens.unwrap_or(DEFAULT_TOKENS),
    };
    let wfx = Context { store: session.store.clone(), json: false }.wfx(Some(&options.prices), None)?;
    let fingerprint = Fingerprint::new(&script, event.call.args.as_ref(), event.call.resume_from_run_id.as_ref());
    if let Some(why) = wfx.guard(&Guard { session: &session, call: &event.call, script: &script, threshold })?
        && session.conversation_path().is_some_and(|path| fingerprint.may_be_denied(&path))
    {
        let reason = Page::plain_text(|page| {
            denial::write(page, &why);
            page.line(format!("To pay for it anyway, repeat this call unchanged. {}", fingerprint.text()));
        });
        propose(Answer::Deny(reason.replace("\n\n", "\n")));
    }
    Ok(())
}
