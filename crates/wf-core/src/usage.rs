//! Tokens by class, and what an agent used, in the detail that pricing needs.

use std::iter::Sum;
use std::ops::{Add, AddAssign};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::models::region_in;

/// The classes that are priced apart.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Tokens {
    /// Of the prompt, and neither read from the prompt cache nor written to it.
    pub input: u64,
    /// Of the reply, thinking included.
    pub output: u64,
    /// Written to the prompt cache for five minutes.
    pub cache_write_5m: u64,
    /// Written to the prompt cache for an hour.
    pub cache_write_1h: u64,
    /// Read from the prompt cache.
    pub cache_read: u64,
}

/// How quickly a request asked to be served.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Speed {
    /// At the list price.
    #[default]
    Standard,
    /// Fast mode, which costs more.
    Fast,
}

/// Where a request was served, as far as that changes its price.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Region {
    /// Anywhere, at the list price.
    #[default]
    Global,
    /// In the US only, or at a cloud's regional endpoint.
    Regional,
    /// In AWS GovCloud.
    Government,
    /// By a cloud, at an endpoint that the transcript does not name.
    Unknown,
}

/// All that a request's price depends on, besides its tokens.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Tariff<'a> {
    pub model: &'a Arc<str>,
    pub speed: Speed,
    pub region: Region,
}

/// What one agent used. It holds no prices, so it can be stored and priced later.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Usage {
    /// In the order of each one's first request.
    pub batches: Vec<Batch>,
    /// A request or its final count is missing, or a part of the transcript could not be read.
    pub is_lower_bound: bool,
}

/// Requests that any price list prices alike.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Batch {
    /// As the API named it. Empty if the transcript does not say.
    pub model: Arc<str>,
    /// Of each request.
    pub speed: Speed,
    /// Of each request.
    pub region: Region,
    /// The largest multiple of [`Batch::PROMPT_STEP`] that each request's prompt passed.
    pub prompt_over: u64,
    /// How many there were.
    pub requests: u64,
    /// Of all of them together.
    pub tokens: Tokens,
}

impl Batch {
    /// A price may change with the size of the prompt at any multiple of this many tokens.
    pub const PROMPT_STEP: u64 = 50_000;
}

impl Usage {
    /// Counts one request, in the region that the model's id names.
    pub fn add_request(&mut self, model: &Arc<str>, speed: Speed, tokens: Tokens) {
        self.add(Tariff { model, speed, region: region_in(model).unwrap_or_default() }, tokens);
    }

    pub(crate) fn add(&mut self, tariff: Tariff<'_>, tokens: Tokens) {
        self.add_part(tariff, tokens, tokens);
    }

    /// Counts `tokens` at the price that the whole `request` has.
    pub(crate) fn add_part(&mut self, Tariff { model, speed, region }: Tariff<'_>, request: Tokens, tokens: Tokens) {
        if tokens == Tokens::default() {
            return;
        }
        let prompt = Tokens { output: 0, ..request }.total();
        let prompt_over = prompt.saturating_sub(1) / Batch::PROMPT_STEP * Batch::PROMPT_STEP;
        let is_alike = |batch: &&mut Batch| {
            (batch.prompt_over, batch.speed, batch.region, &batch.model) == (prompt_over, speed, region, model)
        };
        match self.batches.iter_mut().rfind(is_alike) {
            Some(batch) => (batch.requests, batch.tokens) = (batch.requests + 1, batch.tokens + tokens),
            None => self.batches.push(Batch { model: model.clone(), speed, region, prompt_over, requests: 1, tokens }),
        }
    }

    /// Of all requests together.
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

    /// The inverse of [`Self::by_class`].
    pub const fn from_classes([input, output, cache_write_5m, cache_write_1h, cache_read]: [u64; 5]) -> Self {
        Self { input, output, cache_write_5m, cache_write_1h, cache_read }
    }

    /// All classes together.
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
