//! What to do about a miss, with commands that work when pasted.

use wf_answers::{Action, Outlook, Remedy};

use super::explanation::origins;
use super::{Page, shell};

pub fn write(page: &mut Page, outlook: &Outlook, remedies: &[Remedy]) {
    if !remedies.is_empty() {
        page.gap();
    }
    let changed = outlook.explanation.lead().map(|lead| origins::names(&lead.origins)).unwrap_or_default();
    for remedy in remedies {
        page.line(sentence(remedy, &changed));
        if let Some(command) = &remedy.command {
            page.command(&shell::command(command));
        }
    }
}

/// `changed` names the inputs that cause the miss.
fn sentence(remedy: &Remedy, changed: &str) -> String {
    let salvage = |aim: &str| match remedy.command {
        Some(_) => format!("To {aim}:"),
        None => format!("Next time, run `wfx salvage` first, to {aim}."),
    };
    match &remedy.action {
        Action::Resume => "To get the call that resumes it:".into(),
        Action::ResumeToRetry => "To retry it, and what came after it, resume as it is.".into(),
        Action::ResumeInOwnSession => "Resume from the session that has the journal:".into(),
        Action::RestoreJournal => {
            "Put the run's journal.jsonl back, or launch without resumeFromRunId to start anew.".into()
        }
        Action::UndoEdit { or_move_call: false } => format!("If the change is not meant, undo it at {changed}."),
        Action::UndoEdit { or_move_call: true } => {
            format!("If the change is not meant, undo it at {changed}, or move the new call after the finished ones.")
        }
        Action::RestoreArgs => format!("If the change is not meant, this gives the call with {changed} as before:"),
        Action::StartFromEarlierArgs { launch } => {
            format!("If the change is not meant, start from the args of launch {launch}, and add --set for the rest:")
        }
        Action::UndoLostEdit => "If the edit was not meant, undo it: the old results are still in the journal.".into(),
        Action::SalvageIntoSession => salvage("bring the results into the session that resumes"),
        Action::SalvageUnderNewKeys => salvage("keep the results under the new keys"),
        Action::SalvageToRetry => salvage("retry only what failed, and what waits for it"),
        Action::SalvageWithoutFailures if remedy.command.is_none() => {
            "To go on without a failed call and keep what came after it, use `wfx salvage --accept-failures`.".into()
        }
        Action::SalvageWithoutFailures => "Or go on without it, and keep every result that is still good:".into(),
        Action::SalvageToFinish => salvage("run only what did not finish, and keep every result that is still good"),
        Action::SalvageInAnyOrder => salvage("keep the results, whatever their order"),
        Action::SalvageAfterRerun => salvage("keep every result that does not rest on that earlier attempt"),
        Action::SalvageTheRest => salvage("keep the results that the change does not reach"),
        Action::UpgradeClient => "This Claude Code release serves nothing after a live call. On a newer one, \
            `wfx salvage --client VERSION` keeps the later results that are still good."
            .into(),
        Action::KeepFirstInput => {
            "Resume with exactly the first launch's script and args, or keep shared state out of prompts.".into()
        }
        Action::EndRace => {
            "To end the race, build prompts from what a stage is given, not from state that stages share.".into()
        }
        Action::KeepBudgetOut => {
            "Keep budget.spent() and budget.remaining() out of prompts and of what decides on a call.".into()
        }
        Action::KeepAnswerOutOfPrompts => {
            "An arg that answers a question is free only if no prompt before the question holds it.".into()
        }
        Action::AddCallsLast => "Next time, put a new call after the finished ones, which then stay cached.".into(),
        Action::SendArgsAsJson => "Send args as JSON, not as a string of it. This gives the call:".into(),
        Action::SendArgsAgain => "A resume does not inherit args, so send them again. This gives the call:".into(),
        Action::CarryArgsOver => {
            "Unless that was meant, carry args over with this and --set PATH=JSON, which keeps every other byte:".into()
        }
        Action::UndoToFindResults => {
            "The old results stay in the journal, and undoing the change finds them again.".into()
        }
        Action::PlanFirst => "To see what a resume will miss before paying for it:".into(),
    }
}
