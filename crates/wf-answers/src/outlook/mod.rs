//! A launch, past or planned, explained and priced. `plan`, `why-miss`, `cost`, the report and the hook all use this.
//!
//! | File | Job |
//! |---|---|
//! | `remedy` | What can be done, as values |
//! | `advice` | Choosing the remedies for a launch that has not happened yet |
//! | `offers` | Planning and pricing the salvages among them |
//! | `doomed` | Calls that would only fail again |
//! | `lessons` | Choosing the remedies for one that was paid for already |

mod advice;
mod doomed;
mod lessons;
mod offers;
mod remedy;

use serde::{Serialize, Serializer};
use wf_core::files::record::Status;
use wf_core::history::{Changes, Mismatch, Resume, ResumeRefusal};
use wf_core::{ClientVersion, History, Launch, LaunchNumber, Trace};
use wf_cost::{Cost, Figures, Ledger};
use wf_diff::explain::{Detail, Origin, Subject};
use wf_diff::{Counterparts, Explanation};
use wf_reuse::salvage::Wishes;

pub(crate) use advice::Asker;
pub use doomed::{Doomed, Flaw};
pub(crate) use offers::Offers;
pub use remedy::{Action, Remedy, RemedyPrice};

use crate::cost::Terms;
use crate::{Caveats, Forecast, NextLaunch, Result, RunTitle, SpendingLimits, Throw, Verdict, Wfx};

/// A launch, past or planned: why it misses, what that costs, and what to do.
#[derive(Clone, Debug, Serialize)]
pub struct Outlook {
    /// The run.
    #[serde(flatten)]
    pub run: RunTitle,
    /// `None` for a launch that has not happened yet.
    pub launch: Option<PastLaunch>,
    /// The release whose rules were used.
    pub client: ClientVersion,
    /// A finding if finished work runs again or, where limits are set, if they are passed.
    pub verdict: Verdict,
    /// Why the client will not start this resume.
    #[serde(rename = "refused", serialize_with = "as_presence")]
    pub refusal: Option<ResumeRefusal>,
    /// What the script will throw before any live call ends.
    #[serde(serialize_with = "as_presence")]
    pub will_throw: Option<Throw>,
    /// What is wrong with the args that the script gets. It makes a finding.
    pub args_fault: Option<crate::ArgsFault>,
    /// The live calls that will fail as they did before. Unless a limit is set, any makes a finding.
    pub doomed: Vec<Doomed>,
    /// How many results the journal holds for the launch.
    #[serde(skip)]
    pub results_at_hand: usize,
    /// The whole of the price.
    pub cost: Price,
    /// What the launch costs in all.
    #[serde(skip)]
    pub total: Cost,
    /// The part of that which is paid again.
    #[serde(skip)]
    pub paid_again: Cost,
    /// The cost of the launch in [`Explanation::if_restored`].
    pub cost_if_restored: Option<Cost>,
    /// The misses and the counts.
    #[serde(flatten)]
    pub explanation: Explanation,
    /// What to do, the best first.
    pub remedies: Vec<Remedy>,
    /// What limits the answer.
    #[serde(flatten)]
    pub caveats: Caveats,
}

/// A launch that has happened. It serializes as its number.
#[derive(Clone, Copy, Debug, Serialize)]
#[serde(into = "LaunchNumber")]
pub struct PastLaunch {
    /// From 1.
    pub number: LaunchNumber,
    /// How it ended.
    pub status: Status,
    /// Whether it named a run to resume.
    pub is_resume: bool,
}

/// What a launch costs.
#[derive(Clone, Debug, Serialize)]
#[serde(untagged)]
pub enum Price {
    /// For a launch that has not happened yet.
    Ahead(Box<Forecast>),
    /// For one that has.
    Afterwards(Box<Figures>),
}

/// An outlook, with the working that a further question about the same launch needs.
pub(crate) struct Analysis<'h> {
    pub history: &'h History<'h>,
    pub subject: Subject<'h>,
    pub counterparts: Counterparts<'h>,
    pub outlook: Outlook,
}

impl Wfx {
    /// The outlook of a past launch, without remedies.
    pub fn outlook_of(&self, history: &History<'_>, launch: &Launch) -> Outlook {
        self.analyse_launch(history, launch).into_outlook()
    }

    pub(crate) fn analyse_plan<'h>(
        &self,
        history: &'h History<'h>,
        resume: &'h Resume,
        plan: &'h Trace,
        limits: SpendingLimits,
    ) -> Analysis<'h> {
        self.analyse_plan_on(history, resume, plan, &Terms::new(limits, &[]))
    }

    pub(crate) fn analyse_plan_on<'h>(
        &self,
        history: &'h History<'h>,
        resume: &'h Resume,
        plan: &'h Trace,
        terms: &Terms,
    ) -> Analysis<'h> {
        let subject = Subject::plan(history, resume, plan);
        let counterparts = subject.counterparts();
        let explanation = subject.explain(&counterparts);
        let forecast = Forecast::of_resume(self, history, resume, plan, &counterparts, &explanation, terms);

        let mut caveats = Caveats::of_plan(self, history, resume, plan);
        caveats.note_journal(history.run, &explanation, plan);
        caveats.doubt_new_work(history, &history.run.launches, &explanation, results_in(history.rows_for(resume)));
        forecast.add_notes(&mut caveats);
        let args_fault = crate::ArgsFault::of_resume(history, &resume.inputs);
        let lacks_child = matches!(history.last().mismatch, Some(Mismatch::ChildGone(_)));
        caveats.note_price_remarks(&self.prices);
        let doomed = Doomed::in_plan(history, &resume.inputs, plan, &counterparts);
        let is_too_dear = forecast.passes_a_limit().unwrap_or(explanation.is_wasteful() || !doomed.is_empty());
        let outlook = Outlook {
            run: RunTitle::of(history.run),
            launch: None,
            client: subject.side.client,
            verdict: Verdict::finding_if(is_too_dear || resume.refusal.is_some() || args_fault.is_some())
                .given(&caveats),
            args_fault,
            doomed,
            results_at_hand: results_in(history.rows_for(resume)),
            refusal: resume.refusal,
            will_throw: if lacks_child { None } else { Throw::certain_in(plan) },
            total: forecast.total.expected,
            paid_again: forecast.paid_again.range.expected,
            cost: Price::Ahead(Box::new(forecast)),
            cost_if_restored: self.cost_if_restored(history, subject.side.client, &explanation),
            explanation,
            remedies: Vec::new(),
            caveats,
        };
        Analysis { history, subject, counterparts, outlook }
    }

    pub(crate) fn analyse_launch<'h>(&self, history: &'h History<'h>, launch: &Launch) -> Analysis<'h> {
        let subject = Subject::launch(history, launch.number);
        let counterparts = subject.counterparts();
        let explanation = subject.explain(&counterparts);
        let ledger = Ledger::of_launch(history, launch, &self.prices);
        let figures = ledger.total();
        let args_fault = crate::ArgsFault::of_launch(history, launch);

        let mut caveats = Caveats::of_launch(launch, history.launch(launch.number));
        caveats.note_journal(history.run, &explanation, subject.side.trace);
        let earlier = &history.run.launches[..launch.number.offset()];
        caveats.doubt_new_work(history, earlier, &explanation, results_in(history.run.rows_before(launch)));
        caveats.note_ledger(&ledger, &self.prices);
        let outlook = Outlook {
            run: RunTitle::of(history.run),
            launch: Some(PastLaunch { number: launch.number, status: launch.status, is_resume: launch.is_resume }),
            client: subject.side.client,
            verdict: Verdict::finding_if(explanation.is_wasteful() || args_fault.is_some()).given(&caveats),
            args_fault,
            doomed: Vec::new(),
            results_at_hand: results_in(history.run.rows_before(launch)),
            refusal: None,
            will_throw: None,
            total: figures.spent,
            paid_again: figures.paid_again,
            cost: Price::Afterwards(Box::new(figures)),
            cost_if_restored: self.cost_if_restored(history, subject.side.client, &explanation),
            explanation,
            remedies: Vec::new(),
            caveats,
        };
        Analysis { history, subject, counterparts, outlook }
    }

    fn cost_if_restored(
        &self,
        history: &History<'_>,
        client: ClientVersion,
        explanation: &Explanation,
    ) -> Option<Cost> {
        Some(self.price_of_plan(history, client, &explanation.if_restored.as_ref()?.trace))
    }

    /// Ends the analysis of a resume with the remedies, each salvage among them planned first.
    pub(crate) fn advise(
        &self,
        analysis: Analysis<'_>,
        asker: &Asker,
        next: &NextLaunch,
        changes: &Changes,
    ) -> Result<Outlook> {
        let mut offers = Offers::default();
        if analysis.outlook.is_worth_a_salvage() && analysis.outlook.args_fault.is_none() {
            let run = analysis.history.run;
            offers = self.with_salvager(run, changes, &self.exempt(run, next, &[])?, |salvager| {
                let plain = salvager.plan(&Wishes::default());
                // A salvage that cannot be made is no remedy.
                Ok(plain.map(|plain| Offers::plan(self, salvager, &plain)).unwrap_or_default())
            })?;
        }
        Ok(analysis.advise_with(asker, &offers))
    }
}

impl Analysis<'_> {
    /// Ends the analysis.
    pub fn into_outlook(self) -> Outlook {
        Outlook { caveats: self.outlook.caveats.close(self.history.run), ..self.outlook }
    }

    /// Ends it with the remedies. A launch that has happened has no use for `offers`.
    pub fn advise_with(mut self, asker: &Asker, offers: &Offers) -> Outlook {
        self.outlook.remedies = match (&self.outlook.args_fault, self.outlook.launch) {
            (Some(fault), _) => vec![advice::back_to_good_args(&self, fault, asker)],
            (None, Some(_)) => lessons::after(&self.outlook.explanation, &self.subject.side.trace.rules, asker),
            (None, None) => advice::before(&self, asker, offers),
        };
        self.into_outlook()
    }
}

impl Outlook {
    /// Whether all that runs again does so for an edit of the script that a person would see, and so probably meant.
    pub fn only_follows_an_edit(&self) -> bool {
        let Some(lead) = self.explanation.lead() else { return false };
        let is_visible = !matches!(&lead.detail, Detail::Prompt { change, .. } if change.lookalike.is_some());
        let is_edit = !lead.origins.is_empty() && lead.origins.iter().all(|origin| matches!(origin, Origin::Script(_)));
        let has_cheaper_way = self.remedies.iter().any(|remedy| remedy.action == Action::SalvageTheRest);
        is_visible && is_edit && !has_cheaper_way && self.explanation.followers.unchanged == 0
    }

    fn is_worth_a_salvage(&self) -> bool {
        self.explanation.is_wasteful() || self.refusal.is_some() || !self.doomed.is_empty()
    }

    /// `None` for a launch that has happened.
    pub fn forecast(&self) -> Option<&Forecast> {
        match &self.cost {
            Price::Ahead(forecast) => Some(forecast),
            Price::Afterwards(_) => None,
        }
    }
}

impl From<PastLaunch> for LaunchNumber {
    fn from(launch: PastLaunch) -> Self {
        launch.number
    }
}

fn results_in(rows: &[wf_core::files::journal::Row]) -> usize {
    let keys = rows.iter().filter(|row| row.result().is_some()).filter_map(|row| row.key());
    keys.collect::<std::collections::BTreeSet<_>>().len()
}

fn as_presence<T, S: Serializer>(value: &Option<T>, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_bool(value.is_some())
}
