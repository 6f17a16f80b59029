//! Runs an interactive client in a terminal. tmux is the terminal: a server of its own, inside the same isolation.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::thread;
use std::time::{Duration, Instant};

use serde_json::json;

use super::output_of;
use super::stage::Stage;
use crate::case::Gesture;
use crate::error::{Error, Result};
use crate::files;
use crate::mock::MockApi;

const COLUMNS: &str = "110";
const ROWS: &str = "40";
const POLL: Duration = Duration::from_millis(100);
/// Text and an Enter that arrive together are taken for a paste, which is not sent.
const TYPING_PAUSE: Duration = Duration::from_millis(400);

/// Starts `client`, makes the gestures, and leaves once the run has ended. Returns the screens captured and the last.
pub fn run(
    client: &Command,
    gestures: &[Gesture],
    api: &MockApi,
    stage: &Stage,
    limit: Duration,
) -> Result<Vec<String>> {
    skip_first_run_questions(stage)?;
    let terminal = Terminal::open(client, stage, Instant::now() + limit)?;
    let mut screens = Vec::new();
    for gesture in gestures {
        match gesture {
            Gesture::WaitFor(text) => terminal.wait_until(text, |screen| screen.contains(text))?,
            Gesture::WaitForPrompt(text) => {
                terminal.wait_until(text, |_| api.update(|now| now.prompts.iter().any(|it| it.contains(text))))?;
            }
            Gesture::WaitMs(ms) => thread::sleep(Duration::from_millis(*ms)),
            Gesture::Enter(line) => terminal.enter(line)?,
            Gesture::Press(key) => drop(terminal.tmux(&["send-keys", key])?),
            Gesture::Capture => screens.push(terminal.screen()?),
            Gesture::Leave => return terminal.leave(screens),
        }
    }
    let has_ended = |_: &str| {
        let now = api.update(|now| now.clone());
        match &now.task_id {
            Some(task) => stage.record_of(task).is_some(),
            None => now.answer.is_some(),
        }
    };
    terminal.wait_until("the end of the run", has_ended)?;
    api.wait(Duration::from_secs(2), |now| now.task_ended);
    thread::sleep(TYPING_PAUSE);
    terminal.leave(screens)
}

/// Gives the stage's home the answers of a user who has set the client up and trusts the project.
fn skip_first_run_questions(stage: &Stage) -> Result<()> {
    let state = json!({
        "hasCompletedOnboarding": true,
        "theme": "dark",
        "customApiKeyResponses": { "approved": ["mock"], "rejected": [] },
        "projects": { stage.project().to_string_lossy(): { "hasTrustDialogAccepted": true } },
    });
    files::write(&stage.home().join(".claude.json"), state.to_string())
}

struct Terminal {
    socket: PathBuf,
    deadline: Instant,
}

impl Terminal {
    fn open(client: &Command, stage: &Stage, deadline: Instant) -> Result<Self> {
        let terminal = Self { socket: stage.root().join("terminal"), deadline };
        let mut tmux = terminal.command();
        tmux.args(["new-session", "-d", "-x", COLUMNS, "-y", ROWS, "-c"]).arg(stage.project());
        tmux.args(["env", "-i", "TERM=xterm-256color", "LANG=C.UTF-8"]);
        for (name, value) in client.get_envs() {
            tmux.arg(OsString::from_iter([name, "=".as_ref(), value.unwrap_or_default()]));
        }
        output_of(tmux.arg(client.get_program()).args(client.get_args()))?;
        Ok(terminal)
    }

    fn command(&self) -> Command {
        let mut tmux = Command::new("tmux");
        tmux.env_remove("TMUX").arg("-u").arg("-S").arg(&self.socket).arg("-f").arg(Path::new("/dev/null"));
        tmux
    }

    fn tmux(&self, words: &[&str]) -> Result<String> {
        output_of(self.command().args(words))
    }

    fn screen(&self) -> Result<String> {
        Ok(self.tmux(&["capture-pane", "-p"])?.trim_end().to_owned())
    }

    fn enter(&self, line: &str) -> Result<()> {
        self.tmux(&["send-keys", "-l", "--", line])?;
        thread::sleep(TYPING_PAUSE);
        self.tmux(&["send-keys", "Enter"]).map(drop)
    }

    fn wait_until(&self, what: &str, condition: impl Fn(&str) -> bool) -> Result<()> {
        loop {
            let screen = self.screen()?;
            if condition(&screen) {
                return Ok(());
            }
            if Instant::now() > self.deadline {
                return Err(Error::Case(format!("waited in vain for {what:?}. The screen:\n{screen}")));
            }
            thread::sleep(POLL);
        }
    }

    /// Asks the client to exit, so that it writes out what it holds. One that stays goes down with its terminal.
    fn leave(self, mut screens: Vec<String>) -> Result<Vec<String>> {
        screens.push(self.screen()?);
        self.enter("/exit")?;
        let patience = Instant::now() + Duration::from_secs(5);
        while self.screen().is_ok() && Instant::now() < patience {
            thread::sleep(POLL);
        }
        Ok(screens)
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        // It fails if the server has already gone with its client.
        self.tmux(&["kill-server"]).ok();
    }
}
