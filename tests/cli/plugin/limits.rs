//! Pausing with nobody to ask.

use wf_record::{Observed, Status};

use super::{ONE_DOLLAR, RELEASES, assert_says, case, paid, record};
use crate::support::NEWEST;

pub const SURVEY_THEN_60: &str = "
await parallel([0, 1, 2].map(n => () => agent(`Survey ${n}`, { label: `survey:${n}` })))
return await parallel(Array.from({ length: 60 }, (_, n) => () => agent(`Verify ${n}`, { label: `verify:${n}` })))";

fn settings(text: &str) -> String {
    format!("files = {{ '.claude/wfx.toml' = '{text}' }}")
}

#[track_caller]
fn assert_paused(launch: &Observed) {
    assert_eq!(launch.status, Status::Killed, "{:?}", launch.told);
    assert!(launch.calls.iter().all(|call| call.state != "error"));
    assert_says(&launch.told, &format!("resumeFromRunId: \"{}\"", launch.run_id));
}

#[track_caller]
fn assert_each_paid_once(launches: &[Observed], calls: usize) {
    let mut prompts: Vec<_> = launches.iter().flat_map(|launch| &launch.live_prompts).collect();
    assert_eq!(prompts.len(), calls);
    prompts.sort();
    prompts.dedup();
    assert_eq!(prompts.len(), calls);
    let result = launches.last().unwrap().result.as_array().unwrap();
    assert!(result.iter().all(|value| value.as_str().is_some_and(|text| !text.is_empty())), "{result:?}");
}

#[test]
#[ignore = "runs a real client"]
fn sixty_queued_dollar_calls_pause_before_they_start_and_finish_with_none_paid_twice() {
    let steps = format!(
        "[[agent]]\n{ONE_DOLLAR}\n[[step]]\n{}\n[[step]]\n[[step]]\n{}",
        settings("max_usd = 20"),
        settings("max_usd = 100")
    );
    for release in RELEASES {
        let launches = record(&case(SURVEY_THEN_60, &steps), release);
        assert_paused(&launches[0]);
        assert_eq!(launches[0].live_prompts.len(), 3, "{release}");
        assert_says(&launches[0].told, "60 verify calls, about $");
        // A resume is no consent.
        assert_paused(&launches[1]);
        assert_eq!(launches[1].live_prompts.len(), 0);
        assert_eq!(paid(&launches[2]).len(), 60);
        assert_each_paid_once(&launches, 63);
    }
}

#[test]
#[ignore = "runs a real client"]
fn max_calls_pauses_an_inline_loop_and_each_resume_goes_on_with_it() {
    let script = "const all = []\nfor (let n = 0; n < 5; n++) all.push(await agent(`Step ${n}`))\nreturn all";
    let steps = format!(
        "[[step]]\ninline = true\n{}\n[[step]]\ninline = true\n[[step]]\ninline = true",
        settings("max_calls = 2")
    );
    for release in RELEASES {
        let launches = record(&case(script, &steps), release);
        assert_paused(&launches[0]);
        assert_paused(&launches[1]);
        assert_eq!(launches.iter().map(|launch| launch.live_prompts.len()).collect::<Vec<_>>(), [2, 2, 1]);
        assert_each_paid_once(&launches, 5);
    }
}

#[test]
#[ignore = "runs a real client"]
fn agents_that_run_away_pass_the_limit_by_at_most_a_request_each_and_go_on_where_they_were() {
    let script = "await agent('Warm up')\nreturn await parallel([0, 1].map(n => () => agent(`Dig ${n}`)))";
    let steps = format!(
        "[[agent]]\nmatch = 'Dig'\ntool_calls = 9\n{ONE_DOLLAR}\n[[step]]\n{}\n[[step]]\n{}",
        settings("max_usd = 5"),
        settings("max_usd = 100")
    );
    let launches = record(&case(script, &steps), NEWEST);
    assert_paused(&launches[0]);
    let dollars = |launch: &Observed| launch.billed.output_tokens / 50_000;
    assert!((5..=6).contains(&dollars(&launches[0])), "{}", dollars(&launches[0]));
    assert_eq!(launches[1].status, Status::Completed);
    assert_eq!(dollars(&launches[0]) + dollars(&launches[1]), 20);
}

#[test]
#[ignore = "runs a real client"]
fn a_built_in_workflow_is_held_to_the_limit() {
    let steps = format!("[[step]]\nname = 'deep-research'\nargs = '\"Why?\"'\n{}", settings("max_calls = 1"));
    let launch = record(&case("", &steps), NEWEST).remove(0);
    assert_paused(&launch);
    assert_eq!(launch.live_prompts.len(), 1);
}

#[test]
#[ignore = "runs a real client"]
fn with_no_limit_and_nobody_to_ask_a_dear_launch_is_never_stopped() {
    let launch = record(&case(SURVEY_THEN_60, &format!("[[agent]]\n{ONE_DOLLAR}\n[[step]]")), NEWEST).remove(0);
    assert_eq!(paid(&launch).len(), 63);
    assert_says(&launch.told, "63 calls");
}
