//! The number of calls as a sum: some that are always made, and some for each item that the agents come up with.

use std::fmt;

use serde::Serialize;
use wf_core::Trace;

use crate::check::Place;
use crate::check::sizes::{Dimension, Growth, Ruler, Unit};

/// One more than a size that most batches divide.
const BATCHES_END: u64 = 61;

/// Displays as `16 + 3 for each finding, with no bound`.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Formula {
    /// The calls that are made whatever the sizes are.
    pub fixed: usize,
    /// What decides the rest, in the order in which the script gets it.
    pub terms: Vec<Term>,
    /// Otherwise the sum only comes near, as when a script takes items in batches or cuts a list short.
    pub is_exact: bool,
    /// The fewest calls that were found.
    pub least: usize,
    /// The most calls that were found; `None` if nothing but the client's cap limits them.
    pub most: Option<usize>,
}

/// A list, or a loop, that adds calls as it grows.
#[derive(Clone, Debug, Serialize)]
pub struct Term {
    /// What an [`Assumption`](super::Assumption) calls it.
    pub name: String,
    /// What is counted.
    pub unit: Unit,
    /// The call that gives the list, or the loop.
    pub place: Place,
    /// Calls for each item, counting the items of all answers.
    pub calls_each: f64,
    /// Its size in each answer of the expected run.
    pub size: u64,
    /// How many answers have it in the expected run.
    pub answers: u64,
    /// The user fixed its size.
    pub is_assumed: bool,
    /// The schema, the script or an assumption limits it.
    pub is_bounded: bool,
}

impl Term {
    fn each(&self) -> String {
        let name = &self.name;
        match self.unit {
            Unit::Round => format!("round of the loop at {}", self.place.short()),
            Unit::Line => format!("line of the answer at {}", self.place.short()),
            Unit::Number => format!("1 of `{name}`"),
            Unit::Entry => format!("entry of `{name}`"),
            Unit::Item => singular(name).map_or_else(|| format!("item of `{name}`"), str::to_owned),
        }
    }
}

/// Only for the plurals that are sure to be regular.
fn singular(name: &str) -> Option<&str> {
    let is_plain = name.chars().all(|c| c.is_ascii_lowercase());
    let is_irregular =
        ["ss", "us", "is", "ies", "ses", "xes", "hes", "oes"].iter().any(|ending| name.ends_with(ending));
    if is_plain && !is_irregular { name.strip_suffix('s') } else { None }
}

impl fmt::Display for Formula {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.terms.is_empty() {
            return match self.most {
                Some(most) if most == self.least => write!(f, "{most}"),
                Some(most) => write!(f, "{} to {most}", self.least),
                None => write!(f, "at least {}", self.least),
            };
        }
        write!(f, "{}{}", if self.is_exact { "" } else { "about " }, self.fixed)?;
        for term in &self.terms {
            write!(f, " + {} for each {}", (term.calls_each * 100.0).round() / 100.0, term.each())?;
        }
        match self.most {
            Some(most) => write!(f, ", at most {most}"),
            None if self.terms.iter().all(|term| term.is_bounded) => Ok(()),
            None => write!(f, ", with no bound"),
        }
    }
}

/// Two runs that differ in the size of one dimension.
pub(super) struct Slope<'r> {
    pub dimension: &'r Dimension,
    pub smaller: Trace,
    pub larger: Trace,
    pub growth: Growth,
}

/// The calls for each item of each dimension. More items of one list bring more answers with later lists, whose calls
/// are theirs, so the last is worked out first.
pub(super) fn calls_each(slopes: &[Slope<'_>]) -> Vec<f64> {
    let mut each = vec![0.0; slopes.len()];
    for (nth, Slope { dimension, smaller, larger, .. }) in slopes.iter().enumerate().rev() {
        let more_items = |of: &Dimension| of.extent_in(larger).items as f64 - of.extent_in(smaller).items as f64;
        let mut more_calls = larger.counts().live as f64 - smaller.counts().live as f64;
        for later in nth + 1..slopes.len() {
            more_calls -= each[later] * more_items(slopes[later].dimension);
        }
        each[nth] = (more_calls / more_items(dimension).max(1.0)).max(0.0);
    }
    each
}

/// The calls of a run that the items do not account for.
pub(super) fn rest(slopes: &[Slope<'_>], each: &[f64], trace: &Trace) -> f64 {
    let for_items: f64 =
        slopes.iter().zip(each).map(|(it, each)| each * it.dimension.extent_in(trace).items as f64).sum();
    trace.counts().live as f64 - for_items
}

/// `None` if its size makes no difference.
pub(super) fn slope<'r>(ruler: &Ruler<'_>, dimension: &'r Dimension) -> Option<Slope<'r>> {
    let growth = ruler.growth(&[dimension]);
    if growth == Growth::None {
        return None;
    }
    let at = |size| ruler.at(&[dimension], size);
    let (one, two, three) = (at(1), at(2), at(3));
    let step = two.calls.len().saturating_sub(one.calls.len());
    let is_steady = step > 0 && three.calls.len() == two.calls.len() + step;
    let larger = match growth {
        _ if is_steady => two,
        // A number that only passes a threshold decides a branch, not a size.
        Growth::Bounded { .. } if dimension.unit == Unit::Number => return None,
        Growth::Bounded { .. } if step > 0 => two,
        Growth::Bounded { peak } => at(peak.min(BATCHES_END)),
        Growth::None | Growth::Unbounded => at(BATCHES_END),
    };
    Some(Slope { dimension, smaller: one, larger, growth })
}
