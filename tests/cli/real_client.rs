//! `wfx salvage` and `wfx hook`, confirmed by released clients. docs/salvage.md says how to run these.

use wf_record::{Case, Observed, Recorder, Status, corpus_folder};

use crate::support::{FLAT, LANES, NEWEST, NO_GAPS, WFX};

const OLDEST: &str = "2.1.156";

fn corpus_case(name: &str) -> Case {
    Case::read(&corpus_folder().join(format!("cases/{name}.toml"))).unwrap()
}

/// `rest` is the case's TOML after its script.
fn case(body: &str, rest: &str) -> Case {
    format!("script = '''\nexport const meta = {{ name: 'test', description: 'Test' }}\n{body}\n'''\n{rest}")
        .parse()
        .unwrap()
}

fn record(case: &Case, release: &str) -> Vec<Observed> {
    let recorder = Recorder { wfx: Some(WFX.into()), ..Recorder::default() };
    let steps = recorder.record("test", case, release.parse().unwrap(), tempfile::tempdir().unwrap().path()).unwrap();
    steps.into_iter().map(|step| step.observed).collect()
}

fn live(launch: &Observed) -> Vec<&str> {
    assert_eq!(launch.status, Status::Completed, "{}", launch.error);
    let labels: Vec<_> =
        launch.calls.iter().filter(|call| !call.cached).map(|call| call.label.as_deref().unwrap()).collect();
    assert_eq!(labels.len(), launch.live_prompts.len());
    labels
}

/// The case up to launch `number`, which resumes the run that `wfx salvage` names.
fn after_salvage(mut case: Case, release: &str, number: usize, options: &str) -> Vec<Observed> {
    case.launches.truncate(number);
    let launch = &mut case.launches[number - 1];
    let args = launch.args.as_ref().map(|args| format!("--args '{args}'")).unwrap_or_default();
    launch.before = Some(format!(r#""$WFX" salvage "$RUN_ID" --client {release} {args} {options}"#));
    record(&case, release)
}

fn salvaged(case: Case, release: &str, number: usize, options: &str) -> Observed {
    let mut launches = after_salvage(case, release, number, options);
    assert_ne!(launches[0].run_id, launches[number - 1].run_id);
    launches.pop().unwrap()
}

fn with_nothing_to_salvage(case: Case, release: &str, number: usize) -> Observed {
    let mut launches = after_salvage(case, release, number, "");
    assert_eq!(launches[0].run_id, launches[number - 1].run_id);
    assert!(launches[number - 1].before_output.as_ref().unwrap().contains("A salvage gains nothing"));
    launches.pop().unwrap()
}

#[test]
#[ignore = "runs a real client"]
fn a_wide_fan_out_runs_only_its_failure_and_its_summary() {
    for release in [FLAT, LANES] {
        assert_eq!(live(&record(&corpus_case("wide-fan-out"), release)[1]).len(), 38);
        assert_eq!(live(&salvaged(corpus_case("wide-fan-out"), release, 2, "")), ["review:src/part4.rs", "summary"]);
    }
}

#[test]
#[ignore = "runs a real client"]
fn an_edited_sibling_costs_only_itself_and_the_merge() {
    let plain = record(&corpus_case("parallel-edit"), NEWEST).remove(2);
    assert_eq!(live(&plain).len(), 4);
    let resumed = salvaged(corpus_case("parallel-edit"), NEWEST, 3, "");
    assert_eq!(live(&resumed), ["c", "merge"]);
    // The client adds a warning to later prompts if a row that it serves lacks what it noted there.
    assert_eq!(
        resumed.live_prompts,
        plain
            .live_prompts
            .iter()
            .filter(|it| !it.ends_with(" d.") && !it.ends_with(" e."))
            .cloned()
            .collect::<Vec<_>>()
    );
}

#[test]
#[ignore = "runs a real client"]
fn an_upgrade_and_a_race_cost_nothing() {
    for name in ["client-upgraded", "race-then-new-args"] {
        assert_eq!(live(&record(&corpus_case(name), NEWEST)[1]).len(), 3, "{name}");
        assert_eq!(live(&salvaged(corpus_case(name), NEWEST, 2, "")), [""; 0], "{name}");
    }
}

#[test]
#[ignore = "runs a real client"]
fn what_follows_an_edit_in_sequence_still_runs() {
    assert_eq!(live(&with_nothing_to_salvage(corpus_case("trailing-space"), NEWEST, 2)).len(), 3);
}

const BUILD_THEN_REVIEW: &str = "await agent('Build it.', { label: 'build' })
return await agent('Review the code.', { label: 'review' })";

#[test]
#[ignore = "runs a real client"]
fn a_review_runs_live_if_its_build_ran_again_in_an_earlier_launch() {
    let steps = "[[step]]\n[[step]]\nedit = [['Build it', 'Build it well']]\nstop_at = 'Review'\nagent = [{ match = 'Review', fail = 'hang' }]\n[[step]]";
    for release in [FLAT, NEWEST] {
        assert_eq!(live(&with_nothing_to_salvage(case(BUILD_THEN_REVIEW, steps), release, 3)), ["review"]);
    }
}

#[test]
#[ignore = "runs a real client"]
fn two_calls_that_swapped_places_run_live() {
    let body = "for (const step of args) await agent(`Do ${step}.`, { label: step })";
    let steps = "[[step]]\nargs = '[\"a\",\"b\"]'\n[[step]]\nargs = '[\"b\",\"a\"]'";
    assert_eq!(live(&with_nothing_to_salvage(case(body, steps), NEWEST, 2)), ["b", "a"]);
}

#[test]
#[ignore = "runs a real client"]
fn the_user_can_overrule() {
    for release in [FLAT, NEWEST] {
        let edited = case(BUILD_THEN_REVIEW, "[[step]]\n[[step]]\nedit = [['Build it', 'Build it well']]");
        assert_eq!(live(&salvaged(edited.clone(), release, 2, "--keep review")), ["build"]);
        assert_eq!(live(&salvaged(edited.clone(), release, 2, "--keep build --rerun review")), ["review"]);
        let supplied = salvaged(edited, release, 2, r#"--result 'review="Fine."'"#);
        assert_eq!((live(&supplied), &supplied.result), (vec!["build"], &"Fine.".into()));
    }
    for release in [NO_GAPS, FLAT, NEWEST] {
        assert_eq!(live(&salvaged(corpus_case("failed-early"), release, 2, "--accept-failures")), [""; 0]);
    }
}

#[test]
#[ignore = "runs a real client"]
fn prompts_that_depend_on_the_order_of_finishing_are_served_in_that_order() {
    let mut racy = corpus_case("shared-state-race");
    racy.launches[1].args = Some("1".into());
    assert_ne!(live(&record(&racy, NEWEST)[1]).len(), 0);
    assert_eq!(live(&salvaged(racy.clone(), NEWEST, 2, "")), [""; 0]);
    assert_eq!(live(&salvaged(racy, NEWEST, 2, "--rerun extend:b")), ["extend:b"]);
}

#[test]
#[ignore = "runs a real client"]
fn a_journal_is_brought_over_from_another_session() {
    let remember = r#"echo "$RUN_ID" > first-run"#;
    let bring = r#""$WFX" salvage "$(cat first-run)" --session "$SESSION_ID" --script workflow.js"#;
    let other = "export const meta = { name: 'other', description: 'Opens the session' }";
    let mut moved = case(BUILD_THEN_REVIEW, "[[step]]\n[[step]]\nnew_session = true\nresume = false\n[[step]]");
    (moved.launches[1].before, moved.launches[1].script) = (Some(remember.into()), Some(other.into()));
    (moved.launches[2].before, moved.launches[2].script) = (Some(bring.into()), moved.script.clone());
    let launches = record(&moved, NEWEST);
    assert_ne!(launches[0].session_id, launches[2].session_id);
    assert_eq!((live(&launches[2]).len(), &launches[2].result), (0, &launches[0].result));
}

#[test]
#[ignore = "runs a real client"]
fn a_salvaged_run_is_resumed_and_salvaged_again() {
    let mut again = corpus_case("parallel-edit");
    again.launches[2].before = Some(r#""$WFX" salvage "$RUN_ID""#.into());
    again.launches.push(wf_record::Launch { edit: vec![("'a', ".into(), "'z', 'a', ".into())], ..Default::default() });
    for release in [FLAT, NEWEST] {
        assert_eq!(live(&salvaged(again.clone(), release, 4, "")), ["z", "merge"]);
    }
}

#[test]
#[ignore = "runs a real client"]
fn a_run_is_refused_while_it_is_going_and_salvaged_after_a_crash() {
    let steps = "step = [
        { stop_at = 'Review', crash = true, agent = [{ match = 'Build', tool_calls = 1 }, { match = 'Review', fail = 'hang' }] },
        { before = 'cat meanwhile; \"$WFX\" salvage' }]";
    let meanwhile = serde_json::json!({ "type": "command", "command": r#""$WFX" salvage > meanwhile 2>&1 || true"# });
    let settings = serde_json::json!({ "hooks": { "PreToolUse": [{ "matcher": "Read", "hooks": [meanwhile] }] } });
    let mut crashing = case(BUILD_THEN_REVIEW, steps);
    crashing.files.insert(".claude/settings.json".into(), settings.to_string());
    for release in [OLDEST, FLAT, NEWEST] {
        let launches = record(&crashing, release);
        let printed = launches[1].before_output.as_ref().unwrap();
        assert!(printed.contains("is still running"), "{release}: {printed}");
        assert_eq!(live(&launches[1]), ["review"]);
    }
}

/// The case with the hook installed by `wfx hook --install`.
fn hooked(mut case: Case) -> Case {
    case.launches[0].before = Some(r#""$WFX" hook --install"#.into());
    case
}

#[test]
#[ignore = "runs a real client"]
fn the_hook_stops_the_fourth_launch_of_marketing_pack_once() {
    let mut pack = hooked(corpus_case("marketing-pack"));
    pack.launches.push(pack.launches[3].clone());
    for release in [OLDEST, FLAT, NEWEST] {
        let launches = record(&pack, release);
        assert_eq!([1, 2, 4].map(|number| live(&launches[number]).len()), [1, 1, 7]);
        assert_eq!(launches[3].status, Status::Refused);
        assert!(launches[3].error.to_string().contains("prompt changed at byte 57"), "{}", launches[3].error);
    }
}

#[test]
#[ignore = "runs a real client"]
fn the_hook_stops_a_relaunch_of_a_waiting_run() {
    let mut pack = hooked(corpus_case("marketing-pack"));
    pack.launches.truncate(2);
    pack.launches[1].resume = Some(false);
    let launches = record(&pack, NEWEST);
    assert!(launches[1].error.to_string().contains(&launches[0].run_id) && launches[1].status == Status::Refused);
}

#[test]
#[ignore = "runs a real client"]
fn stored_args_reach_the_script_and_the_next_resume() {
    let steps = r#"
        step = [{ args = '{"$file":"first.json"}' }, { args = '{"$resume":{"b":2}}' }, { args = '{"$resume":{"c":3}}' },
                { args = '{"$file":"gone.json"}', before = '"$WFX" args "$RUN_ID@2" | wc -c' }]"#;
    let mut stored = hooked(case("await agent('Go.', { label: 'go' }); return { ...args, a: args.a.length }", steps));
    stored.files.insert(".claude/workflow-args/first.json".into(), format!(r#"{{"a":"{}"}}"#, "x".repeat(60_000)));
    for release in [OLDEST, FLAT, NEWEST] {
        let launches = record(&stored, release);
        assert_eq!(
            launches[2].result,
            serde_json::json!({ "a": 60_000, "b": 2, "c": 3 }),
            "{release}: {}",
            launches[2].error
        );
        assert_eq!((launches[3].status, launches[3].before_output.as_deref()), (Status::Refused, Some("60015\n")));
    }
}

#[test]
#[ignore = "runs a real client"]
fn without_the_plugins_reuse_the_hook_switches_a_resume_to_a_salvage() {
    for release in ["2.1.246", LANES] {
        let launches = record(&hooked(corpus_case("wide-fan-out")), release);
        assert_eq!(live(&launches[1]), ["review:src/part4.rs", "summary"], "{release}");
        assert_ne!(launches[0].run_id, launches[1].run_id);
    }
}

#[test]
#[ignore = "runs a real client"]
fn the_plugin_and_an_installed_hook_act_once() {
    let mut both = hooked(corpus_case("wide-fan-out"));
    both.plugin = Some("plugin".into());
    both.launches[1].after = Some(r#""$WFX" runs --json"#.into());
    // This release has no mods, so both entries see the same wasteful resume.
    let launches = record(&both, "2.1.246");
    assert_eq!(live(&launches[1]).len(), 2);
    assert!(launches[1].after_output.as_ref().unwrap().contains(r#""total": 2"#));
}
