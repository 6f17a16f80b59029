//! The hook keeps no state. A denial carries a fingerprint of its call, and the conversation keeps the denial.

use std::ops::ControlFlow;
use std::path::Path;
use std::thread;
use std::time::Duration;

use memchr::memmem::Finder;
use wf_core::files::jsonl;
use wf_core::key::Hash;
use wf_core::{Json, RunId, Script};

/// How far the conversation's file can lag behind the session.
const LAG: Duration = Duration::from_millis(100);
/// A file that has been still for this long has caught up.
const STILL: Duration = Duration::from_millis(500);

pub struct Fingerprint(String);

impl Fingerprint {
    pub fn new(script: &Script, args: Option<&Json>, resumes: Option<&RunId>) -> Self {
        let text = format!("{}\0{}", resumes.map_or("", RunId::as_str), script.text());
        Self(format!("[wfx:{}]", &Hash::of_input(&text, args).to_string()[..16]))
    }

    pub fn text(&self) -> &str {
        &self.0
    }

    /// Not if the call was denied before, nor if there is no conversation to remember that it was.
    pub fn may_be_denied(&self, conversation: &Path) -> bool {
        let age = conversation.metadata().and_then(|file| file.modified()).map(|written| written.elapsed());
        if age.map_or(true, |age| age.is_ok_and(|age| age < STILL)) {
            thread::sleep(LAG);
        }
        let (needle, mut is_found) = (Finder::new(&self.0), false);
        let scanned = jsonl::scan(conversation, |block| {
            is_found = needle.find(block.bytes).is_some();
            if is_found { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        });
        scanned.is_ok() && !is_found
    }
}
