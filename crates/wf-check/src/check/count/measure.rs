//! The formula, and the smallest, expected and largest sizes, of one way through a script.

use rayon::prelude::*;
use wf_core::Json;
use wf_core::engine::MAX_CALLS;

use super::assumption::{ROUNDS, name_of};
use super::formula::{Slope, calls_each, rest, slope};
use super::{Assumption, Counter, Formula, Term};
use crate::check::answers::{Choice, Part, Spot, Stamina, Steering};
use crate::check::lab::Lab;
use crate::check::loops::Rounds;
use crate::check::search::longest;
use crate::check::sizes::{Dimension, Growth, Ruler, USUAL_ROUNDS, Unit, calls_asked_for};

pub struct Measure {
    /// Its `least` is not filled in.
    pub formula: Formula,
    /// Each list that adds calls is empty.
    pub emptied: Steering,
    pub expected: Steering,
    pub expected_calls: usize,
    pub most: Option<Steering>,
    pub used: Vec<Assumption>,
    assumed: Vec<(Spot, u64)>,
}

impl Measure {
    pub fn of(counter: &Counter<'_>, lab: &Lab<'_>, args: &Option<Json>, route: &Steering) -> Self {
        let assumed_rounds = counter.assumed.iter().rfind(|it| it.name == ROUNDS);
        let rounds = assumed_rounds.map_or(USUAL_ROUNDS, |it| it.size as u32);
        let ruler = Ruler::new(lab, args, &longest(lab, args, route.lasting(Stamina::Endless)), rounds);
        let size_in = |sizes: &[Assumption], of: &Dimension| sizes.iter().rfind(|it| it.is_about(of)).map(|it| it.size);
        let assumed = |dimension: &Dimension| size_in(&counter.assumed, dimension);
        let usual = |dimension: &Dimension| {
            let size = assumed(dimension).or(size_in(&counter.usual, dimension)).unwrap_or(Counter::USUAL_SIZE);
            size.min(dimension.most.unwrap_or(u64::MAX))
        };

        let mut slopes: Vec<Slope<'_>> = ruler.dimensions.par_iter().filter_map(|it| slope(&ruler, it)).collect();
        let partners = partners(&ruler, &slopes);
        let mut growing: Vec<&Dimension> = slopes.iter().map(|it| it.dimension).collect();
        growing.extend(&partners);
        if let Some(dimension) = partners.first() {
            slopes.retain(|it| !partners.iter().any(|partner| partner.spot == it.dimension.spot));
            let (smaller, larger) = (ruler.at(&partners, 1), ruler.at(&partners, 2));
            slopes.push(Slope { dimension, smaller, larger, growth: Growth::Unbounded });
        }
        let leader = |it| leader_of(it, &partners);
        let expected = ruler.sized(growing.iter().map(|it| (*it, usual(leader(*it)))));
        let trace = lab.run_past_the_cap(args, &expected);

        let each = calls_each(&slopes);
        let fixed = rest(&slopes, &each, &ruler.base);
        let term = |(Slope { dimension, growth, .. }, calls_each): (&Slope<'_>, &f64)| Term {
            name: name_of(dimension).into(),
            unit: dimension.unit,
            place: dimension.giver.1.clone(),
            calls_each: *calls_each,
            size: usual(dimension),
            answers: dimension.extent_in(&trace).lists,
            is_assumed: assumed(dimension).is_some(),
            is_bounded: *growth != Growth::Unbounded || assumed(dimension).is_some(),
        };
        let mut formula = Formula {
            fixed: fixed.round().max(0.0) as usize,
            terms: slopes.iter().zip(&each).map(term).collect(),
            is_exact: (rest(&slopes, &each, &trace) - fixed.round().max(0.0)).abs() < 0.01,
            ..Formula::default()
        };
        let mut used: Vec<_> =
            counter.assumed.iter().filter(|it| ruler.dimensions.iter().any(|of| it.is_about(of))).cloned().collect();
        if ruler.loops_forever {
            used.extend(assumed_rounds.cloned());
            add_loop(&mut formula, &ruler, &expected, rounds, assumed_rounds.is_some());
        }

        let peak = |of: &Dimension| match slopes.iter().find(|it| it.dimension.spot == of.spot)?.growth {
            Growth::Bounded { peak } => Some(peak.min(MAX_CALLS as u64)),
            Growth::None | Growth::Unbounded => None,
        };
        let largest = |it: &Dimension| assumed(it).or(peak(it)).unwrap_or(usual(it));
        let is_bounded = formula.terms.iter().all(|term| term.is_bounded);
        let most = is_bounded.then(|| {
            let full = ruler.sized(growing.iter().map(|it| (*it, largest(leader(*it)))));
            // A script may give up on lists that are too long together.
            let calls = |steering: &Steering| lab.run_steered(args, steering).counts().live;
            [(calls(&full), full), (calls(&expected), expected.clone())].into_iter().max_by_key(|(calls, _)| *calls)
        });
        let (most_calls, most) = most.flatten().unzip();
        formula.most = most_calls;
        let emptied = ruler.sized(growing.iter().map(|it| (*it, assumed(leader(*it)).unwrap_or(0))));
        let assumed = growing.iter().filter_map(|it| Some((it.spot.clone(), assumed(leader(*it))?))).collect();
        Self { formula, emptied, expected_calls: trace.counts().live, expected, most, used, assumed }
    }

    pub fn with_assumed(&self, mut steering: Steering) -> Steering {
        for (spot, size) in &self.assumed {
            steering.choose(spot.clone(), Choice::Size(*size));
        }
        steering
    }
}

/// Lists that only grow together have the size of the first.
fn leader_of<'d>(dimension: &'d Dimension, partners: &[&'d Dimension]) -> &'d Dimension {
    if partners.iter().any(|partner| partner.spot == dimension.spot) { partners[0] } else { dimension }
}

/// Lists that each seem to have a bound only because another stays short, as when one has a verdict for each item of the other.
fn partners<'r>(ruler: &'r Ruler<'_>, slopes: &[Slope<'_>]) -> Vec<&'r Dimension> {
    let is_unbounded = |it: &Dimension| {
        slopes.iter().any(|slope| slope.dimension.spot == it.spot && slope.growth == Growth::Unbounded)
    };
    let is_free = |it: &&Dimension| it.unit == Unit::Item && it.most.is_none() && !it.spot.path.contains(&Part::Item);
    let mut partners: Vec<&Dimension> =
        ruler.dimensions.iter().filter(is_free).filter(|it| !is_unbounded(it)).collect();
    if partners.len() < 2 || ruler.growth(&partners) != Growth::Unbounded {
        return Vec::new();
    }
    let calls = calls_asked_for(&ruler.at(&partners, 100));
    for nth in (0..partners.len()).rev() {
        let left_out = partners.remove(nth);
        if calls_asked_for(&ruler.at(&partners, 100)) < calls {
            partners.insert(nth, left_out);
        }
    }
    partners
}

/// The calls for lists that have a bound become part of the figure for a round.
fn add_loop(formula: &mut Formula, ruler: &Ruler<'_>, expected: &Steering, rounds: u32, is_assumed: bool) {
    let endless = ruler.lab.run_past_the_cap(ruler.args, &expected.lasting(Stamina::Endless));
    let Some(Rounds { place, calls_before, calls_each }) = Rounds::of(ruler.lab, &endless) else { return };
    formula.terms.retain(|term| !term.is_bounded || term.is_assumed);
    let for_items: f64 = formula.terms.iter().map(|term| term.calls_each * (term.size * term.answers) as f64).sum();
    let calls_each = (calls_each as f64 - for_items / f64::from(rounds.max(1))).max(1.0).round();
    let (name, size) = (ROUNDS.into(), rounds.into());
    let term =
        Term { name, unit: Unit::Round, place, calls_each, size, answers: 1, is_assumed, is_bounded: is_assumed };
    formula.terms.insert(0, term);
    (formula.fixed, formula.is_exact) = (calls_before, false);
}
