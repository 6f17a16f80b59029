//! Tokens and dollars together, with what is not known of them.

use std::iter::Sum;
use std::ops::{Add, AddAssign};

use serde::ser::SerializeStruct;
use serde::{Serialize, Serializer};
use wf_core::files::map_in_parallel;
use wf_core::{AgentId, Run, Tokens};

use crate::payers::Payers;
use crate::{Prices, Usd};

/// What some agents used.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Cost {
    /// By class.
    pub tokens: Tokens,
    /// At list prices, for the tokens that have a price.
    pub usd: Usd,
    /// The part of `tokens` whose model has no price.
    pub unpriced_tokens: u64,
    /// A transcript, a request or a reply's final count is missing.
    pub is_lower_bound: bool,
}

impl Cost {
    /// Of an agent that left no transcript.
    pub(crate) const UNKNOWN: Self =
        Self { tokens: Tokens::from_classes([0; 5]), usd: Usd::ZERO, unpriced_tokens: 0, is_lower_bound: true };

    /// What these agents' results cost when they were paid for. Only their transcripts are read.
    pub fn of_agents<'a>(run: &Run, agents: impl IntoIterator<Item = &'a AgentId>, prices: &Prices) -> Self {
        let (agents, payers) = (Vec::from_iter(agents), Payers::of(run));
        let usages = map_in_parallel(&agents, |agent| payers.usage_behind(agent));
        usages.into_iter().map(|usage| usage.map_or(Self::UNKNOWN, |usage| prices.cost(usage))).sum()
    }

    /// Of all classes.
    pub fn total_tokens(&self) -> u64 {
        self.tokens.total()
    }

    /// `None` if there are tokens and none has a price.
    pub fn known_usd(&self) -> Option<Usd> {
        (self.unpriced_tokens == 0 || self.unpriced_tokens < self.total_tokens()).then_some(self.usd)
    }

    /// Times a fraction, rounded down.
    pub fn scaled(self, times: u64, over: u64) -> Self {
        let scale = |count: u64| u64::try_from(u128::from(count) * u128::from(times) / u128::from(over));
        let scale = |count: u64| scale(count).unwrap_or(u64::MAX);
        let tokens = Tokens::from_classes(self.tokens.by_class().map(scale));
        let unpriced_tokens = scale(self.unpriced_tokens).min(tokens.total());
        Self { tokens, usd: self.usd.scaled(times, over), unpriced_tokens, ..self }
    }
}

impl Add for Cost {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            tokens: self.tokens + other.tokens,
            usd: self.usd + other.usd,
            unpriced_tokens: self.unpriced_tokens.saturating_add(other.unpriced_tokens),
            is_lower_bound: self.is_lower_bound || other.is_lower_bound,
        }
    }
}

impl AddAssign for Cost {
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

impl Sum for Cost {
    fn sum<I: Iterator<Item = Self>>(costs: I) -> Self {
        costs.fold(Self::default(), Add::add)
    }
}

/// The first four fields are the API's own.
impl Serialize for Cost {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Tokens { input, output, cache_write_5m, cache_write_1h, cache_read } = self.tokens;
        let mut fields = serializer.serialize_struct("Cost", 10)?;
        fields.serialize_field("input_tokens", &input)?;
        fields.serialize_field("cache_creation_input_tokens", &cache_write_5m.saturating_add(cache_write_1h))?;
        fields.serialize_field("cache_read_input_tokens", &cache_read)?;
        fields.serialize_field("output_tokens", &output)?;
        fields.serialize_field("cache_write_5m_tokens", &cache_write_5m)?;
        fields.serialize_field("cache_write_1h_tokens", &cache_write_1h)?;
        fields.serialize_field("total_tokens", &self.total_tokens())?;
        fields.serialize_field("usd", &self.known_usd())?;
        fields.serialize_field("unpriced_tokens", &self.unpriced_tokens)?;
        fields.serialize_field("lower_bound", &self.is_lower_bound)?;
        fields.end()
    }
}
