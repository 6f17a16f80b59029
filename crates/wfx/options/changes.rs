//! Another script, other args, another client or session.

use std::path::{Path, PathBuf};

use wf_core::history::Changes;
use wf_core::{ClientVersion, Json, Launch, Run, Script, SessionId};
use wf_diff::json::Assignment;

use super::RunArg;
use crate::context::Context;
use crate::error::{CommandError, Result};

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
    /// `None` if no option was given; `Some(None)` for no args.
    pub fn read(&self) -> Result<Option<Option<Json>>> {
        let args = self.args_file.as_deref().map(Json::read).transpose()?.or(self.args.clone());
        Ok((self.no_args || args.is_some()).then_some(args))
    }
}

impl InputOptions {
    pub fn read(&self) -> Result<Changes> {
        Ok(Changes { args: self.args.read()?, client: self.client, ..other_script(self.script.as_deref())? })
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

impl ChangeOptions {
    /// The run, and what is to differ from its last launch.
    pub fn open(&self, context: &Context, run: &RunArg) -> Result<(Run, Changes)> {
        let mut changes = Changes { session: self.session.as_deref().map(SessionId::from), ..self.inputs.read()? };
        let run = run.open_to_resume(context, &changes)?;
        if !self.set.is_empty() {
            let args = changes.args.take().map_or_else(|| args_of(&run, run.last_launch()), Ok)?;
            changes.args = Some(self.set.apply(args)?);
        }
        Ok((run, changes))
    }

    /// For a script that has not run.
    pub fn without_run(&self) -> Result<Changes> {
        if self.inputs.script.is_some() || self.session.is_some() {
            return Err(CommandError::new("--script and --session change a run, and a script was given in its place"));
        }
        let changes = self.inputs.read()?;
        Ok(Changes { args: Some(self.set.apply(changes.args.flatten())?), ..changes })
    }

    pub fn is_empty(&self) -> bool {
        self.given().is_empty()
    }

    /// Each option that was given, as its words, for a command that is to carry them.
    pub fn given(&self) -> Vec<Vec<String>> {
        let InputOptions { script, args, client } = &self.inputs;
        let shown = |path: &Option<PathBuf>| path.as_ref().map(|path| path.display().to_string());
        let single = [
            ("--script", shown(script)),
            ("--args", args.args.as_ref().map(Json::to_string)),
            ("--args-file", shown(&args.args_file)),
            ("--client", client.map(|client| client.to_string())),
            ("--session", self.session.clone()),
        ];
        let sets = self.set.set.iter().map(|set| ("--set", Some(format!("{}={}", set.path, set.value))));
        let valued = single.into_iter().chain(sets).filter_map(|(name, value)| Some(vec![name.to_owned(), value?]));
        valued.chain(args.no_args.then(|| vec!["--no-args".to_owned()])).collect()
    }
}

#[derive(clap::Args, Default)]
pub struct SetOptions {
    /// Change one value in the args and keep every other byte. May be repeated; `list[]=JSON` appends
    #[arg(long, value_name = "PATH=JSON")]
    set: Vec<Assignment>,
}

impl SetOptions {
    pub fn is_empty(&self) -> bool {
        self.set.is_empty()
    }

    pub fn apply(&self, args: Option<Json>) -> Result<Option<Json>> {
        self.set.iter().try_fold(args, |args, set| {
            let refused = |error| CommandError::new(format!("cannot set {}: {error}", set.path));
            set.apply(args.as_ref()).map(Some).map_err(refused)
        })
    }
}

/// Trouble if no file holds them, since a guess would cost a miss.
pub fn args_of(run: &Run, launch: &Launch) -> Result<Option<Json>> {
    let unknown =
        || CommandError::new(format!("the files of {} do not hold the args of launch {}", run.id(), launch.number));
    launch.args_are_known.then(|| launch.args.clone()).ok_or_else(unknown)
}

/// For commands whose only change is `--script`.
pub fn other_script(path: Option<&Path>) -> Result<Changes> {
    Ok(Changes { script: path.map(Script::read).transpose()?, ..Changes::default() })
}

fn json_args(text: &str) -> Result<Json, String> {
    let cure = r#"Put it in single quotes, as in '{"approved":true}', or use --args-file FILE"#;
    text.parse().map_err(|error| format!("it is not JSON ({error}). {cure}"))
}
