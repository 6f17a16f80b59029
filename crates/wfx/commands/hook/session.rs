//! The session that makes the call, and its runs.

use std::cell::OnceCell;
use std::path::PathBuf;

use wf_core::files::conversation::Conversation;
use wf_core::files::{Places, RunLocation, RunSelector, Store, if_present};
use wf_core::{Run, RunId, SessionId};

use super::event::Sent;
use crate::context::Context;
use crate::error::Result;

pub struct Session {
    pub store: Store,
    pub places: Places,
    /// `None` if it keeps no files.
    pub dir: Option<PathBuf>,
    conversation: OnceCell<Option<Conversation>>,
}

impl Session {
    pub fn of(Sent { session_id, transcript_path, cwd, .. }: &Sent) -> Result<Self> {
        let mut store = Context::from_environment(false)?.store;
        let named = transcript_path.as_ref().filter(|path| path.is_absolute()).map(|path| path.with_extension(""));
        let has_files = |dir: &PathBuf| dir.is_dir() || dir.with_added_extension("jsonl").is_file();
        let dir = named.clone().filter(has_files).or_else(|| store.session_dir(session_id.as_ref()?)).or(named);
        let any_run = dir.as_ref().map(|dir| RunLocation::in_session(dir, "wf_".into()));
        if let Some(config_dir) = any_run.as_ref().and_then(RunLocation::config_dir) {
            store.config_dir = config_dir.to_owned();
        }
        let places = Places { recorded_cwd: cwd.clone(), ..Places::here(&store) };
        Ok(Self { store, places, dir, conversation: OnceCell::new() })
    }

    pub fn id(&self) -> Option<SessionId> {
        Some(self.dir.as_ref()?.file_name()?.to_str()?.into())
    }

    pub fn conversation_path(&self) -> Option<PathBuf> {
        self.dir.as_ref().map(|dir| dir.with_added_extension("jsonl"))
    }

    pub fn conversation(&self) -> Result<Option<&Conversation>> {
        if self.conversation.get().is_none() {
            let read = self.conversation_path().map_or(Ok(None), |path| if_present(Conversation::read(&path)))?;
            self.conversation.get_or_init(|| read);
        }
        Ok(self.conversation.get().and_then(Option::as_ref))
    }

    pub fn open_own(&self, location: RunLocation) -> Result<Run> {
        Ok(Run::open_with(location, &self.store, self.conversation()?)?)
    }

    /// This session's run with exactly this id, or else another session's.
    pub fn find(&self, id: &RunId) -> Result<Option<Run>> {
        let is_an_id =
            |id: &str| id.starts_with("wf_") && id.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c));
        if !is_an_id(id.as_str()) {
            return Ok(None);
        }
        if let Some(own) =
            self.dir.as_ref().map(|dir| RunLocation::in_session(dir, id.clone())).filter(RunLocation::exists)
        {
            return self.open_own(own).map(Some);
        }
        let elsewhere = self.store.find(&RunSelector { run: id.to_string(), launch: None }, None).ok();
        Ok(elsewhere.filter(|found| found.id == *id).map(|found| Run::open(found, &self.store)).transpose()?)
    }
}
