//! How many calls a launch will make, where results decide that.

use rustc_hash::FxHashSet;
use serde::Serialize;
use wf_check::check::GivenArgs;
use wf_check::count::{Assumption, Count, Counter, Formula, made_up_args};
use wf_core::engine::{Engine, WorkflowFiles};
use wf_core::files::Places;
use wf_core::history::{Inputs, Resume};
use wf_core::trace::{Basis, Ending};
use wf_core::{Call, ClientVersion, History, Json, Script, Trace};
use wf_cost::estimate::Part;

use super::{CostCaveat, Terms};
use crate::{Throw, Wfx, predict};

/// How many live calls a launch makes, where results that are still to come decide that.
#[derive(Clone, Debug, Serialize)]
pub struct CallCount {
    /// Such as `16 + 3 for each finding, with no bound`.
    pub formula: String,
    /// The same in figures, with the least and the most.
    #[serde(flatten)]
    pub figures: Formula,
    /// The price of the fewest calls.
    pub with_least: Part,
    /// The price of the most. `None` if there is no bound, or the count stopped.
    pub with_most: Option<Part>,
    /// Why the real launch may go on where wfx's did not.
    pub stopped: Option<String>,
    /// The names that `--assume` can give a size, and has not.
    pub can_assume: Vec<String>,
}

impl CallCount {
    pub(super) fn of(count: &Count, price: impl Fn(&Trace) -> Part) -> Self {
        let mut can_assume = Vec::new();
        for term in count.formula.terms.iter().filter(|term| !term.is_assumed) {
            if !can_assume.contains(&term.name) {
                can_assume.push(term.name.clone());
            }
        }
        Self {
            formula: count.formula.to_string(),
            figures: count.formula.clone(),
            with_least: price(&count.least),
            with_most: count.most.as_ref().map(price),
            stopped: count.stopped.as_ref().map(ToString::to_string),
            can_assume,
        }
    }

    /// Whether the launch makes one number of calls, whatever its agents answer.
    pub fn is_fixed(&self) -> bool {
        self.figures.terms.is_empty() && self.figures.most == Some(self.figures.least)
    }

    /// Such as `--assume findings=N`. `None` if no size is open.
    pub fn how_to_assume(&self) -> Option<String> {
        let options: Vec<_> = self.can_assume.iter().map(|name| format!("--assume {name}=N")).collect();
        (!options.is_empty()).then(|| options.join(" "))
    }
}

impl Terms {
    /// Counts the calls of a resume, if that is asked for or its plan rests on a made-up list. With sizes assumed, the
    /// launch that has them takes the plan's place.
    pub(crate) fn count_resume(&mut self, wfx: &Wfx, history: &History<'_>, resume: &Resume, plan: &mut Trace) {
        let is_a_made_up_list = |call: &Call| call.agent.is_none() && call.options.text().contains(r#""array""#);
        let is_asked_for = self.limits.are_set() || !self.assumed.is_empty();
        if !is_asked_for && !is_cut_short(plan) && !plan.live_calls().any(is_a_made_up_list) {
            return;
        }
        let workflows = WorkflowFiles(history.run.places.clone());
        let counter = Counter {
            usual: Assumption::seen_in(&history.last().trace),
            journal: history.rows_for(resume),
            ..self.counter(wfx, &resume.inputs, &workflows)
        };
        self.count_with(&counter, &resume.inputs.script, plan);
        if !self.assumed.is_empty() {
            self.take_expected_launch(plan);
        }
    }

    /// The same for a first launch. `earlier` gave the plan its results, which then stand unless they lead nowhere.
    pub(super) fn count_first_launch(&mut self, wfx: &Wfx, inputs: &Inputs, earlier: Option<&Trace>, plan: &mut Trace) {
        let workflows = WorkflowFiles(Places::here(&wfx.store));
        let usual = earlier.map(Assumption::seen_in).unwrap_or_default();
        self.count_with(&Counter { usual, ..self.counter(wfx, inputs, &workflows) }, &inputs.script, plan);
        if earlier.is_none() || is_cut_short(plan) || !self.assumed.is_empty() {
            self.take_expected_launch(plan);
        }
    }

    fn counter<'a>(&self, wfx: &Wfx, inputs: &Inputs, workflows: &'a WorkflowFiles) -> Counter<'a> {
        Counter {
            args: GivenArgs::Known(inputs.args.clone()),
            assumed: self.assumed.clone(),
            budget: wfx.budget,
            limits: wfx.limits,
            workflows,
            ..Counter::new(inputs.client)
        }
    }

    fn count_with(&mut self, counter: &Counter<'_>, script: &Script, plan: &Trace) {
        self.count = plan.had_stand_ins.then(|| counter.count(script));
    }

    fn take_expected_launch(&self, plan: &mut Trace) {
        let Some(count) = &self.count else { return };
        let certain: FxHashSet<_> = plan.calls.iter().filter_map(Call::known_key).collect();
        *plan = Trace { had_stand_ins: true, ..count.expected.clone() };
        for call in plan.calls.iter_mut().filter(|call| !certain.contains(&call.key)) {
            call.basis = Basis::Projected;
        }
    }

    pub(super) fn notes_on_count(&self) -> Vec<CostCaveat> {
        let unused = self.count.as_ref().map_or(&self.assumed, |count| &count.unused);
        let mut notes: Vec<_> = unused.iter().cloned().map(CostCaveat::AssumptionMatchesNothing).collect();
        notes.extend(self.made_up_args.clone().map(CostCaveat::MadeUpArgs));
        notes
    }
}

fn is_cut_short(plan: &Trace) -> bool {
    plan.had_stand_ins && !(matches!(plan.ending, Ending::Returned(_)) && plan.swallowed.is_empty())
}

/// Args for a script that was given none, as `wfx check` makes them up. `None` if it gets as far without.
pub(crate) fn args_it_needs(
    engine: Engine<'_>,
    script: &Script,
    client: ClientVersion,
    files: &WorkflowFiles,
) -> Option<Json> {
    let made_up = made_up_args(script, client, engine.limits, files)?;
    let reach = |args| {
        let trace = predict::first_launch(engine, script, args, None).ok()?;
        Throw::certain_in(&trace).is_none().then_some(trace.calls.len())
    };
    (reach(Some(&made_up)) > reach(None)).then_some(made_up)
}
