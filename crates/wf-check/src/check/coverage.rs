//! What the stubs did not get to. None of it is a finding: a real agent may well give what the script expects.

use std::time::Duration;

use serde::Serialize;
use wf_core::trace::Ending;
use wf_core::{Abort, Json};

use super::crash::{Crash, place_of_throw};
use super::finding::clipped;
use super::lab::Lab;
use super::scenario::Scenario;
use super::schemas::MOST_DEPTH;
use super::{Finding, GivenArgs, Place, Rule, Seed};

const MOST_STOPS: usize = 5;

/// A reason why a script is not fully explored.
#[derive(Clone, Debug)]
pub struct Gap {
    /// What was left out, or why.
    pub message: String,
    /// Where, if it is in one place.
    pub place: Option<Place>,
    /// The run that shows it.
    pub seed: Option<Seed>,
}

/// Why a check cannot pass a script, whatever it found.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum DeadEnd {
    /// Every run went past one of the limits.
    #[error("it came to an end in no run: {0}")]
    GivenUp(Abort),
    /// Every run stalled.
    #[error("it came to an end in no run: the script waits for a promise that nothing will settle")]
    WaitsForever,
    /// It has calls, and no run came to one.
    #[error("{args}it {how} before its first call{}: {what}", line.map(|line| format!(", at line {line}")).unwrap_or_default())]
    NoCall {
        /// Which args were tried, as the start of a sentence.
        args: String,
        /// `throws` or `returns`.
        how: &'static str,
        /// The error, or the result.
        what: String,
        /// Where it threw.
        line: Option<u32>,
    },
    /// A schema could not be read.
    #[error("the schema at line {line} nests more than {MOST_DEPTH} levels deep")]
    SchemaTooDeep {
        /// That of its call.
        line: u32,
    },
    /// The deadline came before every rule had run.
    #[error("the check was not done after {0:?}")]
    OutOfTime(Duration),
}

/// How many of a script's `agent()` calls, and its children's, some run came to.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Reach {
    /// Those whose line made a call.
    pub reached: usize,
    /// All that are written.
    pub call_sites: usize,
}

pub fn reach(lab: &Lab<'_>) -> Reach {
    let call_sites = lab.scripts().iter().map(|script| lab.outline_of(script).agent_calls.len()).sum();
    Reach { reached: call_sites - lab.unreached().len(), call_sites }
}

/// What every run came to, if that leaves nothing to check.
pub fn dead_end(lab: &Lab<'_>, scenarios: &[Scenario]) -> Option<DeadEnd> {
    let args = match (&lab.checker.args, &scenarios.first()?.args) {
        (GivenArgs::Known(_), _) => "with these args ".into(),
        (GivenArgs::Unknown, Some(args)) => format!("with made-up args such as {} ", clipped(args.text(), 100)),
        (GivenArgs::Unknown, None) => String::new(),
    };
    let no_call = |how, what: &str, line| DeadEnd::NoCall {
        args: args.clone(),
        how,
        what: clipped(what.lines().next().unwrap_or_default(), 200),
        line,
    };
    let why = |Scenario { trace, .. }: &Scenario| match &trace.ending {
        Ending::Aborted(Abort::Unmodelled(_)) if !trace.calls.is_empty() => None,
        Ending::Aborted(abort) => Some(DeadEnd::GivenUp(abort.clone())),
        Ending::Stalled => Some(DeadEnd::WaitsForever),
        _ if !trace.calls.is_empty() => None,
        Ending::Threw { error, .. } => Some(no_call("throws", error, place_of_throw(trace).map(|place| place.line))),
        Ending::Returned(result) => Some(no_call("returns", result.as_ref().map_or("undefined", Json::text), None)),
        Ending::Refused(_) | Ending::Unknown => None,
    };
    scenarios.iter().map(why).collect::<Option<Vec<_>>>()?.into_iter().next()
}

pub fn gaps(lab: &Lab<'_>, scenarios: &[Scenario], findings: &[Finding]) -> Vec<Gap> {
    let mut unreached = Vec::new();
    for of_one_script in lab.unreached().chunk_by(|a, b| a.script == b.script) {
        let mut lines: Vec<_> = of_one_script.iter().map(|place| place.line.to_string()).collect();
        lines.dedup();
        let calls = if lines.len() == 1 { "call at line" } else { "calls at lines" };
        let message = format!("no run reached the {calls} {}", clipped(&lines.join(", "), 120));
        unreached.push(Gap { message, place: Some(of_one_script[0].clone()), seed: None });
    }
    let is_short = !unreached.is_empty() || !scenarios.iter().any(|it| matches!(it.trace.ending, Ending::Returned(_)));
    // An answer that the script could not read is no gap once the search has found one that it can.
    let is_passed = |place: Option<&Place>| {
        let reads_text =
            |place: &Place| [".match(", ".exec(", "JSON.parse("].iter().any(|it| place.source_line().contains(it));
        place.is_some_and(reads_text) && scenarios.iter().any(|it| it.returns() && !it.steering.is_plain())
    };
    let mut gaps: Vec<Gap> = Vec::new();
    // Args that the script turned down are no gap once others have got past.
    let has_better_args = lab.makes_up_args() && scenarios.iter().any(|it| !it.trace.calls.is_empty());
    for Scenario { trace, seed, .. } in scenarios.iter().filter(|it| !(has_better_args && it.trace.calls.is_empty())) {
        let place = place_of_throw(trace);
        let swallowed = trace.logs.iter().find(|log| log.starts_with(['p', '▸']) && log.contains(" failed: "));
        let message = match &trace.ending {
            Ending::Threw { error, .. } if is_short || (Crash::of(trace).is_some() && !is_passed(place.as_ref())) => {
                let cause = match (trace.calls.is_empty(), lab.makes_up_args()) {
                    (true, true) => "with made-up args",
                    (true, false) => "before its first call",
                    (false, _) => "with made-up answers",
                };
                format!("{cause} the script stops: {}", clipped(error.lines().next().unwrap_or_default(), 200))
            }
            Ending::Stalled => "the script waits for something that never happens".into(),
            Ending::Aborted(abort) => abort.to_string(),
            _ => match swallowed {
                Some(log) if is_short => {
                    format!("with made-up answers part of the script stops: {}", clipped(log, 200))
                }
                _ => continue,
            },
        };
        let is_here = |finding: &Finding| place.as_ref().is_some_and(|it| it.is_on_line_of(&finding.place));
        let is_explained = findings.iter().any(|finding| match finding.rule {
            Rule::AlwaysFails => place.is_none() || is_here(finding),
            Rule::CallCap | Rule::UnboundedLoop => message.contains("call cap reached"),
            _ => finding.seed.is_none() && is_here(finding),
        });
        let opening = |text: &str| clipped(text, 50);
        let is_told = gaps.iter().any(|gap| gap.place == place && opening(&gap.message) == opening(&message));
        if !is_explained && !is_told && gaps.len() < MOST_STOPS {
            gaps.push(Gap { message, place, seed: Some(*seed) });
        }
    }
    gaps.extend(unreached);
    gaps
}
