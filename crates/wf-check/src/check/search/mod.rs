//! Finds answers and args that take a script to each of its calls.
//!
//! Chance alone rarely gets past several checks in a row. So a [watched](super::source::watched) copy of the script is
//! run, and tells which way its tests went and what it looked for in vain. That suggests small changes to the
//! [`Steering`]. A change that shows something new is kept, and changed further.

mod extremes;
mod inventory;
mod moves;
mod wishes;

use std::cmp::Reverse;

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};
use wf_core::trace::Ending;

use super::answers::{Question, Source, Steering};
use super::lab::{Lab, affordable, is_usable};
use super::source::{Event, Test};
pub use extremes::{longest, shortest};
pub use inventory::{Entry, Inventory};
use moves::{Change, Move, Reason, circumstances, value_moves};

/// The styles that a search starts from.
const STARTS: u64 = 4;
/// It does not depend on the machine, so that a seed means the same everywhere.
const BATCH: usize = 6;
/// How many runs in a row may show nothing new while a line is still unreached, and once all are reached.
const PATIENCE: usize = 240;
const PATIENCE_AT_THE_END: usize = 36;
/// From how many different runs one change is tried.
const TRIES_A_CHANGE: usize = 4;

/// One way through the script.
pub struct Route {
    pub steering: Steering,
    pub questions: FxHashSet<Question>,
    pub returns: bool,
    /// A made-up arg was compared as a number and is none, so no user would have given it.
    has_odd_args: bool,
    events: Vec<Event>,
    untried: Vec<Move>,
    affordable: usize,
}

impl Route {
    pub fn arg_choices(&self) -> usize {
        self.steering.choices().iter().filter(|(spot, _)| spot.source == Source::Args).count()
    }
}

/// What a search found.
#[derive(Default)]
pub struct Survey {
    routes: Vec<Route>,
    sides: FxHashSet<(Test, bool)>,
    questions: FxHashSet<Question>,
    repairs: FxHashSet<Change>,
    /// The fields that the script read in vain. A new one shows that it got past the one before.
    missing: FxHashSet<String>,
    /// The comparisons, by their names, that have had a value on each side.
    compared: FxHashSet<String>,
    /// For each comparison of numbers, by its names, how near the two have come.
    nearest: FxHashMap<String, f64>,
    tries: FxHashMap<Change, usize>,
}

impl Survey {
    pub fn of(lab: &Lab<'_>) -> Self {
        let mut survey = Self::default();
        // The first runs alone, so that a script that hoards memory does not get the limit once for each core.
        let mut starts = vec![follow(lab, Steering::of_style(0))];
        lab.within_memory(|| {
            starts.par_extend((1..STARTS).into_par_iter().map(|style| follow(lab, Steering::of_style(style))))
        });
        for start in starts {
            survey.learn_from(&start);
            survey.routes.push(start);
        }
        lab.within_memory(|| survey.search(lab));
        survey
    }

    fn search(&mut self, lab: &Lab<'_>) {
        let (mut runs, mut fruitless) = (0, 0);
        while fruitless < self.patience(lab) && runs < self.most_runs() && !lab.is_late() {
            let batch = self.next_batch();
            if batch.is_empty() {
                break;
            }
            (runs, fruitless) = (runs + batch.len(), fruitless + batch.len());
            for route in batch.into_par_iter().map(|steering| follow(lab, steering)).collect::<Vec<_>>() {
                let asked = self.questions.len();
                if self.learn_from(&route) {
                    self.routes.push(route);
                    if self.questions.len() > asked || !lab.has_reached_all() {
                        fruitless = 0;
                    }
                }
            }
        }
    }

    fn most_runs(&self) -> usize {
        self.routes.iter().map(|route| route.affordable).min().unwrap_or(0) * 5
    }

    fn patience(&self, lab: &Lab<'_>) -> usize {
        if !lab.has_reached_all() || !self.routes.iter().any(|route| route.returns) {
            return PATIENCE;
        }
        // A helper that many questions go through says nothing about how far a run got.
        let has_helpers = self.questions.len() > lab.lines_reached();
        if has_helpers || !self.repairs.is_empty() { PATIENCE_AT_THE_END } else { 0 }
    }

    /// Says whether the route showed anything new.
    fn learn_from(&mut self, route: &Route) -> bool {
        let known = (self.sides.len(), self.questions.len(), self.repairs.len(), self.missing.len());
        let mut is_nearer = false;
        for event in &route.events {
            match event {
                Event::Side { test, side, .. } => drop(self.sides.insert((*test, *side))),
                Event::Missing { name, .. } => drop(self.missing.insert(name.clone())),
                Event::Compared { left, right, names } => {
                    is_nearer |= self.compared.insert(names.clone());
                    let Some((left, right)) = left.as_f64().zip(right.as_f64()) else { continue };
                    let nearest = self.nearest.entry(names.clone()).or_insert(f64::INFINITY);
                    is_nearer |= (left - right).abs() + 1.0 <= *nearest;
                    *nearest = nearest.min((left - right).abs());
                }
                _ => {}
            }
        }
        self.questions.extend(&route.questions);
        self.repairs.extend(route.untried.iter().filter(|it| it.reason == Reason::Repair).map(|it| it.change.clone()));
        let is_furthest =
            |other: &Route| (route.returns, route.questions.len()) > (other.returns, other.questions.len());
        let is_best = route.steering.is_untroubled() && self.sound_routes().all(is_furthest);
        is_nearer
            || is_best
            || known != (self.sides.len(), self.questions.len(), self.repairs.len(), self.missing.len())
    }

    /// The names in those tests of a route that have only ever gone one way.
    fn undecided_names<'r>(&self, route: &'r Route) -> FxHashSet<&'r str> {
        let mut undecided = FxHashSet::default();
        for event in &route.events {
            if let Event::Side { test, side, names } = event
                && !self.sides.contains(&(*test, !side))
            {
                undecided.extend(names.split(' '));
            }
        }
        undecided
    }

    fn next_batch(&mut self) -> Vec<Steering> {
        let mut ranked = Vec::new();
        for (nth, route) in self.routes.iter().enumerate() {
            let undecided = self.undecided_names(route);
            if undecided.is_empty() && route.returns {
                continue;
            }
            for (offset, candidate) in route.untried.iter().enumerate() {
                let tries = self.tries.get(&candidate.change).copied().unwrap_or(0);
                let is_named = candidate.field.as_deref().is_some_and(|field| undecided.contains(field));
                let doubt = match candidate.reason {
                    Reason::Repair => 0,
                    _ if is_named => 1,
                    Reason::Wish | Reason::Circumstance => 2,
                    Reason::Variation => 3,
                };
                let doubt = doubt + 2 * tries + usize::from(!route.steering.is_untroubled());
                if tries < TRIES_A_CHANGE {
                    ranked.push((
                        (doubt, Reverse(route.questions.len()), Reverse(nth), Reverse(candidate.call)),
                        nth,
                        offset,
                    ));
                }
            }
        }
        ranked.sort_unstable();
        let (mut batch, mut taken) = (Vec::new(), Vec::new());
        let mut changes = FxHashSet::default();
        for (_, nth, offset) in ranked {
            let (route, change) = (&self.routes[nth], &self.routes[nth].untried[offset].change);
            if batch.len() < BATCH && changes.insert(change) {
                batch.push(change.applied_to(&route.steering));
                *self.tries.entry(change.clone()).or_default() += 1;
                taken.push((nth, offset));
            }
        }
        taken.sort_unstable();
        for (nth, offset) in taken.into_iter().rev() {
            self.routes[nth].untried.remove(offset);
        }
        batch
    }

    /// Those on which every agent succeeds, with args that a user might give.
    pub fn sound_routes(&self) -> impl Iterator<Item = &Route> {
        self.routes.iter().filter(|route| route.steering.is_untroubled() && !route.has_odd_args)
    }

    /// Few sound routes that together ask every question, the furthest first.
    pub fn covering(&self) -> Vec<&Route> {
        let (mut chosen, mut asked) = (Vec::<&Route>::new(), FxHashSet::default());
        loop {
            let has_return = chosen.iter().any(|route| route.returns);
            let gain =
                |route: &Route| route.questions.difference(&asked).count() + usize::from(route.returns && !has_return);
            let best = self.sound_routes().min_by_key(|route| (Reverse(gain(route)), route.steering.choices().len()));
            match best {
                Some(route) if gain(route) > 0 => {
                    asked.extend(&route.questions);
                    chosen.push(route);
                }
                _ => return chosen,
            }
        }
    }

    pub fn events(&self) -> impl Iterator<Item = &Event> {
        self.routes.iter().flat_map(|route| &route.events)
    }

    /// Whether the sound routes met no test at all, so that there is only one way through the script.
    pub fn has_one_way(&self) -> bool {
        !self.sound_routes().flat_map(|route| &route.events).any(|event| matches!(event, Event::Side { .. }))
    }
}

fn follow(lab: &Lab<'_>, steering: Steering) -> Route {
    let args = lab.args_past_gates(&steering);
    let (trace, events) = lab.watch(&args, &steering);
    let mut untried = Vec::new();
    if is_usable(&trace) {
        let inventory = Inventory::of(&trace, if lab.makes_up_args() { args.as_ref() } else { None });
        untried = value_moves(&inventory, &events, &lab.outline.hints);
        untried.extend(circumstances(&trace, lab.outline.names.iter().any(|it| it.name == "budget")));
    }
    let compares_arg = |event: &Event| match event {
        Event::Compared { left, right, .. } => {
            let is_arg = |value: &serde_json::Value| value.as_str().is_some_and(|text| text.starts_with("stub-arg"));
            (is_arg(left) && right.is_number()) || (is_arg(right) && left.is_number())
        }
        Event::Used { text, r#as } => r#as == "number" && text.starts_with("stub-arg"),
        _ => false,
    };
    Route {
        questions: trace.calls.iter().map(Question::of).collect(),
        returns: matches!(trace.ending, Ending::Returned(_)),
        has_odd_args: steering.choices().iter().any(|(spot, _)| spot.source == Source::Args)
            && events.iter().any(compares_arg),
        affordable: affordable(trace.calls.len()),
        steering,
        events,
        untried,
    }
}
