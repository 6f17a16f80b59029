//! A session's decisions, with no client. `tests/cli/plugin/` holds the same to released ones.

mod client;

use std::fs;

use client::{Project, Seen};
use jiff::Timestamp;
use wf_core::files::served::Served;
use wf_cost::{Prices, Usd};
use wf_live::{Limit, Notes, Notice, Policy, Reuse, State, Watcher};

const NONE: [&str; 0] = [];

/// A first call that differs from launch to launch, so that the client serves nothing after it, and then a fan-out.
fn after_live_call(launch: usize, calls: &str) -> String {
    format!(
        "await agent('begin {launch}', {{ label: 'begin' }})\nreturn await parallel({calls}.map(call => () => agent(...call)))"
    )
}

fn max_usd(dollars: u64) -> Policy {
    Policy { max_usd: Some(Usd::cents(dollars * 100)), ..Policy::default() }
}

#[track_caller]
fn pause_of(seen: &Seen) -> &wf_live::Breach {
    match &seen.notices[..] {
        [Notice::Paused { breach, .. }] if seen.was_stopped => breach,
        other => panic!("not paused: {other:?}"),
    }
}

#[test]
fn a_call_is_served_only_for_the_same_options_and_the_same_files() {
    let mut project = Project::new();
    ["a", "b"].iter().for_each(|file| project.write(file, "old"));
    let calls = |effort| format!("[['read a'], ['read b'], ['think', {{ effort: '{effort}' }}], ['talk']]");
    let first = project.launch(&after_live_call(1, &calls("low")), Policy::default());
    project.write("b", "new");
    let second = project.launch(&after_live_call(2, &calls("high")), Policy::default());
    assert_eq!(
        (second.paid, second.served),
        (["begin", "read b", "think"].map(String::from).into(), ["read a", "talk"].map(String::from).into())
    );
    assert_eq!(second.result.unwrap()[0], first.result.unwrap()[0]);
    let [Notice::Ended(progress)] = &second.notices[..] else { panic!("{:?}", second.notices) };
    assert_eq!((progress.saved, progress.spent), (Usd::cents(200), Usd::cents(300)));
    assert_eq!(progress.stale[0].reason, "it read b, which has changed");
}

#[test]
fn commands_are_repeated_only_if_something_changed() {
    let mut project = Project::new();
    ["a", "b"].iter().for_each(|file| project.write(file, "old"));
    let calls = "[['cat a'], ['cat b']]";
    project.launch(&after_live_call(1, calls), Policy::default());
    let unchanged = project.launch(&after_live_call(2, calls), Policy::default());
    assert_eq!((unchanged.served.len(), unchanged.looks), (2, 0));
    project.write("b", "new");
    let changed = project.launch(&after_live_call(3, calls), Policy::default());
    assert_eq!(changed.paid, ["begin", "cat b"]);
}

#[test]
fn a_removed_file_is_a_change_even_where_its_folder_no_longer_shows_it() {
    let mut project = Project::new();
    ["a", "b"].iter().for_each(|file| project.write(file, "old"));
    project.launch(&after_live_call(1, "[['cat a']]"), Policy::default());
    project.remove("b");
    project.write("notes.tmp", "");
    let policy = Policy { ignore: vec!["*.tmp".into()], ..Policy::default() };
    assert_eq!(project.launch(&after_live_call(2, "[['cat a']]"), policy).looks, 1);
}

#[test]
fn a_result_whose_output_a_later_launch_replaced_runs_again() {
    let mut project = Project::new();
    let mut served = |launch, text| {
        project.launch(&after_live_call(launch, &format!("[['write {text}']]")), Policy::default()).served.len()
    };
    assert_eq!([served(1, "one"), served(2, "two"), served(3, "two"), served(4, "one")], [0, 0, 1, 0]);
}

#[test]
fn what_a_sibling_writes_meanwhile_is_no_change() {
    let mut project = Project::new();
    project.write("a", "old");
    let script = |text| {
        format!("await parallel([() => agent('write {text}'), () => agent('talk {text}').then(() => agent('cat a'))])")
    };
    project.launch(&script("quickly"), Policy::default());
    let second = project.launch(&script("slowly"), Policy::default());
    assert_eq!((second.served, second.looks), (vec!["cat a".to_owned()], 0));
}

#[test]
fn a_result_that_is_served_twice_names_the_agent_that_was_paid() {
    let mut project = Project::new();
    for launch in 1..=3 {
        project.launch(&after_live_call(launch, "[['talk']]"), Policy::default());
    }
    let served = Served::of(&project.run());
    assert_eq!(["a2-2", "a3-2"].map(|agent| served.source(&agent.into()).unwrap().agent.to_string()), ["a1-2", "a1-2"]);
}

#[test]
fn identical_calls_each_get_their_own_result_and_one_more_is_paid_for() {
    let mut project = Project::new();
    let first = project.launch(&after_live_call(1, "[['vote'], ['vote']]"), Policy::default());
    let second = project.launch(&after_live_call(2, "[['vote'], ['vote'], ['vote']]"), Policy::default());
    assert_eq!(second.paid, ["begin", "vote"]);
    assert_eq!(second.result.unwrap().as_array().unwrap()[..2], first.result.unwrap().as_array().unwrap()[..]);
}

#[test]
fn a_call_whose_options_are_not_what_the_follower_thinks_is_not_served() {
    let mut project = Project::new();
    let script = |launch| format!("await agent('begin {launch}')\nawait agent('same')\nawait agent('think')");
    project.launch(&script(1), Policy::default());
    project.real_script = Some("await agent('begin 2')\nawait agent('think', { effort: 'max' })\nawait agent('same')");
    let second = project.launch(&script(2), Policy::default());
    assert_eq!(second.paid, ["begin 2", "think"]);
    assert_eq!(second.served, ["same"]);
}

#[test]
fn the_script_is_followed_past_a_failure() {
    let mut project = Project::new();
    let script =
        "const dead = await agent('die')\nreturn await parallel([1, 2].map(n => () => agent(`talk ${n} ${dead}`)))";
    project.launch(script, Policy::default());
    let second = project.launch(script, Policy::default());
    assert_eq!((second.paid.len(), second.served.len()), (0, 2));
    let [Notice::Ended(progress)] = &second.notices[..] else { panic!("{:?}", second.notices) };
    assert_eq!(progress.failed, ["die".into()]);
}

#[test]
fn nothing_is_served_if_the_settings_say_never() {
    let mut project = Project::new();
    project.launch(&after_live_call(1, "[['talk']]"), Policy::default());
    let second = project.launch(&after_live_call(2, "[['talk']]"), Policy { reuse: Reuse::Never, ..Policy::default() });
    assert_eq!(second.served, NONE);
}

const THREE_THEN_60: &str = "
for (const n of [0, 1, 2]) await agent(`talk ${n}`)
return await parallel(Array.from({ length: 60 }, (_, n) => () => agent(`verify ${n}`)))";

#[test]
fn a_fan_out_that_cannot_fit_is_paused_before_it_starts_and_nothing_is_paid_twice() {
    let mut project = Project::new();
    let first = project.launch(THREE_THEN_60, max_usd(20));
    let breach = pause_of(&first);
    assert_eq!((&breach.limit, breach.ahead.calls, first.dollars), (&Limit::UsdAhead(Usd::cents(2000)), 60, 3));
    assert_eq!(breach.ahead.name.as_deref(), Some("verify"));
    let second = project.launch(THREE_THEN_60, max_usd(100));
    assert_eq!((second.dollars, second.was_stopped), (60, false));
}

#[test]
fn where_nothing_has_run_yet_at_most_one_call_is_paid_to_learn_that_a_fan_out_cannot_fit() {
    let script = "await parallel(Array.from({ length: 60 }, (_, n) => () => agent(`verify ${n}`)))";
    let seen = Project::new().launch(script, max_usd(20));
    assert!(matches!(pause_of(&seen).limit, Limit::UsdAhead(_)) && seen.dollars <= 1, "{}", seen.dollars);
}

#[test]
fn calls_that_will_be_served_do_not_count_against_a_limit() {
    let mut project = Project::new();
    let calls = "Array.from({ length: 30 }, (_, n) => [`talk ${n}`])";
    project.launch(&after_live_call(1, calls), Policy::default());
    let second = project.launch(&after_live_call(2, calls), Policy { max_calls: Some(1), ..max_usd(2) });
    assert_eq!((second.served.len(), second.was_stopped), (30, false));
}

#[test]
fn running_agents_make_no_request_once_the_limit_is_spent() {
    let script =
        "for (const n of [0, 1, 2]) await agent(`talk ${n}`)\nawait parallel([0, 1].map(n => () => agent(`dig ${n}`)))";
    let seen = Project::new().launch(script, max_usd(8));
    assert_eq!(pause_of(&seen).limit, Limit::UsdSpent(Usd::cents(800)));
    assert!((8..=9).contains(&seen.dollars), "{}", seen.dollars);
}

#[test]
fn a_request_is_counted_once_if_its_transcript_is_read_before_its_event() {
    let mut project = Project::new();
    project.events_are_late = true;
    let seen = project.launch("await agent('talk')\nawait agent('die')", Policy::default());
    assert!(
        matches!(&seen.notices[..], [Notice::Ended(progress)] if progress.spent == Usd::cents(100)),
        "{:?}",
        seen.notices
    );
}

#[test]
fn a_full_window_pauses_a_launch() {
    let mut project = Project::new();
    project.window_percent = 85.0;
    let policy = |percent| Policy { max_window_percent: Some(percent), ..Policy::default() };
    let paused = project.launch("await agent('talk')", policy(80.0));
    assert!(matches!(pause_of(&paused).limit, Limit::Window(..)) && paused.dollars == 0);
    assert_eq!(project.launch("await agent('talk')", policy(90.0)).dollars, 1);
}

#[test]
fn an_answer_lifts_the_limit_raises_it_or_pauses() {
    for (answer, dollars) in [("Go on without a limit", 63), ("$70", 63), ("Pause", 3), ("what?", 3)] {
        let mut project = Project::new();
        project.answer = Some(answer);
        let seen = project.launch(THREE_THEN_60, max_usd(20));
        assert_eq!((seen.dollars, seen.questions.len()), (dollars, 1), "{answer}");
    }
}

#[test]
fn with_no_limit_a_person_is_asked_once_and_nobody_else_is_ever_stopped() {
    let mut project = Project::new();
    assert_eq!(project.launch(THREE_THEN_60, Policy::default()).dollars, 63);
    let mut project = Project::new();
    project.answer = Some("Go on without a limit");
    let seen = project.launch(THREE_THEN_60, Policy::default());
    assert_eq!((seen.dollars, seen.questions.len()), (63, 1));
}

#[test]
fn a_loop_that_made_up_results_never_end_is_no_reason_to_ask() {
    let mut project = Project::new();
    project.answer = Some("Pause");
    let seen = project.launch("while (!(await agent('talk')).includes('saw'));", Policy::default());
    assert_eq!((seen.dollars, seen.questions.len()), (1, 0));
}

#[test]
fn a_watcher_counts_the_same_from_the_files_as_the_plugin_did() {
    let mut project = Project::new();
    let seen = project.launch(&after_live_call(1, "[['talk'], ['die']]"), Policy::default());
    let [Notice::Ended(counted)] = &seen.notices[..] else { panic!("{:?}", seen.notices) };
    fs::remove_dir_all(project.config_dir().join("wfx")).unwrap();
    let read = Watcher::new(project.run(), project.store(), Prices::builtin()).look(Timestamp::now()).unwrap();
    assert_eq!((read.state, read.done, read.spent), (State::Ended, 2, Usd::cents(200)));
    assert_eq!((read.done, &read.failed, read.spent), (counted.done, &counted.failed, counted.spent));
}

#[test]
fn notes_hold_no_prompt_and_only_their_owner_can_read_them() {
    let mut project = Project::new();
    project.launch("await agent('a secret plan', { label: 'plan' })", Policy::default());
    let notes = Notes::new(&project.config_dir());
    let calls = fs::read_to_string(notes.folder().join("calls/wf_00000000-000.jsonl")).unwrap();
    assert!(calls.contains("\"plan\"") && !calls.contains("secret"), "{calls}");
    assert!(notes.last_sign().is_some_and(|sign| sign.failure.is_none()) && !notes.is_following("toolu_1"));
    #[cfg(unix)]
    assert_eq!(std::os::unix::fs::MetadataExt::mode(&notes.folder().metadata().unwrap()) & 0o777, 0o700);
}
