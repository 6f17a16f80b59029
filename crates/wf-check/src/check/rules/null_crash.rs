//! `null-crash`: one agent fails, and the script throws.

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};
use wf_core::trace::Ending;
use wf_core::{Call, Trace};

use super::Found;
use crate::Failure;
use crate::check::answers::Question;
use crate::check::coverage::{crash, place_of_throw};
use crate::check::finding::{clipped, finished_calls, title};
use crate::check::lab::{Lab, Scenario, affordable};
use crate::check::{Finding, Gap, Rule};

/// Whether a `null` is touched can depend on the other answers, so each question fails in several scenarios.
const TRIES_A_QUESTION: usize = 4;

pub fn check(lab: &Lab<'_>, scenarios: &[Scenario]) -> Found {
    let mut found = Found::default();
    let (mut tries, mut counts, mut per_line) = (Vec::new(), FxHashMap::default(), FxHashMap::default());
    for scenario in scenarios.iter().filter(|it| it.is_usable()) {
        let (mut firsts, mut lasts, calls) = (FxHashSet::default(), FxHashSet::default(), &scenario.trace.calls);
        let mut chosen: Vec<&Call> = calls.iter().filter(|call| firsts.insert(Question::of(call))).collect();
        let first_indexes: FxHashSet<_> = chosen.iter().map(|call| call.index).collect();
        chosen.extend(
            calls.iter().rev().filter(|call| lasts.insert(Question::of(call)) && !first_indexes.contains(&call.index)),
        );
        for call in chosen {
            let before = *counts.entry(Question::of(call)).and_modify(|count| *count += 1).or_insert(0);
            let neighbours = *per_line.entry((call.site, before)).and_modify(|count| *count += 1).or_insert(0);
            if before < TRIES_A_QUESTION {
                tries.push(((before, neighbours), scenario, call, Failure::Skipped));
            }
            if before == 0 && call.options.schema().is_some() {
                tries.push(((before, neighbours), scenario, call, Failure::NoStructuredOutput));
            }
        }
    }
    tries.sort_by_key(|(rank, ..)| *rank);
    let most = affordable(scenarios.iter().map(|it| it.trace.calls.len()).max().unwrap_or(0));
    let untried =
        tries.iter().skip(most).filter(|(rank, .., failure)| *rank == (0, 0) && *failure == Failure::Skipped).count();
    if untried > 0 {
        found.gaps.push(Gap {
            message: format!("the run is so long that {untried} of its agent() lines were not made to fail"),
            place: None,
            seed: None,
        });
    }
    tries.truncate(most);

    let fail = |&(_, scenario, call, failure): &(_, &Scenario, &Call, Failure)| {
        let mut answers = lab.answers(scenario);
        answers.exception = Some((call.index, failure.outcome(&lab.rules)));
        let trace = lab.run(&scenario.args, &mut answers);
        let is_uncaught =
            matches!(&trace.ending, Ending::Threw { error, site: None } if error.contains("StructuredOutput"));
        (describe(lab, scenario, &trace, call, failure), is_uncaught.then(|| lab.place_of(&scenario.trace, call)))
    };
    for (finding, uncaught) in tries.par_iter().map(fail).collect::<Vec<_>>() {
        found.findings.extend(finding);
        found.uncaught.extend(uncaught.filter(|place| !found.uncaught.contains(place)));
    }
    found.uncaught.sort_by_key(|place| place.line);
    found
}

fn describe(lab: &Lab<'_>, scenario: &Scenario, trace: &Trace, failed: &Call, failure: Failure) -> Option<Finding> {
    let error = crash(trace).filter(|error| !error.starts_with("ReferenceError"))?;
    let thrown_at = place_of_throw(trace);
    let is_old = crash(&scenario.trace) == Some(error) && place_of_throw(&scenario.trace) == thrown_at;
    // A fallback that asks for text may fail on the stub's text instead.
    let is_new_text =
        |call: &Call| !scenario.questions.contains(&Question::of(call)) && call.options.schema().is_none();
    let reads_text = thrown_at.as_ref().is_some_and(|place| {
        [".match(", ".exec(", ".split(", "JSON.parse("].iter().any(|it| place.source_line().contains(it))
    });
    let chokes_on_stub =
        error.starts_with("SyntaxError") && trace.calls.last().is_some_and(|last| last.index != failed.index);
    if is_old || chokes_on_stub || (reads_text && trace.calls.last().is_some_and(is_new_text)) {
        return None;
    }
    let (what, fix) = match failure {
        Failure::NoStructuredOutput => (
            "gives no structured output",
            "Have the catch leave a value that the code after it can use, or return there.",
        ),
        _ if failed.lane.0 != 0 => (
            "returns null",
            "A failed slot is null in the results. Drop those with .filter(Boolean), or test each before use.",
        ),
        _ => (
            "returns null",
            "agent() gives null after an API error or a skip. Test the result before use, and return or retry.",
        ),
    };
    Some(crashed(lab, trace, trace.calls.get(failed.index.offset())?, what, fix)?.seeded(scenario.seed))
}

/// The finding for a launch that crashed because of `what` a call did.
pub fn crashed(lab: &Lab<'_>, trace: &Trace, failed: &Call, what: &str, fix: &str) -> Option<Finding> {
    let (error, thrown_at) = (crash(trace)?, place_of_throw(trace));
    let mut models = FxHashMap::default();
    let finished = trace.calls.iter().filter(|call| call.outcome.result().is_some());
    let spent: Vec<_> =
        finished.map(|call| models.entry(&call.options).or_insert_with(|| call.options.model()).clone()).collect();
    let message = format!(
        "if {} {what}, the script throws after paying for {}: {}",
        title(failed),
        finished_calls(spent.len()),
        clipped(error, 160)
    );
    let call = lab.place_of(trace, failed);
    let finding = Finding::new(Rule::NullCrash, thrown_at.unwrap_or_else(|| call.clone()), message, fix);
    Some(Finding { spent: Some(spent), ..finding }.also(call, what))
}
