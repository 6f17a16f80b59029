//! Whether scripts still do what their fixtures hold, and what a change does to the cost of a fresh run.

use std::path::{Path, PathBuf};

use rayon::prelude::*;
use serde::Serialize;
use wf_check::fixture::{self, Fixture, MaxIncrease, Report, Secret, Settings};
use wf_core::save::real;
use wf_core::trace::Ending;

use crate::{Error, Result, Verdict, Wfx, is_script};

/// Which fixtures to test, and what to do about changes.
#[derive(Clone, Debug, Default)]
pub struct TestQuestion {
    /// Fixtures, or folders of them. With none, the project's own folder.
    pub paths: Vec<PathBuf>,
    /// Accept changes, and rewrite what was frozen.
    pub update: bool,
    /// A fixture whose fresh run grows by more than this fails, and is not updated.
    pub max_increase: Option<MaxIncrease>,
    /// The user's home folder, which an update keeps out of a fixture.
    pub home: Option<PathBuf>,
}

/// How the fixtures fared.
#[derive(Debug)]
pub struct Tests {
    /// Trouble if one could not be tested, and else a finding if one failed.
    pub verdict: Verdict,
    /// In the order of their paths.
    pub fixtures: Vec<Tested>,
}

/// What became of one fixture.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum TestStatus {
    /// Nothing changed, and it meets its expectations.
    Passed,
    /// It was rewritten.
    Updated,
    /// Something changed, or an expectation or the limit is not met.
    Failed,
    /// It could not be read, run or written.
    Error,
}

/// How one fixture fared.
#[derive(Debug)]
pub struct Tested {
    /// Its file.
    pub path: PathBuf,
    /// The same, from the current directory.
    pub name: String,
    /// What became of it.
    pub status: TestStatus,
    /// What its launches did, if they ran.
    pub report: Option<Report>,
    /// The limit that its fresh run does not keep to.
    pub over_limit: Option<MaxIncrease>,
    /// What an update replaced by placeholders.
    pub secrets: Vec<Secret>,
    /// Why it was not tested, or not updated.
    pub error: Option<fixture::Error>,
}

impl Tests {
    /// How many fixtures have this status.
    pub fn count(&self, status: TestStatus) -> usize {
        self.fixtures.iter().filter(|it| it.status == status).count()
    }
}

impl Wfx {
    /// Replays fixtures against the scripts as they are now.
    pub fn test(&self, question: &TestQuestion) -> Result<Tests> {
        let settings = Settings { limits: self.limits, prices: self.prices.clone() };
        let test = |path: &PathBuf| self.test_one(question, path, &settings);
        let fixtures: Vec<Tested> = match &self.find_fixtures(&question.paths)?[..] {
            [only] => vec![test(only)],
            paths => paths.par_iter().map(test).collect(),
        };
        let has = |status| fixtures.iter().any(|it| it.status == status);
        let verdict =
            if has(TestStatus::Error) { Verdict::Trouble } else { Verdict::finding_if(has(TestStatus::Failed)) };
        Ok(Tests { verdict, fixtures })
    }

    fn find_fixtures(&self, paths: &[PathBuf]) -> Result<Vec<PathBuf>> {
        let default = [fixture::default_folder(&self.store.cwd)];
        let mut found = Vec::new();
        for path in if paths.is_empty() { &default } else { paths } {
            if is_script(path) {
                return Err(Error::ScriptForFixture(path.clone()));
            }
            let within = if path.exists() { fixture::find(path)? } else { Vec::new() };
            if within.is_empty() {
                return Err(Error::NoFixtures(fixture::shown(&self.store.cwd, path)));
            }
            found.extend(within.iter().map(|path| real(path)));
        }
        found.sort();
        found.dedup();
        Ok(found)
    }

    fn test_one(&self, question: &TestQuestion, path: &Path, settings: &Settings) -> Tested {
        let mut tested = Tested {
            path: path.into(),
            name: fixture::shown(&self.store.cwd, path),
            status: TestStatus::Error,
            report: None,
            over_limit: None,
            secrets: Vec::new(),
            error: None,
        };
        match self.fill_in(&mut tested, question, settings) {
            Ok(status) => tested.status = status,
            Err(error) => {
                if matches!(&error, fixture::Error::DidNotRun(trace) if matches!(trace.ending, Ending::Refused(_))) {
                    tested.status = TestStatus::Failed;
                }
                tested.error = Some(error);
            }
        }
        tested
    }

    fn fill_in(
        &self,
        tested: &mut Tested,
        question: &TestQuestion,
        settings: &Settings,
    ) -> fixture::Result<TestStatus> {
        let fixture = Fixture::open(&tested.path)?;
        let report = tested.report.insert(fixture.test(settings)?);
        if let Some((fresh, limit)) = report.fresh_run.as_ref().zip(question.max_increase)
            && !fresh.is_within(limit)
        {
            tested.over_limit = Some(limit);
            return Ok(TestStatus::Failed);
        }
        if report.passed() {
            return Ok(TestStatus::Passed);
        }
        if !(question.update && report.meets_expectations()) {
            return Ok(TestStatus::Failed);
        }
        let update = fixture.update(question.home.as_deref(), &self.store.config_dir, settings)?;
        update.write()?;
        tested.secrets = update.secrets;
        Ok(TestStatus::Updated)
    }
}
