//! A progress bar for work on many runs, drawn only on a terminal and only once the work has taken long.

use std::io::{self, IsTerminal};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};

const PATIENCE: Duration = Duration::from_millis(400);

/// `work` calls its argument once for each run that it has read.
pub fn over_runs<T>(runs: usize, work: impl FnOnce(&(dyn Fn() + Sync)) -> T) -> T {
    if !io::stderr().is_terminal() {
        return work(&|| {});
    }
    let style = ProgressStyle::with_template("{spinner} Read {pos} of {len} runs {wide_bar}").expect("it is valid");
    let bar = &ProgressBar::with_draw_target(Some(runs as u64), ProgressDrawTarget::hidden()).with_style(style);
    let answer = thread::scope(|threads| {
        let (_working, done) = mpsc::channel::<()>();
        threads.spawn(move || {
            if done.recv_timeout(PATIENCE) == Err(RecvTimeoutError::Timeout) {
                bar.set_draw_target(ProgressDrawTarget::stderr());
                bar.enable_steady_tick(Duration::from_millis(100));
            }
        });
        work(&|| bar.inc(1))
    });
    bar.finish_and_clear();
    answer
}
