//! The libraries, in process: `cargo bench --bench library`.

use std::hint::black_box;
use std::path::Path;

use criterion::{BenchmarkId, Criterion, Throughput, criterion_group, criterion_main};
use serde_json::json;
use wf_core::engine::{Engine, NoCache, Reply, VirtualTime};
use wf_core::files::journal::Journal;
use wf_core::files::transcript::Closing;
use wf_core::key::Link;
use wf_core::{Call, Json, Key, Options, Outcome, Rules, Script, Trace};
use wf_diff::Alignment;
use wf_diff::text::TextChange;

/// As in the `wfx` binary.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const CALLS: u64 = 1000;

/// Each makes [`CALLS`] calls.
const SHAPES: [(&str, &str); 4] = [
    ("sequential", "for (let n = 0; n < 1000; n++) await agent('Go.')"),
    ("parallel", "await parallel(Array(1000).fill(() => agent('Go.')))"),
    ("pipeline", "await pipeline(Array(250).fill(0), ...Array(4).fill(() => agent('Go.')))"),
    (
        "nested",
        "await pipeline(Array(100).fill(0), () => agent('Go.'), () => parallel(Array(9).fill(() => agent('Go.'))))",
    ),
];

fn script(body: &str) -> Script {
    Script::new(format!("export const meta = {{ name: 'bench', description: 'bench' }}\n{body}"))
}

fn launch(script: &Script, slots: usize) -> Trace {
    let result = Json::of(&"done".into());
    let mut agent = |_: &Call| Reply::new(Outcome::Result(result.clone()));
    Engine { slots, ..Engine::new(Rules::newest()) }.run(script, None, &mut NoCache, &mut agent, &mut VirtualTime)
}

fn scheduler(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("scheduler");
    group.throughput(Throughput::Elements(CALLS));
    for (shape, body) in SHAPES {
        let script = script(body);
        assert_eq!(
            launch(&script, 2).calls.iter().filter(|call| call.outcome.result().is_some()).count() as u64,
            CALLS
        );
        for slots in [2, 16, 256] {
            group.bench_function(BenchmarkId::new(shape, slots), |bench| bench.iter(|| launch(&script, slots)));
        }
    }
}

fn keys(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("key");
    let options = Options::default();
    let prev = Key::new(Link::Start, "First.", &options).into();
    for bytes in [64, 4096, 1 << 20] {
        let prompt = "x".repeat(bytes);
        group.throughput(Throughput::Bytes(bytes as u64));
        group.bench_function(bytes.to_string(), |bench| bench.iter(|| Key::new(prev, black_box(&prompt), &options)));
    }
}

fn reading(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("read");
    let finding = json!({ "title": "A lock is held across a call that can block. ".repeat(4), "line": 12 });
    let attempt = |n: u64| {
        let (key, agent) = (Key::new(Link::Start, &n.to_string(), &Options::default()), format!("a{n:016x}"));
        let result = json!({ "type": "result", "key": key, "agentId": agent, "result": vec![&finding; 8] });
        format!("{}\n{result}\n", json!({ "type": "started", "key": key, "agentId": agent, "label": "review" }))
    };
    let journal: String = (0..CALLS).map(attempt).collect();
    assert_eq!(Journal::parse(&journal, Path::new("")).rows.len() as u64, 2 * CALLS);
    group.throughput(Throughput::Bytes(journal.len() as u64));
    group.bench_function("journal", |bench| bench.iter(|| Journal::parse(&journal, Path::new(""))));

    let turn = |n: u64| {
        let usage = json!({ "input_tokens": 3, "cache_read_input_tokens": 20_000, "output_tokens": 100 });
        let content = json!([{ "type": "tool_use", "id": format!("toolu_{n}"), "name": "Read", "input": { "file_path": "a.rs" } }]);
        let reply = json!({ "id": format!("msg_{n}"), "role": "assistant", "model": "claude-opus-5-6", "content": content, "stop_reason": "tool_use", "usage": usage });
        let read = json!([{ "type": "tool_result", "tool_use_id": format!("toolu_{n}"), "content": "let x = \"a\";\n".repeat(800) }]);
        format!(
            "{}\n{}\n",
            json!({ "type": "assistant", "message": reply }),
            json!({ "type": "user", "message": { "role": "user", "content": read } })
        )
    };
    let (file, transcript) = (tempfile::NamedTempFile::new().unwrap(), (0..50).map(turn).collect::<String>());
    std::fs::write(&file, &transcript).unwrap();
    group.throughput(Throughput::Bytes(transcript.len() as u64));
    group.bench_function("transcript", |bench| bench.iter(|| Closing::read(file.path()).unwrap()));
}

fn alignment(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("align");
    for calls in [100, 1000] {
        // Unlabelled, reversed and all reworded: nothing but similarity can pair them.
        let trace = |word: &str, order: &str| {
            let prompt = format!("'Keep the contract. '.repeat(200) + `{word} src/file${{n}}.rs.`");
            launch(
                &script(&format!("await parallel([...Array({calls}).keys()]{order}.map(n => () => agent({prompt})))")),
                16,
            )
        };
        let (old, new) = (trace("Review", ""), trace("Audit", ".reverse()"));
        assert_eq!(Alignment::new(&old, &new).pairs().count(), calls);
        group.throughput(Throughput::Elements(calls as u64));
        group.bench_function(calls.to_string(), |bench| bench.iter(|| Alignment::new(&old, &new)));
    }
}

fn byte_diff(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("byte-diff");
    for lines in [100, 25_000] {
        let was: String = (0..lines).map(|n| format!("Line {n:06} of a prompt that quotes a log.\n")).collect();
        let now = was.replace(&format!("Line {:06} of", lines * 3 / 4), "Line\u{A0}of");
        group.throughput(Throughput::Bytes(was.len() as u64));
        group.bench_function(was.len().to_string(), |bench| bench.iter(|| TextChange::between(&was, &now).unwrap()));
    }
}

criterion_group!(benches, scheduler, keys, reading, alignment, byte_diff);
criterion_main!(benches);
