//! `unbounded-fan-out`: an agent's answer decides how many calls are made, and nothing limits it.

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};
use wf_core::{Call, Trace};

use super::Found;
use crate::check::answers::{Question, Stamina};
use crate::check::lab::{Lab, MOST_CALLS, affordable};
use crate::check::scenario::Scenario;
use crate::check::sizes::{Dimension, Growth, Ruler, USUAL_ROUNDS, Unit, calls_asked_for};
use crate::check::{Finding, Level, Rule, Sample};

const SAMPLE_SIZES: [u64; 3] = [1, 10, 100];
/// Whether a list is used can depend on the other answers.
const SCENARIOS_A_QUESTION: usize = 3;

pub fn check(lab: &Lab<'_>, scenarios: &[Scenario]) -> Found {
    let (mut findings, mut told) = (Vec::new(), FxHashSet::default());
    let mut times_asked = FxHashMap::<Question, usize>::default();
    let mut lists_left = affordable(scenarios.first().map_or(0, |it| it.trace.calls.len()));
    for scenario in scenarios.iter().filter(|it| it.is_usable()) {
        let is_new = |question: &Question| times_asked.get(question).is_none_or(|times| *times < SCENARIOS_A_QUESTION);
        if !scenario.questions.iter().any(is_new) {
            continue;
        }
        scenario.questions.iter().for_each(|question| *times_asked.entry(*question).or_default() += 1);
        let ruler = Ruler::new(lab, &scenario.args, &scenario.steering, USUAL_ROUNDS);
        let is_open = |it: &&Dimension| it.most.is_none() && !told.contains(&it.spot);
        let open: Vec<&Dimension> = ruler.dimensions.iter().filter(is_open).take(lists_left).collect();
        lists_left -= open.len();
        let found: Vec<_> =
            open.into_par_iter().filter_map(|it| Some((it.spot.clone(), growth(&ruler, it)?))).collect();
        for (spot, finding) in found {
            told.insert(spot);
            findings.push(finding.seeded(scenario.seed));
        }
        if ruler.loops_forever {
            break;
        }
    }
    if findings.is_empty() {
        findings.extend(lab.checker.max_calls.and_then(|most| over_the_limit(lab, scenarios, most)));
    }
    findings.into()
}

/// The first call of the line that made the most calls beyond those of `fewer`.
pub fn busiest<'t>(trace: &'t Trace, fewer: &[Call]) -> Option<&'t Call> {
    let mut counts = FxHashMap::<_, isize>::default();
    trace.calls.iter().for_each(|call| *counts.entry(call.site).or_default() += 1);
    fewer.iter().for_each(|call| *counts.entry(call.site).or_default() -= 1);
    trace.calls.iter().rev().max_by_key(|call| counts[&call.site])
}

pub fn count_of(calls: usize) -> String {
    if calls >= MOST_CALLS { format!("at least {MOST_CALLS}") } else { calls.to_string() }
}

fn growth(ruler: &Ruler<'_>, dimension: &Dimension) -> Option<Finding> {
    let (lab, [one, ten, hundred]) = (ruler.lab, SAMPLE_SIZES);
    let at = |size| ruler.at(&[dimension], size);
    // Most lists are cleared by this one run.
    let at_hundred = calls_asked_for(&at(hundred));
    if at_hundred <= ruler.base.calls.len() || lab.checker.max_calls.is_some_and(|most| at_hundred <= most) {
        return None;
    }
    if ruler.growth(&[dimension]) != Growth::Unbounded {
        return None;
    }
    let (few, some) = (at(one), at(ten));
    let (at_one, at_ten) = (few.calls.len(), calls_asked_for(&some));
    let name = dimension.spot.name();
    let is_in_text = dimension.is_in_text();
    let (what, fix) = match dimension.unit {
        Unit::Item if is_in_text => (
            format!("the list `{name}` in"),
            "Ask for an array with maxItems in a schema, or .slice() the list.".into(),
        ),
        Unit::Item => (
            format!("`{name}`, which has no maxItems, in"),
            format!("Add maxItems to `{name}` in the schema, or .slice() it before the fan-out."),
        ),
        Unit::Entry => (
            format!("`{name}`, which has no maxProperties, in"),
            format!("Add maxProperties to `{name}` in the schema, or .slice() its entries."),
        ),
        Unit::Number => (
            format!("`{name}`, which has no maximum, in"),
            format!("Add a maximum to `{name}` in the schema, or limit it with Math.min()."),
        ),
        Unit::Line | Unit::Round => {
            ("the lines of".into(), "Ask for an array with maxItems in a schema, or .slice() the lines.".into())
        }
    };
    let (giver, given_at) = &dimension.giver;
    let answers = match dimension.extent_in(&few).lists {
        0 | 1 => format!("the answer of {giver}"),
        count => format!("each of {count} answers like that of {giver}"),
    };
    let limit = lab.checker.max_calls.map_or_else(String::new, |most| format!(", over the limit of {most}"));
    let message = format!(
        "the call count grows with {} {answers}: {at_one} calls for {one} item, {} for {ten}, {} for {hundred}{limit}",
        what.replace(" ``", ""),
        count_of(at_ten),
        count_of(at_hundred),
    );
    let samples =
        SAMPLE_SIZES.into_iter().zip([at_one, at_ten, at_hundred]).map(|(items, calls)| Sample { items, calls });
    // Without a limit, the fan-out may well be the design.
    let level = if lab.checker.max_calls.is_some() { Level::Error } else { Level::Warning };
    let finding = Finding::new(Rule::UnboundedFanOut, lab.place_of(&some, busiest(&some, &few.calls)?), message, fix);
    Some(
        Finding { samples: samples.collect(), level, ..finding }
            .caused_by(name)
            .also(given_at.clone(), "gives the list"),
    )
}

/// A run with each list that has a bound as long as it may be, or else the scenario's own if that is longer.
pub fn fullest(lab: &Lab<'_>, scenario: &Scenario) -> Trace {
    let steering = scenario.steering.lasting(Stamina::Endless);
    let mut answers = lab.answers(&scenario.args, &steering);
    answers.fills_arrays = true;
    let full = lab.answer_past_the_cap(&scenario.args, &mut answers);
    if full.calls.len() >= scenario.trace.calls.len() { full } else { scenario.trace.clone() }
}

/// A limit holds for bounded arrays too.
fn over_the_limit(lab: &Lab<'_>, scenarios: &[Scenario], most: usize) -> Option<Finding> {
    let at_most = |scenario: &Scenario| {
        let trace = fullest(lab, scenario);
        if trace.calls.len() <= most {
            return None;
        }
        let message = format!("a launch can make {} calls, over the limit of {most}", count_of(trace.calls.len()));
        let place = lab.place_of(&trace, busiest(&trace, &[])?);
        let fix = "Lower maxItems or the number of rounds, or take items in batches.";
        Some(Finding::new(Rule::UnboundedFanOut, place, message, fix).seeded(scenario.seed))
    };
    scenarios.par_iter().filter(|it| it.is_usable()).find_map_first(at_most)
}
