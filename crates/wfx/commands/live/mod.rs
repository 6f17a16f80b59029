//! The process behind the plugin's relay, `plugin/hooks/register.js`. It runs for as long as a workflow does.

mod inbox;
mod wire;

use std::io::{self, Write};
use std::panic::{self, AssertUnwindSafe};
use std::thread::sleep;
use std::time::{Duration, Instant};

use jiff::Timestamp;
use wf_answers::{Settings, Wfx};
use wf_core::files::Store;
use wf_core::{Limits, history};
use wf_cost::Prices;
use wf_live::{Notes, Policy, Session, Setup, Sign};

use self::inbox::Inbox;
use self::wire::Wire;
use crate::context::{Context, Verdict};
use crate::error::{CommandError, Result};
use crate::options::WATCHDOG;

const NAP: Duration = Duration::from_secs(20);
const BETWEEN_TICKS: Duration = Duration::from_millis(50);

/// Follow the workflows of one Claude Code process, for the plugin
#[derive(clap::Args)]
#[command(hide = true)]
pub struct Args {
    /// Only sleep for a while. Claude Code does not count that against the time of a hook that holds a call
    #[arg(long)]
    nap: bool,
}

impl Args {
    pub fn run(self, context: &Context) -> Result<Verdict> {
        if self.nap {
            sleep(NAP);
            return Ok(Verdict::NothingFound);
        }
        let (wfx, notes) = (context.wfx(None, None)?, Notes::new(&context.store.config_dir));
        let failure = match panic::catch_unwind(AssertUnwindSafe(|| serve(&wfx, &notes))) {
            Ok(Ok(())) => return Ok(Verdict::NothingFound),
            // Claude Code has gone.
            Ok(Err(error)) if error.kind() == io::ErrorKind::BrokenPipe => return Ok(Verdict::NothingFound),
            Ok(Err(error)) => format!("cannot use {}: {error}", notes.folder().display()),
            Err(_) => "wfx crashed".to_owned(),
        };
        notes.leave_sign(&Sign { at: Timestamp::now(), run: None, client: None, failure: Some(failure.clone()) });
        Err(CommandError::new(failure))
    }
}

fn serve(wfx: &Wfx, notes: &Notes) -> io::Result<()> {
    let limits = Limits { watchdog: Some(&WATCHDOG), ..wfx.limits };
    let settings = history::Settings { limits, models: wfx.models.clone(), ..history::Settings::default() };
    let mut session =
        Session::new(Setup { store: wfx.store.clone(), settings, read_settings: Box::new(read_settings) });
    let mut inbox = Inbox::new(notes.new_inbox()?);
    let mut wire = Wire::new(Wfx { limits, ..wfx.clone() });
    let mut stdout = io::stdout().lock();
    stdout.write_all(wire::ready(inbox.path()).as_bytes())?;

    let mut ticked = Instant::now();
    while !session.has_quit() {
        for line in inbox.next_batch().lines().filter(|line| !line.is_empty()) {
            stdout.write_all(wire.lines_for(session.take(line)).as_bytes())?;
        }
        if ticked.elapsed() >= BETWEEN_TICKS && inbox.is_empty() {
            stdout.write_all(wire.lines_for(session.tick(Timestamp::now())).as_bytes())?;
            ticked = Instant::now();
        }
    }
    Ok(())
}

fn read_settings(store: &Store) -> std::result::Result<(Policy, Prices), String> {
    let settings = Settings::read(store).map_err(|error| error.to_string())?;
    Ok((settings.policy(), Prices::builtin()))
}
