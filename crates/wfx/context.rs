//! What every command is given: where runs are, and how to print.

use std::env;
use std::io::{self, IsTerminal, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use serde::Serialize;
use wf_core::files::Store;
use wf_core::simulation::{Slots, default_slots};

use crate::error::{CommandError, Result};
use crate::render::Page;
use crate::render::simulation::{MOST_SLOTS, SLOTS_VARIABLE};

/// Goes up when a JSON field is removed or changes its meaning.
const SCHEMA_VERSION: u32 = 1;

pub struct Context {
    pub store: Store,
    pub json: bool,
}

/// How a command that gave an answer ends, in the order of the exit statuses.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    NothingFound,
    Finding,
    /// Some of its work met trouble, which its answer reports.
    Trouble,
}

impl Verdict {
    pub fn finding_if(found: bool) -> Self {
        if found { Self::Finding } else { Self::NothingFound }
    }
}

impl From<Verdict> for ExitCode {
    fn from(verdict: Verdict) -> Self {
        Self::from(verdict as u8)
    }
}

impl Context {
    pub fn from_environment(json: bool) -> Result<Self> {
        let cwd = env::current_dir()
            .map_err(|error| CommandError::new(format!("cannot find the current directory: {error}")))?;
        let named = env::var_os("CLAUDE_CONFIG_DIR").filter(|dir| !dir.is_empty()).map(PathBuf::from);
        let config_dir = named.unwrap_or_else(|| env::home_dir().unwrap_or_default().join(".claude"));
        Ok(Self { store: Store { config_dir, cwd }, json })
    }

    /// How many agents a client would run at once if it were started here.
    pub fn usual_slots(&self) -> Slots {
        let set = env::var(SLOTS_VARIABLE).ok().and_then(|text| text.parse().ok()).filter(|set| *set <= MOST_SLOTS);
        set.unwrap_or_else(|| default_slots(std::thread::available_parallelism().map_or(1, Slots::get)))
    }

    /// Prints the answer in the form that was asked for; the other is never built.
    pub fn print<T: Serialize>(&self, json: impl FnOnce() -> T, text: impl FnOnce(&mut Page)) -> Result<()> {
        if self.json {
            return print_json(&json());
        }
        let mut page = Page::default();
        text(&mut page);
        unless_pipe_closed(anstream::stdout().lock().write_all(page.as_bytes()))
    }
}

/// `answer` must serialize as an object.
pub fn print_json(answer: &impl Serialize) -> Result<()> {
    #[derive(Serialize)]
    struct Versioned<T> {
        schema_version: u32,
        #[serde(flatten)]
        answer: T,
    }

    let mut json = serde_json::to_vec_pretty(&Versioned { schema_version: SCHEMA_VERSION, answer })?;
    json.push(b'\n');
    print_exactly(&json)
}

/// For output that is data: nothing is escaped or styled.
pub fn print_exactly(bytes: &[u8]) -> Result<()> {
    let mut stdout = io::stdout().lock();
    unless_pipe_closed(stdout.write_all(bytes).and_then(|()| stdout.flush()))
}

/// For JSON that is data, on a line of its own. A terminal gets escapes in place of characters that would act on it.
pub fn print_json_text(text: &str) -> Result<()> {
    let is_terminal = io::stdout().is_terminal();
    let is_safe = |c: char| !is_terminal || c.is_ascii_whitespace() || !crate::render::acts(c);
    let mut line = String::with_capacity(text.len() + 1);
    for c in text.chars() {
        if is_safe(c) { line.push(c) } else { line += &format!("\\u{:04x}", u32::from(c)) }
    }
    print_exactly(format!("{line}\n").as_bytes())
}

/// A reader that has seen enough, such as `head`, is not trouble.
fn unless_pipe_closed(written: io::Result<()>) -> Result<()> {
    match written {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(CommandError::new(format!("cannot write the answer: {error}")))
        }
        _ => Ok(()),
    }
}
