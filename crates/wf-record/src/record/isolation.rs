//! A network that holds loopback and nothing else.

use std::process::Command;
use std::{io, panic, thread};

use super::output_of;
use crate::error::{Error, Result};

/// Runs `work` in a network namespace of its own, which the threads and processes that it starts inherit.
/// If there can be no such namespace, `work` does not run.
pub fn with_loopback_only<T: Send>(work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
    let isolated = || {
        leave_network().map_err(Error::Isolation)?;
        output_of(Command::new("ip").args(["link", "set", "lo", "up"]))?;
        work()
    };
    // A namespace belongs to a thread, so the caller's network stays as it is.
    thread::scope(|threads| threads.spawn(isolated).join().unwrap_or_else(|cause| panic::resume_unwind(cause)))
}

#[cfg(target_os = "linux")]
fn leave_network() -> io::Result<()> {
    // SAFETY: the call takes no pointer, and this flag leaves memory and file descriptors shared.
    if unsafe { libc::unshare(libc::CLONE_NEWNET) } == 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
}

#[cfg(not(target_os = "linux"))]
fn leave_network() -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}

#[test]
#[ignore = "needs Linux, as root or under `unshare -r`"]
fn a_process_started_inside_has_only_loopback_up() {
    let links = with_loopback_only(|| output_of(Command::new("ip").args(["-oneline", "link", "show", "up"]))).unwrap();
    assert!(links.starts_with("1: lo:") && links.lines().count() == 1, "{links}");
}
