use serde_json::{Value, json};

use super::tools::{ToolCall, ToolResult};
use super::*;

fn described(acts: impl IntoIterator<Item = Act>) -> String {
    let describe = |act| match act {
        Act::Read { path, .. } => format!("read {path}"),
        Act::Wrote { path, left: Content::Absent } => format!("removed {path}"),
        Act::Wrote { path, .. } => format!("wrote {path}"),
        Act::Looked(_) => "looked".to_owned(),
        other => format!("{other:?}").to_lowercase(),
    };
    acts.into_iter().map(describe).collect::<Vec<_>>().join(", ")
}

fn shell(command: &str) -> String {
    let call = ToolCall { name: "Bash".into(), input: json!({ "command": command }), cwd: "/p".into() };
    described(call.acts(&ToolResult::Gave(String::new())))
}

#[test]
fn only_commands_that_are_known_to_change_nothing_are_looks() {
    for line in [
        "grep -rn 'a > b' src 2>/dev/null | sort | uniq -c | head -5",
        "cd src && sed -n '10,$p' a.rs; git -C .. diff --stat",
        "find . -name '*.rs' | wc -l",
        "echo src/*",
    ] {
        assert_eq!(shell(line), "looked", "{line}");
    }
    for line in [
        "cargo test | tail",
        "find . -delete",
        "./cat a",
        "PATH=. cat a",
        "sort -uo a a",
        "uniq a b",
        "sed -n 'w out' a",
        "git stash",
        "git -c core.pager=x log",
        "echo \"$(make)\"",
        "diff <(make) a",
        "rg --pre ./x y",
        "ls | xargs touch",
    ] {
        assert_eq!(shell(line), "ran", "{line}");
    }
}

#[test]
fn a_line_names_the_files_that_it_writes() {
    for (line, expected) in [
        ("mkdir -p out && cat > out/a.md <<'EOF'\nmake\nEOF", "wrote /p/out/a.md"),
        ("cd src; echo x >> ../b; rm -f /tmp/c", "wrote /p/b, removed /tmp/c"),
        ("grep x a > found", "ran, wrote /p/found"),
        ("mv a b", "ran, removed /p/a, wrote /p/b"),
        ("echo x > $OUT", "ran"),
        ("cd \"$DIR\" && echo x > a", "ran"),
        ("git checkout -b fix && git commit -am x", "ran, branched(\"fix\"), committed"),
    ] {
        assert_eq!(shell(line), expected, "{line}");
    }
}

#[test]
fn what_was_read_is_compared_as_far_as_it_was_shown() {
    let whole = Content::shown("     1→one\n     2→two\n     3→\n\n<system-reminder>", None);
    let matches = |content: Content, texts: [&str; 3]| texts.map(|text| content.matches(Some(text)));
    assert_eq!(matches(whole, ["\u{feff}one\r\ntwo\r\n", "one\ntwo", "one\ntwo\nthree\n"]), [true, false, false]);
    assert_eq!(matches(Content::shown("2\ttwo", Some(1)), ["1\ntwo\n3", "two", "1\n2\n"]), [true, false, false]);
    assert_eq!(matches(Content::shown("2\ttwo", Some(9)), ["1\ntwo", "1\ntwo\n3", ""]), [true, false, false]);
    assert_eq!([whole, Content::Unknown, Content::Absent].map(|content| content.matches(None)), [false, false, true]);
}

#[test]
fn paths_of_either_system_are_made_absolute() {
    assert_eq!(absolute("/p/src", "./../a\\b"), "/p/a\\b");
    assert_eq!(absolute("C:\\p", "src\\a.rs"), "C:/p/src/a.rs");
    assert_eq!(absolute("C:\\p", "\\\\host\\share\\a"), "//host/share/a");
}

#[test]
fn a_transcript_gives_each_step_its_time_and_a_damaged_row_is_a_gap() {
    let row = |kind: &str, second: u8, block: Value| {
        let (time, message) = (format!("2027-01-01T00:00:0{second}Z"), json!({ "model": "m", "content": [block] }));
        format!(
            "{}\n",
            json!({ "type": kind, "timestamp": time, "cwd": "/p", "gitBranch": "main", "message": message })
        )
    };
    let call =
        |second, id: &str, input: Value| row("assistant", second, json!({ "id": id, "name": id, "input": input }));
    let result = |second, id: &str, failed: bool| {
        row("user", second, json!({ "tool_use_id": id, "content": "1\tx", "is_error": failed }))
    };
    let mut text = [
        call(0, "Read", json!({ "file_path": "a" })),
        result(1, "Read", false),
        call(2, "Write", json!({ "file_path": "b", "content": "x" })),
        result(3, "Write", false),
        call(4, "StructuredOutput", json!({})),
        result(5, "StructuredOutput", true),
        call(6, "Bash", json!({ "command": "make" })),
    ]
    .concat();
    let read = |text: &str| {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, text).unwrap();
        Activity::read_parts(&[file.path().to_owned()]).unwrap()
    };
    let activity = read(&text);
    assert_eq!(described(activity.steps.iter().map(|step| step.act.clone())), "read /p/a, wrote /p/b, ran");
    let lengths: Vec<_> = activity.steps.iter().map(|step| step.until.duration_since(step.from).as_secs()).collect();
    assert_eq!((lengths, activity.schema_rejections, activity.has_gaps), (vec![1, 2, 0], 1, false));
    assert_eq!((activity.model.as_deref(), activity.branch.as_deref()), (Some("m"), Some("main")));
    text += &row("user", 9, json!({ "tool_use_id": "Bash", "content": "[Tool call interrupted]", "is_error": true }));
    assert_eq!(read(&text).steps, activity.steps);
    text.push_str("{\"type\":\"assistant\",\n");
    assert!(read(&text).has_gaps);
}
