//! What to do about each cause, with commands that work when pasted.

use wf_core::trace::LaneId;
use wf_core::{Outcome, Rules, Run};
use wf_diff::explain::{Cause, Detail, Origin};
use wf_diff::json::{self, ChangeKind};
use wf_diff::{Counterparts, Explanation, Miss};

use super::origins;
use crate::render::{Page, shell};

/// The most bytes of `--set` options that are worth printing.
const MOST_SET: usize = 400;

pub struct Advice<'a> {
    pub run: &'a Run,
    /// What names the run on a command line.
    pub run_word: String,
    /// The user's options for the next launch, each as its words.
    pub changes: Vec<Vec<String>>,
    pub explanation: &'a Explanation,
    pub counterparts: &'a Counterparts<'a>,
    pub rules: Rules,
}

/// A sentence, and perhaps the command that it leads up to.
type Step = (String, Option<String>);

impl Advice<'_> {
    /// For a launch that has not happened yet.
    pub fn write_ahead(&self, page: &mut Page) {
        let steps = match self.explanation.lead() {
            Some(lead) if self.explanation.is_wasteful() => self.ahead(lead),
            Some(_) => vec![("To get the call that resumes it:".into(), Some(self.args_command()))],
            None => Vec::new(),
        };
        write(page, steps);
    }

    /// For after the caller's own advice on undoing a change.
    pub fn write_second_choice(&self, page: &mut Page) {
        write(page, self.explanation.lead().and_then(|lead| self.keep_the_rest(lead, "Or keep")).into_iter().collect());
    }

    /// For a launch that was paid for already.
    pub fn write_afterwards(&self, page: &mut Page) {
        let Some(lead) = self.explanation.lead().filter(|_| self.explanation.is_wasteful()) else { return };
        let salvage = |what: &str| format!("Next time, run `wfx salvage` first: it {what}.");
        let lesson = match (lead.cause, lead.origins.first()) {
            (Cause::NoJournal, _) => {
                "Resume from the session that ran it, or move its results here with `wfx salvage RUN --session ID`."
                    .into()
            }
            (Cause::ClientChanged, _) => salvage("files the results under the new release's keys"),
            (Cause::FailedBefore, _) if self.explanation.followers.bystanders == 0 => {
                "To go on without a failed call and keep what came after it, use `wfx salvage --accept-failures`."
                    .into()
            }
            (Cause::FailedBefore | Cause::Interrupted, _) => {
                salvage("keeps every result but those of such calls and of what waits for them")
            }
            _ if matches!(lead.detail, Detail::AfterRerun { .. }) => {
                salvage("keeps every result that does not rest on that earlier attempt")
            }
            (_, Some(Origin::Race { .. })) if lead.cause == Cause::Reordered => {
                salvage("finds results whatever their order")
            }
            (_, Some(Origin::Race { .. } | Origin::Budget { .. })) => Self::cure(lead).unwrap_or_default(),
            (_, Some(Origin::Args(change))) => self.args_lesson(lead, change),
            _ if self.explanation.followers.bystanders > 0 => {
                salvage("keeps the results that the change does not reach")
            }
            (Cause::CallAdded, _) => {
                "Next time, put a new call after the finished ones, which then stay cached.".into()
            }
            _ => "The old results stay in the journal, and undoing the change finds them again.".into(),
        };
        let plan = shell::command(["wfx", "plan", &self.run_word]);
        write(page, vec![(lesson, None), ("To see what a resume will miss before paying for it:".into(), Some(plan))]);
    }

    fn args_lesson(&self, lead: &Miss, change: &json::ValueChange) -> String {
        let launch = lead.earlier_launch.map(|launch| format!("@{launch}")).unwrap_or_default();
        let args = shell::command(["wfx", "args", &format!("{}{launch}", self.run_word)]);
        match change.kind {
            ChangeKind::BecameString => {
                format!("Send args as JSON, not as a string of it. `{args} --call` gives the call.")
            }
            ChangeKind::Removed if change.path.0.is_empty() => {
                format!("A resume does not inherit args, so send them again. `{args} --call` gives the call.")
            }
            _ => format!(
                "Unless that was meant, carry args over with `{args} --set PATH=JSON`, which keeps every other byte."
            ),
        }
    }

    fn ahead(&self, lead: &Miss) -> Vec<Step> {
        let salvage = |why: &str, more: &[&str]| (why.to_owned(), Some(self.salvage_command(more)));
        let has_bystanders = self.explanation.followers.bystanders > 0;
        match lead.cause {
            Cause::NoJournal => self.without_journal(),
            Cause::ClientChanged => vec![salvage("To keep the results under the new keys:", &[])],
            Cause::FailedBefore => {
                let retry = match has_bystanders {
                    true => self.salvage_past_a_live_call("To retry only what failed, and what waits for it:"),
                    false => ("To retry it, and what came after it, resume as it is.".into(), None),
                };
                // A journal can serve a null but not an error, and only a fan-out turns the one into the other.
                let earlier = self.counterparts.of(lead.call.index).map(|it| it.call);
                let threw =
                    earlier.is_some_and(|it| matches!(it.outcome, Outcome::Threw(_)) && it.lane == LaneId::default());
                let accept = || {
                    salvage("Or go on without it, and keep every result that is still good:", &["--accept-failures"])
                };
                [retry].into_iter().chain((!threw).then(accept)).collect()
            }
            Cause::Interrupted => {
                vec![self.salvage_past_a_live_call(
                    "To run only what did not finish, and keep every result that is still good:",
                )]
            }
            _ if matches!(lead.origins[..], [Origin::Race { .. }]) && lead.cause != Cause::PromptChanged => {
                vec![salvage("To keep the results, whatever their order:", &[])]
            }
            _ if matches!(lead.detail, Detail::AfterRerun { .. }) => {
                vec![salvage("To keep every result that does not rest on that earlier attempt:", &[])]
            }
            _ => {
                let undo = self.undo(lead).or_else(|| Some((Self::cure(lead)?, None)));
                let keep = self.keep_the_rest(lead, if undo.is_some() { "Or keep" } else { "To keep" });
                let leaks = lead.cause == Cause::PromptChanged
                    && matches!(&lead.origins[..], [Origin::Args(change)] if change.in_text().is_none_or(|text| text.lookalike.is_none()))
                    && self.explanation.counts.new > 0;
                let lesson = leaks.then(|| {
                    (
                        "An arg that answers a question is free only if no prompt before the question holds it.".into(),
                        None,
                    )
                });
                undo.into_iter().chain(keep).chain(lesson).collect()
            }
        }
    }

    fn keep_the_rest(&self, lead: &Miss, keep: &str) -> Option<Step> {
        let why = format!("{keep} the results that the change does not reach:");
        (self.explanation.followers.bystanders > 0).then(|| match lead.cause {
            Cause::CallRemoved | Cause::Reordered => (why, Some(self.salvage_command(&[]))),
            _ => self.salvage_past_a_live_call(&why),
        })
    }

    fn salvage_past_a_live_call(&self, why: &str) -> Step {
        let upgrade = "This Claude Code release serves nothing after a live call. On a newer one, \
            `wfx salvage --client VERSION` keeps the later results that are still good.";
        match self.rules.in_flight_keeps_reuse {
            true => (why.into(), Some(self.salvage_command(&[]))),
            false => (upgrade.into(), None),
        }
    }

    /// For causes that lie in how the script is written.
    fn cure(lead: &Miss) -> Option<String> {
        let cure = match lead.origins.first()? {
            Origin::Race { lost_order: true } => {
                "Resume with exactly the first launch's script and args, or keep shared state out of prompts."
            }
            Origin::Race { .. } => {
                "To end the race, build prompts from what a stage is given, not from state that stages share."
            }
            Origin::Budget { .. } => {
                "Keep budget.spent() and budget.remaining() out of prompts and of what decides on a call."
            }
            Origin::LostScript => "If the edit was not meant, undo it: the old results are still in the journal.",
            _ => return None,
        };
        Some(cure.into())
    }

    fn undo(&self, lead: &Miss) -> Option<Step> {
        self.explanation
            .if_restored
            .as_ref()
            .filter(|restored| restored.counts.cached > self.explanation.counts.cached)?;
        let names = origins::names(&lead.origins);
        let Some(corrected) = self.explanation.corrected_args() else {
            let or_move = if matches!(lead.detail, Detail::Added { .. }) {
                ", or move the new call after the finished ones"
            } else {
                ""
            };
            return Some((format!("If the change is not meant, undo it at {names}{or_move}."), None));
        };
        let launch = self.run.launch(lead.earlier_launch).ok().filter(|launch| launch.args_are_known)?;
        let sent = wf_core::engine::args_as_received(&Rules::newest(), launch.args.as_ref());
        let others = json::changes(sent.as_ref(), corrected);
        let set = |change: &json::ValueChange| match (change.kind, &change.now) {
            (ChangeKind::Added | ChangeKind::Changed, Some(now)) if !change.path.0.is_empty() => {
                Some(format!("{}={now}", change.path))
            }
            _ => None,
        };
        let sets = others.iter().filter(|it| it.kind != ChangeKind::KeyOrder).map(set).collect::<Option<Vec<_>>>();
        let sets = sets.filter(|sets| sets.iter().map(String::len).sum::<usize>() <= MOST_SET);
        let why = match sets {
            Some(_) => format!("If the change is not meant, this gives the call with {names} as before:"),
            None => format!(
                "If the change is not meant, start from the args of launch {}, and add --set for the rest:",
                launch.number
            ),
        };
        let is_last = launch.number == self.run.last_launch().number;
        let run = if is_last { self.run_word.clone() } else { format!("{}@{}", self.run_word, launch.number) };
        let sets = sets.iter().flatten().flat_map(|set| ["--set", set]);
        let words = ["wfx", "args", &run].into_iter().chain(self.options(|name| name == "--script")).chain(sets);
        Some((why, Some(shell::command(words.chain(["--call"])))))
    }

    fn without_journal(&self) -> Vec<Step> {
        let Some(session) = self.run.location.session().filter(|_| self.run.has_journal) else {
            return vec![(
                "Put the run's journal.jsonl back, or launch without resumeFromRunId to start anew.".into(),
                None,
            )];
        };
        vec![
            (
                "Resume from the session that has the journal:".into(),
                Some(shell::command(["claude", "--resume", session.as_str()])),
            ),
            ("Or bring its results into this session:".into(), Some(self.salvage_command(&[]))),
        ]
    }

    fn options(&self, is_wanted: fn(&str) -> bool) -> impl Iterator<Item = &str> {
        self.changes.iter().filter(move |option| is_wanted(&option[0])).flatten().map(String::as_str)
    }

    fn salvage_command(&self, more: &[&str]) -> String {
        shell::command(
            ["wfx", "salvage", &self.run_word].into_iter().chain(self.options(|_| true)).chain(more.iter().copied()),
        )
    }

    fn args_command(&self) -> String {
        let options = self.options(|name| !["--client", "--session"].contains(&name));
        shell::command(["wfx", "args", &self.run_word].into_iter().chain(options).chain(["--call"]))
    }
}

fn write(page: &mut Page, steps: Vec<Step>) {
    if !steps.is_empty() {
        page.gap();
    }
    for (sentence, command) in steps {
        page.line(sentence);
        command.iter().for_each(|command| page.command(command));
    }
}
