//! A run as a regression test for its script.

use std::fmt;
use std::path::PathBuf;

use serde::{Serialize, Serializer};
use wf_check::fixture::{self, Destination, Frozen, Remark};
use wf_core::files::RunSelector;
use wf_core::history::Changes;
use wf_core::{LaunchNumber, Run, Script};

use crate::{Caveat, Caveats, Result, RunTitle, Verdict, Wfx, words};

/// Which run to freeze, and where to. The default is the project's newest, into its folder of fixtures.
#[derive(Clone, Debug, Default)]
pub struct FreezeQuestion {
    /// The run, and perhaps the last launch to include.
    pub run: RunSelector,
    /// The script that the fixture tests, if not the last launch's.
    pub script: Option<PathBuf>,
    /// A `.toml` file, or its folder.
    pub output: Option<PathBuf>,
    /// The user's home folder, which the fixture must not give away.
    pub home: Option<PathBuf>,
}

/// A fixture that is ready, and that [`Frozen::write`] writes.
pub struct FrozenRun {
    /// The run.
    pub run: RunTitle,
    /// The fixture, what it hides, and how it fares against the scripts as they are now.
    pub fixture: Frozen,
    /// Whether `wfx test` finds it without being given its path.
    pub is_in_default_folder: bool,
    /// A finding if the script was edited after the run, so that the fixture fails.
    pub verdict: Verdict,
    /// What limits the answer.
    pub notes: Vec<Caveat>,
}

/// What a fixture holds otherwise than the run did.
#[derive(Clone, Debug, PartialEq)]
pub enum FreezeCaveat {
    /// An earlier script made these launches.
    History(Vec<LaunchNumber>),
    /// wfx does not reproduce these launches exactly.
    Inexact(Vec<LaunchNumber>),
    /// This file, from the working directory, is a copy of a script.
    Copied(String),
}

impl Wfx {
    /// Makes a fixture of a run, with all that is private in it hidden. Nothing is written yet.
    pub fn freeze(&self, question: &FreezeQuestion) -> Result<FrozenRun> {
        let run = self.open(&question.run)?;
        let last = Self::launch_that_ran(&run, question.run.launch)?.number;
        let script = question.script.as_deref().map(Script::read).transpose()?;
        let history = self.history(&run, &Changes { script, ..Changes::default() });
        let default_folder = fixture::default_folder(&self.store.cwd);
        let path = match &question.output {
            Some(file) if file.extension().is_some_and(|it| it.eq_ignore_ascii_case("toml")) => file.clone(),
            Some(folder) => folder.join(file_name(&run)),
            None => default_folder.join(file_name(&run)),
        };
        let to = Destination { fixture: &path, script: question.script.as_deref(), home: question.home.as_deref() };
        let settings = fixture::Settings { limits: self.limits, ..fixture::Settings::default() };
        let frozen = fixture::freeze(&history, last, &to, &settings)?;

        let mut caveats = Caveats::default();
        for launch in &run.launches[..=last.offset()] {
            caveats.note_launch(launch, history.launch(launch.number));
        }
        for caveat in self.caveats_of(&frozen) {
            caveats.note(Caveat::Freeze(caveat));
        }
        Ok(FrozenRun {
            run: RunTitle::of(&run),
            is_in_default_folder: path.starts_with(default_folder),
            verdict: Verdict::finding_if(!frozen.report.passed()),
            fixture: frozen,
            notes: caveats.close(&run).notes,
        })
    }

    fn caveats_of(&self, frozen: &Frozen) -> Vec<FreezeCaveat> {
        let (mut history, mut inexact) = (Vec::new(), Vec::new());
        for remark in &frozen.remarks {
            match *remark {
                Remark::History(launch) => history.push(launch),
                Remark::Inexact(launch) => inexact.push(launch),
            }
        }
        let mut caveats = Vec::new();
        if !history.is_empty() {
            caveats.push(FreezeCaveat::History(history));
        }
        if !inexact.is_empty() {
            caveats.push(FreezeCaveat::Inexact(inexact));
        }
        for (path, _) in &frozen.copies {
            let shown = fixture::relative(&self.store.cwd, path).unwrap_or_else(|| path.display().to_string());
            caveats.push(FreezeCaveat::Copied(shown));
        }
        caveats
    }
}

/// After the workflow, whose name may be any text.
fn file_name(run: &Run) -> String {
    let words = run.name().unwrap_or_default().split(|c: char| !c.is_alphanumeric() && c != '_');
    let name: String = words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join("-").chars().take(50).collect();
    format!("{}.toml", if name.is_empty() { "workflow" } else { &name })
}

impl fmt::Display for FreezeCaveat {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let named = |launches: &[LaunchNumber]| {
            let numbers: Vec<String> = launches.iter().map(ToString::to_string).collect();
            format!("launch{} {}", if numbers.len() > 1 { "es" } else { "" }, words::listed(&numbers))
        };
        match self {
            Self::History(launches) => {
                write!(
                    f,
                    "the script does not repeat {}, which a test will use only to fill the journal",
                    named(launches)
                )
            }
            Self::Inexact(launches) => write!(
                f,
                "for {} the fixture holds what the script does in wfx, which differs from what the client recorded",
                named(launches)
            ),
            Self::Copied(path) => write!(
                f,
                "{path} is a copy of a script from outside the repository, and edits to the original will not be tested"
            ),
        }
    }
}

impl Serialize for FrozenRun {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        #[derive(Serialize)]
        struct Fields<'a> {
            run_id: &'a wf_core::RunId,
            path: &'a PathBuf,
            passes: bool,
            copies: Vec<&'a PathBuf>,
            secrets: &'a [fixture::Secret],
            #[serde(flatten)]
            report: &'a fixture::Report,
            notes: &'a [Caveat],
        }

        let Frozen { path, copies, secrets, report, .. } = &self.fixture;
        let copies = copies.iter().map(|(path, _)| path).collect();
        Fields { run_id: &self.run.run_id, path, passes: report.passed(), copies, secrets, report, notes: &self.notes }
            .serialize(serializer)
    }
}
