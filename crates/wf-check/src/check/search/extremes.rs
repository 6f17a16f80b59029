//! The answers with which a script makes the most calls, and the fewest. Lists keep their lengths, but may be empty.

use rustc_hash::FxHashSet;
use wf_core::engine::MAX_CALLS;
use wf_core::trace::Ending;
use wf_core::{Json, Trace};

use super::Inventory;
use super::moves::{Change, value_moves};
use crate::check::answers::{Choice, Steering};
use crate::check::lab::{Lab, affordable};

/// A change that makes a difference can bring new questions, whose answers are changed in the next pass.
const PASSES: usize = 3;

/// Stops at the client's cap.
pub fn longest(lab: &Lab<'_>, args: &Option<Json>, from: Steering) -> Steering {
    let length = |trace: &Trace| match trace.calls.len() {
        MAX_CALLS.. => isize::MAX,
        _ => 2 * trace.counts().live as isize + isize::from(returns(trace)),
    };
    climb(lab, args, from, length)
}

/// Of the runs that return, if any does.
pub fn shortest(lab: &Lab<'_>, args: &Option<Json>, from: Steering) -> Steering {
    climb(lab, args, from, |trace| if returns(trace) { -(trace.counts().live as isize) } else { isize::MIN })
}

fn returns(trace: &Trace) -> bool {
    matches!(trace.ending, Ending::Returned(_))
}

/// Keeps each change that raises the score.
fn climb(lab: &Lab<'_>, args: &Option<Json>, mut best: Steering, score: impl Fn(&Trace) -> isize) -> Steering {
    let (mut tried, mut runs) = (FxHashSet::default(), 0);
    for _ in 0..PASSES {
        let (trace, events) = lab.watch(args, &best);
        let (mut highest, before) = (score(&trace), score(&trace));
        let most_runs = affordable(trace.calls.len());
        for candidate in value_moves(&Inventory::of(&trace, None), &events, &lab.outline.hints) {
            if highest == isize::MAX || runs >= most_runs || lab.is_late() {
                return best;
            }
            let is_decisive = candidate.field.as_ref().is_none_or(|field| lab.outline.hints.may_decide(field));
            if !is_decisive || lengthens_a_list(&candidate.change) || !tried.insert(candidate.change.clone()) {
                continue;
            }
            runs += 1;
            let steering = candidate.change.applied_to(&best);
            let reached = score(&lab.run_steered(args, &steering));
            if reached > highest {
                (best, highest) = (steering, reached);
            }
        }
        if highest == before {
            break;
        }
    }
    best
}

fn lengthens_a_list(change: &Change) -> bool {
    matches!(change, Change::Choose(choices) if choices.iter().any(|(_, choice)| matches!(choice, Choice::Size(1..))))
}
