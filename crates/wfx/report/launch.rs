//! A launch's section: its calls, in lanes, on a time axis.

use serde::Serialize;
use wf_answers::{CallMark, LaneEntry, LaneRow, LaunchEnd, ReportedCall, ReportedLaunch};
use wf_core::{CallIndex, LaunchNumber, Millis};

use super::Workshop;
use super::calls::{self, Count, Label};
use super::geometry::Class;
use super::miss::{self, Block};
use super::time_axis::{Axis, Bars};
use crate::render::words;

/// A launch with more calls than this gets an overview, and its rows scroll.
const MOST_UNSCROLLED: usize = 30;
/// Deeper lanes are not indented further.
const MOST_DEPTH: usize = 5;
/// In a run with no more launches than this, all start unfolded.
const FEW_LAUNCHES: usize = 3;

#[derive(Serialize)]
pub struct LaunchView {
    number: LaunchNumber,
    facts: Vec<String>,
    states: Vec<Count>,
    /// Whether its section starts unfolded.
    is_open: bool,
    is_long: bool,
    unverified: Option<String>,
    miss: Vec<Block>,
    is_wasteful: bool,
    axis: Option<Axis>,
    rows: Vec<Row>,
    /// Its args, and what it returned or threw.
    texts: Vec<(&'static str, String)>,
    notes: Vec<String>,
}

#[derive(Serialize)]
struct Row {
    depth: usize,
    opens_lane: bool,
    label: Label,
    /// `None` for the heading of a fan-out.
    call: Option<CallRow>,
}

#[derive(Serialize)]
struct CallRow {
    index: CallIndex,
    detail: usize,
    /// What its rows in all launches have in common.
    first: String,
    state: CallMark,
    state_name: &'static str,
    /// Its other marks, each with its name.
    tags: Vec<(CallMark, &'static str)>,
    is_lead_miss: bool,
    bar: Option<Class>,
    /// Its duration, or why it has none.
    time: String,
    cost: Option<String>,
    /// What rows are sorted by.
    millis: Option<Millis>,
    size: Option<u64>,
}

impl LaunchView {
    pub fn of(workshop: &mut Workshop<'_>, launch: &ReportedLaunch) -> Self {
        let Workshop { report, censor, geometry, details } = workshop;
        let bars = Bars::of(launch);
        let lead = launch.explanation.as_ref().and_then(|explanation| explanation.lead()).map(|miss| miss.call.index);
        let mut call_row = |call: &ReportedCall| CallRow {
            index: call.place.index,
            detail: details.add(call, censor),
            first: format!("{}-{}", call.first.launch, call.first.index),
            state: call.marks[0],
            state_name: calls::name(call.marks[0]),
            tags: call.marks[1..].iter().map(|mark| (*mark, calls::name(*mark))).collect(),
            is_lead_miss: lead == Some(call.place.index),
            bar: bars.bar(geometry, call),
            time: calls::ran_for(call).unwrap_or_else(|| calls::fate(call)),
            cost: call.spent.as_ref().map(calls::dollars),
            millis: call.times.map(|times| times.duration()),
            size: call.spent.map(|spent| report.size_of(&spent)),
        };
        let mut rows = Vec::new();
        for LaneRow { entry, depth, opens_lane } in &launch.rows {
            let (label, call) = match entry {
                LaneEntry::Call(index) => {
                    let call = &launch.calls[index.offset()];
                    (Label::of(censor.label(call)), Some(call_row(call)))
                }
                LaneEntry::FanOut { kind, lanes, made_at } => {
                    let place = made_at.as_ref().map(|line| format!(" · {}", censor.line(line))).unwrap_or_default();
                    (Label::whole(format!("{kind}() · {}{place}", words::count(*lanes, "lane"))), None)
                }
            };
            rows.push(Row { depth: MOST_DEPTH.min(*depth), opens_lane: *opens_lane, label, call });
        }

        let is_wasteful = launch.explanation.as_ref().is_some_and(|explanation| explanation.is_wasteful());
        let is_last = launch.number.offset() + 1 == report.launches.len();
        let unverified = censor.unverified(launch);
        Self {
            number: launch.number,
            facts: facts(launch),
            states: Count::all(&launch.counts),
            is_open: is_last || is_wasteful || unverified.is_some() || report.launches.len() <= FEW_LAUNCHES,
            is_long: launch.calls.len() > MOST_UNSCROLLED,
            unverified,
            miss: miss::blocks(launch, censor),
            is_wasteful,
            axis: bars.axis(geometry),
            rows,
            texts: censor.text(|| texts(launch)).unwrap_or_default(),
            notes: censor.notes(&launch.caveats),
        }
    }
}

fn facts(launch: &ReportedLaunch) -> Vec<String> {
    let facts = [
        Some(words::status(launch.status).to_owned()),
        (launch.duration > Millis(0)).then(|| words::duration(launch.duration)),
        (launch.peak > 1).then(|| format!("{} at once", launch.peak)),
        launch.started_at.map(|at| at.strftime("%Y-%m-%d %H:%M UTC").to_string()),
        launch.client.map(|client| format!("Claude Code {client}")),
    ];
    facts.into_iter().flatten().collect()
}

fn texts(launch: &ReportedLaunch) -> Vec<(&'static str, String)> {
    let end = launch.end.as_ref().map(|end| match end {
        LaunchEnd::Returned(result) => ("Result", words::readable(result)),
        LaunchEnd::Threw(error) => ("Error", error.clone()),
        LaunchEnd::ReturnedInReplay(result) => ("Result, as replayed", words::readable(result)),
        LaunchEnd::ThrewInReplay(error) => ("Error, as replayed", error.clone()),
    });
    launch.args.iter().map(|args| ("Args", args.text().to_owned())).chain(end).collect()
}
