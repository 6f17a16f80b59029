//! The first rows of a transcript: the prompt, and who ran it when.

use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use memchr::memmem::Finder;

use super::row::Row;
use crate::files::jsonl;
use crate::{ClientVersion, Result, Rules};

const FRAME: &str = "[Workflow harness";
const TASK_FRAME: &str = "[Workflow harness — computed task]";

/// What the first rows tell.
#[derive(Clone, Debug, Default)]
pub struct Opening {
    /// Newer clients lose line ends when they write it: it is exact only if it reproduces the call's key.
    pub prompt: Option<String>,
    /// When the agent got its prompt.
    pub started_at: Option<Timestamp>,
    /// The release that started it.
    pub client: Option<ClientVersion>,
    /// Its working directory.
    pub cwd: Option<String>,
}

impl Opening {
    /// Transcripts are evidence, so a row that cannot be read is only missing.
    pub fn read(path: &Path) -> Result<Self> {
        let (mut opening, needle) = (Self::default(), [Finder::new("\"user\"")]);
        jsonl::scan(path, |block| {
            let lines = block.lines_with(&needle).into_iter();
            lines.filter_map(|line| Row::of_kind("user", line.bytes).ok()?).try_for_each(|row| opening.take(row))
        })?;
        Ok(opening)
    }

    /// For a transcript in several files. Only the part that was written first begins with the prompt.
    pub fn read_parts(parts: &[PathBuf]) -> Option<Self> {
        let openings = parts.iter().filter_map(|path| Self::read(path).ok());
        openings.min_by_key(|opening| opening.started_at.unwrap_or(Timestamp::MAX))
    }

    fn take(&mut self, row: Row<'_>) -> ControlFlow<()> {
        self.started_at = self.started_at.or(row.time());
        self.client = row.version.and_then(|version| version.0.parse().ok());
        let may_be_framed = self.client.is_none_or(|client| Rules::of(client).prompts_framed);
        self.prompt = if may_be_framed { row.message.text().and_then(unframed) } else { row.message.text() };
        self.cwd = row.cwd.map(|cwd| cwd.0.into_owned());
        if self.prompt.is_some() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    }
}

/// `None` for a framed row that is not the task.
fn unframed(text: String) -> Option<String> {
    if !text.starts_with(FRAME) {
        return Some(text);
    }
    let lines = text.strip_prefix(TASK_FRAME)?.split_once("follows:\n")?.1.split('\n');
    // Every line of the prompt is indented, even an empty one. The client may add a notice of its own after them.
    Some(lines.map_while(|line| line.strip_prefix("  ")).collect::<Vec<_>>().join("\n"))
}

#[test]
fn a_notice_after_the_prompt_is_not_part_of_it() {
    let framed = format!("{TASK_FRAME} The text follows:\n  One.\n  \n    Two.\n\n<notice/>\n  More.");
    assert_eq!(unframed(framed).as_deref(), Some("One.\n\n  Two."));
}
