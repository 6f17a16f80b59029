//! Another script, other args, another client or session.

use std::path::PathBuf;

use wf_answers::{ArgsSource, NextLaunch};
use wf_core::{ClientVersion, Json, SessionId};
use wf_diff::json::Assignment;

use crate::error::Result;

/// Script, args and client, in place of a launch's own.
#[derive(clap::Args, Default)]
#[command(next_help_heading = "Changes")]
pub struct InputOptions {
    /// Use this script
    #[arg(long, value_name = "FILE")]
    pub script: Option<PathBuf>,
    #[command(flatten)]
    pub args: ArgsOptions,
    /// Use the rules of this Claude Code release
    #[arg(long, value_name = "VERSION")]
    pub client: Option<ClientVersion>,
}

#[derive(clap::Args, Default)]
#[group(multiple = false)]
pub struct ArgsOptions {
    /// Use these args
    #[arg(long, value_name = "JSON", value_parser = json_args, allow_negative_numbers = true)]
    args: Option<Json>,
    /// Use the args in this JSON file
    #[arg(long, value_name = "FILE")]
    args_file: Option<PathBuf>,
    /// Use no args
    #[arg(long)]
    no_args: bool,
}

impl ArgsOptions {
    /// `None` if no option was given.
    pub fn source(&self) -> Option<ArgsSource> {
        match (&self.args, &self.args_file) {
            (Some(args), _) => Some(ArgsSource::Given(args.clone())),
            (None, Some(path)) => Some(ArgsSource::File(path.clone())),
            (None, None) => self.no_args.then_some(ArgsSource::LeftOut),
        }
    }

    /// `None` if no option was given; `Some(None)` for no args.
    pub fn read(&self) -> Result<Option<Option<Json>>> {
        Ok(self.source().map(|source| source.read()).transpose()?)
    }
}

/// How the next launch differs from the last.
#[derive(clap::Args, Default)]
pub struct ChangeOptions {
    #[command(flatten)]
    inputs: InputOptions,
    #[command(flatten)]
    set: SetOptions,
    /// Resume from this session
    #[arg(long, value_name = "ID")]
    session: Option<String>,
}

impl From<ChangeOptions> for NextLaunch {
    fn from(ChangeOptions { inputs, set, session }: ChangeOptions) -> Self {
        Self {
            args: inputs.args.source(),
            script: inputs.script,
            set: set.set,
            client: inputs.client,
            session: session.as_deref().map(SessionId::from),
        }
    }
}

#[derive(clap::Args, Default)]
pub struct SetOptions {
    /// Change one value in the args and keep every other byte. May be repeated; `list[]=JSON` appends
    #[arg(long, value_name = "PATH=JSON")]
    pub set: Vec<Assignment>,
}

fn json_args(text: &str) -> Result<Json, String> {
    let cure = r#"Put it in single quotes, as in '{"approved":true}', or use --args-file FILE"#;
    text.parse().map_err(|error| format!("it is not JSON ({error}). {cure}"))
}
