//! Which of the user's text may be in a page.
//!
//! Labels and phases are often made from prompts, results and args. So without text, a page shows only as much of a
//! name as the script spells out.

use std::collections::BTreeSet;

use wf_answers::{Caveat, Caveats, Unverified};
use wf_core::run::Gap;
use wf_core::{Call, History, Launch, Run};

use crate::render::escaped;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Disclosure {
    Everything,
    NoText,
}

pub struct Censor<'a> {
    pub disclosure: Disclosure,
    /// The text with which the scripts begin a label or a phase.
    spelled_out: BTreeSet<&'a str>,
}

impl<'a> Censor<'a> {
    pub fn new(history: &'a History<'_>, disclosure: Disclosure) -> Self {
        let scripts = history.run.launches.iter().flat_map(|launch| &history.launch(launch.number).trace.scripts);
        Self { disclosure, spelled_out: scripts.flat_map(|script| literal_names(script.text())).collect() }
    }

    pub fn text<T>(&self, text: impl FnOnce() -> T) -> Option<T> {
        (self.disclosure == Disclosure::Everything).then(text)
    }

    pub fn label(&self, call: &Call) -> String {
        let is_hidden = self.disclosure == Disclosure::NoText && call.label == Call::default_label(&call.prompt);
        self.name(&call.label).filter(|_| !is_hidden).unwrap_or_else(|| format!("call {}", call.index))
    }

    pub fn phase(&self, call: &Call) -> Option<String> {
        self.name(call.phase.as_deref()?)
    }

    fn name(&self, name: &str) -> Option<String> {
        let shown = match self.disclosure {
            Disclosure::Everything => name,
            Disclosure::NoText => self.spelled_out.iter().rfind(|start| name.starts_with(**start))?,
        };
        Some(format!("{}{}", escaped(shown), if shown.len() < name.len() { "…" } else { "" }))
    }

    /// A parser's complaint may quote the line, and names a path.
    pub fn run_caveats(&self, run: &Run) -> Caveats {
        let note = |gap: &Gap| match gap {
            Gap::Damaged(damage) if self.disclosure == Disclosure::NoText => {
                Caveat::DamageWithoutText { line: damage.line }
            }
            _ => Caveat::Gap(gap.clone()),
        };
        Caveats { unverified: None, notes: run.gaps().iter().map(note).collect() }
    }

    /// Caveats quote labels and errors, so without text only some can stay.
    pub fn launch_caveats(&self, history: &History<'_>, launch: &Launch, full: Caveats) -> Caveats {
        if self.disclosure == Disclosure::Everything {
            return full;
        }
        let unverified = full.unverified.map(|_| Unverified::Keys { launch: launch.number, mismatch: None });
        let mut caveats = Caveats { unverified, notes: Vec::new() };
        caveats.note_launch(launch, history.launch(launch.number));
        caveats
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

#[cfg(test)]
mod tests {
    #[test]
    fn only_what_the_script_spells_out_is_a_literal_name() {
        let script =
            "phase('Plan'); agent('Go.', { label: `fix:${file}`, phase: args.phase }); agent(p, { label:`${x}` })";
        assert_eq!(super::literal_names(script).collect::<Vec<_>>(), ["fix:", "Plan"]);
    }
}
