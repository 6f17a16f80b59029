//! Holds a built `wfx` to recordings. It sees only what a user would: the command line and its JSON.

mod cause;
mod cost;
mod evidence;
mod replay;
mod report;
mod salvage;
mod wfx;

use std::fmt::{self, Debug};
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use serde::de::value::{self, StrDeserializer};
use serde::{Deserialize, Serialize};

pub use self::report::{Outcome, Report, Verdict};
use self::wfx::Wfx;
use crate::case::Expectation;
use crate::{Case, Observed, Recorder, Result, Status, Step};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Section {
    /// `replay` reproduces the launch's keys and result.
    Replay,
    /// `plan`, shown the state before a resume, names the calls that the client then served.
    Plan,
    /// `why-miss` names the first miss and its cause, both before the resume and after it.
    Cause,
    /// `diff` names the call where two runs part.
    Diff,
    /// `cost` agrees with what the mock billed.
    Cost,
    /// The client serves what `salvage` promised, from the journal that it writes today.
    Salvage,
}

impl Section {
    pub const ALL: [Self; 6] = [Self::Replay, Self::Plan, Self::Cause, Self::Diff, Self::Cost, Self::Salvage];
}

impl fmt::Display for Section {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.serialize(out)
    }
}

impl std::str::FromStr for Section {
    type Err = value::Error;

    fn from_str(name: &str) -> std::result::Result<Self, Self::Err> {
        Self::deserialize(StrDeserializer::new(name))
    }
}

pub struct Checker {
    binary: PathBuf,
}

/// Agreement, or what differed.
type Check<T = ()> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;

/// One step under examination.
#[derive(Clone, Copy)]
struct Trial<'a> {
    wfx: Wfx<'a>,
    case: &'a Case,
    step: &'a Step,
    /// What the client did, in the recording or in a repeat of it.
    seen: &'a Observed,
}

impl Checker {
    /// `wfx` must be an absolute path, since it is run in each step's project.
    pub fn new(wfx: impl AsRef<Path>) -> Self {
        Self { binary: wfx.as_ref().to_owned() }
    }

    /// What `command` says of the step's launch, when it is shown only the state before it.
    pub fn before(&self, command: &str, step: &Step) -> std::result::Result<serde_json::Value, String> {
        Wfx { binary: &self.binary }.before(command, step).map_err(|error| error.to_string())
    }

    /// Tries each section on every step that it applies to.
    pub fn check(&self, steps: &[Step], sections: &[Section]) -> Result<Report> {
        let outcomes = steps.par_iter().map(|step| self.check_step(step, sections)).collect::<Result<Vec<_>>>()?;
        Ok(Report { outcomes: outcomes.into_iter().flatten().collect() })
    }

    /// The same, but a resume that wfx did not foresee is made again, to tell a fault in wfx from a client that varies.
    pub fn check_with_repeats(&self, steps: &[Step], sections: &[Section], recorder: &Recorder) -> Result<Report> {
        let mut report = self.check(steps, sections)?;
        for outcome in report.outcomes.iter_mut().filter(|outcome| outcome.disagrees() && outcome.section.foresees()) {
            recorder.add_repeats(&outcome.step)?;
            *outcome = self.check_step(&outcome.step, &[outcome.section])?.pop().expect("the section still applies");
        }
        Ok(report)
    }

    fn check_step(&self, step: &Step, sections: &[Section]) -> Result<Vec<Outcome>> {
        let (case, repeats) = (step.case()?, step.repeats()?);
        let trial = Trial { wfx: Wfx { binary: &self.binary }, case: &case, step, seen: &step.observed };
        let outcome = |&section: &Section| {
            let verdict = match trial.run(section) {
                Ok(verdict) => verdict,
                // The same files led the client to do what wfx foresaw, at another try.
                Err(_)
                    if section.foresees()
                        && repeats.iter().any(|seen| {
                            seen.status == step.observed.status && Trial { seen, ..trial }.run(section).is_ok()
                        }) =>
                {
                    Verdict::ClientVaries
                }
                Err(difference) => Verdict::Disagrees(difference.to_string()),
            };
            Outcome { step: step.clone(), section, verdict }
        };
        Ok(sections.iter().filter(|&&section| trial.applies(section)).map(outcome).collect())
    }
}

impl Section {
    /// Whether the section judges a prediction, which a client that is not repeatable can defeat.
    fn foresees(self) -> bool {
        matches!(self, Self::Plan | Self::Cause | Self::Salvage)
    }
}

impl Trial<'_> {
    fn applies(&self, section: Section) -> bool {
        self.seen.status != Status::Refused
            && match section {
                Section::Replay | Section::Cost => self.is_checked(section),
                Section::Plan => self.is_foreseeable(),
                Section::Cause => self.is_explainable() || self.expected(|each| each.first_miss.as_ref()).is_some(),
                Section::Diff => self.expected(|each| each.diff.as_ref()).is_some(),
                Section::Salvage => salvage::promise(self.seen).is_some(),
            }
    }

    fn run(&self, section: Section) -> Check<Verdict> {
        match section {
            Section::Replay => replay::replay(self)?,
            Section::Plan => replay::plan(self)?,
            Section::Cause => return cause::why_miss(self),
            Section::Diff => cause::diff(self)?,
            Section::Cost => cost::cost(self)?,
            Section::Salvage => salvage::salvage(self)?,
        }
        Ok(Verdict::Agrees)
    }

    fn is_checked(&self, section: Section) -> bool {
        !self.case.unchecked.contains_key(&section)
    }

    /// Whether the launch resumed the run as the previous step holds it.
    fn is_foreseeable(&self) -> bool {
        let resumes = |previous: Step| Some(previous.observed.run_id) == self.seen.resumed;
        self.is_checked(Section::Plan) && self.seen.before_output.is_none() && self.step.previous().is_ok_and(resumes)
    }

    fn is_explainable(&self) -> bool {
        self.is_checked(Section::Cause) && self.is_foreseeable() && self.seen.status.script_ended()
    }

    fn expected<T>(&self, part: impl Fn(&Expectation) -> Option<&T>) -> Option<&T> {
        self.case.expectations(self.seen.step, self.seen.client).find_map(part)
    }
}

fn same<T: PartialEq + Debug>(what: &str, got: T, want: T) -> Check {
    holds(got == want, || format!("{what}: got {:.200}, want {:.200}", format!("{got:?}"), format!("{want:?}")))
}

fn holds(condition: bool, otherwise: impl FnOnce() -> String) -> Check {
    if condition { Ok(()) } else { Err(otherwise().into()) }
}
