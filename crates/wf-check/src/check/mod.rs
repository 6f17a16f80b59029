//! Finds what would go wrong with a script by reading it, then running it many times against made-up answers.
//!
//! A search first looks for answers and args that reach each call. A seed then gives a *scenario*: one set of answers,
//! and the launch that they lead to. Each rule changes one thing about a scenario (the order, a failure, a list's
//! length, an arg) and looks at what else changes.

mod answers;
pub mod count;
mod coverage;
mod crash;
mod finding;
mod lab;
mod loops;
pub(crate) mod memory;
mod prefix;
mod rules;
mod scenario;
mod schemas;
mod search;
mod sizes;
mod source;

use std::time::Duration;

use wf_core::engine::{NoWorkflows, Workflows};
use wf_core::{ClientVersion, Json, Limits, Rules, Script};
use wf_diff::json::{Assignment, EditError};

use answers::Steering;
pub use coverage::{DeadEnd, Gap, Reach};
pub use finding::{Finding, Level, Place, Rule, Sample, Seed};
use lab::Lab;
pub use prefix::{ArgEffect, ArgReach};
use scenario::{Scenario, seeds_needed};
use search::Survey;

/// What to check a script against.
#[derive(Clone)]
pub struct Checker<'a> {
    /// The release whose rules apply.
    pub client: ClientVersion,
    /// The args of the first launch.
    pub args: GivenArgs,
    /// The answers that a human will give, one launch after another.
    pub gates: Vec<Assignment>,
    /// The most calls that a launch may make. Without it, growth that nothing bounds is only a warning.
    pub max_calls: Option<usize>,
    /// One for each set of made-up answers.
    pub seeds: Vec<Seed>,
    /// `budget.total`, in output tokens.
    pub budget: Option<u64>,
    /// For each run of the script.
    pub limits: Limits,
    /// For the whole check of one script.
    pub deadline: Duration,
    /// Where its children are.
    pub workflows: &'a (dyn Workflows + Sync),
    /// The names that `agentType` may have. With `None`, any will do.
    pub agent_types: Option<Vec<String>>,
}

/// The args that a script is run with.
#[derive(Clone, Debug)]
pub enum GivenArgs {
    /// They are made up from how the script uses them, and nothing is blamed on them.
    Unknown,
    /// As they would be sent.
    Known(Option<Json>),
}

/// What a check of one script came to.
#[derive(Clone, Debug, Default)]
pub struct Report {
    /// Errors, then warnings, each by file and line.
    pub findings: Vec<Finding>,
    /// Findings that a comment silences.
    pub silenced: Vec<Finding>,
    /// What was not fully explored.
    pub gaps: Vec<Gap>,
    /// Why the script cannot be passed, if no error says more.
    pub dead_end: Option<DeadEnd>,
    /// How much of it was run.
    pub reach: Reach,
    /// Calls that end the run if their agent gives no structured output, since nothing catches that.
    pub uncaught: Vec<Place>,
    /// Calls after whose failure the script goes on to a gate, so that answering it runs finished calls again.
    pub carried_past_gate: Vec<Place>,
    /// What a resume keeps if one arg changes, for each arg.
    pub free_prefix: Vec<ArgReach>,
    /// The args of the run that went furthest, if none were given.
    pub made_up_args: Option<Json>,
    /// How many times the script was run.
    pub runs: usize,
}

impl Report {
    /// How many findings have this level.
    pub fn count(&self, level: Level) -> usize {
        self.findings.iter().filter(|finding| finding.level == level).count()
    }
}

impl Checker<'_> {
    /// How many sets of answers are tried, unless the user says.
    pub const DEFAULT_SEEDS: u64 = 12;
    /// How long the check of one script may take, unless the user says.
    pub const DEFAULT_DEADLINE: Duration = Duration::from_secs(120);

    /// With made-up args, no children and the default limits.
    pub fn new(client: ClientVersion) -> Self {
        Self {
            client,
            args: GivenArgs::Unknown,
            gates: Vec::new(),
            max_calls: None,
            seeds: (0..Self::DEFAULT_SEEDS).map(Seed).collect(),
            budget: None,
            limits: Limits::default(),
            deadline: Self::DEFAULT_DEADLINE,
            workflows: &NoWorkflows,
            agent_types: None,
        }
    }

    /// Fails if a gate's path does not fit the args.
    pub fn check(&self, script: &Script) -> Result<Report, EditError> {
        if let Some(refusal) = script.refusal(&Rules::of(self.client)) {
            return Ok(Report { findings: vec![rules::launch::refused(script, &refusal)], ..Report::default() });
        }
        let lab = Lab::new(self, script);
        lab.args_at(&Steering::default(), self.gates.len())?;
        Ok(lab.with_room(|| {
            let survey = Survey::of(&lab);
            lab.within_memory(|| self.apply_rules(&lab, &survey))
        }))
    }

    fn apply_rules(&self, lab: &Lab<'_>, survey: &Survey) -> Report {
        let scenarios = Scenario::all(lab, survey);
        let mut report = Report::default();
        for rule in rules::ALL {
            let found = rule(lab, &scenarios, survey);
            // Its last runs were cut short, so what it saw in them means nothing.
            if lab.is_late() {
                break;
            }
            report.findings.extend(found.findings);
            report.gaps.extend(found.gaps);
            report.dead_end = report.dead_end.or(found.dead_end);
            report.uncaught.extend(found.uncaught);
            report.carried_past_gate.extend(found.carried_past_gate);
        }
        let free_prefix = prefix::map(lab, &scenarios);
        if lab.is_late() {
            report.dead_end = Some(DeadEnd::OutOfTime(self.deadline));
        } else {
            report.free_prefix = free_prefix;
            report.dead_end = report.dead_end.or_else(|| coverage::dead_end(lab, &scenarios));
            report.gaps.splice(..0, coverage::gaps(lab, &scenarios, &report.findings));
        }
        let needed = seeds_needed(survey);
        if self.seeds.len() > 1 && needed > self.seeds.len() as u64 {
            let message =
                format!("some calls were reached but not tried with every rule, which takes --seeds {needed}");
            report.gaps.push(Gap { message, place: None, seed: None });
        }
        settle_findings(lab, &mut report);
        report.reach = coverage::reach(lab);
        if lab.makes_up_args() {
            report.made_up_args = scenarios.first().and_then(|first| first.args.clone());
        }
        report.runs = lab.runs();
        report
    }
}

/// Drops repeats, sets aside what comments silence, and makes one finding of those with one cause.
fn settle_findings(lab: &Lab<'_>, report: &mut Report) {
    let spot =
        |it: &Finding| (it.place.script != *lab.script, it.place.file(), it.place.line, it.rule, it.place.span.start);
    // The sort is stable, so of two findings in one place the worse stays, or else the one from the deeper scenario.
    report.findings.sort_by_cached_key(|it| (spot(it), it.level));
    report.findings.dedup_by_key(|it| spot(it));
    let is_silenced = |finding: &mut Finding| {
        let mut places = finding.related.iter().map(|(place, _)| place).chain([&finding.place]);
        places.any(|place| lab.outline_of(&place.script).silences.iter().any(|it| it.covers(finding.rule, place.line)))
    };
    report.silenced = report.findings.extract_if(.., is_silenced).collect();
    report.findings.sort_by_key(|it| it.level);

    let mut grouped: Vec<Finding> = Vec::new();
    for finding in report.findings.drain(..) {
        let has_its_cause =
            |first: &Finding| first.rule == finding.rule && first.cause.is_some() && first.cause == finding.cause;
        match grouped.iter().position(has_its_cause) {
            Some(offset) => grouped[offset] = grouped[offset].clone().also(finding.place, "and here"),
            None => grouped.push(finding),
        }
    }
    report.findings = grouped;
    if report.count(Level::Error) > 0 {
        let unchecked = report.dead_end.take();
        if let Some(why @ (DeadEnd::OutOfTime(_) | DeadEnd::SchemaTooDeep { .. })) = unchecked {
            report.gaps.push(Gap { message: why.to_string(), place: None, seed: None });
        }
    }
}
