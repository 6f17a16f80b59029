//! The plugin in an interactive client. These also need tmux.

use wf_record::Status;

use super::limits::SURVEY_THEN_60;
use super::{ONE_DOLLAR, assert_says, case, paid, record};
use crate::support::NEWEST;

fn asked(settings: &str, gestures: &str) -> wf_record::Observed {
    let steps = format!(
        "files = {{ '.claude/wfx.toml' = '{settings}' }}\n[[agent]]\n{ONE_DOLLAR}
         [[step]]\nterminal = [{{ wait_for = 'Go on without a limit' }}, {{ wait_ms = 1200 }}, 'capture', {gestures}]"
    );
    record(&case(SURVEY_THEN_60, &steps), NEWEST).remove(0)
}

#[test]
#[ignore = "runs a real client"]
fn a_person_is_asked_and_can_raise_the_limit() {
    let launch = asked("max_usd = 20", "{ press = 'Down' }, { press = 'Enter' }");
    assert_says(&launch.shown, "would pass the limit of $20.00");
    assert_eq!(paid(&launch).len(), 63);
}

#[test]
#[ignore = "runs a real client"]
fn with_no_limit_a_person_is_asked_once() {
    let launch = asked("", "{ press = 'Down' }, { press = 'Down' }, { press = 'Enter' }");
    assert_says(&launch.shown, "This workflow is heading for about $");
    assert_eq!(paid(&launch).len(), 63);
}

#[test]
#[ignore = "runs a real client"]
fn a_question_can_wait_and_a_dismissed_one_pauses() {
    let launch = asked("max_usd = 20", "{ wait_ms = 42000 }, { press = 'Escape' }, { wait_for = 'Nothing is lost' }");
    assert_eq!((launch.status, launch.live_prompts.len()), (Status::Killed, 3));
}

#[test]
#[ignore = "runs a real client"]
fn a_launch_is_followed_through_a_clear_and_resumed_after_it() {
    let script = "await agent(`Begin ${args}`, { label: 'begin' })\nawait agent('Slow')\nreturn await agent('After')";
    let steps = "[[step]]\nargs = '0'\nagent = [{ match = 'Slow', delay_ms = 5000 }]
                 terminal = [{ wait_for_prompt = 'Slow' }, { enter = '/clear' }, { wait_for_prompt = 'After' }, { wait_ms = 3000 }, 'leave']
                 [[step]]\nargs = '1'\nnew_session = true";
    assert_eq!(paid(&record(&case(script, steps), NEWEST)[1]), ["begin"]);
}

#[test]
#[ignore = "runs a real client"]
fn the_status_line_follows_a_resume() {
    let script =
        "await parallel([0, 1, 2].map(n => () => agent(`Survey ${n + args}`)))\nreturn await agent(`Report ${args}`)";
    let steps = format!(
        "[[agent]]\nmatch = 'Report 1'\ndelay_ms = 4000\n{ONE_DOLLAR}\n[[agent]]\n{ONE_DOLLAR}\n[[step]]\nargs = '0'
         [[step]]\nargs = '1'\nnew_session = true\nterminal = [{{ wait_for = '2 served' }}, 'capture', {{ wait_for = 'Served 2' }}]"
    );
    let launch = record(&case(script, &steps), NEWEST).remove(1);
    assert_says(&launch.shown, "$2.00 saved, heading for $");
    assert_says(&launch.shown, "Served 2 calls from earlier results, which saved $2.00.");
}
