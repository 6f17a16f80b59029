//! Transcripts as real models leave them, which the mock API's do not show.

use serde_json::{Value, json};

use super::*;
use crate::usage::{Region, Speed, Tokens};

fn reply(id: &str, stop_reason: Option<&str>, usage: Value, block: Value) -> Value {
    let message = json!({
        "id": id, "model": "claude-opus-5-6", "role": "assistant", "content": [block],
        "stop_reason": stop_reason, "usage": usage,
    });
    json!({ "message": message, "type": "assistant", "timestamp": "2027-01-02T10:00:00Z" })
}

fn said(id: &str, usage: Value) -> Value {
    reply(id, Some("end_turn"), usage, json!({ "type": "text", "text": "Done." }))
}

fn called(id: &str, tool: &str, input: Value) -> Value {
    let block = json!({ "type": "tool_use", "id": id, "name": tool, "input": input });
    reply(&format!("msg_{id}"), Some("tool_use"), json!({ "output_tokens": 1 }), block)
}

fn result(id: &str, output: &str, is_error: bool, details: Value) -> Value {
    let block = json!({ "type": "tool_result", "tool_use_id": id, "content": output, "is_error": is_error });
    json!({ "type": "user", "message": { "role": "user", "content": [block] }, "toolUseResult": details })
}

fn lines(rows: &[Value]) -> String {
    rows.iter().map(|row| format!("{row}\n")).collect()
}

/// Reads the first of these files.
fn read_files(files: &[(&str, String)]) -> Closing {
    let session = tempfile::tempdir().unwrap();
    let folder = session.path().join("subagents/workflows/wf_1");
    std::fs::create_dir_all(&folder).unwrap();
    files.iter().for_each(|(name, text)| std::fs::write(folder.join(name), text).unwrap());
    Closing::read(&folder.join(files[0].0)).unwrap()
}

fn read(rows: &[Value]) -> Closing {
    read_files(&[("agent-a.jsonl", lines(rows))])
}

#[test]
fn rows_of_one_reply_count_once_however_far_apart() {
    let usage = |output: u64| {
        json!({
            "input_tokens": 3, "output_tokens": output, "cache_read_input_tokens": 900,
            "cache_creation_input_tokens": 70, "cache_creation": { "ephemeral_1h_input_tokens": 50 },
        })
    };
    let closing = read(&[
        reply("m1", None, usage(2), json!({ "type": "thinking", "thinking": "Hm.", "signature": "x" })),
        result("t0", &format!("{} {}", said("quoted", usage(7)), "x".repeat(3 << 20)), false, json!({})),
        said("m2", json!({ "output_tokens": 1000 })),
        reply("m1", Some("tool_use"), usage(400), json!({ "type": "text", "text": "So." })),
        reply("m1", None, usage(2), json!({ "type": "text", "text": "Late." })),
    ]);
    let expected = Tokens { input: 3, output: 1400, cache_write_5m: 20, cache_write_1h: 50, cache_read: 900 };
    assert_eq!((closing.usage.tokens(), closing.usage.is_lower_bound), (expected, false));
    assert_eq!(closing.usage.batches[0].requests, 2);
}

#[test]
fn usage_quoted_in_other_rows_is_not_counted() {
    let inner = said("inner", json!({ "input_tokens": 5000 }));
    let closing = read(&[
        json!({ "type": "progress", "data": { "message": inner } }),
        json!({ "type": "api-request-blob", "message": inner["message"] }),
        json!({ "type": "novel", "message": "assistant", "timestamp": 3 }),
        result("t1", "ok", false, json!({ "usage": { "input_tokens": 5000 }, "last": inner })),
        said("m1", json!({ "input_tokens": 1, "iterations": [{ "type": "message", "input_tokens": 1 }] })),
    ]);
    assert_eq!((closing.usage.tokens().total(), closing.usage.is_lower_bound), (1, false));
}

#[test]
fn advice_and_compaction_are_billed_besides_the_totals() {
    let steps = json!([
        { "type": "compaction", "input_tokens": 200 },
        { "type": "message", "input_tokens": 1 },
        { "type": "advisor_message", "model": "claude-fable-5", "input_tokens": 30 },
    ]);
    let row = said("m1", json!({ "input_tokens": 1, "speed": "fast", "iterations": steps }));
    let batches = read(&[row.clone(), row]).usage.batches;
    let batches: Vec<_> = batches.iter().map(|batch| (&*batch.model, batch.speed, batch.tokens.input)).collect();
    let opus = "claude-opus-5-6";
    assert_eq!(
        batches,
        [(opus, Speed::Fast, 1), (opus, Speed::Standard, 200), ("claude-fable-5", Speed::Standard, 30)]
    );
}

#[test]
fn each_try_of_a_fallback_is_billed_at_its_own_model() {
    let with_declined_output = |output: u64| {
        let steps = json!([
            { "type": "message", "model": "claude-fable-5-2", "input_tokens": 20, "output_tokens": output },
            { "type": "fallback_message", "model": "claude-opus-4-8", "input_tokens": 20, "output_tokens": 5 },
        ]);
        let early = reply("m1", None, json!({ "input_tokens": 20 }), json!({}));
        let usage =
            read(&[early, said("m1", json!({ "input_tokens": 20, "output_tokens": 5, "iterations": steps }))]).usage;
        let batches: Vec<_> = usage.batches.iter().map(|it| format!("{} {}", it.model, it.tokens.total())).collect();
        (batches.join(", "), usage.is_lower_bound)
    };
    assert_eq!(with_declined_output(300), ("claude-fable-5-2 320, claude-opus-4-8 25".into(), false));
    assert_eq!(with_declined_output(0), ("claude-opus-4-8 25".into(), true));
}

#[test]
fn a_compaction_makes_a_lower_bound_unless_its_request_is_counted() {
    let boundary = json!({ "type": "system", "subtype": "compact_boundary" });
    let counted = said("m1", json!({ "iterations": [{ "type": "compaction", "input_tokens": 200 }] }));
    let plain = said("m1", json!({ "input_tokens": 1 }));
    let quoted = result("t1", "ok", false, boundary.clone());
    let bounds = [[&boundary, &plain], [&boundary, &counted], [&quoted, &plain]];
    assert_eq!(bounds.map(|rows| read(&rows.map(Value::clone)).usage.is_lower_bound), [true, false, false]);
}

#[test]
fn the_region_is_taken_from_whichever_field_names_it() {
    let mut asked_for = said("msg_bdrk_2", json!({ "input_tokens": 1 }));
    asked_for["requestedModel"] = json!("us-gov.anthropic.claude-opus-5-6");
    let closing = read(&[
        said("m0", json!({ "input_tokens": 1, "inference_geo": "not_available" })),
        said("m1", json!({ "input_tokens": 1, "inference_geo": "us" })),
        asked_for,
        said("msg_bdrk_3", json!({ "input_tokens": 1 })),
    ]);
    let regions: Vec<_> = closing.usage.batches.iter().map(|batch| batch.region).collect();
    assert_eq!(regions, [Region::Global, Region::Regional, Region::Government, Region::Unknown]);
}

#[test]
fn writes_are_cold_when_the_cache_was_empty_or_had_expired() {
    let request = |id: &str, read: u64, written: u64| {
        said(id, json!({ "cache_read_input_tokens": read, "cache_creation_input_tokens": written }))
    };
    let closing = read(&[request("m1", 0, 100), request("m2", 100, 900), request("m3", 0, 1050)]);
    assert_eq!(closing.cold_writes.tokens().total(), 100 + 1000);
    assert_eq!(read(&[request("m1", 90, 10)]).cold_writes, Default::default());
}

#[test]
fn what_is_missing_makes_a_lower_bound() {
    let whole = lines(&[said("m1", json!({ "input_tokens": 9 }))]);
    let unfinished = lines(&[reply("m2", None, json!({ "output_tokens": 0 }), json!({}))]);
    let misshapen = lines(&[said("m2", json!({ "input_tokens": -4 }))]);
    for rest in [&unfinished, &whole[..whole.len() - 9], &misshapen, &lines(&[said("m2", Value::Null)])] {
        let usage = read_files(&[("agent-a.jsonl", format!("{whole}{rest}"))]).usage;
        assert_eq!((usage.tokens().total(), usage.is_lower_bound), (9, true), "{rest}");
    }
}

#[test]
fn an_error_row_is_no_request() {
    let mut error = reply("e", Some("stop_sequence"), json!({ "input_tokens": 0 }), json!({ "text": "API Error" }));
    (error["isApiErrorMessage"], error["message"]["model"]) = (json!(true), json!("<synthetic>"));
    let closing = read(&[error]);
    assert_eq!((closing.usage, closing.api_error.as_deref()), (Default::default(), Some("API Error")));
}

#[test]
fn a_byte_order_mark_crlf_and_a_lone_surrogate_change_nothing() {
    let clean = lines(&[
        called("t1", "Write", json!({ "file_path": "a", "content": "CUT" })),
        result("t1", "CUT", false, json!({})),
    ]);
    let saved = format!("\u{FEFF}{}", clean.replace('\n', "\r\n").replace("CUT", "\\ud83d"));
    let [clean, saved] = [clean, saved].map(|text| read_files(&[("agent-a.jsonl", text)]));
    assert!(clean.effects[0].is_certain);
    assert_eq!((clean.usage, clean.effects), (saved.usage, saved.effects));
}

#[test]
fn subagents_count_once_toward_their_parent() {
    let spawn =
        |id: &str, agent: &str| [called(id, "Agent", json!({})), result(id, "ok", false, json!({ "agentId": agent }))];
    let child = [&spawn("t1", "b")[..], &spawn("t2", "c"), &[said("m3", json!({ "input_tokens": 100 }))]].concat();
    let files = [
        ("agent-a.jsonl", lines(&spawn("t1", "b"))),
        ("agent-b.jsonl", lines(&child)),
        ("../../agent-c.jsonl", lines(&[called("t3", "Bash", json!({ "command": "git push" }))])),
    ];
    let closing = read_files(&files);
    assert_eq!((closing.usage.tokens().total(), closing.usage.is_lower_bound), (103, false));
    assert_eq!((closing.subagents.len(), closing.effects[0].kind), (2, EffectKind::Pushed));
    assert!(read_files(&files[..2]).usage.is_lower_bound);
}

#[test]
fn effects_follow_from_what_the_tools_answered() {
    let bash = |id: &str, command: &str| called(id, "Bash", json!({ "command": command }));
    let closing = read(&[
        called("t1", "Edit", json!({ "file_path": "a.rs" })),
        called("t2", "Write", json!({ "file_path": "refused.rs" })),
        result("t2", "File has not been read yet.", true, json!("Error")),
        result("t1", "Updated.", false, json!({})),
        called("t3", "Edit", json!({ "file_path": "a.rs" })),
        result("t3", "Updated.", false, json!({})),
        bash("t4", "git push"),
        result("t4", "Exit code 1\nrejected", true, json!("Error")),
        bash("t5", "git commit -am x && false"),
        result("t5", "Exit code 1", true, json!("Error")),
        bash("t6", "gh pr create --fill"),
        result("t6", "Created\nhttps://example.com/o/r/pull/12\n", false, json!({})),
        called("t7", "mcp__github__push_files", json!({})),
    ]);
    let effects: Vec<_> =
        closing.effects.iter().map(|each| (each.kind, each.target.as_deref(), each.is_certain)).collect();
    let expected = [
        (EffectKind::WroteFile, Some("a.rs"), true),
        (EffectKind::Committed, None, false),
        (EffectKind::OpenedPullRequest, Some("https://example.com/o/r/pull/12"), true),
        (EffectKind::Pushed, None, false),
    ];
    assert_eq!(effects, expected);
}
