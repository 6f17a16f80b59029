//! What limits an answer, as text.

use std::fmt::Display;

use wf_answers::Caveats;

use super::{Page, Tone};

/// Goes before the answer.
pub fn write_warning(page: &mut Page, caveats: &Caveats) {
    if let Some(why) = &caveats.unverified {
        page.spans([(Tone::Warning, "Unverified: "), (Tone::Plain, &format!("{why}. This is its best answer."))]);
        page.gap();
    }
}

/// Goes after the answer.
pub fn write_notes(page: &mut Page, notes: &[impl Display]) {
    if !notes.is_empty() {
        page.gap();
    }
    notes.iter().for_each(|note| page.toned(Tone::Faint, format!("Note: {note}.")));
}
