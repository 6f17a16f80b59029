//! The rules against what released clients did.

use wf_check::check::{Checker, GivenArgs, Rule, Seed};
use wf_check::{Failure, MemoryRun};
use wf_core::engine::{Agent, ChildRef, Engine, Reply, Stub, VirtualTime, Workflows};
use wf_core::{Call, ClientVersion, Json, Millis, Rules, Script};
use wf_record::{Corpus, Step};

pub fn steps_of(case: &str) -> Vec<Step> {
    let steps = Corpus::unpacked_in(env!("CARGO_TARGET_TMPDIR")).steps_of(case).unwrap();
    assert!(!steps.is_empty());
    steps
}

fn client(step: &Step) -> ClientVersion {
    step.observed.client.to_string().parse().unwrap()
}

fn finds(step: &Step, rule: Rule) -> bool {
    let args = GivenArgs::Known(step.args_file().map(|file| Json::read(&file).unwrap()));
    let report = Checker { args, seeds: vec![Seed(0)], ..Checker::new(client(step)) }
        .check(&Script::read(&step.script()).unwrap())
        .unwrap();
    report.findings.iter().any(|finding| finding.rule == rule)
}

#[test]
fn launch_refused_agrees_on_every_release() {
    for step in steps_of("refused-scripts") {
        assert_eq!(finds(&step, Rule::LaunchRefused), step.observed.run_id.is_empty(), "{}", step.folder.display());
    }
}

#[test]
fn order_dependent_agrees_on_every_release() {
    let changed = ["race-then-comment", "race-then-new-args"];
    let unchanged =
        ["promise-all-race", "shared-state-race", "pipeline-reorder", "nested-parallel-reorder", "unchanged"];
    for case in changed.iter().chain(&unchanged) {
        for resume in steps_of(case).iter().filter(|step| step.observed.step == 2) {
            let missed = resume.observed.calls.iter().any(|call| !call.cached);
            // Newer clients hide these two races until something changes, as the changed twins of the same scripts show.
            let is_hidden = Rules::of(client(resume)).journal_order_delivery && unchanged[..2].contains(case);
            assert_eq!(finds(resume, Rule::OrderDependent), missed || is_hidden, "{}", resume.folder.display());
        }
    }
}

#[test]
fn a_run_in_memory_resumes_after_a_failure_as_the_client_did() {
    for resume in steps_of("failed-in-pipeline").iter().filter(|step| step.observed.step == 2) {
        let (engine, script) = (Engine::new(Rules::of(client(resume))), Script::read(&resume.script()).unwrap());
        let mut as_recorded = |call: &Call| match &*call.label {
            "find:a" => Reply { duration: Millis(100), ..Reply::new(Failure::ApiError.outcome(&engine.rules)) },
            _ => Stub::new(0).answer(call),
        };
        let mut run = MemoryRun::default();
        run.launch(&engine, &script, None, &mut as_recorded, &mut VirtualTime);
        let trace = run.launch(&engine, &script, None, &mut Stub::new(0), &mut VirtualTime);
        let mut ours: Vec<_> =
            trace.calls.iter().map(|call| (Some(call.label.to_string()), call.is_cached())).collect();
        let mut theirs: Vec<_> = resume.observed.calls.iter().map(|call| (call.label.clone(), call.cached)).collect();
        ours.sort();
        theirs.sort();
        assert_eq!(ours, theirs, "{}", resume.folder.display());
    }
}

#[test]
fn order_dependent_names_one_call_of_each_racing_child() {
    for resume in steps_of("concurrent-children").iter().filter(|step| step.observed.step == 2) {
        let child = OnlyChild(Script::read(&resume.script().with_file_name("child.js")).unwrap());
        let checker = Checker { workflows: &child, seeds: vec![Seed(0)], ..Checker::new(client(resume)) };
        let report = checker.check(&Script::read(&resume.script()).unwrap()).unwrap();
        // Children 1 and 2 are in slots, which newer releases key apart.
        let (one, other) = if Rules::of(client(resume)).lanes { (3, 4) } else { (1, 2) };
        let messages: Vec<_> = report.findings.iter().map(|finding| &finding.message).collect();
        let race = format!("\"second:{one}\" and \"first:{other}\" race");
        assert!(matches!(messages[..], [only] if only.starts_with(&race)), "{}: {messages:?}", client(resume));
    }
}

struct OnlyChild(Script);

impl Workflows for OnlyChild {
    fn load(&self, _: &ChildRef) -> Result<Script, String> {
        Ok(self.0.clone())
    }
}
