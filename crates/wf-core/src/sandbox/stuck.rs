//! The last resort for a script that is stuck inside a built-in, such as `Array(4e9).indexOf(1)`, where the
//! engine never looks at the clock.

use std::sync::{Mutex, Once, OnceLock, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use super::Abort;

/// How long past its limit a script is given to stop by itself.
const GRACE: Duration = Duration::from_secs(2);
const POLL: Duration = Duration::from_millis(250);

type Handler = Box<dyn Fn(Abort) + Send + Sync>;

/// With the time that parsing a script may take.
static HANDLER: OnceLock<(Handler, Duration)> = OnceLock::new();
static RUNNING: Mutex<Vec<(Instant, Duration)>> = Mutex::new(Vec::new());

/// Has `handler` called, from another thread, if a script overruns its time and cannot be interrupted.
/// A script may be parsed before any run, so that has a limit of its own.
///
/// Only ending the process stops such a script, and that is for the program to decide. The first handler stands.
pub fn on_stuck_script(parse_limit: Duration, handler: impl Fn(Abort) + Send + Sync + 'static) {
    HANDLER.get_or_init(|| (Box::new(handler), parse_limit));
}

/// Watches one run, until it is dropped.
pub(crate) struct Watch((Instant, Duration));

impl Watch {
    pub fn of_parser() -> Option<Self> {
        Self::start(HANDLER.get()?.1)
    }

    pub fn start(limit: Duration) -> Option<Self> {
        static WATCHER: Once = Once::new();
        let (handler, _) = HANDLER.get()?;
        // Without a thread, scripts still run under the engine's own checks.
        WATCHER.call_once(|| drop(thread::Builder::new().spawn(|| handler(first_overdue()))));
        let run = (Instant::now(), limit);
        with_running(|running| running.push(run));
        Some(Self(run))
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        with_running(|running| running.iter().position(|run| *run == self.0).map(|at| running.swap_remove(at)));
    }
}

fn with_running<T>(action: impl FnOnce(&mut Vec<(Instant, Duration)>) -> T) -> T {
    action(&mut RUNNING.lock().unwrap_or_else(PoisonError::into_inner))
}

fn first_overdue() -> Abort {
    let is_overdue = |(started, limit): &(Instant, Duration)| started.elapsed() > limit.saturating_add(GRACE);
    loop {
        thread::sleep(POLL);
        if let Some((_, limit)) = with_running(|running| running.iter().copied().find(is_overdue)) {
            return Abort::Time(limit);
        }
    }
}
