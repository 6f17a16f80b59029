//! One run's ledger, and the estimate of its next resume.

use serde::Serialize;
use wf_core::History;
use wf_core::files::record::Status;
use wf_core::history::Changes;
use wf_cost::{Figures, LaunchLedger, Ledger};
use wf_diff::Tally;

use super::{Breakdown, CostQuestion, Forecast, LaunchCost, PhaseCost, PriceList};
use crate::outlook::Asker;
use crate::{Caveat, Caveats, Result, RunTitle, Verdict, Wfx, predict};

/// What a run's launches spent, saved and paid for again, and what the next will cost.
#[derive(Clone, Debug, Serialize)]
pub struct RunCost {
    /// The run.
    #[serde(flatten)]
    pub run: RunTitle,
    /// That of the next resume.
    pub verdict: Verdict,
    /// Of all the launches.
    pub total: Figures,
    /// Oldest first.
    pub launches: Vec<LaunchCost>,
    /// Over all the launches.
    pub phases: Vec<PhaseCost>,
    /// Where the money went.
    pub breakdown: Breakdown,
    /// The command that explains the launch that paid most again, if any did.
    pub why_miss: Option<Vec<String>>,
    /// `None` if the ledger stops at an earlier launch, or the script cannot be run.
    pub next: Option<Forecast>,
    /// The calls of that resume.
    pub next_counts: Option<Tally>,
    /// Where the prices are from.
    pub prices: PriceList,
    /// What limits the answer.
    #[serde(flatten)]
    pub caveats: Caveats,
}

impl Wfx {
    /// What each launch of a run spent, saved and paid for again, and the estimate of the next.
    pub fn cost(&self, question: &CostQuestion) -> Result<RunCost> {
        let asks_about_next = question.asks_about_next();
        let (run, changes) = if asks_about_next {
            self.open_to_resume(&question.run, &question.next)?
        } else {
            (self.open(&question.run)?, Changes::default())
        };
        let mut terms = question.terms();
        let shown = run.launch(question.run.launch)?;
        let history = self.history(&run, &changes);
        let numbers: Vec<_> = run.launches[..=shown.number.offset()].iter().map(|launch| launch.number).collect();
        wf_cost::while_reading(&run, || history.replay_ahead(&numbers));
        let replay = history.launch(shown.number);
        let mut ledger = Ledger::of(&history, &self.prices);
        ledger.launches.truncate(shown.number.offset() + 1);

        let mut caveats = Caveats::of_launch(shown, replay);
        let mut outlook = None;
        if shown.number == run.last_launch().number {
            match predict::resume(&history, &changes) {
                Ok((resume, mut plan)) => {
                    terms.count_resume(self, &history, &resume, &mut plan);
                    outlook = Some(self.analyse_plan_on(&history, &resume, &plan, &terms).into_outlook());
                }
                Err(error) if asks_about_next => return Err(error),
                // The ledger stands without the script.
                Err(error) => caveats.note(Caveat::NoEstimate { why: error.to_string() }),
            }
        }
        if let Some(outlook) = &outlook {
            caveats.merge(outlook.caveats.clone());
            caveats.notes.extend(outlook.refusal.map(Caveat::EstimateOfRefusedResume));
        }
        let total = ledger.total();
        note_launches(&mut caveats, &ledger.launches, &history);
        let spending = self.spending(&history, &ledger, terms.by, &terms.models);
        let breakdown = match (terms.by, question.run.launch) {
            (Some(_), None) => self.breakdown_with_salvages(&run, spending, terms.by, &terms.models, &mut caveats),
            _ => Breakdown::of(spending, terms.by, &terms.models),
        };
        terms.models.add_notes(&mut caveats);
        caveats.note_ledger(&ledger, &self.prices);
        caveats.note_prices(&self.prices);

        let calls: Vec<_> = ledger.launches.iter().map(|launch| launch.calls(&history)).collect();
        let launches =
            ledger.launches.iter().zip(&calls).map(|(launch, calls)| LaunchCost::of(launch, calls, &history));
        let why_miss = most_paid_again(&ledger).map(|worst| {
            let asker = Asker { run_word: self.word_for(&question.run, &run), options: Vec::new() };
            asker.command("why-miss", Some(worst.launch), [])
        });
        Ok(RunCost {
            run: RunTitle::of(&run),
            verdict: outlook.as_ref().map_or(Verdict::NothingFound, |outlook| outlook.verdict),
            total,
            launches: launches.collect(),
            phases: PhaseCost::all(&calls.concat()),
            breakdown,
            why_miss,
            next: outlook.as_ref().and_then(|outlook| outlook.forecast().cloned()),
            next_counts: outlook.map(|outlook| outlook.explanation.counts),
            prices: PriceList::of(&self.prices),
            caveats: caveats.close(&run),
        })
    }
}

fn most_paid_again(ledger: &Ledger) -> Option<&LaunchLedger> {
    let paid_again = |launch: &&LaunchLedger| launch.figures.paid_again.total_tokens();
    ledger.launches.iter().filter(|launch| paid_again(launch) > 0).max_by_key(paid_again)
}

fn note_launches(caveats: &mut Caveats, launches: &[LaunchLedger], history: &History<'_>) {
    let last = history.run.last_launch();
    for ledger in launches {
        let launch = ledger.launch;
        let (agents, cost) = ledger.unattributed(history);
        if agents > 0 {
            caveats.note(Caveat::AgentsWithoutCall { launch, agents, cost });
        }
        let is_open = launch == last.number && matches!(last.status, Status::Running | Status::Unfinished);
        if is_open && ledger.figures.no_result.total_tokens() > 0 {
            caveats.note(Caveat::LaunchHasNoEnd(launch));
        }
        let is_earlier_resume = (1..launches.len() - 1).contains(&launch.offset());
        if is_earlier_resume
            && history.continuation(&history.run.launches[launch.offset()]).is_none()
            && !history.launch(launch).keys_are_proven()
        {
            caveats.note(Caveat::SavingInferred(launch));
        }
    }
}
