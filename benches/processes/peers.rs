//! wfx against the Node baseline, the real client and ccusage. No times are compared unless the answers agree.

use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;
use wf_record::Step;

use crate::inputs::{Inputs, RELEASE};
use crate::timing::{Process, heading, median, side_by_side};

const CCUSAGE: &str = "@ccusage/ccusage-linux-x64";

pub fn compare(inputs: &Inputs) {
    let thousand = inputs.thousand_calls();
    heading(&["Work", "wfx", "Peer", "Peer's time", "Times faster"]);
    for (case, step) in [("marketing-pack", 3), ("two-lane-sdlc", 6), ("pipeline-reorder", 3), ("wide-fan-out", 2)] {
        replay(&inputs.recorded(case, step));
    }
    replay(&thousand[1]);
    plan(&thousand[1..]);
    cost(&thousand[1], &ccusage(&inputs.scratch));
}

fn row(work: &str, own: String, peer: &str, theirs: String, ratio: f64) {
    println!("| {work} | {own} | {peer} | {theirs} | {ratio:.1} |");
}

pub fn keys(answer: &Value) -> Vec<&str> {
    let mut keys: Vec<_> =
        answer["calls"].as_array().unwrap().iter().map(|call| call["key"].as_str().unwrap()).collect();
    keys.sort_unstable();
    keys
}

/// `files` are the journal, the script and the args.
pub fn baseline(config_dir: &Path, files: impl IntoIterator<Item = PathBuf>) -> Process {
    let baseline = Path::new(env!("CARGO_MANIFEST_DIR")).join("benches/processes/baseline.mjs");
    Process::new(config_dir, "node").args([baseline]).args([RELEASE]).args(files)
}

fn replay(step: &Step) {
    let own = Process::wfx(&step.folder, "replay --json");
    let files = [step.run_folder().join("journal.jsonl"), step.script()].into_iter().chain(step.args_file());
    let peer = baseline(&step.folder, files);
    let answer = own.json();
    assert_eq!((&answer["verified"], keys(&answer)), (&true.into(), keys(&peer.json())), "{}", step.case);

    let [own_ms, peer_ms] = side_by_side([&own, &peer]);
    let shown = |ms: f64, process: &Process| format!("{ms:.1} ms, {:.0} MB", process.peak_megabytes());
    let work = format!("`replay`, {} ({} calls)", step.case, keys(&answer).len());
    row(&work, shown(own_ms, &own), "Node baseline", shown(peer_ms, &peer), peer_ms / own_ms);
}

/// `resumes` were all fully cached, so a plan after the first foresees the second.
fn plan(resumes: &[Step]) {
    let own = Process::wfx(&resumes[0].folder, "plan --json");
    let answer = own.json();
    let mut served: Vec<_> =
        resumes[1].observed.calls.iter().filter(|call| call.cached).filter_map(|call| call.key.as_deref()).collect();
    served.sort_unstable();
    assert_eq!((&answer["first_miss"], keys(&answer)), (&Value::Null, served));

    let ([own_ms], peer_ms) = (side_by_side([&own]), median(resumes.iter().map(|step| step.observed.client_ms as f64)));
    row(
        "`plan` with its price, the same run",
        format!("{own_ms:.1} ms"),
        "The client's fully cached resume",
        format!("{peer_ms:.0} ms"),
        peer_ms / own_ms,
    );
}

fn cost(step: &Step, ccusage: &Path) {
    let own = Process::wfx(&step.folder, "cost --all --json");
    let peer = Process::new(&step.folder, ccusage).args(["claude", "daily", "--offline", "--json"]);
    let (spent, totals) = (&own.json()["total"]["spent"], &peer.json()["totals"]);
    // The main conversation, which wfx leaves out, has no cache tokens in these recordings.
    for (ours, theirs) in
        [("cache_creation_input_tokens", "cacheCreationTokens"), ("cache_read_input_tokens", "cacheReadTokens")]
    {
        assert_eq!(spent[ours], totals[theirs]);
    }
    assert!(totals["totalTokens"].as_u64().unwrap() - spent["total_tokens"].as_u64().unwrap() < 50);
    let files = std::fs::read_dir(step.run_folder()).unwrap().map(|entry| entry.unwrap().path());
    let cat =
        Process::new(&step.folder, "cat").args(files.filter(|path| path.extension().is_some_and(|it| it == "jsonl")));

    let [own_ms, peer_ms, cat_ms] = side_by_side([&own, &peer, &cat]);
    for (peer, ms) in [("ccusage 20.0.24", peer_ms), ("`cat` of the files", cat_ms)] {
        row("`cost --all`, the same run", format!("{own_ms:.1} ms"), peer, format!("{ms:.1} ms"), ms / own_ms);
    }
}

/// Its native binary, without the Node launcher in front.
fn ccusage(scratch: &Path) -> PathBuf {
    let mut install = Command::new("npm");
    install.args(["install", "--silent", "--no-save", "--prefix"]).arg(scratch).arg(format!("{CCUSAGE}@20.0.24"));
    assert!(install.status().unwrap().success());
    let binary = scratch.join("node_modules").join(CCUSAGE).join("bin/ccusage");
    assert!(Command::new("chmod").arg("+x").arg(&binary).status().unwrap().success());
    binary
}
