//! Running a script ahead of its launch, and what counts as trouble in that.

use std::fmt;

use serde::Serialize;
use wf_core::engine::{Agent, Engine, NoCache, Reply, Stub, VirtualTime};
use wf_core::history::{Changes, Resume};
use wf_core::trace::Ending;
use wf_core::{Call, History, Json, Script, Trace};

use crate::{Error, Result, words};

/// An error that a script throws whatever its live calls answer.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Throw {
    /// Such as `workflow.js:4`.
    pub place: Option<String>,
    /// Its name and message.
    pub error: String,
}

impl Throw {
    /// `None` unless the script throws without having been given any stand-in.
    pub(crate) fn certain_in(trace: &Trace) -> Option<Self> {
        if trace.had_stand_ins { None } else { Self::ending(trace) }
    }

    pub(crate) fn ending(trace: &Trace) -> Option<Self> {
        let Ending::Threw { error, site } = &trace.ending else { return None };
        Some(Self { place: site.map(|site| trace.place_of(site)), error: error.clone() })
    }
}

/// To follow "throws": ` at workflow.js:4: TypeError`.
impl fmt::Display for Throw {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(place) = &self.place {
            write!(f, " at {place}")?;
        }
        write!(f, ": {}", words::shortened(&self.error, 160))
    }
}

/// The launch that would follow the last one, and the calls that it would make.
pub(crate) fn resume(history: &History<'_>, changes: &Changes) -> Result<(Resume, Trace)> {
    let resume = history.resume(changes)?;
    let plan = history.plan(&resume);
    ensure_it_ran(&plan)?;
    Ok((resume, plan))
}

/// A launch with no journal. Results stand in from `earlier`, or else are made up.
pub(crate) fn first_launch(
    engine: Engine<'_>,
    script: &Script,
    args: Option<&Json>,
    earlier: Option<&History<'_>>,
) -> Result<Trace> {
    let run = |agent: &mut dyn Agent| engine.run(script, args, &mut NoCache, agent, &mut VirtualTime);
    let plan = match earlier {
        Some(history) => run(&mut history.stand_ins()),
        None => run(&mut |call: &Call| Reply { is_guess: true, ..Stub::new(0).answer(call) }),
    };
    ensure_it_ran(&plan)?;
    Ok(plan)
}

/// An error for a script that the client would refuse, or that hangs or that wfx gave up on before any stand-in.
pub fn ensure_it_ran(trace: &Trace) -> Result<()> {
    match &trace.ending {
        Ending::Refused(refusal) => {
            let place = match (trace.scripts.first(), &refusal.span) {
                (Some(script), Some(span)) => format!("{}:{}: ", script.file_name(), script.line_of(span.start)),
                _ => String::new(),
            };
            Err(Error::ScriptRefused(format!("{place}{refusal}")))
        }
        Ending::Aborted(abort) if !trace.had_stand_ins => Err(abort.clone().into()),
        Ending::Stalled if !trace.had_stand_ins && trace.waits_forever() => Err(Error::ScriptHangs),
        _ => Ok(()),
    }
}
