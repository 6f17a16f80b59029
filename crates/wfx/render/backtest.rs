//! How often the estimates would have held, as text.

use wf_answers::{Backtest, Coverage};
use wf_cost::TrialOutcome;

use super::{Page, Tone, caveats, forecast, money, words};

/// How many launches that fell outside their range are listed.
const MOST_MISSES: usize = 10;

pub fn write(page: &mut Page, backtest: &Backtest) {
    let Coverage { launches, held, .. } = backtest.total;
    if launches == 0 {
        page.line("No past launch has left both its time and its usage, so there is no estimate to test.");
        return caveats::write_notes(page, &backtest.caveats.notes);
    }
    let (share, launches) = (money::percent(held as f64 / launches as f64), words::count(launches, "past launch"));
    page.toned(Tone::Strong, format!("The {}% range held for {held} of {launches} ({share}).", backtest.range_percent));
    page.line("Each was estimated from what had ended before it began, given the calls that it made and their models.");
    let rows = backtest.by_basis.iter().map(|(basis, it)| {
        let [launches, held, above, below] = [it.launches, it.held, it.above, it.below].map(|count| count.to_string());
        let ratio = it.median_ratio.map(|ratio| format!("{ratio:.2}")).unwrap_or_default();
        [forecast::source(*basis).into(), launches, held, above, below, ratio]
    });
    page.gap();
    page.table(&["priced from", ">launches", ">held", ">cost more", ">cost less", ">median cost / estimate"], rows);
    write_misses(page, backtest);
    caveats::write_notes(page, &backtest.caveats.notes);
}

fn write_misses(page: &mut Page, backtest: &Backtest) {
    let misses: Vec<_> = backtest.trials.iter().filter(|trial| trial.outcome != TrialOutcome::Held).collect();
    if misses.is_empty() {
        return;
    }
    let rows = misses.iter().take(MOST_MISSES).map(|trial| {
        let launch = format!("{}@{}", trial.run_id, trial.launch);
        [launch, trial.calls.to_string(), money::span(&trial.range), money::cell(&trial.spent)]
    });
    page.gap();
    page.table(&["outside its range", ">calls", "range", ">spent"], rows);
    if misses.len() > MOST_MISSES {
        page.line(format!("  and {} more, which --json lists", misses.len() - MOST_MISSES));
    }
}
