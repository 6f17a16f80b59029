//! What the hook says of a launch, for the model and the user to read.

use wf_answers::{Action, ArgsFault, Explained, Objection, Repeated, Swap, Unfinished};

use super::{Page, calls, effects, explanation, money, remedies, words};

/// Everything but what to do to go on regardless.
pub fn write(page: &mut Page, objection: &Objection) {
    page.line(headline(objection));
    match objection {
        Objection::Resume { repeated, cause, .. } => {
            effects::write(page, &repeated.published);
            match cause {
                Some(explained) => write_cause(page, explained),
                None => page.line("There was no time to find the cause. `wfx plan`, given this call's args, has it."),
            }
        }
        Objection::FaultyArgs { meant: Some(args), .. } => {
            page.line("Make the same call with these args, as JSON and not as a string:");
            page.command(&args.to_string());
        }
        Objection::FaultyArgs { fault: ArgsFault::Lost { .. }, .. } => {
            page.line("Make the same call with args: {\"$resume\": {}}, which stands for those.");
        }
        Objection::FaultyArgs { .. } => page.line("Make the same call with the args as JSON, not as a string."),
        Objection::ForgetsRun { run, state, repeated } => {
            effects::write(page, &repeated.published);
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

pub fn headline(objection: &Objection) -> String {
    let again = |Repeated { calls, cost, .. }: &Repeated| {
        format!("would pay again for {}, about {}", words::count(*calls, "finished call"), money::both(cost))
    };
    match objection {
        Objection::Resume { run, refusal: Some(why), .. } => {
            format!("wfx: Claude Code will refuse to resume {run}: {why}.")
        }
        Objection::Resume { run, repeated, .. } if repeated.calls == 0 => {
            format!("wfx: resuming {run} would push or open a pull request a second time.")
        }
        Objection::Resume { run, repeated, .. } => format!("wfx: resuming {run} {}.", again(repeated)),
        Objection::FaultyArgs { fault, .. } => format!("wfx: this call gives the script {fault}."),
        Objection::ForgetsRun { repeated, .. } => {
            format!("wfx: this call has no resumeFromRunId, so it {}.", again(repeated))
        }
    }
}

/// `None` where the client would refuse the call in any case.
pub fn way_past(objection: &Objection) -> Option<&'static str> {
    match objection {
        Objection::Resume { refusal: Some(_), .. } => None,
        Objection::FaultyArgs { .. } => Some("If that is meant, repeat this call unchanged."),
        _ => Some("To pay for it anyway, repeat this call unchanged."),
    }
}

fn write_cause(page: &mut Page, Explained { outlook, corrected }: &Explained) {
    if outlook.explanation.lead().is_some() && outlook.refusal.is_none() {
        page.line(explanation::brief(&outlook.explanation));
    }
    let mut remedies = outlook.remedies.clone();
    // The model has the call already.
    remedies
        .retain(|remedy| !matches!(remedy.action, Action::Resume | Action::ResumeToRetry | Action::ResumeWithChange));
    if let Some(call) = corrected {
        page.line("If the change is not meant, make this call instead:");
        page.command(&calls::workflow_call(call));
        remedies.retain(|remedy| !matches!(remedy.action, Action::RestoreArgs | Action::StartFromEarlierArgs { .. }));
    }
    remedies::write(page, outlook, &remedies);
}

pub fn swap(Swap { source, run_id, saved }: &Swap) -> String {
    let (results, cost) = (words::count(saved.calls, "result"), money::both(&saved.cost));
    format!(
        "wfx: a plain resume of {source} would have paid again for {results}, {cost}. This launch resumes {run_id} \
         instead, a copy that serves them. Use that id for later resumes."
    )
}
