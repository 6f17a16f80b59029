//! The runs that are timed. The large ones are too large to keep, so they are recorded here.

use std::path::PathBuf;
use std::time::Duration;

use wf_record::{Case, Corpus, Recorder, Step, corpus_folder};

pub const RELEASE: &str = "2.1.358";

pub struct Inputs {
    pub scratch: PathBuf,
    reuse: bool,
}

impl Inputs {
    pub fn new(reuse: bool) -> Self {
        Self { scratch: PathBuf::from(env!("CARGO_TARGET_TMPDIR")).join("processes"), reuse }
    }

    pub fn recorded(&self, case: &str, step: usize) -> Step {
        Corpus::unpacked_in(env!("CARGO_TARGET_TMPDIR")).step(case, RELEASE, step).unwrap()
    }

    /// A first launch, then three unchanged resumes.
    pub fn thousand_calls(&self) -> Vec<Step> {
        let mut case = load_case("thousand-calls");
        case.launches.resize(4, case.launches[1].clone());
        self.record("thousand-calls", &case)
    }

    /// The state after a resume that paid again for four fifths of this many calls.
    pub fn audit(&self, calls: usize) -> Step {
        let mut case = load_case("audit");
        for args in case.launches.iter_mut().filter_map(|launch| launch.args.as_mut()) {
            *args = args.replace("200", &(calls / 5).to_string());
        }
        self.record(&format!("audit-{calls}"), &case).pop().unwrap()
    }

    fn record(&self, name: &str, case: &Case) -> Vec<Step> {
        let kept = Step::read_all(&self.scratch.join(name).join(RELEASE)).unwrap_or_default();
        if self.reuse && kept.len() == case.launches.len() {
            return kept;
        }
        let recorder = Recorder { keep_all: true, time_limit: Duration::from_secs(500), ..Recorder::default() };
        recorder.record(name, case, RELEASE.parse().unwrap(), &self.scratch).unwrap()
    }
}

fn load_case(name: &str) -> Case {
    Case::read(&corpus_folder().join(format!("cases/load/{name}.toml"))).unwrap()
}
