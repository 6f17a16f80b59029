//! One launch of a report: its times, its miss and its calls.

use jiff::Timestamp;
use serde::Serialize;
use wf_core::files::record::Status;
use wf_core::simulation::Measured;
use wf_core::trace::Ending;
use wf_core::{ClientVersion, History, Json, Launch, LaunchNumber, Millis, Trace};
use wf_cost::{Figures, LaunchLedger};
use wf_diff::Explanation;

use super::call::{CallTimes, Known, Payers};
use super::{CallMark, LaneRow, MarkCount, ReportedCall, lanes};
use crate::{Caveat, Caveats, NextLaunch, ResultCaveat, Wfx};

/// One launch, with each of its calls.
#[derive(Clone, Debug, Serialize)]
pub struct ReportedLaunch {
    /// From 1.
    pub number: LaunchNumber,
    /// How it ended.
    pub status: Status,
    /// When it began.
    pub started_at: Option<Timestamp>,
    /// The release that ran it.
    pub client: Option<ClientVersion>,
    /// How long it took, as far as the files show.
    pub duration: Millis,
    /// The most calls that ran at once.
    pub peak: usize,
    /// What it spent and saved.
    pub figures: Figures,
    /// How many of its calls have each mark.
    pub counts: Vec<MarkCount>,
    /// Why it missed the cache. `None` unless it is a resume.
    pub explanation: Option<Explanation>,
    /// In the order made.
    pub calls: Vec<ReportedCall>,
    /// The calls by lane, under the fan-outs that made them.
    pub rows: Vec<LaneRow>,
    /// As they were sent.
    pub args: Option<Json>,
    /// What its script returned or threw.
    pub end: Option<LaunchEnd>,
    /// What limits the answer for this launch.
    #[serde(flatten)]
    pub caveats: Caveats,
}

/// What a launch's script returned or threw. The record is the client's own word, and a replay stands in once a later
/// launch has overwritten it.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum LaunchEnd {
    /// By the record.
    Returned(Json),
    /// By the record.
    Threw(String),
    /// By a replay.
    ReturnedInReplay(Json),
    /// By a replay.
    ThrewInReplay(String),
}

impl Wfx {
    pub(super) fn reported_launch(
        &self,
        history: &History<'_>,
        launch: &Launch,
        books: &LaunchLedger,
        earlier: &[ReportedLaunch],
        payers: &mut Payers,
    ) -> ReportedLaunch {
        let trace = &history.launch(launch.number).trace;
        let analysis = self.analyse_launch(history, launch);
        let Measured { timeline, untimed, .. } = Measured::of(history, launch);
        let waits = timeline.waits_for_a_slot();
        let mut calls = Vec::new();
        for line in &books.calls(history) {
            let index = line.call.index;
            let times = timeline.span(index).map(|span| CallTimes {
                waited: waits[index.offset()],
                started: span.started,
                ended: span.ended,
            });
            let counterpart = analysis.counterparts.of(index);
            let known = Known { run: history.run, launch: launch.number, trace, books, line, counterpart, times };
            calls.push(known.report(earlier, payers));
        }
        let mut outlook = analysis.into_outlook();
        if launch.number == history.run.last_launch().number {
            self.mark_stale(history, &mut calls, &mut outlook.caveats);
        }
        if untimed > 0 {
            outlook.caveats.note(Caveat::TimesUnknown { calls: untimed });
        }
        ReportedLaunch {
            number: launch.number,
            status: launch.status,
            started_at: launch.started_at,
            client: launch.client,
            duration: timeline.wall,
            peak: timeline.peak(),
            figures: books.figures,
            counts: MarkCount::of(calls.iter()),
            explanation: launch.is_resume.then_some(outlook.explanation),
            calls,
            rows: lanes::in_order(trace),
            args: launch.args.clone(),
            end: LaunchEnd::of(launch, trace),
            caveats: outlook.caveats,
        }
    }

    /// Only the last launch's results matter to a resume.
    fn mark_stale(&self, history: &History<'_>, calls: &mut [ReportedCall], caveats: &mut Caveats) {
        let last = history.last();
        let inspector = match self.inspector(history, &last.trace, last.client, &NextLaunch::default()) {
            Ok(inspector) => inspector,
            Err(error) => return caveats.note(Caveat::StalenessUnknown { why: error.to_string() }),
        };
        if !inspector.checks_files() {
            let project = history.run.places.recorded_cwd.clone();
            caveats.note(Caveat::Result(ResultCaveat::FilesNotChecked { project }));
        }
        for (index, reason) in inspector.stale_results(&last.trace) {
            let call = &mut calls[index.offset()];
            if call.marks[0] != CallMark::Failed {
                call.marks.push(CallMark::Stale);
                call.stale_because = Some(reason.to_string());
            }
        }
    }
}

impl LaunchEnd {
    fn of(launch: &Launch, trace: &Trace) -> Option<Self> {
        match (&launch.record, &trace.ending) {
            (Some(record), _) => match &record.error {
                Some(error) => Some(Self::Threw(error.0.clone())),
                None => record.result.clone().map(Self::Returned),
            },
            (None, Ending::Returned(Some(result))) if launch.ran_to_its_end() => {
                Some(Self::ReturnedInReplay(result.clone()))
            }
            (None, Ending::Threw { error, .. }) => Some(Self::ThrewInReplay(error.clone())),
            _ => None,
        }
    }
}
