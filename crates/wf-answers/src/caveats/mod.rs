//! What limits an answer: files that are missing or damaged, keys that wfx could not reproduce, an untested client.
//!
//! | File | Job |
//! |---|---|
//! | `caveat` | Each kind, and its sentence |
//! | `evidence` | Those about where a run's files are, and what they cannot show |
//! | `journal` | Those about rows that puzzle people who read a journal |

mod caveat;
mod evidence;
mod journal;

use std::collections::BTreeSet;
use std::sync::Arc;

use serde::Serialize;
use wf_core::history::{Replay, Resume};
use wf_core::models::Models;
use wf_core::trace::Ending;
use wf_core::{ClientVersion, History, Launch, Run, Trace};
use wf_cost::{Cost, Prices};
use wf_diff::explain::CallRef;

pub use caveat::{Caveat, Unverified};
pub use evidence::EvidenceCaveat;

use crate::Wfx;

/// What limits an answer. Each serializes as a sentence.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Caveats {
    /// Why the answer is only wfx's best guess.
    pub unverified: Option<Unverified>,
    /// What else limits it, each once.
    pub notes: Vec<Caveat>,
}

impl Caveats {
    /// Adds a note, unless it is there already.
    pub fn note(&mut self, caveat: Caveat) {
        if !self.notes.contains(&caveat) {
            self.notes.push(caveat);
        }
    }

    /// Puts what is missing or damaged in the run's files first. Damage in a transcript shows only once it has been
    /// read, so this comes last, when the answer is complete.
    pub fn close(mut self, run: &Run) -> Self {
        let later = std::mem::replace(&mut self.notes, run.gaps().into_iter().map(Caveat::Gap).collect());
        later.into_iter().for_each(|caveat| self.note(caveat));
        self
    }

    pub(crate) fn merge(&mut self, other: Self) {
        self.unverified = self.unverified.take().or(other.unverified);
        other.notes.into_iter().for_each(|caveat| self.note(caveat));
    }

    /// For an answer that rests on what a past launch did.
    pub(crate) fn of_launch(launch: &Launch, replay: &Replay) -> Self {
        let mut caveats = Self::of_keys(launch, replay);
        if !launch.rows_are_known {
            caveats.unverified = Some(Unverified::LaunchBounds(launch.number));
        }
        caveats
    }

    /// For one that rests only on its keys.
    pub(crate) fn of_keys(launch: &Launch, replay: &Replay) -> Self {
        let mut caveats = Self::default();
        if let Some(mismatch) = &replay.mismatch
            && !replay.keys_are_proven()
        {
            caveats.unverified = Some(Unverified::Keys { launch: launch.number, mismatch: Some(mismatch.clone()) });
        }
        caveats.note_launch(launch, replay);
        caveats
    }

    /// For a prediction, which is only as good as the replay of the last launch.
    pub(crate) fn of_plan(wfx: &Wfx, history: &History<'_>, resume: &Resume, plan: &Trace) -> Self {
        let last = history.run.last_launch();
        // A resume is served from the whole journal, wherever its launches begin and end.
        let mut caveats = Self::of_keys(last, history.last());
        if caveats.unverified.is_some() {
            caveats.notes.extend(resume.inputs.args.as_ref().and_then(EvidenceCaveat::escaped).map(Caveat::Evidence));
        } else if let Some((other, cached_in_other)) = history.release_that_differs(resume, plan) {
            let guess = resume.inputs.client;
            caveats.unverified = Some(Unverified::ReleaseDecides { guess, other, cached_in_other });
        } else if plan.calls.iter().any(|call| call.options.model().is_some())
            && Models::for_resume(history, resume.inputs.client).is_forced()
        {
            caveats.unverified = Some(Unverified::ModelIsForced);
        }
        if resume.finds_journal && wfx.store.resuming_session(&history.run.location).is_none() {
            caveats.notes.extend(EvidenceCaveat::journal_left_behind(history.run).map(Caveat::Evidence));
        }
        caveats.note_client(resume.inputs.client);
        if resume.script_is_recorded_copy {
            caveats.note(Caveat::ScriptFileGone { path: last.script_path.clone() });
        }
        if history.run.running_in().is_some() {
            caveats.note(Caveat::Evidence(EvidenceCaveat::ResumeAfterStop));
        }
        if let Some(call) = history.left_to_chance(resume, plan) {
            caveats.note(Caveat::LeftToChance(CallRef::of(plan, &plan[call])));
        }
        caveats.note_projection(plan);
        caveats
    }

    /// A call is new only if no earlier launch made it. That is in doubt if results go unused and the calls that gave
    /// them are not known.
    pub(crate) fn doubt_new_work(
        &mut self,
        history: &History<'_>,
        earlier: &[Launch],
        explanation: &wf_diff::Explanation,
        results_at_hand: usize,
    ) {
        let counts = &explanation.counts;
        let has_unused_results = results_at_hand > counts.cached + counts.paid_again;
        if self.unverified.is_some() || counts.new + counts.retried == 0 || !has_unused_results {
            return;
        }
        let run = history.run;
        let lacks_prompts = |launch: &&Launch| {
            let attempts = run.attempts(launch);
            let mut finished = attempts.iter().filter(|attempt| attempt.result().is_some());
            finished.any(|attempt| attempt.agent.is_none_or(|agent| run.opening(agent).is_none()))
        };
        for launch in earlier.iter().rev().filter(|launch| !launch.rows_are_known || lacks_prompts(launch)) {
            self.unverified = Self::of_launch(launch, history.launch(launch.number)).unverified;
            if self.unverified.is_some() {
                return;
            }
        }
    }

    pub(crate) fn note_projection(&mut self, plan: &Trace) {
        if let Some(site) = plan.read_budget {
            self.note(Caveat::ReadsBudget { place: plan.place_of(site) });
        }
        // A script that goes astray on stand-ins is never the user's bug.
        match &plan.ending {
            _ if !plan.had_stand_ins => {}
            Ending::Threw { site, .. } => {
                self.note(Caveat::ProjectionThrows { place: site.map(|site| plan.place_of(site)) });
            }
            Ending::Aborted(abort) => self.note(Caveat::ProjectionGivenUp(abort.clone())),
            Ending::Stalled => self.note(Caveat::ProjectionHangs),
            Ending::Returned(_) | Ending::Refused(_) | Ending::Unknown => {}
        }
    }

    /// Notes a client that is untested, or that no file names.
    pub fn note_launch(&mut self, launch: &Launch, replay: &Replay) {
        self.note_client(replay.client);
        if launch.client.is_none() {
            self.note(Caveat::ClientUnknown { launch: launch.number, fits: replay.client });
        }
    }

    pub(crate) fn note_client(&mut self, client: ClientVersion) {
        if let Some(tested) = client.stand_in() {
            self.note(Caveat::ClientUntested { client, tested });
        }
    }

    /// Notes what a figure of this cost leaves out.
    pub fn note_cost(&mut self, cost: &Cost, unpriced_models: &BTreeSet<Arc<str>>) {
        if cost.is_lower_bound {
            self.note(Caveat::LowerBound);
        }
        for model in unpriced_models {
            self.note(Caveat::Unpriced { model: model.clone() });
        }
    }

    /// Notes what the dollars mean.
    pub fn note_prices(&mut self, prices: &Prices) {
        self.note_price_remarks(prices);
        self.note(Caveat::ListPrices { as_of: prices.as_of.clone() });
    }
}
