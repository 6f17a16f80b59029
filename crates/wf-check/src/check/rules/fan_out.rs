//! `unbounded-fan-out`: an agent's answer decides how many calls are made, and nothing limits it.

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};
use wf_core::engine::{Engine, MAX_CALLS, NoCache, VirtualTime};
use wf_core::{Call, Trace};

use super::Found;
use crate::check::answers::{Answers, List, Question};
use crate::check::finding::title;
use crate::check::lab::{Lab, Scenario, affordable};
use crate::check::schemas::{field_name, has_type, subschemas};
use crate::check::{Finding, Rule, Sample};

const SAMPLE_SIZES: [u64; 3] = [1, 10, 100];
/// A count that still grows between these has no cap of the script's own, whether it takes items singly or in batches.
const LARGE_SIZES: [u64; 2] = [256, 320];
/// Counting stops here.
const MOST_CALLS: usize = 4 * MAX_CALLS;
/// Whether a list is used can depend on the other answers.
const SCENARIOS_A_LIST: usize = 3;

pub fn check(lab: &Lab<'_>, scenarios: &[Scenario]) -> Found {
    let mut lists: Vec<(List, Vec<(&Scenario, &Call)>)> = Vec::new();
    let mut offsets = FxHashMap::default();
    for scenario in scenarios.iter().filter(|it| it.is_usable()) {
        let mut asked = FxHashSet::default();
        for call in scenario.trace.calls.iter().filter(|call| asked.insert((call.site, &call.options))) {
            for list in unbounded_lists(lab, call) {
                let offset = *offsets.entry((call.site, &call.options, list.clone())).or_insert(lists.len());
                lists.extend((offset == lists.len()).then(|| (list, Vec::new())));
                lists[offset].1.push((scenario, call));
            }
        }
    }
    lists.truncate(affordable(scenarios.first().map_or(0, |it| it.trace.calls.len())) / SCENARIOS_A_LIST);
    let grows = |(list, askers): &(List, Vec<(&Scenario, &Call)>)| {
        askers.iter().take(SCENARIOS_A_LIST).find_map(|(scenario, call)| growth(lab, scenario, call, list))
    };
    let mut findings: Vec<_> = lists.par_iter().filter_map(grows).collect();
    if findings.is_empty() {
        findings.extend(lab.checker.max_calls.and_then(|most| over_the_limit(lab, scenarios, most)));
    }
    findings.into()
}

fn unbounded_lists(lab: &Lab<'_>, call: &Call) -> Vec<List> {
    let Some(schema) = call.options.schema() else {
        return lab.outline.hints.splits_text.then_some(List::Lines).into_iter().collect();
    };
    let is_array = |it: &serde_json::Value| has_type(it, "array") || it["items"].is_object();
    let arrays = subschemas(&schema)
        .into_iter()
        .filter(|(_, it)| is_array(it) && it.get("maxItems").is_none() && !it["items"].is_array());
    arrays.map(|(pointer, _)| List::Array(pointer)).collect()
}

fn run_past_the_cap(lab: &Lab<'_>, scenario: &Scenario, answers: &mut Answers<'_>) -> Trace {
    answers.most_calls = MOST_CALLS;
    let engine = Engine { max_calls: 2 * MOST_CALLS, budget: None, ..lab.engine() };
    engine.run(lab.script, scenario.args.as_ref(), &mut NoCache, answers, &mut VirtualTime)
}

/// The last call of the line that made the most calls beyond those of `fewer`.
fn busiest<'t>(trace: &'t Trace, fewer: &[Call]) -> Option<&'t Call> {
    let mut counts = FxHashMap::<_, isize>::default();
    trace.calls.iter().for_each(|call| *counts.entry(call.site).or_default() += 1);
    fewer.iter().for_each(|call| *counts.entry(call.site).or_default() -= 1);
    trace.calls.iter().rev().max_by_key(|call| counts[&call.site])
}

fn growth(lab: &Lab<'_>, scenario: &Scenario, source: &Call, list: &List) -> Option<Finding> {
    let with = |items: u64| {
        let mut answers = lab.answers(scenario);
        answers.stretched = Some((Question::of(source), list, items));
        run_past_the_cap(lab, scenario, &mut answers)
    };
    let [one, ten, hundred] = SAMPLE_SIZES;
    let (some, many) = (with(ten), with(hundred));
    let [at_ten, at_hundred] = [&some, &many].map(|trace| trace.calls.len());
    if at_hundred <= at_ten || lab.checker.max_calls.is_some_and(|most| at_hundred <= most) {
        return None;
    }
    let mut count = at_hundred;
    for items in LARGE_SIZES {
        if count < MOST_CALLS {
            count = Some(with(items).calls.len()).filter(|larger| *larger > count)?;
        }
    }
    let at_one = with(one).calls.len();
    let (name, fix) = match list {
        List::Array(pointer) => {
            let name = field_name(pointer);
            (
                format!("`{name}`, which has no maxItems, in"),
                format!("Add maxItems to `{name}` in the schema, or .slice() it before the fan-out."),
            )
        }
        List::Lines => {
            ("the lines of".into(), "Ask for an array with maxItems in a schema, or .slice() the lines.".into())
        }
    };
    let message = format!(
        "the call count grows with {name} the answer of {}: {at_one} calls for {one} item, {at_ten} for {ten}, {}{at_hundred} for {hundred}{}",
        title(source),
        if at_hundred >= MOST_CALLS { "at least " } else { "" },
        lab.checker.max_calls.map_or_else(String::new, |most| format!(", over the limit of {most}")),
    );
    let samples = SAMPLE_SIZES
        .into_iter()
        .zip([at_one, at_ten, at_hundred])
        .map(|(items, calls)| Sample { items, calls })
        .collect();
    let finding = Finding::new(Rule::UnboundedFanOut, lab.place_of(&many, busiest(&many, &some.calls)?), message, fix);
    Some(
        Finding { samples, ..finding }
            .also(lab.place_of(&scenario.trace, source), "gives the list")
            .seeded(scenario.seed),
    )
}

/// A limit holds for bounded arrays too, with each as long as it may be.
fn over_the_limit(lab: &Lab<'_>, scenarios: &[Scenario], most: usize) -> Option<Finding> {
    let at_most = |scenario: &Scenario| {
        let mut answers = lab.answers(scenario);
        answers.fills_arrays = true;
        let longest = run_past_the_cap(lab, scenario, &mut answers);
        let trace = if longest.calls.len() >= scenario.trace.calls.len() { &longest } else { &scenario.trace };
        let calls = Some(trace.calls.len()).filter(|calls| *calls > most)?;
        let message = format!(
            "a launch can make {}{calls} calls, over the limit of {most}",
            if calls >= MOST_CALLS { "at least " } else { "" }
        );
        let place = lab.place_of(trace, busiest(trace, &[])?);
        Some(
            Finding::new(
                Rule::UnboundedFanOut,
                place,
                message,
                "Lower maxItems or the number of rounds, or take items in batches.",
            )
            .seeded(scenario.seed),
        )
    };
    scenarios.par_iter().filter(|it| it.is_usable()).find_map_first(at_most)
}
