//! How many calls a launch will make: the least, the most, and the formula where results decide.
//!
//! ```
//! use wf_check::count::Counter;
//! use wf_core::{ClientVersion, Script};
//!
//! let script = Script::new(
//!     "export const meta = { name: 'audit', description: 'Finds, then verifies' }
//!      const schema = { type: 'object', properties: { findings: { type: 'array', items: { type: 'string' } } } }
//!      const found = await parallel(['a', 'b'].map(file => () => agent(`Audit ${file}.`, { schema })))
//!      await parallel(found.flatMap(it => it.findings).map(finding => () => agent(`Verify ${finding}.`)))",
//! );
//! let count = Counter::new(ClientVersion::NEWEST_TESTED).count(&script);
//! assert_eq!(count.formula.to_string(), "2 + 1 for each finding, with no bound");
//! ```

mod assumption;
mod formula;
mod measure;

use std::cmp::Reverse;

use wf_core::engine::{MAX_CALLS, NoWorkflows, Workflows};
use wf_core::files::journal::Row;
use wf_core::trace::Ending;
use wf_core::{Abort, ClientVersion, Json, Limits, Script, Trace};

use super::crash::{Crash, place_of_throw};
use super::finding::clipped;
use super::lab::Lab;
use super::search::{Survey, shortest};
pub use super::sizes::Unit;
use super::{Checker, GivenArgs, Place};
pub use assumption::{Assumption, NoAssumption};
pub use formula::{Formula, Term};
use measure::Measure;

/// How many ways through a script are measured.
const MOST_ROUTES: usize = 4;

/// Counts the live calls of a launch that has not happened yet.
#[derive(Clone)]
pub struct Counter<'a> {
    /// The release whose rules apply.
    pub client: ClientVersion,
    /// The args of the launch.
    pub args: GivenArgs,
    /// Sizes that the user vouches for. Each counts as a bound.
    pub assumed: Vec<Assumption>,
    /// Sizes for the expected run alone, such as those of an earlier run. Other lists get [`Counter::USUAL_SIZE`].
    pub usual: Vec<Assumption>,
    /// The journal that the launch resumes; empty for a first run.
    pub journal: &'a [Row],
    /// `budget.total`, in output tokens.
    pub budget: Option<u64>,
    /// For each run of the script.
    pub limits: Limits,
    /// Where its children are.
    pub workflows: &'a (dyn Workflows + Sync),
}

/// What a [`Counter`] found. It samples made-up answers, and proves nothing. No agent fails in any of its runs.
#[derive(Clone, Debug)]
pub struct Count {
    /// The args that were used, if none were given and the script reads some.
    pub made_up_args: Option<Json>,
    /// The run with the fewest live calls.
    pub least: Trace,
    /// The longest way through the script, with each list at its assumed or usual size.
    pub expected: Trace,
    /// The run with the most live calls. `None` if there is no bound, or if the count [stopped](Self::stopped).
    pub most: Option<Trace>,
    /// The count in words and figures.
    pub formula: Formula,
    /// Why the real launch may go on where the made-up ones did not. No limit can be held against such a count.
    pub stopped: Option<Stop>,
    /// `agent()` calls that no run came to, as behind a gate.
    pub unreached: Vec<Place>,
    /// Assumptions whose name is that of no list and no loop.
    pub unused: Vec<Assumption>,
}

/// Why a count does not cover the whole script.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Stop {
    /// The client would not start it, for this reason.
    #[error("the client would refuse the script: {0}")]
    Refused(String),
    /// It returned or threw before its first call, with this value or error.
    #[error("the script ends before its first call, with {0}")]
    NoCall(String),
    /// It threw, or one of its slots did.
    #[error("with made-up answers the script throws{}: {error}", line.map(|line| format!(" at line {line}")).unwrap_or_default())]
    Threw {
        /// Its first line.
        error: String,
        /// Where, if that is known.
        line: Option<u32>,
    },
    /// It waits for a promise that nothing will settle.
    #[error("the script waits for something that never happens")]
    Stalled,
    /// It ran into one of the [`Limits`].
    #[error("{0}")]
    GivenUp(Abort),
    /// The count took longer than [`Checker::DEFAULT_DEADLINE`].
    #[error("counting the calls took too long")]
    OutOfTime,
}

impl Counter<'_> {
    /// How many items a list is taken to have when nothing says.
    pub const USUAL_SIZE: u64 = 5;

    /// For a first run with made-up args.
    pub fn new(client: ClientVersion) -> Self {
        Self {
            client,
            args: GivenArgs::Unknown,
            assumed: Vec::new(),
            usual: Vec::new(),
            journal: &[],
            budget: None,
            limits: Limits::default(),
            workflows: &NoWorkflows,
        }
    }

    /// Runs the script a few times if no answer decides anything, and up to some hundred times if many do.
    pub fn count(&self, script: &Script) -> Count {
        let made_up_args = match self.args {
            GivenArgs::Unknown => made_up_args(script, self.client, self.limits, self.workflows),
            GivenArgs::Known(_) => None,
        };
        let args = if let GivenArgs::Known(args) = &self.args { args.clone() } else { made_up_args.clone() };
        let (budget, limits, workflows) = (self.budget, self.limits, self.workflows);
        let checker =
            Checker { args: GivenArgs::Known(args.clone()), budget, limits, workflows, ..Checker::new(self.client) };
        let lab = Lab::new(&checker, script).resuming(self.journal);
        lab.with_room(|| Count { made_up_args, ..self.count_in(&lab, &args) })
    }

    fn count_in(&self, lab: &Lab<'_>, args: &Option<Json>) -> Count {
        let survey = Survey::of(lab);
        let mut routes: Vec<_> = survey.covering().into_iter().map(|route| route.steering.clone()).collect();
        routes.truncate(MOST_ROUTES);
        if routes.is_empty() {
            routes.push(Default::default());
        }
        let measures: Vec<Measure> =
            lab.within_memory(|| routes.iter().map(|route| Measure::of(self, lab, args, route)).collect());
        let is_used = |it: &&Assumption| measures.iter().any(|measure| measure.used.contains(it));
        let unused = self.assumed.iter().filter(|it| !is_used(it)).cloned().collect();

        let fewest = measures
            .iter()
            .map(|measure| lab.run_whole(args, &measure.with_assumed(shortest(lab, args, measure.emptied.clone()))));
        let least = fewest.min_by_key(|trace| (!matches!(trace.ending, Ending::Returned(_)), trace.counts().live));
        let widest =
            measures.iter().min_by_key(|it| (it.most.is_some(), Reverse(it.formula.most), Reverse(it.expected_calls)));
        let (least, widest) = least.zip(widest).expect("there is a route");
        let expected = lab.run_whole(args, &widest.expected);
        let least = if least.counts().live <= expected.counts().live { least } else { expected.clone() };
        let stopped = if lab.is_late() { Some(Stop::OutOfTime) } else { stop_of(&expected) };
        let most = match &widest.most {
            Some(_) if stopped.is_some() => None,
            Some(_) if widest.formula.most == Some(expected.counts().live) => Some(expected.clone()),
            most => most.as_ref().map(|steering| lab.run_whole(args, steering)),
        };
        let formula = Formula {
            least: least.counts().live,
            most: most.as_ref().map(|it| it.counts().live),
            ..widest.formula.clone()
        };
        Count { made_up_args: None, least, expected, most, formula, stopped, unreached: lab.unreached(), unused }
    }
}

fn stop_of(trace: &Trace) -> Option<Stop> {
    let first_line = |text: &str| clipped(text.lines().next().unwrap_or_default(), 200);
    match &trace.ending {
        Ending::Refused(refusal) => Some(Stop::Refused(refusal.reason.clone())),
        Ending::Aborted(abort) => Some(Stop::GivenUp(abort.clone())),
        Ending::Threw { error, .. } if trace.calls.is_empty() => Some(Stop::NoCall(first_line(error))),
        Ending::Returned(value) if trace.calls.is_empty() => {
            Some(Stop::NoCall(first_line(value.as_ref().map_or("no result", Json::text))))
        }
        // The client ends these two as well.
        Ending::Threw { error, .. } if trace.calls.len() >= MAX_CALLS || error.contains("token budget exceeded") => {
            None
        }
        Ending::Threw { error, .. } => {
            Some(Stop::Threw { error: first_line(error), line: place_of_throw(trace).map(|place| place.line) })
        }
        Ending::Stalled | Ending::Unknown => Some(Stop::Stalled),
        Ending::Returned(_) => {
            let crash = Crash::in_slots(trace).next()?;
            Some(Stop::Threw { error: first_line(crash.error), line: crash.place.map(|place| place.line) })
        }
    }
}

/// The plainest args that take a script to its calls, made up from how it uses them. `None` if it reads no args.
pub fn made_up_args(
    script: &Script,
    client: ClientVersion,
    limits: Limits,
    workflows: &(dyn Workflows + Sync),
) -> Option<Json> {
    let checker = Checker { limits, workflows, ..Checker::new(client) };
    let lab = Lab::new(&checker, script);
    if !lab.makes_up_args() {
        return None;
    }
    let plainest = Default::default();
    let first = lab.run_steered(&lab.args_past_gates(&plainest), &plainest);
    if !first.calls.is_empty() && matches!(first.ending, Ending::Returned(_)) {
        return lab.args_past_gates(&plainest);
    }
    let survey = lab.with_room(|| Survey::of(&lab));
    let best = survey.sound_routes().min_by_key(|route| {
        (
            route.questions.is_empty(),
            !route.returns,
            route.arg_choices(),
            route.steering.style % 2,
            Reverse(route.questions.len()),
        )
    });
    lab.args_past_gates(best.map_or(&plainest, |route| &route.steering))
}
