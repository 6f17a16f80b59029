//! `ignored-option` and `unknown-agent-type`: what a script asks of the client and does not get.

use rustc_hash::FxHashSet;
use wf_core::{Call, Script};

use super::Found;
use crate::check::finding::title;
use crate::check::lab::Lab;
use crate::check::scenario::Scenario;
use crate::check::search::Survey;
use crate::check::source::{Event, fingerprint};
use crate::check::{Finding, Gap, Level, Place, Rule};

/// `reads` is for wfx.
const KNOWN: [&str; 11] = [
    "label",
    "phase",
    "schema",
    "model",
    "effort",
    "isolation",
    "agentType",
    "stallMs",
    "disallowedTools",
    "bashCommandClamp",
    "reads",
];

pub fn check(lab: &Lab<'_>, scenarios: &[Scenario], survey: &Survey) -> Found {
    let mut findings = ignored_options(lab, survey);
    for script in lab.scripts() {
        findings.extend(phase_models(lab, scenarios, &script));
    }
    let mut found = unknown_agent_types(lab, scenarios);
    found.findings.extend(findings);
    found
}

fn ignored_options(lab: &Lab<'_>, survey: &Survey) -> Vec<Finding> {
    let mut findings = Vec::new();
    let passed: FxHashSet<&Event> = survey.events().filter(|event| matches!(event, Event::Options { .. })).collect();
    for script in lab.scripts() {
        let (own, outline) = (fingerprint(&script), lab.outline_of(&script));
        for event in &passed {
            let Event::Options { script: of, line, names } = event else { continue };
            let call = outline.agent_calls.iter().find(|(at, _)| at == line && *of == own);
            let Some((_, call)) = call else { continue };
            for name in names.iter().filter(|name| !KNOWN.contains(&name.as_str()) && !name.contains("stub-")) {
                let written_at = script.text()[call.clone()].rfind(&format!("{name}:")).map(|at| call.start + at);
                // A helper may hand on the options that it has read itself.
                if written_at.is_none() && outline.hints.read_fields.contains(name) {
                    continue;
                }
                let place = Place::new(&script, written_at.map_or(call.clone(), |at| at..at + name.len()));
                let finding = Finding::new(
                    Rule::IgnoredOption,
                    place,
                    format!("the client ignores the option `{name}`"),
                    fix_for(name),
                );
                findings.push(finding.at_level(Level::Warning).caused_by(name));
            }
        }
    }
    findings
}

fn fix_for(option: &str) -> String {
    if let Some(meant) = nearest(option, KNOWN) {
        return format!("Did you mean `{meant}`?");
    }
    match option {
        "tools" | "allowedTools" | "readOnly" | "permissionMode" => {
            "The agent keeps every tool. Name those that it must not have in disallowedTools, or use an agentType that limits them."
        }
        "subagent_type" | "subagentType" | "agent" | "type" => "Name the kind of agent in agentType.",
        "system" | "systemPrompt" | "context" => "Put it in the prompt, or in the definition of an agentType.",
        "name" | "description" => "A call is named by its label.",
        _ => "Remove it. The options are label, phase, schema, model, effort, isolation, agentType, stallMs, disallowedTools and bashCommandClamp.",
    }
    .into()
}

/// The name that `typed` is a slip of the fingers away from.
fn nearest<'n>(typed: &str, names: impl IntoIterator<Item = &'n str>) -> Option<&'n str> {
    let distance = |name: &&str| strsim::damerau_levenshtein(&typed.to_lowercase(), &name.to_lowercase());
    names.into_iter().min_by_key(distance).filter(|name| distance(name) <= 1 + name.len() / 8)
}

/// A `model` there is only shown. It is a fault where the calls of the phase name none themselves.
fn phase_models(lab: &Lab<'_>, scenarios: &[Scenario], script: &Script) -> Vec<Finding> {
    let mut findings = Vec::new();
    for (phase, span) in &lab.outline_of(script).phase_models {
        let mut calls = scenarios.iter().flat_map(|it| it.trace.calls.iter().map(move |call| (&it.trace, call)));
        let inherits = |call: &Call| call.options.model().is_none() && !call.options.text().contains("\"agentType\":");
        let Some((trace, call)) = calls.find(|(_, call)| call.phase.as_deref() == Some(phase) && inherits(call)) else {
            continue;
        };
        let message = format!("a `model` in meta.phases chooses no model, so {} runs on the session's", title(call));
        let finding = Finding::new(
            Rule::IgnoredOption,
            Place::new(script, span.clone()),
            message,
            "Pass the model to each agent() call: { model: '…' }.",
        );
        findings.push(
            finding.at_level(Level::Warning).caused_by("meta.phases").also(lab.place_of(trace, call), "names no model"),
        );
    }
    findings
}

fn unknown_agent_types(lab: &Lab<'_>, scenarios: &[Scenario]) -> Found {
    let (mut found, mut seen) = (Found::default(), FxHashSet::default());
    let Some(defined) = &lab.checker.agent_types else { return found };
    for Scenario { trace, seed, .. } in scenarios {
        for call in trace.calls.iter().filter(|call| seen.insert((call.site, &call.options))) {
            if !call.options.text().contains("\"agentType\":") {
                continue;
            }
            let options = call.options.to_value();
            let Some(name) = options["agentType"].as_str() else { continue };
            if name.is_empty() || name.contains("stub-") || defined.iter().any(|known| known == name) {
                continue;
            }
            if name.contains(':') {
                let message = format!("the agent type \"{name}\" would come from a plugin, and was not looked for");
                if !found.gaps.iter().any(|gap| gap.message == message) {
                    found.gaps.push(Gap { message, place: Some(lab.place_of(trace, call)), seed: None });
                }
                continue;
            }
            let message =
                format!("no agent type \"{name}\" is defined here, so {} throws before it starts", title(call));
            let fix = match nearest(name, defined.iter().map(String::as_str)) {
                Some(meant) => format!("Did you mean \"{meant}\"?"),
                None => "Define it in .claude/agents/, or leave agentType out. A skill is no agent type.".into(),
            };
            let finding = Finding::new(Rule::UnknownAgentType, lab.place_of(trace, call), message, fix);
            found.findings.push(finding.caused_by(name).seeded(*seed));
        }
    }
    found
}
