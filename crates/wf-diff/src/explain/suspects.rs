//! What differs about two sides' inputs, in parts that can be restored one by one.

use std::ops::Range;

use similar::DiffOp;
use wf_core::engine::{JournalCache, args_as_received};
use wf_core::trace::Site;
use wf_core::{CallIndex, Json, Outcome, Script};

use super::{Comparison, ScriptEdit, ScriptSource, Side};
use crate::align::lines::{line_edits, script_pairs};
use crate::json::{self, ValueChange};
use crate::text::{TextChange, first_chars, last_chars};

/// How many places in a script are tried for an edit of which only the effect is known.
const MOST_GUESSES: usize = 6;

#[derive(Clone, Debug)]
pub(crate) enum Suspect {
    Args(ValueChange),
    Script(Patch),
    /// How this call of the new side ended.
    Result(CallIndex),
    Client,
}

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

impl Side<'_> {
    pub(super) fn script_is_known(&self) -> bool {
        self.script == ScriptSource::Reproduces
    }

    pub(super) fn keeps_journal_order(&self) -> bool {
        let script = self.trace.scripts.first();
        script.is_some_and(|script| JournalCache::is_first_input(self.journal, self.trace.rules, script, self.args))
    }

    pub(crate) fn received_args(&self) -> Option<Json> {
        args_as_received(&self.trace.rules, self.args)
    }
}

impl Comparison<'_> {
    pub(crate) fn arg_changes(&self) -> Vec<ValueChange> {
        json::changes(self.old.received_args().as_ref(), self.new.received_args().as_ref())
    }

    pub(crate) fn knows_both_scripts(&self) -> bool {
        self.old.script_is_known() && self.new.script_is_known()
    }

    /// In the order of each script's text.
    pub(crate) fn script_patches(&self) -> Vec<Patch> {
        let (old, new) = (self.old.trace, self.new.trace);
        let pairs = script_pairs(old, new)
            .filter(|(from, to)| self.knows_both_scripts() && old.scripts[*from] != new.scripts[*to]);
        pairs.flat_map(|(from, to)| patches(old.scripts[from].text(), new.scripts[to].text(), to)).collect()
    }

    pub(super) fn has_same_inputs(&self) -> bool {
        self.knows_both_scripts() && self.script_patches().is_empty() && self.arg_changes().is_empty()
    }

    /// Everything that could have changed the call at `index`.
    pub(super) fn suspects(&self, index: CallIndex) -> Vec<Suspect> {
        let earlier = self.alignment.pairs().take_while(|(_, new)| *new < index);
        let results =
            earlier.filter(|(old, new)| ended_otherwise(&self.old.trace[*old].outcome, &self.new.trace[*new].outcome));
        let args = self.arg_changes().into_iter().map(Suspect::Args);
        args.chain(self.script_patches().into_iter().map(Suspect::Script))
            .chain(results.map(|(_, new)| Suspect::Result(new)))
            .chain((self.old.trace.rules != self.new.trace.rules).then_some(Suspect::Client))
            .collect()
    }
}

/// Whether both ended, and a script could tell how apart.
pub(crate) fn ended_otherwise(old: &Outcome, new: &Outcome) -> bool {
    match (old, new) {
        (Outcome::Unsettled, _) | (_, Outcome::Unsettled) | (Outcome::Null { .. }, Outcome::Null { .. }) => false,
        (Outcome::Result(old), Outcome::Result(new)) => !json::changes(Some(old), Some(new)).is_empty(),
        _ => old != new,
    }
}

fn patches(old: &str, new: &str, script: usize) -> Vec<Patch> {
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
