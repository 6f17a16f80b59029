//! Runs one script again and again, and keeps what those runs share.

use std::cmp::Reverse;
use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, MutexGuard};

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};
use serde_json::Value;
use wf_core::engine::{ChildRef, Engine, NoCache, Reply, Stub, VirtualTime, Workflows};
use wf_core::trace::{Ending, Site};
use wf_core::{Call, Json, Outcome, Rules, Script, Trace};
use wf_diff::json::{EditError, remove};

use super::answers::{Answers, Question, Rerolls};
use super::source::{Outline, made_up_args};
use super::{Checker, Finding, GivenArgs, Place, Seed};

/// About how many calls one rule may make in all its runs.
const CALLS_A_RULE: usize = 24_000;
/// How often one question is asked again in search of a longer path.
const REROLLS: u32 = 6;

/// A first launch in which every agent succeeds.
pub struct Scenario {
    pub seed: Seed,
    pub args: Option<Json>,
    /// How many gates its args answer.
    pub gates_passed: usize,
    pub rerolls: Rerolls,
    pub trace: Trace,
    pub questions: FxHashSet<Question>,
}

pub struct Lab<'a> {
    pub checker: &'a Checker<'a>,
    pub rules: Rules,
    pub script: &'a Script,
    pub outline: Arc<Outline>,
    children: Mutex<FxHashMap<ChildRef, Result<Script, String>>>,
    outlines: Mutex<Vec<(Script, Arc<Outline>)>>,
    /// The `agent()` lines that any run has reached, by file.
    reached: Mutex<FxHashSet<(Option<PathBuf>, u32)>>,
    runs: AtomicUsize,
    overruns: wf_core::Overruns,
}

fn locked<T>(shared: &Mutex<T>) -> MutexGuard<'_, T> {
    shared.lock().expect("no thread panics while it holds a lock")
}

/// How many runs of this many calls one rule can afford.
pub fn affordable(calls: usize) -> usize {
    (CALLS_A_RULE / calls.max(1)).clamp(12, 240)
}

impl<'a> Lab<'a> {
    pub fn new(checker: &'a Checker<'a>, script: &'a Script) -> Self {
        let outline = Arc::new(Outline::of(script));
        Self {
            checker,
            rules: Rules::of(checker.client),
            script,
            outlines: Mutex::new(vec![(script.clone(), outline.clone())]),
            outline,
            children: Mutex::default(),
            reached: Mutex::default(),
            runs: AtomicUsize::new(0),
            overruns: Default::default(),
        }
    }

    pub fn makes_up_args(&self) -> bool {
        matches!(self.checker.args, GivenArgs::Unknown) && self.outline.names.iter().any(|it| it.name == "args")
    }

    /// One for each seed and each number of gates passed, those that ask the most questions first.
    pub fn scenarios(&self) -> Result<Vec<Scenario>, EditError> {
        let mut starts = Vec::new();
        let made_up = self.makes_up_args().then(|| made_up_args(self.script));
        for &seed in &self.checker.seeds {
            let mut args = match (&self.checker.args, &made_up) {
                (GivenArgs::Known(args), _) => args.clone(),
                (_, Some(choices)) => {
                    let chosen = choices[seed.0 as usize % choices.len()].clone();
                    Some(self.checker.gates.iter().fold(chosen, |args, gate| remove(&args, &gate.path)))
                }
                _ => None,
            };
            starts.push((seed, args.clone(), 0));
            for (passed, gate) in (1..).zip(&self.checker.gates) {
                args = Some(gate.apply(args.as_ref())?);
                starts.push((seed, args.clone(), passed));
            }
        }
        let explore = |(seed, args, passed): &(Seed, Option<Json>, usize)| self.explore(*seed, args, *passed);
        // The first runs alone, so that a script that hoards memory does not get the limit once for each core.
        let mut scenarios: Vec<_> = starts.iter().take(1).map(explore).collect();
        scenarios.par_extend(starts.par_iter().skip(1).map(explore));
        scenarios.sort_by_key(|it| (Reverse(it.questions.len()), !matches!(it.trace.ending, Ending::Returned(_))));
        Ok(scenarios)
    }

    /// Chance alone rarely gets past several checks in a row, so half of the seeds
    /// ask the last questions again until the script goes further.
    fn explore(&self, seed: Seed, args: &Option<Json>, gates_passed: usize) -> Scenario {
        let attempt = |rerolls: Rerolls| {
            let trace = self.run(args, &mut Answers::new(seed, &rerolls, &self.outline.hints));
            let questions = trace.calls.iter().map(Question::of).collect();
            Scenario { seed, args: args.clone(), gates_passed, rerolls, trace, questions }
        };
        let mut best = attempt(Rerolls::default());
        let mut tries = if seed.0 % 4 < 2 { 0 } else { affordable(best.trace.calls.len()) / 6 };
        'further: while best.is_usable() && !self.reaches_last_call(&best.trace) {
            for question in best.last_questions() {
                for _ in 0..REROLLS.min(tries as u32) {
                    tries -= 1;
                    let mut rerolls = best.rerolls.clone();
                    rerolls.insert(question, 1 + tries as u32 % REROLLS);
                    let other = attempt(rerolls);
                    if !other.is_usable() {
                        break 'further;
                    }
                    if other.questions.len() > best.questions.len() {
                        best = other;
                        continue 'further;
                    }
                }
            }
            break;
        }
        best
    }

    /// A helper that many questions go through says nothing about how far a run got.
    fn reaches_last_call(&self, trace: &Trace) -> bool {
        let lines: FxHashSet<_> = trace.calls.iter().filter_map(|call| call.site).collect();
        let is_direct = lines.len() == trace.calls.iter().map(Question::of).collect::<FxHashSet<_>>().len();
        let calls = &self.outline.agent_calls;
        is_direct && calls.len() > 2 && calls.iter().all(|(line, _)| lines.contains(&Site { script: 0, line: *line }))
    }

    /// For one run.
    pub fn engine(&self) -> Engine<'_> {
        self.runs.fetch_add(1, Ordering::Relaxed);
        Engine {
            limits: self.checker.limits,
            budget: self.checker.budget,
            overruns: Some(&self.overruns),
            workflows: self,
            ..Engine::new(self.rules)
        }
    }

    /// What an expression is in the sandbox, or `null`.
    pub fn evaluate(&self, expression: &str) -> Value {
        let script =
            Script::new(format!("export const meta = {{ name: 'wfx', description: 'Asks' }}\nreturn {expression}"));
        match self.engine().run(&script, None, &mut NoCache, &mut Stub::new(0), &mut VirtualTime).ending {
            Ending::Returned(Some(value)) => value.to_value(),
            _ => Value::Null,
        }
    }

    pub fn runs(&self) -> usize {
        self.runs.load(Ordering::Relaxed)
    }

    pub fn answers<'s>(&'s self, scenario: &'s Scenario) -> Answers<'s> {
        Answers::new(scenario.seed, &scenario.rerolls, &self.outline.hints)
    }

    /// A first launch, which counts as exploring the lines that it reaches.
    pub fn run(&self, args: &Option<Json>, answers: &mut Answers<'_>) -> Trace {
        let trace = self.engine().run(self.script, args.as_ref(), &mut NoCache, answers, &mut VirtualTime);
        let sites: FxHashSet<Site> = trace.calls.iter().filter_map(|call| call.site).collect();
        locked(&self.reached)
            .extend(sites.iter().map(|site| (trace.scripts[site.script].path().map(PathBuf::from), site.line)));
        trace
    }

    /// A launch in which every call is cached. Resuming it misses only for what has changed, never for a race.
    pub fn run_cached(&self, scenario: &Scenario) -> Trace {
        let mut never = |_: &Call| Reply::new(Outcome::Unsettled);
        self.engine().run(
            self.script,
            scenario.args.as_ref(),
            &mut self.answers(scenario),
            &mut never,
            &mut VirtualTime,
        )
    }

    /// A run of a script, or of a child, that was edited to show something.
    pub fn with_edits<T>(&self, edits: &[(Script, Script)], run: impl FnOnce(Engine<'_>, &Script) -> T) -> T {
        let edited = Edited { lab: self, edits };
        run(Engine { workflows: &edited, ..self.engine() }, &edited.version_of(self.script.clone()))
    }

    pub fn was_reached(&self, script: &Script, line: u32) -> bool {
        locked(&self.reached).contains(&(script.path().map(PathBuf::from), line))
    }

    pub fn outline_of(&self, script: &Script) -> Arc<Outline> {
        let mut outlines = locked(&self.outlines);
        let known = outlines.iter().find(|(known, _)| known == script).map(|(_, outline)| outline.clone());
        known.unwrap_or_else(|| outlines.push_mut((script.clone(), Outline::of(script).into())).1.clone())
    }

    /// The script, then each child that a scenario loaded.
    pub fn scripts(&self, scenarios: &[Scenario]) -> Vec<Script> {
        let mut scripts = vec![self.script.clone()];
        for script in scenarios.iter().flat_map(|scenario| &scenario.trace.scripts) {
            scripts.extend((!scripts.contains(script)).then(|| script.clone()));
        }
        scripts
    }

    pub fn place_of(&self, trace: &Trace, call: &Call) -> Place {
        let Site { script, line } = call.site.unwrap_or(Site { script: 0, line: 1 });
        let script = &trace.scripts[script];
        let span = self.outline_of(script).agent_calls.iter().find(|(at, _)| *at == line).map(|(_, span)| span.clone());
        span.map_or_else(|| Place::of_line(script, line), |span| Place::new(script, span))
    }

    pub fn is_silenced(&self, finding: &Finding) -> bool {
        let mut places = finding.related.iter().map(|(place, _)| place).chain([&finding.place]);
        places.any(|place| self.outline_of(&place.script).silences.iter().any(|it| it.covers(finding.rule, place.line)))
    }
}

impl Scenario {
    /// Whether it can be run again at little cost.
    pub fn is_usable(&self) -> bool {
        !matches!(self.trace.ending, Ending::Aborted(_) | Ending::Refused(_))
    }

    fn last_questions(&self) -> Vec<Question> {
        let mut seen = FxHashSet::default();
        self.trace.calls.iter().rev().map(Question::of).filter(|question| seen.insert(*question)).take(2).collect()
    }
}

/// The first usable scenario and each that asks a question which none before it does, up to `most`.
pub fn covering(scenarios: &[Scenario], most: usize) -> Vec<&Scenario> {
    let (mut asked, mut is_first) = (FxHashSet::default(), true);
    let adds = |scenario: &&Scenario| {
        let before = asked.len();
        asked.extend(scenario.questions.iter().copied());
        std::mem::take(&mut is_first) || asked.len() > before
    };
    scenarios.iter().filter(|scenario| scenario.is_usable()).filter(adds).take(most).collect()
}

/// Each child is read and parsed once.
impl Workflows for Lab<'_> {
    fn load(&self, reference: &ChildRef) -> Result<Script, String> {
        locked(&self.children)
            .entry(reference.clone())
            .or_insert_with(|| self.checker.workflows.load(reference))
            .clone()
    }
}

struct Edited<'a> {
    lab: &'a Lab<'a>,
    /// Pairs of a script and what runs in its place.
    edits: &'a [(Script, Script)],
}

impl Edited<'_> {
    fn version_of(&self, script: Script) -> Script {
        self.edits.iter().find(|(original, _)| *original == script).map_or(script, |(_, edited)| edited.clone())
    }
}

impl Workflows for Edited<'_> {
    fn load(&self, reference: &ChildRef) -> Result<Script, String> {
        self.lab.load(reference).map(|script| self.version_of(script))
    }
}
