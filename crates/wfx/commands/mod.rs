//! One file for each command. Its `Args` type's doc comment is its help.

/// clap's usual help, then examples. As part of the template they are not wrapped, so they can be copied.
macro_rules! help_ending_in {
    ($examples:literal) => {
        concat!("{about-with-newline}\n{usage-heading} {usage}\n\n{all-args}\n\n", $examples)
    };
}

mod args;
mod check;
mod completions;
mod cost;
mod diff;
mod doctor;
mod freeze;
pub mod hook;
mod live;
mod plan;
mod replay;
mod report;
mod runs;
mod salvage;
mod show;
mod simulate;
mod test;
mod watch;
mod why_miss;

use crate::context::{Context, Verdict};
use crate::error::Result;
use crate::render::overview;

#[derive(clap::Subcommand)]
pub enum Command {
    Runs(runs::Args),
    Show(show::Args),
    Watch(watch::Args),
    Replay(replay::Args),
    Plan(plan::Args),
    WhyMiss(why_miss::Args),
    Diff(diff::Args),
    Args(args::Args),
    Cost(cost::Args),
    Check(check::Args),
    Freeze(freeze::Args),
    Test(test::Args),
    Salvage(salvage::Args),
    Hook(hook::Args),
    Doctor(doctor::Args),
    Simulate(simulate::Args),
    Report(report::Args),
    Completions(completions::Args),
    Live(live::Args),
}

impl Command {
    pub fn run(self, context: &Context) -> Result<Verdict> {
        match self {
            Self::Runs(args) => args.run(context),
            Self::Show(args) => args.run(context),
            Self::Watch(args) => args.run(context),
            Self::Live(args) => args.run(context),
            Self::Replay(args) => args.run(context),
            Self::Plan(args) => args.run(context),
            Self::WhyMiss(args) => args.run(context),
            Self::Diff(args) => args.run(context),
            Self::Args(args) => args.run(context),
            Self::Cost(args) => args.run(context),
            Self::Check(args) => args.run(context),
            Self::Freeze(args) => args.run(context),
            Self::Test(args) => args.run(context),
            Self::Salvage(args) => args.run(context),
            Self::Hook(_) => unreachable!("the hook has exit statuses of its own, so main runs it"),
            Self::Doctor(args) => args.run(context),
            Self::Simulate(args) => args.run(context),
            Self::Report(args) => args.run(context),
            Self::Completions(args) => args.run(context),
        }
    }
}

/// What `wfx` does when it is given no command.
pub fn show_overview(context: &Context) -> Result<Verdict> {
    context.render(&context.wfx(None, None)?.overview()?, overview::write)?;
    Ok(Verdict::NothingFound)
}
