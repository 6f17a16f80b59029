//! `missing-global`: names that the client's sandbox does not have.

use serde_json::Value;
use wf_core::trace::Ending;

use super::Found;
use super::launch::{CLOCK_FIX, clock_use};
use crate::check::crash::place_of_throw;
use crate::check::finding::clipped;
use crate::check::lab::Lab;
use crate::check::scenario::Scenario;
use crate::check::source::FreeName;
use crate::check::{Finding, Place, Rule};

pub fn check(lab: &Lab<'_>, scenarios: &[Scenario]) -> Found {
    let mut findings = Vec::new();
    for script in lab.scripts() {
        let outline = lab.outline_of(&script);
        let is_suspect = |it: &&FreeName| it.unguarded.is_some() && (lab.rules.strict_mode || !it.is_assigned);
        let suspects: Vec<&FreeName> = outline.names.iter().filter(is_suspect).collect();
        for (it, _) in suspects.iter().zip(presence(lab, &suspects)).filter(|(_, is_present)| *is_present == false) {
            let place = Place::new(&script, it.unguarded.clone().unwrap_or_default());
            let message = format!("`{}` is not defined in a workflow script", it.name);
            findings.push(Finding::new(Rule::MissingGlobal, place, message, fix_for(&it.name)).caused_by(&it.name));
        }
        if script != *lab.script
            && lab.rules.quoted_clock_allowed
            && let Some(place) = clock_use(&script, lab)
        {
            let message = format!("`{}` throws in a workflow script", place.text());
            findings.push(Finding::new(Rule::MissingGlobal, place, message, CLOCK_FIX));
        }
    }
    // A guard that does not guard, a name from another scope, or a clock that reading does not show.
    let clock = clock_use(lab.script, lab);
    for Scenario { trace, seed, .. } in scenarios {
        let (Ending::Threw { error, .. }, Some(place)) = (&trace.ending, place_of_throw(trace)) else { continue };
        let name = error
            .strip_prefix("ReferenceError: ")
            .and_then(|it| it.strip_suffix(" is not defined").or(it.strip_prefix("Can't find variable: ")));
        let fix = match name {
            Some(name) => fix_for(name),
            None if error.contains("unavailable in workflow scripts") => CLOCK_FIX,
            None if error.starts_with("EvalError") => "Write the code out; for data, use JSON.parse.",
            None => continue,
        };
        let mut told = findings.iter().map(|finding| &finding.place).chain(&clock);
        if !told.any(|it| it.script == place.script && (it.line == place.line || Some(it.text()) == name)) {
            let message = format!("the script throws {}", clipped(error.split(" (").next().unwrap_or(error), 120));
            findings.push(Finding::new(Rule::MissingGlobal, place, message, fix).seeded(*seed));
        }
    }
    findings.into()
}

/// Asks the sandbox, so that there is one list of globals.
fn presence(lab: &Lab<'_>, names: &[&FreeName]) -> Vec<Value> {
    let names: Value = names.iter().map(|it| it.name.as_str()).collect();
    lab.evaluate(&format!("{names}.map(name => name in globalThis)")).as_array().cloned().unwrap_or_default()
}

fn fix_for(name: &str) -> &'static str {
    match name {
        "URL" | "URLSearchParams" => "Take the address apart with a regular expression.",
        "structuredClone" => "Use JSON.parse(JSON.stringify(value)).",
        "fetch" | "require" | "fs" | "Bun" | "Deno" => "A script has no network or files. Have an agent do it.",
        "process" | "__dirname" | "__filename" | "performance" | "crypto" => "Pass the value in args.",
        "TextEncoder" | "TextDecoder" | "Buffer" | "atob" | "btoa" => {
            "Work on the string itself, or have an agent convert it."
        }
        "queueMicrotask" | "setImmediate" | "setInterval" => "Use a promise or setTimeout.",
        "meta" => "The client takes meta out before it runs the script. Repeat the value in a constant.",
        _ => "Declare it, correct its spelling, or test for it with typeof first.",
    }
}
