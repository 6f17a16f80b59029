//! Each call's state, and what the page shows when it is opened.

use std::collections::HashMap;
use std::sync::Arc;

use serde::Serialize;
use wf_answers::CallFate;
use wf_core::simulation::Span;
use wf_core::trace::Basis;
use wf_core::{Call, LaunchNumber, Millis, Outcome, Trace};
use wf_cost::CallLedger;
use wf_diff::Counterpart;

use super::disclosure::Censor;
use crate::render::{calls, money, words};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum State {
    Cached,
    New,
    PaidAgain,
    Failed,
    Unfinished,
}

impl State {
    pub const ALL: [Self; 5] = [Self::Cached, Self::New, Self::PaidAgain, Self::Failed, Self::Unfinished];

    pub fn of(call: &Call, counterpart: Option<&Counterpart<'_>>) -> Self {
        match &call.outcome {
            _ if call.is_cached() => Self::Cached,
            Outcome::Unsettled => Self::Unfinished,
            Outcome::Null { .. } | Outcome::Threw(_) => Self::Failed,
            outcome if outcome.api_error_as_result().is_some() => Self::Failed,
            _ if counterpart.is_some_and(|it| it.finished) => Self::PaidAgain,
            _ => Self::New,
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Cached => "cached",
            Self::New => "new",
            Self::PaidAgain => "paid again",
            Self::Failed => "failed",
            Self::Unfinished => "unfinished",
        }
    }
}

/// All that is known of one call.
pub struct Known<'a> {
    pub launch: LaunchNumber,
    pub trace: &'a Trace,
    pub line: CallLedger<'a>,
    pub counterpart: Option<&'a Counterpart<'a>>,
    pub span: Option<Span>,
}

/// The data of the page's script.
#[derive(Default, Serialize)]
pub struct Details {
    calls: Vec<Detail>,
    /// Each once, however many launches repeat it.
    texts: Vec<Arc<str>>,
    #[serde(skip)]
    offsets: HashMap<Arc<str>, usize>,
}

#[derive(Serialize)]
struct Detail {
    summary: String,
    facts: Vec<(&'static str, String)>,
    /// A heading, and an offset into [`Details::texts`].
    texts: Vec<(&'static str, usize)>,
}

impl Known<'_> {
    pub fn state(&self) -> State {
        State::of(self.line.call, self.counterpart)
    }

    pub fn ran_for(&self) -> Option<String> {
        let bound = if self.state() == State::Unfinished { "≥" } else { "" };
        self.span.map(|span| format!("{bound}{}", words::duration(span.duration())))
    }

    fn summary(&self) -> String {
        let call = self.line.call;
        let earlier = self.counterpart.filter(|_| !call.never_started()).map(|it| match (it.finished, it.identical) {
            (true, true) => format!(" It had finished in launch {}, with the same input.", it.launch),
            (true, false) => format!(" It had finished in launch {}, with other input.", it.launch),
            (false, _) => format!(" It had left no result in launch {}.", it.launch),
        });
        let inferred = (call.basis == Basis::Inferred).then_some(" Its input is inferred: no key confirms it.");
        let (index, fate) = (call.index, calls::fate(CallFate::of(call)));
        format!(
            "Call {index} of launch {}: {fate}.{}{}",
            self.launch,
            earlier.unwrap_or_default(),
            inferred.unwrap_or_default()
        )
    }

    fn facts(&self, censor: &Censor<'_>) -> Vec<(&'static str, String)> {
        let CallLedger { call, agents, figures } = self.line;
        let lane = self.trace.slot_path(call.lane).iter().map(|slot| format!("[{slot}]")).collect::<String>();
        let facts = [
            ("Phase", censor.phase(call)),
            ("Made at", call.site.map(|site| self.trace.place_of(site))),
            ("Lane", (!lane.is_empty()).then_some(lane)),
            ("Queued for", self.span.map(|span| span.queued()).filter(|time| *time > Millis(0)).map(words::duration)),
            ("Started at", self.span.map(|span| words::duration(span.started))),
            ("Ran for", self.ran_for()),
            ("Spent", (agents > 0).then(|| money::both(&figures.spent))),
            ("Saved", call.is_cached().then(|| money::both(&figures.saved))),
            ("Attempts", (agents > 1).then(|| agents.to_string())),
            ("Agent", call.agent.as_ref().map(ToString::to_string)),
            // A key would confirm a guess at a prompt.
            ("Key", censor.text(|| call.key.to_string())),
        ];
        facts.into_iter().filter_map(|(name, fact)| Some((name, fact?))).collect()
    }

    fn texts(&self) -> Vec<(&'static str, Arc<str>)> {
        let call = self.line.call;
        let outcome = match &call.outcome {
            Outcome::Result(result) => Some(("Result", words::readable(result).into())),
            Outcome::Null { error } => Some(("Error", error.as_str().into())),
            Outcome::Threw(thrown) => Some(("Error", format!("{}: {}", thrown.name, thrown.message).into())),
            Outcome::Unsettled => None,
        };
        let options = (call.options.text() != "{}").then(|| ("Options", call.options.text().into()));
        [("Prompt", call.prompt.clone())].into_iter().chain(outcome).chain(options).collect()
    }
}

impl Details {
    /// Gives the call's offset in the data.
    pub fn add(&mut self, known: &Known<'_>, censor: &Censor<'_>) -> usize {
        let texts = censor.text(|| known.texts()).into_iter().flatten();
        let texts = texts.map(|(heading, text)| (heading, self.offset_of(text))).collect();
        self.calls.push(Detail { summary: known.summary(), facts: known.facts(censor), texts });
        self.calls.len() - 1
    }

    fn offset_of(&mut self, text: Arc<str>) -> usize {
        *self.offsets.entry(text).or_insert_with_key(|text| {
            self.texts.push(text.clone());
            self.texts.len() - 1
        })
    }
}
