//! Each piece of advice in docs/human-in-the-loop.md, as a released client bore it out.

use wf_check::check::{Checker, GivenArgs, Rule};
use wf_core::{ClientVersion, Script};
use wf_record::Step;

use crate::real_client::steps_of;

/// For each launch after a run's first, the labels of the calls that had finished before and ran again.
fn paid_again(steps: &[Step]) -> Vec<String> {
    let (mut finished, mut repeats) = (Vec::new(), Vec::new());
    for step in steps {
        let calls = || step.observed.calls.iter().filter_map(|call| Some((call, call.label.clone()?)));
        if step.observed.resumed.is_none() {
            finished.clear();
        } else {
            let mut again: Vec<_> =
                calls().filter(|(call, label)| !call.cached && finished.contains(label)).map(|it| it.1).collect();
            again.sort();
            repeats.push(again.join(" "));
        }
        finished.extend(calls().filter(|(call, _)| call.state == "done").map(|it| it.1));
    }
    repeats
}

#[test]
fn following_it_costs_nothing_and_ignoring_it_does() {
    let cases: [(&str, &[&str]); 11] = [
        ("single-args", &["", "draft intake"]),
        ("append-answers", &["", "revise:0 revise:1"]),
        ("add-calls-last", &["", "check draft plan"]),
        ("branch-in-slots", &["", "edit:blog edit:email"]),
        ("pass-values", &["", "compare"]),
        ("budget-in-logs", &["", "draft"]),
        ("return-on-failure", &["", "", ""]),
        ("retry-inside", &["do:1 do:2 do:3"]),
        ("salvage-at-gate", &[""]),
        ("carry-args", &["", "draft:blog draft:email ship"]),
        ("same-release", &["draft:blog draft:email"]),
    ];
    for (case, repeats) in cases {
        assert_eq!(paid_again(&steps_of(&format!("advice-{case}"))), repeats, "{case}");
    }
    assert!(steps_of("advice-same-session")[1].observed.calls.is_empty(), "another session refuses the resume");
}

#[test]
fn check_finds_fault_with_the_scripts_that_paid_again() {
    let rules_for = |case: &str, step: usize| {
        let checker = Checker {
            args: GivenArgs::Known(Some(r#"{"post":"Tides."}"#.parse().unwrap())),
            gates: vec!["approved=true".parse().unwrap()],
            ..Checker::new(ClientVersion::NEWEST_TESTED)
        };
        let script = Script::read(&steps_of(&format!("advice-{case}"))[step - 1].script()).unwrap();
        checker.check(&script).unwrap().findings.iter().map(|finding| finding.rule).collect::<Vec<_>>()
    };
    for (case, rule) in [
        ("single-args", Rule::GateBreaksPrefix),
        ("branch-in-slots", Rule::OrderDependent),
        ("pass-values", Rule::OrderDependent),
        ("budget-in-logs", Rule::BudgetDependent),
    ] {
        assert_eq!([rules_for(case, 1), rules_for(case, 3)], [vec![], vec![rule]], "{case}");
    }
    assert_eq!(rules_for("return-on-failure", 1), []);
    assert_eq!(rules_for("retry-inside", 1), [Rule::GateBreaksPrefix]);
}
