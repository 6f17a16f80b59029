//! `RUN`: which run and launch a command is about.

use std::path::{Path, PathBuf};

use wf_core::files::RunSelector;
use wf_core::files::record::Status;
use wf_core::history::Changes;
use wf_core::{Launch, Run, SessionId};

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
    pub(super) fn open_to_resume(&self, context: &Context, changes: &Changes) -> Result<Run> {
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
