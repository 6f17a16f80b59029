//! Runs a case through a released client against the mock API, and keeps what the client wrote.

mod client;
mod editing;
mod isolation;
mod observe;
mod session;
mod stage;
mod terminal;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;
use std::{env, fs};

pub(crate) use self::session::Session;
use crate::error::{At, Error, Result};
use crate::{Case, Observed, Release, Rule, Step, files};

const REPEATS: usize = 8;
/// The mock can answer before the client has handed out its cached results, as no model does. Some repeats wait.
const SLOW_REPLY_MS: u64 = 600;

/// Each client gets an empty home, a dummy key and a network that holds only loopback, so recording spends nothing.
#[derive(Debug, Clone)]
pub struct Recorder {
    /// Where clients are kept once npm has fetched them.
    pub clients: PathBuf,
    /// Keep the transcript rows that hold only the client's boilerplate.
    pub keep_all: bool,
    /// How long one launch may take before its client is killed.
    pub time_limit: Duration,
    /// What `$WFX` stands for in `before` commands and hooks.
    pub wfx: Option<PathBuf>,
}

impl Default for Recorder {
    fn default() -> Self {
        let clients = env::home_dir().unwrap_or_else(env::temp_dir).join(".cache/wfx-clients");
        Self { clients, keep_all: false, time_limit: Duration::from_secs(60), wfx: None }
    }
}

impl Recorder {
    /// Records `case` into `<out>/<name>/<release>/step<N>/`, in place of what was there.
    pub fn record(&self, name: &str, case: &Case, release: Release, out: &Path) -> Result<Vec<Step>> {
        let recording = out.join(name).join(release.to_string());
        if recording.exists() {
            fs::remove_dir_all(&recording).at(&recording)?;
        }
        case.write(&recording.join("case.toml"))?;
        self.isolated(case, release, |session| {
            (1..=case.launches.len()).try_for_each(|number| {
                let observed = session.launch(number)?;
                session.save(&observed, &recording.join(format!("step{number}")))
            })
        })?;
        Step::read_all(&recording)
    }

    /// Makes the step's resume several times more, from the same files, and keeps what the client did beside the step.
    pub(crate) fn add_repeats(&self, step: &Step) -> Result<()> {
        let file = step.repeats_file();
        if file.exists() {
            return Ok(());
        }
        let repeats = (0..REPEATS).map(|round| self.repeat(step, round % 4 == 3)).collect::<Result<Vec<_>>>()?;
        files::write(&file, serde_json::to_string_pretty(&repeats).at(&file)?)
    }

    fn repeat(&self, step: &Step, slowly: bool) -> Result<Observed> {
        let mut case = step.case()?;
        if slowly {
            case.rules.push(Rule::default());
            let rules = case.launches[step.observed.step - 1].rules.iter_mut().chain(&mut case.rules);
            rules.for_each(|rule| rule.delay_ms += SLOW_REPLY_MS);
        }
        self.isolated(&case, step.release, |session| {
            session.restore(&step.previous()?)?;
            session.launch(step.observed.step)
        })
    }

    pub(crate) fn isolated<T: Send>(
        &self,
        case: &Case,
        release: Release,
        work: impl FnOnce(&mut Session) -> Result<T> + Send,
    ) -> Result<T> {
        for launch in &case.launches {
            client::fetch(&self.clients, launch.client.unwrap_or(release))?;
        }
        isolation::with_loopback_only(|| work(&mut Session::new(self, case, release)?))
    }
}

/// Runs a command that must succeed, and returns what it printed.
fn output_of(command: &mut Command) -> Result<String> {
    let name = command
        .get_args()
        .fold(command.get_program().display().to_string(), |name, word| format!("{name} {}", word.display()));
    let cause = match command.output() {
        Ok(output) if output.status.success() => return Ok(String::from_utf8_lossy(&output.stdout).into_owned()),
        Ok(output) => format!("{}: {}", output.status, String::from_utf8_lossy(&output.stderr).trim()),
        Err(error) => error.to_string(),
    };
    Err(Error::Command { command: name, cause })
}
