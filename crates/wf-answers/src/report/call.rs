//! One call of a report: its state, its cost, and where it stands in other launches.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use serde::Serialize;
use wf_core::trace::{Basis, Site};
use wf_core::{AgentId, Call, Json, Key, LaunchNumber, Millis, Outcome, Run, RunId, Trace};
use wf_cost::{CallLedger, Cost, LaunchLedger, PaidBy};
use wf_diff::Counterpart;

use super::{CallPlace, ReportedLaunch};
use crate::CallFate;

/// What is true of a call. One that failed or did not finish may also be paid again, and any result may be stale.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum CallMark {
    /// Claude Code served it from the journal.
    Cached,
    /// Claude Code would have run it, and wfx's plugin gave it an earlier result.
    Served,
    /// It gave a result that no earlier launch had.
    New,
    /// It ran although it had finished in an earlier launch.
    PaidAgain,
    /// It gave `null`, threw, or gave a result that is no answer.
    Failed,
    /// It was running or queued when the launch ended.
    Unfinished,
    /// It is of the last launch, and its result is no longer good.
    Stale,
}

impl CallMark {
    pub(super) const ALL: [Self; 7] =
        [Self::Cached, Self::Served, Self::New, Self::PaidAgain, Self::Failed, Self::Unfinished, Self::Stale];
}

/// All that is known of one call.
#[derive(Clone, Debug, Serialize)]
pub struct ReportedCall {
    /// Its launch and its number.
    #[serde(flatten)]
    pub place: CallPlace,
    /// The same call in the first launch that made it, which is what its rows in all launches have in common.
    pub first: CallPlace,
    /// `None` if the script gave it none.
    pub label: Option<Arc<str>>,
    /// The phase that it was made in.
    pub phase: Option<Arc<str>>,
    /// Where the script makes it.
    pub made_at: Option<ScriptLine>,
    /// Its lane in each fan-out that it is inside, the outermost first.
    pub lanes: Vec<usize>,
    /// Never empty. The first says what became of it.
    pub marks: Vec<CallMark>,
    /// What became of it, in more detail.
    pub fate: CallFate,
    /// No key confirms its prompt and options.
    pub is_inferred: bool,
    /// For a call that was cached or served, who paid for its result.
    pub paid_by: Option<Payer>,
    /// For a call that ran, what it had come to before.
    pub earlier: Option<EarlierCall>,
    /// Why its result is no longer good.
    pub stale_because: Option<String>,
    /// `None` if it did not run, or no file holds them.
    pub times: Option<CallTimes>,
    /// `None` if no agent was paid for it in this launch.
    pub spent: Option<Cost>,
    /// For a call that was cached or served, what it cost when it ran.
    pub saved: Option<Cost>,
    /// How many agents it took.
    pub attempts: usize,
    /// The agent that gave its outcome.
    pub agent: Option<AgentId>,
    /// Its cache key.
    pub key: Key,
    /// What it asked.
    pub prompt: Arc<str>,
    /// Its keyed options, as JSON text.
    pub options: Option<String>,
    /// What the script was given.
    pub result: Option<Json>,
    /// Why it was given none.
    pub error: Option<String>,
}

/// A line of the launched script or of a child.
#[derive(Clone, Debug, Serialize)]
pub struct ScriptLine {
    /// The file's name, without its folder.
    pub file: String,
    /// From 1.
    pub line: u32,
    /// Whether `workflow()` loaded the file.
    pub is_in_child: bool,
}

/// The launch that paid for a result.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(tag = "in", rename_all = "kebab-case")]
pub enum Payer {
    /// A launch of this run.
    ThisRun {
        /// Its number.
        launch: LaunchNumber,
    },
    /// Another run, from which the result was salvaged or served.
    OtherRun {
        /// Its id.
        run: RunId,
        /// `None` if it may have had the result from yet another run.
        launch: Option<LaunchNumber>,
    },
}

/// What a call that ran had come to in an earlier launch.
#[derive(Clone, Debug, Serialize)]
pub struct EarlierCall {
    /// The launch that made the call, which may only have been served its result.
    pub launch: LaunchNumber,
    /// Whether it had a result.
    pub finished: bool,
    /// Who paid for that result.
    pub paid_by: Option<Payer>,
    /// Whether the prompt and the keyed options were the same.
    pub identical: bool,
}

/// A call's times, from the start of its launch.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct CallTimes {
    /// How long it waited before its start because every slot was taken.
    pub waited: Millis,
    /// When its agent started.
    pub started: Millis,
    /// When it ended, or the launch did.
    pub ended: Millis,
}

impl CallTimes {
    /// From its start to its end.
    pub fn duration(&self) -> Millis {
        self.ended - self.started
    }
}

/// By agent, who paid for its result and which call it was, for the launches so far.
#[derive(Default)]
pub(super) struct Payers(FxHashMap<AgentId, (Payer, CallPlace)>);

/// What a launch knows of one of its calls.
pub(super) struct Known<'a> {
    pub run: &'a Run,
    pub launch: LaunchNumber,
    pub trace: &'a Trace,
    pub books: &'a LaunchLedger,
    pub line: &'a CallLedger<'a>,
    pub counterpart: Option<&'a Counterpart<'a>>,
    pub times: Option<CallTimes>,
}

impl ScriptLine {
    pub(super) fn of(trace: &Trace, site: Site) -> Self {
        Self { file: trace.scripts[site.script].file_name().into(), line: site.line, is_in_child: site.script > 0 }
    }
}

impl Payers {
    fn of(&self, run: &Run, call: &Call) -> Option<Payer> {
        match self.0.get(call.agent.as_ref()?) {
            Some((payer, _)) => Some(payer.clone()),
            None => Some(Payer::OtherRun { run: run.salvage.as_ref()?.source.run_id.clone(), launch: None }),
        }
    }

    fn first_of(&self, call: &Call) -> Option<CallPlace> {
        self.0.get(call.agent.as_ref()?).map(|(_, first)| *first)
    }

    fn add(&mut self, call: &ReportedCall) {
        let payer = match &call.paid_by {
            None if call.saved.is_none() => Some(Payer::ThisRun { launch: call.place.launch }),
            payer => payer.clone(),
        };
        if let Some((agent, payer)) = call.agent.clone().zip(payer) {
            self.0.insert(agent, (payer, call.first));
        }
    }
}

impl Known<'_> {
    pub fn report(&self, earlier_launches: &[ReportedLaunch], payers: &mut Payers) -> ReportedCall {
        let (call, figures) = (self.line.call, self.line.figures);
        let place = CallPlace { launch: self.launch, index: call.index };
        let paid_by = match self.books.paid_by(call) {
            _ if call.is_cached() => payers.of(self.run, call),
            Some(PaidBy { run_id, launch }) if run_id == self.run.id() => Some(Payer::ThisRun { launch: *launch }),
            Some(PaidBy { run_id, launch }) => Some(Payer::OtherRun { run: run_id.clone(), launch: Some(*launch) }),
            None => None,
        };
        let first = match self.counterpart {
            Some(it) => earlier_launches
                .get(it.launch.offset())
                .and_then(|launch| launch.calls.get(it.call.index.offset()))
                .map(|call| call.first),
            None => payers.first_of(call),
        };
        let is_reused = call.is_cached() || self.line.is_served_by_wfx;
        let earlier = self.counterpart.filter(|_| !is_reused && !call.never_started()).map(|it| EarlierCall {
            launch: it.launch,
            finished: it.finished,
            paid_by: payers.of(self.run, it.call),
            identical: it.identical,
        });
        let fate = CallFate::of(self.run, call);
        let reported = ReportedCall {
            place,
            first: first.unwrap_or(place),
            label: (call.label != Call::default_label(&call.prompt)).then(|| call.label.clone()),
            phase: call.phase.clone(),
            made_at: call.site.map(|site| ScriptLine::of(self.trace, site)),
            lanes: self.trace.lane_path(call.lane),
            marks: self.marks(),
            fate,
            is_inferred: call.basis == Basis::Inferred,
            paid_by,
            earlier,
            stale_because: None,
            times: if is_reused { None } else { self.times },
            spent: (self.line.agents > 0 && !is_reused).then_some(figures.spent),
            saved: is_reused.then_some(figures.saved + figures.saved_by_wfx),
            attempts: self.line.agents,
            agent: call.agent.clone(),
            key: call.key,
            prompt: call.prompt.clone(),
            options: (call.options.text() != "{}").then(|| call.options.text().into()),
            result: call.outcome.result().cloned(),
            error: match &call.outcome {
                Outcome::Null { error } => Some(error.clone()),
                Outcome::Threw(thrown) => Some(format!("{}: {}", thrown.name, thrown.message)),
                Outcome::Result(_) | Outcome::Unsettled => None,
            },
        };
        payers.add(&reported);
        reported
    }

    fn marks(&self) -> Vec<CallMark> {
        let call = self.line.call;
        let first = match &call.outcome {
            _ if call.is_cached() => CallMark::Cached,
            _ if self.line.is_served_by_wfx => CallMark::Served,
            Outcome::Unsettled => CallMark::Unfinished,
            Outcome::Null { .. } | Outcome::Threw(_) => CallMark::Failed,
            Outcome::Result(_) if self.run.junk(call).is_some() => CallMark::Failed,
            Outcome::Result(_) if self.line.is_paid_again => CallMark::PaidAgain,
            Outcome::Result(_) => CallMark::New,
        };
        if self.line.is_paid_again && first != CallMark::PaidAgain {
            vec![first, CallMark::PaidAgain]
        } else {
            vec![first]
        }
    }
}
