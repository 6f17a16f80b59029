//! One file for each command. Its `Args` type's doc comment is its help.

mod completions;
mod cost;
mod plan;
mod replay;
mod runs;
mod salvage;
mod show;
mod simulate;

use crate::context::{Context, Verdict};
use crate::error::Result;

#[derive(clap::Subcommand)]
pub enum Command {
    Runs(runs::Args),
    Show(show::Args),
    Replay(replay::Args),
    Plan(plan::Args),
    Cost(cost::Args),
    Salvage(salvage::Args),
    Simulate(simulate::Args),
    Completions(completions::Args),
}

impl Command {
    pub fn run(self, context: &Context) -> Result<Verdict> {
        match self {
            Self::Runs(args) => args.run(context),
            Self::Show(args) => args.run(context),
            Self::Replay(args) => args.run(context),
            Self::Plan(args) => args.run(context),
            Self::Cost(args) => args.run(context),
            Self::Salvage(args) => args.run(context),
            Self::Simulate(args) => args.run(context),
            Self::Completions(args) => args.run(context),
        }
    }
}
