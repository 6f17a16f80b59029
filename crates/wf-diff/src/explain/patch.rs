//! Putting old text back into a script: from its earlier version, or from a guess.

use std::ops::Range;

use similar::DiffOp;
use wf_core::Script;
use wf_core::trace::Site;

use super::ScriptEdit;
use crate::align::lines::line_edits;
use crate::text::{TextChange, first_chars, last_chars};

/// How many places in a script are tried for an edit of which only the effect is known.
const MOST_GUESSES: usize = 6;

/// Puts old text back into one of the new side's scripts.
#[derive(Clone, Debug)]
pub(crate) struct Patch {
    pub script: usize,
    pub span: Range<usize>,
    pub was: String,
}

impl Patch {
    /// As whole lines.
    pub fn edit(&self, script: &Script) -> ScriptEdit {
        let (text, Range { start, end }) = (script.text(), self.span.clone());
        let from = text[..start].rfind('\n').map_or(0, |at| at + 1);
        let is_whole = |part: &str| part.is_empty() || part.ends_with('\n');
        let to = match from == start && is_whole(&text[start..end]) && is_whole(&self.was) {
            true => end,
            false => text[end..].find('\n').map_or(text.len(), |at| end + at + 1),
        };
        let was = [&text[from..start], &self.was, &text[end..to]].concat();
        ScriptEdit { file: script.file_name().into(), line: script.line_of(from), was, now: text[from..to].into() }
    }
}

pub(super) fn patches(old: &str, new: &str, script: usize) -> Vec<Patch> {
    let [was, now] = [old, new].map(|text| text.split_inclusive('\n').collect::<Vec<_>>());
    // JavaScript reads CRLF as LF, in templates too.
    let [old_lines, new_lines] = [old, new].map(|text| text.lines().collect::<Vec<_>>());
    let mut starts = vec![0];
    now.iter().for_each(|line| starts.push(starts[starts.len() - 1] + line.len()));
    let patch = |old: Range<usize>, new: Range<usize>| Patch {
        script,
        span: starts[new.start]..starts[new.end],
        was: was[old].concat(),
    };
    let (mut patches, mut line) = (Vec::new(), 0);
    for edit in line_edits(&old_lines, &new_lines) {
        let (old, new) = (edit.old_range(), line..line + edit.new_range().len());
        line = new.end;
        match edit {
            DiffOp::Equal { .. } => {}
            _ if old.len() == new.len() => {
                patches.extend(old.zip(new).map(|(old, new)| patch(old..old + 1, new..new + 1)))
            }
            _ => patches.push(patch(old, new)),
        }
    }
    patches
}

/// Edits to `scripts` that might undo `change`, the likeliest first. Only a replay can say whether one does.
pub(super) fn guesses(scripts: &[Script], change: &TextChange, near: Option<Site>) -> Vec<Patch> {
    let mut found: Vec<Patch> = Vec::new();
    let spellings: [fn(&str) -> String; 2] = [str::to_owned, |text| text.replace('\n', "\\n").replace('\'', "\\'")];
    // The text around the change may come from a `${}`, so less and less of it is asked for.
    for (left, right) in [(20, 20), (20, 0), (0, 20), (6, 0), (0, 6), (2, 0), (0, 2), (0, 0)] {
        for spell in spellings {
            let (before, after) =
                (spell(last_chars(&change.before, left)), spell(first_chars(&change.now.after, right)));
            let (now, was) = (spell(&change.now.changed), spell(&change.was.changed));
            let needle = [&*before, &now, &after].concat();
            let mut places: Vec<(usize, usize)> = Vec::new();
            for (script, text) in scripts.iter().map(Script::text).enumerate().filter(|_| !needle.is_empty()) {
                places.extend(text.match_indices(&needle).take(100).map(|(at, _)| (script, at + before.len())));
            }
            let distance = |&(script, at): &(usize, usize)| {
                near.map(|site| (site.script != script, site.line.abs_diff(scripts[script].line_of(at))))
            };
            places.sort_by_cached_key(distance);
            for (script, at) in places {
                if found.len() < MOST_GUESSES
                    && !found.iter().any(|it| (it.script, it.span.start, &it.was) == (script, at, &was))
                {
                    found.push(Patch { script, span: at..at + now.len(), was: was.clone() });
                }
            }
        }
    }
    found
}
