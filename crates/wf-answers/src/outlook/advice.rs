//! What to do before a resume, with commands that work when pasted.

use wf_core::engine::args_as_received;
use wf_core::trace::LaneId;
use wf_core::{Json, Launch, LaunchNumber, Outcome, Rules};
use wf_diff::explain::{Cause, Detail, Origin};
use wf_diff::json::{self, ChangeKind};
use wf_diff::{Explanation, Miss};

use super::{Action, Analysis, Remedy};
use crate::next_launch::CommandOption;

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

    fn salvage(&self, more: &[&str]) -> Vec<String> {
        self.command("salvage", None, self.options_where(|_| true).chain(more.iter().map(ToString::to_string)))
    }

    fn resume_call(&self) -> Vec<String> {
        let options = self.options_where(|name| !["--client", "--session"].contains(&name));
        self.command("args", None, options.chain(["--call".to_owned()]))
    }
}

struct Adviser<'a> {
    analysis: &'a Analysis<'a>,
    explanation: &'a Explanation,
    lead: &'a Miss,
    asker: &'a Asker,
}

pub(super) fn before(analysis: &Analysis<'_>, asker: &Asker) -> Vec<Remedy> {
    let explanation = &analysis.outlook.explanation;
    match explanation.lead() {
        Some(lead) if explanation.is_wasteful() => Adviser { analysis, explanation, lead, asker }.remedies(),
        Some(_) => vec![Remedy::by(Action::Resume, asker.resume_call())],
        None => Vec::new(),
    }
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
    fn remedies(&self) -> Vec<Remedy> {
        let lead = self.lead;
        let salvage = |action| vec![Remedy::by(action, self.asker.salvage(&[]))];
        match lead.cause {
            Cause::NoJournal => self.without_journal(),
            Cause::ClientChanged => salvage(Action::SalvageUnderNewKeys),
            Cause::FailedBefore => self.after_failure(),
            Cause::Interrupted => vec![self.salvage_past_a_live_call(Action::SalvageToFinish)],
            _ if matches!(lead.origins[..], [Origin::Race { .. }]) && lead.cause != Cause::PromptChanged => {
                salvage(Action::SalvageInAnyOrder)
            }
            _ if matches!(lead.detail, Detail::AfterRerun { .. }) => salvage(Action::SalvageAfterRerun),
            _ => self.after_change(),
        }
    }

    fn after_failure(&self) -> Vec<Remedy> {
        let mut remedies = vec![match self.explanation.followers.bystanders {
            0 => Remedy::advice(Action::ResumeToRetry),
            _ => self.salvage_past_a_live_call(Action::SalvageToRetry),
        }];
        // A journal can serve a null but not an error, and only a fan-out turns the one into the other.
        let earlier = self.analysis.counterparts.of(self.lead.call.index).map(|counterpart| counterpart.call);
        let threw = earlier.is_some_and(|it| matches!(it.outcome, Outcome::Threw(_)) && it.lane == LaneId::default());
        if !threw {
            remedies.push(Remedy::by(Action::SalvageWithoutFailures, self.asker.salvage(&["--accept-failures"])));
        }
        remedies
    }

    fn after_change(&self) -> Vec<Remedy> {
        let lead = self.lead;
        let mut remedies = Vec::new();
        remedies.extend(self.undo().or_else(|| change_to_script(lead.origins.first()?).map(Remedy::advice)));
        if self.explanation.followers.bystanders > 0 {
            remedies.push(match lead.cause {
                Cause::CallRemoved | Cause::Reordered => Remedy::by(Action::SalvageTheRest, self.asker.salvage(&[])),
                _ => self.salvage_past_a_live_call(Action::SalvageTheRest),
            });
        }
        if let [Origin::Args(change)] = &lead.origins[..]
            && lead.cause == Cause::PromptChanged
            && change.in_text().is_none_or(|text| text.lookalike.is_none())
            && self.explanation.counts.new > 0
        {
            remedies.push(Remedy::advice(Action::KeepAnswerOutOfPrompts));
        }
        remedies
    }

    fn salvage_past_a_live_call(&self, action: Action) -> Remedy {
        if self.analysis.subject.side.trace.rules.in_flight_keeps_reuse {
            Remedy::by(action, self.asker.salvage(&[]))
        } else {
            Remedy::advice(Action::UpgradeClient)
        }
    }

    fn undo(&self) -> Option<Remedy> {
        let restored = self.explanation.if_restored.as_ref()?;
        if restored.counts.cached <= self.explanation.counts.cached {
            return None;
        }
        let Some(corrected) = self.explanation.corrected_args() else {
            let or_move_call = matches!(self.lead.detail, Detail::Added { .. });
            return Some(Remedy::advice(Action::UndoEdit { or_move_call }));
        };
        let run = self.analysis.history.run;
        let launch = run.launch(self.lead.earlier_launch).ok().filter(|launch| launch.args_are_known)?;
        let sets = sets_between(launch, corrected);
        let action = match sets {
            Some(_) => Action::RestoreArgs,
            None => Action::StartFromEarlierArgs { launch: launch.number },
        };
        let mut options: Vec<String> = self.asker.options_where(|name| name == "--script").collect();
        options.extend(sets.into_iter().flatten().flat_map(|set| ["--set".to_owned(), set]));
        options.push("--call".into());
        let earlier = (launch.number != run.last_launch().number).then_some(launch.number);
        Some(Remedy::by(action, self.asker.command("args", earlier, options)))
    }

    fn without_journal(&self) -> Vec<Remedy> {
        let run = self.analysis.history.run;
        match run.location.session() {
            Some(session) if run.has_journal => vec![
                Remedy::by(Action::ResumeInOwnSession, vec!["claude".into(), "--resume".into(), session.to_string()]),
                Remedy::by(Action::SalvageIntoSession, self.asker.salvage(&[])),
            ],
            _ => vec![Remedy::advice(Action::RestoreJournal)],
        }
    }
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
