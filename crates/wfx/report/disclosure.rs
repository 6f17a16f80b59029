//! Which of the user's text may be in a page.
//!
//! Labels, phases, models and the names of child scripts are often made from prompts, results and args. So without
//! text, a page shows only as much of a name as the script spells out, and none of a path.

use std::collections::BTreeSet;

use wf_answers::{Caveat, Caveats, CostCaveat, Report, ReportedCall, ReportedLaunch, ResultCaveat, ScriptLine};
use wf_core::Call;
use wf_core::models::{Family, plain_id};
use wf_core::run::Gap;

use crate::render::escaped;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Disclosure {
    Everything,
    NoText,
}

pub struct Censor<'a> {
    disclosure: Disclosure,
    report: &'a Report,
    /// The text with which the scripts begin a label or a phase.
    spelled_out: BTreeSet<&'a str>,
}

impl<'a> Censor<'a> {
    pub fn new(report: &'a Report, disclosure: Disclosure) -> Self {
        let spelled_out = report.scripts.iter().flat_map(|script| literal_names(script.text())).collect();
        Self { disclosure, report, spelled_out }
    }

    fn shows_text(&self) -> bool {
        self.disclosure == Disclosure::Everything
    }

    pub fn text<T>(&self, text: impl FnOnce() -> T) -> Option<T> {
        self.shows_text().then(text)
    }

    pub fn label(&self, call: &ReportedCall) -> String {
        let label = call.label.clone().or_else(|| self.text(|| Call::default_label(&call.prompt)));
        label.and_then(|label| self.name(&label)).unwrap_or_else(|| format!("call {}", call.place.index))
    }

    pub fn phase(&self, call: &ReportedCall) -> Option<String> {
        self.name(call.phase.as_deref()?)
    }

    fn name(&self, name: &str) -> Option<String> {
        if self.shows_text() {
            return Some(escaped(name).into());
        }
        let spelled_out = self.spelled_out.iter().rfind(|start| name.starts_with(**start))?;
        let shown = &name[..spelled_out.len().min(first_path_in(name))];
        let rest = if shown.len() < name.len() { "…" } else { "" };
        (!shown.is_empty()).then(|| format!("{}{rest}", escaped(shown)))
    }

    /// Such as `workflow.js:9`.
    pub fn line(&self, line: &ScriptLine) -> String {
        if line.is_in_child && !self.shows_text() {
            return format!("line {} of a child workflow", line.line);
        }
        format!("{}:{}", line.file, line.line)
    }

    /// Without text, only a name that Anthropic gave is shown: an ARN holds an account, and a path a user's folders.
    pub fn model(&self, id: &str) -> String {
        if id.is_empty() {
            return "an unnamed model".into();
        }
        if self.shows_text() {
            return escaped(id).into();
        }
        let plain = plain_id(id);
        let is_known_part = |part: &str| part == "claude" || part.parse::<u8>().is_ok() || Family::of(part).is_some();
        if plain.split('-').all(is_known_part) {
            return plain;
        }
        match self.report.models.iter().position(|it| *it.model == *id) {
            Some(offset) => format!("model {}", offset + 1),
            None => "another model".into(),
        }
    }

    pub fn unverified(&self, launch: &ReportedLaunch) -> Option<String> {
        let why = launch.caveats.unverified.as_ref()?;
        let bare = || format!("wfx cannot confirm what launch {} did", launch.number);
        Some(self.text(|| why.to_string()).unwrap_or_else(bare))
    }

    /// Without text, only the kinds of note that are known to quote nothing stay.
    pub fn notes(&self, caveats: &Caveats) -> Vec<String> {
        let note = |caveat: &Caveat| match caveat {
            _ if self.shows_text() => Some(caveat.to_string()),
            Caveat::Gap(Gap::Damaged(damage)) => {
                Some(format!("line {} of one of the run's files is damaged, and was left out", damage.line))
            }
            Caveat::Gap(Gap::Running(_)) => Some("the run had not ended".into()),
            Caveat::Unpriced { model } => Some(Caveat::Unpriced { model: self.model(model).into() }.to_string()),
            Caveat::Result(ResultCaveat::FilesNotChecked { .. }) => {
                Some("files were not checked: the run's project was not found".into())
            }
            Caveat::Gap(Gap::NoConversation | Gap::NoJournal | Gap::NoTranscripts)
            | Caveat::Cost(CostCaveat::Compacted { .. } | CostCaveat::ServedByWfx { .. })
            | Caveat::TimesUnknown { .. }
            | Caveat::ClientUntested { .. }
            | Caveat::ClientUnknown { .. }
            | Caveat::LowerBound
            | Caveat::ListPrices { .. } => Some(caveat.to_string()),
            _ => None,
        };
        let mut notes: Vec<String> = caveats.notes.iter().filter_map(note).collect();
        if notes.len() < caveats.notes.len() {
            notes.push("the page with text has more notes here, which may quote labels or paths".into());
        }
        notes
    }
}

/// The strings that follow `label:`, `phase:` and `phase(`, each up to its end or its first `${`.
fn literal_names(script: &str) -> impl Iterator<Item = &str> {
    let after =
        move |word: &'static str| script.match_indices(word).map(move |(at, _)| script[at + word.len()..].trim_start());
    ["label:", "phase:", "phase("].into_iter().flat_map(after).filter_map(|rest| {
        let quote = rest.chars().next().filter(|first| ['\'', '"', '`'].contains(first))?;
        rest[1..].split([quote, '\n', '\\']).next()?.split("${").next().filter(|name| !name.is_empty())
    })
}

/// Where the first word starts that is a path, a file's name or an address. The name's length if it has none.
fn first_path_in(name: &str) -> usize {
    let mut start = 0;
    for word in name.split_inclusive([' ', ':']) {
        let is_folder_name = word.contains("-Users-") || word.contains("-home-");
        if is_folder_name
            || word.contains(['/', '\\', '@', '~'])
            || word.trim_end_matches([' ', ':', '.']).contains('.')
        {
            break;
        }
        start += word.len();
    }
    start
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_what_the_script_spells_out_is_a_literal_name() {
        let script =
            "phase('Plan'); agent('Go.', { label: `fix:${file}`, phase: args.phase }); agent(p, { label:`${x}` })";
        assert_eq!(super::literal_names(script).collect::<Vec<_>>(), ["fix:", "Plan"]);
    }

    #[test]
    fn a_name_ends_before_its_first_path() {
        let names = ["review:src/a.rs", "Read the notes.md now", "/home/ann", "mail ann@corp", "Plan it: all."];
        let shown = names.map(|name| &name[..super::first_path_in(name)]);
        assert_eq!(shown, ["review:", "Read the ", "", "mail ", "Plan it: all."]);
    }
}
