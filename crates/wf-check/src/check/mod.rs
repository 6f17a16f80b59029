//! Finds what would go wrong with a script by reading it, then running it many times against stubs.
//!
//! A seed gives a *scenario*: one set of made-up answers, and the launch that they lead to. Each rule then changes one
//! thing about a scenario (the order, a failure, an array's length, an arg) and looks at what else changes.

mod answers;
mod coverage;
mod crash;
mod finding;
mod lab;
mod prefix;
mod rules;
mod schemas;
mod source;

use rayon::prelude::*;
use wf_core::engine::{NoWorkflows, Workflows};
use wf_core::{ClientVersion, Json, Limits, Rules, Script};
use wf_diff::json::{Assignment, EditError};

pub use coverage::{DeadEnd, Gap};
pub use finding::{Finding, Place, Rule, Sample, Seed};
use lab::Lab;
pub use prefix::{ArgEffect, ArgReach};

#[derive(Clone)]
pub struct Checker<'a> {
    pub client: ClientVersion,
    pub args: GivenArgs,
    /// The answers that a human will give, one launch after another.
    pub gates: Vec<Assignment>,
    /// The most calls that a launch may make. Without it, any growth that nothing bounds is a finding.
    pub max_calls: Option<usize>,
    pub seeds: Vec<Seed>,
    /// `budget.total`, in output tokens.
    pub budget: Option<u64>,
    /// For each run of the script.
    pub limits: Limits,
    pub workflows: &'a (dyn Workflows + Sync),
}

#[derive(Clone, Debug)]
pub enum GivenArgs {
    /// They are made up from how the script uses them, and nothing is blamed on them.
    Unknown,
    /// As they would be sent.
    Known(Option<Json>),
}

#[derive(Clone, Debug, Default)]
pub struct Report {
    /// By file and line.
    pub findings: Vec<Finding>,
    /// Findings that a comment silences.
    pub silenced: Vec<Finding>,
    /// What was not fully explored.
    pub gaps: Vec<Gap>,
    /// Why nothing could be checked, if so.
    pub dead_end: Option<DeadEnd>,
    /// Calls that end the run if their agent gives no structured output, since nothing catches that.
    pub uncaught: Vec<Place>,
    pub free_prefix: Vec<ArgReach>,
    pub made_up_args: Option<Json>,
    /// How many times the script was run.
    pub runs: usize,
}

impl Checker<'_> {
    pub const DEFAULT_SEEDS: u64 = 12;

    pub fn new(client: ClientVersion) -> Self {
        Self {
            client,
            args: GivenArgs::Unknown,
            gates: Vec::new(),
            max_calls: None,
            seeds: (0..Self::DEFAULT_SEEDS).map(Seed).collect(),
            budget: None,
            limits: Limits::default(),
            workflows: &NoWorkflows,
        }
    }

    /// Fails if a gate's path does not fit the args.
    pub fn check(&self, script: &Script) -> Result<Report, EditError> {
        if let Some(refusal) = script.refusal(&Rules::of(self.client)) {
            return Ok(Report { findings: vec![rules::launch::refused(script, &refusal)], ..Report::default() });
        }
        let lab = Lab::new(self, script);
        let scenarios = lab.scenarios()?;
        let (found, free_prefix): (Vec<_>, _) = rayon::join(
            || rules::ALL.par_iter().map(|rule| rule(&lab, &scenarios)).collect(),
            || prefix::map(&lab, &scenarios),
        );
        let mut report = Report { free_prefix, ..Report::default() };
        for found in found {
            report.findings.extend(found.findings);
            report.gaps.extend(found.gaps);
            report.uncaught.extend(found.uncaught);
        }
        report.dead_end = coverage::dead_end(&lab, &scenarios, &report.findings);
        report.gaps.splice(..0, coverage::gaps(&lab, &scenarios, &report.findings));
        // The sort is stable, so of two findings in one place the one from the deeper scenario stays.
        let spot =
            |it: &Finding| (it.place.script != *script, it.place.file(), it.place.line, it.rule, it.place.span.start);
        report.findings.sort_by_cached_key(spot);
        report.findings.dedup_by_key(|it| spot(it));
        report.silenced = report.findings.extract_if(.., |finding| lab.is_silenced(finding)).collect();
        report.made_up_args = scenarios.first().filter(|_| lab.makes_up_args()).and_then(|first| first.args.clone());
        report.runs = lab.runs();
        Ok(report)
    }
}
