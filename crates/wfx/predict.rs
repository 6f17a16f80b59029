//! Running a script ahead of its launch, and what counts as trouble in that.

use wf_core::engine::{Agent, Engine, NoCache, Reply, Stub, VirtualTime};
use wf_core::history::{Changes, Resume};
use wf_core::trace::Ending;
use wf_core::{Call, History, Json, Script, Trace};

use crate::error::{CommandError, Result};
use crate::render::words;

/// The launch that would follow the last one, and the calls that it would make.
pub fn resume(history: &History<'_>, changes: &Changes) -> Result<(Resume, Trace)> {
    let resume = history.resume(changes)?;
    let plan = history.plan(&resume);
    ensure_it_ran(&plan)?;
    Ok((resume, plan))
}

/// A launch with no journal. Results stand in from `earlier`, or else are made up.
pub fn first_launch(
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

/// Trouble, for a script that the client would refuse, or that hangs or that wfx gave up on before any stand-in.
pub fn ensure_it_ran(trace: &Trace) -> Result<()> {
    let script = trace.scripts.first();
    match &trace.ending {
        Ending::Refused(refusal) => {
            let line = script
                .zip(refusal.span.as_ref())
                .map(|(script, span)| format!("{}:{}: ", script.file_name(), script.line_of(span.start)));
            Err(CommandError::new(format!(
                "Claude Code would refuse this script: {}{refusal}",
                line.unwrap_or_default()
            )))
        }
        Ending::Aborted(abort) if !trace.had_stand_ins => Err(abort.clone().into()),
        Ending::Stalled if !trace.had_stand_ins && trace.waits_forever() => {
            Err(CommandError::new("the script never ends: it waits for a promise that nothing will settle"))
        }
        _ => Ok(()),
    }
}

/// Such as ` at workflow.js:4: TypeError`, for a script that throws without having been given any stand-in.
pub fn certain_throw(trace: &Trace) -> Option<String> {
    let (Ending::Threw { error, site }, false) = (&trace.ending, trace.had_stand_ins) else { return None };
    let place = site.map(|site| format!(" at {}", trace.place_of(site))).unwrap_or_default();
    Some(format!("{place}: {}", words::shortened(error, 160)))
}
