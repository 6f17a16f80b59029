//! Whether a run is still going. Its own files look the same as after a crash, so the client's process decides.

use std::time::Duration;

use jiff::Timestamp;

use super::Run;
use crate::files::clients::ClientProcess;
use crate::files::record::Status;

/// How long a run may be silent and still be taken for the work of a client that names another session.
const SILENCE: Duration = Duration::from_secs(600);

impl Run {
    /// The id of the process that is running the last launch.
    pub fn running_in(&self, now: Timestamp) -> Option<u32> {
        let launch = self.last_launch();
        let session = self.location.session().filter(|_| launch.status == Status::Unfinished)?;
        let mut clients = ClientProcess::all(&self.places.config_dir);
        // A client that took the session up after a crash did not take up its runs.
        clients.retain(|client| client.started_at.zip(launch.started_at).is_none_or(|(client, run)| client <= run));
        let (own, others): (Vec<_>, Vec<_>) =
            clients.into_iter().partition(|client| client.session_id.as_ref() == Some(&session));
        // After `/clear`, a client's file may still name the session before.
        let may_be_misnamed = own.is_empty() && self.location.last_active() > now - SILENCE;
        let in_project = others.iter().filter(|client| may_be_misnamed && client.cwd == self.places.recorded_cwd);
        own.iter().chain(in_project).find(|client| client.is_alive()).map(|client| client.pid)
    }
}
