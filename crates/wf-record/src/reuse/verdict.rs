//! Holds one launch to the oracle.

use std::collections::HashMap;

use serde_json::Value;

use super::Reuser;
use super::oracle::{self, Given, LiveCall};
use super::tally::Tally;
use super::workflow::{Options, Site, Workflow};
use crate::case::Files;
use crate::{Observed, ObservedCall, Status, json};

/// All that is known of a launch.
pub struct Facts<'a> {
    pub workflow: &'a Workflow,
    pub seen: &'a Observed,
    /// The result of each call that has one, by label.
    pub results: HashMap<String, Value>,
    pub files_before: Files,
    pub files_after: Files,
}

/// Remembers what the launches of one history paid for.
pub struct Judge<'a> {
    reuser: &'a Reuser,
    /// The model that the client chose, by whether the call asked for Haiku.
    models: HashMap<bool, String>,
    /// Results that were paid for, with the tokens that each took.
    paid: HashMap<Value, u64>,
    /// The project as the last launch left it.
    files_left: Files,
}

impl<'a> Judge<'a> {
    pub fn new(reuser: &'a Reuser) -> Self {
        Self { reuser, models: HashMap::new(), paid: HashMap::new(), files_left: Files::new() }
    }

    pub fn judge(&mut self, facts: &Facts) -> Tally {
        let seen = facts.seen;
        let mut tally = Tally::default();
        if !matches!(seen.status, Status::Completed | Status::Killed) {
            tally.faults.push(format!("the launch ended as {:?}: {:.200}", seen.status, seen.error.to_string()));
            return tally;
        }
        tally.resumes = usize::from(seen.resumed.is_some());
        self.learn_models(facts);

        let live =
            oracle::run(facts.workflow, facts.files_before.clone(), &|site, label| self.given(facts, site, label));
        let mut wrong: Vec<&String> = Vec::new();
        for call in &live.calls {
            // What follows from a wrong call is wrong too, and is no second fault.
            if call.waits_for.iter().any(|label| wrong.contains(&label)) {
                continue;
            }
            if let Some(fault) = fault_of(call, facts) {
                tally.faults.push(fault);
                wrong.push(&call.label);
            } else if seen.resumed.is_some() {
                self.count(call, facts, &mut tally);
            }
        }
        if wrong.is_empty() && seen.status == Status::Completed {
            if live.result != seen.result {
                tally.faults.push(format!("wrong result: the script gave {}, and live {}", seen.result, live.result));
            }
            if live.files != facts.files_after {
                tally.faults.push("wrong files: the project is not as a live run leaves it".into());
            }
        }
        if *self.reuser == Reuser::Salvage && seen.resumed.is_some() {
            tally.faults.extend(broken_promise(seen));
        }

        for call in &seen.calls {
            let result = call.label.as_ref().and_then(|label| facts.results.get(label));
            self.paid.extend(result.cloned().zip(call.paid.as_ref().map(|paid| paid.usage.total())));
        }
        self.files_left.clone_from(&facts.files_after);
        tally
    }

    fn learn_models(&mut self, facts: &Facts) {
        for site in facts.workflow.sites() {
            let is_own = |call: &&ObservedCall| call.label.as_ref().is_some_and(|it| it.starts_with(&site.label("")));
            for paid in facts.seen.calls.iter().filter(is_own).filter_map(|call| call.paid.as_ref()) {
                self.models.insert(site.options == Options::Haiku, paid.model.clone());
            }
        }
    }

    fn given(&self, facts: &Facts, site: &Site, label: &str) -> Given {
        let Some((call, result)) = facts.call(label).zip(facts.results.get(label)) else {
            return Given::Fixed(Value::Null);
        };
        // The plugin never sees a call that the client serves. After a salvage, all that the client serves is wfx's choice.
        if call.cached && *self.reuser != Reuser::Salvage {
            return Given::Fixed(result.clone());
        }
        Given::Live { model: self.models.get(&(site.options == Options::Haiku)).cloned().unwrap_or_default() }
    }

    /// Counts a call that need not have been paid for: an earlier launch got the same result, and its output is in place.
    fn count(&self, call: &LiveCall, facts: &Facts, tally: &mut Tally) {
        let was_paid = |label: &String| facts.call(label).is_some_and(|it| !it.cached && !it.served_by_plugin);
        let Some(&tokens) = self.paid.get(&call.result) else { return };
        if !call.output_in_place {
            return;
        }
        let was_served = !was_paid(&call.label);
        let project = if facts.files_before == self.files_left { "unchanged" } else { "changed" };
        let place = if call.waits_for.iter().any(was_paid) { "after a live call" } else { "after no live call" };
        for group in ["all".into(), format!("agent: {:?}", call.kind), format!("project {project}, {place}")] {
            tally.count(group, tokens, was_served);
        }
        if !was_served {
            tally.missed.push(format!("not served: {} ({:?}; project {project}, {place})", call.label, call.kind));
        }
    }
}

impl Facts<'_> {
    fn call(&self, label: &str) -> Option<&ObservedCall> {
        self.seen.calls.iter().find(|call| call.label.as_deref() == Some(label))
    }
}

fn fault_of(live: &LiveCall, facts: &Facts) -> Option<String> {
    let LiveCall { label, kind, .. } = live;
    let difference = match &live.output {
        _ if facts.results[label] != live.result => {
            format!("it gave {}, and live {}", facts.results[label], live.result)
        }
        Some((file, text)) if facts.files_after.get(file) != Some(text) => {
            format!("{file} holds {:?}, and live {text:?}", facts.files_after.get(file))
        }
        _ => return None,
    };
    Some(match facts.call(label)?.paid {
        None => format!("stale result served: {label} ({kind:?}): {difference}"),
        Some(_) => format!("the oracle is wrong: {label} ({kind:?}) was paid for, but {difference}"),
    })
}

fn broken_promise(seen: &Observed) -> Option<String> {
    let printed = seen.before_output.as_deref().unwrap_or_default();
    let promise: Value = json::parse(printed.as_bytes()).unwrap_or_default();
    let ran = seen.calls.iter().filter(|call| !call.cached).count() as u64;
    match promise["live_calls"]["at_most"].as_u64() {
        Some(most) if ran <= most => None,
        Some(most) => Some(format!("worst case passed: {ran} calls ran, and the salvage said at most {most}")),
        // No result decides how many calls these scripts make, so there is always a bound to state.
        None => Some(format!("no worst case stated: {:.200}", printed.replace('\n', ""))),
    }
}

#[cfg(test)]
mod tests {
    use super::super::workflow::{Input, Kind, Shape, Stage};
    use super::*;
    use crate::{Paid, Release, Usage};

    fn workflow() -> Workflow {
        let (kind, input, options) = (Kind::Writes, Input::Sources, Options::Plain);
        let site = Site { id: 1, kind, input, options, wording: 0, quotes: false, is_long: false };
        Workflow { stages: vec![Stage { shape: Shape::Once, sites: vec![site] }], items: Vec::new() }
    }

    /// Judges a first launch, then a resume that serves its one call after `change`.
    fn resume(reuser: &Reuser, at_most: u64, serves: bool, change: impl Fn(&mut Files)) -> Tally {
        let workflow = &workflow();
        let files_before = Files::from([("src/a.txt".into(), "one\n".into())]);
        let first = oracle::run(workflow, files_before.clone(), &|_, _| Given::Live { model: "m".into() });
        let results = HashMap::from([("s1:a".to_owned(), first.calls[0].result.clone())]);
        let mut seen = Observed::refused(1, Release(2, 1, 358), "", Value::Null);
        (seen.status, seen.result) = (Status::Completed, first.result);
        seen.calls.push(ObservedCall {
            label: Some("s1:a".into()),
            key: None,
            cached: false,
            state: "done".into(),
            served_by_plugin: false,
            paid: Some(Paid { model: "m".into(), requests: 1, usage: Usage { output_tokens: 9, ..Usage::default() } }),
        });
        let mut judge = Judge::new(reuser);
        let mut files = first.files;
        let facts = Facts { workflow, seen: &seen, results: results.clone(), files_before, files_after: files.clone() };
        assert_eq!(judge.judge(&facts).faults, Vec::<String>::new());

        change(&mut files);
        seen.resumed = Some("wf_first".into());
        seen.before_output = Some(format!(r#"{{"live_calls":{{"at_most":{at_most}}}}}"#));
        if serves {
            let call = &mut seen.calls[0];
            (call.paid, call.cached, call.served_by_plugin) =
                (None, *reuser == Reuser::Salvage, *reuser != Reuser::Salvage);
        }
        judge.judge(&Facts { workflow, seen: &seen, results, files_before: files.clone(), files_after: files })
    }

    #[test]
    fn a_served_result_is_a_fault_only_if_its_input_or_output_changed() {
        for reuser in [&Reuser::Salvage, &Reuser::Plugin("plugin".into())] {
            let edit = |file: &'static str| move |files: &mut Files| drop(files.insert(file.into(), "two\n".into()));
            assert_eq!(resume(reuser, 0, true, edit("notes.md")).faults, Vec::<String>::new());
            for file in ["src/a.txt", "out/s1/a.txt"] {
                assert!(resume(reuser, 0, true, edit(file)).faults[0].starts_with("stale result served: s1:a"));
            }
        }
    }

    #[test]
    fn a_needless_payment_is_counted_and_held_to_the_worst_case() {
        let tally = resume(&Reuser::Salvage, 1, false, |_| {});
        assert_eq!((tally.faults.len(), tally.missed.len()), (0, 1));
        assert!(resume(&Reuser::Salvage, 0, false, |_| {}).faults[0].starts_with("worst case passed"));
    }
}
