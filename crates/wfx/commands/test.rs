use std::env;
use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};

use wf_answers::TestQuestion;
use wf_check::fixture::MaxIncrease;
use wf_core::save::{Existing, write_whole};

use crate::context::{Context, Verdict};
use crate::error::{CommandError, Result};
use crate::options::{GithubOptions, LimitOptions};
use crate::output::print_exactly;
use crate::pricing::PriceOptions;
use crate::render::fixtures::{self, Tested, ci};

/// Replay fixtures against the scripts as they are now
///
/// A fixture comes from `wfx freeze` or is written by hand. It fails if a prompt, the call graph, the result or the
/// set of cached calls has changed, or if one of its expectations is not met. Exits with 1 if one fails, and with 2
/// if one cannot be read or none is found.
#[derive(clap::Args)]
#[command(help_template = help_ending_in!("Example:\n  wfx test --junit target/workflows.xml"))]
pub struct Args {
    /// Fixtures, or folders of them [default: .claude/workflow-tests]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Accept changes: rewrite what was frozen, and keep what was written by hand. Refused when CI is set
    #[arg(long)]
    update: bool,
    /// Fail, and update nothing, where a fresh run would cost more than the recorded one by over this much: 25% or 5usd
    #[arg(long, value_name = "LIMIT")]
    max_increase: Option<MaxIncrease>,
    /// Also write a JUnit report to this file; with `-`, print it and nothing else
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
    #[command(flatten)]
    github: GithubOptions,
    #[command(flatten)]
    prices: PriceOptions,
    #[command(flatten)]
    limits: LimitOptions,
}

impl Args {
    pub fn run(self, context: &Context) -> Result<Verdict> {
        if self.update && env::var_os("CI").is_some_and(|value| !value.is_empty()) {
            let trouble = CommandError::new("--update is refused because CI is set");
            return Err(trouble.hint("Accept changes on your own machine, and commit the fixtures."));
        }
        if let Some(path) = self.junit.as_ref().filter(|path| !is_stdout(path) && holds_other_than_xml(path)) {
            let trouble = CommandError::new(format!(
                "--junit names the report to write, and {} holds something else",
                path.display()
            ));
            return Err(trouble.hint("Give it a name of its own, such as --junit report.xml."));
        }
        let mut wfx = context.wfx(Some(&self.prices), None)?;
        wfx.limits = self.limits.limits();
        let question = TestQuestion {
            paths: self.paths.clone(),
            update: self.update,
            max_increase: self.max_increase,
            home: env::home_dir(),
        };
        let tests = wfx.test(&question)?;
        tests.fixtures.iter().for_each(|it| fixtures::warn_of(&it.secrets));
        self.report(context, &tests.fixtures.into_iter().map(Tested::from).collect::<Vec<_>>())?;
        Ok(tests.verdict)
    }

    fn report(&self, context: &Context, tested: &[Tested]) -> Result<()> {
        if self.junit.as_ref().is_some_and(|path| is_stdout(path)) {
            return print_exactly(ci::junit(tested)?.as_bytes());
        }
        context.print(|| fixtures::json(tested), |page| fixtures::write_all(page, tested, self.update))?;
        if let Some(root) = self.github.root(context) {
            print_exactly(ci::annotations(tested, &root).as_bytes())?;
            add_to_job_summary(&ci::summary(tested))?;
        }
        if let Some(path) = &self.junit {
            write_whole(path, &ci::junit(tested)?, Existing::Replace)?;
        }
        Ok(())
    }
}

/// Each step of a job adds to the file that this variable names.
fn add_to_job_summary(markdown: &str) -> Result<()> {
    let Some(path) = env::var_os("GITHUB_STEP_SUMMARY").filter(|path| !path.is_empty()) else { return Ok(()) };
    let written =
        File::options().create(true).append(true).open(&path).and_then(|mut file| file.write_all(markdown.as_bytes()));
    written.map_err(|error| CommandError::new(format!("cannot add to the job's summary, {}: {error}", path.display())))
}

fn is_stdout(path: &Path) -> bool {
    path == "-" || path == "/dev/stdout"
}

fn holds_other_than_xml(path: &Path) -> bool {
    let first_character = || wf_core::files::read_text(path).ok()?.trim_start().chars().next();
    path.is_file() && first_character().is_some_and(|first| first != '<')
}
