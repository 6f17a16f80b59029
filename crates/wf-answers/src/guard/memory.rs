//! A launch is denied only once. The denial carries a fingerprint of the call, and the conversation keeps the denial.

use std::fmt;
use std::ops::ControlFlow;
use std::path::Path;
use std::thread;
use std::time::Duration;

use memchr::memmem::Finder;
use wf_core::Run;
use wf_core::files::jsonl;
use wf_core::key::Hash;

use super::{Decision, Guard, Objection};

/// How far a conversation's file can lag behind the session.
const LAG: Duration = Duration::from_millis(100);
/// A file that has been still for this long has caught up.
const STILL: Duration = Duration::from_millis(500);

/// Stands for one call against one state of a run. It displays as the tag that a denial has to carry.
#[derive(Clone, Debug)]
pub struct Fingerprint(String);

/// What the conversation says of a call.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Memory {
    NeverDenied,
    DeniedBefore,
    /// A denial would be forgotten, and so be repeated for ever.
    NotKept,
}

impl Memory {
    pub fn decide(self, objection: Objection, fingerprint: &Fingerprint) -> Decision {
        match self {
            Self::NeverDenied => Decision::Deny(objection, fingerprint.clone()),
            Self::DeniedBefore => Decision::GoOn,
            Self::NotKept => Decision::Warn(objection),
        }
    }
}

impl Fingerprint {
    /// Once the run has had another launch, the same call wastes other money, and is another call.
    pub(super) fn new(launch: &Guard<'_>, run: Option<&Run>) -> Self {
        let is_resume = launch.call.resume_from_run_id.is_some();
        let (id, launches) = run.map_or(("", 0), |run| (run.id().as_str(), run.launches.len()));
        let text = format!("{id}\0{launches}\0{is_resume}\0{}", launch.script.text());
        Self(format!("[wfx:{}]", &Hash::of_input(&text, launch.call.args.as_ref()).to_string()[..16]))
    }

    /// A tag of its own, so that a call whose args are meant as they are is still checked for what it repeats.
    pub(super) fn about_args(self) -> Self {
        Self(self.0.replace("[wfx:", "[wfx:args:"))
    }

    /// A fork or another subagent reads its denial in a transcript of its own.
    pub(super) fn recall(&self, launch: &Guard<'_>) -> Memory {
        let Some(conversation) = launch.session.conversation_path() else { return Memory::NotKept };
        let own = launch.caller.and_then(|agent| launch.session.transcript_of(agent));
        let written_to = own.as_deref().unwrap_or(&conversation);
        let age = written_to.metadata().and_then(|file| file.modified()).map(|written| written.elapsed());
        if age.map_or(true, |age| age.is_ok_and(|age| age < STILL)) {
            thread::sleep(LAG);
        }
        match self.is_in(&conversation) {
            None => Memory::NotKept,
            Some(true) => Memory::DeniedBefore,
            Some(false) if own.is_some_and(|own| self.is_in(&own) == Some(true)) => Memory::DeniedBefore,
            Some(false) => Memory::NeverDenied,
        }
    }

    /// `None` if the file cannot be read.
    fn is_in(&self, file: &Path) -> Option<bool> {
        let (needle, mut is_found) = (Finder::new(&self.0), false);
        let scanned = jsonl::scan(file, |block| {
            is_found = needle.find(block.bytes).is_some();
            if is_found { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        });
        scanned.ok().map(|_| is_found)
    }
}

impl fmt::Display for Fingerprint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}
