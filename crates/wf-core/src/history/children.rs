//! Telling a replay that went wrong from one that lacks a child's file.

use std::sync::OnceLock;

use super::{History, Inputs, Recorded};
use crate::engine::{ChildRef, Engine, Workflows};
use crate::{Launch, Rules, Script};

struct Watched<'a> {
    files: &'a dyn Workflows,
    first_missing: OnceLock<ChildRef>,
}

impl Workflows for Watched<'_> {
    fn load(&self, reference: &ChildRef) -> Result<Script, String> {
        self.files.load(reference).inspect_err(|_| _ = self.first_missing.set(reference.clone()))
    }
}

impl History<'_> {
    /// The first child that a replay of the launch asks for in vain. No run file holds a child's text.
    pub(super) fn missing_child(&self, launch: &Launch, inputs: &Inputs) -> Option<ChildRef> {
        if !inputs.script.text().contains("workflow(") {
            return None;
        }
        let watched = Watched { files: &self.workflows, first_missing: OnceLock::new() };
        let recorded = Recorded::new(self.run, launch, Rules::of(inputs.client), false);
        let engine = Engine { workflows: &watched, ..self.replay_engine(inputs.client, &recorded) };
        let mut cache = self.cache_at(launch, inputs);
        engine.run(&inputs.script, inputs.args.as_ref(), &mut cache, &mut &recorded, &mut &recorded);
        watched.first_missing.into_inner()
    }
}
