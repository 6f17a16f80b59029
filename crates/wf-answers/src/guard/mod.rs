//! What the hook does with a launch that is about to start.
//!
//! | File | Job |
//! |---|---|
//! | `decision` | The answer |
//! | `resume`, `relaunch` | Deciding on a launch that names a run, and on one that names none |
//! | `faulty_args` | Deciding on one whose args were lost or garbled |
//! | `memory` | Whether this very call was stopped before |
//! | `session` | The session that makes the call, and its runs |
//! | `stored_args` | `$resume` and `$file` |
//! | `entry` | The hook's entry in Claude Code's settings |

mod decision;
mod entry;
mod faulty_args;
mod memory;
mod relaunch;
mod resume;
mod session;
mod stored_args;

use wf_core::files::conversation::ToolInput;
use wf_core::files::transcript::EffectKind;
use wf_core::history::Changes;
use wf_core::{AgentId, Run, Script};
use wf_cost::Usd;
use wf_live::Policy;

pub use decision::{Decision, Explained, Objection, Repeated, Swap, Unfinished};
pub use entry::HookEntry;
pub use memory::Fingerprint;
pub use session::Session;
pub use stored_args::StoredArgs;

use crate::{Error, RepeatedEffects, Result, Wfx};

/// A launch that is about to start.
#[derive(Clone, Copy)]
pub struct Launching<'a> {
    /// The session that makes it.
    pub session: &'a Session,
    /// The subagent or fork that makes it, if the main conversation does not.
    pub caller: Option<&'a AgentId>,
    /// The Workflow tool's input, with stored args resolved.
    pub call: &'a ToolInput,
    /// How much may be paid again.
    pub threshold: Threshold,
    /// The plugin's settings, if it is following this launch.
    pub plugin: Option<&'a Policy>,
}

/// How much may be paid for finished work without a word.
#[derive(Clone, Copy, Debug)]
pub struct Threshold {
    /// In dollars.
    pub usd: Usd,
    /// In tokens that have no price.
    pub unpriced_tokens: u64,
}

/// A launch whose script was found.
struct Guard<'a> {
    session: &'a Session,
    caller: Option<&'a AgentId>,
    call: &'a ToolInput,
    script: &'a Script,
    threshold: Threshold,
    plugin: Option<&'a Policy>,
}

impl Wfx {
    /// Decides on a launch. `decide` hears the verdict as soon as there is one, and then each better form of it, so
    /// that a caller with a deadline can stop listening. The last that it hears holds.
    pub fn guard(&self, launching: Launching<'_>, decide: &mut dyn FnMut(Decision)) -> Result<()> {
        let Launching { session, caller, call, threshold, plugin } = launching;
        let resumed = call.resume_from_run_id.as_ref().map(|id| session.find(id)).transpose()?;
        let may_be_at_fault = match &resumed {
            Some(run) => run.is_some(),
            None => call.args.as_ref().is_some_and(faulty_args::is_a_string) || !session.runs().is_empty(),
        };
        // The client itself says what is wrong with a run or a script that does not exist.
        let script = if may_be_at_fault {
            session.script_to_check(call, resumed.as_ref().and_then(Option::as_ref))?
        } else {
            None
        };
        let Some(script) = &script else {
            decide(Decision::GoOn);
            return Ok(());
        };
        let guard = Guard { session, caller, call, script, threshold, plugin };
        let resumed = resumed.flatten();
        if let Some(decision) = self.guard_args(&guard, resumed.as_ref())? {
            decide(decision);
            return Ok(());
        }
        match resumed {
            Some(run) => self.guard_resume(&guard, &run, decide),
            None => self.guard_first_launch(&guard).map(decide),
        }
    }
}

impl Guard<'_> {
    /// How the launch would differ from the run's last.
    fn changes(&self, run: &Run) -> Result<Changes> {
        let is_elsewhere = run.location.session() != self.session.id();
        let client = if is_elsewhere { self.session.conversation()?.and_then(|read| read.client) } else { None };
        let (script, args) = (Some(self.script.clone()), Some(self.call.args.clone()));
        Ok(Changes { script, args, client, session: self.session.id() })
    }
}

impl Threshold {
    /// A second push or pull request is too much at any price.
    fn is_passed_by(&self, repeated: &Repeated) -> bool {
        let Repeated { cost, published, .. } = repeated;
        cost.usd > self.usd || cost.unpriced_tokens > self.unpriced_tokens || !published.is_empty()
    }
}

/// A script that the client refuses, or that hangs before any call ends, wastes nothing that wfx could save.
fn unless_it_cannot_run<T>(planned: Result<T>) -> Result<Option<T>> {
    match planned {
        Err(Error::ScriptRefused(_) | Error::ScriptHangs) => Ok(None),
        planned => planned.map(Some),
    }
}

/// Only the pushes and pull requests.
pub(crate) fn published_among(mut calls: Vec<RepeatedEffects>) -> Vec<RepeatedEffects> {
    for call in &mut calls {
        call.effects.retain(|effect| matches!(effect.kind, EffectKind::Pushed | EffectKind::OpenedPullRequest));
    }
    calls.retain(|call| !call.effects.is_empty());
    calls
}
