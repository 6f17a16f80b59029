//! A launch whose script would not get the args that were meant. That wastes the launch, whatever it repeats.

use wf_core::engine::WorkflowFiles;
use wf_core::history::Inputs;
use wf_core::{ClientVersion, Json, Run};

use super::memory::Memory;
use super::resume::is_short;
use super::{Decision, Fingerprint, Guard, Objection};
use crate::{ArgsFault, Result, Wfx};

impl Wfx {
    /// `None` if the args are sound, or if this very call was denied before.
    pub(super) fn guard_args(&self, launch: &Guard<'_>, resumed: Option<&Run>) -> Result<Option<Decision>> {
        let found = match resumed {
            Some(run) => self.fault_in_resume(launch, run)?,
            None => self.fault_in_first_launch(launch)?,
        };
        let Some((fault, meant)) = found else { return Ok(None) };
        let fingerprint = Fingerprint::new(launch, resumed).about_args();
        let memory = fingerprint.recall(launch);
        if memory == Memory::DeniedBefore {
            return Ok(None);
        }
        let objection = Objection::FaultyArgs { fault, meant: meant.filter(is_short) };
        Ok(Some(memory.decide(objection, &fingerprint)))
    }

    fn fault_in_resume(&self, launch: &Guard<'_>, run: &Run) -> Result<Option<(ArgsFault, Option<Json>)>> {
        let changes = launch.changes(run)?;
        let history = self.history(run, &changes);
        let inputs = history.resume(&changes)?.inputs;
        let Some(fault) = ArgsFault::of_resume(&history, &inputs) else { return Ok(None) };
        let meant = fault.meant(&history, inputs.args.as_ref(), &run.launches);
        Ok(Some((fault, meant)))
    }

    fn fault_in_first_launch(&self, launch: &Guard<'_>) -> Result<Option<(ArgsFault, Option<Json>)>> {
        if !launch.call.args.as_ref().is_some_and(is_a_string) {
            return Ok(None);
        }
        let client =
            launch.session.conversation()?.and_then(|read| read.client).unwrap_or(ClientVersion::NEWEST_TESTED);
        let inputs = Inputs { script: launch.script.clone(), args: launch.call.args.clone(), client };
        let children = WorkflowFiles(launch.session.places.clone());
        let found = ArgsFault::of_first_launch(self.engine_without_run(client, &children), &inputs);
        Ok(found.map(|(fault, meant)| (fault, Some(meant))))
    }
}

/// Only such args can be at fault in a first launch.
pub(super) fn is_a_string(args: &Json) -> bool {
    args.text().starts_with('"')
}
