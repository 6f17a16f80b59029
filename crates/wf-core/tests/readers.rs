//! The readers, on files that are cut, padded, garbled or written another way.

use std::ops::ControlFlow;
use std::path::Path;

use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::RngSeed;
use serde_json::json;
use wf_core::files::journal::Journal;
use wf_core::files::{RunLocation, Store, entries_of, jsonl};
use wf_core::history::{Changes, Settings};
use wf_core::key::Link;
use wf_core::run::RunSummary;
use wf_core::{History, Key, Options, Run};

/// `PROPTEST_CASES` and `PROPTEST_RNG_SEED` turn these tests into a long fuzz.
fn config() -> ProptestConfig {
    let asked = ProptestConfig::default();
    let rng_seed = if asked.rng_seed == RngSeed::Random { RngSeed::Fixed(1) } else { asked.rng_seed };
    ProptestConfig { rng_seed, failure_persistence: None, ..asked }
}

fn journal_lines(results: &[String]) -> Vec<String> {
    let line = |result: &String| {
        let key = Key::new(Link::Start, result, &Options::default());
        json!({ "type": "result", "key": key, "agentId": "a", "result": result, "addedLater": [1] }).to_string()
    };
    results.iter().map(line).collect()
}

fn results_in(journal: &Journal) -> Vec<String> {
    journal.rows.iter().map(|row| row.result().unwrap().as_string().unwrap()).collect()
}

fn parse(text: &str) -> Journal {
    Journal::parse(text, Path::new("journal.jsonl"))
}

/// Ways to damage a file at one place.
#[derive(Clone, Debug)]
enum Harm {
    Cut,
    Overwrite(Vec<u8>),
    DropLine,
    RepeatLine,
    /// Keeps the JSON valid, so that the harm gets past the parser.
    ReplaceValue(&'static str),
}

fn harm() -> impl Strategy<Value = Harm> {
    let values =
        vec!["null", "-1", "1e400", "18446744073709551615", "\"\"", "\"../x\"", "\"\\ud83d\"", "[]", "{}", "true"];
    prop_oneof![
        1 => Just(Harm::Cut),
        1 => prop::collection::vec(any::<u8>(), 1..4).prop_map(Harm::Overwrite),
        1 => Just(Harm::DropLine),
        1 => Just(Harm::RepeatLine),
        4 => prop::sample::select(values).prop_map(Harm::ReplaceValue),
    ]
}

fn harmed(bytes: &[u8], at: usize, harm: &Harm) -> Vec<u8> {
    let find = |from: usize, wanted: &[u8]| {
        bytes[from..].iter().position(|byte| wanted.contains(byte)).map_or(bytes.len(), |n| from + n)
    };
    let line = bytes[..at].iter().rposition(|byte| *byte == b'\n').map_or(0, |end| end + 1)
        ..(find(at, b"\n") + 1).min(bytes.len());
    match harm {
        Harm::Cut => bytes[..at].to_vec(),
        Harm::Overwrite(new) => [&bytes[..at], new, &bytes[(at + new.len()).min(bytes.len())..]].concat(),
        Harm::DropLine => [&bytes[..line.start], &bytes[line.end..]].concat(),
        Harm::RepeatLine => [&bytes[..line.end], &bytes[line.start..]].concat(),
        Harm::ReplaceValue(value) => {
            let start = (find(at, b":") + 1).min(bytes.len());
            [&bytes[..start], value.as_bytes(), &bytes[find(start, b",}")..]].concat()
        }
    }
}

fn files_under(folder: &Path) -> Vec<std::path::PathBuf> {
    let mut entries = entries_of(folder);
    entries.sort();
    entries.into_iter().flat_map(|path| if path.is_dir() { files_under(&path) } else { vec![path] }).collect()
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn line_ends_blank_lines_and_unknown_rows_change_nothing(
        results in prop::collection::vec(".{0,20}", 0..6),
        between in prop::sample::select(vec!["\r\n", "\n\n", "\n \t\r\n", "\n{\"type\":\"new\",\"key\":7}\n", "\n{\"note\":1}\n"]),
    ) {
        let journal = parse(&journal_lines(&results).join(between));
        prop_assert_eq!((results_in(&journal), journal.damage), (results, vec![]));
    }

    #[test]
    fn a_journal_cut_anywhere_gives_its_whole_lines(results in prop::collection::vec(".{0,20}", 1..6), cut: Index, padding in 0..3usize) {
        let lines = journal_lines(&results);
        let text = lines.join("\n") + "\n";
        let kept = String::from_utf8_lossy(&text.as_bytes()[..cut.index(text.len())]);
        let whole = kept.lines().zip(&lines).filter(|(kept, line)| kept == line).count();
        // After a power cut a file can end in zeros.
        let padding = if kept.ends_with('}') { 0 } else { padding };
        let journal = parse(&format!("{kept}{}", "\0".repeat(padding)));
        prop_assert_eq!((results_in(&journal), journal.damage), (results[..whole].to_vec(), vec![]));
    }

    #[test]
    fn a_damaged_line_is_named_and_loses_no_other(mut results in prop::collection::vec(".{0,20}", 1..6), line: Index, cut: Index) {
        let (mut lines, offset) = (journal_lines(&results), line.index(results.len()));
        let end = lines[offset].floor_char_boundary(1 + cut.index(lines[offset].len() - 1));
        lines[offset].truncate(end);
        results.remove(offset);
        let journal = parse(&(lines.join("\n") + "\n"));
        prop_assert_eq!(results_in(&journal), results);
        prop_assert_eq!(journal.damage.iter().map(|damage| damage.line).collect::<Vec<_>>(), [offset + 1]);
    }

    #[test]
    fn a_scan_gives_every_byte_once_in_whole_lines(lengths in prop::collection::vec(prop_oneof![0..200usize, 0..300_000usize], 0..6)) {
        let file = tempfile::NamedTempFile::new().unwrap();
        let text = lengths.iter().map(|length| "x".repeat(*length)).collect::<Vec<_>>().join("\n");
        std::fs::write(&file, &text).unwrap();
        let mut seen = Vec::new();
        jsonl::scan(file.path(), |block| {
            assert!(block.offset == seen.len() as u64 && seen.last().is_none_or(|last| *last == b'\n'));
            seen.extend_from_slice(block.bytes);
            ControlFlow::Continue(())
        }).unwrap();
        prop_assert!(seen == text.as_bytes());
    }

    #[test]
    fn no_harm_to_a_run_makes_a_reader_panic_or_serve_an_unpaid_result(
        (case, release, step) in prop::sample::select(vec![
            ("marketing-pack", "2.1.358", 3), ("failed-in-pipeline", "2.1.207", 2), ("stopped-during-rerun", "2.1.328", 2), ("timers", "2.1.296", 2),
        ]),
        harms in prop::collection::vec((any::<Index>(), any::<Index>(), harm()), 1..4),
    ) {
        let step = wf_record::Corpus::unpacked_in(env!("CARGO_TARGET_TMPDIR")).step(case, release, step).unwrap();
        let (copy, files) = (tempfile::tempdir().unwrap(), files_under(&step.folder.join("projects")));
        let in_copy = |path: &Path| copy.path().join(path.strip_prefix(&step.folder).unwrap());
        for file in &files {
            std::fs::create_dir_all(in_copy(file).parent().unwrap()).unwrap();
            std::fs::copy(file, in_copy(file)).unwrap();
        }
        let location = RunLocation::at(&in_copy(&step.run_folder())).unwrap();
        let mut targets = vec![location.journal.clone(), location.record.clone(), location.conversation().unwrap()];
        targets.extend(files.iter().map(|file| in_copy(file)).filter(|file| file.extension().unwrap() == "jsonl").take(3));
        for (file, at, harm) in &harms {
            let bytes = std::fs::read(file.get(&targets)).unwrap();
            std::fs::write(file.get(&targets), harmed(&bytes, at.index(bytes.len() + 1), harm)).unwrap();
        }

        let _ = RunSummary::read(&location);
        let run = Run::open(location, &Store { config_dir: copy.path().into(), cwd: step.project() }).unwrap();
        let history = History::new(&run, Settings::default());
        let resume = history.resume(&Changes { script: wf_core::Script::read(&step.script()).ok(), ..Changes::default() }).unwrap();
        let mut traces: Vec<_> = run.launches.iter().map(|launch| history.launch(launch.number).trace.clone()).collect();
        traces.push(history.plan(&resume));
        for call in traces.iter().flat_map(|trace| &trace.calls).filter(|call| call.is_cached()) {
            prop_assert!(run.journal.rows.iter().any(|row| row.key() == Some(call.key) && row.result() == call.outcome.result()));
        }
    }
}
