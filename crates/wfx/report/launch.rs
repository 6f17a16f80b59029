//! A launch's section: its calls, in lanes, on a time axis.

use serde::Serialize;
use wf_answers::{CallFate, Caveat, Unverified};
use wf_core::simulation::{Measured, Span, Timeline};
use wf_core::trace::{Ending, FanOut};
use wf_core::{CallIndex, Launch, LaunchNumber, Millis, Trace};
use wf_cost::LaunchLedger;
use wf_diff::Counterparts;

use super::calls::{Known, State};
use super::geometry::{Class, Geometry, percent};
use super::lanes::{self, Entry, Place};
use super::miss::{self, Block};
use super::{StateCount, Workshop};
use crate::render::{calls, money, words};

/// A launch with more calls than this gets an overview, and its rows scroll.
const MOST_UNSCROLLED: usize = 30;
/// Deeper lanes are not indented further.
const MOST_DEPTH: usize = 5;
const MOST_TICKS: u64 = 6;

#[derive(Serialize)]
pub struct LaunchView {
    number: LaunchNumber,
    facts: Vec<String>,
    states: Vec<StateCount>,
    /// Whether its section starts unfolded.
    is_open: bool,
    is_long: bool,
    unverified: Option<Unverified>,
    miss: Vec<Block>,
    is_wasteful: bool,
    axis: Option<Axis>,
    rows: Vec<Row>,
    /// Its args, and what it returned or threw.
    texts: Vec<(&'static str, String)>,
    pub notes: Vec<Caveat>,
}

#[derive(Serialize)]
struct Axis {
    class: Class,
    ticks: Vec<(Class, String)>,
}

#[derive(Serialize)]
struct Row {
    depth: usize,
    slot: Option<usize>,
    label: String,
    /// `None` for the heading of a fan-out.
    call: Option<CallRow>,
}

#[derive(Serialize)]
struct CallRow {
    index: CallIndex,
    detail: usize,
    state: State,
    state_name: &'static str,
    is_lead_miss: bool,
    bar: Option<Class>,
    /// Its duration, or why it has none.
    time: String,
    cost: String,
}

impl LaunchView {
    pub fn of(workshop: &mut Workshop<'_>, launch: &Launch, books: &LaunchLedger) -> Self {
        let Workshop { history, wfx, censor, geometry, details } = workshop;
        let (replay, outlook) = (history.launch(launch.number), wfx.outlook_of(history, launch));
        let counterparts = Counterparts::of_launch(history, launch.number);
        let (trace, measured, lines) = (&replay.trace, Measured::of(history, launch), books.calls(history));
        let (timeline, lead) = (&measured.timeline, outlook.explanation.lead().filter(|_| launch.is_resume));
        let (tracks, track_count) = tracks(timeline, trace.calls.len());
        let row = |Place { entry, depth, opens_slot }| {
            let (label, call) = match entry {
                Entry::FanOut(fan_out) => (fan_out_title(trace, fan_out), None),
                Entry::Call(index) => {
                    let (line, span) = (lines[index.offset()], timeline.span(index));
                    let known = Known { launch: launch.number, trace, line, counterpart: counterparts.of(index), span };
                    let row = CallRow {
                        index,
                        detail: details.add(&known, censor),
                        state: known.state(),
                        state_name: known.state().name(),
                        is_lead_miss: lead.is_some_and(|miss| miss.call.index == index),
                        bar: span.map(|span| bar(geometry, span, timeline.wall, tracks[index.offset()])),
                        time: known.ran_for().unwrap_or_else(|| calls::fate(CallFate::of(line.call)).into()),
                        cost: if line.agents > 0 { money::dollars(&line.figures.spent) } else { String::new() },
                    };
                    (censor.label(line.call), Some(row))
                }
            };
            Row { depth: usize::min(depth, MOST_DEPTH), slot: opens_slot, label, call }
        };
        let rows: Vec<Row> = lanes::in_order(trace).into_iter().map(row).collect();
        let count = |state: State| {
            let calls = rows.iter().filter(|row| row.call.as_ref().is_some_and(|call| call.state == state)).count();
            (calls > 0).then(|| StateCount { state, name: state.name(), calls })
        };

        let is_wasteful = launch.is_resume && outlook.explanation.is_wasteful();
        let miss = if launch.is_resume { miss::blocks(&outlook.explanation, trace, censor) } else { Vec::new() };
        let mut caveats = censor.launch_caveats(history, launch, outlook.caveats);
        if measured.untimed > 0 {
            caveats.note(Caveat::TimesUnknown { calls: measured.untimed });
        }
        let is_last = launch.number == history.run.last_launch().number;
        Self {
            number: launch.number,
            facts: facts(launch, &measured),
            states: State::ALL.into_iter().filter_map(count).collect(),
            is_open: is_last || is_wasteful || caveats.unverified.is_some() || history.run.launches.len() <= 3,
            is_long: trace.calls.len() > MOST_UNSCROLLED,
            unverified: caveats.unverified,
            miss,
            is_wasteful,
            axis: (track_count > 0).then(|| axis(geometry, timeline.wall, track_count)),
            rows,
            texts: censor.text(|| texts(launch, trace)).unwrap_or_default(),
            notes: caveats.notes,
        }
    }

    pub fn calls_in(&self, state: State) -> usize {
        self.states.iter().find(|count| count.state == state).map_or(0, |count| count.calls)
    }
}

fn facts(launch: &Launch, measured: &Measured) -> Vec<String> {
    let (wall, peak) = (measured.timeline.wall, measured.timeline.peak());
    let facts = [
        Some(words::status(launch.status).to_owned()),
        (wall > Millis(0)).then(|| words::duration(wall)),
        (peak > 1).then(|| format!("{peak} at once")),
        launch.started_at.map(|at| at.strftime("%Y-%m-%d %H:%M UTC").to_string()),
        launch.client.map(|client| format!("Claude Code {client}")),
    ];
    facts.into_iter().flatten().collect()
}

/// The record is the client's own word; a replay stands in once it is overwritten.
fn texts(launch: &Launch, trace: &Trace) -> Vec<(&'static str, String)> {
    let ending = match (&launch.record, &trace.ending) {
        (Some(record), _) => {
            let error = record.error.as_ref().map(|error| ("Error", error.0.clone()));
            error.or_else(|| Some(("Result", words::readable(record.result.as_ref()?))))
        }
        (None, Ending::Returned(Some(result))) if launch.ran_to_its_end() => {
            Some(("Result, as replayed", words::readable(result)))
        }
        (None, Ending::Threw { error, .. }) => Some(("Error, as replayed", error.clone())),
        _ => None,
    };
    launch.args.iter().map(|args| ("Args", args.text().to_owned())).chain(ending).collect()
}

fn fan_out_title(trace: &Trace, fan_out: &FanOut) -> String {
    let place = fan_out.site.map(|site| format!(" · {}", trace.place_of(site))).unwrap_or_default();
    format!("{}() · {}{place}", fan_out.kind.name(), words::count(fan_out.slots.len(), "lane"))
}

/// By call, the first row of the overview that is free when it starts; and how many rows that takes.
fn tracks(timeline: &Timeline, calls: usize) -> (Vec<usize>, usize) {
    let mut spans: Vec<_> = timeline.spans().collect();
    spans.sort_by_key(|(_, span)| (span.started, span.ended));
    let (mut tracks, mut busy_until) = (vec![0; calls], Vec::new());
    for (call, span) in spans {
        let track = busy_until.iter().position(|until| *until <= span.started).unwrap_or(busy_until.len());
        busy_until.resize(busy_until.len().max(track + 1), Millis(0));
        (tracks[call.offset()], busy_until[track]) = (track, span.ended);
    }
    (tracks, busy_until.len())
}

fn bar(geometry: &mut Geometry, span: Span, wall: Millis, track: usize) -> Class {
    let [made, from, to] = [span.made, span.started, span.ended].map(|at| percent(at.0 as f64, wall.0 as f64));
    geometry.class(&[("made", made), ("from", from), ("to", to), ("track", track as f64)])
}

fn axis(geometry: &mut Geometry, wall: Millis, tracks: usize) -> Axis {
    let units: [(u64, &str, &[u64]); 4] = [
        (1, "ms", &[1, 2, 5, 10, 20, 50, 100, 200, 500]),
        (1_000, "s", &[1, 2, 5, 10, 20, 30]),
        (60_000, "min", &[1, 2, 5, 10, 20, 30]),
        (3_600_000, "h", &[1, 2, 4, 12, 24]),
    ];
    let mut steps = units.iter().flat_map(|&(unit, name, steps)| steps.iter().map(move |step| (unit, name, *step)));
    let days = (86_400_000, "d", wall.0 / 86_400_000 / MOST_TICKS + 1);
    let (unit, name, step) = steps.find(|(unit, _, step)| wall.0 / (unit * step) < MOST_TICKS).unwrap_or(days);
    let at = |count: u64| percent((count * step * unit) as f64, wall.0 as f64);
    let label = |count: u64| if count == 0 { "0".into() } else { format!("{} {name}", count * step) };
    // A label at the very end would not fit.
    let ticks = (0..MOST_TICKS).filter(|count| at(*count) < 92.0);
    let ticks = ticks.map(|count| (geometry.class(&[("from", at(count))]), label(count))).collect();
    Axis { class: geometry.class(&[("step", at(1)), ("tracks", tracks as f64)]), ticks }
}
