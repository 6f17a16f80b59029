//! How the next launch of a run is to differ from its last.

use std::path::PathBuf;

use wf_core::files::RunSelector;
use wf_core::files::conversation::Conversation;
use wf_core::files::if_present;
use wf_core::history::Changes;
use wf_core::{ClientVersion, Json, Launch, Run, Script, SessionId};
use wf_diff::json::Assignment;

use crate::args_fault::good_args;
use crate::{Error, Result, Wfx};

/// How the next launch of a run is to differ from its last. The default changes nothing.
#[derive(Clone, Debug, Default)]
pub struct NextLaunch {
    /// Another script's file.
    pub script: Option<PathBuf>,
    /// Other args.
    pub args: Option<ArgsSource>,
    /// Values to change in the args, which keep every other byte.
    pub set: Vec<Assignment>,
    /// Another release of Claude Code.
    pub client: Option<ClientVersion>,
    /// The session that resumes. The default is the one that asks, if any, or else the run's own.
    pub session: Option<SessionId>,
}

/// Args in place of a launch's own.
#[derive(Clone, Debug)]
pub enum ArgsSource {
    /// These.
    Given(Json),
    /// Those in this JSON file.
    File(PathBuf),
    /// None at all.
    LeftOut,
}

/// An option of the command line, for a remedy's command to carry.
#[derive(Clone, Debug)]
pub(crate) struct CommandOption {
    pub name: &'static str,
    pub value: Option<String>,
}

impl CommandOption {
    pub fn with(name: &'static str, value: impl ToString) -> Self {
        Self { name, value: Some(value.to_string()) }
    }

    pub fn words(&self) -> impl Iterator<Item = String> {
        [self.name.to_owned()].into_iter().chain(self.value.clone())
    }
}

impl ArgsSource {
    /// The args themselves.
    pub fn read(&self) -> Result<Option<Json>> {
        match self {
            Self::Given(args) => Ok(Some(args.clone())),
            Self::File(path) => Ok(Some(Json::read(path)?)),
            Self::LeftOut => Ok(None),
        }
    }
}

impl NextLaunch {
    /// Whether it changes nothing.
    pub fn is_empty(&self) -> bool {
        self.options().is_empty()
    }

    /// The same as options of the command line.
    pub(crate) fn options(&self) -> Vec<CommandOption> {
        let mut options = Vec::new();
        if let Some(path) = &self.script {
            options.push(CommandOption::with("--script", path.display()));
        }
        match &self.args {
            Some(ArgsSource::Given(args)) => options.push(CommandOption::with("--args", args)),
            Some(ArgsSource::File(path)) => options.push(CommandOption::with("--args-file", path.display())),
            Some(ArgsSource::LeftOut) => options.push(CommandOption { name: "--no-args", value: None }),
            None => {}
        }
        options.extend(self.client.map(|client| CommandOption::with("--client", client)));
        options.extend(self.session.as_ref().map(|session| CommandOption::with("--session", session)));
        options.extend(self.set.iter().map(|set| CommandOption::with("--set", format!("{}={}", set.path, set.value))));
        options
    }

    /// With the files read, and without [`Self::set`], which needs args to change.
    pub(crate) fn read(&self) -> Result<Changes> {
        Ok(Changes {
            args: self.args.as_ref().map(ArgsSource::read).transpose()?,
            script: self.script.as_deref().map(Script::read).transpose()?,
            client: self.client,
            session: self.session.clone(),
        })
    }
}

impl Wfx {
    /// The run, and what is to differ from its last launch.
    pub(crate) fn open_to_resume(&self, selector: &RunSelector, next: &NextLaunch) -> Result<(Run, Changes)> {
        let mut changes = next.read()?;
        let session = changes.session.clone().or(self.store.this_session.clone());
        let run = self.open_from(selector, &Changes { session, ..changes.clone() })?;
        match &changes.session {
            Some(session) => self.ensure_it_is_a_session(session)?,
            None => changes.session = self.store.resuming_session(&run.location).cloned(),
        }
        let (named, last) = (run.launch(selector.launch)?.number, run.last_launch().number);
        if named != last {
            return Err(Error::NotLastLaunch { named, last });
        }
        if !next.set.is_empty() {
            let args = match changes.args.take() {
                Some(given) => given,
                None => good_args(&self.history(&run, &changes), run.last_launch())?.args,
            };
            changes.args = Some(with_values_set(args, &next.set)?);
        }
        if changes.client.is_none() {
            changes.client = self.client_of_other_session(&run, changes.session.as_ref())?;
        }
        Ok((run, changes))
    }

    /// Keys depend on the client that will resume the run, which is that of the session that resumes it.
    fn client_of_other_session(&self, run: &Run, session: Option<&SessionId>) -> Result<Option<ClientVersion>> {
        if session == run.location.session().as_ref() {
            return Ok(None);
        }
        let Some(dir) = session.and_then(|session| self.store.session_dir(session)) else { return Ok(None) };
        let conversation = if_present(Conversation::read(&dir.with_added_extension("jsonl")))?;
        Ok(conversation.and_then(|conversation| conversation.client))
    }

    /// A new session has no files yet, so any whole id will do. Part of one would pass for a session with no journal.
    fn ensure_it_is_a_session(&self, session: &SessionId) -> Result<()> {
        let is_whole_id = session.as_str().split('-').map(str::len).eq([8, 4, 4, 4, 12]);
        let is_named_so = |dir: PathBuf| dir.file_name().is_some_and(|name| name == session.as_str());
        if is_whole_id || self.store.session_dir(session).is_some_and(is_named_so) {
            return Ok(());
        }
        Err(Error::NotASessionId { session: session.clone(), config_dir: self.store.config_dir.clone() })
    }
}

/// An error if no file holds them, since a guess would cost a miss.
pub(crate) fn args_of(run: &Run, launch: &Launch) -> Result<Option<Json>> {
    if !launch.args_are_known {
        return Err(Error::ArgsUnknown { run: run.id().clone(), launch: launch.number });
    }
    Ok(launch.args.clone())
}

pub(crate) fn with_values_set(mut args: Option<Json>, assignments: &[Assignment]) -> Result<Option<Json>> {
    for set in assignments {
        let changed = set.apply(args.as_ref());
        args = Some(changed.map_err(|why| Error::CannotSet { path: set.path.to_string(), why: why.to_string() })?);
    }
    Ok(args)
}
