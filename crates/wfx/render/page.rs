//! Text on its way to a terminal. Everything written here is escaped, so a prompt or a label cannot act as a command.

use std::borrow::Cow;
use std::fmt::Write;

use anstyle::{AnsiColor, Style};
use comfy_table::{CellAlignment, ContentArrangement, Table, presets};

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

#[derive(Default)]
pub struct Page(String);

impl Page {
    pub fn line(&mut self, text: impl AsRef<str>) {
        self.toned(Tone::Plain, text);
    }

    pub fn toned(&mut self, tone: Tone, text: impl AsRef<str>) {
        self.spans([(tone, text.as_ref())]);
    }

    /// One line in several tones.
    pub fn spans<'a>(&mut self, spans: impl IntoIterator<Item = (Tone, &'a str)>) {
        for (tone, text) in spans {
            let style = tone.style();
            write!(self.0, "{style}{}{style:#}", escaped(text)).expect("a string takes any text");
        }
        self.0.push('\n');
    }

    /// One empty line, unless the page is empty or ends in one.
    pub fn gap(&mut self) {
        if !self.0.is_empty() && !self.0.ends_with("\n\n") {
            self.0.push('\n');
        }
    }

    /// Text that keeps its own lines, each indented.
    pub fn quote(&mut self, text: &str) {
        text.lines().for_each(|line| self.line(format!("  {}", line.replace('\t', "    ")).trim_end()));
    }

    /// A heading that starts with `>` marks a column that is aligned right. Cells wrap to fit a narrow terminal.
    pub fn table<R: IntoIterator<Item: AsRef<str>>>(&mut self, headings: &[&str], rows: impl IntoIterator<Item = R>) {
        let mut table = Table::new();
        table.load_style(presets::NOTHING).set_content_arrangement(ContentArrangement::Dynamic);
        table.set_header(headings.iter().map(|heading| heading.trim_start_matches('>')));
        table.add_rows(
            rows.into_iter()
                .map(|row| row.into_iter().map(|cell| escaped(cell.as_ref()).into_owned()).collect::<Vec<_>>()),
        );
        for (column, heading) in table.column_iter_mut().zip(headings) {
            column.set_padding((2, 0));
            column.set_cell_alignment(if heading.starts_with('>') {
                CellAlignment::Right
            } else {
                CellAlignment::Left
            });
        }
        for (offset, line) in table.lines().enumerate() {
            self.toned(if offset == 0 { Tone::Faint } else { Tone::Plain }, line.trim_end());
        }
    }

    /// Each line's spans again, for a medium that has its own way to show tones.
    pub fn toned_lines(&self) -> impl Iterator<Item = Vec<(Tone, &str)>> {
        // Text holds no escape character, so each one here begins a style. Longer styles are tried first.
        let styles =
            [Tone::Good, Tone::Warning, Tone::Bad, Tone::Strong, Tone::Faint].map(|it| (it, it.style().to_string()));
        let reset = anstyle::Reset.to_string();
        self.0.lines().map(move |line| {
            let spans = line.split(&reset).flat_map(|piece| {
                let (plain, styled) = piece.split_at(piece.find('\u{1b}').unwrap_or(piece.len()));
                let styled = styles.iter().find_map(|(tone, style)| Some((*tone, styled.strip_prefix(style)?)));
                [(Tone::Plain, plain)].into_iter().chain(styled)
            });
            spans.filter(|(_, text)| !text.is_empty()).collect()
        })
    }

    pub fn as_bytes(&self) -> &[u8] {
        self.0.as_bytes()
    }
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
