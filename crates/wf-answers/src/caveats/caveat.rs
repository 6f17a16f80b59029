//! Each kind of caveat, and its sentence.

use std::fmt;
use std::sync::Arc;

use serde::{Serialize, Serializer};
use wf_core::history::{Mismatch, ResumeRefusal};
use wf_core::run::Gap;
use wf_core::{Abort, ClientVersion, LaunchNumber, Millis, RunId};
use wf_cost::Cost;
use wf_diff::explain::CallRef;
use wf_diff::oddities::{Oddity, OddityKind};

use crate::cost::CostCaveat;
use crate::freeze::FreezeCaveat;
use crate::salvage::SalvageCaveat;
use crate::simulate::SimulationCaveat;
use crate::stale::ResultCaveat;
use crate::{Throw, money, words};

/// Why an answer is only wfx's best guess.
#[derive(Clone, Debug, PartialEq)]
#[expect(missing_docs, reason = "each variant's sentence, below, says what it is")]
pub enum Unverified {
    Keys { launch: LaunchNumber, mismatch: Option<Mismatch> },
    LaunchBounds(LaunchNumber),
    ReleaseDecides { guess: ClientVersion, other: ClientVersion, cached_in_other: usize },
    ModelIsForced,
    WallTime { recorded: Millis, simulated: Millis },
}

/// One thing that limits an answer.
#[derive(Clone, Debug, PartialEq)]
#[expect(missing_docs, reason = "each variant's sentence, below, says what it is")]
pub enum Caveat {
    // The run's files
    Gap(Gap),
    RunLeftOut { run: RunId, why: String },
    Oddity { first: Oddity, alike: usize },
    Evidence(super::EvidenceCaveat),
    TimesUnknown { calls: usize },
    StalenessUnknown { why: String },

    // The client and the script
    ClientUntested { client: ClientVersion, tested: ClientVersion },
    ClientUnknown { launch: LaunchNumber, fits: ClientVersion },
    ScriptFileGone { path: Option<String> },
    ScriptMayBeEdited,
    ScriptStandsIn { side: String },
    SideThrows { side: String, throw: Throw },

    // The prediction
    JunkServed { first: CallRef, junk: wf_core::Junk, more: usize },
    LeftToChance(CallRef),
    ReadsBudget { place: String },
    ProjectionThrows { place: Option<String> },
    ProjectionGivenUp(Abort),
    ProjectionHangs,

    // Money
    LowerBound,
    Unpriced { model: Arc<str> },
    ListPrices { as_of: Option<String> },
    Cost(CostCaveat),
    NoEstimate { why: String },
    EstimateOfRefusedResume(ResumeRefusal),
    AgentsWithoutCall { launch: LaunchNumber, agents: usize, cost: Cost },
    LaunchHasNoEnd(LaunchNumber),
    SavingInferred(LaunchNumber),

    Result(ResultCaveat),
    Freeze(FreezeCaveat),
    Salvage(SalvageCaveat),
    Simulation(SimulationCaveat),
}

impl fmt::Display for Unverified {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Keys { launch, mismatch } => {
                write!(f, "wfx cannot reproduce the keys of launch {launch}")?;
                mismatch.iter().try_for_each(|why| write!(f, ": {why}"))
            }
            Self::LaunchBounds(launch) => {
                write!(f, "no file says where launch {launch} begins and ends, so it may be mixed up with another")
            }
            Self::ReleaseDecides { guess, other, cached_in_other } => write!(
                f,
                "no file names the release, and it decides: {other} fits as well as {guess}, and serves {}. \
                 --client names the release",
                words::count(*cached_in_other, "call")
            ),
            Self::ModelIsForced => f.write_str("CLAUDE_CODE_SUBAGENT_MODEL_FORCE changes the key of each call that names a model, which wfx does not follow"),
            Self::WallTime { recorded, simulated } => {
                let [recorded, simulated] = [*recorded, *simulated].map(words::duration);
                write!(f, "the launch took {recorded}, but at its own concurrency wfx accounts for {simulated}")
            }
        }
    }
}

/// A sentence without its capital and its full stop.
impl fmt::Display for Caveat {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Gap(gap) => gap.fmt(f),
            Self::RunLeftOut { run, why } => write!(f, "{run} is left out: {why}"),
            Self::Oddity { first, alike } => write_oddity(f, first, *alike),
            Self::Evidence(caveat) => caveat.fmt(f),
            Self::StalenessUnknown { why } => write!(f, "wfx cannot tell which results are stale: {why}"),
            Self::TimesUnknown { calls } => write!(f, "no file holds the times of {}", words::count(*calls, "call")),

            Self::ClientUntested { client, tested } => {
                write!(f, "wfx is not tested with Claude Code {client}, and uses the rules of {tested}")
            }
            Self::ClientUnknown { launch, fits } => {
                write!(f, "no file names the client of launch {launch}; the rules of {fits} fit best")
            }
            Self::ScriptFileGone { path } => {
                let path = path.as_deref().unwrap_or("the script's file");
                write!(f, "{path} is not here, so the script is taken as it was last launched")
            }
            Self::ScriptMayBeEdited => {
                f.write_str("no file holds the script as it was launched, so it may have been edited since")
            }
            Self::ScriptStandsIn { side } => {
                write!(f, "no file holds the script of {side}; one that gives the same keys stands for it")
            }
            Self::SideThrows { side, throw } => write!(f, "{side} throws{throw}"),

            Self::JunkServed { first, junk, more } => {
                let call = words::call(first.index, &first.label);
                write!(f, "{call} is served although its result is {}", junk.description())?;
                if *more > 0 {
                    write!(f, ", and so is junk for {}", words::count(*more, "more call"))?;
                }
                f.write_str("; `wfx salvage` runs junk again")
            }
            Self::LeftToChance(call) => {
                let call = words::call(call.index, &call.label);
                write!(f, "timing decides whether {call} is cached, so the resume may go otherwise")
            }
            Self::ReadsBudget { place } => {
                write!(f, "{place} reads the budget, which also counts the main conversation; wfx counts only agents")
            }
            Self::ProjectionThrows { place: Some(place) } => write_cut_short(f, &format!("throws at {place}")),
            Self::ProjectionThrows { place: None } => write_cut_short(f, "throws"),
            Self::ProjectionGivenUp(abort) => write_cut_short(f, &how_it_was_given_up(abort)),
            Self::ProjectionHangs => write_cut_short(f, "does not end"),

            Self::LowerBound => {
                f.write_str("≥ marks a lower bound: a transcript, a request's count or the list of launches is missing")
            }
            Self::Unpriced { model } => {
                let model = if model.is_empty() { "an unnamed model".into() } else { words::shortened(model, 60) };
                write!(f, "{model} has no price, so dollars leave its tokens out; --prices FILE can give one")
            }
            Self::ListPrices { as_of } => {
                f.write_str("dollars are list-price equivalents")?;
                as_of.iter().try_for_each(|date| write!(f, ", as of {date}"))
            }
            Self::Cost(caveat) => caveat.fmt(f),
            Self::NoEstimate { why } => write!(f, "the next resume has no estimate: {why}"),
            Self::EstimateOfRefusedResume(why) => {
                write!(f, "Claude Code will refuse this resume, since {why}; the estimate is of one that starts")
            }
            Self::AgentsWithoutCall { launch, agents, cost } => {
                let (agents, cost) = (words::count(*agents, "agent"), money::both(cost));
                write!(f, "launch {launch} includes {cost} for {agents} whose call is not known")
            }
            Self::LaunchHasNoEnd(launch) => {
                write!(f, "launch {launch} has no recorded end, so agents still at work count as no result")
            }
            Self::SavingInferred(launch) => {
                write!(f, "what launch {launch} saved and paid again is inferred: its keys are not proven")
            }

            Self::Result(caveat) => caveat.fmt(f),
            Self::Freeze(caveat) => caveat.fmt(f),
            Self::Salvage(caveat) => caveat.fmt(f),
            Self::Simulation(caveat) => caveat.fmt(f),
        }
    }
}

fn write_oddity(f: &mut fmt::Formatter<'_>, oddity: &Oddity, alike: usize) -> fmt::Result {
    write!(f, "journal line {}", oddity.journal_line)?;
    if let Some(label) = &oddity.label {
        write!(f, " (\"{}\")", words::shortened(label, 30))?;
    }
    match oddity.kind {
        OddityKind::ResultUnderOtherKey => f.write_str(
            " is a result with no start, and a start with no result has the same prompt: they are probably one call, \
             whose result a resume does not find",
        ),
        OddityKind::ResultWithoutStart => {
            f.write_str(" is a result with no `started` row; it is served only if the script makes its key")
        }
        OddityKind::StartWithoutResult => f.write_str(" is a start with no result: its agent was stopped, or failed"),
        OddityKind::StartedManyTimes => {
            let starts = oddity.starts;
            write!(f, " is the last of {starts} starts of one key; each was paid for, and the last result counts")
        }
    }?;
    if alike > 0 {
        write!(f, " ({alike} more like it)")?;
    }
    Ok(())
}

fn write_cut_short(f: &mut fmt::Formatter<'_>, how: &str) -> fmt::Result {
    write!(f, "with stand-in results the script {how}, so there may be more calls than these")
}

fn how_it_was_given_up(abort: &Abort) -> String {
    match abort {
        Abort::Unmodelled(what) => format!("uses something that wfx does not model ({what})"),
        Abort::Time(limit) => format!("does not end within {limit:?} (--time-limit)"),
        Abort::Memory(limit) => format!("needs more than {} MB (--memory-limit)", limit >> 20),
        Abort::Stack(_) => "recurses or nests too deep (--stack-limit)".into(),
        Abort::Engine(_) => "does not end".into(),
    }
}

impl Serialize for Unverified {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl Serialize for Caveat {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}
