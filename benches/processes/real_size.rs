//! Every command on runs of the size of real ones, against one replay by the Node baseline.

use crate::commands::COMMANDS;
use crate::generated::{GATES, Generated, ROUNDS};
use crate::inputs::Inputs;
use crate::peers::{baseline, keys};
use crate::timing::{Process, heading, side_by_side};

pub fn time(inputs: &Inputs) {
    for shape in [GATES, ROUNDS] {
        let run = Generated::new(&shape, &inputs.scratch);
        let peer = baseline(&run.folder, [run.journal(), run.script(), run.folder.join("args.json")]);
        let replayed = Process::wfx(&run.folder, "replay --json").json();
        assert_eq!((&replayed["verified"], keys(&replayed)), (&true.into(), keys(&peer.json())), "{}", shape.name);

        let title = format!("{}: {:.0} MB of journal and prompts", shape.name, run.bytes as f64 / 1e6);
        heading(&[&title, "ms", "Baseline, ms", "Times its speed", "MB"]);
        let row = |work: &str, process: Process| {
            let [own, peer] = side_by_side([&process, &peer]);
            println!("| {work} | {own:.0} | {peer:.0} | {:.2} | {:.0} |", peer / own, process.peak_megabytes());
        };
        for line in COMMANDS {
            let mut process = Process::wfx(&run.folder, line);
            if line == "hook" {
                process = process.reading(run.wasteful_resume());
                assert!(
                    process.json()["hookSpecificOutput"]["permissionDecision"].is_string(),
                    "the hook has no verdict"
                );
            }
            row(&format!("`{line}`"), process);
        }
        if shape.has_files() {
            run.edit_a_file();
            for line in ["plan", "salvage --dry-run"] {
                row(&format!("`{line}`, after an edit to one file"), Process::wfx(&run.folder, line));
            }
        }
    }
}
