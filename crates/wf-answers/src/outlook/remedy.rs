//! What can be done about a miss.

use serde::Serialize;
use wf_core::LaunchNumber;
use wf_cost::Cost;

use super::Doomed;

/// One thing to do.
#[derive(Clone, Debug, Serialize)]
pub struct Remedy {
    /// What it is.
    #[serde(flatten)]
    pub action: Action,
    /// The command that does it, as its words.
    pub command: Option<Vec<String>>,
    /// What the resume costs once it is done. `None` for advice that wfx cannot plan, such as an edit to make.
    pub price: Option<RemedyPrice>,
}

/// What a resume costs after a remedy.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct RemedyPrice {
    /// How many calls it runs, if they answer as they did before.
    pub live_calls: usize,
    /// What those cost.
    pub expected: Cost,
    /// The same if every result that hangs on a live call or on timing is missed.
    pub at_worst: Cost,
}

/// What a remedy does. Those that undo a change concern the origins of the explanation's leading miss.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(tag = "action", rename_all = "kebab-case")]
pub enum Action {
    /// Resume as planned, since that wastes nothing.
    Resume,
    /// Resume as planned, which retries what left no result. No salvage is cheaper and as safe.
    ResumeToRetry,
    /// Resume as planned, since the change is meant. No salvage is cheaper and as safe.
    ResumeWithChange,
    /// Take away the cause of a failure that would come again.
    Mend(Doomed),
    /// Resume from the session that has the journal.
    ResumeInOwnSession,
    /// Put the journal back, or start anew.
    RestoreJournal,
    /// Undo an edit of the script.
    UndoEdit {
        /// Moving a new call after the finished ones would do as well.
        or_move_call: bool,
    },
    /// Send the args as they were, but for the changes that cost nothing.
    RestoreArgs,
    /// Start from an earlier launch's args, since the other changes are too many to put in a command.
    StartFromEarlierArgs {
        /// That launch.
        launch: LaunchNumber,
    },
    /// Undo an edit that no file holds.
    UndoLostEdit,
    /// Salvage into the session that will resume.
    SalvageIntoSession,
    /// Salvage, to file the results under a new release's keys.
    SalvageUnderNewKeys,
    /// Salvage, to file a result under its own call's key.
    SalvageMisfiled,
    /// Salvage, to retry only what failed and what waits for it.
    SalvageToRetry,
    /// Salvage, to go on without the failed calls.
    SalvageWithoutFailures,
    /// Salvage, to run only what did not finish.
    SalvageToFinish,
    /// Salvage, to keep results whatever their order.
    SalvageInAnyOrder,
    /// Salvage, to keep what does not rest on an attempt that was replaced.
    SalvageAfterRerun,
    /// Salvage, to keep what a change does not reach.
    SalvageTheRest,
    /// Salvage, since the client refuses the journal as it is.
    SalvageDamagedJournal,
    /// Salvage, saying that the project's changes do not matter.
    SalvageIgnoringChanges,
    /// Salvage, keeping results although what comes before them runs again.
    SalvageKeepingStale,
    /// Upgrade the client, since this one serves nothing after a live call.
    UpgradeClient,
    /// Resume with the first launch's script and args, which keeps the order of results.
    KeepFirstInput,
    /// Keep state that stages share out of prompts.
    EndRace,
    /// Keep the budget out of prompts and decisions.
    KeepBudgetOut,
    /// Keep an arg that answers a question out of the prompts before the question.
    KeepAnswerOutOfPrompts,
    /// Put a new call after the finished ones.
    AddCallsLast,
    /// Send args as JSON, not as a string of it.
    SendArgsAsJson,
    /// Send the args again, since a resume does not inherit them.
    SendArgsAgain,
    /// Change args with `wfx args --set`, which keeps every other byte.
    CarryArgsOver,
    /// Undo the change, since the old results are still in the journal.
    UndoToFindResults,
    /// Plan a resume before paying for it.
    PlanFirst,
}

impl Remedy {
    pub(super) fn advice(action: Action) -> Self {
        Self { action, command: None, price: None }
    }

    pub(super) fn by(action: Action, command: Vec<String>) -> Self {
        Self { action, command: Some(command), price: None }
    }

    pub(super) fn priced(self, live_calls: usize, cost: Cost) -> Self {
        Self { price: Some(RemedyPrice { live_calls, expected: cost, at_worst: cost }), ..self }
    }
}
