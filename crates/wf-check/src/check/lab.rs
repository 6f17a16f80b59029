//! Runs one script again and again, and keeps what those runs share.

use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Instant;

use rustc_hash::{FxHashMap, FxHashSet};
use serde_json::Value;
use wf_core::engine::{Cache, ChildRef, Engine, JournalCache, MAX_CALLS, NoCache, Reply, Stub, VirtualTime, Workflows};
use wf_core::files::journal::Row;
use wf_core::trace::{Ending, Site};
use wf_core::{Call, Json, Millis, Outcome, Overruns, Rules, Script, Trace};
use wf_diff::json::{EditError, remove};

use super::answers::{Answers, Steering, steered_args};
use super::memory::{self, Slimmer, Weight};
use super::scenario::Scenario;
use super::source::{Event, Outline, events_in, made_up_args, watched};
use super::{Checker, GivenArgs, Place};

/// Counting stops here.
pub const MOST_CALLS: usize = 4 * MAX_CALLS;
/// About how many calls one rule may make in all its runs.
const CALLS_A_RULE: usize = 24_000;

pub struct Lab<'a> {
    pub checker: &'a Checker<'a>,
    pub rules: Rules,
    pub script: &'a Script,
    pub outline: Arc<Outline>,
    /// With only what the script needs, and with every switch turned on.
    made_up_args: Option<[Json; 2]>,
    /// What each run resumes.
    journal: &'a [Row],
    children: Mutex<FxHashMap<ChildRef, Result<Script, String>>>,
    outlines: Mutex<Vec<(Script, Arc<Outline>)>>,
    watched: Mutex<Vec<(Script, Script)>>,
    /// The `agent()` lines that any run has reached, by file.
    reached: Mutex<FxHashSet<(Option<PathBuf>, u32)>>,
    runs: AtomicUsize,
    weight: Weight,
    overruns: Overruns,
    started: Instant,
}

fn locked<T>(shared: &Mutex<T>) -> MutexGuard<'_, T> {
    shared.lock().expect("no thread panics while it holds a lock")
}

/// How many runs of this many calls one rule can afford.
pub fn affordable(calls: usize) -> usize {
    (CALLS_A_RULE / calls.max(1)).clamp(12, 240)
}

/// Whether a run like it costs little.
pub fn is_usable(trace: &Trace) -> bool {
    let ran_into_the_cap = trace.calls.len() >= MAX_CALLS && !matches!(trace.ending, Ending::Returned(_));
    !ran_into_the_cap && !matches!(trace.ending, Ending::Aborted(_) | Ending::Refused(_))
}

impl<'a> Lab<'a> {
    pub fn new(checker: &'a Checker<'a>, script: &'a Script) -> Self {
        let outline = Arc::new(Outline::of(script));
        let needs_args = matches!(checker.args, GivenArgs::Unknown) && outline.names.iter().any(|it| it.name == "args");
        Self {
            checker,
            rules: Rules::of(checker.client),
            script,
            outlines: Mutex::new(vec![(script.clone(), outline.clone())]),
            outline,
            made_up_args: needs_args.then(|| made_up_args(script)),
            journal: &[],
            children: Mutex::default(),
            watched: Mutex::default(),
            reached: Mutex::default(),
            runs: AtomicUsize::new(0),
            weight: Weight::default(),
            overruns: Overruns::default(),
            started: Instant::now(),
        }
    }

    pub fn resuming(self, journal: &'a [Row]) -> Self {
        Self { journal, ..self }
    }

    pub fn makes_up_args(&self) -> bool {
        self.made_up_args.is_some()
    }

    /// The args of the launch that comes after so many gates.
    pub fn args_at(&self, steering: &Steering, gates_passed: usize) -> Result<Option<Json>, EditError> {
        let gates = &self.checker.gates;
        let mut args = match (&self.checker.args, &self.made_up_args) {
            (GivenArgs::Known(args), _) => args.clone(),
            (_, Some(choices)) => {
                let chosen = steered_args(&choices[steering.style as usize % choices.len()], steering);
                Some(gates.iter().fold(chosen, |args, gate| remove(&args, &gate.path)))
            }
            _ => None,
        };
        for gate in &gates[..gates_passed] {
            args = Some(gate.apply(args.as_ref())?);
        }
        Ok(args)
    }

    /// None at all if the steering has given them a shape that the gates do not fit.
    pub fn args_past_gates(&self, steering: &Steering) -> Option<Json> {
        self.args_at(steering, self.checker.gates.len()).ok().flatten()
    }

    /// Does `work` on threads with enough stack for the deepest schema.
    pub fn with_room<T: Send>(&self, work: impl FnOnce() -> T + Send) -> T {
        memory::on_threads(rayon::current_num_threads(), work)
    }

    /// Does `work` on so few threads that the prompts of their runs fit side by side.
    pub fn within_memory<T: Send>(&self, work: impl FnOnce() -> T + Send) -> T {
        match self.weight.most_threads() {
            threads if threads < rayon::current_num_threads() => memory::on_threads(threads, work),
            _ => work(),
        }
    }

    pub fn is_late(&self) -> bool {
        self.started.elapsed() > self.checker.deadline
    }

    /// For one run. Past the deadline it stops at the first call.
    pub fn engine(&self) -> Engine<'_> {
        self.runs.fetch_add(1, Ordering::Relaxed);
        Engine {
            limits: self.checker.limits,
            overruns: Some(&self.overruns),
            budget: self.checker.budget,
            stop_at: self.is_late().then_some(Millis(0)),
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

    pub fn answers<'s>(&'s self, args: &Option<Json>, steering: &'s Steering) -> Answers<'s> {
        Answers::new(steering, args.as_ref(), &self.outline.hints, self.rules)
    }

    /// A launch, which counts as exploring the lines that it reaches. Its long prompts are [slimmed](memory::slim).
    fn launch(&self, engine: Engine<'_>, script: &Script, args: &Option<Json>, answers: &mut Answers<'_>) -> Trace {
        let engine = Engine { budget: answers.steering.budget.or(engine.budget), ..engine };
        let mut slimmer = Slimmer::default();
        let trace = engine.run_rewritten(
            script,
            args.as_ref(),
            &mut slimmer,
            &mut *self.cache(args),
            answers,
            &mut VirtualTime,
        );
        let sites: FxHashSet<Site> = trace.calls.iter().filter_map(|call| call.site).collect();
        locked(&self.reached)
            .extend(sites.iter().map(|site| (trace.scripts[site.script].path().map(PathBuf::from), site.line)));
        self.weight.note(&slimmer);
        trace
    }

    fn cache(&self, args: &Option<Json>) -> Box<dyn Cache + '_> {
        if self.journal.is_empty() {
            Box::new(NoCache)
        } else {
            Box::new(JournalCache::new(self.journal, self.rules, self.script, args.as_ref()))
        }
    }

    /// The only run that keeps its whole prompts.
    pub fn run_whole(&self, args: &Option<Json>, steering: &Steering) -> Trace {
        self.engine().run(
            self.script,
            args.as_ref(),
            &mut *self.cache(args),
            &mut self.answers(args, steering),
            &mut VirtualTime,
        )
    }

    pub fn run(&self, args: &Option<Json>, answers: &mut Answers<'_>) -> Trace {
        self.launch(self.engine(), self.script, args, answers)
    }

    pub fn run_steered(&self, args: &Option<Json>, steering: &Steering) -> Trace {
        self.run(args, &mut self.answers(args, steering))
    }

    /// As far as [`MOST_CALLS`].
    pub fn run_past_the_cap(&self, args: &Option<Json>, steering: &Steering) -> Trace {
        self.answer_past_the_cap(args, &mut self.answers(args, steering))
    }

    pub fn answer_past_the_cap(&self, args: &Option<Json>, answers: &mut Answers<'_>) -> Trace {
        answers.most_calls = MOST_CALLS;
        self.launch(Engine { max_calls: 2 * MOST_CALLS, ..self.engine() }, self.script, args, answers)
    }

    /// A run of the watched copies of the script and its children.
    pub fn watch(&self, args: &Option<Json>, steering: &Steering) -> (Trace, Vec<Event>) {
        let engine = Engine { workflows: &Watched(self), ..self.engine() };
        let trace = self.launch(engine, &self.watched_copy(self.script), args, &mut self.answers(args, steering));
        if let Ending::Refused(_) = trace.ending {
            // The copy of a very long script is over the client's limit.
            return (self.run_steered(args, steering), Vec::new());
        }
        let events = events_in(&trace);
        (trace, events)
    }

    fn watched_copy(&self, script: &Script) -> Script {
        let outline = self.outline_of(script);
        let mut copies = locked(&self.watched);
        let known = copies.iter().find(|(known, _)| known == script).map(|(_, copy)| copy.clone());
        known.unwrap_or_else(|| copies.push_mut((script.clone(), watched(script, &outline.names))).1.clone())
    }

    /// A launch in which every call is cached. Resuming it misses only for what has changed, never for a race.
    pub fn run_cached(&self, scenario: &Scenario) -> Trace {
        let mut never = |_: &Call| Reply::new(Outcome::Unsettled);
        let args = scenario.args.as_ref();
        self.engine().run_rewritten(
            self.script,
            args,
            &mut Slimmer::default(),
            &mut scenario.answers(self),
            &mut never,
            &mut VirtualTime,
        )
    }

    /// A run of a script, or of a child, that was edited to show something.
    pub fn with_edits<T>(&self, edits: &[(Script, Script)], run: impl FnOnce(Engine<'_>, &Script) -> T) -> T {
        let edited = Edited { lab: self, edits };
        run(Engine { workflows: &edited, ..self.engine() }, &edited.version_of(self.script.clone()))
    }

    pub fn outline_of(&self, script: &Script) -> Arc<Outline> {
        let mut outlines = locked(&self.outlines);
        let known = outlines.iter().find(|(known, _)| known == script).map(|(_, outline)| outline.clone());
        known.unwrap_or_else(|| outlines.push_mut((script.clone(), Outline::of(script).into())).1.clone())
    }

    /// The script, then each child that a run loaded.
    pub fn scripts(&self) -> Vec<Script> {
        let mut children: Vec<Script> = locked(&self.children).values().flatten().cloned().collect();
        children.retain(|child| child != self.script);
        children.sort_by(|a, b| (a.path(), a.text()).cmp(&(b.path(), b.text())));
        children.dedup();
        children.insert(0, self.script.clone());
        children
    }

    /// Each `agent()` whose line no run has come to.
    pub fn unreached(&self) -> Vec<Place> {
        let mut unreached = Vec::new();
        for script in self.scripts() {
            let (outline, reached) = (self.outline_of(&script), locked(&self.reached));
            let missed = outline
                .agent_calls
                .iter()
                .filter(|(line, _)| !reached.contains(&(script.path().map(PathBuf::from), *line)));
            unreached.extend(missed.map(|(_, span)| Place::new(&script, span.clone())));
        }
        unreached
    }

    pub fn has_reached_all(&self) -> bool {
        self.unreached().is_empty()
    }

    pub fn lines_reached(&self) -> usize {
        locked(&self.reached).len()
    }

    pub fn place_of(&self, trace: &Trace, call: &Call) -> Place {
        let Site { script, line } = call.site.unwrap_or(Site { script: 0, line: 1 });
        self.call_at(&trace.scripts[script], line)
    }

    /// The `agent()` on a line, or else the whole line.
    pub fn call_at(&self, script: &Script, line: u32) -> Place {
        let span = self.outline_of(script).agent_calls.iter().find(|(at, _)| *at == line).map(|(_, span)| span.clone());
        span.map_or_else(|| Place::of_line(script, line), |span| Place::new(script, span))
    }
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

struct Watched<'a>(&'a Lab<'a>);

impl Workflows for Watched<'_> {
    fn load(&self, reference: &ChildRef) -> Result<Script, String> {
        self.0.load(reference).map(|script| self.0.watched_copy(&script))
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
