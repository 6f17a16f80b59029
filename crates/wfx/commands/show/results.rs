//! `wfx show --results`: what was paid for, in full.

use std::collections::HashMap;

use serde::Serialize;
use wf_core::files::record::Status;
use wf_core::{AgentId, History, Json, Key, Launch, LaunchNumber, Run, RunId};

use crate::context::{Context, Verdict};
use crate::error::{CommandError, Result};
use crate::render::caveats::Caveats;
use crate::render::{Tone, words};

#[derive(Serialize)]
struct PaidResult<'a> {
    launch: LaunchNumber,
    label: &'a str,
    key: Key,
    agent_id: Option<&'a AgentId>,
    result: &'a Json,
}

/// From the journal itself, so that no result is lost to a script that cannot be replayed.
fn paid_results<'a>(history: &'a History<'_>, launch: &Launch) -> Vec<PaidResult<'a>> {
    let labels: HashMap<Key, &str> =
        history.launch(launch.number).trace.calls.iter().map(|call| (call.key, &*call.label)).collect();
    let salvaged = (launch.status == Status::Salvaged).then(|| history.run.salvaged_attempts());
    let paid = salvaged.unwrap_or_else(|| history.run.attempts(launch)).into_iter().filter_map(|attempt| {
        let label = attempt.label().or(labels.get(&attempt.key).copied()).unwrap_or("(unknown)");
        Some(PaidResult {
            launch: launch.number,
            label,
            key: attempt.key,
            agent_id: attempt.agent,
            result: attempt.result()?,
        })
    });
    paid.collect()
}

pub fn print(
    context: &Context,
    history: &History<'_>,
    only: Option<LaunchNumber>,
    label: Option<&str>,
) -> Result<Verdict> {
    #[derive(Serialize)]
    struct Results<'a> {
        run_id: &'a RunId,
        results: &'a [PaidResult<'a>],
        notes: &'a [String],
    }

    let run: &Run = history.run;
    let launches = run.launches.iter().filter(|launch| only.is_none_or(|only| only == launch.number));
    let mut results: Vec<_> = launches.flat_map(|launch| paid_results(history, launch)).collect();
    results.retain(|result| label.is_none_or(|label| label == result.label));
    if let Some(label) = label.filter(|_| results.is_empty()) {
        let trouble = CommandError::new(format!("no call labelled {label:?} has a result in {}", run.id()));
        return Err(trouble.hint("--calls in place of --results lists the labels. A RUN goes before --results."));
    }
    let caveats = Caveats::of_run(run);
    context.print(
        || Results { run_id: run.id(), results: &results, notes: &caveats.notes },
        |page| {
            if results.is_empty() {
                page.line(format!("{} has no results.", words::run_title(run)));
            }
            for paid in &results {
                page.gap();
                page.spans([(Tone::Strong, paid.label), (Tone::Faint, &format!("  launch {}", paid.launch))]);
                page.quote(&words::readable(paid.result));
            }
            caveats.write_notes(page);
        },
    )?;
    Ok(Verdict::NothingFound)
}
