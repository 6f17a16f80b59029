//! Tables that stay readable in a narrow terminal: no id, figure or word in them is ever broken.

use comfy_table::{CellAlignment, ColumnConstraint, Table, Width, presets};
use unicode_width::UnicodeWidthStr;

use super::{Page, Tone, escaped};

const GUTTER: u16 = 2;

impl Page {
    /// A heading that starts with `>` marks a column that is aligned right. Cells wrap between words, and if that is
    /// not enough, each row becomes a list.
    pub fn table<R: IntoIterator<Item: AsRef<str>>>(&mut self, headings: &[&str], rows: impl IntoIterator<Item = R>) {
        let cells = |row: R| row.into_iter().map(|cell| escaped(cell.as_ref()).into_owned()).collect();
        let rows: Vec<Vec<String>> = rows.into_iter().map(cells).collect();
        let lines = in_columns(headings, &rows, self.width());
        if lines.iter().any(|line| line.width() > self.width()) {
            return self.lists(headings, &rows);
        }
        for (offset, line) in lines.iter().enumerate() {
            self.verbatim([(if offset == 0 { Tone::Faint } else { Tone::Plain }, &**line)]);
        }
    }

    fn lists(&mut self, headings: &[&str], rows: &[Vec<String>]) {
        for row in rows {
            self.gap();
            for (offset, (heading, cell)) in headings.iter().zip(row).filter(|(_, cell)| !cell.is_empty()).enumerate() {
                let (indent, tone) = if offset == 0 { ("  ", Tone::Strong) } else { ("    ", Tone::Plain) };
                let colon = if heading.is_empty() { "" } else { ": " };
                self.spans([(Tone::Faint, &*format!("{indent}{}{colon}", name(heading))), (tone, cell)]);
            }
        }
    }
}

fn name(heading: &str) -> &str {
    heading.trim_start_matches('>')
}

fn in_columns(headings: &[&str], rows: &[Vec<String>], width: usize) -> Vec<String> {
    let mut table = Table::new();
    table.load_style(presets::NOTHING).set_header(headings.iter().copied().map(name)).add_rows(rows);
    let widths = column_widths(headings, rows, &table.column_max_content_widths(), width);
    for ((column, heading), width) in table.column_iter_mut().zip(headings).zip(widths) {
        column
            .set_padding((GUTTER, 0))
            .set_constraint(ColumnConstraint::Absolute(Width::Fixed(width.saturating_add(GUTTER))));
        column.set_cell_alignment(if heading.starts_with('>') { CellAlignment::Right } else { CellAlignment::Left });
    }
    table.lines().map(|line| line.trim_end().to_owned()).collect()
}

/// Takes room from the columns that can best spare it, until the table fits or each is as narrow as its heading or its
/// longest word.
fn column_widths(headings: &[&str], rows: &[Vec<String>], whole: &[u16], width: usize) -> Vec<u16> {
    let narrowest = |(column, heading): (usize, &&str)| {
        let words = rows.iter().filter_map(|row| row.get(column)).flat_map(|cell| cell.split(' '));
        words.chain([name(heading)]).map(str::width).max().unwrap_or(0)
    };
    let (narrowest, mut widths): (Vec<_>, _) = (headings.iter().enumerate().map(narrowest).collect(), whole.to_vec());
    let spare = |widths: &[u16], column: usize| usize::from(widths[column]).saturating_sub(narrowest[column]);
    while widths.iter().map(|it| usize::from(it.saturating_add(GUTTER))).sum::<usize>() > width
        && let Some(column) = (0..widths.len()).max_by_key(|column| spare(&widths, *column))
        && spare(&widths, column) > 0
    {
        widths[column] -= 1;
    }
    widths
}
