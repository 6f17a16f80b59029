//! Files that users write: args, prices, fixtures, scripts and settings; and the hook's event.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use proptest::prelude::*;
use proptest::sample::select;
use serde_json::{Value, json};
use wf_check::check::{Checker, Seed};
use wf_check::fixture::{self, Fixture, Settings};
use wf_core::usage::Speed;
use wf_core::{ClientVersion, Json, Rules, Script, Tokens, Usage};
use wf_cost::Prices;
use wf_diff::json::{changes, merge_patch};

use super::harm::{Harm, harmed, harms};
use super::{lines_in, saved, slow};
use crate::support::{SAVED_FORMS, Scene};

const FIXTURES: &[&str] = &["gate.toml", "failures.toml", "frozen/rare.toml", "frozen/resumed.toml"];
const SCRIPTS: &[&str] = &[
    "tests/fixtures/review.js",
    "tests/fixtures/frozen/rare.js",
    "corpus/demo/marketing-pack/project/workflow.js",
    "corpus/demo/review-and-fix/project/workflow.js",
];

fn in_repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

fn any_json() -> impl Strategy<Value = Value> {
    let leaf = prop_oneof![
        any::<Option<bool>>().prop_map(Value::from),
        any::<i32>().prop_map(Value::from),
        ".{0,6}".prop_map(Value::from)
    ];
    leaf.prop_recursive(3, 12, 4, |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..4).prop_map(Value::from),
            prop::collection::vec((".{0,3}", inner), 0..4).prop_map(Value::from_iter),
        ]
    })
}

/// Its text, and what was read from that.
fn harmed_fixture(name: &str, harms: &[Harm]) -> (String, fixture::Result<Fixture>) {
    let path = in_repository("tests/fixtures").join(name);
    let text = String::from_utf8_lossy(&harmed(fs::read(&path).unwrap(), harms)).into_owned();
    let read = Fixture::parse(&text, &path);
    (text, read)
}

fn harmed_script(name: &str, harms: &[Harm]) -> Script {
    Script::read(&saved(harmed(fs::read(in_repository(name)).unwrap(), harms))).unwrap()
}

proptest! {
    #[test]
    fn args_are_the_same_however_they_are_saved(args in any_json(), (_, form) in select(&SAVED_FORMS)) {
        prop_assert_eq!(Json::read(&saved(form(&format!("{args:#}\n")))).unwrap().to_value(), args);
    }

    #[test]
    fn harmed_args_are_named_or_can_be_compared_and_patched(args in any_json(), harms in harms()) {
        let (clean, file) = (Json::of(&args), saved(harmed(format!("{args:#}"), &harms)));
        match Json::read(&file) {
            Ok(read) => {
                prop_assert!(!changes(Some(&clean), Some(&read)).is_empty() || clean.is_same_as(&read));
                prop_assert_eq!(merge_patch(Some(&clean), &read).text().chars().next(), read.text().chars().next());
            }
            Err(error) => prop_assert!(error.to_string().starts_with(file.to_str().unwrap()), "{error}"),
        }
    }

    #[test]
    fn a_harmed_price_file_is_named_or_prices_any_usage(harms in harms(), counts: [u64; 5]) {
        let file = saved(harmed(fs::read(in_repository("crates/wf-cost/prices.json")).unwrap(), &harms));
        let mut usage = Usage::default();
        usage.add_request(&"claude-haiku-5-5".into(), Speed::Fast, Tokens::from_classes(counts));
        match Prices::read(&file) {
            Ok(prices) => prop_assert_eq!(prices.cost(&usage).unpriced_tokens, 0),
            Err(error) => prop_assert!(error.to_string().starts_with(file.to_str().unwrap()), "{error}"),
        }
    }

    #[test]
    fn a_harmed_fixture_is_read_or_its_line_is_named(name in select(FIXTURES), harms in harms()) {
        match harmed_fixture(name, &harms) {
            (text, Err(fixture::Error::Invalid { line, .. })) => prop_assert!((1..=lines_in(text.as_bytes())).contains(&(line as usize))),
            (_, read) => prop_assert!(matches!(read, Ok(_) | Err(fixture::Error::TooNew { .. })), "{:?}", read.err()),
        }
    }

    #[test]
    fn a_harmed_script_is_taken_or_refused_at_a_place_in_it(name in select(SCRIPTS), harms in harms()) {
        let script = harmed_script(name, &harms);
        let span = script.refusal(&Rules::newest()).and_then(|refusal| refusal.span);
        prop_assert!(span.is_none_or(|span| span.end <= script.text().len()));
    }
}

proptest! {
    #![proptest_config(slow())]

    #[test]
    fn a_harmed_fixture_that_opens_can_be_tested_and_updated(
        (name, harms) in (select(FIXTURES), harms()).prop_filter("it opens", |(name, harms)| harmed_fixture(name, harms).1.is_ok()),
    ) {
        let (fixture, settings) = (harmed_fixture(name, &harms).1.unwrap(), Settings::default());
        if fixture.test(&settings).is_ok_and(|report| report.meets_expectations() && !report.passed()) {
            let error = fixture.update(None, Path::new(""), &settings).err();
            prop_assert!(matches!(error, None | Some(fixture::Error::NotRepeatable(_))), "{error:?}");
        }
    }

    #[test]
    fn each_finding_in_a_harmed_script_has_a_place_in_it(name in select(SCRIPTS), harms in harms(), seed in 0..12u64) {
        let script = harmed_script(name, &harms);
        let checker = Checker { seeds: vec![Seed(seed)], ..Checker::new(ClientVersion::NEWEST_TESTED) };
        for finding in checker.check(&script).unwrap().findings {
            prop_assert!(finding.place.column() <= finding.place.source_line().chars().count() + 1);
        }
    }

    #[test]
    fn harmed_settings_get_the_hook_or_stay_as_they_are(harms in harms()) {
        let hook = json!({ "matcher": "Bash", "hooks": [{ "type": "command", "command": "lint", "timeout": 5 }] });
        let settings = json!({ "model": "opus", "hooks": { "PreToolUse": [hook], "Stop": [] } });
        let (scene, before) = (Scene::empty(), harmed(format!("{settings:#}"), &harms));
        scene.write(".claude/settings.json", &before);
        match scene.output(&["hook", "--install"]).status.code() {
            Some(0) => prop_assert!(scene.read(".claude/settings.json").parse::<Json>().unwrap().text().contains("\"Workflow\"")),
            status => prop_assert_eq!((status, fs::read(scene.project().join(".claude/settings.json")).unwrap()), (Some(1), before)),
        }
    }

    #[test]
    fn no_harm_to_its_event_makes_the_hook_panic_or_block(harms in harms()) {
        let scene = Scene::after("marketing-pack", "2.1.358", 3);
        let input = json!({ "scriptPath": "workflow.js", "args": { "$resume": { "post": "Other." } }, "resumeFromRunId": scene.run_id() });
        let event = json!({
            "hook_event_name": "PreToolUse", "tool_name": "Workflow", "tool_input": input, "cwd": scene.project(),
            "transcript_path": scene.conversation(), "session_id": scene.session_dir().file_name().unwrap().to_str(),
        });
        let mut command = scene.command(&["hook"]);
        command.env_remove("CLAUDE_PROJECT_DIR");
        let mut hook = command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
        hook.stdin.take().unwrap().write_all(&harmed(event.to_string(), &harms)).unwrap();
        let output = hook.wait_with_output().unwrap();
        let said = String::from_utf8_lossy(&output.stderr);
        prop_assert!(matches!(output.status.code(), Some(0 | 1)) && !said.contains("panicked"), "{said}");
    }
}
