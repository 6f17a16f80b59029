//! Arguments that several commands share.

use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::builder::RangedU64ValueParser;
use clap::value_parser;
use wf_core::files::RunSelector;
use wf_core::files::record::Status;
use wf_core::history::{Changes, Settings};
use wf_core::{ClientVersion, Json, Launch, Limits, Run, Script, SessionId};
use wf_diff::json::Assignment;

use crate::context::Context;
use crate::error::{CommandError, Result};

#[derive(clap::Args)]
pub struct RunArg {
    /// A run's id, a unique prefix of it, `latest`, or the path of its folder, journal or record. RUN@N is its Nth launch
    #[arg(value_name = "RUN", default_value = "latest")]
    pub selector: RunSelector,
}

impl RunArg {
    pub fn open(&self, context: &Context) -> Result<Run> {
        self.open_from(context, None)
    }

    /// For commands that take a script in place of a run.
    pub fn script_path(&self) -> Option<&Path> {
        Some(Path::new(&self.selector.run)).filter(|path| is_script(path))
    }

    /// For commands about what a client did.
    pub fn launch_that_ran<'r>(&self, run: &'r Run) -> Result<&'r Launch> {
        let launch = run.launch(self.selector.launch)?;
        let Some(salvage) = run.salvage.as_ref().filter(|_| launch.status == Status::Salvaged) else {
            return Ok(launch);
        };
        let trouble = CommandError::new(format!(
            "launch {} of {} was made by wfx salvage, and ran nothing",
            launch.number,
            run.id()
        ));
        Err(trouble.hint(format!("Resume it first, or name the run that it came from, {}.", salvage.source.run_id)))
    }

    /// What names `run` in a command for the user to paste, without any `@N`.
    pub fn word(&self, context: &Context, run: &Run) -> String {
        if self.selector.run != RunSelector::default().run {
            return self.selector.run.clone();
        }
        let by_id = RunSelector { run: run.id().to_string(), launch: None };
        let is_enough = context.store.find(&by_id, None).is_ok_and(|found| found == run.location);
        if is_enough { by_id.run } else { run.location.folder.display().to_string() }
    }

    /// For commands about the next launch, which always follows the last one.
    fn open_to_resume(&self, context: &Context, changes: &Changes) -> Result<Run> {
        let run = self.open_from(context, changes.session.as_ref())?;
        changes.session.as_ref().map_or(Ok(()), |session| ensure_it_is_a_session(context, session))?;
        let (named, last) = (run.launch(self.selector.launch)?.number, run.last_launch().number);
        if named != last {
            let trouble = CommandError::new(format!("a resume follows the last launch, which is {last}, not {named}"));
            return Err(trouble.hint(format!("Leave out @{named}.")));
        }
        Ok(run)
    }

    /// If `session` has a run of the same id, that is the one that a resume there would use.
    fn open_from(&self, context: &Context, session: Option<&SessionId>) -> Result<Run> {
        if let Some(path) = self.script_path().filter(|path| !path.is_dir()) {
            let trouble = CommandError::new(format!("{} is a script, and this command takes a run", path.display()));
            return Err(trouble.hint(
                "Leave it out for the newest run. --script FILE, where a command has it, names a script for that run.",
            ));
        }
        Ok(Run::open(context.store.find(&self.selector, session)?, &context.store)?)
    }
}

pub fn is_script(path: &Path) -> bool {
    path.extension().is_some_and(|it| ["js", "mjs"].iter().any(|js| it.eq_ignore_ascii_case(js)))
}

/// A new session has no files yet, so any whole id will do. Part of one would pass for a session with no journal.
fn ensure_it_is_a_session(context: &Context, session: &SessionId) -> Result<()> {
    let is_whole_id = session.as_str().split('-').map(str::len).eq([8, 4, 4, 4, 12]);
    let is_named_so = |dir: PathBuf| dir.file_name().is_some_and(|name| name == session.as_str());
    if is_whole_id || context.store.session_dir(session).is_some_and(is_named_so) {
        return Ok(());
    }
    let trouble =
        CommandError::new(format!("no session {:?} under {}", session.as_str(), context.store.config_dir.display()));
    Err(trouble.hint("Give the whole id, which /status in Claude Code shows."))
}

/// For commands whose only change is `--script`.
pub fn other_script(path: Option<&Path>) -> Result<Changes> {
    Ok(Changes { script: path.map(Script::read).transpose()?, ..Changes::default() })
}

fn json_args(text: &str) -> Result<Json, String> {
    let cure = r#"Put it in single quotes, as in '{"approved":true}', or use --args-file FILE"#;
    text.parse().map_err(|error| format!("it is not JSON ({error}). {cure}"))
}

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

#[derive(clap::Args)]
#[command(next_help_heading = "Running scripts")]
pub struct EngineOptions {
    /// Set budget.total, in output tokens
    #[arg(long, value_name = "N", value_parser = crate::pricing::token_count)]
    pub budget: Option<u64>,
    #[command(flatten)]
    limits: LimitOptions,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Running scripts")]
pub struct LimitOptions {
    /// Give up on a script after this many seconds
    #[arg(long, value_name = "SECONDS", default_value_t = Limits::default().time.as_secs(), value_parser = value_parser!(u64).range(1..))]
    time_limit: u64,
    /// Give up on a script that needs more megabytes than this
    #[arg(long, value_name = "MB", default_value_t = Limits::default().memory_bytes >> 20)]
    memory_limit: usize,
    /// Give up on a script whose recursion or nesting needs more megabytes of stack than this, from 1 to 256
    #[arg(long, value_name = "MB", default_value_t = Limits::default().stack_bytes >> 20, value_parser = stack_megabytes())]
    stack_limit: usize,
}

fn stack_megabytes() -> RangedU64ValueParser<usize> {
    let (least, most) = Limits::STACK_BYTES.into_inner();
    RangedU64ValueParser::new().range(least as u64 >> 20..=most as u64 >> 20)
}

impl LimitOptions {
    pub fn limits(&self) -> Limits {
        Limits {
            time: Duration::from_secs(self.time_limit),
            memory_bytes: self.memory_limit.saturating_mul(1 << 20),
            stack_bytes: self.stack_limit << 20,
        }
    }

    /// Of whichever command was given, if it has these options.
    pub fn time_in(matches: &clap::ArgMatches) -> Duration {
        let given = matches.subcommand().and_then(|(_, command)| command.try_get_one("time_limit").ok()?);
        given.map_or(Limits::default().time, |seconds| Duration::from_secs(*seconds))
    }
}

impl EngineOptions {
    pub fn limits(&self) -> Limits {
        self.limits.limits()
    }

    /// What `changes` name is also tried for past launches whose own script, args or client no file holds.
    pub fn settings(&self, changes: &Changes) -> Settings {
        Settings {
            limits: self.limits(),
            budget: self.budget,
            track_waits: false,
            likely_script: changes.script.clone(),
            likely_args: changes.args.clone().flatten(),
            likely_client: changes.client,
        }
    }
}

#[derive(clap::Args)]
pub struct GithubOptions {
    /// Also print annotations for GitHub Actions [default: when GITHUB_ACTIONS is true]
    #[arg(long)]
    github: bool,
}

impl GithubOptions {
    /// The folder that annotations name their files from, if they are to be printed.
    pub fn root(&self, context: &Context) -> Option<PathBuf> {
        let is_asked = self.github || std::env::var_os("GITHUB_ACTIONS").is_some_and(|value| value == "true");
        let repository = || wf_check::fixture::root_of(&context.store.cwd).into();
        (is_asked && !context.json).then(|| std::env::var_os("GITHUB_WORKSPACE").map_or_else(repository, PathBuf::from))
    }
}
