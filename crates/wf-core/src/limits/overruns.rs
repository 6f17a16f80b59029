//! How long a run may take, given that one question runs a script many times.
//!
//! If each run of an endless script had the whole time limit, the answer would take several times as long.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use super::Abort;

/// The run after the nth overrun gets 1/(10 n) of the limit, down to this part of it.
const SMALLEST_PART: u32 = 500;

/// The scripts that have run out of time or memory while one question was answered.
///
/// Only a later run of the same text with the same args is given less time.
#[derive(Debug, Default)]
pub struct Overruns(Mutex<Vec<Overrun>>);

#[derive(Debug)]
struct Overrun {
    script: String,
    args: Option<String>,
    first_cause: Abort,
    count: u32,
}

impl Overrun {
    fn is_of(&self, script: &str, args: Option<&str>) -> bool {
        self.script == script && self.args.as_deref() == args
    }
}

impl Overruns {
    /// The time that a run gets, and why it is stopped after that.
    pub(crate) fn allowance(&self, script: &str, args: Option<&str>, limit: Duration) -> (Duration, Abort) {
        match self.all().iter().find(|known| known.is_of(script, args)) {
            Some(known) => (limit / known.count.saturating_mul(10).min(SMALLEST_PART), known.first_cause.clone()),
            None => (limit, Abort::Time(limit)),
        }
    }

    pub(crate) fn note(&self, script: &str, args: Option<&str>, cause: &Abort) {
        if !matches!(cause, Abort::Time(_) | Abort::Memory(_)) {
            return;
        }
        let mut all = self.all();
        match all.iter_mut().find(|known| known.is_of(script, args)) {
            Some(known) => known.count = known.count.saturating_add(1),
            None => {
                let (script, args) = (script.to_owned(), args.map(str::to_owned));
                all.push(Overrun { script, args, first_cause: cause.clone(), count: 1 });
            }
        }
    }

    fn all(&self) -> MutexGuard<'_, Vec<Overrun>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[test]
fn an_overrun_shortens_only_runs_of_the_same_script_and_args() {
    let (overruns, limit, cause) = (Overruns::default(), Duration::from_secs(10), Abort::Memory(7));
    overruns.note("endless", None, &cause);
    assert_eq!(overruns.allowance("endless", None, limit), (limit / 10, cause));
    assert_eq!(overruns.allowance("mended", None, limit), (limit, Abort::Time(limit)));
    assert_eq!(overruns.allowance("endless", Some("1"), limit), (limit, Abort::Time(limit)));
}
