//! `wfx cost RUN`: the ledger, and the estimate of the next resume.

use serde::Serialize;
use wf_core::files::record::Status;
use wf_core::history::Changes;
use wf_core::{History, RunId};
use wf_cost::{Figures, LaunchLedger, Ledger, Prices};
use wf_diff::Tally;

use super::Args;
use crate::context::{Context, Verdict};
use crate::error::Result;
use crate::predict;
use crate::pricing::Pricing;
use crate::render::caveats::Caveats;
use crate::render::forecast::Forecast;
use crate::render::ledger::{self, LaunchJson};
use crate::render::money::{self, PricesJson};
use crate::render::outlook::Outlook;
use crate::render::{Page, Tone, explanation, shell, words};

#[derive(Serialize)]
struct Answer<'a> {
    run_id: &'a RunId,
    name: Option<&'a str>,
    total: Figures,
    launches: Vec<LaunchJson<'a>>,
    next: Option<&'a Forecast<'a>>,
    prices: PricesJson<'a>,
    #[serde(flatten)]
    caveats: &'a Caveats,
}

pub fn run(args: &Args, context: &Context, prices: &Prices) -> Result<Verdict> {
    let asks_about_next = !args.changes.is_empty() || args.gates.are_set();
    let (run, changes) = if asks_about_next {
        args.changes.open(context, &args.run)?
    } else {
        (args.run.open(context)?, Changes::default())
    };
    let shown = run.launch(args.run.selector.launch)?;
    let history = History::new(&run, args.engine.settings(&changes));
    let replay = wf_cost::while_reading(&run, || history.launch(shown.number));
    let mut ledger = Ledger::of(&history, prices);
    ledger.launches.truncate(shown.number.offset() + 1);

    let mut caveats = Caveats::of_launch(&run, shown, replay);
    let next = match (shown.number == run.last_launch().number).then(|| predict::resume(&history, &changes)).transpose()
    {
        // The ledger stands without the script.
        Err(error) if !asks_about_next => {
            caveats.notes.push(format!("the next resume has no estimate: {}", error.message));
            None
        }
        next => next?,
    };
    let pricing = Pricing { store: &context.store, prices, gates: args.gates };
    let outlook = next.as_ref().map(|(resume, plan)| Outlook::of_plan(&history, resume, plan, pricing));
    let forecast = outlook.as_ref().and_then(Outlook::forecast);
    if let Some(outlook) = &outlook {
        caveats = outlook.caveats.clone();
        let refusal =
            |why| format!("Claude Code will refuse this resume, since {why}; the estimate is of one that starts");
        caveats.notes.extend(outlook.refusal.map(refusal));
    }
    let total = ledger.total();
    note_launches(&mut caveats, &ledger.launches, &history);
    caveats.note_cost(&total.without_journal(), &ledger.unpriced_models);
    caveats.note_prices(prices);

    let answer = || Answer {
        run_id: run.id(),
        name: run.name(),
        total,
        launches: ledger.launches.iter().map(|launch| LaunchJson::of(launch, &history)).collect(),
        next: forecast,
        prices: PricesJson::of(prices),
        caveats: &caveats,
    };
    context.print(answer, |page| {
        caveats.write_warning(page);
        write_summary(page, &history, &ledger, || args.run.word(context, &run));
        ledger::write_launches(page, &ledger.launches, &total);
        ledger::write_phases(page, &ledger.launches, &history);
        if args.calls {
            ledger::write_calls(page, &ledger.launches, &history);
        }
        ledger::write_classes(page, &total);
        if let Some((outlook, forecast)) = outlook.as_ref().zip(forecast) {
            write_next(page, forecast, &outlook.explanation.counts, args.calls);
        }
        caveats.write_notes(page);
    })?;
    Ok(outlook.map_or(Verdict::NothingFound, |outlook| outlook.verdict()))
}

fn note_launches(caveats: &mut Caveats, launches: &[LaunchLedger], history: &History<'_>) {
    for ledger in launches {
        let (number, (agents, cost)) = (ledger.launch, ledger.unattributed(history));
        if agents > 0 {
            let (agents, cost) = (words::count(agents, "agent"), money::both(&cost));
            caveats.notes.push(format!("launch {number} includes {cost} for {agents} whose call is not known"));
        }
        let is_open =
            number == history.run.last_launch().number && history.run.last_launch().status == Status::Unfinished;
        if is_open && ledger.figures.no_result.total_tokens() > 0 {
            caveats
                .notes
                .push(format!("launch {number} has no recorded end, so agents still at work count as no result"));
        }
        let is_earlier_resume = (1..launches.len() - 1).contains(&number.offset());
        if is_earlier_resume && !history.launch(number).keys_are_proven() {
            caveats
                .notes
                .push(format!("what launch {number} saved and paid again is inferred: its keys are not proven"));
        }
    }
}

fn write_summary(page: &mut Page, history: &History<'_>, ledger: &Ledger, run_word: impl FnOnce() -> String) {
    let (title, total) = (words::run_title(history.run), ledger.total());
    let launches = words::count(ledger.launches.len(), "launch");
    page.toned(Tone::Strong, format!("{title} spent {} in {launches}.", money::both(&total.spent)));
    if total.saved.total_tokens() > 0 {
        page.line(format!("With no journal they would have cost {}.", money::both(&total.without_journal())));
    }
    let paid_again = |launch: &&LaunchLedger| launch.figures.paid_again.total_tokens();
    if let Some(worst) = ledger.launches.iter().max_by_key(paid_again).filter(|worst| paid_again(worst) > 0) {
        let why_miss = shell::command(["wfx", "why-miss", &format!("{}@{}", run_word(), worst.launch)]);
        page.line(format!("{} paid again for finished work; `{why_miss}` says why.", money::both(&total.paid_again)));
    }
}

fn write_next(page: &mut Page, forecast: &Forecast<'_>, counts: &Tally, with_calls: bool) {
    let total = forecast.estimate.total().expected;
    let price = if forecast.estimate.calls.is_empty() { "free".into() } else { money::about(&total) };
    page.gap();
    page.toned(Tone::Strong, format!("Next resume: {price}. Calls: {}.", explanation::counts(counts)));
    forecast.write_table(page);
    if with_calls {
        forecast.write_calls(page);
    }
    forecast.write_warnings(page);
}
