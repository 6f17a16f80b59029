//! The sums that a ledger keeps for a call, a phase, a launch or a run.

use std::iter::Sum;
use std::ops::Add;

use serde::ser::SerializeStruct;
use serde::{Serialize, Serializer};

use crate::Cost;

/// What some calls spent, saved and paid for again.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Figures {
    /// Every agent that was started.
    pub spent: Cost,
    /// What the cached calls cost when they ran.
    pub saved: Cost,
    /// What the calls that the plugin served cost when they ran.
    pub saved_by_wfx: Cost,
    /// The part of `spent` that went to calls whose counterpart had finished.
    pub paid_again: Cost,
    /// The part of `paid_again` whose input was identical.
    pub avoidable: Cost,
    /// The part of `spent` that went to attempts which gave no result.
    pub no_result: Cost,
    /// What is in `paid_again`, in `no_result` or in both, once.
    pub wasted: Cost,
}

impl Figures {
    /// What the same launches would have cost had nothing been reused.
    pub fn without_journal(&self) -> Cost {
        self.spent + self.saved + self.saved_by_wfx
    }
}

impl Add for Figures {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            spent: self.spent + other.spent,
            saved: self.saved + other.saved,
            saved_by_wfx: self.saved_by_wfx + other.saved_by_wfx,
            paid_again: self.paid_again + other.paid_again,
            avoidable: self.avoidable + other.avoidable,
            no_result: self.no_result + other.no_result,
            wasted: self.wasted + other.wasted,
        }
    }
}

impl Sum for Figures {
    fn sum<I: Iterator<Item = Self>>(figures: I) -> Self {
        figures.fold(Self::default(), Add::add)
    }
}

impl Serialize for Figures {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut fields = serializer.serialize_struct("Figures", 8)?;
        fields.serialize_field("spent", &self.spent)?;
        fields.serialize_field("saved", &self.saved)?;
        fields.serialize_field("saved_by_wfx", &self.saved_by_wfx)?;
        fields.serialize_field("paid_again", &self.paid_again)?;
        fields.serialize_field("avoidable", &self.avoidable)?;
        fields.serialize_field("no_result", &self.no_result)?;
        fields.serialize_field("wasted", &self.wasted)?;
        fields.serialize_field("without_journal", &self.without_journal())?;
        fields.end()
    }
}
