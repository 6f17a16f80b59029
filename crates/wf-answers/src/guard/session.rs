//! The session that makes the call, and its runs.

use std::cell::OnceCell;
use std::path::{Path, PathBuf};

use wf_core::engine::{ChildRef, WorkflowFiles, Workflows};
use wf_core::files::conversation::{Conversation, ToolInput};
use wf_core::files::{Places, RunLocation, Store, if_present};
use wf_core::{AgentId, Run, RunId, Script, SessionId};

use crate::{Error, Result};

/// A Claude Code session that is about to launch a workflow.
pub struct Session {
    /// With the config folder that holds the session's files.
    pub store: Store,
    /// Where its relative paths start from.
    pub places: Places,
    /// `None` if it keeps no files.
    dir: Option<PathBuf>,
    conversation: OnceCell<Option<Conversation>>,
}

impl Session {
    /// From what the client tells a hook.
    pub fn new(mut store: Store, id: Option<&SessionId>, transcript: Option<&Path>, cwd: Option<String>) -> Self {
        let named = transcript.filter(|path| path.is_absolute()).map(|path| path.with_extension(""));
        let has_files = |dir: &PathBuf| dir.is_dir() || dir.with_added_extension("jsonl").is_file();
        let dir = named.clone().filter(has_files).or_else(|| store.session_dir(id?)).or(named);
        let any_run = dir.as_ref().map(|dir| RunLocation::in_session(dir, "wf_".into()));
        if let Some(config_dir) = any_run.as_ref().and_then(RunLocation::config_dir) {
            store.config_dir = config_dir.to_owned();
        }
        let places = Places { recorded_cwd: cwd, ..Places::here(&store) };
        Self { store, places, dir, conversation: OnceCell::new() }
    }

    /// The script that a call names. `None` for a file that does not exist, which the client will say itself.
    pub(super) fn script_to_check(&self, call: &ToolInput, resumed: Option<&Run>) -> Result<Option<Script>> {
        let (None, Some(name), Some(run)) = (&call.script_path, &call.name, resumed) else {
            return Ok(self.script_of(call));
        };
        // A built-in workflow has no file but the copy that the client saved for the run.
        let last = run.last_launch();
        let own = || if run.name() == Some(name) { run.script_on_disk(last).or(last.script.clone()) } else { None };
        self.script_of(call).or_else(own).map(Some).ok_or_else(|| Error::WorkflowNotFound(name.clone()))
    }

    /// The script that a call names. `None` if wfx finds none.
    pub fn script_of(&self, call: &ToolInput) -> Option<Script> {
        let files = WorkflowFiles(self.places.clone());
        match call {
            ToolInput { script_path: Some(path), .. } => files.load(&ChildRef::Path(path.clone())).ok(),
            ToolInput { script: Some(text), .. } => Some(Script::new(&*text.0)),
            ToolInput { name, .. } => files.load(&ChildRef::Name(name.clone()?)).ok(),
        }
    }

    pub(super) fn dir(&self) -> Option<&Path> {
        self.dir.as_deref()
    }

    /// The transcript of a subagent or a fork of this session.
    pub(super) fn transcript_of(&self, agent: &AgentId) -> Option<PathBuf> {
        Some(self.dir()?.join("subagents").join(format!("agent-{agent}.jsonl")))
    }

    pub(super) fn runs(&self) -> Vec<RunLocation> {
        self.dir.as_deref().map(Store::runs_in_session).unwrap_or_default()
    }

    pub(super) fn id(&self) -> Option<SessionId> {
        Some(self.dir.as_ref()?.file_name()?.to_str()?.into())
    }

    /// The file of its main conversation.
    pub fn conversation_path(&self) -> Option<PathBuf> {
        self.dir.as_ref().map(|dir| dir.with_added_extension("jsonl"))
    }

    pub(super) fn conversation(&self) -> Result<Option<&Conversation>> {
        if self.conversation.get().is_none() {
            let read = self.conversation_path().map_or(Ok(None), |path| if_present(Conversation::read(&path)))?;
            self.conversation.get_or_init(|| read);
        }
        Ok(self.conversation.get().and_then(Option::as_ref))
    }

    pub(super) fn open_own(&self, location: RunLocation) -> Result<Run> {
        if location.session_dir != self.dir {
            return Ok(Run::open(location, &self.store)?);
        }
        Ok(Run::open_with(location, &self.store, self.conversation()?)?)
    }

    /// The run with exactly this id, as a resume in this session would find it.
    pub(super) fn find(&self, id: &RunId) -> Result<Option<Run>> {
        let own = self.dir.as_deref().and_then(|dir| Store::run_in_session(dir, id));
        own.or_else(|| self.store.locate(id, None)).map(|location| self.open_own(location)).transpose()
    }
}
