//! How long a run may take, given that one command runs a script many times.
//!
//! If each run of an endless script had the whole time limit, a command would take several times as long.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use super::{Abort, Limits};

/// The nth run after an overrun gets 1/(10 n) of the limit, down to this part of it.
const SMALLEST_PART: u32 = 500;
/// A program that lives on starts afresh after this long without an overrun.
const REMEMBERED_FOR: Duration = Duration::from_secs(60);

/// The runs of one workflow, in any of its versions, that ran out of time or memory.
struct Overruns {
    workflow: String,
    limits: Limits,
    first_cause: Abort,
    count: u32,
    latest: Instant,
}

fn all() -> MutexGuard<'static, Vec<Overruns>> {
    static ALL: Mutex<Vec<Overruns>> = Mutex::new(Vec::new());
    ALL.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Overruns {
    fn count_against(&self, workflow: &str, limits: Limits, started: Instant) -> bool {
        self.workflow == workflow && self.limits == limits && started < self.latest + REMEMBERED_FOR
    }
}

pub(super) fn note(workflow: &str, limits: Limits, cause: &Abort) {
    if !matches!(cause, Abort::Time(_) | Abort::Memory(_)) {
        return;
    }
    let (mut all, latest) = (all(), Instant::now());
    match all.iter_mut().find(|known| known.count_against(workflow, limits, latest)) {
        Some(known) => (known.count, known.latest) = (known.count.saturating_add(1), latest),
        None => all.push(Overruns { workflow: workflow.into(), limits, first_cause: cause.clone(), count: 1, latest }),
    }
}

/// Why a run must stop, if its time is up.
pub(super) fn verdict(workflow: &str, limits: Limits, started: Instant) -> Option<Abort> {
    match all().iter().rfind(|known| known.count_against(workflow, limits, started)) {
        None => (started.elapsed() > limits.time).then_some(Abort::Time(limits.time)),
        // A plan waits for the replay of an earlier launch, and is not to blame if that one overran.
        Some(Overruns { first_cause, count, latest, .. }) => {
            let allowed = limits.time / count.saturating_mul(10).min(SMALLEST_PART);
            (started.max(*latest).elapsed() > allowed).then(|| first_cause.clone())
        }
    }
}

#[test]
fn only_the_first_overrun_of_a_workflow_gets_the_whole_time() {
    let limits = Limits { time: Duration::from_secs(10), ..Limits::default() };
    let (earlier, cause) = (Instant::now() - Duration::from_secs(2), Abort::Memory(7));
    assert_eq!(verdict("overran", limits, earlier), None);
    note("overran", limits, &cause);
    assert_eq!(verdict("overran", limits, earlier), None, "its time starts anew");

    all().iter_mut().filter(|known| known.workflow == "overran").for_each(|known| known.latest = earlier);
    assert_eq!(verdict("overran", limits, earlier), Some(cause));
    assert_eq!(verdict("another", limits, earlier), None);
    assert_eq!(verdict("overran", Limits { memory_bytes: 1 << 30, ..limits }, earlier), None);
}
