//! Judges reuse by the real client: a project changes between launches, and each served result is held to an oracle.

mod history;
mod oracle;
mod tally;
mod verdict;
mod workflow;

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;

pub use self::tally::Tally;
use self::verdict::{Facts, Judge};
use crate::case::{Files, SCRIPT};
use crate::error::At;
use crate::record::Session;
use crate::{Observed, Recorder, Release, Result, files};

/// What serves the results of a resume.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Reuser {
    /// The client, from the run that `wfx salvage` wrote just before.
    Salvage,
    /// The plugin in this folder.
    Plugin(PathBuf),
}

/// Runs random histories of a project, each a first launch and ten resumes.
pub struct Trial<'a> {
    /// Runs the client.
    pub recorder: &'a Recorder,
    /// What is on trial.
    pub reuser: Reuser,
    /// Where the case and the launch of each fault are kept.
    pub out: &'a Path,
    /// Keep the other launches too.
    pub keep: bool,
}

impl Trial<'_> {
    /// Runs and judges the seed's history. It ends at a launch with a fault, which would spoil those after it.
    pub fn run(&self, seed: u64, release: Release) -> Result<Tally> {
        let history = history::history(seed, &self.reuser);
        let recording = self.out.join(format!("reuse-{seed}/{release}"));
        if recording.exists() {
            fs::remove_dir_all(&recording).at(&recording)?;
        }
        self.recorder.isolated(&history.case, release, |session| {
            let mut judge = Judge::new(&self.reuser);
            let mut total = Tally::default();
            for (number, workflow) in (1..).zip(&history.workflows) {
                let seen = &session.launch(number)?;
                let mut tally = judge.judge(&Facts {
                    workflow,
                    seen,
                    results: results_of(seen, session),
                    files_before: files_in(&session.project_at_launch())?,
                    files_after: files_in(&session.project())?,
                });
                let folder = recording.join(format!("step{number}"));
                for line in tally.faults.iter_mut().chain(&mut tally.missed) {
                    *line += &format!(" [{}]", folder.display());
                }
                total.add(tally);
                if self.keep || !total.faults.is_empty() {
                    history.case.write(&recording.join("case.toml"))?;
                    session.save(seen, &folder)?;
                }
                if !total.faults.is_empty() {
                    break;
                }
            }
            Ok(total)
        })
    }
}

fn results_of(seen: &Observed, session: &Session) -> HashMap<String, Value> {
    let journal = session.journal(seen);
    let mut results = HashMap::new();
    for call in seen.calls.iter().filter(|call| call.state == "done") {
        let row = journal.iter().rfind(|row| row["type"] == "result" && row["key"].as_str() == call.key.as_deref());
        results.extend(call.label.clone().zip(row.map(|row| row["result"].clone())));
    }
    results
}

/// The project's files, but for the script and git's own.
fn files_in(project: &Path) -> Result<Files> {
    let mut found = Files::new();
    for file in files::under(project).iter().filter(|file| !file.starts_with(".git") && *file != Path::new(SCRIPT)) {
        let text = String::from_utf8(files::read(&project.join(file))?).at(file)?;
        found.insert(file.to_string_lossy().into_owned(), text);
    }
    Ok(found)
}
