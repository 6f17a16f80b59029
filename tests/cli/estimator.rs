//! Holds the estimator to what the recorded resumes were really billed.
//!
//! `cargo test --test cli estimator -- --nocapture` prints the figures in docs/cost.md.

use rayon::prelude::*;
use wf_record::{Checker, Step};

use crate::support::{WFX, corpus};

#[derive(Clone, Copy)]
struct Measured {
    /// In total tokens, as a share of the bill.
    error: f64,
    is_in_range: bool,
    /// No call was refused by the API or cut off, which the state before the resume cannot show.
    ran_whole: bool,
}

fn measure(step: &Step) -> Measured {
    let answer = Checker::new(WFX).before("cost", step).unwrap_or_else(|error| panic!("{step}: {error}"));
    let [expected, low, high] =
        ["estimate", "low", "high"].map(|end| answer["next"][end]["total_tokens"].as_u64().unwrap());
    let (seen, billed) = (&step.observed, step.observed.billed.total());
    Measured {
        error: expected.abs_diff(billed) as f64 / billed.max(1) as f64,
        is_in_range: (low..=high).contains(&billed),
        ran_whole: seen.status.script_ended() && seen.calls.iter().all(|call| call.state == "done"),
    }
}

/// In percent: the median error, the resumes within 25%, and those within the range.
fn summary(name: &str, mut measured: Vec<Measured>) -> [f64; 3] {
    assert!(measured.len() > 200);
    measured.sort_by(|a, b| a.error.total_cmp(&b.error));
    let share = |holds: fn(&&Measured) -> bool| measured.iter().filter(holds).count() as f64 / measured.len() as f64;
    let shares = [measured[measured.len() / 2].error, share(|it| it.error <= 0.25), share(|it| it.is_in_range)];
    let figures @ [median, close, in_range] = shares.map(|share| share * 100.0);
    println!(
        "{name}: {} resumes, median error {median:.1}%, {close:.1}% within 25%, {in_range:.1}% in range",
        measured.len()
    );
    figures
}

#[test]
fn the_median_error_is_within_5_percent_and_nine_in_ten_are_within_25() {
    let mut resumes = corpus().steps().unwrap();
    resumes.retain(|step| step.observed.resumed.is_some() && !step.observed.live_prompts.is_empty());
    // The estimate is of the run as the step before left it, so it says nothing of a salvage that was made in between.
    resumes.retain(|step| step.observed.resumed.as_ref() == Some(&step.previous().unwrap().observed.run_id));
    let all: Vec<_> = resumes.par_iter().map(measure).collect();
    let [median, close, in_range] = summary("Ran whole", all.iter().copied().filter(|it| it.ran_whole).collect());
    let [median_of_all, ..] = summary("All", all);
    assert!(median <= 5.0 && median_of_all <= 5.0 && close >= 90.0 && in_range >= 90.0);
}
