//! Whole workflows: only their known faults are found in them, and each planted fault is found by itself.

use std::path::Path;

use rayon::prelude::*;
use wf_check::check::Rule::*;
use wf_check::check::{Checker, Finding, Report, Rule, Seed};
use wf_core::engine::{ChildRef, Workflows};
use wf_core::{Json, Script};

use crate::{checker, found};

/// A false alarm may come from any seed, but these are enough to find each fault.
const FEW_SEEDS: u64 = 3;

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

/// What is wrong with the scripts as they stand: a rule, and a piece of the line where it is reported.
const KNOWN: [(&str, Rule, &str); 6] = [
    // Each tries a failed call again on its way to a gate.
    ("audit.js", GateBreaksPrefix, "await agent(prompt + again"),
    ("backlog.js", GateBreaksPrefix, "  agent(prompt, options)"),
    ("release.js", GateBreaksPrefix, "const draft = await agent("),
    // Each reports that nothing was fixed when its agents have died.
    ("audit.js", SilentFailure, "        agent("),
    ("hunt.js", SilentFailure, "const reply = await agent("),
    // It goes on with one plan when the other planner has died, and does not say so.
    ("backlog.js", SilentFailure, "    agent("),
];

/// A fault is a rule, the text that it replaces, its own text, and a piece of the line where it is reported.
fn holds(name: &str, args: &str, gates: &[&str], faults: &[(Rule, &str, &str, &str)]) {
    let known: Vec<_> = KNOWN.iter().filter(|(file, ..)| *file == name).collect();
    let is_known = |it: &Finding| {
        let is_of_its_kind = it.rule == SilentFailure || it.message.contains("tries again");
        is_of_its_kind && known.iter().any(|(_, rule, line)| it.rule == *rule && it.place.source_line().contains(line))
    };
    let check_whole = |script: &Script, args: &str, gates: &[&str], seeds| -> Report {
        let seeds = (0..seeds).map(Seed).collect();
        Checker { workflows: &Children, seeds, ..checker(args, gates) }.check(script).unwrap()
    };
    let check = |script: &Script, args: &str, gates: &[&str], seeds| {
        let mut report = check_whole(script, args, gates, seeds);
        report.findings.retain(|it| !is_known(it));
        report
    };
    let sound = read(name);
    let report = check_whole(&sound, args, gates, Checker::DEFAULT_SEEDS);
    let messages: Vec<_> = report.findings.iter().map(|it| (it.place.line, &it.message)).collect();
    assert!(report.findings.iter().all(is_known) && messages.len() == known.len(), "{messages:#?}");
    assert!(report.gaps.is_empty(), "{:#?}", report.gaps);
    assert_eq!(found(&check(&sound, "", gates, FEW_SEEDS)), [], "with made-up args");
    // Only one rule needs the launches that stop at a gate.
    let given = checker(args, gates);
    let answered = given.gates.iter().fold(args.parse().unwrap(), |args: Json, gate| gate.apply(Some(&args)).unwrap());
    let missed = |(rule, old, new, place): &(Rule, &str, &str, &str)| {
        assert!(sound.text().contains(old), "{old}");
        let (args, gates) = if *rule == GateBreaksPrefix { (args, gates) } else { (answered.text(), &[][..]) };
        let report = check(&Script::new(sound.text().replacen(old, new, 1)), args, gates, FEW_SEEDS);
        let findings: Vec<_> = report.findings.iter().map(|it| (it.rule, it.place.source_line())).collect();
        let is_alone = findings.iter().all(|(found, _)| found == rule);
        let gaps: Vec<_> = report.gaps.iter().map(|gap| &gap.message).collect();
        let is_found = is_alone && findings.iter().any(|(_, line)| line.contains(place));
        (!is_found).then(|| format!("{old} -> {new}: {findings:?} {gaps:?}"))
    };
    let misses: Vec<_> = faults.par_iter().filter_map(missed).collect();
    assert!(misses.is_empty(), "{}", misses.join("\n"));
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

#[test]
fn audit() {
    holds(
        "audit.js",
        r#"{"repo":"acme/tides","commit":"abc1234","votes":1}"#,
        &["fix=[1,2]"],
        &[
            (LaunchRefused, r"\`git show ${commit}:<path>\`", "`git show ${commit}:<path>`", "Read files with"),
            (MissingGlobal, "typeof URL !== 'undefined'", "address", "new URL"),
            (
                OrderDependent,
                "r && r.findings.map(f => ({ ...f, lens: lens.key }))",
                "r?.findings.forEach(f => seen.set(keyOf(f), f))",
                "agent(",
            ),
            (NullCrash, "results.filter(Boolean).flat()", "results.flat()", "const keyOf"),
            (NullCrash, "bullets(surface.trustBoundaries)", "surface.trustBoundaries.join()", "Trust boundaries"),
            (BadPrompt, "${f.cwe || 'not given'}", "${f.cwe}", "Class:"),
            (BadPrompt, "sum + v.confidence", "sum + v.score", "v.score"),
            (BadSchema, "['title', 'file',", "['title', 'path', 'file',", "agent("),
        ],
    );
}

#[test]
fn release() {
    holds(
        "release.js",
        r#""{\"repo\":\"acme/tides\",\"since\":\"v1.4.2\",\"today\":\"2026-05-01\"}""#,
        &[r#"notesFeedback="Shorter""#, "go=true"],
        &[
            (GateBreaksPrefix, "Today is ${cfg.today}.", "${cfg.go ? 'This is for real.' : ''}", "cfg.go ?"),
            (NullCrash, "!critique || score >= 4", "score >= 4", "critique.problems"),
            (BadPrompt, "value.toFixed(2)", "value.mean", "const figures"),
            (BudgetDependent, "polls < MAX_POLLS &&", "polls < MAX_POLLS && budget.remaining() > 5e4 &&", "} while"),
            (UnboundedFanOut, "maxItems: 30,", "", "agent("),
        ],
    );
}

#[test]
fn backlog() {
    holds(
        "backlog.js",
        r#"{"repo":"acme/tides"}"#,
        &[r#"decisions.plan={"approved":true,"notes":"Go"}"#],
        &[
            (GateBreaksPrefix, "Plan one week", "${decisions.plan?.notes ?? ''} Plan one week", "Plan one week"),
            (BadPrompt, "{ ...issue, repo: REPO }", "issue", "const fill"),
            (BadPrompt, "WEIGHT[m.harm]", "WEIGHT[m.kind]", "const priority"),
            (BadPrompt, "(m.reactions ?? 0)", "m.reactions", "const priority"),
            (
                BudgetDependent,
                "MODELS.write, isolation",
                "budget.spent() > 2e5 ? MODELS.read : MODELS.write, isolation",
                "build:",
            ),
            (UnboundedFanOut, "unique.slice(0, LIMIT)", "unique", "agent("),
        ],
    );
}
