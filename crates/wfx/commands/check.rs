use std::path::PathBuf;
use std::time::Duration;

use wf_answers::CheckQuestion;
use wf_check::check::{Checker, DeadEnd, GivenArgs, Seed};
use wf_core::ClientVersion;
use wf_diff::json::Assignment;

use crate::context::{Context, Verdict};
use crate::error::{CommandError, Result};
use crate::options::{ArgsOptions, EngineOptions, GithubOptions};
use crate::output::print_exactly;
use crate::pricing::PriceOptions;
use crate::render::findings;

/// Find what would go wrong with a script, without paying for a run
///
/// Reads each script, then runs it many times against made-up answers: will it launch, resume cheaply and survive a
/// failed agent? Given no args, it makes some up from how the script uses them. The comment `// wfx-ignore RULE`
/// silences a rule on its line or the next. Exits with 1 if it finds an error, and with 2 if a script could not be checked.
#[derive(clap::Args)]
#[command(help_template = help_ending_in!("Example:\n  wfx check .claude/workflows/review.js --args '{\"pr\":42}' --gate approved=true"))]
pub struct Args {
    /// Workflow scripts
    #[arg(value_name = "SCRIPT", required = true)]
    scripts: Vec<PathBuf>,
    #[command(flatten)]
    args: ArgsOptions,
    /// Use the rules of this Claude Code release
    #[arg(long, value_name = "VERSION", default_value_t = ClientVersion::NEWEST_TESTED)]
    client: ClientVersion,
    /// The answer that a human will add to the args at a gate. Repeat it for each gate, in order
    #[arg(long, value_name = "PATH=JSON")]
    gate: Vec<Assignment>,
    /// Allow any launch of up to this many calls, and no longer one. Unbounded arrays count as 100 items
    #[arg(long, value_name = "N")]
    max_calls: Option<usize>,
    /// Exit with 1 for warnings too
    #[arg(long, value_name = "warnings", value_enum, hide_possible_values = true)]
    deny: Option<Denied>,
    /// Give up on a script whose whole check takes longer than this
    #[arg(long, value_name = "SECONDS", default_value_t = Checker::DEFAULT_DEADLINE.as_secs())]
    deadline: u64,
    /// Use only this seed, to repeat a finding
    #[arg(long, value_name = "N", conflicts_with = "seeds")]
    seed: Option<u64>,
    /// Try this many sets of made-up answers
    #[arg(long, value_name = "N", default_value_t = Checker::DEFAULT_SEEDS, value_parser = clap::value_parser!(u64).range(1..=1000))]
    seeds: u64,
    #[command(flatten)]
    github: GithubOptions,
    #[command(flatten)]
    prices: PriceOptions,
    #[command(flatten)]
    engine: EngineOptions,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Denied {
    Warnings,
}

impl Args {
    pub fn run(self, context: &Context) -> Result<Verdict> {
        let question = CheckQuestion {
            scripts: self.scripts,
            args: self.args.read()?.map_or(GivenArgs::Unknown, GivenArgs::Known),
            client: self.client,
            gates: self.gate,
            max_calls: self.max_calls,
            seeds: self.seed.map_or_else(|| (0..self.seeds).map(Seed).collect(), |seed| vec![Seed(seed)]),
            deadline: Duration::from_secs(self.deadline),
            denies_warnings: self.deny.is_some(),
        };
        let checks = context.wfx(Some(&self.prices), Some(&self.engine))?.check(&question)?;
        if let [only] = &checks.scripts[..]
            && let Some(why) = &only.report.dead_end
        {
            return Err(CommandError {
                message: format!("cannot check {}: {why}", only.path.display()),
                hints: hints_for(why),
            });
        }
        context.render(&checks, findings::write)?;
        if let Some(root) = self.github.root(context) {
            print_exactly(findings::annotations(&checks, &context.store.cwd, &root).as_bytes())?;
        }
        Ok(checks.verdict)
    }
}

fn hints_for(why: &DeadEnd) -> Vec<String> {
    let other_args = "If other args take it further, give them with --args.".to_owned();
    match why {
        DeadEnd::GivenUp(abort) => CommandError::from(abort.clone()).hint(other_args).hints,
        DeadEnd::WaitsForever | DeadEnd::NoCall { .. } => vec![other_args],
        DeadEnd::OutOfTime(_) => vec!["--deadline SECONDS allows more time, and --seeds N takes less.".into()],
        DeadEnd::SchemaTooDeep { .. } => Vec::new(),
    }
}
