//! `gate-breaks-prefix`: a human's answer changes calls that were made before it was asked for.

use rayon::prelude::*;
use rustc_hash::FxHashSet;
use serde_json::Value;
use wf_core::engine::{Reply, VirtualTime};
use wf_core::trace::Ending;
use wf_core::{Call, Json, Outcome, Trace};
use wf_diff::Alignment;
use wf_diff::json::{Assignment, JsonPath, Step};

use super::Found;
use crate::MemoryRun;
use crate::check::finding::{clipped, finished_calls, title};
use crate::check::lab::Lab;
use crate::check::scenario::Scenario;
use crate::check::source::probe::{Origin, marks_in, masked, probed};
use crate::check::{Finding, Gap, Place, Rule};

const FIX: &str = "Read the answer only after the gate, and keep it out of anything that earlier calls are built from, such as a shared context or JSON.stringify(args).";

/// What giving the answer does in one scenario.
struct Passage {
    /// The second launch did more than the first, so the first had stopped at the gate.
    had_stopped: bool,
    changes_anything: bool,
    finding: Option<Finding>,
}

pub fn check(lab: &Lab<'_>, scenarios: &[Scenario]) -> Found {
    let mut found = Found::default();
    for (passed, gate) in lab.checker.gates.iter().enumerate() {
        let waiting = scenarios.par_iter().filter(|it| it.gates_passed == passed && it.is_usable());
        let passages: Vec<_> = waiting.filter_map(|scenario| pass(lab, scenario)).collect();
        if !passages.iter().any(|passage| passage.changes_anything) {
            let message = format!(
                "setting {} changed nothing in any run, so that gate was not reached or has another name",
                gate.path.under("args")
            );
            found.gaps.push(Gap { message, place: None, seed: None });
        }
        // Where an agent decides whether to ask, a run that went straight through has no gate.
        let any_stopped = passages.iter().any(|passage| passage.had_stopped);
        found
            .findings
            .extend(passages.into_iter().filter(|it| it.had_stopped == any_stopped).find_map(|it| it.finding));
    }
    found
}

fn pass(lab: &Lab<'_>, scenario: &Scenario) -> Option<Passage> {
    let gate = &lab.checker.gates[scenario.gates_passed];
    let answered = gate.apply(scenario.args.as_ref()).ok()?;
    let before = lab.run_cached(scenario);
    let after = MemoryRun::holding(&before).launch_slimmed(
        &lab.engine(),
        lab.script,
        Some(&answered),
        &mut scenario.answers(lab),
        &mut VirtualTime,
    );
    let alignment = Alignment::new(&before, &after);
    let had_finished = |call: &&Call| alignment.old_of(call.index).is_some_and(|old| before[old].site == call.site);
    let again: Vec<&Call> = after.live_calls().filter(had_finished).collect();
    let lines = |trace: &Trace| trace.calls.iter().map(|call| call.site).collect::<FxHashSet<_>>();
    let goes_further = after.calls.len() > before.calls.len() || !lines(&after).is_subset(&lines(&before));
    let miss = if again.is_empty() { None } else { after.first_miss() };
    let finding = miss.map(|miss| {
        let labels: Vec<_> = again.iter().take(4).map(|call| format!("\"{}\"", clipped(&call.label, 30))).collect();
        let how = match alignment.old_of(miss.index).map(|old| &before[old]) {
            Some(old) if old.prompt != miss.prompt => "changes the prompt of",
            Some(old) if old.options != miss.options => "changes the options of",
            Some(_) => "changes what comes before",
            None => "adds",
        };
        let message = format!(
            "the answer in {} {how} {}, so {} from before the gate would run again: {}{}",
            gate.path.under("args"),
            title(miss),
            finished_calls(again.len()),
            labels.join(", "),
            if again.len() > labels.len() { ", …" } else { "" },
        );
        let call = lab.place_of(&after, miss);
        let leak = traced_leak(lab, scenario, &after, miss).or_else(|| last_mention(lab, &call, &gate.path));
        Finding::new(Rule::GateBreaksPrefix, leak.unwrap_or_else(|| call.clone()), message, FIX)
            .also(call, "misses")
            .seeded(scenario.seed)
    });
    let changes_anything =
        after.first_miss().is_some() || after.calls.len() != before.calls.len() || after.ending != before.ending;
    Some(Passage {
        had_stopped: goes_further && matches!(before.ending, Ending::Returned(_) | Ending::Threw { .. }),
        changes_anything,
        finding,
    })
}

/// The expression that first makes the answer part of the missed prompt. A probe follows `NaN`, so the answer is given one.
fn traced_leak(lab: &Lab<'_>, scenario: &Scenario, after: &Trace, miss: &Call) -> Option<Place> {
    let gate = &lab.checker.gates[scenario.gates_passed];
    let args = scenario.args.as_ref().and_then(|args| masked(args.text()).parse().ok());
    let args = Assignment { path: gate.path.clone(), value: Json::of(&dyed(gate.value.to_value())) }
        .apply(args.as_ref())
        .ok()?;
    let mut expressions = Vec::new();
    let edits: Vec<_> = after.scripts.iter().map(|it| (it.clone(), probed(it, "[]", &mut expressions))).collect();
    let mut answers = scenario.answers(lab);
    answers.most_calls = miss.index.offset();
    let mut never = |_: &Call| Reply::new(Outcome::Unsettled);
    let trace = lab.with_edits(&edits, |engine, script| {
        engine.run(script, Some(&args), &mut answers, &mut never, &mut VirtualTime)
    });
    let call = trace.calls.get(miss.index.offset()).filter(|call| call.site == miss.site)?;
    let mark = marks_in(&call.prompt).find(|mark| mark.word == "NaN" && mark.origin != Origin::Own)?;
    expressions.get(mark.expression).map(|(script, span)| Place::new(script, span.clone()))
}

fn dyed(value: Value) -> Value {
    match value {
        Value::Array(items) => items.into_iter().map(dyed).collect(),
        Value::Object(fields) => Value::Object(fields.into_iter().map(|(key, field)| (key, dyed(field))).collect()),
        _ => "NaN".into(),
    }
}

/// For an answer that decides something without being quoted: the nearest read of its field in or above the call.
fn last_mention(lab: &Lab<'_>, call: &Place, path: &JsonPath) -> Option<Place> {
    let field =
        path.0.iter().rev().find_map(|step| if let Step::Key(key) = step { Some(format!(".{key}")) } else { None })?;
    let text = call.script.text();
    let outline = lab.outline_of(&call.script);
    let whole = outline.agent_calls.iter().find(|(line, _)| *line == call.line);
    let above = &text[..whole.map_or(call.span.end, |(_, span)| span.end)];
    let is_code = |at: &usize| !above[..*at].rsplit('\n').next().is_some_and(|line| line.contains("//"));
    let is_whole = |at: &usize| !above[at + field.len()..].starts_with(char::is_alphanumeric);
    let at = above.rmatch_indices(&field).map(|(at, _)| at).filter(is_whole).find(is_code)?;
    Some(Place::new(&call.script, at + 1..at + field.len()))
}
