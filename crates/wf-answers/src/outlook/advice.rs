//! What to do before a resume, with commands that work when pasted.

use wf_core::engine::args_as_received;
use wf_core::history::ResumeRefusal;
use wf_core::{Json, Launch, LaunchNumber, Rules};
use wf_diff::explain::{Cause, Detail, Origin};
use wf_diff::json::{self, ChangeKind};
use wf_diff::{Explanation, Miss, Tally};

use super::offers::{Offer, OfferKind, Offers};
use super::{Action, Analysis, Remedy};
use crate::next_launch::CommandOption;
use crate::{ArgsFault, Verdict};

/// The most bytes of `--set` options that are worth printing.
const MOST_SET: usize = 400;

/// How the question was put, so that a remedy's command is about the same launch.
pub(crate) struct Asker {
    /// What names the run on a command line.
    pub run_word: String,
    /// How the next launch differs from the last.
    pub options: Vec<CommandOption>,
}

impl Asker {
    pub fn command(
        &self,
        name: &str,
        launch: Option<LaunchNumber>,
        more: impl IntoIterator<Item = String>,
    ) -> Vec<String> {
        let run = launch.map_or(self.run_word.clone(), |launch| format!("{}@{launch}", self.run_word));
        ["wfx".to_owned(), name.to_owned(), run].into_iter().chain(more).collect()
    }

    fn options_where(&self, is_wanted: fn(&str) -> bool) -> impl Iterator<Item = String> {
        self.options.iter().filter(move |option| is_wanted(option.name)).flat_map(CommandOption::words)
    }

    fn salvage(&self, more: &[String]) -> Vec<String> {
        self.command("salvage", None, self.options_where(|_| true).chain(more.iter().cloned()))
    }

    fn resume_call(&self) -> Vec<String> {
        let options = self.options_where(|name| !["--client", "--session"].contains(&name));
        self.command("args", None, options.chain(["--call".to_owned()]))
    }
}

struct Adviser<'a> {
    analysis: &'a Analysis<'a>,
    explanation: &'a Explanation,
    asker: &'a Asker,
}

/// What removes the cause comes first, then the ways to go on with it, the safest first.
pub(super) fn before(analysis: &Analysis<'_>, asker: &Asker, offers: &Offers) -> Vec<Remedy> {
    let outlook = &analysis.outlook;
    let adviser = Adviser { analysis, explanation: &outlook.explanation, asker };
    let lead = outlook.explanation.lead();
    let mut remedies: Vec<_> =
        outlook.doomed.first().map(|doomed| Remedy::advice(Action::Mend(doomed.clone()))).into_iter().collect();
    let can_go_on = remedies.is_empty() && outlook.will_throw.is_none() && outlook.verdict != Verdict::CannotTell;

    if !outlook.is_worth_a_salvage() {
        if lead.is_some() && can_go_on {
            remedies.push(Remedy::by(Action::Resume, asker.resume_call()));
        }
        return remedies;
    }
    remedies.extend(lead.and_then(|lead| adviser.remove_cause(lead)));
    let has_plain_salvage = offers.salvages.iter().any(|offer| offer.kind == OfferKind::Plain);
    let finds_results = outlook.refusal.is_none() && lead.is_some_and(|lead| lead.cause != Cause::NoJournal);
    if can_go_on && finds_results && !has_plain_salvage {
        remedies.push(adviser.resume_as_it_is());
    }
    for offer in &offers.salvages {
        remedies.push(adviser.salvage(offer));
    }
    if offers.needs_newer_client {
        remedies.push(Remedy::advice(Action::UpgradeClient));
    }
    if lead.is_some_and(|lead| adviser.leaks_an_answer(lead)) {
        remedies.push(Remedy::advice(Action::KeepAnswerOutOfPrompts));
    }
    remedies
}

/// For a launch, past or planned, whose script does not get the args that were meant.
pub(super) fn back_to_good_args(analysis: &Analysis<'_>, fault: &ArgsFault, asker: &Asker) -> Remedy {
    let (action, options): (_, Vec<_>) = match fault {
        ArgsFault::Lost { .. } => (Action::SendArgsAgain, asker.options_where(|name| name == "--script").collect()),
        ArgsFault::Unparsed { .. } | ArgsFault::Unresolved { .. } => {
            let options = asker.options_where(|name| name == "--script" || name.starts_with("--args"));
            (Action::SendArgsAsJson, options.collect())
        }
    };
    let last = analysis.history.run.last_launch().number;
    let earlier = analysis.outlook.launch.map(|launch| launch.number).filter(|number| *number != last);
    Remedy::by(action, asker.command("args", earlier, options.into_iter().chain(["--call".to_owned()])))
}

/// For origins that lie in how the script is written.
pub(super) fn change_to_script(origin: &Origin) -> Option<Action> {
    match origin {
        Origin::Race { lost_order: true } => Some(Action::KeepFirstInput),
        Origin::Race { lost_order: false } => Some(Action::EndRace),
        Origin::Budget { .. } => Some(Action::KeepBudgetOut),
        Origin::LostScript => Some(Action::UndoLostEdit),
        Origin::Args(_) | Origin::Script(_) | Origin::Result { .. } | Origin::Client { .. } => None,
    }
}

impl Adviser<'_> {
    fn remove_cause(&self, lead: &Miss) -> Option<Remedy> {
        match lead.cause {
            Cause::NoJournal => Some(self.find_journal()),
            Cause::FailedBefore | Cause::Interrupted | Cause::ClientChanged | Cause::NewWork => None,
            Cause::ResultMisfiled => None,
            _ => self.undo(lead).or_else(|| change_to_script(lead.origins.first()?).map(Remedy::advice)),
        }
    }

    fn resume_as_it_is(&self) -> Remedy {
        let action = match self.explanation.lead().map(|lead| lead.cause) {
            Some(Cause::FailedBefore | Cause::Interrupted) => Action::ResumeToRetry,
            _ => Action::ResumeWithChange,
        };
        let live_calls = live_calls(&self.explanation.counts) + self.explanation.followers.unreached;
        Remedy::by(action, self.asker.resume_call()).priced(live_calls, self.analysis.outlook.total)
    }

    fn salvage(&self, offer: &Offer) -> Remedy {
        let action = match offer.kind {
            OfferKind::Plain => self.aim_of_salvage(),
            OfferKind::AcceptingFailures => Action::SalvageWithoutFailures,
            OfferKind::IgnoringChanges => Action::SalvageIgnoringChanges,
            OfferKind::KeepingStale => Action::SalvageKeepingStale,
        };
        Remedy { price: Some(offer.price), ..Remedy::by(action, self.asker.salvage(&offer.options)) }
    }

    fn aim_of_salvage(&self) -> Action {
        let is_damaged = matches!(self.analysis.outlook.refusal, Some(ResumeRefusal::DamagedLine(_)));
        let (Some(lead), false) = (self.explanation.lead(), is_damaged) else { return Action::SalvageDamagedJournal };
        match (lead.cause, &lead.detail, &lead.origins[..]) {
            (Cause::NoJournal, ..) => Action::SalvageIntoSession,
            (Cause::ClientChanged, ..) => Action::SalvageUnderNewKeys,
            (Cause::ResultMisfiled, ..) => Action::SalvageMisfiled,
            (Cause::FailedBefore, ..) => Action::SalvageToRetry,
            (Cause::Interrupted, ..) => Action::SalvageToFinish,
            (_, Detail::AfterRerun { .. }, _) => Action::SalvageAfterRerun,
            (Cause::Reordered, _, [Origin::Race { .. }]) => Action::SalvageInAnyOrder,
            _ => Action::SalvageTheRest,
        }
    }

    /// An arg that lets the script go on has also changed a prompt that had run.
    fn leaks_an_answer(&self, lead: &Miss) -> bool {
        let [Origin::Args(change)] = &lead.origins[..] else { return false };
        let is_visible = change.in_text().is_none_or(|text| text.lookalike.is_none());
        lead.cause == Cause::PromptChanged && is_visible && self.explanation.counts.new > 0
    }

    fn undo(&self, lead: &Miss) -> Option<Remedy> {
        let restored = self.explanation.if_restored.as_ref()?;
        if restored.counts.cached <= self.explanation.counts.cached {
            return None;
        }
        let (live_calls, cost) = (live_calls(&restored.counts), self.analysis.outlook.cost_if_restored?);
        let Some(corrected) = self.explanation.corrected_args() else {
            let or_move_call = matches!(lead.detail, Detail::Added { .. });
            return Some(Remedy::advice(Action::UndoEdit { or_move_call }).priced(live_calls, cost));
        };
        let run = self.analysis.history.run;
        let launch = run.launch(lead.earlier_launch).ok().filter(|launch| launch.args_are_known)?;
        let sets = sets_between(launch, corrected);
        let action = match sets {
            Some(_) => Action::RestoreArgs,
            None => Action::StartFromEarlierArgs { launch: launch.number },
        };
        let mut options: Vec<String> = self.asker.options_where(|name| name == "--script").collect();
        options.extend(sets.into_iter().flatten().flat_map(|set| ["--set".to_owned(), set]));
        options.push("--call".into());
        let earlier = (launch.number != run.last_launch().number).then_some(launch.number);
        Some(Remedy::by(action, self.asker.command("args", earlier, options)).priced(live_calls, cost))
    }

    fn find_journal(&self) -> Remedy {
        let run = self.analysis.history.run;
        match run.location.session() {
            Some(session) if run.has_journal => {
                Remedy::by(Action::ResumeInOwnSession, vec!["claude".into(), "--resume".into(), session.to_string()])
            }
            _ => Remedy::advice(Action::RestoreJournal),
        }
    }
}

fn live_calls(counts: &Tally) -> usize {
    counts.paid_again + counts.retried + counts.new
}

/// Each `PATH=JSON` that turns the launch's args into `wanted`. `None` if `--set` cannot do that in a short command.
fn sets_between(launch: &Launch, wanted: Option<&Json>) -> Option<Vec<String>> {
    let sent = args_as_received(&Rules::newest(), launch.args.as_ref());
    let mut sets = Vec::new();
    for change in json::changes(sent.as_ref(), wanted) {
        match (change.kind, &change.now) {
            (ChangeKind::KeyOrder, _) => {}
            (ChangeKind::Added | ChangeKind::Changed, Some(now)) if !change.path.0.is_empty() => {
                sets.push(format!("{}={now}", change.path));
            }
            _ => return None,
        }
    }
    (sets.iter().map(String::len).sum::<usize>() <= MOST_SET).then_some(sets)
}
