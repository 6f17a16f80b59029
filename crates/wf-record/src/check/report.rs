//! What a check found.

use std::collections::BTreeMap;
use std::fmt;

use super::Section;
use crate::Step;

/// Displays as the disagreements, one a line, and then each section's score.
#[derive(Debug, Default)]
pub struct Report {
    pub outcomes: Vec<Outcome>,
}

#[derive(Debug)]
pub struct Outcome {
    pub step: Step,
    pub section: Section,
    pub verdict: Verdict,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Verdict {
    Agrees,
    /// wfx disagrees with the recording, but agrees with a repeat of the launch from the same files.
    ClientVaries,
    /// `why-miss` names the right call, with two causes that both fit the files, and marks one as inferred.
    Undecided(String),
    Disagrees(String),
}

impl Outcome {
    pub fn disagrees(&self) -> bool {
        matches!(self.verdict, Verdict::Disagrees(_))
    }
}

impl Report {
    /// Whether something was tried, and nothing disagreed.
    pub fn passed(&self) -> bool {
        !self.outcomes.is_empty() && !self.outcomes.iter().any(Outcome::disagrees)
    }
}

impl fmt::Display for Report {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let mut sections = BTreeMap::<_, Vec<_>>::new();
        for Outcome { step, section, verdict } in &self.outcomes {
            sections.entry(section).or_default().push(verdict);
            match verdict {
                Verdict::Agrees => {}
                Verdict::ClientVaries => writeln!(out, "{section} {step}: the client is not repeatable here")?,
                Verdict::Undecided(how) => writeln!(out, "{section} {step}: wfx says that it infers this: {how}")?,
                Verdict::Disagrees(difference) => writeln!(out, "{section} {step}: {difference}")?,
            }
        }
        let scores = sections.iter().map(|(section, verdicts)| {
            let count = |is_wanted: fn(&Verdict) -> bool| verdicts.iter().filter(|verdict| is_wanted(verdict)).count();
            let others = [
                (count(|verdict| *verdict == Verdict::ClientVaries), "not repeatable"),
                (count(|verdict| matches!(verdict, Verdict::Undecided(_))), "undecided"),
            ];
            let others =
                others.iter().filter(|(count, _)| *count > 0).map(|(count, what)| format!(" ({count} {what})"));
            let agreed = count(|verdict| *verdict == Verdict::Agrees);
            format!("{section} {agreed}/{}{}", verdicts.len(), others.collect::<String>())
        });
        match scores.collect::<Vec<_>>() {
            scores if scores.is_empty() => write!(out, "nothing to check"),
            scores => write!(out, "{}", scores.join(", ")),
        }
    }
}
