//! What the stubs did not get to. None of it is a finding: a real agent may well give what the script expects.

use wf_core::trace::Ending;
use wf_core::{Abort, Trace};

use super::finding::clipped;
use super::lab::{Lab, Scenario};
use super::source::pattern_with;
use super::{Finding, Place, Seed};

const MOST_STOPS: usize = 5;

/// A reason why a script is not fully explored.
#[derive(Clone, Debug)]
pub struct Gap {
    pub message: String,
    pub place: Option<Place>,
    pub seed: Option<Seed>,
}

/// Where a launch threw, if that is known.
pub fn place_of_throw(trace: &Trace) -> Option<Place> {
    let Ending::Threw { error, site: Some(site) } = &trace.ending else { return None };
    let line = Place::of_line(&trace.scripts[site.script], site.line);
    let quoted = |opening: &str, closing: &str| Some(error.split_once(opening)?.1.rsplit_once(closing)?.0);
    let evaluated =
        quoted("(evaluating '", "')").and_then(|code| Some((line.span.start + line.text().find(code)?, code.len())));
    // For a pattern the engine names the line of some earlier expression.
    let pattern = || pattern_with(&line.script, quoted("Cannot destructure property '", "' from")?, line.span.start);
    let span = evaluated.map(|(start, len)| start..start + len).or_else(pattern);
    Some(span.map_or(line.clone(), |span| Place::new(&line.script, span)))
}

/// The error, if the language threw it. One that the script made itself is how it chose to stop.
pub fn crash(trace: &Trace) -> Option<&str> {
    let Ending::Threw { error, .. } = &trace.ending else { return None };
    let error = error.lines().next()?;
    let name =
        ["TypeError", "SyntaxError", "RangeError", "ReferenceError"].into_iter().find(|name| error.starts_with(name));
    let is_crash = match place_of_throw(trace) {
        Some(place) => name.is_some_and(|name| !place.source_line().contains(&format!("{name}("))),
        // What a child throws arrives with no line, and on some releases with no name.
        None => name.is_some() || error.contains("is not an object") || error.contains("Cannot destructure"),
    };
    is_crash.then_some(error)
}

/// Why no run came to an end, if none did.
pub fn never_ends(scenarios: &[Scenario]) -> Option<String> {
    let why = |scenario: &Scenario| match &scenario.trace.ending {
        Ending::Aborted(Abort::Unmodelled(_)) => None,
        Ending::Aborted(abort) => Some(abort.to_string()),
        Ending::Stalled => Some("the script waits for a promise that nothing will settle".into()),
        _ => None,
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
            Ending::Threw { error, .. } if is_short || crash(trace).is_some() => {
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
