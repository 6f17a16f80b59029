//! Explanations: `why-miss` and `diff`.

use serde::Deserialize;

use super::evidence::Evidence;
use super::{Check, Trial, Verdict, holds, same};
use crate::case::Miss;
use crate::{Observed, ObservedCall, Step};

#[derive(Deserialize)]
struct Explanation {
    first_miss: Option<Located>,
    reuse_ended: Option<Located>,
}

#[derive(Deserialize)]
struct Located {
    index: usize,
    inferred: bool,
    #[serde(flatten)]
    miss: Miss,
}

impl Explanation {
    fn first(&self) -> Option<&Miss> {
        self.first_miss.as_ref().map(|first| &first.miss)
    }
}

pub fn why_miss(trial @ &Trial { wfx, step, seen, .. }: &Trial) -> Check<Verdict> {
    let before: Explanation = wfx.before("why-miss", step)?;
    let after: Explanation = wfx.after("why-miss", step)?;
    as_observed(trial, &before, seen).map_err(|difference| format!("asked before the resume, {difference}"))?;
    as_observed(trial, &after, &step.observed).map_err(|difference| format!("asked after the resume, {difference}"))?;
    if !trial.is_explainable() {
        return Ok(Verdict::Agrees);
    }
    if let Some((miss, (_, call))) = after.first().zip(first_live(&step.observed)) {
        is_plausible(miss, call, step)?;
    }
    let is_hedged = [&before, &after].iter().flat_map(|answer| &answer.first_miss).any(|first| first.inferred);
    match same("first miss, before against after", before.first(), after.first()) {
        Err(_) if first_live(seen) != first_live(&step.observed) => Ok(Verdict::Agrees),
        Err(difference) if is_hedged => Ok(Verdict::Undecided(difference.to_string())),
        compared => compared.map(|()| Verdict::Agrees),
    }
}

pub fn diff(trial @ &Trial { wfx, step, seen, .. }: &Trial) -> Check {
    let answer: Explanation = wfx.ask(&["diff", &step.previous()?.observed.run_id, &seen.run_id], step)?;
    same("first miss", answer.first(), trial.expected(|each| each.diff.as_ref()))?;
    let answer: Explanation = wfx.ask(&["diff", &seen.run_id, &seen.run_id], step)?;
    same("a run against itself", answer.first(), None)
}

fn as_observed(trial: &Trial, answer: &Explanation, seen: &Observed) -> Check {
    if let Some(expected) = trial.expected(|each| each.first_miss.as_ref()) {
        same("first miss", answer.first(), Some(expected))?;
    }
    let ended = answer.reuse_ended.as_ref();
    if let Some(expected) = trial.expected(|each| each.reuse_ended.as_ref()) {
        same("reuse ended", ended.map(|ended| &ended.miss), Some(expected))?;
    }
    if trial.is_explainable() {
        let got = answer.first_miss.as_ref().map(|first| (first.index, Some(&first.miss.label)));
        same("first live call", got, first_live(seen).map(|(index, call)| (index, call.label.as_ref())))?;
        // Where an earlier call ran live, its timing decides which call comes next, and no one can foresee that.
        if let Some(logged) = logged_end_of_reuse(seen).filter(|&index| Some(index) == got.map(|first| first.0)) {
            same("the call that ended reuse", ended.map(|ended| ended.index), Some(logged))?;
        }
    }
    Ok(())
}

fn first_live(seen: &Observed) -> Option<(usize, &ObservedCall)> {
    (1..).zip(&seen.calls).find(|(_, call)| !call.cached)
}

/// Newer clients log "Resume: … Call 6 and every call after it run fresh".
fn logged_end_of_reuse(seen: &Observed) -> Option<usize> {
    let line = seen.logs.iter().find(|line| line.starts_with("Resume: "))?;
    line.split_once("Call ")?.1.split_once(" and every call after it")?.0.parse().ok()
}

/// The client never states a cause, but its files rule some out.
fn is_plausible(miss: &Miss, call: &ObservedCall, step: &Step) -> Check {
    let previous = step.previous()?;
    let (now, then) = (Evidence::of(step), Evidence::of(&previous));
    let Some(key) = &call.key else { return Ok(()) };
    let cause = miss.cause.as_str();
    let refuted = |fact: &str| format!("{} is said to be {cause}, but {fact}", miss.label);
    match then.last_row(key).filter(|_| cause != "no-journal") {
        Some("failed") => holds(cause == "failed-before", || refuted("its key last failed"))?,
        Some("started") => holds(matches!(cause, "failed-before" | "interrupted"), || refuted("its key last started"))?,
        _ => {}
    }

    let Some(prompt) = now.prompt(key) else { return Ok(()) };
    let history = std::iter::successors(Some(previous.clone()), |step| step.previous().ok());
    let mut sent: Vec<_> = history.flat_map(|step| step.observed.live_prompts).collect();
    // An agent that was stopped early has a transcript, though its prompt never reached the API.
    sent.extend(previous.observed.started_keys.iter().filter_map(|key| then.prompt(key)));
    let shared = |other: &String| other.bytes().zip(prompt.bytes()).take_while(|(a, b)| a == b).count() as u64;
    match cause {
        "prompt-changed" => {
            let parts_there = sent.iter().any(|other| *other != prompt && Some(shared(other)) == miss.byte_offset);
            holds(parts_there, || refuted(&format!("no earlier prompt parts from it at {:?}", miss.byte_offset)))
        }
        "options-changed" | "reordered" | "call-removed" | "client-changed" => {
            let had_no_agent = |other: &ObservedCall| other.label == call.label && other.key.is_none();
            holds(sent.contains(&prompt) || previous.observed.calls.iter().any(had_no_agent), || {
                refuted("its prompt was never sent before")
            })
        }
        "new-work" | "call-added" => {
            let namesakes = |seen: &Observed| seen.calls.iter().filter(|other| other.label == call.label).count();
            let finished =
                previous.observed.calls.iter().filter(|other| other.label == call.label && other.state == "done");
            let same_prompt =
                finished.filter(|other| other.key.as_ref().and_then(|key| then.prompt(key)).as_ref() == Some(&prompt));
            holds(same_prompt.count() < namesakes(&step.observed), || {
                refuted("the last launch finished that very call")
            })
        }
        _ => Ok(()),
    }
}
