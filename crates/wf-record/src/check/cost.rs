//! Tokens: `cost`.

use serde::Deserialize;

use super::evidence::Evidence;
use super::{Check, Trial, same};
use crate::{Status, Usage};

#[derive(Deserialize)]
struct Cost {
    launches: Vec<Ledger>,
}

#[derive(Deserialize)]
struct Ledger {
    spent: Usage,
    saved: Usage,
    paid_again: Usage,
}

pub fn cost(trial @ &Trial { wfx, case, step, seen }: &Trial) -> Check {
    let answer: Cost = wfx.after("cost", step)?;
    let last = answer.launches.last().ok_or("no launches")?;
    let evidence = Evidence::of(step);

    // A reply that comes while its agent is being cut off is billed, but may reach no file.
    let was_cut_off =
        seen.status == Status::NoRecord || seen.calls.iter().any(|call| call.state != "done" && call.state != "error");
    let in_transcripts = || evidence.new_agents().iter().filter_map(|agent| evidence.usage(agent)).sum();
    let spent = if was_cut_off { in_transcripts() } else { seen.billed };
    same("spent", last.spent, spent)?;

    let served = seen.calls.iter().filter(|call| call.cached);
    let saved: Option<Usage> = served.map(|call| evidence.usage(evidence.agent("result", call.key.as_ref()?)?)).sum();
    // A journal that another program wrote comes without transcripts.
    if let Some(saved) = saved.filter(|_| seen.status != Status::NoRecord) {
        same("saved", last.saved, saved)?;
    }

    if trial.expected(|each| each.saved.as_ref().or(each.paid_again.as_ref())).is_some() {
        same("launches", answer.launches.len(), seen.step)?;
        for (number, ledger) in (1..).zip(&answer.launches) {
            for expected in case.expectations(number, seen.client) {
                let got = (ledger.saved.total(), ledger.paid_again.total());
                let want = (expected.saved.unwrap_or(got.0), expected.paid_again.unwrap_or(got.1));
                same(&format!("saved and paid again at launch {number}"), got, want)?;
            }
        }
    }
    Ok(())
}
