//! Claude Code's files, and the one that a salvage adds to them.

use std::fs;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use proptest::prelude::*;
use proptest::sample::{Index, select};
use serde_json::json;
use wf_core::files::conversation::Conversation;
use wf_core::files::journal::Journal;
use wf_core::files::record::Record;
use wf_core::files::transcript::{Closing, Opening};
use wf_core::files::{RunLocation, Store, jsonl};
use wf_core::history::{Changes, Settings};
use wf_core::key::Link;
use wf_core::{History, Key, Options, Run};
use wf_cost::Prices;

use super::harm::{Harm, harmed, harms};
use super::{lines_in, saved, slow};
use crate::support::{Scene, corpus};

/// A case, a release and a step. Between them they have failures, stops, timers, tool calls and edits to the script.
const RUNS: &[(&str, &str, usize)] = &[
    ("marketing-pack", "2.1.358", 3),
    ("failed-in-pipeline", "2.1.207", 2),
    ("stopped-during-rerun", "2.1.328", 2),
    ("timers", "2.1.296", 2),
    ("side-effects", "2.1.358", 1),
    ("edited-by-claude", "2.1.358", 4),
];
const COMMANDS: &[&str] = &[
    "runs --all",
    "show --json",
    "replay",
    "plan --args 1",
    "why-miss",
    "why-miss latest@2",
    "diff latest@1 latest",
    "cost",
    "cost --all",
    "simulate",
    "salvage",
    "freeze",
    "report -o report.html",
];

fn transcripts_of(run: &RunLocation) -> Vec<PathBuf> {
    let mut paths: Vec<_> = run.transcribed_agents().iter().filter_map(|agent| run.transcript(agent)).collect();
    paths.sort();
    paths
}

fn recorded((case, release, step): (&str, &str, usize)) -> RunLocation {
    RunLocation::at(&corpus().step(case, release, step).unwrap().run_folder()).unwrap()
}

fn harm_file(path: &Path, harms: &[Harm]) {
    fs::write(path, harmed(fs::read(path).unwrap(), harms)).unwrap();
}

/// Each harm goes to one of the run's files.
fn harmed_scene((case, release, step): (&str, &str, usize), harms: &[Harm], files: &[Index]) -> Scene {
    let scene = Scene::after(case, release, step);
    let mut targets = vec![scene.journal(), scene.record(), scene.conversation()];
    targets.extend(transcripts_of(&RunLocation::at(&scene.run_folder()).unwrap()).into_iter().take(3));
    harms.chunks(1).zip(files).for_each(|(harm, file)| harm_file(&targets[file.index(targets.len())], harm));
    scene
}

fn panics(scene: &Scene, command: &str) -> Option<String> {
    let output = scene.output(&command.split(' ').collect::<Vec<_>>());
    (!matches!(output.status.code(), Some(0..=2))).then(|| String::from_utf8_lossy(&output.stderr).into())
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

proptest! {
    #[test]
    fn line_ends_blank_lines_and_unknown_rows_change_nothing(
        results in prop::collection::vec(".{0,20}", 0..6),
        between in select(vec!["\r\n", "\n\n", "\n \t\r\n", "\n{\"type\":\"new\",\"key\":7}\n", "\n{\"note\":1}\n"]),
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
        fs::write(&file, &text).unwrap();
        let mut seen = Vec::new();
        jsonl::scan(file.path(), |block| {
            assert!(block.offset == seen.len() as u64 && seen.last().is_none_or(|last| *last == b'\n'));
            seen.extend_from_slice(block.bytes);
            ControlFlow::Continue(())
        }).unwrap();
        prop_assert!(seen == text.as_bytes());
    }

    #[test]
    fn a_harmed_record_is_read_or_named(run in select(RUNS), harms in harms()) {
        let file = saved(harmed(fs::read(recorded(run).record).unwrap(), &harms));
        if let Err(error) = Record::read(&file) {
            prop_assert!(error.to_string().starts_with(file.to_str().unwrap()), "{error}");
        }
    }

    #[test]
    fn a_harmed_conversation_loses_no_more_launches_than_lines(run in select(RUNS), harms in harms()) {
        let path = recorded(run).conversation().unwrap();
        let bytes = harmed(fs::read(&path).unwrap(), &harms);
        let (clean, read) = (Conversation::read(&path).unwrap(), Conversation::read(&saved(&bytes)).unwrap());
        prop_assert!(read.damage.as_ref().is_none_or(|damage| damage.line <= lines_in(&bytes)));
        // One harm can join two lines.
        prop_assert!(harms.iter().any(Harm::cuts) || read.launch_count() + 2 * harms.len() >= clean.launch_count());
    }

    #[test]
    fn a_harmed_transcript_is_priced_as_a_lower_bound(run in select(RUNS), agent: Index, harms in harms()) {
        let bytes = harmed(fs::read(agent.get(&transcripts_of(&recorded(run)))).unwrap(), &harms);
        let file = saved(&bytes);
        prop_assert!(Opening::read(&file).is_ok());
        let closing = Closing::read(&file).unwrap();
        let cost = Prices::builtin().cost(&closing.usage);
        prop_assert!(closing.damage.is_none_or(|damage| cost.is_lower_bound && damage.line <= lines_in(&bytes)));
    }
}

proptest! {
    #![proptest_config(slow())]

    #[test]
    fn no_harm_to_a_run_serves_an_unpaid_result(run in select(RUNS), harms in harms(), files: [Index; 3]) {
        let scene = harmed_scene(run, &harms, &files);
        let store = Store::new(scene.config_dir(), scene.project());
        let run = Run::open(RunLocation::at(&scene.run_folder()).unwrap(), &store).unwrap();
        let history = History::new(&run, Settings::default());
        let script = wf_core::Script::read(&scene.project().join("workflow.js")).ok();
        let resume = history.resume(&Changes { script, ..Changes::default() }).unwrap();
        let mut traces: Vec<_> = run.launches.iter().map(|launch| history.launch(launch.number).trace.clone()).collect();
        traces.push(history.plan(&resume));
        for call in traces.iter().flat_map(|trace| &trace.calls).filter(|call| call.is_cached()) {
            prop_assert!(run.journal.rows.iter().any(|row| row.key() == Some(call.key) && row.result() == call.outcome.result()));
        }
    }

    #[test]
    fn no_harm_to_a_run_makes_a_command_panic(run in select(RUNS), harms in harms(), files: [Index; 3], command in select(COMMANDS)) {
        prop_assert_eq!(panics(&harmed_scene(run, &harms, &files), command), None);
    }

    #[test]
    fn no_harm_to_the_files_beside_a_run_makes_a_command_panic(harms in harms(), file: Index, command in select(COMMANDS)) {
        let scene = Scene::after("crashed-in-flight", "2.1.358", 1);
        let salvaged = scene.json(&["salvage", "--rerun", "item:3"])["run_id"].as_str().unwrap().to_owned();
        let config = scene.config_dir();
        let client = json!({ "pid": u32::MAX, "sessionId": scene.session_dir().file_name().unwrap().to_str(), "cwd": "/project", "startedAt": 1 });
        let plugins = json!({ "plugins": { "kit@market": [{ "installPath": config.join("kit") }] } });
        let files = [
            scene.run_folder().with_file_name(salvaged).join("wfx-salvage.json"),
            config.join("sessions/1.json"),
            config.join("plugins/installed_plugins.json"),
        ];
        scene.write(&files[1], client.to_string());
        scene.write(&files[2], plugins.to_string());
        scene.write("workflow.js", scene.read("workflow.js").replacen('\n', "\nworkflow('kit:child').catch(log);\n", 1));
        harm_file(&files[file.index(files.len())], &harms);
        prop_assert_eq!(panics(&scene, command), None);
    }
}
