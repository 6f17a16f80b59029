//! `bad-prompt`: a value reaches a prompt as `undefined`, `NaN` or `[object Object]`.

use std::collections::BTreeSet;

use rayon::prelude::*;
use rustc_hash::FxHashSet;
use serde_json::Value;
use wf_core::engine::{NoCache, Reply, VirtualTime};
use wf_core::{Call, CallIndex, Json, Outcome};

use super::Found;
use super::launch::BACKTICK_FIX;
use crate::check::answers::{Choice, DURATION, json_in};
use crate::check::finding::{clipped, title};
use crate::check::lab::Lab;
use crate::check::scenario::Scenario;
use crate::check::schemas::{is_vague, schema_of};
use crate::check::source::probe::{Mark, Origin, WORDS, marks_in, masked, probed};
use crate::check::{Finding, Gap, Place, Rule};

pub fn check(lab: &Lab<'_>, scenarios: &[Scenario]) -> Found {
    let mut found = Found::default();
    for script in lab.scripts() {
        for at in &lab.outline_of(&script).stray_backticks {
            let message =
                "a backtick ends the template literal here; what follows parses as code, and throws when it runs";
            found.findings.push(Finding::new(Rule::BadPrompt, Place::new(&script, *at..at + 1), message, BACKTICK_FIX));
        }
    }
    let mut doubts = Vec::new();
    let traced = bad_values(lab, scenarios);
    // Where some run found the operand behind a NaN, the sum around it needs no finding of its own.
    let is_operand = |mark: &Mark| mark.word == "NaN" && matches!(mark.origin, Origin::Certain | Origin::Script);
    let all =
        traced.iter().flat_map(|(scenario, values)| values.iter().map(|it| (&it.mark, scenario.trace[it.call].site)));
    let explained: FxHashSet<_> = all.filter(|(mark, _)| is_operand(mark)).map(|(_, site)| site).collect();
    for (scenario, values) in traced {
        let mut seen = FxHashSet::default();
        let vague = scenario
            .trace
            .calls
            .iter()
            .find(|call| seen.insert(&call.options) && schema_of(&call.options).is_some_and(|it| is_vague(&it)));
        for BadValue { call, place, mark } in values {
            let call = &scenario.trace[call];
            let follows =
                |earlier: Option<&Call>| earlier.and_then(|it| it.ended_at).is_some_and(|end| end <= call.made_at);
            let is_sure = match mark.origin {
                _ if mark.word == "NaN" && !is_operand(&mark) && explained.contains(&call.site) => continue,
                // The search made up its fields, and a real agent's may be others.
                Origin::Text | Origin::Script | Origin::Indirect if has_invented_parts(scenario) => false,
                Origin::Certain if follows(vague) && !scenario.steering.is_plain() => false,
                Origin::Own | Origin::Certain => true,
                Origin::Text => !follows(vague),
                _ if lab.makes_up_args() => continue,
                Origin::Script => true,
                Origin::Indirect => !follows(vague),
                Origin::Lookup => !follows(scenario.trace.calls.first()),
            };
            let (word, fix) = (&mark.shown, advice(&mark));
            let message = format!("`{}` puts {word} into the prompt of {}", clipped(place.text(), 60), title(call));
            if is_sure {
                let cause = format!("{} {word}", place.text());
                let finding = Finding::new(Rule::BadPrompt, place, message, fix).seeded(scenario.seed).caused_by(cause);
                found.findings.push(finding.also(lab.place_of(&scenario.trace, call), "sent here"));
            } else if !doubts.iter().any(|gap: &Gap| gap.place.as_ref() == Some(&place)) {
                let message = format!("{message}, perhaps only because the answers were made up");
                doubts.push(Gap { message, place: Some(place), seed: Some(scenario.seed) });
            }
        }
    }
    doubts.retain(|gap| !found.findings.iter().any(|finding| gap.place.as_ref() == Some(&finding.place)));
    found.gaps = doubts;
    found
}

/// Whether some answer holds JSON in a text, whose shape no schema states.
fn has_invented_parts(scenario: &Scenario) -> bool {
    let holds_json = |value: &Value| value.as_str().is_some_and(|text| json_in(text).is_some());
    scenario
        .steering
        .choices()
        .iter()
        .any(|(_, choice)| matches!(choice, Choice::Values(values) if values.iter().any(holds_json)))
}

/// One of the words in a prompt, with the expression that put it there.
pub struct BadValue {
    pub call: CallIndex,
    pub place: Place,
    pub mark: Mark,
}

/// For each scenario that may have some.
pub fn bad_values<'s>(lab: &Lab<'_>, scenarios: &'s [Scenario]) -> Vec<(&'s Scenario, Vec<BadValue>)> {
    let has_word = |call: &Call| WORDS.iter().any(|word| call.prompt.contains(word));
    let suspects: Vec<&'s Scenario> =
        scenarios.iter().filter(|it| it.is_usable() && it.trace.calls.iter().any(has_word)).collect();
    if suspects.is_empty() {
        return Vec::new();
    }
    let (mut shapes, mut expressions) = (BTreeSet::new(), Vec::new());
    let results = suspects.iter().flat_map(|it| &it.trace.calls).filter_map(|call| call.outcome.result());
    results.for_each(|result| note_shapes(&result.to_value(), &mut shapes));
    let shapes = Value::from_iter(shapes).to_string();
    let edits: Vec<_> =
        lab.scripts().into_iter().map(|it| (it.clone(), probed(&it, &shapes, &mut expressions))).collect();

    let traced = |scenario: &&'s Scenario| {
        let mask = |json: &Json| masked(json.text()).parse().unwrap_or_else(|_| json.clone());
        let plain = &scenario.trace.calls;
        let mut same_answers = |call: &Call| {
            let result = plain.get(call.index.offset()).and_then(|plain| plain.outcome.result());
            Reply {
                duration: DURATION,
                ..Reply::new(result.map_or(Outcome::Unsettled, |it| Outcome::Result(mask(it))))
            }
        };
        let args = scenario.args.as_ref().map(mask);
        let trace = lab.with_edits(&edits, |engine, script| {
            engine.run(script, args.as_ref(), &mut NoCache, &mut same_answers, &mut VirtualTime)
        });
        let mut seen = FxHashSet::default();
        let mut marks = Vec::new();
        for (plain, marked) in
            plain.iter().zip(&trace.calls).take_while(|(a, b)| a.site == b.site).filter(|(it, _)| has_word(it))
        {
            let all: Vec<Mark> = marks_in(&marked.prompt).collect();
            // A script that cleans the word out of its prompts cannot find it once it is marked.
            let is_real =
                WORDS.map(|word| plain.prompt.matches(word).count() >= all.iter().filter(|it| it.word == word).count());
            let is_real = |mark: &Mark| WORDS.iter().zip(is_real).any(|(word, is_real)| is_real && *word == mark.word);
            let new = all
                .into_iter()
                .filter(|it| it.origin != Origin::Own && is_real(it) && seen.insert((it.expression, it.origin as u8)));
            marks.extend(new.filter_map(|mark| {
                let (script, span) = expressions.get(mark.expression)?;
                Some(BadValue { call: plain.index, place: Place::new(script, span.clone()), mark })
            }));
        }
        (*scenario, marks)
    };
    suspects.par_iter().map(traced).collect()
}

fn advice(mark: &Mark) -> &'static str {
    match (&*mark.shown, mark.origin) {
        ("NaN" | "undefined", Origin::Certain) => {
            "The answer's schema has no such field. Correct the name, or add the field to the schema."
        }
        ("NaN", Origin::Script) => "That operand is undefined. Correct the name, or give it a default with ??.",
        ("NaN", _) => "Check that each operand is a number that exists, and that no divisor is zero.",
        ("undefined", Origin::Text) => "That value is text, which has no fields. Give its agent() call a schema.",
        ("undefined", _) => "Correct the name, pass the value, or give it a default with ??.",
        ("[object Promise]", _) => "Await the promise before it goes into the prompt.",
        ("[object Map]" | "[object Set]", _) => "Spread it into an array, and join or stringify that.",
        _ => "Use JSON.stringify(value) or one of its fields.",
    }
}

/// The key list of each object, as probe.js makes it.
fn note_shapes(value: &Value, shapes: &mut BTreeSet<String>) {
    match value {
        Value::Array(items) => items.iter().for_each(|item| note_shapes(item, shapes)),
        Value::Object(fields) => {
            shapes.insert(fields.keys().map(String::as_str).collect::<Vec<_>>().join(","));
            fields.values().for_each(|field| note_shapes(field, shapes));
        }
        _ => {}
    }
}
