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
    if was_cut_off {
        let previous = step
            .previous()
            .ok()
            .filter(|it| it.observed.run_id == seen.run_id && it.observed.session_id == seen.session_id);
        let before = previous.map(|previous| Evidence::of(&previous).usage_so_far()).unwrap_or_default();
        same("spent so far", [before, last.spent].into_iter().sum(), evidence.usage_so_far())?;
    } else {
        same("spent", last.spent, seen.billed)?;
    }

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
