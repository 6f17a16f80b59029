//! The text that a script's file had at a launch, worked out from the conversation's edits to it.
//!
//! The file may also have been changed by hand, so each is only a candidate, and the launch's keys decide.

use super::History;
use crate::files::edits::{self, FileChange, FileEvent};
use crate::files::file_name;
use crate::{Launch, Script, Text};

impl History<'_> {
    /// Reads the conversation again, once for each script file.
    pub(super) fn drafts(&self, launch: &Launch) -> Vec<Script> {
        let (Some(path), Some(at)) = (launch.script_path.as_deref(), launch.conversation_offset) else {
            return Vec::new();
        };
        let sharing = || self.run.launches.iter().filter(|other| other.script_path.as_deref() == Some(path));
        let first = sharing().next().unwrap_or(launch).number;
        let events = self.edits[first.offset()].get_or_init(|| {
            let read = |conversation| edits::of_file(conversation, file_name(path)).ok();
            self.run.location.conversation().as_deref().and_then(read).unwrap_or_default()
        });
        if events.is_empty() {
            return Vec::new();
        }
        let between = |from: u64, to: u64| events.iter().filter(move |event| (from..to).contains(&event.offset));
        let known = || {
            sharing().filter_map(|other| Some((other.conversation_offset?, other.script.as_ref()?.text().to_owned())))
        };

        let (since, text) = known().rfind(|(offset, _)| *offset < at).unzip();
        let forwards = between(since.unwrap_or(0), at).fold(text, redo);
        let on_disk = || Some((u64::MAX, self.run.script_on_disk(launch)?.text().to_owned()));
        let (until, text) = known().find(|(offset, _)| *offset > at).or_else(on_disk).unzip();
        let backwards = between(at, until.unwrap_or(u64::MAX)).rev().fold(text, undo);
        let found = between(at, u64::MAX)
            .find_map(|event| if let FileChange::Found(text) = &event.change { Some(text.clone()) } else { None });

        let mut texts: Vec<String> = [forwards, found, backwards].into_iter().flatten().collect();
        texts.dedup();
        texts.into_iter().map(|text| Script::new(text).at(path)).collect()
    }
}

fn redo(text: Option<String>, event: &FileEvent) -> Option<String> {
    match &event.change {
        FileChange::Wrote(written) => Some(written.clone()),
        FileChange::Replaced(edit) => Some(replaced(text?, &edit.old_string, &edit.new_string, edit.replace_all)),
        FileChange::Found(_) => text,
    }
}

fn undo(text: Option<String>, event: &FileEvent) -> Option<String> {
    match &event.change {
        FileChange::Wrote(_) => None,
        FileChange::Replaced(edit) => Some(replaced(text?, &edit.new_string, &edit.old_string, edit.replace_all)),
        FileChange::Found(_) => text,
    }
}

fn replaced(text: String, Text(from): &Text, Text(to): &Text, everywhere: bool) -> String {
    if from.is_empty() { text } else { text.replacen(from, to, if everywhere { usize::MAX } else { 1 }) }
}
