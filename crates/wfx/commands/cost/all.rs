//! `wfx cost --all`: every run of every project, worst waste first.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::sync::Arc;

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::TimeZone;
use rayon::prelude::*;
use serde::Serialize;
use wf_core::files::RunLocation;
use wf_core::run::Gap;
use wf_core::{History, LaunchNumber, RunId, SessionId};
use wf_cost::survey::{Survey, Surveyed};
use wf_cost::{Figures, Ledger, Prices};
use wf_diff::Cause;
use wf_diff::explain::Subject;

use super::Args;
use crate::context::{Context, Verdict};
use crate::error::Result;
use crate::render::caveats::Caveats;
use crate::render::money::{self, PricesJson};
use crate::render::{Page, Tone, explanation, ledger, progress, words};

/// What a run's most wasteful launch is due to.
#[derive(Serialize)]
struct Blame {
    launch: LaunchNumber,
    cause: Reason,
    /// Of the call whose miss ended reuse, or of the dearest call that gave no result.
    label: Option<Arc<str>>,
    byte_offset: Option<usize>,
}

#[derive(Serialize)]
#[serde(rename_all = "kebab-case")]
enum Reason {
    NoResult,
    /// The files do not tell the run's launches apart.
    Unknown,
    #[serde(untagged)]
    Miss(Cause),
}

#[derive(Serialize)]
struct Listed<'a> {
    run_id: &'a RunId,
    name: Option<&'a str>,
    project: Option<&'a str>,
    session_id: Option<SessionId>,
    launches: usize,
    #[serde(flatten)]
    figures: &'a Figures,
    cause: Option<&'a Blame>,
    notes: Vec<String>,
}

#[derive(Serialize)]
struct Answer<'a> {
    total: Figures,
    runs: &'a [Listed<'a>],
    prices: PricesJson<'a>,
    #[serde(flatten)]
    caveats: &'a Caveats,
}

/// A date or a time is local unless it has an offset.
pub fn start_of(text: &str) -> Result<Timestamp, &'static str> {
    let local = || TimeZone::system().to_timestamp(text.trim().replace('/', "-").parse::<DateTime>().ok()?).ok();
    text.trim().parse().ok().or_else(local).ok_or("expected a date with the year first, such as 2027-01-31")
}

pub fn run(args: &Args, context: &Context, prices: &Prices) -> Result<Verdict> {
    let mut locations = context.store.all_runs();
    if let Some(since) = args.since {
        locations = locations.into_par_iter().filter(|location| location.last_active() >= since).collect();
    }
    let survey = Survey { store: &context.store, prices, settings: args.engine.settings(&Default::default()) };
    let surveyed = progress::over_runs(locations.len(), |on_progress| survey.of(&locations, blame, on_progress));

    let (mut caveats, mut runs, mut unpriced_models) = (Caveats::default(), Vec::new(), BTreeSet::new());
    let mut noted = BTreeSet::new();
    for (location, surveyed) in locations.iter().zip(&surveyed) {
        match surveyed {
            Ok(run) => {
                runs.push(Listed::of(location, run));
                // What is only missing shows as a lower bound. Damage can move tokens from one figure to another.
                let damage = run.gaps.iter().filter(|gap| matches!(gap, Gap::Damaged(_))).map(Gap::to_string);
                caveats.notes.extend(damage.filter(|note| noted.insert(note.clone())));
                unpriced_models.extend(run.unpriced_models.iter().cloned());
            }
            Err(error) => caveats.notes.push(format!("{} is left out: {error}", location.id)),
        }
    }
    // Waste that has no price cannot be ranked by dollars, and must not sink out of sight.
    let by_dollars = runs.iter().all(|run| run.figures.wasted.unpriced_tokens == 0);
    runs.sort_by_key(|Listed { figures: Figures { wasted, spent, .. }, .. }| {
        Reverse((by_dollars.then_some(wasted.usd), wasted.total_tokens(), spent.usd, spent.total_tokens()))
    });
    let mut total: Figures = runs.iter().map(|run| *run.figures).sum();
    total.spent.is_lower_bound |= runs.len() < locations.len();
    caveats.note_cost(&total.without_journal(), &unpriced_models);
    caveats.note_prices(prices);

    let answer = || Answer { total, runs: &runs, prices: PricesJson::of(prices), caveats: &caveats };
    context.print(answer, |page| {
        if locations.is_empty() {
            let since = args.since.map(|since| format!(" since {}", words::time(since))).unwrap_or_default();
            return page.line(format!("No workflow runs under {}{since}.", context.store.config_dir.display()));
        }
        write_runs(page, &runs, &total);
        ledger::write_classes(page, &total);
        caveats.write_notes(page);
    })?;
    Ok(Verdict::NothingFound)
}

fn blame(history: &History<'_>, ledger: &Ledger) -> Option<Blame> {
    let wasteful = ledger.launches.iter().filter(|launch| launch.figures.wasted.total_tokens() > 0);
    let worst = wasteful.max_by_key(|launch| launch.figures.wasted.total_tokens())?;
    let unknown = Blame { launch: worst.launch, cause: Reason::Unknown, label: None, byte_offset: None };
    if worst.figures.no_result.total_tokens() > worst.figures.paid_again.total_tokens() {
        let dearest = worst.calls(history).into_iter().max_by_key(|it| it.figures.no_result.total_tokens());
        let dearest = dearest.filter(|it| it.figures.no_result.total_tokens() > 0);
        return Some(Blame { cause: Reason::NoResult, label: dearest.map(|it| it.call.label.clone()), ..unknown });
    }
    let subject = Subject::launch(history, worst.launch);
    let explanation = subject.explain(&subject.counterparts());
    let Some(miss) = explanation.lead().filter(|_| explanation.is_wasteful()) else { return Some(unknown) };
    let (label, byte_offset) = (Some(miss.call.label.clone()), miss.byte_offset);
    Some(Blame { cause: Reason::Miss(miss.cause), label, byte_offset, ..unknown })
}

impl Blame {
    /// Such as `@4 "intake": prompt changed at byte 57`.
    fn text(&self) -> String {
        let call = self.label.as_ref().map(|label| format!(" \"{}\"", words::shortened(label, 30)));
        let cause = match self.cause {
            Reason::NoResult => "no result".into(),
            Reason::Unknown => "not known".into(),
            Reason::Miss(cause) => explanation::causes::name(cause, self.byte_offset),
        };
        format!("@{}{}: {cause}", self.launch, call.unwrap_or_default())
    }
}

impl<'a> Listed<'a> {
    fn of(location: &'a RunLocation, run: &'a Surveyed<Option<Blame>>) -> Self {
        Self {
            run_id: &location.id,
            name: run.name.as_deref(),
            project: location.project(),
            session_id: location.session(),
            launches: run.launches,
            figures: &run.figures,
            cause: run.extra.as_ref(),
            notes: run.gaps.iter().map(Gap::to_string).collect(),
        }
    }
}

fn write_runs(page: &mut Page, runs: &[Listed<'_>], total: &Figures) {
    page.toned(Tone::Strong, format!("{} spent {}.", words::count(runs.len(), "run"), money::both(&total.spent)));
    let parts = [
        ("Saved by the journal", total.saved),
        ("Paid again for finished work", total.paid_again),
        ("Spent on attempts that gave no result", total.no_result),
    ];
    for (name, cost) in parts.iter().filter(|(_, cost)| cost.total_tokens() > 0) {
        page.line(format!("{name}: {}.", money::both(cost)));
    }
    let rows = runs.iter().map(|run| {
        let [spent, saved, wasted] = [&run.figures.spent, &run.figures.saved, &run.figures.wasted].map(money::cell);
        let name = words::shortened(run.name.unwrap_or("?"), 30);
        [run.run_id.to_string(), name, spent, saved, wasted, run.cause.map(Blame::text).unwrap_or_default()]
    });
    page.gap();
    page.table(&["run", "workflow", ">spent", ">saved", ">wasted", "cause"], rows);
}
