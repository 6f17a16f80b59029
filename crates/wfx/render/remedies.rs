//! What to do about a miss, with commands that work when pasted.

use wf_answers::{Action, Doomed, Flaw, Outlook, Remedy, RemedyPrice};
use wf_cost::Cost;

use super::explanation::origins;
use super::{Page, money, shell, words};

pub fn write(page: &mut Page, outlook: &Outlook, remedies: &[Remedy]) {
    if !remedies.is_empty() {
        page.gap();
    }
    let changed = outlook.explanation.lead().map(|lead| origins::names(&lead.origins)).unwrap_or_default();
    for remedy in remedies {
        let price = remedy.price.as_ref().map(price).unwrap_or_default();
        let ending = if remedy.command.is_some() { ':' } else { '.' };
        page.line(format!("{}{price}{ending}", sentence(remedy, &changed)));
        if let Some(command) = &remedy.command {
            page.command(&shell::command(command));
        }
    }
}

/// Such as ` (2 calls, about $0.10)`, with the worst case first where it is another.
fn price(RemedyPrice { live_calls, expected, at_worst }: &RemedyPrice) -> String {
    let amount = |cost: &Cost| match cost.known_usd() {
        Some(_) => money::dollars(cost),
        None => format!("{} tokens", money::tokens(cost)),
    };
    let calls = words::count(*live_calls, "call");
    if at_worst != expected {
        format!(" (up to {}; {calls} and {} if all goes as before)", amount(at_worst), amount(expected))
    } else if *live_calls == 0 {
        " (free)".into()
    } else {
        format!(" ({calls}, about {})", amount(expected))
    }
}

/// Without its ending. `changed` names the inputs that cause the miss.
fn sentence(remedy: &Remedy, changed: &str) -> String {
    let salvage = |aim: &str| match remedy.command {
        Some(_) => format!("To {aim}"),
        None => format!("Next time, run `wfx salvage` first, to {aim}"),
    };
    match &remedy.action {
        Action::Resume => "To get the call that resumes it".into(),
        Action::ResumeToRetry => "To retry it, and what came after it, resume as it is".into(),
        Action::ResumeWithChange => "If the change is meant, resume with it".into(),
        Action::Mend(doomed) => mend(doomed),
        Action::ResumeInOwnSession => "Resume from the session that has the journal".into(),
        Action::RestoreJournal => {
            "Put the run's journal.jsonl back, or launch without resumeFromRunId to start anew".into()
        }
        Action::UndoEdit { or_move_call: false } => format!("If the change is not meant, undo it at {changed}"),
        Action::UndoEdit { or_move_call: true } => {
            format!("If the change is not meant, undo it at {changed}, or move the new call after the finished ones")
        }
        Action::RestoreArgs => format!("If the change is not meant, this gives the call with {changed} as before"),
        Action::StartFromEarlierArgs { launch } => {
            format!("If the change is not meant, start from the args of launch {launch}, and add --set for the rest")
        }
        Action::UndoLostEdit => "If the edit was not meant, undo it: the old results are still in the journal".into(),
        Action::SalvageIntoSession => salvage("bring the results into the session that resumes"),
        Action::SalvageMisfiled => salvage("file that result under its call's key"),
        Action::SalvageUnderNewKeys => salvage("keep the results under the new keys"),
        Action::SalvageToRetry => salvage("retry only what failed, and what waits for it"),
        Action::SalvageWithoutFailures if remedy.command.is_none() => {
            "To go on without a failed call and keep what came after it, use `wfx salvage --accept-failures`".into()
        }
        Action::SalvageWithoutFailures => "To go on without what failed, and keep what came after it".into(),
        Action::SalvageToFinish => salvage("run only what did not finish, and keep every result that is still good"),
        Action::SalvageInAnyOrder => salvage("keep the results, whatever their order"),
        Action::SalvageAfterRerun => salvage("keep every result that does not rest on that earlier attempt"),
        Action::SalvageTheRest => salvage("keep the results that the change does not reach"),
        Action::SalvageDamagedJournal => salvage("put the results that can be read into a new run"),
        Action::SalvageIgnoringChanges => "If what changed in the project does not matter to these agents".into(),
        Action::SalvageKeepingStale => "If you know that what runs again does not matter to the later results".into(),
        Action::UpgradeClient => "This Claude Code release serves nothing after a live call. On a newer one, \
            `wfx salvage --client VERSION` keeps the later results that are still good"
            .into(),
        Action::KeepFirstInput => {
            "Resume with exactly the first launch's script and args, or keep shared state out of prompts".into()
        }
        Action::EndRace => {
            "To end the race, build prompts from what a stage is given, not from state that stages share".into()
        }
        Action::KeepBudgetOut => {
            "Keep budget.spent() and budget.remaining() out of prompts and of what decides on a call".into()
        }
        Action::KeepAnswerOutOfPrompts => {
            "An arg that answers a question is free only if no prompt before the question holds it".into()
        }
        Action::AddCallsLast => "Next time, put a new call after the finished ones, which then stay cached".into(),
        Action::SendArgsAsJson => "Send args as JSON, not as a string of it. This gives the call".into(),
        Action::SendArgsAgain => "A resume does not inherit args, so send them again. This gives the call".into(),
        Action::CarryArgsOver => {
            "Unless that was meant, carry args over with this and --set PATH=JSON, which keeps every other byte".into()
        }
        Action::UndoToFindResults => {
            "The old results stay in the journal, and undoing the change finds them again".into()
        }
        Action::PlanFirst => "To see what a resume will miss before paying for it".into(),
    }
}

fn mend(Doomed { call, flaw }: &Doomed) -> String {
    let place = call.place.as_deref().unwrap_or("that call");
    match flaw {
        Flaw::Stalls => format!("Before you resume, raise stallMs at {place}, which changes no key, or split the task"),
        Flaw::UnknownAgentType { name } => {
            format!("Before you resume, define {name:?} in .claude/agents/, or correct agentType at {place}")
        }
        Flaw::BadSchema => format!("Before you resume, correct the schema at {place}"),
        Flaw::PromptTooLong => format!("Before you resume, shorten the prompt at {place}"),
    }
}
