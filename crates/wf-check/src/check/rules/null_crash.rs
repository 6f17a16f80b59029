//! `null-crash`: one agent fails, and the script throws, or a slot does and takes the results of other calls with it.

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};
use wf_core::trace::{Ending, Lane, LaneId};
use wf_core::{Call, Trace};

use super::Found;
use super::always_fails::is_a_slip;
use crate::Failure;
use crate::check::answers::Question;
use crate::check::crash::Crash;
use crate::check::finding::{clipped, finished_calls, title};
use crate::check::lab::{Lab, affordable};
use crate::check::scenario::Scenario;
use crate::check::schemas::schema_of;
use crate::check::{Finding, Gap, Level, Rule};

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
            if before == 0 && schema_of(&call.options).is_some() {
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
        let mut answers = scenario.answers(lab);
        answers.exception = Some((call.index, failure.outcome(&lab.rules)));
        let trace = lab.run(&scenario.args, &mut answers);
        let is_uncaught =
            matches!(&trace.ending, Ending::Threw { error, site: None } if error.contains("StructuredOutput"));
        let place = || lab.place_of(&scenario.trace, call);
        let hang = match &trace.ending {
            Ending::Aborted(abort) => {
                let message = format!("if {} fails, {abort}", title(call));
                Some(Gap { message, place: Some(place()), seed: Some(scenario.seed) })
            }
            _ => None,
        };
        (describe(lab, scenario, &trace, call, failure), is_uncaught.then(place), hang)
    };
    for (finding, uncaught, hang) in tries.par_iter().map(fail).collect::<Vec<_>>() {
        found.findings.extend(finding);
        found.gaps.extend(hang.filter(|hang| found.gaps.iter().all(|gap| gap.place != hang.place)));
        found.uncaught.extend(uncaught.filter(|place| !found.uncaught.contains(place)));
    }
    found.uncaught.sort_by_key(|place| place.line);
    found
}

fn describe(lab: &Lab<'_>, scenario: &Scenario, trace: &Trace, failed: &Call, failure: Failure) -> Option<Finding> {
    let failed = trace.calls.get(failed.index.offset())?;
    let crash = Crash::of(trace).or_else(|| costly_slot_crash(trace, failed));
    let crash = crash.filter(|crash| !crash.error.starts_with("ReferenceError") && !is_a_slip(crash.error))?;
    let (error, thrown_at) = (crash.error, &crash.place);
    let mut old = Crash::of(&scenario.trace).into_iter().chain(Crash::in_slots(&scenario.trace));
    let is_old = old.any(|old| old.error == error && old.place == *thrown_at);
    // A fallback that asks for text may fail on the stub's text instead.
    let is_new_text =
        |call: &Call| !scenario.questions.contains(&Question::of(call)) && schema_of(&call.options).is_none();
    let reads_text = thrown_at.as_ref().is_some_and(|place| {
        [".match(", ".exec(", ".split(", "JSON.parse("].iter().any(|it| place.source_line().contains(it))
    });
    let chokes_on_stub =
        error.starts_with("SyntaxError") && trace.calls.last().is_some_and(|last| last.index != failed.index);
    if is_old || chokes_on_stub || (reads_text && trace.calls.last().is_some_and(is_new_text)) {
        return None;
    }
    let made_its_slot_null =
        trace.logs.iter().any(|log| log.contains("] failed: ") && log.contains("StructuredOutput"));
    let (what, fix) = match failure {
        Failure::NoStructuredOutput if made_its_slot_null => (
            "gives no structured output",
            "agent() then throws, and its slot is null in the results. Drop those with .filter(Boolean), or test each before use.",
        ),
        Failure::NoStructuredOutput => (
            "gives no structured output",
            "Have the catch leave a value that the code after it can use, or return there.",
        ),
        _ if failed.lane != crash.slot.unwrap_or_default() => (
            "returns null",
            "A failed slot is null in the results. Drop those with .filter(Boolean), or test each before use.",
        ),
        _ => (
            "returns null",
            "agent() gives null after an API error or a skip. Test the result before use, and return if it is null: a resume runs the call again.",
        ),
    };
    Some(crashed(lab, trace, crash, failed, what, fix).seeded(scenario.seed))
}

/// A slot whose last step fails ends as `null`, which is what slots are for. It is a fault if calls that ran beside or
/// after the failed one lose their results too.
fn costly_slot_crash<'t>(trace: &'t Trace, failed: &Call) -> Option<Crash<'t>> {
    Crash::in_slots(trace).find(|Crash { slot, .. }| {
        let slot = slot.unwrap_or_default();
        is_within(trace, failed.lane, slot) && finished_in(trace, slot).any(|call| call.ended_at > Some(failed.made_at))
    })
}

fn finished_in(trace: &Trace, lane: LaneId) -> impl Iterator<Item = &Call> {
    trace.calls.iter().filter(move |call| call.outcome.result().is_some() && is_within(trace, call.lane, lane))
}

fn is_within(trace: &Trace, lane: LaneId, outer: LaneId) -> bool {
    let parent = |lane: &LaneId| match trace.lanes[lane.0] {
        Lane::InFanOut { fan_out, .. } => Some(trace.fan_outs[fan_out].parent),
        Lane::Root => None,
    };
    std::iter::successors(Some(lane), parent).any(|lane| lane == outer)
}

/// The finding for a launch or a slot that crashed because of `what` a call did.
pub fn crashed(lab: &Lab<'_>, trace: &Trace, crash: Crash<'_>, failed: &Call, what: &str, fix: &str) -> Finding {
    let Crash { error, place: thrown_at, slot } = crash;
    let mut models = FxHashMap::default();
    let finished = finished_in(trace, slot.unwrap_or_default());
    let spent: Vec<_> =
        finished.map(|call| models.entry(&call.options).or_insert_with(|| call.options.model()).clone()).collect();
    let message = format!(
        "if {} {what}, {}{}: {}",
        title(failed),
        if slot.is_some() { "the slot around it throws and becomes null" } else { "the script throws" },
        if spent.is_empty() { String::new() } else { format!(" after paying for {}", finished_calls(spent.len())) },
        clipped(error, 160)
    );
    let call = lab.place_of(trace, failed);
    let finding = Finding::new(Rule::NullCrash, thrown_at.unwrap_or_else(|| call.clone()), message, fix);
    let level = if spent.is_empty() { Level::Warning } else { Level::Error };
    Finding { spent: Some(spent), level, ..finding }.caused_by(call.short()).also(call, what)
}
