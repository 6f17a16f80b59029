//! A workflow script: its text, its `meta`, and whether a client would launch it.

mod calls;
mod edits;
mod inspect;
mod lines;
mod meta;
mod quotes;
mod rewrite;
#[cfg(test)]
mod tests;

use std::fmt;
use std::io::Read;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, OnceLock};
use std::thread;
use std::time::Duration;

use cpu_time::ProcessTime;
use oxc_allocator::Allocator;
use oxc_ast::ast::Program;
use oxc_parser::{ParseOptions, Parser};
use oxc_span::{SourceType, Span};

pub use lines::Lines;
pub use meta::Meta;
pub(crate) use quotes::{Operation, Quotes, Spot};
pub(crate) use rewrite::HOOKS;

use crate::{Error, Result, Rules};

/// The client refuses a longer script.
pub const MAX_SCRIPT_BYTES: usize = 524_288;
pub(crate) const TOO_SLOW_TO_PARSE: &str = "source that nests so deep that it takes seconds to parse";

/// Cheap to clone, and parsed at most once.
#[derive(Clone)]
pub struct Script {
    path: Option<Arc<Path>>,
    source: Arc<Source>,
}

struct Source {
    text: String,
    parsed: OnceLock<Result<Parsed, Refusal>>,
    quotes: OnceLock<Quotes>,
}

pub(crate) struct Parsed {
    meta: Meta,
    pub body: rewrite::Body,
    uses: inspect::Uses,
}

/// Why the client would not launch a script.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{reason}")]
pub struct Refusal {
    /// In the client's words, where they are known.
    pub reason: String,
    /// Bytes of the script's text.
    pub span: Option<Range<usize>>,
}

impl Refusal {
    fn at(span: Span, reason: impl Into<String>) -> Self {
        Self { reason: reason.into(), span: Some(span.start as usize..span.end as usize) }
    }
}

impl Script {
    /// A script that is in no file.
    pub fn new(text: impl Into<String>) -> Self {
        Self {
            path: None,
            source: Arc::new(Source { text: text.into(), parsed: OnceLock::new(), quotes: OnceLock::new() }),
        }
    }

    /// Reads the file as the client does: as UTF-8, with any byte order mark kept, since the input hash covers it.
    pub fn read(path: &Path) -> Result<Self> {
        // One byte too many is enough to refuse it.
        let (mut bytes, most) = (Vec::new(), MAX_SCRIPT_BYTES as u64 + 1);
        crate::files::open(path)
            .and_then(|file| file.take(most).read_to_end(&mut bytes))
            .map_err(Error::reading(path))?;
        Ok(Self::new(String::from_utf8_lossy(&bytes)).at(path))
    }

    /// The same script, known by this path.
    pub fn at(self, path: impl Into<PathBuf>) -> Self {
        Self { path: Some(path.into().into()), ..self }
    }

    /// Its source.
    pub fn text(&self) -> &str {
        &self.source.text
    }

    /// Its file, if it has one.
    pub fn path(&self) -> Option<&Path> {
        self.path.as_deref()
    }

    /// The last part of its path, which may have been recorded on another system.
    pub fn file_name(&self) -> &str {
        self.path().and_then(Path::to_str).map_or("script", crate::files::file_name)
    }

    /// `None` if the client would refuse it on any release.
    pub fn meta(&self) -> Option<&Meta> {
        self.parsed().ok().map(|parsed| &parsed.meta)
    }

    /// The line, from 1, that holds this byte.
    pub fn line_of(&self, offset: usize) -> u32 {
        let before = &self.text().as_bytes()[..offset.min(self.text().len())];
        memchr::memchr_iter(b'\n', before).count() as u32 + 1
    }

    /// Why the client would not launch it, however it is sent.
    pub fn refusal(&self, rules: &Rules) -> Option<Refusal> {
        if self.is_too_slow_to_parse() {
            return None;
        }
        self.launchable(rules).err()
    }

    /// Why the client would not launch it if it is sent as text, though it would from a file.
    pub fn inline_refusal(&self, rules: &Rules) -> Option<Refusal> {
        self.parsed().ok()?.uses.inline_refusal(self.text(), rules)
    }

    /// Has `read` look at the script's syntax tree. `None` if it does not parse.
    pub fn with_program<T>(&self, read: impl FnOnce(&Program<'_>) -> T) -> Option<T> {
        if self.is_too_slow_to_parse() {
            return None;
        }
        with_program(self.text(), read).ok()
    }

    /// wfx gave up on parsing it, which says nothing of what the client would do.
    pub(crate) fn is_too_slow_to_parse(&self) -> bool {
        self.parsed().is_err_and(|refusal| refusal.reason == TOO_SLOW_TO_PARSE)
    }

    pub(crate) fn launchable(&self, rules: &Rules) -> Result<&Parsed, Refusal> {
        let parsed = self.parsed().map_err(Refusal::clone)?;
        parsed.uses.refusal(rules).map_or(Ok(parsed), Err)
    }

    /// The byte of the text behind a place in the code that the sandbox runs.
    pub(crate) fn byte_behind(&self, line: u32, column: usize) -> Option<u32> {
        self.parsed().ok()?.body.byte_behind(line, column)
    }

    pub(crate) fn quotes(&self) -> &Quotes {
        self.source.quotes.get_or_init(|| self.with_program(Quotes::of).unwrap_or_default())
    }

    fn parsed(&self) -> Result<&Parsed, &Refusal> {
        self.source.parsed.get_or_init(|| parse_or_give_up(self.text())).as_ref()
    }
}

/// Parses `text` as the client does, and has `read` look at it on a stack that is deep enough for any visitor.
pub fn with_program<T>(text: &str, read: impl FnOnce(&Program<'_>) -> T) -> Result<T, Refusal> {
    // Every byte of a script can open one more level. Only the part of the stack that is used costs memory.
    const PER_BYTE: usize = if cfg!(debug_assertions) { 8 << 10 } else { 2 << 10 };
    let stack = (256 << 10) + text.len().min(MAX_SCRIPT_BYTES) * PER_BYTE;
    stacker::maybe_grow(stack, stack, || {
        let allocator = Allocator::default();
        let options = ParseOptions { allow_return_outside_function: true, ..ParseOptions::default() };
        let tree = Parser::new(&allocator, text, SourceType::mjs()).with_options(options).parse();
        let Some(error) = tree.diagnostics.errors().next() else { return Ok(read(&tree.program)) };
        let span = error.labels.first().map(|label| label.offset() as usize..(label.offset() + label.len()) as usize);
        Err(Refusal { reason: format!("Script parse error: {}", error.message), span })
    })
}

/// Some kinds of deep nesting take the parser quadratic time, and it cannot be interrupted. So a long text is parsed on
/// a thread that can be left to finish by itself.
fn parse_or_give_up(text: &str) -> Result<Parsed, Refusal> {
    const ALWAYS_QUICK_BYTES: usize = 8 << 10;
    const PATIENCE: Duration = Duration::from_secs(3);
    if text.len() <= ALWAYS_QUICK_BYTES {
        return parse(text);
    }
    let (send, parsed) = mpsc::channel();
    let (started, copy) = (ProcessTime::now(), text.to_owned());
    // If no thread can be had, the channel closes.
    _ = thread::Builder::new().spawn(move || _ = send.send(parse(&copy)));
    while started.elapsed() < PATIENCE {
        match parsed.recv_timeout(PATIENCE / 10) {
            Ok(parsed) => return parsed,
            Err(RecvTimeoutError::Disconnected) => return parse(text),
            Err(RecvTimeoutError::Timeout) => {}
        }
    }
    Err(Refusal { reason: TOO_SLOW_TO_PARSE.into(), span: None })
}

fn parse(text: &str) -> Result<Parsed, Refusal> {
    if text.len() > MAX_SCRIPT_BYTES {
        let reason = format!("the script has more than {MAX_SCRIPT_BYTES} bytes");
        return Err(Refusal { reason, span: None });
    }
    if text.starts_with("\u{FFFD}\u{FFFD}") && text.contains('\0') {
        return Err(Refusal {
            reason: "the script is saved as UTF-16; the client reads only UTF-8".into(),
            span: None,
        });
    }
    with_program(text, |program| {
        let (meta, meta_span) = meta::read(program)?;
        Ok(Parsed { meta, body: rewrite::Body::of(program, meta_span), uses: inspect::Uses::of(program) })
    })?
}

impl PartialEq for Script {
    fn eq(&self, other: &Self) -> bool {
        self.text() == other.text()
    }
}

impl fmt::Debug for Script {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Script").field("path", &self.path).finish_non_exhaustive()
    }
}
