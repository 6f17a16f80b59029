//! Each cause in plain words.

use wf_diff::Miss;
use wf_diff::explain::{CallRef, Cause, Detail, Origin};

use super::origins::value_change;
use super::{quotes_stand_in, title};
use crate::render::words;

const MOST_LISTED: usize = 3;

pub fn name(cause: Cause, byte_offset: Option<usize>) -> String {
    let name = match cause {
        Cause::PromptChanged => "prompt changed",
        Cause::OptionsChanged => "options changed",
        Cause::CallAdded => "new among finished calls",
        Cause::CallRemoved => "a call before it is gone",
        Cause::Reordered => "unchanged, but in another place",
        Cause::FailedBefore => "it failed before",
        Cause::Interrupted => "it was interrupted",
        Cause::ResultMisfiled => "its result was filed under another key",
        Cause::NewWork => "new work",
        Cause::ClientChanged => "this Claude Code release keys it differently",
        Cause::NoJournal => "the run has no journal in this session",
    };
    byte_offset.map_or(name.into(), |offset| format!("{name} at byte {offset}"))
}

pub fn headline(miss: &Miss) -> String {
    let is_hedged = miss.inferred && !names_no_cause(&miss.detail);
    format!("{}{}", plain_headline(miss), if is_hedged { ", probably" } else { "" })
}

fn names_no_cause(detail: &Detail) -> bool {
    matches!(detail, Detail::Unreadable) || matches!(detail, Detail::Options { changes } if changes.is_empty())
}

fn plain_headline(miss: &Miss) -> String {
    match &miss.detail {
        Detail::Prompt { .. } if quotes_stand_in(miss) => "its prompt will change".into(),
        Detail::Prompt { change, .. } => {
            format!("{} (line {}, column {})", name(miss.cause, miss.byte_offset), change.line, change.column)
        }
        Detail::Unreadable => "its prompt, its options or its place changed".into(),
        Detail::Options { changes } if changes.is_empty() => "its options or its place changed".into(),
        Detail::Order { .. } => "unchanged, but made in another order".into(),
        Detail::Lane { .. } => "unchanged, but in another slot".into(),
        Detail::AfterRerun { .. } => "unchanged, but a call before it ran again".into(),
        Detail::FollowsFailure => "it was made after a failure".into(),
        _ => name(miss.cause, None),
    }
}

/// What the headline leaves out.
pub fn sentences(miss: &Miss) -> Vec<String> {
    let earlier = miss.earlier_launch.map_or("the earlier run".into(), |launch| format!("launch {launch}"));
    let options = |changes: &[_]| {
        changes.iter().take(MOST_LISTED).map(|it| format!("{}.", value_change("options", it))).collect::<Vec<_>>()
    };
    let chained = || "A call's key is hashed from the calls before it, so its result is not found.".to_owned();
    let mut sentences = match &miss.detail {
        Detail::Prompt { options: changes, .. } => options(changes),
        Detail::Options { changes } if changes.is_empty() => {
            vec![format!(
                "Its prompt is as in {earlier}. No file shows whether its options or the calls before it changed."
            )]
        }
        Detail::Options { changes } => options(changes),
        Detail::Unreadable => vec!["Its transcript is missing, so what changed is not known.".into()],
        Detail::Added { before } => {
            vec![format!(
                "It did not run in {earlier}, and it comes before \"{}\", which finished there.",
                words::shortened(&before.label, 40)
            )]
        }
        Detail::Removed { calls } => {
            vec![format!("In {earlier} it came after {}, which the script no longer calls.", listed(calls)), chained()]
        }
        Detail::Lane { was, now } => {
            vec![format!(
                "In {earlier} it was {}; now it is {}. A call's slot is part of its key.",
                slot(was),
                slot(now)
            )]
        }
        Detail::Order { was_after, now_after } => {
            let after = |call: &Option<CallRef>| {
                call.as_ref().map_or("first".into(), |it| format!("after \"{}\"", words::shortened(&it.label, 40)))
            };
            vec![format!("In {earlier} it came {}; now it comes {}.", after(was_after), after(now_after)), chained()]
        }
        Detail::Regrouped => {
            vec![format!("The calls and fan-outs before it are not arranged as in {earlier}."), chained()]
        }
        Detail::AfterRerun { call } => {
            vec![format!("Its result from {earlier} belongs to an earlier attempt at {}.", title(call))]
        }
        Detail::Failed { error } => {
            let error = error.as_deref().filter(|error| !error.is_empty());
            vec![format!("It left no result in {earlier}{}", error.map_or(".".into(), |error| format!(": {error}")))]
        }
        Detail::FollowsFailure => vec!["Claude Code does not serve a result that may rest on a failed call.".into()],
        Detail::ResultMisfiled => vec![
            format!("In {earlier} it has a start with no result, and a result with no start has the same prompt."),
            "The two are probably one call, whose agent was restarted. A resume looks only under the start's key."
                .into(),
        ],
        Detail::Interrupted { had_result: false } => {
            vec![format!("It was still running when {earlier} ended, so it left no result.")]
        }
        Detail::Interrupted { had_result: true } => {
            vec![format!("It had a result, but {earlier} started it again and ended first, which voids that result.")]
        }
        Detail::NewWork { was_queued: true } => vec![format!("It was still waiting for a slot when {earlier} ended.")],
        Detail::NotSalvaged => vec!["The salvage that made this run had no result for it.".into()],
        Detail::NewWork { .. } => vec!["No earlier launch got this far.".into()],
        Detail::Client { was, now, options: changes } => {
            let how = match changes.first() {
                Some(change) => format!("only one of them counts the option {} in a key", change.path),
                None => "they key the calls of a fan-out differently".into(),
            };
            vec![format!("Its result is from Claude Code {was}, and this is {now}: {how}.")]
        }
        Detail::NoJournal => {
            vec!["A journal is found only from the session that wrote it, and only under its run's id.".into()]
        }
    };
    sentences.extend(doubt(miss, &earlier));
    if miss.projected && !miss.origins.iter().any(|origin| matches!(origin, Origin::Result { .. })) {
        sentences.push("This call is projected: it comes after a live call, whose result is a guess.".into());
    }
    sentences
}

/// What is not known about an inferred cause.
fn doubt(miss: &Miss, earlier: &str) -> Option<String> {
    if !miss.inferred || names_no_cause(&miss.detail) {
        return None;
    }
    let other = match miss.detail {
        Detail::Added { .. } | Detail::NewWork { .. } => {
            "it may instead be a rewrite of the call that stood in its place"
        }
        Detail::Prompt { .. } => "these may instead be two different calls, or differ elsewhere too",
        Detail::Removed { .. } => "those calls may only have moved, or its options may have changed",
        Detail::Failed { .. } => "the failure has no time, and may be from the launch after it",
        _ => "its options may have changed instead",
    };
    Some(format!("The files of {earlier} do not prove this: {other}."))
}

fn listed(calls: &[CallRef]) -> String {
    let mut labels: Vec<_> =
        calls.iter().take(MOST_LISTED).map(|it| format!("\"{}\"", words::shortened(&it.label, 30))).collect();
    labels.extend((calls.len() > MOST_LISTED).then(|| format!("{} more", calls.len() - MOST_LISTED)));
    words::listed(&labels)
}

fn slot(path: &[usize]) -> String {
    let steps: String = path.iter().map(|slot| format!("[{slot}]")).collect();
    if path.is_empty() { "outside any fan-out".into() } else { format!("item {steps} of a fan-out") }
}
