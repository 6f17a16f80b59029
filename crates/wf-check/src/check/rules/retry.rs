//! `gate-breaks-prefix`, when a call fails on the way to a gate and the script goes on.
//!
//! The resume that answers the gate runs the failed call again. What the script did after the failure is then lost.

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};
use wf_core::engine::VirtualTime;
use wf_core::trace::Ending;
use wf_core::{Call, Trace};

use super::Found;
use crate::check::answers::Question;
use crate::check::finding::{finished_calls, title};
use crate::check::lab::{Lab, affordable};
use crate::check::scenario::Scenario;
use crate::check::{Finding, Place, Rule};
use crate::{Failure, MemoryRun};

const FIX: &str = "Return as soon as a call fails, and resume: that retries it before later work is paid for. If a run is at the gate already, salvage it with --accept-failures.";

/// What a failure before a gate comes to.
enum Loss {
    /// The script tried again, which was meant to make up for the failure and is what loses the work.
    Retried(Box<Finding>),
    /// It went on without the result, as most scripts do.
    CarriedOn(Place),
}

pub fn check(lab: &Lab<'_>, scenarios: &[Scenario]) -> Found {
    let (mut tries, mut asked) = (Vec::new(), FxHashSet::default());
    for scenario in
        scenarios.iter().filter(|it| it.gates_passed < lab.checker.gates.len() && it.is_usable() && it.returns())
    {
        let firsts =
            scenario.trace.calls.iter().filter(|call| asked.insert((scenario.gates_passed, Question::of(call))));
        tries.extend(firsts.map(|call| (scenario, call)));
    }
    tries.sort_by_key(|(scenario, _)| scenario.gates_passed);
    tries.truncate(affordable(scenarios.first().map_or(0, |it| it.trace.calls.len())) / 3);
    let mut found = Found::default();
    for loss in tries.par_iter().filter_map(|(scenario, call)| loss(lab, scenario, call)).collect::<Vec<_>>() {
        match loss {
            Loss::Retried(finding) => found.findings.push(*finding),
            Loss::CarriedOn(place) if !found.carried_past_gate.contains(&place) => found.carried_past_gate.push(place),
            Loss::CarriedOn(_) => {}
        }
    }
    found.carried_past_gate.sort_by_key(|place| place.line);
    found
}

fn loss(lab: &Lab<'_>, scenario: &Scenario, failed: &Call) -> Option<Loss> {
    let gate = &lab.checker.gates[scenario.gates_passed];
    let answered = gate.apply(scenario.args.as_ref()).ok()?;
    let launch = |run: &mut MemoryRun, args, fails: bool| {
        let mut answers = scenario.answers(lab);
        answers.output_tokens = 0;
        answers.exception = fails.then(|| (failed.index, Failure::ApiError.outcome(&lab.rules)));
        run.launch_slimmed(&lab.engine(), lab.script, args, &mut answers, &mut VirtualTime)
    };
    // How many finished calls the answer loses, and the launch that waits for it.
    let pass_gate = |fails: bool| {
        let mut run = MemoryRun::default();
        let waiting = launch(&mut run, scenario.args.as_ref(), fails);
        let finished = waiting.calls.iter().filter(|call| call.outcome.result().is_some()).count();
        (finished.saturating_sub(launch(&mut run, Some(&answered), false).counts().cached), waiting)
    };
    let (lost, waiting) = pass_gate(true);
    let last_line = |trace: &Trace| trace.calls.last().map(|call| call.site);
    let retry = first_extra_call(&waiting, &scenario.trace, failed);
    let came_to_the_gate =
        matches!(waiting.ending, Ending::Returned(_)) && last_line(&waiting) == last_line(&scenario.trace);
    if !came_to_the_gate || lost <= pass_gate(false).0 + usize::from(retry.is_some()) {
        return None;
    }
    let place = lab.place_of(&scenario.trace, failed);
    let Some(retry) = retry else { return Some(Loss::CarriedOn(place)) };
    let message = format!(
        "if {} fails, the script tries again and goes on to the gate; the resume with {} then runs the failed call again, and loses {}",
        title(failed),
        gate.path.under("args"),
        finished_calls(lost)
    );
    let finding =
        Finding::new(Rule::GateBreaksPrefix, place, message, FIX).also(lab.place_of(&waiting, retry), "tries again");
    Some(Loss::Retried(Box::new(finding.caused_by("retry").seeded(scenario.seed))))
}

/// The next call in the failed one's lane, if it asks for the same kind of answer and the failure is why it was made.
fn first_extra_call<'t>(trace: &'t Trace, usual: &Trace, failed: &Call) -> Option<&'t Call> {
    let mut surplus = FxHashMap::<Question, isize>::default();
    trace.calls.iter().for_each(|call| *surplus.entry(Question::of(call)).or_default() += 1);
    usual.calls.iter().for_each(|call| *surplus.entry(Question::of(call)).or_default() -= 1);
    let mut later = trace.calls.get(failed.index.offset() + 1..)?.iter();
    let next = later.find(|call| call.lane == failed.lane && call.made_at > failed.made_at)?;
    let is_alike = next.options.schema() == failed.options.schema();
    (is_alike && surplus[&Question::of(next)] > 0).then_some(next)
}
