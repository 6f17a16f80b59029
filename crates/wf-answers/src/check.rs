//! What would go wrong with a script.

use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::ser::{Serialize, Serializer};
use serde_json::{Value, json};
use wf_check::check::{ArgEffect, ArgReach, Checker, Finding, Gap, GivenArgs, Level, Place, Report, Seed};
use wf_core::engine::{ChildRef, WorkflowFiles, Workflows};
use wf_core::files::Places;
use wf_core::files::agents::AgentTypes;
use wf_core::{ClientVersion, Json, Script};
use wf_cost::Cost;
use wf_cost::estimate::typical_call;
use wf_diff::json::Assignment;

use crate::{Caveat, Error, Result, Verdict, Wfx, words};

/// The agent types that are part of the client. Not every kind of session has the last.
const BUILT_IN_AGENT_TYPES: [&str; 6] =
    ["claude", "Explore", "general-purpose", "Plan", "statusline-setup", "claude-code-guide"];

/// Which scripts to check, and against what.
#[derive(Clone, Debug)]
pub struct CheckQuestion {
    /// Their files.
    pub scripts: Vec<PathBuf>,
    /// The args of the first launch.
    pub args: GivenArgs,
    /// The release whose rules apply.
    pub client: ClientVersion,
    /// The answers that a human will give, one launch after another.
    pub gates: Vec<Assignment>,
    /// The most calls that a launch may make.
    pub max_calls: Option<usize>,
    /// One for each set of made-up answers.
    pub seeds: Vec<Seed>,
    /// For each script.
    pub deadline: Duration,
    /// Warnings fail the check, as errors do.
    pub denies_warnings: bool,
}

/// What the check of each script came to.
#[derive(Clone, Debug)]
pub struct Checks {
    /// Trouble if a script could not be checked, and else a finding if one has an error.
    pub verdict: Verdict,
    /// The release whose rules were used.
    pub client: ClientVersion,
    /// In the order given.
    pub scripts: Vec<CheckedScript>,
}

/// The check of one script.
#[derive(Clone, Debug)]
pub struct CheckedScript {
    /// As it was given.
    pub path: PathBuf,
    /// Its own share of [`Checks::verdict`].
    pub verdict: Verdict,
    /// Errors, then warnings.
    pub findings: Vec<PricedFinding>,
    /// Those that a comment silences.
    pub silenced: Vec<PricedFinding>,
    /// All else that the check came to.
    pub report: Report,
    /// What is worth knowing and is no finding.
    pub caveats: Vec<CheckCaveat>,
}

/// A finding, and what it loses.
#[derive(Clone, Debug)]
pub struct PricedFinding {
    /// What goes wrong.
    pub finding: Finding,
    /// What had been spent by a crash, if each agent was a typical one.
    pub spent: Option<Cost>,
}

/// A note below a script's findings.
#[derive(Clone, Debug, thiserror::Error)]
#[expect(missing_docs, reason = "each message says what its variant is")]
pub enum CheckCaveat {
    #[error("args were made up, as {}; --args gives real ones, which finds more", words::shortened(.0.text(), 200))]
    ArgsMadeUp(Json),
    #[error("agent() throws if its agent never gives structured output, which ends the run at {}", listed(.0))]
    Uncaught(Vec<Place>),
    #[error(
        "the script goes on to a gate after a failure at {}; salvage such a run with --accept-failures, or its resume pays again for later calls",
        listed(.0)
    )]
    CarriedPastGate(Vec<Place>),
    #[error("{0}")]
    General(Caveat),
}

fn listed(places: &[Place]) -> String {
    places.iter().map(Place::short).collect::<Vec<_>>().join(", ")
}

impl Wfx {
    /// Reads each script, then runs it many times against made-up answers.
    pub fn check(&self, question: &CheckQuestion) -> Result<Checks> {
        let scripts = question.scripts.iter().map(|path| Script::read(path)).collect::<Result<Vec<_>, _>>()?;
        let check = |(path, script): (&PathBuf, &Script)| self.check_one(question, path, script);
        let scripts = question.scripts.iter().zip(&scripts).map(check).collect::<Result<Vec<_>>>()?;
        let has = |verdict| scripts.iter().any(|script| script.verdict == verdict);
        let verdict = if has(Verdict::Trouble) { Verdict::Trouble } else { Verdict::finding_if(has(Verdict::Finding)) };
        Ok(Checks { verdict, client: question.client, scripts })
    }

    fn check_one(&self, question: &CheckQuestion, path: &Path, script: &Script) -> Result<CheckedScript> {
        let projects = Projects::of(self, path);
        let checker = Checker {
            client: question.client,
            args: question.args.clone(),
            gates: question.gates.clone(),
            max_calls: question.max_calls,
            seeds: question.seeds.clone(),
            budget: self.budget,
            limits: self.limits,
            deadline: question.deadline,
            workflows: &projects,
            agent_types: Some(projects.agent_types()),
        };
        let mut report = checker.check(script).map_err(|error| Error::GateDoesNotFit(error.to_string()))?;
        let fails = report.count(Level::Error) > 0 || (question.denies_warnings && !report.findings.is_empty());
        let verdict = if report.dead_end.is_some() { Verdict::Trouble } else { Verdict::finding_if(fails) };
        let priced = |finding: Finding| {
            let typical = |model: &Option<String>| typical_call(model.as_deref(), &self.prices).expected;
            PricedFinding { spent: finding.spent.as_ref().map(|models| models.iter().map(typical).sum()), finding }
        };
        Ok(CheckedScript {
            path: path.into(),
            verdict,
            findings: report.findings.drain(..).map(priced).collect(),
            silenced: report.silenced.drain(..).map(priced).collect(),
            caveats: caveats_of(&report, question.client),
            report,
        })
    }
}

fn caveats_of(report: &Report, client: ClientVersion) -> Vec<CheckCaveat> {
    let mut caveats = Vec::from_iter(report.made_up_args.clone().map(CheckCaveat::ArgsMadeUp));
    if !report.uncaught.is_empty() {
        caveats.push(CheckCaveat::Uncaught(report.uncaught.clone()));
    }
    if !report.carried_past_gate.is_empty() {
        caveats.push(CheckCaveat::CarriedPastGate(report.carried_past_gate.clone()));
    }
    caveats.extend(client.stand_in().map(|tested| CheckCaveat::General(Caveat::ClientUntested { client, tested })));
    caveats
}

/// The folders that a script may be launched from: the current one, its own project's, and its own.
struct Projects(Vec<WorkflowFiles>);

impl Projects {
    fn of(wfx: &Wfx, script: &Path) -> Self {
        let here = Places::here(&wfx.store);
        let script = here.cwd.join(script);
        let project =
            script.ancestors().skip(1).find(|folder| folder.join(".claude").is_dir() || folder.join(".git").exists());
        let mut folders = vec![here.cwd.as_path()];
        folders.extend(project.into_iter().chain(script.parent()).filter(|folder| *folder != here.cwd));
        folders.dedup();
        Self(folders.into_iter().map(|folder| WorkflowFiles(Places { cwd: folder.into(), ..here.clone() })).collect())
    }

    fn agent_types(&self) -> Vec<String> {
        let mut names = Vec::from(BUILT_IN_AGENT_TYPES.map(String::from));
        for WorkflowFiles(places) in &self.0 {
            names.extend(AgentTypes::read(places).names().map(String::from));
        }
        names.sort_by_key(|name| name.to_lowercase());
        names.dedup();
        names
    }
}

impl Workflows for Projects {
    fn load(&self, reference: &ChildRef) -> Result<Script, String> {
        let from_here = self.0[0].load(reference);
        from_here.or_else(|error| self.0[1..].iter().find_map(|files| files.load(reference).ok()).ok_or(error))
    }
}

impl Serialize for Checks {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let all = |of: fn(&CheckedScript) -> &[PricedFinding]| {
            self.scripts.iter().flat_map(of).map(finding_json).collect::<Value>()
        };
        let whole = json!({
            "client": self.client,
            "findings": all(|script| &script.findings),
            "silenced": all(|script| &script.silenced),
            "scripts": self.scripts.iter().map(script_json).collect::<Value>(),
        });
        whole.serialize(serializer)
    }
}

fn finding_json(PricedFinding { finding, spent }: &PricedFinding) -> Value {
    let Finding { rule, level, message, place, related, fix, seed, samples, .. } = finding;
    let related =
        related.iter().map(|(place, part)| json!({ "file": place.file(), "line": place.line, "message": part }));
    json!({
        "rule": rule,
        "level": level,
        "file": place.file(),
        "line": place.line,
        "column": place.column(),
        "message": message,
        "snippet": place.source_line(),
        "fix": fix,
        "seed": seed,
        "related": related.collect::<Value>(),
        "samples": samples,
        "spent": finding.spent.as_ref().map(|calls| json!({ "calls": calls.len(), "typical": spent })),
    })
}

fn script_json(CheckedScript { path, report, .. }: &CheckedScript) -> Value {
    let gap = |gap: &Gap| json!({ "message": gap.message, "place": gap.place, "seed": gap.seed });
    json!({
        "file": path.display().to_string(),
        "runs": report.runs,
        "not_checked": report.dead_end.as_ref().map(ToString::to_string),
        "fully_explored": report.gaps.is_empty() && report.dead_end.is_none(),
        "not_explored": report.gaps.iter().map(gap).collect::<Value>(),
        "reach": report.reach,
        "free_prefix": report.free_prefix.iter().map(arg_json).collect::<Value>(),
        "made_up_args": report.made_up_args,
        "uncaught": report.uncaught,
        "carried_past_gate": report.carried_past_gate,
    })
}

fn arg_json(reach: &ArgReach) -> Value {
    let first_call = match &reach.effect {
        ArgEffect::Reaches { index, label, place } => {
            json!({ "index": index, "label": label, "file": place.file(), "line": place.line })
        }
        ArgEffect::EndsSooner | ArgEffect::None => Value::Null,
    };
    json!({
        "arg": reach.path.under("args"),
        "first_call": first_call,
        "cached": reach.cached,
        "calls": reach.calls,
        "share": reach.cached as f64 / reach.calls.max(1) as f64,
    })
}
