//! A salvage as text: the saving, what becomes of each call, and the call that resumes it.

use wf_core::trace::{Basis, Ending};
use wf_core::{Call, Run};
use wf_cost::Cost;
use wf_reuse::salvage::{Fate, Salvage};

use super::caveats::Caveats;
use super::workflow_call::WorkflowCall;
use super::{Page, Tone, calls, money, words};

pub struct Report<'a> {
    pub run: &'a Run,
    pub salvage: &'a Salvage,
    pub saved: Cost,
    /// `None` for a dry run.
    pub call: Option<&'a WorkflowCall>,
    pub fold: bool,
    pub accepts_failures: bool,
}

impl Report<'_> {
    pub fn write(&self, page: &mut Page, caveats: &Caveats) {
        let Salvage { plan, plain, fates, .. } = self.salvage;
        caveats.write_warning(page);
        let (live, before) = (plan.live_calls().count(), plain.live_calls().count());
        let verb = if self.call.is_some() { "runs" } else { "would run" };
        let comparison = if live == before { ", as it does now".into() } else { format!(" instead of {before}") };
        let (title, live) = (words::run_title(self.run), words::count(live, "call"));
        page.toned(Tone::Strong, format!("Salvaged, {title} {verb} {live} live{comparison}."));
        match self.salvage.recovered().count() {
            0 => {}
            count => page.line(format!("That saves {}: {}.", words::count(count, "result"), money::both(&self.saved))),
        }
        calls::table(page, plan, self.fold, |call| state(&fates[call.index.offset()]));
        page.gap();
        self.hints().iter().for_each(|hint| page.line(hint));
        caveats.write_notes(page);
        page.gap();
        match self.call {
            Some(call) => {
                page.line("Resume it with:");
                page.command(&call.to_string());
            }
            None => page.line("Dry run: nothing was written."),
        }
    }

    fn calls_where(&self, test: impl Fn(&Call, &Fate) -> bool) -> Vec<&Call> {
        let calls = self.salvage.plan.calls.iter().zip(&self.salvage.fates);
        calls.filter(|(call, fate)| test(call, fate)).map(|(call, _)| call).collect()
    }

    fn hints(&self) -> Vec<String> {
        let any = |test: fn(&Fate) -> bool| self.salvage.fates.iter().any(test);
        let go_on = match self.accepts_failures {
            true => {
                "Only a null that the run went on with can be accepted. To supply a result, add --result LABEL=JSON."
            }
            false => "To go on without the failed calls, add --accept-failures.",
        };
        let failure = (any(|fate| *fate == Fate::Failed) && any(|fate| fate.is_stale() || *fate == Fate::BehindGap))
            .then_some(go_on);
        let stale = (any(Fate::is_stale) && self.salvage.not_kept.is_empty())
            .then_some("To reuse a stale result anyway, add --keep LABEL.");
        failure.into_iter().chain(stale).map(String::from).collect()
    }

    /// What was asked for or was good, and is still not served.
    pub fn notes(&self) -> Vec<String> {
        let Salvage { plan, inputs, is_ordered, not_kept, .. } = self.salvage;
        let mut notes = Vec::new();
        let mut note = |calls: Vec<&Call>, text: &str| {
            let others = if calls.len() > 1 { format!(" and {} more", calls.len() - 1) } else { String::new() };
            notes.extend(calls.first().map(|first| format!("{}{others} {text}", words::call_title(first))));
        };
        let gap = format!(
            "could not be recovered: Claude Code {} serves nothing after a live call. Upgrade it, then salvage with --client VERSION",
            inputs.client
        );
        note(self.calls_where(|_, fate| *fate == Fate::BehindGap), &gap);
        note(
            self.calls_where(|_, fate| *fate == Fate::KeyUnknown),
            "cannot be served: no key can be known in advance for a prompt that quotes a live result, or for a call after one",
        );
        note(
            not_kept.iter().map(|call| &plan[*call]).collect(),
            "could not be kept: no earlier result is known to be its own",
        );
        note(
            self.calls_where(|call, fate| fate.is_served() && call.basis == Basis::Projected),
            "is served only if the live calls before it lead the script there",
        );
        if *is_ordered {
            notes.push(
                "the calls race, so resume with exactly this script and these args: any change loses their order"
                    .into(),
            );
        }
        if let (Ending::Threw { error, .. }, false) = (&plan.ending, plan.had_stand_ins) {
            notes.push(format!("with these results the script throws {}", words::shortened(error, 200)));
        }
        notes
    }
}

fn state(fate: &Fate) -> String {
    let quoted = |label: &str| format!("\"{}\"", words::shortened(label, 40));
    match fate {
        Fate::Reused => "reused".into(),
        Fate::Kept => "reused: kept, though stale".into(),
        Fate::Supplied => "supplied".into(),
        Fate::FailureAccepted => "reused: its failure".into(),
        Fate::New => "live: new".into(),
        Fate::Changed => "live: changed".into(),
        Fate::Failed => "live: failed before".into(),
        Fate::Interrupted => "live: interrupted".into(),
        Fate::Discarded => "live: thrown out".into(),
        Fate::FollowsLive(label) => format!("live: stale after {}", quoted(label)),
        Fate::WaitsChanged(label) => format!("live: stale, {} ran again, came, went or moved", quoted(label)),
        Fate::Overwritten => "live: stale, a later attempt may have changed files".into(),
        Fate::Unproven => "live: the files do not prove that it is good".into(),
        Fate::KeyUnknown => "live: its key depends on a live call".into(),
        Fate::BehindGap => "live: good, but this client cannot skip to it".into(),
    }
}
