//! The last resort for a script that is stuck inside a built-in, such as `Array(4e9).indexOf(1)`, where the
//! engine never looks at the clock.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread::{self, ThreadId};
use std::time::{Duration, Instant};

use cpu_time::ProcessTime;

use super::Abort;

/// How long past its limit a script is given to stop by itself.
const GRACE: Duration = Duration::from_secs(2);
const POLL: Duration = Duration::from_millis(250);

/// Knows which scripts are running. Only ending the process stops a stuck one, and that is for the program to decide:
/// it names a watchdog in its [`Limits`](super::Limits), and has a thread [wait](Self::wait_for_stuck_script) on it.
#[derive(Debug, Default)]
pub struct Watchdog(Mutex<Vec<Running>>);

#[derive(Debug)]
struct Running {
    thread: ThreadId,
    limit: Duration,
    /// About how much processor time it has had.
    used: Duration,
}

/// Keeps a run in the watchdog's sight until it is dropped.
pub(crate) struct Watch<'a>(&'a Watchdog);

impl Watchdog {
    /// One that watches nothing yet.
    pub const fn new() -> Self {
        Self(Mutex::new(Vec::new()))
    }

    /// Returns only if a script has overrun its time and has not stopped.
    pub fn wait_for_stuck_script(&self) -> Abort {
        loop {
            let (started, cpu_started) = (Instant::now(), ProcessTime::now());
            thread::sleep(POLL);
            let (elapsed, cpu) = (started.elapsed(), cpu_started.elapsed());
            let mut running = self.running();
            // Another thread's clock cannot be read, so the process's time is shared out. A run that has started
            // another on its own thread waits for that one.
            let mut threads = Vec::new();
            let mut innermost = Vec::new();
            for run in running.iter_mut().rev() {
                if !threads.contains(&run.thread) {
                    threads.push(run.thread);
                    innermost.push(run);
                }
            }
            for run in innermost {
                run.used += elapsed.min(cpu / threads.len() as u32);
                if run.used > run.limit.saturating_add(GRACE) {
                    return Abort::Time(run.limit);
                }
            }
        }
    }

    pub(crate) fn watch(&self, limit: Duration) -> Watch<'_> {
        self.running().push(Running { thread: thread::current().id(), limit, used: Duration::ZERO });
        Watch(self)
    }

    fn running(&self) -> MutexGuard<'_, Vec<Running>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Drop for Watch<'_> {
    fn drop(&mut self) {
        let (mut running, thread) = (self.0.running(), thread::current().id());
        if let Some(innermost) = running.iter().rposition(|run| run.thread == thread) {
            running.remove(innermost);
        }
    }
}
