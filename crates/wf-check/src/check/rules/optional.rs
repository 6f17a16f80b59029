//! `bad-prompt` and `null-crash`, when an answer leaves out a field that its schema does not require.
//!
//! A field often goes with another's value, as a `blocker` does with `ok: false`. So a use counts only if the script
//! comes to it whichever way the rest of the answer leans, and with every other field there.

use rayon::prelude::*;
use rustc_hash::FxHashSet;
use serde_json::Value;
use wf_core::Call;
use wf_core::engine::Lean;

use super::Found;
use super::bad_prompt::{BadValue, bad_values};
use super::null_crash::crashed;
use crate::check::answers::{Field, Manner, Overrule, Question};
use crate::check::crash::Crash;
use crate::check::finding::{clipped, title};
use crate::check::lab::{Lab, affordable};
use crate::check::scenario::Scenario;
use crate::check::schemas::{field_name, schema_of, subschemas};
use crate::check::source::Hints;
use crate::check::{Finding, Rule};

const FIX: &str = "Add the field to `required` in the schema, or give it a default with ??.";
/// For each leaning, one run and one with the probe.
const RUNS_A_TRIAL: usize = 4;
const MOST_FIELDS: usize = 32;

/// The questions that one line asks with one schema, and the optional fields of that schema.
struct Trial<'a> {
    scenario: &'a Scenario,
    asker: &'a Call,
    schema: Value,
    questions: Vec<Question>,
    fields: Vec<Field>,
}

pub fn check(lab: &Lab<'_>, scenarios: &[Scenario]) -> Found {
    let most = affordable(scenarios.first().map_or(0, |it| it.trace.calls.len())) / RUNS_A_TRIAL;
    let (mut trials, mut asked) = (Vec::<Trial<'_>>::new(), FxHashSet::default());
    for scenario in scenarios.iter().filter(|it| it.is_usable()) {
        for asker in scenario.trace.calls.iter().filter(|call| asked.insert(Question::of(call))) {
            let Some(schema) = schema_of(&asker.options) else { continue };
            // If only some of them left a field out, the answers of the others could crowd theirs out of a short list.
            if let Some(trial) = trials.iter_mut().find(|it| it.asker.site == asker.site && it.schema == schema) {
                trial.questions.push(Question::of(asker));
                continue;
            }
            let fields = optional_fields(&schema, &lab.outline.hints);
            if !fields.is_empty() && trials.len() < most {
                trials.push(Trial { scenario, asker, schema, questions: vec![Question::of(asker)], fields });
            }
        }
    }
    trials.par_iter().flat_map_iter(|trial| trial.findings(lab)).collect::<Vec<_>>().into()
}

fn optional_fields(schema: &Value, hints: &Hints) -> Vec<Field> {
    const CONDITIONS: [&str; 6] = ["allOf", "anyOf", "oneOf", "if", "dependencies", "minProperties"];
    let mut fields = Vec::new();
    for (pointer, object) in subschemas(schema) {
        // A schema that requires nothing has not said what is optional.
        let required = object["required"].as_array().filter(|names| !names.is_empty());
        let Some((required, properties)) = required.zip(object["properties"].as_object()) else { continue };
        let has_conditions = pointer.contains("/allOf/") || CONDITIONS.iter().any(|it| object.get(it).is_some());
        // A field may go with a case in the middle of an enum, which neither leaning takes.
        let has_cases = properties.iter().any(|(name, field)| {
            let middle = field["enum"].as_array().and_then(|cases| cases.get(1..cases.len().saturating_sub(1)));
            middle
                .zip(hints.fields.get(name))
                .is_some_and(|(middle, tested)| middle.iter().any(|it| tested.contains(it)))
        });
        if !has_conditions && !has_cases {
            let names = properties.keys().filter(|name| !required.iter().any(|it| it == *name));
            fields.extend(names.map(|name| Field { object: pointer.clone(), name: name.clone() }));
        }
    }
    fields
}

impl Trial<'_> {
    fn findings(&self, lab: &Lab<'_>) -> Vec<Finding> {
        let is_among = |others: &[Finding], finding: &Finding| others.iter().any(|it| it.place == finding.place);
        let (high, low) = (Lean::High, Lean::Low);
        // Most scripts are cleared by one run with no optional field at all.
        if self.faults(lab, high, &self.fields).is_empty() {
            return Vec::new();
        }
        let with_every_field = self.faults(lab, high, &[]);
        let of_field = |field: &[Field]| {
            let mut found = self.faults(lab, high, field);
            found.retain(|finding| !is_among(&with_every_field, finding));
            let other_way = if found.is_empty() { Vec::new() } else { self.faults(lab, low, field) };
            found.into_iter().filter(move |finding| is_among(&other_way, finding))
        };
        self.fields.chunks(1).take(MOST_FIELDS).flat_map(of_field).map(|it| it.seeded(self.scenario.seed)).collect()
    }

    fn run(&self, lab: &Lab<'_>, leaning: Lean, left_out: &[Field]) -> Scenario {
        let Scenario { seed, args, gates_passed, steering, .. } = self.scenario;
        let leans = |&question: &Question| Overrule { question, after: 0, manner: Manner::Leans(leaning, None) };
        let steering = steering.overruled(self.questions.iter().map(leans));
        let mut answers = lab.answers(args, &steering);
        answers.left_out = (&self.questions, left_out);
        let trace = lab.run(args, &mut answers);
        Scenario::new(*seed, args.clone(), *gates_passed, steering, trace)
    }

    fn faults(&self, lab: &Lab<'_>, leaning: Lean, left_out: &[Field]) -> Vec<Finding> {
        let scenario = [self.run(lab, leaning, left_out)];
        let trace = &scenario[0].trace;
        let Some(asker) = trace.calls.get(self.asker.index.offset()) else { return Vec::new() };
        let name = left_out.first().map(|it| field_name(&format!("{}/properties/{}", it.object, it.name)));
        let what = format!("leaves out the optional `{}`", name.unwrap_or_default());
        let describe = |BadValue { call, place, mark }| {
            let (code, call): (_, &Call) = (clipped(place.text(), 60), &trace[call]);
            let message =
                format!("if {} {what}, `{code}` puts {} into the prompt of {}", title(asker), mark.shown, title(call));
            Finding::new(Rule::BadPrompt, place, message, FIX)
                .caused_by(&what)
                .also(lab.place_of(trace, asker), &what)
                .also(lab.place_of(trace, call), "sent here")
        };
        let values = bad_values(lab, &scenario).into_iter().flat_map(|(_, values)| values);
        let crash = Crash::of(trace).filter(|crash| crash.error.starts_with("TypeError"));
        let crash = crash.map(|crash| crashed(lab, trace, crash, asker, &what, FIX));
        values.filter(|it| it.mark.word != "[object").map(describe).chain(crash).collect()
    }
}
