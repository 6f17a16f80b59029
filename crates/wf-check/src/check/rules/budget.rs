//! `budget-dependent`: cached calls spend nothing, so what depends on the amount spent differs on a resume.

use rayon::prelude::*;
use wf_core::engine::{Engine, NoCache, VirtualTime};
use wf_core::{Call, Script, Trace};

use super::Found;
use crate::check::finding::title;
use crate::check::lab::Lab;
use crate::check::memory::Slimmer;
use crate::check::scenario::{Scenario, covering};
use crate::check::source::edited;
use crate::check::{Finding, Level, Place, Rule};

const FIX: &str = "Decide by a count of rounds or items, passed in args if it must vary, and keep the budget for log() and the result.";
/// More than any run of stubs spends.
const TOTAL: u64 = 100_000_000;
/// Stand-ins for one reading: nothing, and an amount that grows by more than any allowance each time.
const READINGS: &str = "function __wfxNothing() { return 0 }\nfunction __wfxPlenty() { return __wfxPlenty.sum = (__wfxPlenty.sum ?? 0) + 1e9 }";
const MOST_READS: usize = 24;
const MOST_SCREENED: usize = 16;

pub fn check(lab: &Lab<'_>, scenarios: &[Scenario]) -> Found {
    let mut chosen = covering(scenarios, 3);
    let mut reads = Vec::new();
    for script in lab.scripts() {
        reads.extend(lab.outline_of(&script).budget_reads.iter().map(|span| Place::new(&script, span.clone())));
    }
    // A reading may matter only after some answer, as in a loop that polls.
    let others: Vec<_> = scenarios
        .iter()
        .filter(|it| it.is_usable() && !chosen.iter().any(|chosen| std::ptr::eq(*chosen, *it)))
        .collect();
    if !reads.is_empty() {
        let edits = exhausted(&lab.scripts(), &reads);
        let goes_another_way = |scenario: &&Scenario| {
            let trace = run(lab, scenario, &edits, Some(TOTAL), 0);
            !trace.calls.iter().map(|call| call.key).eq(scenario.trace.calls.iter().map(|call| call.key))
        };
        chosen.extend(others.into_iter().take(MOST_SCREENED).filter(goes_another_way).take(2));
    }
    // `budget.total && …` is only entered, and `remaining()` only finite, where the user sets a budget.
    let totals = [lab.checker.budget, Some(TOTAL)];
    let of_read = |read: &Place| {
        let version = |name: &str| {
            [(read.script.clone(), edited(&read.script, vec![(read.span.clone(), name.into())], READINGS))]
        };
        let versions = [version("__wfxNothing"), version("__wfxPlenty")];
        let totals = totals.iter().filter(|total| total.is_some() || !read.text().ends_with("remaining"));
        totals.flat_map(|total| chosen.iter().map(move |it| (*total, it))).find_map(|(total, scenario)| {
            let [one, other] = versions.each_ref().map(|edits| run(lab, scenario, edits, total, 0));
            describe(lab, scenario, read.clone(), &one, &other, total)
        })
    };
    let mut findings: Vec<_> = reads.par_iter().take(MOST_READS).filter_map(of_read).collect();
    // A reading under another name can only be changed by what the calls spend.
    if !findings.is_empty() {
        return findings.into();
    }
    let mut unnamed = chosen.iter().filter_map(|it| Some((it, it.trace.read_budget?)));
    let finding = unnamed.find_map(|(scenario, site)| {
        let [one, other] = [0, TOTAL].map(|spend| run(lab, scenario, &[], None, spend));
        describe(lab, scenario, Place::of_line(&scenario.trace.scripts[site.script], site.line), &one, &other, None)
    });
    findings.extend(finding);
    findings.into()
}

/// The scripts with every reading saying that the budget is used up.
fn exhausted(scripts: &[Script], reads: &[Place]) -> Vec<(Script, Script)> {
    let edit = |read: &Place| {
        (read.span.clone(), if read.text().ends_with("remaining") { "__wfxNothing" } else { "__wfxPlenty" }.into())
    };
    let version =
        |script: &Script| edited(script, reads.iter().filter(|it| it.script == *script).map(edit).collect(), READINGS);
    scripts.iter().map(|script| (script.clone(), version(script))).collect()
}

fn run(lab: &Lab<'_>, scenario: &Scenario, edits: &[(Script, Script)], budget: Option<u64>, spend: u64) -> Trace {
    let mut answers = scenario.answers(lab);
    // A loop that only the budget ends would go on to the cap.
    (answers.output_tokens, answers.most_calls) = (spend, scenario.trace.calls.len() + 32);
    let mut trace = lab.with_edits(edits, |engine, script| {
        Engine { budget, ..engine }.run_rewritten(
            script,
            scenario.args.as_ref(),
            &mut Slimmer::default(),
            &mut NoCache,
            &mut answers,
            &mut VirtualTime,
        )
    });
    for (original, edited) in edits {
        trace.scripts.iter_mut().filter(|script| *script == edited).for_each(|script| *script = original.clone());
    }
    trace
}

fn describe(
    lab: &Lab<'_>,
    scenario: &Scenario,
    read: Place,
    one: &Trace,
    other: &Trace,
    total: Option<u64>,
) -> Option<Finding> {
    let same = one.calls.iter().zip(&other.calls).take_while(|(a, b)| a.key == b.key).count();
    let longer = if one.calls.len() >= other.calls.len() { one } else { other };
    let call = longer.calls.get(same)?;
    let pair = one.calls.get(same).zip(other.calls.get(same));
    let is_same_call =
        |(a, b): &(&Call, &Call)| a.site == b.site && (a.label == b.label || one.calls.len() == other.calls.len());
    // A budget that only decides whether to go on is a brake, which is what it is for.
    let (what, level) = match pair.filter(is_same_call) {
        Some((a, b)) if a.prompt != b.prompt => (format!("the prompt of {}", title(call)), Level::Error),
        Some((a, b)) if a.options != b.options => (format!("the choice of options for {}", title(call)), Level::Error),
        _ => (format!("whether {} is made", title(call)), Level::Warning),
    };
    let when = if total == lab.checker.budget { "" } else { "once a token budget is set, " };
    let message =
        format!("{when}{what} depends on the tokens spent; cached calls spend none, so a resume goes another way");
    let cause = if level == Level::Warning { "brake".into() } else { lab.place_of(longer, call).short() };
    let finding =
        Finding::new(Rule::BudgetDependent, read, message, FIX).seeded(scenario.seed).at_level(level).caused_by(cause);
    Some(finding.also(lab.place_of(longer, call), "depends on it"))
}
