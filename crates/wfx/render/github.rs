//! Annotations for GitHub Actions: lines of standard output that it shows beside the source.

use std::fmt;
use std::path::Path;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Level {
    Error,
    Warning,
    Notice,
}

/// Displays as one workflow command, without a line end.
#[derive(Clone, Copy, Debug)]
pub struct Annotation<'a> {
    pub level: Level,
    /// From the root of the repository.
    pub file: &'a Path,
    pub line: Option<u32>,
    pub title: &'a str,
    pub message: &'a str,
}

impl fmt::Display for Annotation<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let level = match self.level {
            Level::Error => "error",
            Level::Warning => "warning",
            Level::Notice => "notice",
        };
        let file = self.file.strip_prefix(".").unwrap_or(self.file);
        write!(f, "::{level} file={}", property(&file.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/")))?;
        self.line.map_or(Ok(()), |line| write!(f, ",line={line}"))?;
        write!(f, ",title={}::{}", property(self.title), data(self.message))
    }
}

/// GitHub decodes only these three. The log is a terminal, so other control characters are spelled out.
fn data(text: &str) -> String {
    let encoded = text.replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A");
    encoded.chars().map(|c| if c.is_control() { c.escape_default().to_string() } else { c.into() }).collect()
}

fn property(text: &str) -> String {
    data(text).replace(':', "%3A").replace(',', "%2C")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_cannot_end_a_property_or_start_another_command() {
        let (file, message) = (Path::new("./a,b.js"), "100%\n::stop-commands::x\u{1b}[2J");
        assert_eq!(
            Annotation { level: Level::Error, file, line: Some(3), title: "rule: one", message }.to_string(),
            r"::error file=a%2Cb.js,line=3,title=rule%3A one::100%25%0A::stop-commands::x\u{1b}[2J"
        );
    }
}
