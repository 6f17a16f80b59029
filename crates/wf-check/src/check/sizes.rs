//! How the number of calls follows the size of a list, when it grows in every answer of its call site.

use rustc_hash::FxHashSet;
use serde::Serialize;
use serde_json::Value;
use wf_core::trace::Ending;
use wf_core::{Json, Trace};

use super::Place;
use super::answers::{Choice, Guide, Part, Question, Source, Spot, Stamina, Steering, each_part, json_in};
use super::lab::{Lab, MOST_CALLS};
use super::search::{Entry, Inventory};

/// A count that still grows between the last two has no cap of the script's own, whether it takes items singly or in batches.
const LARGE_SIZES: [u64; 3] = [100, 256, 320];
/// How many rounds a loop with no bound is given, unless the user says.
pub const USUAL_ROUNDS: u32 = 3;

/// What the size of a value is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Unit {
    /// Of an array.
    Item,
    /// Of an object whose fields are left to the agent.
    Entry,
    /// Of a text.
    Line,
    /// A number is its own size.
    Number,
    /// Of a loop.
    Round,
}

/// A part of an answer whose size the agent chooses.
#[derive(Clone)]
pub struct Dimension {
    pub spot: Spot,
    pub unit: Unit,
    /// What the schema allows.
    pub most: Option<u64>,
    /// The first call that gives it: its title and its place.
    pub giver: (String, Place),
}

impl Dimension {
    fn of(lab: &Lab<'_>, trace: &Trace, entry: &Entry) -> Option<Self> {
        let (guide, hints) = (entry.guide(), &lab.outline.hints);
        let (unit, limit) = match &entry.value {
            Value::Array(_) if !guide.schema["items"].is_array() => (Unit::Item, "maxItems"),
            Value::Object(_) if entry.takes_any_field && !guide.is_open() => (Unit::Entry, "maxProperties"),
            Value::String(text) if hints.splits_text && entry.spot.path.is_empty() && json_in(text).is_none() => {
                (Unit::Line, "")
            }
            Value::Number(_) if hints.may_decide(entry.spot.field()?) && guide.schema.get("enum").is_none() => {
                (Unit::Number, "maximum")
            }
            _ => return None,
        };
        let call = &trace[entry.call?];
        let giver = (super::finding::title(call), lab.place_of(trace, call));
        Some(Self { spot: entry.spot.widened(), unit, most: guide.schema[limit].as_u64(), giver })
    }

    /// No schema describes it.
    pub fn is_in_text(&self) -> bool {
        self.spot.path.contains(&Part::Parsed)
    }

    /// How many answers of a run have it, and the sum of its sizes in them.
    pub fn extent_in(&self, trace: &Trace) -> Extent {
        let mut extent = Extent::default();
        for call in trace.live_calls().filter(|call| self.spot.source.covers(Source::Question(Question::of(call)))) {
            let Some(result) = call.outcome.result() else { continue };
            each_part(&result.to_value(), Guide::OPEN, &mut Vec::new(), &mut |path, value, _| {
                if path == self.spot.path {
                    extent.lists += 1;
                    extent.items += size_of(value);
                }
            });
        }
        extent
    }
}

#[derive(Clone, Copy, Default)]
pub struct Extent {
    pub lists: u64,
    pub items: u64,
}

fn size_of(value: &Value) -> u64 {
    match value {
        Value::Array(items) => items.len() as u64,
        Value::Object(entries) => entries.len() as u64,
        Value::String(text) => text.lines().count() as u64,
        other => other.as_u64().unwrap_or(0),
    }
}

/// Measures one way through a script.
pub struct Ruler<'l> {
    pub lab: &'l Lab<'l>,
    pub args: &'l Option<Json>,
    pub steering: Steering,
    /// With answers that never run dry, the script does not end.
    pub loops_forever: bool,
    pub base: Trace,
    /// In the order in which the script gets them.
    pub dimensions: Vec<Dimension>,
}

impl<'l> Ruler<'l> {
    /// A loop with no bound is given `rounds`.
    pub fn new(lab: &'l Lab<'l>, args: &'l Option<Json>, steering: &Steering, rounds: u32) -> Self {
        let mut steering = steering.lasting(Stamina::Endless);
        steering.answers_are_equal = false;
        let mut base = lab.run_past_the_cap(args, &steering);
        let loops_forever = base.calls.len() >= MOST_CALLS;
        if loops_forever {
            steering.stamina = Stamina::Rounds(rounds);
            base = lab.run_past_the_cap(args, &steering);
        }
        let mut seen = FxHashSet::default();
        let inventory = Inventory::of(&base, None);
        let entries = inventory.entries.iter().filter(|entry| seen.insert(entry.spot.widened()));
        let dimensions = entries.filter_map(|entry| Dimension::of(lab, &base, entry)).collect();
        Self { lab, args, steering, loops_forever, base, dimensions }
    }

    pub fn sized<'d>(&self, sizes: impl IntoIterator<Item = (&'d Dimension, u64)>) -> Steering {
        let mut steering = self.steering.clone();
        for (dimension, size) in sizes {
            steering.choose(dimension.spot.clone(), Choice::Size(size));
        }
        steering
    }

    /// A run in which each of `dimensions` has this size, as far as its schema allows.
    pub fn at(&self, dimensions: &[&Dimension], size: u64) -> Trace {
        self.lab.run_past_the_cap(self.args, &self.sized(dimensions.iter().map(|it| (*it, size))))
    }

    /// What the count does as they grow together.
    pub fn growth(&self, dimensions: &[&Dimension]) -> Growth {
        let calls_at = |size| calls_asked_for(&self.at(dimensions, size));
        let fewest = calls_at(1);
        let (mut peak, mut most) = (1, fewest);
        for size in LARGE_SIZES {
            let calls = calls_at(size);
            if calls < most {
                // The script gives up on a list that it finds too long.
                let between: Vec<u64> = (peak..size).collect();
                peak = between[between.partition_point(|size| calls_at(*size) >= most).saturating_sub(1)];
                return if calls_at(peak) > fewest { Growth::Bounded { peak } } else { Growth::None };
            }
            if calls == most {
                return if calls > fewest { Growth::Bounded { peak } } else { Growth::None };
            }
            (peak, most) = (size, calls);
            if calls >= MOST_CALLS {
                break;
            }
        }
        match dimensions.iter().filter_map(|it| it.most).max() {
            Some(peak) => Growth::Bounded { peak },
            None => Growth::Unbounded,
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Growth {
    None,
    /// The count is highest at this size.
    Bounded {
        peak: u64,
    },
    /// Nothing but the client's cap stops it.
    Unbounded,
}

/// A fan-out of more items than the client takes makes no call at all, but it is no bound.
pub fn calls_asked_for(trace: &Trace) -> usize {
    let is_too_wide = |text: &String| text.contains("exceeds the maximum of");
    let has_thrown = matches!(&trace.ending, Ending::Threw { error, .. } if is_too_wide(error));
    if has_thrown || trace.logs.iter().any(is_too_wide) { MOST_CALLS } else { trace.calls.len() }
}
