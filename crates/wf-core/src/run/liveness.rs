//! Whether a run is still going. Its own files look the same as after a crash, so the client's process decides.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use serde::Serialize;

use super::{Attempt, Run};
use crate::files::clients::{ClientProcess, Presence};
use crate::files::record::Status;
use crate::files::{modified_at, name_of};
use crate::{AgentId, Call, Millis};

/// How long a run may be silent and still be taken for the work of a client that names another session.
const SILENCE_AFTER_CLEAR: Duration = Duration::from_secs(600);
/// How long a run may be silent and still be called running, if its client is out of sight.
const SILENCE_OUT_OF_SIGHT: Duration = Duration::from_secs(3600);
/// How many calls a sentence names.
const MOST_NAMED: usize = 16;

/// A last launch with no recorded end, whose client is not known to be gone.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Running {
    /// The client's process, as the client numbers it.
    pub pid: u32,
    /// What shows that it is running.
    pub evidence: Evidence,
    /// The calls that have started and not ended, the longest silent first.
    pub calls: Vec<RunningCall>,
}

/// How sure it is that a launch is running.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Evidence {
    /// The client's process is alive.
    Process,
    /// The process is out of sight, as from a sandbox or a container, and the run's files changed lately.
    RecentWrites,
    /// The process is out of sight and the files are old, so it cannot be told.
    None,
}

/// A call in flight.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct RunningCall {
    /// Its label, or else the start of its prompt.
    pub label: Arc<str>,
    /// The agent at work on it.
    pub agent_id: AgentId,
    /// Since its transcript last grew. `None` if it has none yet.
    pub silent_ms: Option<Millis>,
}

impl Run {
    /// The id of the process that is running the last launch.
    pub fn running_in(&self) -> Option<u32> {
        self.running.as_ref().filter(|running| running.evidence != Evidence::None).map(|running| running.pid)
    }

    pub(super) fn look_for_client(&mut self, now: Timestamp) {
        self.running = self.find_running(now);
        let is_running = self.running.as_ref().is_some_and(|running| running.evidence != Evidence::None);
        if is_running && let Some(last) = self.launches.last_mut() {
            last.status = Status::Running;
        }
    }

    fn find_running(&self, now: Timestamp) -> Option<Running> {
        let launch = self.last_launch();
        if launch.status != Status::Unfinished || self.location.session_dir.is_none() {
            return None;
        }
        let mut clients = ClientProcess::all(&self.places.config_dir);
        // A client that took the session up after a crash did not take up its runs.
        clients.retain(|client| client.started_at.zip(launch.started_at).is_none_or(|(client, run)| client <= run));
        if clients.is_empty() {
            return None;
        }
        let calls = self.calls_in_flight(now);
        let silences = calls.iter().filter_map(|call| call.silent_ms);
        let silence = silences.fold(Millis::between(self.location.last_active(), now), Millis::min);
        let silence = Duration::from_millis(silence.0);

        let is_own = |client: &ClientProcess| {
            let mut sessions = self.location.session_dirs().map(name_of);
            sessions.any(|session| client.session_id.as_ref().is_some_and(|id| id.as_str() == session))
        };
        if clients.iter().any(is_own) {
            clients.retain(is_own);
        } else {
            // After `/clear`, the client's file names a session that may hold nothing of the run yet.
            let may_have_moved_on = |client: &ClientProcess| match client.session_since {
                Some(since) => Some(since) > launch.started_at,
                None => silence < SILENCE_AFTER_CLEAR,
            };
            clients.retain(|client| may_have_moved_on(client) && client.cwd == self.places.recorded_cwd);
        }

        let mut unseen = None;
        for client in &clients {
            match client.presence() {
                Presence::Alive => return Some(Running { pid: client.pid, evidence: Evidence::Process, calls }),
                Presence::OutOfSight => unseen = Some(client.pid),
                Presence::Gone => {}
            }
        }
        let evidence = if silence < SILENCE_OUT_OF_SIGHT { Evidence::RecentWrites } else { Evidence::None };
        Some(Running { pid: unseen?, evidence, calls })
    }

    fn calls_in_flight(&self, now: Timestamp) -> Vec<RunningCall> {
        let attempts = self.attempts(self.last_launch());
        let mut calls = Vec::new();
        for (offset, attempt) in attempts.iter().enumerate() {
            let was_restarted = || attempts[offset + 1..].iter().any(|later| later.key == attempt.key);
            let Some(agent) = attempt.agent else { continue };
            // Older clients write no row for a call that an API error ended.
            let has_died = || self.closing(agent).is_some_and(|closing| closing.api_error.is_some());
            if attempt.ended.is_some() || was_restarted() || has_died() {
                continue;
            }
            let written_at = self.location.transcript_parts(agent).iter().filter_map(|path| modified_at(path)).max();
            calls.push(RunningCall {
                label: self.label_of(attempt, agent),
                agent_id: agent.clone(),
                silent_ms: written_at.map(|at| Millis::between(at, now)),
            });
        }
        calls.sort_by_key(|call| std::cmp::Reverse(call.silent_ms));
        calls
    }

    fn label_of(&self, attempt: &Attempt<'_>, agent: &AgentId) -> Arc<str> {
        if let Some(label) = attempt.label() {
            return label.into();
        }
        let prompt = self.opening(agent).and_then(|opening| opening.prompt.as_deref());
        Call::default_label(prompt.unwrap_or(agent.as_str()))
    }
}

impl fmt::Display for Running {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let pid = self.pid;
        match self.evidence {
            Evidence::Process => write!(f, "the run is still running, in process {pid}")?,
            Evidence::RecentWrites => write!(
                f,
                "the run is taken as still running: its files changed lately, and wfx cannot see process {pid} from here"
            )?,
            Evidence::None => {
                write!(f, "wfx cannot tell whether the run is still running, as it cannot see process {pid} from here")?
            }
        }
        for (offset, call) in self.calls.iter().take(MOST_NAMED).enumerate() {
            write!(f, "{} {:?} ", if offset == 0 { ";" } else { "," }, call.label)?;
            match call.silent_ms.map(|silence| silence.0 / 1000) {
                None => write!(f, "is starting")?,
                Some(seconds @ ..120) => write!(f, "has been silent for {seconds} s")?,
                Some(seconds @ ..7200) => write!(f, "has been silent for {} min", seconds / 60)?,
                Some(seconds) => write!(f, "has been silent for {} h", seconds / 3600)?,
            }
        }
        if self.calls.len() > MOST_NAMED {
            write!(f, ", and {} more calls wrote more lately", self.calls.len() - MOST_NAMED)?;
        }
        Ok(())
    }
}
