//! What to do next time, after a launch that paid again.

use wf_core::Rules;
use wf_diff::explain::{Cause, Detail, Origin};
use wf_diff::json::{ChangeKind, ValueChange};
use wf_diff::{Explanation, Miss};

use super::advice::change_to_script;
use super::{Action, Asker, Remedy};

pub(super) fn after(explanation: &Explanation, rules: &Rules, asker: &Asker) -> Vec<Remedy> {
    match explanation.lead() {
        Some(lead) if explanation.is_wasteful() => {
            let plan = Remedy::by(Action::PlanFirst, asker.command("plan", None, []));
            vec![lesson(explanation, lead, rules, asker), plan]
        }
        _ => Vec::new(),
    }
}

fn lesson(explanation: &Explanation, lead: &Miss, rules: &Rules, asker: &Asker) -> Remedy {
    let has_bystanders = explanation.followers.bystanders > 0;
    let action = match (lead.cause, lead.origins.first()) {
        (Cause::NoJournal, _) => Action::SalvageIntoSession,
        (Cause::ClientChanged, _) => Action::SalvageUnderNewKeys,
        (Cause::FailedBefore, _) if !has_bystanders => Action::SalvageWithoutFailures,
        (Cause::FailedBefore, _) => Action::SalvageToRetry,
        (Cause::ResultMisfiled, _) => Action::SalvageMisfiled,
        (Cause::Interrupted, _) => Action::SalvageToFinish,
        _ if matches!(lead.detail, Detail::AfterRerun { .. }) => Action::SalvageAfterRerun,
        (Cause::Reordered, Some(Origin::Race { .. })) => Action::SalvageInAnyOrder,
        (_, Some(origin @ (Origin::Race { .. } | Origin::Budget { .. }))) => {
            change_to_script(origin).expect("both have one")
        }
        (_, Some(Origin::Args(change))) => return about_args(lead, change, asker),
        _ if has_bystanders => Action::SalvageTheRest,
        (Cause::CallAdded, _) => Action::AddCallsLast,
        _ => Action::UndoToFindResults,
    };
    let is_past_a_live_call = matches!(action, Action::SalvageToRetry | Action::SalvageToFinish)
        || (action == Action::SalvageTheRest && !matches!(lead.cause, Cause::CallRemoved | Cause::Reordered));
    Remedy::advice(if is_past_a_live_call && !rules.in_flight_keeps_reuse { Action::UpgradeClient } else { action })
}

fn about_args(lead: &Miss, change: &ValueChange, asker: &Asker) -> Remedy {
    let (action, options) = match change.kind {
        ChangeKind::BecameString => (Action::SendArgsAsJson, &["--call"][..]),
        ChangeKind::Removed if change.path.0.is_empty() => (Action::SendArgsAgain, &["--call"][..]),
        _ => (Action::CarryArgsOver, &[][..]),
    };
    Remedy::by(action, asker.command("args", lead.earlier_launch, options.iter().map(ToString::to_string)))
}
