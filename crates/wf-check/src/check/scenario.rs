//! The first launches that the rules start from.

use std::cmp::Reverse;

use rayon::prelude::*;
use rustc_hash::FxHashSet;
use wf_core::trace::Ending;
use wf_core::{Json, Trace};

use super::Seed;
use super::answers::{Answers, Question, Steering};
use super::lab::{Lab, is_usable};
use super::search::Survey;

/// The seeds that leave everything to their style, whatever the search found.
const PLAIN_SEEDS: u64 = 2;

/// A first launch in which every agent succeeds.
pub struct Scenario {
    pub seed: Seed,
    pub args: Option<Json>,
    /// How many gates its args answer.
    pub gates_passed: usize,
    pub steering: Steering,
    pub trace: Trace,
    pub questions: FxHashSet<Question>,
}

impl Scenario {
    pub fn new(seed: Seed, args: Option<Json>, gates_passed: usize, steering: Steering, trace: Trace) -> Self {
        let questions = trace.calls.iter().map(Question::of).collect();
        Self { seed, args, gates_passed, steering, trace, questions }
    }

    /// One for each seed and each number of gates passed, those that ask the most questions first.
    pub fn all(lab: &Lab<'_>, survey: &Survey) -> Vec<Self> {
        let routes = steered_routes(survey);
        let starts =
            lab.checker.seeds.iter().flat_map(|seed| (0..=lab.checker.gates.len()).map(|passed| (*seed, passed)));
        let launch = |(seed, passed): (Seed, usize)| {
            let steering = steering_of(seed, &routes);
            let args = lab.args_at(&steering, passed).ok()?;
            let trace = lab.run_steered(&args, &steering);
            Some(Self::new(seed, args, passed, steering, trace))
        };
        let mut scenarios: Vec<Self> = starts.collect::<Vec<_>>().into_par_iter().filter_map(launch).collect();
        scenarios.sort_by_key(|it| (Reverse(it.questions.len()), !it.returns()));
        scenarios
    }

    pub fn answers<'s>(&'s self, lab: &'s Lab<'_>) -> Answers<'s> {
        lab.answers(&self.args, &self.steering)
    }

    /// Whether it can be run again at little cost.
    pub fn is_usable(&self) -> bool {
        is_usable(&self.trace)
    }

    pub fn returns(&self) -> bool {
        matches!(self.trace.ending, Ending::Returned(_))
    }
}

/// The routes that the plain seeds do not follow.
fn steered_routes(survey: &Survey) -> Vec<&Steering> {
    let has_a_plain_seed = |steering: &Steering| steering.is_plain() && steering.style < PLAIN_SEEDS;
    survey.covering().into_iter().map(|route| &route.steering).filter(|it| !has_a_plain_seed(it)).collect()
}

/// How many seeds it takes to follow each route that the search found.
pub fn seeds_needed(survey: &Survey) -> u64 {
    PLAIN_SEEDS + steered_routes(survey).len() as u64
}

/// After the plain seeds comes one for each route. Of the rest, half follow a route in a style of their own.
fn steering_of(Seed(seed): Seed, routes: &[&Steering]) -> Steering {
    let Some(nth) = seed.checked_sub(PLAIN_SEEDS).map(|nth| nth as usize) else { return Steering::of_style(seed) };
    match routes.get(nth) {
        Some(route) => (*route).clone(),
        None if routes.is_empty() || seed % 4 < 2 => Steering::of_style(seed),
        None => routes[nth / 4 % routes.len()].in_style(seed),
    }
}

/// The first usable scenario and each that asks a question which none before it does, up to `most`.
pub fn covering(scenarios: &[Scenario], most: usize) -> Vec<&Scenario> {
    let (mut chosen, mut asked) = (Vec::new(), FxHashSet::default());
    for scenario in scenarios.iter().filter(|scenario| scenario.is_usable()) {
        if chosen.len() < most && (chosen.is_empty() || !scenario.questions.is_subset(&asked)) {
            asked.extend(&scenario.questions);
            chosen.push(scenario);
        }
    }
    chosen
}
