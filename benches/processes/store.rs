//! Years of history: 2,000 sessions and 10 GB, made of hard links, and one conversation of 500 MB.

use std::fs;
use std::path::Path;

use serde_json::json;
use walkdir::WalkDir;

use crate::inputs::Inputs;
use crate::timing::{Process, heading, side_by_side};

const SESSIONS: usize = 2000;
const PROJECTS: usize = 40;

pub fn time(inputs: &Inputs) {
    let (root, step) = (inputs.scratch.join("store"), inputs.recorded("two-lane-sdlc", 6));
    let (id, source) = (&step.observed.run_id, step.folder.join("projects/-project").join(&step.observed.session_id));
    let _ = fs::remove_dir_all(&root);
    fs::create_dir_all(root.join("project")).unwrap();

    // The megabytes are tool results, as in a real conversation.
    let content = json!([{ "type": "tool_result", "content": "let x = \"a\";\n".repeat(700) }]);
    let filler = format!(
        "{}\n",
        json!({ "type": "user", "message": { "role": "user", "content": content }, "version": "2.1.358" })
    );
    let conversation = |megabytes: usize| {
        let path = root.join(format!("{megabytes}.jsonl"));
        let launches = fs::read_to_string(source.with_extension("jsonl")).unwrap();
        fs::write(&path, filler.repeat(megabytes * 1_000_000 / filler.len()) + &launches).unwrap();
        path
    };
    let (usual, huge) = (conversation(5), conversation(500));
    for number in 0..SESSIONS {
        let session = root.join(format!("projects/-project-{}/session-{number}", number % PROJECTS));
        link_folder(&source, &session);
        fs::hard_link(if number == 0 { &huge } else { &usual }, session.with_extension("jsonl")).unwrap();
    }

    heading(&["Among 2,000 sessions and 10 GB", "ms", "MB"]);
    for (work, line) in [
        ("`runs`", "runs --all".to_owned()),
        ("`plan` of one run, found by its id", format!("plan {id} --session session-1234")),
        ("The same where its conversation has 500 MB", format!("plan {id} --session session-0")),
        ("`cost --all`", "cost --all".to_owned()),
    ] {
        let process = Process::wfx(&root, &line);
        println!("| {work} | {:.1} | {:.0} |", side_by_side([&process])[0], process.peak_megabytes());
    }
    fs::remove_dir_all(&root).unwrap();
}

fn link_folder(from: &Path, to: &Path) {
    for entry in WalkDir::new(from).into_iter().map(Result::unwrap) {
        let link = to.join(entry.path().strip_prefix(from).unwrap());
        if entry.file_type().is_dir() { fs::create_dir_all(link) } else { fs::hard_link(entry.path(), link) }.unwrap();
    }
}
