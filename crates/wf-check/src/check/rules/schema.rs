//! `bad-schema`: the client takes draft-07 schemas with an object at the root, in which every keyword has an effect.

use jsonschema::Draft;
use jsonschema::canonical::UnsatisfiableReason;
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};
use serde_json::Value;

use super::Found;
use crate::check::finding::{clipped, title};
use crate::check::lab::Lab;
use crate::check::scenario::Scenario;
use crate::check::schemas::{field_name, is_keyword, subschemas, whole_schema_of};
use crate::check::{DeadEnd, Finding, Gap, Rule};

const DRAFT: &str = "http://json-schema.org/draft-07/schema";
/// A script can build a schema for each call.
const MOST_SCHEMAS: usize = 200;

pub fn check(lab: &Lab<'_>, scenarios: &[Scenario]) -> Found {
    let (mut found, mut seen, mut with_schemas) = (Found::default(), FxHashSet::default(), Vec::new());
    let calls = scenarios.iter().flat_map(|scenario| scenario.trace.calls.iter().map(move |call| (scenario, call)));
    for (scenario, call) in calls.filter(|(_, call)| seen.insert(&call.options)) {
        match whole_schema_of(&call.options) {
            Ok(Some(schema)) => with_schemas.push((scenario, call, schema)),
            Ok(None) => {}
            Err(_) => found.dead_end = Some(DeadEnd::SchemaTooDeep { line: lab.place_of(&scenario.trace, call).line }),
        }
    }
    if with_schemas.len() > MOST_SCHEMAS {
        // Those of one line mostly differ in a few values.
        let mut per_line = FxHashMap::<_, usize>::default();
        with_schemas
            .sort_by_cached_key(|(_, call, _)| *per_line.entry(call.site).and_modify(|count| *count += 1).or_default());
        let message =
            format!("only {MOST_SCHEMAS} of the {} schemas that the script built were checked", with_schemas.len());
        found.gaps.push(Gap { message, place: None, seed: None });
        with_schemas.truncate(MOST_SCHEMAS);
    }
    let findings = with_schemas.into_par_iter().filter_map(|(scenario, call, schema)| {
        // A made-up arg or answer in a schema need not be what the script expects there.
        let Fault { what, fix } = fault(lab, &schema).filter(|fault| !fault.what.contains("stub-"))?;
        let message = format!("the schema of {} {what}", title(call));
        let finding = Finding::new(Rule::BadSchema, lab.place_of(&scenario.trace, call), message, fix);
        Some(finding.seeded(scenario.seed).caused_by(what))
    });
    found.findings = findings.collect();
    found
}

struct Fault {
    what: String,
    fix: &'static str,
}

fn invalid(pointer: &str, why: impl std::fmt::Display, fix: &'static str) -> Fault {
    const MOST_STEPS: usize = 8;
    let steps: Vec<&str> = pointer.split('/').skip(1).collect();
    let at = match steps.len() {
        0 => "its root".into(),
        1..=MOST_STEPS => pointer.into(),
        depth => format!("…/{}, {depth} levels down", steps[depth - MOST_STEPS / 2..].join("/")),
    };
    Fault { what: format!("is invalid at {at}: {}", clipped(&why.to_string(), 200)), fix }
}

fn fault(lab: &Lab<'_>, schema: &Value) -> Option<Fault> {
    const AS_OBJECT: &str =
        "Write it as { type: 'object', properties: { … }, required: [ … ] }, with any array in a property.";
    if !schema.is_object() {
        return Some(invalid("", "a schema must be an object", AS_OBJECT));
    }
    if schema.get("$schema").is_some_and(|draft| draft.as_str().map(|it| it.trim_end_matches('#')) != Some(DRAFT)) {
        return Some(invalid("/$schema", "the client knows only draft-07", "Leave out $schema."));
    }
    let parts = subschemas(schema);
    if let Err(error) = jsonschema::draft7::meta::validate(schema) {
        // From above, a fault under `items` shows only as a whole part that fits no choice.
        let inner =
            parts.iter().rev().find_map(|(at, part)| Some((&**at, jsonschema::draft7::meta::validate(part).err()?)));
        let (at, error) = inner.unwrap_or(("", error));
        let pointer = &format!("{at}{}", error.instance_path().as_str());
        let fix = match pointer.rsplit('/').next() {
            Some("type") => "A type is object, array, string, number, integer, boolean or null.",
            Some("required") => "`required` is a list of distinct names that stands beside `properties`.",
            Some("exclusiveMinimum" | "exclusiveMaximum") => "In draft-07 it holds the bound itself, as a number.",
            Some("enum") => "An enum lists one value or more, each once.",
            _ => "Follow JSON Schema draft-07; each property needs a schema such as { type: 'string' }.",
        };
        return Some(invalid(pointer, &error, fix));
    }
    let is_in_use = |pointer: &str| {
        !pointer.starts_with("/$defs/") && !pointer.starts_with("/definitions/")
            || parts.iter().any(|(_, it)| {
                it["$ref"]
                    .as_str()
                    .and_then(|to| to.strip_prefix('#'))
                    .is_some_and(|to| !to.is_empty() && pointer.starts_with(to))
            })
    };
    let used: Vec<_> = parts.iter().filter(|(pointer, _)| is_in_use(pointer)).collect();
    if let Some(fault) = used.iter().find_map(|(pointer, part)| idle_keyword(schema, pointer, part)) {
        return Some(fault);
    }
    let patterns: Vec<_> =
        used.iter().filter_map(|(pointer, part)| Some((pointer.as_str(), part.get("pattern")?))).collect();
    if let Some(fault) = bad_pattern(lab, &patterns) {
        return Some(fault);
    }
    if schema["type"] != "object" {
        return Some(Fault { what: "has no type: 'object' at its root, which the API demands".into(), fix: AS_OBJECT });
    }
    contradiction(schema, is_in_use)
}

fn idle_keyword(root: &Value, pointer: &str, part: &Value) -> Option<Fault> {
    let has = |keyword: &str| part.get(keyword).is_some();
    if let Some(unknown) = part.as_object()?.keys().find(|keyword| !is_keyword(keyword)) {
        let fix =
            "The client refuses keywords outside draft-07. Correct or remove it; a field belongs under `properties`.";
        return Some(invalid(pointer, format!("unknown keyword \"{unknown}\""), fix));
    }
    let target =
        part["$ref"].as_str().and_then(|to| to.strip_prefix('#')).filter(|to| to.starts_with('/') && !to.contains('%'));
    let why = match () {
        () if target.is_some_and(|to| root.pointer(to).is_none()) => "its $ref points at nothing",
        () if has("nullable") && !has("type") => "\"nullable\" needs \"type\"",
        () if has("if") != (has("then") || has("else")) => "\"if\" needs \"then\" or \"else\", and they need it",
        () if has("additionalItems") && !part["items"].is_array() => "\"additionalItems\" needs a list in \"items\"",
        () => return None,
    };
    Some(invalid(pointer, why, "Add what is missing, or remove the keyword."))
}

/// The client compiles patterns as JavaScript with the `u` flag, so the sandbox is asked.
fn bad_pattern(lab: &Lab<'_>, patterns: &[(&str, &Value)]) -> Option<Fault> {
    patterns.first()?;
    let sources: Value = patterns.iter().map(|(_, pattern)| (*pattern).clone()).collect();
    let is_bad = "source => { try { new RegExp(source, 'u') } catch { return true } }";
    let offset = lab.evaluate(&format!("{sources}.findIndex({is_bad})")).as_u64()?;
    let (pointer, pattern) = patterns.get(offset as usize)?;
    Some(invalid(
        pointer,
        format!("{pattern} is not a regular expression"),
        "Make it valid with the u flag, which allows a backslash only where it means something.",
    ))
}

/// A part that no value satisfies, unless it is one choice of several or is written as `false` on purpose.
fn contradiction(schema: &Value, is_in_use: impl Fn(&str) -> bool) -> Option<Fault> {
    let options = jsonschema::canonical::options().with_draft(Draft::Draft7).should_validate_formats(false);
    let empty = options.prepare(schema).ok()?.unsatisfiable().ok()?;
    let is_a_choice =
        |pointer: &str| pointer.split('/').any(|step| ["anyOf", "oneOf", "not", "if", "then", "else"].contains(&step));
    let counted = empty
        .iter()
        .filter(|(pointer, why)| **why != UnsatisfiableReason::Literal && !is_a_choice(pointer) && is_in_use(pointer));
    // The client reads `nullable` as one more type.
    let counted = counted.filter(|(pointer, _)| schema.pointer(pointer).is_none_or(|part| part["nullable"] != true));
    let (pointer, why) = counted.max_by_key(|(pointer, _)| pointer.len())?;
    let closed = schema.pointer(pointer).filter(|part| part["additionalProperties"] == false);
    let undeclared = closed.filter(|part| part.get("patternProperties").is_none()).and_then(|part| {
        part["required"]
            .as_array()?
            .iter()
            .filter_map(Value::as_str)
            .find(|name| part["properties"].get(name).is_none())
    });
    if let Some(name) = undeclared {
        return Some(Fault {
            what: format!(
                "cannot be satisfied: `{}` requires \"{name}\", which is not among its properties",
                field_name(pointer)
            ),
            fix: "Correct the name or add the property: additionalProperties: false allows no others.",
        });
    }
    let causes = match why {
        UnsatisfiableReason::Empty(cause) => std::slice::from_ref(cause),
        UnsatisfiableReason::Conflict(causes) => causes,
        UnsatisfiableReason::Literal => &[],
    };
    let keywords: Vec<&str> = causes.iter().flat_map(|cause| &cause.keywords).map(String::as_str).collect();
    let what = if keywords.is_empty() { "all its parts".into() } else { keywords.join(", ") };
    Some(Fault {
        what: format!("cannot be satisfied: no value for `{}` meets {what}", field_name(pointer)),
        fix: "Make those keywords agree.",
    })
}
