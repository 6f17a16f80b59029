//! A launch's verdict and counts around its explanation: what `plan` and `why-miss` share.

use serde::Serialize;
use wf_core::files::record::Status;
use wf_core::history::{Resume, ResumeRefusal};
use wf_core::{ClientVersion, History, Launch, LaunchNumber, Run, RunId, Trace};
use wf_cost::{Cost, Estimate, Figures, Ledger};
use wf_diff::explain::{Restored, Subject};
use wf_diff::oddities::OddityKind;
use wf_diff::{Cause, Counterparts, Explanation, Tally};

use super::caveats::Caveats;
use super::explanation::{self, Advice, ByteOptions};
use super::forecast::Forecast;
use super::{Page, Tone, money, words};
use crate::context::Verdict;
use crate::predict;
use crate::pricing::Pricing;

pub struct Outlook<'h> {
    run: &'h Run,
    pub subject: Subject<'h>,
    pub counterparts: Counterparts<'h>,
    pub explanation: Explanation,
    pub caveats: Caveats,
    /// `None` for a launch that has not happened yet.
    launch: Option<&'h Launch>,
    pub refusal: Option<ResumeRefusal>,
    price: Price<'h>,
    /// Of the launch in [`Explanation::if_restored`].
    restored_cost: Option<Cost>,
}

#[derive(Serialize)]
#[serde(untagged)]
enum Price<'h> {
    Ahead(Box<Forecast<'h>>),
    Afterwards(Box<Figures>),
}

/// Flatten this into a command's JSON.
#[derive(Serialize)]
pub struct OutlookJson<'a> {
    run_id: &'a RunId,
    launch: Option<LaunchNumber>,
    client: ClientVersion,
    refused: bool,
    will_throw: bool,
    cost: &'a Price<'a>,
    cost_if_restored: Option<Cost>,
    #[serde(flatten)]
    explanation: &'a Explanation,
    #[serde(flatten)]
    caveats: &'a Caveats,
}

impl<'h> Outlook<'h> {
    pub fn of_plan(history: &'h History<'h>, resume: &'h Resume, plan: &'h Trace, pricing: Pricing<'_>) -> Self {
        let caveats = Caveats::of_plan(history, resume, plan);
        let price = |counterparts: &Counterparts<'_>, explanation: &Explanation, caveats: &mut Caveats| {
            let forecast = Forecast::of_resume(history, plan, counterparts, explanation, pricing);
            forecast.add_notes(caveats);
            Price::Ahead(Box::new(forecast))
        };
        Self {
            refusal: resume.refusal,
            ..Self::new(history, Subject::plan(history, resume, plan), caveats, pricing, price)
        }
    }

    pub fn of_launch(history: &'h History<'h>, launch: &'h Launch, pricing: Pricing<'_>) -> Self {
        let caveats = Caveats::of_launch(history.run, launch, history.launch(launch.number));
        let price = |_: &Counterparts<'_>, _: &Explanation, caveats: &mut Caveats| {
            let ledger = Ledger::of_launch(history, launch, pricing.prices);
            caveats.note_cost(&ledger.total().spent, &ledger.unpriced_models);
            Price::Afterwards(Box::new(ledger.total()))
        };
        Self {
            launch: Some(launch),
            ..Self::new(history, Subject::launch(history, launch.number), caveats, pricing, price)
        }
    }

    fn new(
        history: &'h History<'h>,
        subject: Subject<'h>,
        mut caveats: Caveats,
        pricing: Pricing<'_>,
        price: impl FnOnce(&Counterparts<'_>, &Explanation, &mut Caveats) -> Price<'h>,
    ) -> Self {
        let counterparts = subject.counterparts();
        let explanation = subject.explain(&counterparts);
        let misses = [&explanation.first_miss, &explanation.reuse_ended].into_iter().flatten();
        let trace = subject.side.trace;
        // The explanation says more of those calls than a note would.
        let explained: Vec<_> = misses.map(|miss| trace[miss.call.index].key).collect();
        let mut oddities = explanation.oddities.clone();
        oddities.retain(|it| it.kind != OddityKind::StartWithoutResult || !explained.contains(&it.key));
        caveats.notes.extend(explanation::journal_notes(&oddities, trace));
        let price = price(&counterparts, &explanation, &mut caveats);
        let restored_cost = explanation.if_restored.as_ref().map(|Restored { trace, .. }| {
            let counterparts = Counterparts::of_plan(history, trace);
            Estimate::of_resume(history, trace, &counterparts, Some(pricing.store), pricing.prices).total().expected
        });
        let run = history.run;
        Self { run, subject, counterparts, explanation, caveats, launch: None, refusal: None, price, restored_cost }
    }

    /// `None` for a launch that has happened.
    pub fn forecast(&self) -> Option<&Forecast<'h>> {
        if let Price::Ahead(forecast) = &self.price { Some(forecast) } else { None }
    }

    /// In all, and the part that is paid again.
    fn costs(&self) -> [Cost; 2] {
        match &self.price {
            Price::Ahead(forecast) => [forecast.estimate.total().expected, forecast.estimate.paid_again().expected],
            Price::Afterwards(figures) => [figures.spent, figures.paid_again],
        }
    }

    pub fn verdict(&self) -> Verdict {
        let is_too_dear = self.forecast().and_then(Forecast::passes_a_gate).unwrap_or(self.explanation.is_wasteful());
        Verdict::finding_if(is_too_dear || self.refusal.is_some())
    }

    pub fn json(&self) -> OutlookJson<'_> {
        OutlookJson {
            run_id: self.run.id(),
            launch: self.launch.map(|launch| launch.number),
            client: self.subject.side.client,
            refused: self.refusal.is_some(),
            will_throw: self.will_throw().is_some(),
            cost: &self.price,
            cost_if_restored: self.restored_cost,
            explanation: &self.explanation,
            caveats: &self.caveats,
        }
    }

    /// The verdict, the cause and the counts.
    pub fn write(&self, page: &mut Page, options: ByteOptions) {
        self.caveats.write_warning(page);
        self.will_throw().inspect(|how| page.toned(Tone::Warning, format!("The script will throw{how}")));
        let tone = if self.verdict() == Verdict::Finding { Tone::Warning } else { Tone::Strong };
        page.toned(tone, self.launch.map_or_else(|| self.ahead(), |launch| self.afterwards(launch)));
        if self.launch.is_some_and(|launch| !launch.is_resume) {
            return;
        }
        explanation::write(page, &self.explanation, options);
        if self.explanation.first_miss.is_some() && self.refusal.is_none() {
            self.write_counts(page);
            self.forecast().inspect(|forecast| forecast.write_basis(page));
        }
        self.forecast().inspect(|forecast| forecast.write_warnings(page));
    }

    /// The next step, then the notes. `changes` are the user's options, each as its words.
    pub fn write_advice(&self, page: &mut Page, run_word: String, changes: Vec<Vec<String>>) {
        let Self { run, explanation, counterparts, .. } = self;
        let advice = Advice { run, run_word, changes, explanation, counterparts, rules: self.subject.side.trace.rules };
        match self.launch {
            Some(_) => advice.write_afterwards(page),
            None => advice.write_ahead(page),
        }
        self.caveats.write_notes(page);
    }

    fn will_throw(&self) -> Option<String> {
        predict::certain_throw(self.subject.side.trace).filter(|_| self.launch.is_none())
    }

    fn ahead(&self) -> String {
        let (title, counts) = (words::run_title(self.run), &self.explanation.counts);
        let (live, [total, again]) = (first_runs(counts), self.costs().map(|cost| money::about(&cost)));
        match (&self.refusal, counts.paid_again) {
            (Some(why), _) => format!("Claude Code will refuse to resume {title}: {why}."),
            (_, 1..) => {
                // The price includes finished calls that stand-in results do not lead to.
                let unreached = self.explanation.followers.unreached;
                let more = if unreached > 0 { format!(", and perhaps {unreached} more") } else { String::new() };
                let calls = words::count(counts.paid_again, "finished call");
                format!("Resuming {title} pays again for {calls}{more}: {again}.")
            }
            _ if self.explanation.is_wasteful() => {
                format!("Resuming {title} is likely to pay again for finished calls: {total} in all.")
            }
            _ if self.explanation.first_miss.is_some() => {
                format!("Resuming {title} wastes nothing: it runs {live}, {total}.")
            }
            _ => format!("Resuming {title} runs nothing: {}.", all_cached(counts.cached, "is", "are")),
        }
    }

    fn afterwards(&self, launch: &Launch) -> String {
        let (title, counts) =
            (format!("Launch {} of {}", launch.number, words::run_title(self.run)), &self.explanation.counts);
        let (live, [total, again]) = (first_runs(counts), self.costs().map(|cost| money::both(&cost)));
        match (self.explanation.lead().map(|miss| miss.cause), counts.paid_again) {
            _ if launch.status == Status::Salvaged => format!("{title} was made by wfx salvage, and ran nothing."),
            _ if !launch.is_resume => {
                format!("{title} had no cache to miss: only a launch with resumeFromRunId has one.")
            }
            (Some(Cause::NoJournal), _) => format!("{title} was a resume that reused nothing."),
            (_, 1..) => {
                format!("{title} paid again for {}: {again}.", words::count(counts.paid_again, "finished call"))
            }
            (Some(_), _) => format!("{title} wasted nothing: it ran {live}, {total}."),
            (None, _) => format!("{title} missed nothing: {}.", all_cached(counts.cached, "was", "were")),
        }
    }

    fn write_counts(&self, page: &mut Page) {
        let restored = explanation::restored_title(&self.explanation).zip(self.explanation.if_restored.as_ref());
        let own = (
            self.launch.map_or("This resume".into(), |launch| format!("Launch {}", launch.number)),
            &self.explanation.counts,
        );
        let rows = [own].into_iter().chain(restored.map(|(title, restored)| (title, &restored.counts)));
        let rows: Vec<_> = rows.collect();
        let has_retries = rows.iter().any(|(_, counts)| counts.retried > 0);
        let counted = 3 + usize::from(has_retries);
        let headings = ["", ">cached", ">paid again", ">new", ">retried"].into_iter().take(1 + counted);
        let costs = [self.costs()[0]].into_iter().chain(self.restored_cost);
        let row = |((title, counts), cost): ((String, &Tally), Cost)| {
            let counts = [counts.cached, counts.paid_again, counts.new, counts.retried].map(|count| count.to_string());
            [title].into_iter().chain(counts).take(1 + counted).chain([money::tokens(&cost), money::dollars(&cost)])
        };
        page.gap();
        page.table(&headings.chain([">tokens", ">cost"]).collect::<Vec<_>>(), rows.into_iter().zip(costs).map(row));
    }
}

fn all_cached(calls: usize, is: &str, are: &str) -> String {
    match calls {
        0 => "the script makes no call".into(),
        1 => format!("its one call {is} cached"),
        _ => format!("all {calls} calls {are} cached"),
    }
}

/// Such as `1 call that had left no result and 2 new calls`.
fn first_runs(counts: &Tally) -> String {
    let new = (counts.new > 0).then(|| words::count(counts.new, "new call"));
    let retried =
        (counts.retried > 0).then(|| format!("{} that had left no result", words::count(counts.retried, "call")));
    words::listed(&retried.into_iter().chain(new).collect::<Vec<_>>())
}
