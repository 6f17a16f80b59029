//! Tokens by class, and what an agent used, in the detail that pricing needs.

use std::iter::Sum;
use std::ops::{Add, AddAssign};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

/// The classes that are priced apart.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Tokens {
    pub input: u64,
    pub output: u64,
    pub cache_write_5m: u64,
    pub cache_write_1h: u64,
    pub cache_read: u64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Speed {
    #[default]
    Standard,
    Fast,
}

/// What one agent used. It holds no prices, so it can be stored and priced later.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Usage {
    pub batches: Vec<Batch>,
    /// A reply lacks its final count, or a part of the transcript could not be read.
    pub is_lower_bound: bool,
}

/// Requests that any price list prices alike.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Batch {
    /// As the API named it. Empty if the transcript does not say.
    pub model: Arc<str>,
    pub speed: Speed,
    /// The largest multiple of [`Batch::PROMPT_STEP`] that each request's prompt passed.
    pub prompt_over: u64,
    pub requests: u64,
    pub tokens: Tokens,
}

impl Batch {
    /// A price may change with the size of the prompt at any multiple of this many tokens.
    pub const PROMPT_STEP: u64 = 50_000;
}

impl Usage {
    pub fn add_request(&mut self, model: &Arc<str>, speed: Speed, tokens: Tokens) {
        if tokens == Tokens::default() {
            return;
        }
        let prompt = Tokens { output: 0, ..tokens }.total();
        let prompt_over = prompt.saturating_sub(1) / Batch::PROMPT_STEP * Batch::PROMPT_STEP;
        let is_alike =
            |batch: &&mut Batch| (batch.prompt_over, batch.speed, &batch.model) == (prompt_over, speed, model);
        match self.batches.iter_mut().rfind(is_alike) {
            Some(batch) => (batch.requests, batch.tokens) = (batch.requests + 1, batch.tokens + tokens),
            None => self.batches.push(Batch { model: model.clone(), speed, prompt_over, requests: 1, tokens }),
        }
    }

    pub fn tokens(&self) -> Tokens {
        self.batches.iter().map(|batch| batch.tokens).sum()
    }

    /// The model of the first request. Later ones may go to an advisor, a subagent or a fallback.
    pub fn model(&self) -> Option<&Arc<str>> {
        self.batches.first().map(|batch| &batch.model)
    }
}

impl Tokens {
    /// In the order of the fields.
    pub fn by_class(self) -> [u64; 5] {
        [self.input, self.output, self.cache_write_5m, self.cache_write_1h, self.cache_read]
    }

    pub const fn from_classes([input, output, cache_write_5m, cache_write_1h, cache_read]: [u64; 5]) -> Self {
        Self { input, output, cache_write_5m, cache_write_1h, cache_read }
    }

    pub fn total(self) -> u64 {
        self.by_class().into_iter().fold(0, u64::saturating_add)
    }
}

impl Add for Tokens {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        let (own, other) = (self.by_class(), other.by_class());
        Self::from_classes(std::array::from_fn(|class| own[class].saturating_add(other[class])))
    }
}

impl AddAssign for Tokens {
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

impl Sum for Tokens {
    fn sum<I: Iterator<Item = Self>>(tokens: I) -> Self {
        tokens.fold(Self::default(), Add::add)
    }
}
