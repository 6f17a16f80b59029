//! What a launch gives if its calls run live, worked out from the project's files with no client.
//!
//! It shares only the mock's way of answering with the real launch. Every call that is paid for checks it.

use serde_json::Value;

use super::history::REVIEWER_FILE;
use super::workflow::{FIRST_ITEM, Kind, Options, Shape, Site, Workflow};
use crate::case::Files;
use crate::mock::{answers, work};

/// What the oracle is to take a call for.
pub enum Given {
    /// It runs, on this model.
    Live { model: String },
    /// It gives this and touches nothing: it failed, or it is the client's own hit.
    Fixed(Value),
}

/// A call as it goes when run live.
#[derive(Debug)]
pub struct LiveCall {
    pub label: String,
    pub kind: Kind,
    pub result: Value,
    /// The file that it writes, and the text.
    pub output: Option<(String, String)>,
    /// Whether that file held the text already.
    pub output_in_place: bool,
    /// The labels of the calls that it waits for, directly or not.
    pub waits_for: Vec<String>,
}

pub struct Outcome {
    pub calls: Vec<LiveCall>,
    pub result: Value,
    pub files: Files,
}

struct Oracle<'a> {
    given: &'a dyn Fn(&Site, &str) -> Given,
    files: Files,
    calls: Vec<LiveCall>,
}

/// `given` is asked about each call, by its site and label.
pub fn run(workflow: &Workflow, files: Files, given: &dyn Fn(&Site, &str) -> Given) -> Outcome {
    let mut oracle = Oracle { given, files, calls: Vec::new() };
    let mut values = vec![Value::from("the start")];
    let mut ended = Vec::new();
    for stage in &workflow.stages {
        let before = values.last().expect("it starts with one");
        let items = if stage.shape == Shape::Once { &[FIRST_ITEM] } else { &workflow.items[..] };
        let at_start = ended.len();
        let mut lanes = Vec::new();
        for item in items.iter().map(char::to_string) {
            let mut waits_for = if stage.shape == Shape::Loop { ended.clone() } else { ended[..at_start].to_vec() };
            let mut value = before.clone();
            for site in &stage.sites {
                value = oracle.call(site, &item, &value, &waits_for);
                waits_for.push(site.label(&item));
                ended.push(site.label(&item));
                if value.is_null() {
                    break;
                }
            }
            lanes.push(value);
        }
        values.push(if stage.shape == Shape::Once { lanes.remove(0) } else { lanes.into() });
    }
    Outcome { calls: oracle.calls, result: values[1..].into(), files: oracle.files }
}

impl Oracle<'_> {
    fn call(&mut self, site: &Site, item: &str, before: &Value, waits_for: &[String]) -> Value {
        let label = site.label(item);
        let model = match (self.given)(site, &label) {
            Given::Live { model } => model,
            Given::Fixed(value) => return value,
        };
        let role = if site.options == Options::Reviewer { work::role_in(self.text(REVIEWER_FILE)) } else { None };
        let mut known = work::question(&site.prompt(item, &shown(before)), &model, role.unwrap_or_default());
        let input = self.text(&site.input_file(item));
        let with_library = format!("{input}{}", self.text("lib.txt"));
        match site.kind {
            Kind::NoTools => {}
            Kind::Reads | Kind::Cats | Kind::Writes => work::learn(&mut known, input),
            Kind::Greps => work::learn(&mut known, &self.grep(site)),
            Kind::RunsProgram | Kind::Declares => work::learn(&mut known, &with_library),
            Kind::Builds => work::learn(&mut known, "built"),
        }
        let output = match site.kind {
            Kind::Writes => Some((site.output_file(item), work::written(&known))),
            Kind::Builds => Some((site.output_file(item), with_library)),
            _ => None,
        };
        let output_in_place = output.as_ref().is_none_or(|(file, text)| self.text(file) == text);
        self.files.extend(output.clone());
        let result = match site.options.schema() {
            Some(schema) => answers::instance_of(&serde_json::from_str(schema).expect("it is JSON"), &known),
            None => answers::text_answer(&known).into(),
        };
        let (kind, waits_for) = (site.kind, waits_for.to_vec());
        self.calls.push(LiveCall { label, kind, result: result.clone(), output, output_in_place, waits_for });
        result
    }

    /// Empty if there is no such file.
    fn text(&self, file: &str) -> &str {
        self.files.get(file).map_or("", String::as_str)
    }

    fn grep(&self, site: &Site) -> String {
        let (word, folder) = site.search();
        let mut found = Vec::new();
        for (file, text) in self.files.iter().filter(|(file, _)| file.starts_with(&format!("{folder}/"))) {
            found.extend(text.lines().filter(|line| line.contains(word)).map(|line| format!("{file}:{line}\n")));
        }
        found.sort();
        found.concat()
    }
}

/// The script's `show`.
fn shown(value: &Value) -> String {
    match value {
        Value::Array(values) => values.iter().map(shown).collect::<Vec<_>>().join(" "),
        Value::Object(fields) => shown(&fields["text"]),
        Value::String(text) => text.clone(),
        _ => "nothing".into(),
    }
}
