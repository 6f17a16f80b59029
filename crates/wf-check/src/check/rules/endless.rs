//! `unbounded-loop` and `call-cap`: a launch goes on until the client stops it.

use wf_core::engine::MAX_CALLS;
use wf_core::trace::Ending;
use wf_core::{Json, Trace};

use super::Found;
use super::fan_out::{busiest, count_of, fullest};
use crate::Failure;
use crate::check::answers::{Manner, Overrule, Question, Stamina, Steering};
use crate::check::finding::title;
use crate::check::lab::{Lab, MOST_CALLS};
use crate::check::loops::{Rounds, loop_around};
use crate::check::scenario::{Scenario, covering};
use crate::check::search::longest;
use crate::check::sizes::USUAL_ROUNDS;
use crate::check::source::Event;
use crate::check::{Finding, Gap, Level, Rule};

const LOOP_FIX: &str = "Count the rounds, and leave the loop after a fixed number of them.";
const CAP_FIX: &str = "Give each agent a batch of items, or split the work between launches with an arg.";
const MOST_ROUTES: usize = 3;
/// So many output tokens a call use up any allowance that a script sets itself.
const LAVISH_SPENDING: u64 = 1_000_000;

pub fn check(lab: &Lab<'_>, scenarios: &[Scenario]) -> Found {
    let mut found = Found::default();
    let is_capped = |it: &&Scenario| it.trace.calls.len() >= MAX_CALLS;
    let is_certain = scenarios.iter().filter(|it| !it.trace.calls.is_empty()).all(|it| is_capped(&it));
    let has_open_loops = lab.scripts().iter().any(|script| !lab.outline_of(script).open_loops.is_empty());
    let routes: Vec<&Scenario> =
        scenarios.iter().filter(is_capped).take(1).chain(covering(scenarios, MOST_ROUTES)).collect();
    for scenario in &routes {
        let tireless = scenario.steering.lasting(Stamina::Endless);
        // A function that calls itself is no loop to read, and so is only tried with the answers that the seeds give.
        let steering = if has_open_loops { longest(lab, &scenario.args, tireless) } else { tireless };
        let trace = lab.run_past_the_cap(&scenario.args, &steering);
        if trace.calls.len() > MAX_CALLS {
            report(lab, scenario, &steering, &trace, is_certain, &mut found);
            return found;
        }
    }
    for scenario in scenarios.iter().filter(|it| it.is_usable()).take(MOST_ROUTES + 1) {
        let steering = scenario.steering.lasting(Stamina::Endless);
        let trace = lab.run_past_the_cap(&scenario.args, &steering);
        if trace.calls.len() > MAX_CALLS {
            report(lab, scenario, &steering, &trace, false, &mut found);
            return found;
        }
    }
    if let Some(scenario) = routes.first() {
        let trace = fullest(lab, scenario);
        if trace.calls.len() > MAX_CALLS && lab.checker.max_calls.is_none() {
            let finding = over_the_cap(lab, &trace, "with every list as long as its maxItems allows, a launch");
            found.findings.extend(finding.map(|it| it.at_level(Level::Warning).seeded(scenario.seed)));
        }
    }
    if has_open_loops {
        found.findings.extend(routes.iter().find_map(|scenario| endless_retry(lab, scenario)));
    }
    found
}

fn report(lab: &Lab<'_>, scenario: &Scenario, steering: &Steering, trace: &Trace, is_certain: bool, found: &mut Found) {
    let args = &scenario.args;
    let Some(level) = level_of_loop(lab, args, steering) else { return };
    let rounds = if trace.calls.len() >= MOST_CALLS { Rounds::of(lab, trace) } else { None };
    let is_open = |rounds: &Rounds| loop_around(lab, &rounds.place).is_some();
    let ends_when_dry =
        || lab.run_past_the_cap(args, &steering.lasting(Stamina::Rounds(USUAL_ROUNDS))).calls.len() < MOST_CALLS;
    let finding = match rounds {
        Some(rounds) if is_open(&rounds) || ends_when_dry() => {
            let when = match level {
                Level::Warning => "unless a token budget is set, ",
                Level::Error => "",
            };
            let how_long = if is_certain {
                "whatever its agents answer"
            } else {
                "for as long as its agents' answers keep it going"
            };
            let message =
                format!("{when}this loop goes on {how_long}, until the client ends the run at {MAX_CALLS} calls");
            let finding = Finding::new(Rule::UnboundedLoop, rounds.place, message, LOOP_FIX).at_level(level);
            busiest(trace, &[]).map(|call| finding.also(lab.place_of(trace, call), "repeats"))
        }
        _ if is_certain => over_the_cap(lab, trace, "a launch"),
        _ => over_the_cap(lab, trace, "with some answers a launch"),
    };
    let Some(finding) = finding else { return };
    if lab.makes_up_args() && lab.watch(args, steering).1.contains(&Event::Odd) {
        let message = format!("{}, perhaps only because the args were made up", finding.message);
        found.gaps.push(Gap { message, place: Some(finding.place), seed: Some(scenario.seed) });
    } else {
        found.findings.push(finding.seeded(scenario.seed));
    }
}

/// `None` if the loop ends by what it has spent, and a warning if it does so only where the user sets a budget.
fn level_of_loop(lab: &Lab<'_>, args: &Option<Json>, steering: &Steering) -> Option<Level> {
    let ends_with = |budget: Option<u64>| {
        let mut steering = steering.clone();
        steering.budget = budget;
        let mut answers = lab.answers(args, &steering);
        answers.output_tokens = if budget.is_some() { 1_000 } else { LAVISH_SPENDING };
        let trace = lab.run(args, &mut answers);
        let was_stopped = matches!(&trace.ending, Ending::Threw { error, .. } if error.contains("budget exceeded"));
        trace.calls.len() < MAX_CALLS && !was_stopped
    };
    if lab.scripts().iter().all(|script| lab.outline_of(script).budget_reads.is_empty()) {
        return Some(Level::Error);
    }
    if ends_with(None) {
        return None;
    }
    let ends_by_itself =
        lab.run_steered(args, &steering.lasting(Stamina::Rounds(USUAL_ROUNDS))).calls.len() < MAX_CALLS;
    Some(if ends_by_itself && ends_with(Some(500_000)) { Level::Warning } else { Level::Error })
}

fn over_the_cap(lab: &Lab<'_>, trace: &Trace, launch: &str) -> Option<Finding> {
    let calls = count_of(trace.calls.len());
    let message =
        format!("{launch} asks for {calls} calls, and the client refuses every call after the first {MAX_CALLS}");
    Some(Finding::new(Rule::CallCap, lab.place_of(trace, busiest(trace, &[])?), message, CAP_FIX))
}

/// As under a usage limit, when every attempt fails.
fn endless_retry(lab: &Lab<'_>, scenario: &Scenario) -> Option<Finding> {
    let mut tried = Vec::new();
    for call in &scenario.trace.calls {
        let (question, place) = (Question::of(call), lab.place_of(&scenario.trace, call));
        if tried.contains(&question) {
            continue;
        }
        tried.push(question);
        let Some(around) = loop_around(lab, &place) else { continue };
        let failing =
            scenario.steering.overruled([Overrule { question, after: 0, manner: Manner::Fails(Failure::Skipped) }]);
        let trace = lab.run_steered(&scenario.args, &failing);
        let failures = trace.calls.iter().filter(|call| call.outcome.result().is_none()).count();
        if trace.calls.len() >= MAX_CALLS
            && failures > MAX_CALLS / 10
            && level_of_loop(lab, &scenario.args, &failing).is_some()
        {
            let message = format!(
                "if {} keeps failing, as under a usage limit, this loop goes on until the client ends the run at {MAX_CALLS} calls",
                title(call)
            );
            return Some(
                Finding::new(Rule::UnboundedLoop, around, message, LOOP_FIX).also(place, "fails").seeded(scenario.seed),
            );
        }
    }
    None
}
