//! Fixtures as people write them, and what `wfx test` tells CI.

use std::path::Path;

use insta::assert_snapshot;

use crate::support::{Scene, copy_folder};

/// A project that holds the files of tests/fixtures.
fn scene() -> Scene {
    let scene = Scene::empty();
    copy_folder(&Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures"), &scene.project());
    scene
}

fn tested(body: &str) -> String {
    let scene = scene();
    scene.write("it.toml", format!("version = 1\nscript = 'review.js'\n{body}"));
    scene.text(&["test", "it.toml"])
}

/// Never edit these files to make this pass: users have such files too.
#[test]
fn version_1_files_open_and_pass() {
    let answer = scene().json(&["test", "."]);
    assert_eq!([&answer["passed"], &answer["failed"]], [4, 0], "{answer}");
}

#[test]
fn a_fault_is_an_error_that_names_its_line() {
    let call = "[[launch]]\n[[launch.frozen.call]]\nindex = 1\nlabel = 'a'\n";
    let faults = [
        ("clinet = '2.1.358'", "line 3: unknown field `clinet`"),
        ("client = 'new'", "line 3: expected a Claude Code version"),
        ("[[launch]]\narg = 1", "line 4: unknown field `arg`"),
        ("[[launch]]\n\nexpect.cashed = ['a']", "line 5: unknown field `cashed`"),
        ("[[launch]]\nexpect.cached = 'a'", "line 4: invalid type"),
        ("[[answer]]\nlabel = 'a'\ndelay = 5", "line 5: unknown field `delay`"),
        ("[[answer]]\nlabel = 'a'\nfail = 'api_error'", "line 5: unknown variant `api_error`"),
        ("[[answer]]\nlabel = 'a'\nresult = 1\nfail = 'hang'", "line 3: give `result` or `fail`, not both"),
        ("[[answer]]\nresult = 1", "line 3: missing field `label`"),
        ("[[launch]]\nargs_json = '{a: 1}'", "line 4: `args_json` is not JSON"),
        ("[[launch]]\nargs = { on = 2027-01-02 }", "line 3: `args` holds a date"),
        ("[[launch]]\nargs = [nan]", "line 3: `args` holds a date, `nan`"),
        ("[[launch]]\nargs = null", "line 4: "),
        ("[[launch]]\nhistory = true", "line 3: a launch that is history"),
        (&format!("{call}cached_from = '1.1'"), "line 7: `1.1` is not an earlier"),
        (&format!("{call}after = 'end 1'"), "line 7: `end 1` is not a step"),
        (&format!("{call}lane = '#1.0'"), "line 7: no step has opened"),
        (&format!("{call}prompt = 'a'"), "line 4: this call lacks a `result`"),
        (&format!("{call}usage = [{{ ouput = 1 }}]"), "line 7: unknown field `ouput`"),
    ];
    for (body, message) in faults {
        let text = tested(body);
        assert!(text.contains(&format!("it.toml, {message}")) && text.ends_with("exit 2"), "{body}\n{text}");
    }
}

#[test]
fn a_newer_version_is_refused_before_its_fields_are_read() {
    let scene = scene();
    scene.write("it.toml", "version = 2\nnovelty = true");
    assert!(scene.text(&["test", "it.toml"]).contains("a version 2 fixture, and this wfx reads up to version 1"));
}

#[test]
fn each_expectation_can_fail() {
    assert_snapshot!(tested(
        "[[answer]]
         label = 'reveiw:*'
         [[launch]]
         args.files = ['a.rs']
         answer = [{ label = 'review:*', result.bugs = [], tokens = 70 }]
         expect.result.bugs = []
         expect.result.status = 'published'
         expect.not_called = ['rep*']
         expect.live = ['publish']
         expect.max_calls = 1
         expect.max_tokens = 100
         [[launch]]
         args.files = ['b.rs']
         answer = [{ label = 'review:*', result.bugs = [] }]
         expect.cached = ['report']
         expect.throws = 'Error'
         expect.max_live_calls = 1
         [[launch]]
         args.files = ['a.rs']
         answer = [{ label = 'report', result = 'unused' }]
         expect.live = ['report']
         [[launch]]"
    ));
}

#[test]
fn absent_args_are_not_null() {
    let scene = scene();
    scene.write(
        "review.js",
        "export const meta = { name: 'a', description: 'b' }\nreturn JSON.stringify([typeof args, args])",
    );
    let launches = r#"launch = [
        { expect.result = '["undefined",null]' },
        { args_json = 'null', expect.result = '["object",null]' },
        { args = { z = 1, a = 2.5 }, expect.result = '["object",{"z":1,"a":2.5}]' },
    ]"#;
    scene.write("it.toml", format!("version = 1\nscript = 'review.js'\n{launches}"));
    assert_eq!(scene.json(&["test", "it.toml"])["passed"], 1);
}

#[test]
fn no_fixtures_is_not_a_pass() {
    let scene = scene();
    scene.write("empty/README.md", "");
    for args in [&["test"][..], &["test", "empty"], &["test", "gate.toml", "missing"]] {
        let text = scene.text(args);
        assert!(text.contains("no fixtures found") && text.ends_with("exit 2"), "{text}");
    }
}

#[test]
fn reports_for_ci_keep_any_label_as_text() {
    let scene = scene();
    scene.edit("review.js", "label: 'publish'", r#"label: 'publish <a b="&">]]>\0\x1b[2J\uffff\ud800%0A::error::'"#);
    scene.edit("gate.toml", "max_live_calls = 1", "not_called = ['publish*']");
    scene.write("broken.toml", "version = 1\nscirpt = 'a'");
    let text = scene.text(&[
        "test",
        "gate.toml",
        "broken.toml",
        "frozen/resumed.toml",
        "--github",
        "--junit",
        "out/junit.xml",
    ]);
    assert_snapshot!(format!("{text}\n{}", scene.read("out/junit.xml")));
}

#[test]
fn a_report_never_takes_the_place_of_a_fixture() {
    let scene = scene();
    let before = scene.read("gate.toml");
    assert!(scene.text(&["test", "failures.toml", "--junit", "gate.toml"]).ends_with("exit 2"));
    assert_eq!(scene.read("gate.toml"), before);
    assert!(scene.text(&["test", "gate.toml", "--junit", "-"]).starts_with("<?xml"));
}

#[test]
fn a_result_that_the_client_would_never_deliver_gets_a_warning() {
    let answered = |result: &str| {
        tested(&format!("[[answer]]\nlabel = 'review:*'\n{result}\n[[launch]]\nargs = {{ files = ['a', 'b'] }}"))
    };
    let text = answered("result = { bugs = 'none' }");
    assert_eq!(text.matches("line 3: no agent could give this result").count(), 1, "{text}");
    assert!(text.contains("at /bugs") && text.ends_with("exit 0"), "{text}");
    assert!(!answered("result = { bugs = [] }").contains("Warning"));
}

#[test]
fn a_script_that_is_not_there_is_told_with_its_line() {
    let scene = scene();
    scene.write("deeper/it.toml", "version = 1\nscript = 'review.js'");
    let text = scene.text(&["test", "deeper/it.toml"]);
    assert!(text.contains("it.toml, line 2: there is no") && text.contains("own folder"), "{text}");
}
