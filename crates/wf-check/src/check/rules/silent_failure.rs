//! `silent-failure`: agents die, and the result reads as if they had answered and found nothing.
//!
//! Three runs differ only in what some agents of one group do. They *die*; they are *quiet*, with empty lists; or they
//! are *loud*. It is a finding if the first result shows nothing that the second does not, while the third is less
//! favourable or holds findings that the others lack. The rest of the group is quiet in all three.

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};
use serde_json::Value;
use wf_core::engine::Lean;
use wf_core::trace::{Ending, Lane, Site};
use wf_core::{Call, Trace};

use super::Found;
use super::verdicts::{Turn, names_findings, reads_as_failure, shows_no_more_than, turn_for_the_better, vanished_list};
use crate::Failure;
use crate::check::answers::{Manner, Overrule, Question, Stamina, made_up_words, option_names};
use crate::check::finding::title;
use crate::check::lab::{Lab, affordable};
use crate::check::scenario::{Scenario, covering};
use crate::check::schemas::{field_name, has_type, schema_of, subschemas};
use crate::check::{Finding, Level, Rule};

const FIX: &str = "Count the nulls before you drop them. Put that count in the result, and withhold a favourable verdict unless it is 0.";
const QUIET: [Manner; 2] = [Manner::Leans(Lean::High, Some(0)), Manner::Leans(Lean::Low, Some(0))];
/// `None` is what they say in the scenario.
const LOUD: [Option<Manner>; 3] =
    [Some(Manner::Leans(Lean::High, Some(2))), Some(Manner::Leans(Lean::Low, Some(2))), None];
const RUNS_A_GROUP: usize = 8;

/// Calls that answer in the same form, in one fan-out or else on one line.
struct Group<'s> {
    scenario: &'s Scenario,
    calls: Vec<&'s Call>,
}

#[derive(PartialEq, Eq, Hash)]
enum Kinship {
    FanOut(Option<Site>, u64),
    Question(Question),
}

fn kinship(trace: &Trace, call: &Call) -> Kinship {
    match trace.lanes[call.lane.0] {
        Lane::InFanOut { fan_out, .. } => Kinship::FanOut(trace.fan_outs[fan_out].site, option_names(call)),
        Lane::Root => Kinship::Question(Question::of(call)),
    }
}

pub fn check(lab: &Lab<'_>, scenarios: &[Scenario]) -> Found {
    let mut chosen = covering(scenarios, 4);
    // An answer that is text is loud only where a seed has given it the right words.
    chosen.extend(scenarios.iter().filter(|it| it.is_usable() && it.seed.0 < 2));
    let (mut groups, mut times) = (Vec::<Group<'_>>::new(), FxHashMap::<Kinship, usize>::default());
    for (nth, scenario) in chosen.iter().enumerate() {
        if !scenario.returns() || chosen[..nth].iter().any(|earlier| std::ptr::eq(*earlier, *scenario)) {
            continue;
        }
        let mut offsets = FxHashMap::default();
        for call in &scenario.trace.calls {
            let offset = *offsets.entry(kinship(&scenario.trace, call)).or_insert(groups.len());
            if offset == groups.len() {
                groups.push(Group { scenario, calls: Vec::new() });
            }
            groups[offset].calls.push(call);
        }
    }
    // Every group has its turn before any has a second.
    groups.sort_by_cached_key(|it| {
        *times.entry(kinship(&it.scenario.trace, it.calls[0])).and_modify(|count| *count += 1).or_default()
    });
    groups.truncate(2 * affordable(scenarios.first().map_or(0, |it| it.trace.calls.len())) / RUNS_A_GROUP);
    groups.par_iter().filter_map(|group| group.finding(lab)).collect::<Vec<_>>().into()
}

/// A run that returned.
struct Outcome {
    result: Value,
    trace: Trace,
}

impl Group<'_> {
    /// The worst one.
    fn finding(&self, lab: &Lab<'_>) -> Option<Finding> {
        let mut found: Vec<Finding> = Vec::new();
        let mut survivor_counts = vec![0, 1, self.calls.len() - 1];
        survivor_counts.retain(|count| *count < self.calls.len());
        survivor_counts.dedup();
        for survivors in survivor_counts {
            for quiet in QUIET {
                found.extend(self.trial(lab, survivors, quiet));
                if found.last().is_some_and(|it| it.level == Level::Error) {
                    return found.pop();
                }
            }
        }
        found.into_iter().next()
    }

    /// Whether its answers list things that are wrong, or its calls are each about one from such a list.
    fn follows_findings(&self) -> bool {
        let lists_findings = |call: &Call| {
            let schema = schema_of(&call.options).unwrap_or_default();
            subschemas(&schema)
                .iter()
                .any(|(pointer, part)| has_type(part, "array") && names_findings(&field_name(pointer)))
        };
        let first = self.calls[0];
        let word = made_up_words(&first.prompt).find(|word| !word.starts_with("stub-arg"));
        let gave_it =
            |call: &&Call| word.is_some_and(|word| call.outcome.result().is_some_and(|it| it.text().contains(word)));
        lists_findings(first)
            || (self.calls.len() > 1 && self.scenario.trace.calls.iter().find(gave_it).is_some_and(lists_findings))
    }

    /// The first `survivors` calls are quiet, and the others are in this manner.
    fn run(&self, lab: &Lab<'_>, survivors: usize, quiet: Manner, others: Option<Manner>) -> Option<Outcome> {
        let mut overrules = Vec::new();
        let mut asked = FxHashSet::default();
        for question in self.calls.iter().map(|call| Question::of(call)).filter(|question| asked.insert(*question)) {
            let spared = self.calls[..survivors].iter().filter(|call| Question::of(call) == question).count() as u32;
            let has_victims = self.calls[survivors..].iter().any(|call| Question::of(call) == question);
            if others.is_some() || !has_victims {
                overrules.push(Overrule { question, after: 0, manner: quiet });
            }
            if let Some(manner) = others
                && has_victims
            {
                overrules.push(Overrule { question, after: spared, manner });
            }
        }
        // Answers that run dry would make a loop's end depend on how often it asked.
        let steering = self.scenario.steering.overruled(overrules).lasting(Stamina::Rounds(8));
        let trace = lab.run_steered(&self.scenario.args, &steering);
        let Ending::Returned(Some(result)) = &trace.ending else { return None };
        Some(Outcome { result: result.to_value(), trace })
    }

    fn trial(&self, lab: &Lab<'_>, survivors: usize, quiet: Manner) -> Option<Finding> {
        let dead = self.run(lab, survivors, quiet, Some(Manner::Fails(Failure::Skipped)))?;
        let healthy = self.run(lab, survivors, quiet, Some(quiet))?;
        let died: Vec<&Call> = dead.trace.calls.iter().filter(|call| call.outcome.result().is_none()).collect();
        if died.is_empty()
            || !shows_no_more_than(&dead.result, &healthy.result)
            || !reacts_no_more_than(&dead.trace, &healthy.trace)
        {
            return None;
        }
        let louder: Vec<Outcome> = LOUD.into_iter().filter_map(|loud| self.run(lab, survivors, quiet, loud)).collect();
        // A text that the script only hands on is no verdict of its own.
        let is_an_answer = |turn: &Turn| {
            dead.trace.calls.iter().any(|call| call.outcome.result().is_some_and(|it| it.text() == turn.to))
        };
        let turn = louder
            .iter()
            .find_map(|loud| turn_for_the_better(&loud.result, &dead.result))
            .filter(|turn| !is_an_answer(turn));
        let (effect, level) = match turn {
            Some(Turn { path, from, to }) => (format!("{path} is {to} where it could have been {from}"), Level::Error),
            None if reads_as_failure(&dead.result) => return None,
            None => {
                (louder.iter().find_map(|loud| loss(loud, &healthy, &dead, self.follows_findings()))?, Level::Warning)
            }
        };
        let who = match (died.len(), survivors) {
            (1, _) => format!("{} fails", title(died[0])),
            (count, 0) => format!("all {count} calls like {} fail", title(died[0])),
            (count, _) => format!("{count} of the {} calls like {} fail", count + survivors, title(died[0])),
        };
        let message = format!("if {who}, {effect}, and the result does not show that any agent failed");
        let finding = Finding::new(Rule::SilentFailure, lab.place_of(&dead.trace, died[0]), message, FIX);
        Some(finding.at_level(level).caused_by(effect).seeded(self.scenario.seed))
    }
}

/// Whether the script asked nothing more for the failures, and told no later agent of them.
fn reacts_no_more_than(dead: &Trace, healthy: &Trace) -> bool {
    let mut prompts = FxHashMap::<Question, Vec<&str>>::default();
    for call in healthy.calls.iter().rev() {
        prompts.entry(Question::of(call)).or_default().push(&call.prompt);
    }
    let mut answered = dead.calls.iter().filter(|call| call.outcome.result().is_some());
    answered.all(|call| {
        let twin = prompts.get_mut(&Question::of(call)).and_then(Vec::pop);
        // Only an agent whose answer is in the result could pass the news on.
        let words = call.outcome.result().into_iter().flat_map(|result| made_up_words(result.text()));
        let is_heard = matches!(&dead.ending, Ending::Returned(Some(result)) if { words }.any(|word| result.text().contains(word)));
        twin.is_some_and(|prompt| !is_heard || prompt == &*call.prompt || call.made_at == dead.calls[0].made_at)
    })
}

/// Findings that are in the loud result, or that go to the agent who writes it, and are gone when agents die.
fn loss(loud: &Outcome, healthy: &Outcome, dead: &Outcome, are_findings: bool) -> Option<String> {
    if let Some(path) = vanished_list(&loud.result, &healthy.result, &dead.result, are_findings) {
        return Some(format!("findings vanish from {path}"));
    }
    let (told, untold) = (loud.trace.calls.last()?, dead.trace.calls.last()?);
    let was_told_less = made_up_words(&untold.prompt).count() < made_up_words(&told.prompt).count();
    let reports = told.site == untold.site && untold.outcome.result().is_some() && loud.result == dead.result;
    let is_like_quiet = healthy.trace.calls.last().is_some_and(|call| call.prompt == untold.prompt);
    (are_findings && was_told_less && reports && is_like_quiet)
        .then(|| format!("\"{}\" is told of fewer findings", untold.label))
}
