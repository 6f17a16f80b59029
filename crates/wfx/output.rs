//! Writing to standard output and standard error.

use std::io::{self, IsTerminal, Write};

use serde::Serialize;
use terminal_size::{Height, Width, terminal_size_of};

use crate::error::{CommandError, Result};
use crate::render::{Page, escaped_json};

/// Goes up when a JSON field is removed or changes its meaning.
const SCHEMA_VERSION: u32 = 1;

pub fn print_page(write: impl FnOnce(&mut Page)) -> Result<()> {
    let page = page_for(terminal_size_of(io::stdout()), write);
    unless_pipe_closed(anstream::stdout().lock().write_all(page.as_bytes()))
}

/// To standard error.
pub fn warn(write: impl FnOnce(&mut Page)) {
    // There is nowhere left to report a failure to report.
    let _ = anstream::stderr().write_all(page_for(terminal_size_of(io::stderr()), write).as_bytes());
}

fn page_for(terminal: Option<(Width, Height)>, write: impl FnOnce(&mut Page)) -> Page {
    let mut page = Page::new(terminal.map(|(Width(columns), _)| columns.into()));
    write(&mut page);
    page
}

/// `answer` must serialize as an object.
pub fn print_json(answer: &impl Serialize) -> Result<()> {
    #[derive(Serialize)]
    struct Versioned<T> {
        schema_version: u32,
        #[serde(flatten)]
        answer: T,
    }

    print_json_text(serde_json::to_string_pretty(&Versioned { schema_version: SCHEMA_VERSION, answer })?)
}

/// With a line end. A terminal gets escapes in place of characters that would act on it.
pub fn print_json_text(json: String) -> Result<()> {
    let json = if io::stdout().is_terminal() { escaped_json(&json) } else { json };
    print_exactly((json + "\n").as_bytes())
}

/// For output that is data: nothing is escaped or styled.
pub fn print_exactly(bytes: &[u8]) -> Result<()> {
    let mut stdout = io::stdout().lock();
    unless_pipe_closed(stdout.write_all(bytes).and_then(|()| stdout.flush()))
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
