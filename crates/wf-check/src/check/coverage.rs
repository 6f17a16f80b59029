//! What the stubs did not get to. None of it is a finding: a real agent may well give what the script expects.

use wf_core::Abort;
use wf_core::trace::Ending;

use super::crash::{Crash, place_of_throw};
use super::finding::clipped;
use super::lab::{Lab, Scenario};
use super::{Finding, GivenArgs, Place, Seed};

const MOST_STOPS: usize = 5;

/// A reason why a script is not fully explored.
#[derive(Clone, Debug)]
pub struct Gap {
    pub message: String,
    pub place: Option<Place>,
    pub seed: Option<Seed>,
}

/// Why nothing could be checked: every run came to this.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum DeadEnd {
    #[error("it came to an end in no run: {0}")]
    GivenUp(Abort),
    #[error("it came to an end in no run: the script waits for a promise that nothing will settle")]
    WaitsForever,
    #[error("with these args it throws before its first call{}: {error}", line.map(|line| format!(", at line {line}")).unwrap_or_default())]
    Crashes { error: String, line: Option<u32> },
}

pub fn dead_end(lab: &Lab<'_>, scenarios: &[Scenario], findings: &[Finding]) -> Option<DeadEnd> {
    let has_real_args = matches!(lab.checker.args, GivenArgs::Known(_));
    let why = |Scenario { trace, .. }: &Scenario| match &trace.ending {
        Ending::Aborted(Abort::Unmodelled(_)) => None,
        Ending::Aborted(abort) => Some(DeadEnd::GivenUp(abort.clone())),
        Ending::Stalled => Some(DeadEnd::WaitsForever),
        // A finding, such as a missing global, says more.
        _ => Crash::of(trace).filter(|_| has_real_args && trace.calls.is_empty() && findings.is_empty()).map(|crash| {
            DeadEnd::Crashes { error: clipped(crash.error, 200), line: crash.place.map(|place| place.line) }
        }),
    };
    scenarios.iter().map(why).collect::<Option<Vec<_>>>()?.into_iter().next()
}

pub fn gaps(lab: &Lab<'_>, scenarios: &[Scenario], findings: &[Finding]) -> Vec<Gap> {
    let mut unreached = Vec::new();
    for script in lab.scripts(scenarios) {
        let outline = lab.outline_of(&script);
        let mut missed = outline.agent_calls.iter().filter(|(line, _)| !lab.was_reached(&script, *line)).peekable();
        let Some(place) = missed.peek().map(|(_, span)| Place::new(&script, span.clone())) else { continue };
        let mut lines: Vec<_> = missed.map(|(line, _)| line.to_string()).collect();
        lines.dedup();
        let calls = if lines.len() == 1 { "call at line" } else { "calls at lines" };
        let message = format!("no run reached the {calls} {}", clipped(&lines.join(", "), 120));
        unreached.push(Gap { message, place: Some(place), seed: None });
    }
    let is_short = !unreached.is_empty() || !scenarios.iter().any(|it| matches!(it.trace.ending, Ending::Returned(_)));
    let mut gaps: Vec<Gap> = Vec::new();
    for Scenario { trace, seed, .. } in scenarios {
        let place = place_of_throw(trace);
        let swallowed = trace.logs.iter().find(|log| log.starts_with(['p', '▸']) && log.contains(" failed: "));
        let message = match &trace.ending {
            Ending::Threw { error, .. } if is_short || Crash::of(trace).is_some() => {
                let cause = match (trace.calls.is_empty(), lab.makes_up_args()) {
                    (true, true) => "with made-up args",
                    (true, false) => "before its first call",
                    (false, _) => "with made-up answers",
                };
                format!("{cause} the script stops: {}", clipped(error.lines().next().unwrap_or_default(), 200))
            }
            Ending::Stalled => "the script waits for something that never happens".into(),
            Ending::Aborted(abort) => abort.to_string(),
            _ => match swallowed.filter(|_| is_short) {
                Some(log) => format!("with made-up answers part of the script stops: {}", clipped(log, 200)),
                None => continue,
            },
        };
        let is_here =
            |other: &Place| place.as_ref().is_some_and(|it| it.line == other.line && it.script == other.script);
        let is_explained = findings.iter().any(|finding| finding.seed.is_none() && is_here(&finding.place));
        let opening = |text: &str| clipped(text, 50);
        let is_told = gaps.iter().any(|gap| gap.place == place && opening(&gap.message) == opening(&message));
        if !is_explained && !is_told && gaps.len() < MOST_STOPS {
            gaps.push(Gap { message, place, seed: Some(*seed) });
        }
    }
    gaps.extend(unreached);
    gaps
}
