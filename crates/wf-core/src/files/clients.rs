//! `sessions/<pid>.json`: the client processes that were started. A crash leaves its file behind.

use std::path::Path;
use std::time::Duration;

use jiff::Timestamp;
use serde::Deserialize;
use sysinfo::{Pid, ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, System};

use super::{entries_of, read_text};
use crate::SessionId;

/// A process's start time is worked out from the time of boot, which drifts.
const CLOCK_SLACK: Duration = Duration::from_secs(60);

#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ClientProcess {
    pub pid: u32,
    pub session_id: Option<SessionId>,
    pub cwd: Option<String>,
    #[serde(default, with = "jiff::fmt::serde::timestamp::millisecond::optional")]
    pub started_at: Option<Timestamp>,
    #[serde(skip)]
    written_at: Option<Timestamp>,
}

impl ClientProcess {
    pub fn all(config_dir: &Path) -> Vec<Self> {
        let files = entries_of(&config_dir.join("sessions"));
        let is_json = |path: &&std::path::PathBuf| path.extension().is_some_and(|extension| extension == "json");
        files.iter().filter(is_json).filter_map(|path| Self::read(path)).collect()
    }

    fn read(path: &Path) -> Option<Self> {
        let written_at = path.metadata().ok()?.modified().ok()?.try_into().ok();
        Some(Self { written_at, ..serde_json::from_str(&read_text(path).ok()?).ok()? })
    }

    /// A process that began after the file was written only has the same id. Where processes cannot be listed, all are alive.
    pub fn is_alive(&self) -> bool {
        let Ok(mut system) = System::new() else { return true };
        let pid = Pid::from_u32(self.pid);
        system.refresh_processes_specifics(ProcessesToUpdate::Some(&[pid]), true, ProcessRefreshKind::nothing());
        system.process(pid).is_some_and(|process| {
            let wrote_it = |at: Timestamp| process.start_time() <= (at + CLOCK_SLACK).as_second().unsigned_abs();
            process.status() != ProcessStatus::Zombie && self.written_at.is_none_or(wrote_it)
        })
    }
}
