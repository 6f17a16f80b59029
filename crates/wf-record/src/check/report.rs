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
    Disagrees(String),
}

impl Report {
    pub fn disagreements(&self) -> impl Iterator<Item = &Outcome> {
        self.outcomes.iter().filter(|outcome| matches!(outcome.verdict, Verdict::Disagrees(_)))
    }

    /// Whether something was tried, and nothing disagreed.
    pub fn passed(&self) -> bool {
        !self.outcomes.is_empty() && self.disagreements().next().is_none()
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
                Verdict::Disagrees(difference) => writeln!(out, "{section} {step}: {difference}")?,
            }
        }
        let scores = sections.iter().map(|(section, verdicts)| {
            let count = |wanted| verdicts.iter().filter(|verdict| ***verdict == wanted).count();
            let score = format!("{section} {}/{}", count(Verdict::Agrees), verdicts.len());
            match count(Verdict::ClientVaries) {
                0 => score,
                varying => format!("{score} ({varying} not repeatable)"),
            }
        });
        match scores.collect::<Vec<_>>() {
            scores if scores.is_empty() => write!(out, "nothing to check"),
            scores => write!(out, "{}", scores.join(", ")),
        }
    }
}
