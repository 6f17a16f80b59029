use std::path::PathBuf;

use rayon::prelude::*;
use wf_check::check::{Checker, DeadEnd, GivenArgs, Seed};
use wf_core::engine::WorkflowFiles;
use wf_core::files::Places;
use wf_core::{ClientVersion, Script};
use wf_diff::json::Assignment;

use crate::context::{Context, Verdict};
use crate::error::{CommandError, Result};
use crate::options::{ArgsOptions, EngineOptions, GithubOptions};
use crate::output::print_exactly;
use crate::pricing::PriceOptions;
use crate::render::findings::{self, Checked};

/// Find what would go wrong with a script, without paying for a run
///
/// Reads each script, then runs it many times against made-up answers: will it launch, resume cheaply and survive a
/// failed agent? Given no args, it makes some up from how the script uses them. The comment `// wfx-ignore RULE`
/// silences a rule on its line or the next.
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

impl Args {
    pub fn run(self, context: &Context) -> Result<Verdict> {
        let workflows = WorkflowFiles(Places::here(&context.store));
        let checker = Checker {
            client: self.client,
            args: self.args.read()?.map_or(GivenArgs::Unknown, GivenArgs::Known),
            gates: self.gate,
            max_calls: self.max_calls,
            seeds: self.seed.map_or_else(|| (0..self.seeds).map(Seed).collect(), |seed| vec![Seed(seed)]),
            budget: self.engine.budget,
            limits: self.engine.limits(),
            workflows: &workflows,
        };
        let prices = self.prices.read()?;
        let scripts = self.scripts.iter().map(|path| Script::read(path)).collect::<Result<Vec<_>, _>>()?;
        let check = |(path, script): (&PathBuf, &Script)| {
            let report = checker
                .check(script)
                .map_err(|error| CommandError::new(format!("cannot give the answer of --gate: {error}")))?;
            let Some(why) = &report.dead_end else { return Ok(Checked { path: path.clone(), report }) };
            let hints = match why {
                DeadEnd::GivenUp(abort) => CommandError::from(abort.clone()).hints,
                _ => Vec::new(),
            };
            let trouble = CommandError { hints, message: format!("cannot check {}: {why}", path.display()) };
            Err(trouble.hint("If other args take it further, give them with --args."))
        };
        let checked = self.scripts.par_iter().zip(&scripts).map(check).collect::<Result<Vec<_>>>()?;

        context.print(
            || findings::json(&checked, self.client, &prices),
            |page| findings::write(page, &checked, self.client, &prices),
        )?;
        if let Some(root) = self.github.root(context) {
            let cwd = &context.store.cwd;
            print_exactly(findings::annotations(&checked, cwd, &root).as_bytes())?;
        }
        Ok(Verdict::finding_if(checked.iter().any(|it| !it.report.findings.is_empty())))
    }
}
