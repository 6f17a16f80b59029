//! Sizes that are given instead of found.

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;

use serde::Serialize;
use wf_core::Trace;

use crate::check::answers::{Guide, Source, Spot, each_part};
use crate::check::sizes::{Dimension, Unit};

/// What an assumption calls the rounds of a loop, and the lines of a text.
pub(super) const ROUNDS: &str = "rounds";
const LINES: &str = "lines";

/// The size of a list in every answer that has it. It parses from `findings=15`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Assumption {
    /// A field's name, or its path such as `groups[].files`; `lines` for a text; `rounds` for a loop.
    pub name: String,
    /// How many items, lines or rounds.
    pub size: u64,
}

/// Why a text is no [`Assumption`].
#[derive(Debug, thiserror::Error)]
#[error("write a list's name and a size of up to {}, such as findings=15", Assumption::MOST)]
pub struct NoAssumption;

impl Assumption {
    /// The client takes no longer list into a fan-out.
    const MOST: u64 = 4096;

    /// The mean size of each list in the results of an earlier launch, rounded up.
    pub fn seen_in(trace: &Trace) -> Vec<Self> {
        let mut sizes = BTreeMap::<String, Vec<u64>>::new();
        for result in trace.calls.iter().filter_map(|call| call.outcome.result()) {
            each_part(&result.to_value(), Guide::OPEN, &mut Vec::new(), &mut |path, value, _| {
                if let Some(items) = value.as_array() {
                    let name = Spot { source: Source::Args, path: path.to_vec() }.name();
                    sizes.entry(name).or_default().push(items.len() as u64);
                }
            });
        }
        let mean = |sizes: &[u64]| sizes.iter().sum::<u64>().div_ceil(sizes.len() as u64);
        sizes.into_iter().map(|(name, sizes)| Self { name, size: mean(&sizes) }).collect()
    }

    pub(super) fn is_about(&self, dimension: &Dimension) -> bool {
        self.name == name_of(dimension) || self.name == dimension.spot.name()
    }
}

pub(super) fn name_of(dimension: &Dimension) -> &str {
    dimension.spot.field().unwrap_or(if dimension.unit == Unit::Line { LINES } else { "items" })
}

impl FromStr for Assumption {
    type Err = NoAssumption;

    fn from_str(text: &str) -> Result<Self, NoAssumption> {
        let (name, size) = text.rsplit_once('=').ok_or(NoAssumption)?;
        match (name.trim(), size.trim().parse()) {
            ("", _) | (_, Err(_)) => Err(NoAssumption),
            (_, Ok(size)) if size > Self::MOST => Err(NoAssumption),
            (name, Ok(size)) => Ok(Self { name: name.into(), size }),
        }
    }
}

impl fmt::Display for Assumption {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}={}", self.name, self.size)
    }
}
