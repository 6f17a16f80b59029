//! Whole workflows: sound as they are, and each planted fault found by itself.

use std::path::Path;

use wf_check::check::Rule::*;
use wf_check::check::{Checker, Report, Rule};
use wf_core::Script;
use wf_core::engine::{ChildRef, Workflows};

use crate::{checker, found};

fn read(name: &str) -> Script {
    Script::read(&Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/check/scripts").join(name)).unwrap()
}

struct Children;

impl Workflows for Children {
    fn load(&self, reference: &ChildRef) -> Result<Script, String> {
        let (ChildRef::Name(name) | ChildRef::Path(name)) = reference;
        Ok(read(name))
    }
}

/// A fault is a rule, the text that it replaces, its own text, and a piece of the line where it is reported.
fn holds(name: &str, args: &str, gates: &[&str], faults: &[(Rule, &str, &str, &str)]) {
    let check = |script: &Script, args| -> Report {
        Checker { workflows: &Children, ..checker(args, gates) }.check(script).unwrap()
    };
    let sound = read(name);
    let report = check(&sound, args);
    assert!(report.findings.is_empty() && report.gaps.is_empty(), "{:#?} {:#?}", report.findings, report.gaps);
    assert_eq!(found(&check(&sound, "")), [], "with made-up args");
    for (rule, old, new, place) in faults {
        assert!(sound.text().contains(old), "{old}");
        let report = check(&Script::new(sound.text().replacen(old, new, 1)), args);
        let findings: Vec<_> = report.findings.iter().map(|it| (it.rule, it.place.source_line())).collect();
        let is_alone = findings.iter().all(|(found, _)| found == rule);
        assert!(
            is_alone && findings.iter().any(|(_, line)| line.contains(place)),
            "{old} -> {new}: {findings:#?} {:#?}",
            report.gaps
        );
    }
}

#[test]
fn review() {
    holds(
        "review.js",
        r#""{\"pr\":42,\"repo\":\"acme/tides\"}""#,
        &[],
        &[
            (LaunchRefused, r"\`git diff", "`git diff", "Read with"),
            (MissingGlobal, "typeof URL === 'function'", "address", "new URL"),
            (NullCrash, "votes.filter(Boolean)", "votes", "const stands"),
            (BadPrompt, "${finding.evidence}", "${finding.proof}", "Evidence:"),
            (UnboundedFanOut, "maxItems: 8,", "", "return agent(prompt"),
            (BadSchema, "['integer', 'null']", "['int', 'null']", "schema: FINDINGS"),
        ],
    );
}

#[test]
fn hunt() {
    holds(
        "hunt.js",
        r#"{"kind":"races"}"#,
        &[],
        &[
            (BudgetDependent, "round < MAX_ROUNDS", "budget.spent() < 900000", "while (dry"),
            (UnboundedFanOut, ".slice(0, MAX_FIXES)", "", "const reply"),
            (BadPrompt, "${patch.diffstat}", "${patch}", "${patch}"),
            (MissingGlobal, "typeof structuredClone !== 'undefined'", "value", "const copy"),
        ],
    );
}

#[test]
fn feature() {
    holds(
        "feature.js",
        r#"{"request":"Dark mode"}"#,
        &[r#"answers="Follow the system""#, "approved=true"],
        &[
            (GateBreaksPrefix, "Follow CONTRIBUTING.md.", "${A.answers ?? ''}", "Work on the branch"),
            (GateBreaksPrefix, "Say what you leave out.", "${A.approved ? 'Final.' : 'A draft.'}", "A.approved ?"),
            (NullCrash, "judged && judged.score", "judged.score", "judged.score"),
            (BadPrompt, "${plan.title}\". Not", "${plan.name}\". Not", "Open a pull request"),
        ],
    );
}

#[test]
fn research() {
    holds(
        "research.js",
        r#""Why are there two tides a day?""#,
        &[],
        &[
            (NullCrash, " || !search.value", "", "search.value.hits"),
            (UnboundedFanOut, ".slice(0, MAX_CLAIMS)", "", "Look for a second"),
            (BadPrompt, "' + angle.query", "' + angle", "Search the web"),
        ],
    );
}

#[test]
fn migrate() {
    let args = r#"{"from":"moment","to":"luxon","packages":[{"name":"a","path":"p/a"},{"name":"b","path":"p/b","needs":["a"]},{"name":"c","path":"p/c"}]}"#;
    holds(
        "migrate.js",
        args,
        &[],
        &[
            (NullCrash, "results[slot]?.green", "results[slot].green", "results[slot].green"),
            (BadPrompt, "path: pkg.path,", "dir: pkg.path,", "Apply these rules"),
            (BadSchema, "draft-07/schema#", "draft/2020-12/schema", "schema: SURVEY"),
        ],
    );
}

#[test]
fn translate() {
    holds(
        "translate.js",
        r#"{"pages":["docs/a.md","docs/b.md"],"date":"2026-05-01"}"#,
        &[],
        &[
            (
                OrderDependent,
                "(_, job) => grade(job, 1)",
                "(_, job) => grade(job, terms.push(job.page))",
                "const grade",
            ),
            (BadPrompt, "${problem.better}", "${problem.fix}", "const problems"),
            (NullCrash, "found ? found.terms : []", "found.terms", "const terms"),
        ],
    );
}
