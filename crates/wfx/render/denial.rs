//! Why the hook stops a launch, for the model to read.

use wf_answers::{Action, Denial, Unfinished};

use super::{Page, calls, explanation, money, remedies, words};

pub fn write(page: &mut Page, denial: &Denial) {
    match denial {
        Denial::PaysAgain { outlook, corrected } => {
            let repeated = outlook.explanation.counts.paid_again + outlook.explanation.followers.unreached;
            let (calls, cost) = (words::count(repeated, "finished call"), money::both(&outlook.paid_again));
            page.line(format!("wfx: resuming {} would pay again for {calls}, about {cost}.", outlook.run));
            page.line(explanation::brief(&outlook.explanation));
            let mut remedies = outlook.remedies.clone();
            if let Some(call) = corrected {
                page.line("If the change is not meant, make this call instead:");
                page.command(&calls::workflow_call(call));
                remedies.retain(|remedy| {
                    !matches!(remedy.action, Action::RestoreArgs | Action::StartFromEarlierArgs { .. })
                });
            }
            remedies::write(page, outlook, &remedies);
        }
        Denial::ForgetsRun { run, state, calls, cost } => {
            let (calls, cost) = (words::count(*calls, "finished call"), money::both(cost));
            page.line(format!(
                "wfx: this call has no resumeFromRunId, so it would pay again for {calls}, about {cost}."
            ));
            let state = match state {
                Unfinished::Salvaged => "was salvaged and not yet resumed",
                Unfinished::CutOff => "did not finish",
                Unfinished::HasFailedCalls => "has calls that failed",
                Unfinished::Waiting => "is waiting to go on",
            };
            page.line(format!("{run} {state}, and has those results."));
            page.line(format!("Make the same call with resumeFromRunId: \"{}\".", run.run_id));
        }
    }
}
