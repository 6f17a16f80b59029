use std::env;
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use wf_check::fixture::{self, Error, Fixture, Settings};
use wf_core::save::{Existing, real, write_whole};
use wf_core::trace::Ending;

use crate::context::{Context, Verdict};
use crate::error::{CommandError, Result};
use crate::options::{GithubOptions, LimitOptions};
use crate::output::print_exactly;
use crate::pricing::PriceOptions;
use crate::render::fixtures::{self, Status, Tested, ci};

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
        if let Some(path) = self.paths.iter().find(|path| wf_answers::is_script(path)) {
            let trouble = CommandError::new(format!("{} is a script, not a fixture", path.display()));
            return Err(trouble.hint("`wfx check` takes a script, and `wfx freeze` makes a fixture from a run of it."));
        }
        let settings = Settings { limits: self.limits.limits(), prices: self.prices.read()? };
        let test = |path: &PathBuf| self.test(context, path, &settings);
        let tested: Vec<Tested> = match &self.find(context)?[..] {
            [only] => vec![test(only)],
            paths => paths.par_iter().map(test).collect(),
        };

        self.report(context, &tested)?;
        let has = |status| tested.iter().any(|it| it.status == status);
        Ok(if has(Status::Error) { Verdict::Trouble } else { Verdict::finding_if(has(Status::Failed)) })
    }

    fn report(&self, context: &Context, tested: &[Tested]) -> Result<()> {
        if self.junit.as_ref().is_some_and(|path| is_stdout(path)) {
            return print_exactly(ci::junit(tested)?.as_bytes());
        }
        context.print(|| fixtures::json(tested), |page| fixtures::write_all(page, tested, self.update))?;
        if let Some(root) = self.github.root(context) {
            print_exactly(ci::annotations(tested, &root).as_bytes())?;
        }
        if let Some(path) = &self.junit {
            write_whole(path, &ci::junit(tested)?, Existing::Replace)?;
        }
        Ok(())
    }

    fn find(&self, context: &Context) -> Result<Vec<PathBuf>> {
        let default = [fixture::default_folder(&context.store.cwd)];
        let mut found = Vec::new();
        for path in if self.paths.is_empty() { &default } else { &self.paths[..] } {
            let within = if path.exists() { fixture::find(path)? } else { Vec::new() };
            if within.is_empty() {
                let trouble = CommandError::new(format!("no fixtures found at {}", fixtures::shown(context, path)));
                return Err(trouble.hint("`wfx freeze` makes one from a run. A fixture's name ends in .toml."));
            }
            found.extend(within.iter().map(|path| real(path)));
        }
        found.sort();
        found.dedup();
        Ok(found)
    }

    fn test(&self, context: &Context, path: &Path, settings: &Settings) -> Tested {
        let mut tested = Tested {
            path: path.into(),
            name: fixtures::shown(context, path),
            status: Status::Failed,
            report: None,
            error: None,
        };
        let mut run = || {
            let fixture = Fixture::open(path)?;
            let report = tested.report.insert(fixture.test(settings)?);
            if report.passed() {
                return Ok(Status::Passed);
            }
            if !(self.update && report.meets_expectations()) {
                return Ok(Status::Failed);
            }
            let update = fixture.update(env::home_dir().as_deref(), &context.store.config_dir, settings)?;
            fixtures::warn_of(&update.secrets);
            update.write().map(|()| Status::Updated)
        };
        tested.status = run().unwrap_or_else(|error: Error| {
            let is_refused = matches!(&error, Error::DidNotRun(trace) if matches!(trace.ending, Ending::Refused(_)));
            tested.error = Some(fixtures::Trouble::of(error));
            if is_refused { Status::Failed } else { Status::Error }
        });
        tested
    }
}

fn is_stdout(path: &Path) -> bool {
    path == "-" || path == "/dev/stdout"
}

fn holds_other_than_xml(path: &Path) -> bool {
    let first_character = || wf_core::files::read_text(path).ok()?.trim_start().chars().next();
    path.is_file() && first_character().is_some_and(|first| first != '<')
}
