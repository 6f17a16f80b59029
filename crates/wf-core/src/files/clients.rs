//! `sessions/<pid>.json`: the client processes that were started. A crash leaves its file behind.

use std::path::{Path, PathBuf};
use std::time::Duration;

use jiff::Timestamp;
use serde::Deserialize;
use sysinfo::{Pid, ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, System};

use super::{entries_of, modified_at, read_text};
use crate::SessionId;

/// A process's start time is worked out from the time of boot, which drifts.
const CLOCK_SLACK: Duration = Duration::from_secs(60);

/// Linux gives this number to the PID namespace that holds all others.
const OUTERMOST_NAMESPACE: &str = "pid:[4026531836]";

#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ClientProcess {
    pub pid: u32,
    pub session_id: Option<SessionId>,
    pub cwd: Option<String>,
    #[serde(default, with = "jiff::fmt::serde::timestamp::millisecond::optional")]
    pub started_at: Option<Timestamp>,
    /// When it went over to this session, as `/clear` makes it do. Only newer clients write it.
    #[serde(default, with = "jiff::fmt::serde::timestamp::millisecond::optional")]
    pub session_since: Option<Timestamp>,
    /// Where `pid` holds, such as `linux:<machine>:pid:[<namespace>]`. Only newer clients write it.
    pid_domain: Option<String>,
    #[serde(skip)]
    written_at: Option<Timestamp>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Presence {
    Alive,
    Gone,
    /// It runs or ran where this process cannot look, as from inside a sandbox or a container.
    OutOfSight,
}

impl ClientProcess {
    pub fn all(config_dir: &Path) -> Vec<Self> {
        let files = entries_of(&config_dir.join("sessions"));
        let is_json = |path: &&PathBuf| path.extension().is_some_and(|extension| extension == "json");
        files.iter().filter(is_json).filter_map(|path| Self::read(path)).collect()
    }

    fn read(path: &Path) -> Option<Self> {
        Some(Self { written_at: modified_at(path), ..serde_json::from_str(&read_text(path).ok()?).ok()? })
    }

    pub fn presence(&self) -> Presence {
        let Ok(mut system) = System::new() else { return Presence::OutOfSight };
        let (pid, first) = (Pid::from_u32(self.pid), Pid::from_u32(1));
        system.refresh_processes_specifics(ProcessesToUpdate::Some(&[pid, first]), true, ProcessRefreshKind::nothing());
        let own_namespace = std::fs::read_link("/proc/self/ns/pid").ok().map(|link| link.display().to_string());
        let namespace = self.pid_domain.as_deref().and_then(|domain| Some(&domain[domain.find("pid:[")?..]));
        if namespace.is_some() && namespace != own_namespace.as_deref() {
            return Presence::OutOfSight;
        }
        if let Some(process) = system.process(pid) {
            // A process that began after the file was written only has the same id.
            let wrote_it = |at: Timestamp| process.start_time() <= seconds(at + CLOCK_SLACK);
            if process.status() != ProcessStatus::Zombie && self.written_at.is_none_or(wrote_it) {
                return Presence::Alive;
            }
        }
        // With no namespace on file, the client is outside this one if this one began after it did.
        let is_nested = own_namespace.is_some_and(|own| own != OUTERMOST_NAMESPACE);
        if namespace.is_none()
            && is_nested
            && let Some(client_began) = self.started_at.or(self.written_at)
            && system.process(first).is_none_or(|first| first.start_time() >= seconds(client_began - CLOCK_SLACK))
        {
            return Presence::OutOfSight;
        }
        Presence::Gone
    }
}

fn seconds(time: Timestamp) -> u64 {
    time.as_second().unsigned_abs()
}
