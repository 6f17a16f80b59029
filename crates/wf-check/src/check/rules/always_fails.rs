//! `always-fails`: the script throws although every agent succeeded, and no other answer would have helped.
//!
//! A made-up answer that makes no sense to a script can make it throw too. So an error counts only for one of three reasons:
//! no value could cause it, the value that it is about has the shape that its schema promises, or every run comes to it
//! and none found a made-up value wanting.

use serde_json::Value;
use wf_core::trace::{Ending, Site};
use wf_core::{Call, Trace};

use super::Found;
use crate::check::answers::{Source, json_in};
use crate::check::crash::{Crash, place_of};
use crate::check::finding::{clipped, finished_calls};
use crate::check::lab::Lab;
use crate::check::scenario::Scenario;
use crate::check::schemas::{is_vague, schema_of};
use crate::check::search::{Entry, Inventory, Survey};
use crate::check::source::Event;
use crate::check::{Finding, Place, Rule};

/// A phrase of each error that no value can cause, and what to do about it.
const SLIPS: [(&str, &str); 7] = [
    ("readonly property", "Declare it with let, or leave it as it is."),
    ("is read-only", "Declare it with let, or leave it as it is."),
    ("before initialization", "Move the declaration above its first use."),
    ("uninitialized variable", "Move the declaration above its first use."),
    ("functions, not promises", "Wrap each call in a function: () => agent(…)."),
    ("stages must be functions", "Pass each stage as an argument of its own: pipeline(items, first, second)."),
    ("nesting is limited to one level", "Call the inner workflow from the parent, or paste its code in."),
];

pub fn is_a_slip(error: &str) -> bool {
    SLIPS.iter().any(|(phrase, _)| error.contains(phrase))
}

/// An error that ended a launch or one of its slots.
struct Thrown<'t> {
    error: &'t str,
    place: Option<Place>,
    is_in_slot: bool,
}

fn errors_of(trace: &Trace) -> Vec<Thrown<'_>> {
    let thrown = |error, site: Option<Site>, is_in_slot| {
        let error = str::lines(error).next().unwrap_or_default();
        Thrown { error, place: site.map(|site| place_of(trace, error, site)), is_in_slot }
    };
    let mut errors: Vec<_> = trace.swallowed.iter().take(8).map(|it| thrown(&it.error, it.site, true)).collect();
    // The client's own errors reach a slot without a stack, and show only in the log.
    let logged = trace.logs.iter().filter(|log| log.starts_with("parallel[") || log.starts_with("pipeline["));
    let of_client =
        |error: &&str| error.contains("parallel()") || error.contains("pipeline()") || error.contains("workflow(");
    errors.extend(
        logged
            .filter_map(|log| Some(log.split_once(" failed: ")?.1))
            .filter(of_client)
            .take(8)
            .map(|it| thrown(it, None, true)),
    );
    if let Ending::Threw { error, site } = &trace.ending {
        errors.push(thrown(error, *site, false));
    }
    errors
}

pub fn check(lab: &Lab<'_>, scenarios: &[Scenario], survey: &Survey) -> Found {
    // A stray backtick is the cause of its own error, and `bad-prompt` names it.
    if !lab.outline.stray_backticks.is_empty() {
        return Found::default();
    }
    let (mut findings, mut judged) = (Vec::new(), Vec::new());
    for scenario in scenarios.iter().filter(|it| it.is_usable()) {
        for Thrown { error, place, is_in_slot } in errors_of(&scenario.trace) {
            if judged.contains(&(error, place.clone())) || is_another_rules(error) {
                continue;
            }
            judged.push((error, place.clone()));
            let is_everywhere = !is_in_slot && ends_every_run(scenarios, survey, &scenario.trace);
            let fix = fix_for_slip(lab, scenario, error)
                .or_else(|| fix_for_misread(lab, scenario, error, place.as_ref()?))
                .or_else(|| {
                    (is_everywhere && owes_nothing_to_stubs(lab, scenario, survey))
                        .then(|| "Correct the line, or the value that it gets.".into())
                });
            let Some(fix) = fix else { continue };
            let paid = scenario.trace.calls.iter().filter(|call| call.outcome.result().is_some()).count();
            let after = if paid == 0 { String::new() } else { format!(", after paying for {}", finished_calls(paid)) };
            let message = if is_in_slot {
                "a slot that comes here throws and becomes null, although every agent succeeded".into()
            } else if is_everywhere {
                format!("the script throws whatever its agents answer{after}")
            } else {
                format!("a launch that comes here throws{after}")
            };
            let place = place.unwrap_or_else(|| guessed_place(lab, &scenario.trace, error));
            let finding = Finding::new(Rule::AlwaysFails, place, format!("{message}: {}", clipped(error, 200)), fix);
            findings.push(finding.seeded(scenario.seed));
        }
    }
    findings.into()
}

fn is_another_rules(error: &str) -> bool {
    let phrases = [
        "is not defined",
        "Can't find variable",
        "unavailable in workflow scripts",
        "EvalError",
        "call cap reached",
        "budget exceeded",
    ];
    phrases.iter().any(|phrase| error.contains(phrase))
}

fn fix_for_slip(lab: &Lab<'_>, scenario: &Scenario, error: &str) -> Option<String> {
    if let Some((_, fix)) = SLIPS.iter().find(|(phrase, _)| error.contains(phrase)) {
        return Some((*fix).into());
    }
    if !error.contains("no workflow with that name") && !error.contains("Workflow script file not found") {
        return None;
    }
    let child = error.split('\'').nth(1).or(error.rsplit(": ").next())?;
    // An agent that is told its name may be the one to write it.
    let trace = lab.run_whole(&scenario.args, &scenario.steering);
    let may_appear =
        child.contains("stub-") || trace.calls.iter().any(|call| child.contains('.') && call.prompt.contains(child));
    (!may_appear).then(|| {
        "Correct the name, or save the child in .claude/workflows. A path starts from the project's folder.".into()
    })
}

/// For an error about a field or a method that the value before it cannot have.
fn fix_for_misread(lab: &Lab<'_>, scenario: &Scenario, error: &str, place: &Place) -> Option<String> {
    let (trace, events) = lab.watch(&scenario.args, &scenario.steering);
    let inventory = Inventory::of(&trace, None);
    let is_called = error.contains("is not a function");
    let code = match error.split_once("(evaluating '") {
        _ if is_called => error.strip_prefix("TypeError: ")?.split(" is not a function").next()?,
        Some((_, code)) if error.contains("undefined is not an object") => code.rsplit_once('.')?.0,
        _ => return None,
    };
    let (_, field) = code.rsplit_once('.')?;
    let owner = events.iter().rev().find_map(|event| match event {
        Event::Missing { owner, name, line } if name == field && line.abs_diff(place.line) <= 3 => Some(owner),
        _ => None,
    })?;
    let is_described = |entry: &&Entry| {
        let schema = entry.call.and_then(|call| schema_of(&trace[call].options));
        entry.spot.source != Source::Args
            && !entry.is_in_text()
            && schema.is_none_or(|schema| !is_vague(&schema) && !has_choices(&schema))
    };
    match owner {
        Value::String(text) => {
            let entry = inventory.behind(text).filter(is_described)?;
            let has_no_schema = entry.spot.path.is_empty();
            Some(if has_no_schema {
                "That answer is text. Give its agent() call a schema.".into()
            } else {
                format!("`{}` is a string in the schema.", entry.spot.name())
            })
        }
        Value::Object(_) => {
            let entry = inventory.holding(owner).into_iter().find(is_described)?;
            let is_promised =
                entry.call.is_some_and(|call| trace[call].options.text().contains(&format!("\"{field}\"")));
            (is_called || !is_promised)
                .then(|| format!("The answer's schema has no `{field}` there. Correct the name, or add the field."))
        }
        Value::Array(_) if !has_unknown_shapes(lab, scenario) => {
            Some(format!("That value is a list or a promise, and has no `{field}`. Await it, or take its items."))
        }
        _ => None,
    }
}

fn has_choices(schema: &Value) -> bool {
    let text = schema.to_string();
    ["\"anyOf\"", "\"oneOf\"", "\"type\":["].iter().any(|keyword| text.contains(keyword))
}

/// Whether some value's shape is only a guess: made-up args, JSON in a text, or what a vague schema leaves open.
fn has_unknown_shapes(lab: &Lab<'_>, scenario: &Scenario) -> bool {
    let is_guessed = |call: &Call| match schema_of(&call.options) {
        Some(schema) => is_vague(&schema),
        None => call.outcome.result().and_then(|it| it.as_string()).is_some_and(|text| json_in(&text).is_some()),
    };
    lab.makes_up_args() || scenario.trace.calls.iter().any(is_guessed)
}

/// Whether every run that makes a call ends as this one does.
fn ends_every_run(scenarios: &[Scenario], survey: &Survey, trace: &Trace) -> bool {
    let site_of = |trace: &Trace| if let Ending::Threw { site, .. } = &trace.ending { Some(*site) } else { None };
    let mut others = scenarios.iter().filter(|it| !it.trace.calls.is_empty() || trace.calls.is_empty());
    others.all(|it| site_of(&it.trace) == site_of(trace))
        && !survey.sound_routes().any(|it| it.returns && !it.questions.is_empty())
}

fn owes_nothing_to_stubs(lab: &Lab<'_>, scenario: &Scenario, survey: &Survey) -> bool {
    let trace = &scenario.trace;
    let reads_args = lab.outline.names.iter().any(|it| it.name == "args");
    if trace.calls.is_empty() {
        // With other args it may get further.
        return !reads_args;
    }
    let wanted_more = survey.events().any(|event| match event {
        Event::Used { .. } | Event::Unmatched { .. } | Event::Lacks { .. } | Event::Unfound { .. } => true,
        Event::Compared { .. } | Event::Measured { .. } | Event::Odd => true,
        Event::Side { .. } | Event::Missing { .. } | Event::Options { .. } => false,
    });
    // An error of the script's own making may hang on a test that no made-up answer passed.
    let is_deliberate = Crash::of(trace).is_none() && matches!(trace.ending, Ending::Threw { site: Some(_), .. });
    let may_be_elsewhere = matches!(&trace.ending, Ending::Threw { error, .. } if error.contains("workflow("));
    !wanted_more && !may_be_elsewhere && !has_unknown_shapes(lab, scenario) && (!is_deliberate || survey.has_one_way())
}

/// The client's errors carry no line, but they name the function that refused.
fn guessed_place(lab: &Lab<'_>, trace: &Trace, error: &str) -> Place {
    let unopened = trace.fan_outs.iter().rev().find(|fan_out| fan_out.ended_at.is_none() && fan_out.lanes.is_empty());
    if let Some(site) = unopened.and_then(|fan_out| fan_out.site) {
        return Place::of_line(&trace.scripts[site.script], site.line);
    }
    let (name, script) = (error.split('\'').nth(1).unwrap_or_default(), trace.scripts.last().unwrap_or(lab.script));
    for script in [lab.script, script] {
        let calls: Vec<usize> = script.text().match_indices("workflow(").map(|(at, _)| at).collect();
        let names_it = |at: &&usize| {
            !name.is_empty() && script.text()[**at..].lines().next().is_some_and(|line| line.contains(name))
        };
        if let Some(at) = calls.iter().find(names_it).or(calls.first()) {
            return Place::new(script, *at..at + "workflow".len());
        }
    }
    trace.calls.last().map_or_else(|| Place::of_line(lab.script, 1), |call| lab.place_of(trace, call))
}
