//! A progress bar for work on many runs, drawn only on a terminal and only once the work has taken long.

use std::io::{self, IsTerminal};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use wf_answers::Progress;

const PATIENCE: Duration = Duration::from_millis(400);

struct Bar<'a>(&'a ProgressBar);

impl Progress for Bar<'_> {
    fn start(&self, runs: usize) {
        self.0.set_length(runs as u64);
    }

    fn advance(&self) {
        self.0.inc(1);
    }
}

pub fn over_runs<T>(work: impl FnOnce(&dyn Progress) -> T) -> T {
    if !io::stderr().is_terminal() {
        return work(&());
    }
    let style = ProgressStyle::with_template("{spinner} Read {pos} of {len} runs {wide_bar}").expect("it is valid");
    let bar = &ProgressBar::with_draw_target(Some(0), ProgressDrawTarget::hidden()).with_style(style);
    let answer = thread::scope(|threads| {
        let (_working, done) = mpsc::channel::<()>();
        threads.spawn(move || {
            if done.recv_timeout(PATIENCE) == Err(RecvTimeoutError::Timeout) {
                bar.set_draw_target(ProgressDrawTarget::stderr());
                bar.enable_steady_tick(Duration::from_millis(100));
            }
        });
        work(&Bar(bar))
    });
    bar.finish_and_clear();
    answer
}
