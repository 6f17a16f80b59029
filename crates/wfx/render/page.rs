//! Text on its way to a terminal. Everything written here is escaped, so a prompt or a label cannot act as a command.

use std::borrow::Cow;

use anstyle::{AnsiColor, Style};
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Tone {
    Plain,
    Strong,
    Faint,
    Good,
    Warning,
    Bad,
}

impl Tone {
    fn style(self) -> Style {
        match self {
            Self::Plain => Style::new(),
            Self::Strong => Style::new().bold(),
            Self::Faint => Style::new().dimmed(),
            Self::Good => AnsiColor::Green.on_default().bold(),
            Self::Warning => AnsiColor::Yellow.on_default().bold(),
            Self::Bad => AnsiColor::Red.on_default().bold(),
        }
    }
}

/// The default page is for a pipe or a file, and has no edge.
#[derive(Default)]
pub struct Page {
    text: String,
    /// In columns.
    width: Option<usize>,
}

impl Page {
    pub fn new(width: Option<usize>) -> Self {
        Self { text: String::new(), width }
    }

    pub fn width(&self) -> usize {
        self.width.unwrap_or(usize::MAX)
    }

    pub fn line(&mut self, text: impl AsRef<str>) {
        self.toned(Tone::Plain, text);
    }

    pub fn toned(&mut self, tone: Tone, text: impl AsRef<str>) {
        self.spans([(tone, text.as_ref())]);
    }

    /// Prose in several tones. At the edge it breaks between words, but not within `code`, which may be copied.
    pub fn spans<'a>(&mut self, spans: impl IntoIterator<Item = (Tone, &'a str)>) {
        let Some(width) = self.width else { return self.verbatim(spans) };
        let mut spans = spans.into_iter().peekable();
        let indent = spans.peek().map_or(0, |(_, text)| text.len() - text.trim_start_matches(' ').len());
        let hanging = if indent > 0 { indent + 2 } else { 0 };
        let (line, mut is_code, mut column) = (styled(spans), false, 0);
        let words = line.split(|c| {
            is_code ^= c == '`';
            c == ' ' && !is_code
        });
        for (offset, word) in words.enumerate() {
            let length = unstyled(word).width();
            if column > hanging && length > 0 && column + 1 + length > width {
                self.text.truncate(self.text.trim_end_matches(' ').len());
                self.text += &format!("\n{:hanging$}", "");
                column = hanging;
            } else if offset > 0 {
                self.text.push(' ');
                column += 1;
            }
            self.text += word;
            column += length;
        }
        self.text.push('\n');
    }

    /// A line that is never broken, so that it can be copied.
    pub fn verbatim<'a>(&mut self, spans: impl IntoIterator<Item = (Tone, &'a str)>) {
        self.text += &styled(spans);
        self.text.push('\n');
    }

    pub fn command(&mut self, command: &str) {
        self.verbatim([(Tone::Strong, &*format!("  {command}"))]);
    }

    /// A line whose columns must stay under those of the line above, so it is cut short at the edge.
    pub fn clipped<const N: usize>(&mut self, spans: [(Tone, &str); N]) {
        if spans.iter().map(|(_, text)| text.width()).sum::<usize>() <= self.width() {
            return self.verbatim(spans);
        }
        let (width, mut column) = (self.width(), 0);
        let mut is_past_the_edge = |c: char| {
            column += c.width().unwrap_or(0);
            column >= width
        };
        let kept = spans.map(|(tone, text)| (tone, &text[..text.find(&mut is_past_the_edge).unwrap_or(text.len())]));
        self.verbatim(kept.into_iter().chain([(Tone::Plain, "…")]));
    }

    /// One empty line, unless the page is empty or ends in one.
    pub fn gap(&mut self) {
        if !self.text.is_empty() && !self.text.ends_with("\n\n") {
            self.text.push('\n');
        }
    }

    /// Text that keeps its own lines, each indented.
    pub fn quote(&mut self, text: &str) {
        for line in text.lines() {
            self.verbatim([(Tone::Plain, format!("  {}", line.replace('\t', "    ")).trim_end())]);
        }
    }

    /// Each line's spans again, for a medium that has its own way to show tones.
    pub fn toned_lines(&self) -> impl Iterator<Item = Vec<(Tone, &str)>> {
        // Text holds no escape character, so each one here begins a style. Longer styles are tried first.
        let styles =
            [Tone::Good, Tone::Warning, Tone::Bad, Tone::Strong, Tone::Faint].map(|it| (it, it.style().to_string()));
        let reset = anstyle::Reset.to_string();
        self.text.lines().map(move |line| {
            let spans = line.split(&reset).flat_map(|piece| {
                let (plain, styled) = piece.split_at(piece.find('\u{1b}').unwrap_or(piece.len()));
                let styled = styles.iter().find_map(|(tone, style)| Some((*tone, styled.strip_prefix(style)?)));
                [(Tone::Plain, plain)].into_iter().chain(styled)
            });
            spans.filter(|(_, text)| !text.is_empty()).collect()
        })
    }

    pub fn as_bytes(&self) -> &[u8] {
        self.text.as_bytes()
    }

    /// What `write` puts on a page, without tones or a last line end.
    pub fn plain_text(write: impl FnOnce(&mut Self)) -> String {
        let mut page = Self::default();
        write(&mut page);
        unstyled(page.text.trim_end())
    }
}

fn styled<'a>(spans: impl IntoIterator<Item = (Tone, &'a str)>) -> String {
    spans.into_iter().map(|(tone, text)| format!("{0}{1}{0:#}", tone.style(), escaped(text))).collect()
}

fn unstyled(text: &str) -> String {
    anstream::adapter::strip_str(text).to_string()
}

/// Control characters, and those that reorder or break a line.
pub fn acts(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}'..='\u{202E}' | '\u{2066}'..='\u{2069}')
}

pub fn escaped(text: &str) -> Cow<'_, str> {
    if !text.contains(acts) {
        return text.into();
    }
    text.chars()
        .map(|c| if acts(c) { c.escape_default().to_string() } else { c.to_string() })
        .collect::<String>()
        .into()
}

/// The same for JSON, which stays valid and keeps its value.
pub fn escaped_json(json: &str) -> String {
    let is_safe = |c: char| c.is_ascii_whitespace() || !acts(c);
    json.chars().map(|c| if is_safe(c) { c.to_string() } else { format!("\\u{:04x}", u32::from(c)) }).collect()
}
