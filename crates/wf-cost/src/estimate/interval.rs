//! The range of a sum of calls: an interval that is meant to hold nine times in ten.
//!
//! A call's cost is taken to be log-normal. Three doubts add up, and only the first shrinks as calls are added:
//!
//! | Doubt | Is | Shared by |
//! |---|---|---|
//! | Scatter | How far one call lies from the mean of calls like it | No other call |
//! | Sampling | How far the mean of a few samples lies from that mean | The calls priced from those samples |
//! | Drift | How far this work is from the work that was sampled | The calls with the same [`Basis`] |
//!
//! The sum is taken to be log-normal too, with the variance that these give.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::{Basis, CallEstimate, Range};
use crate::Cost;

/// The share of launches, in percent, whose cost a range is meant to hold.
pub const RANGE_PERCENT: u8 = 90;
/// How many standard deviations that reaches on each side.
const REACH: f64 = 1.645;

/// The deviation of siblings' logarithms until a run shows its own. With it, one pair in ten differs seven times over.
const USUAL_SCATTER: f64 = 0.85;
/// As how many samples that counts.
const USUAL_SCATTER_WEIGHT: f64 = 3.0;

/// How unsure one call's figure is. Each doubt is the variance of a logarithm.
#[derive(Clone, Copy, Debug)]
pub(super) struct Doubt {
    scatter: f64,
    /// `None` for a figure that is built in.
    samples: Option<Samples>,
    drift: f64,
}

#[derive(Clone, Copy, Debug)]
struct Samples {
    /// The same for calls that are priced from the same ones.
    set: usize,
    count: usize,
}

impl Doubt {
    pub fn of_samples(basis: Basis, set: usize, count: usize, scatter: f64) -> Self {
        let drift: f64 = match basis {
            Basis::OwnAttempt | Basis::Siblings => 0.15,
            Basis::EarlierRuns | Basis::Fixture => 0.3,
            Basis::OtherCalls => 0.9,
            Basis::OtherWork | Basis::Typical => 1.2,
        };
        Self { scatter, samples: Some(Samples { set, count }), drift: drift.powi(2) }
    }

    /// From standard deviations.
    pub fn built_in(scatter: f64, drift: f64) -> Self {
        Self { scatter: scatter.powi(2), samples: None, drift: drift.powi(2) }
    }

    pub fn range_around(&self, expected: Cost) -> Range {
        let ends = ends([(1.0, *self)].into_iter());
        Range::around(expected, ends, ends)
    }
}

/// The variance of the logarithms of some agents' tokens, drawn toward the usual one where they are few.
pub(super) fn scatter_of(tokens: &[u64]) -> f64 {
    let logarithms: Vec<f64> = tokens.iter().map(|count| (*count as f64).ln_1p()).collect();
    let count = logarithms.len().max(1) as f64;
    let mean = logarithms.iter().sum::<f64>() / count;
    let squares: f64 = logarithms.iter().map(|logarithm| (logarithm - mean).powi(2)).sum();
    (USUAL_SCATTER_WEIGHT * USUAL_SCATTER.powi(2) + squares) / (USUAL_SCATTER_WEIGHT + count - 1.0)
}

pub(super) fn range_of_sum(calls: &[&CallEstimate]) -> Range {
    let expected = calls.iter().map(|call| call.range.expected).sum();
    let in_tokens = ends_of_sum(calls, |cost| cost.total_tokens() as f64);
    Range::around(expected, in_tokens, ends_of_sum(calls, |cost| cost.usd.to_f64()))
}

/// What the expected value is multiplied by.
#[derive(Clone, Copy)]
struct Ends {
    low: f64,
    high: f64,
}

fn ends_of_sum(calls: &[&CallEstimate], measure: fn(&Cost) -> f64) -> Ends {
    let mut by_basis = BTreeMap::<Basis, Vec<(f64, Doubt)>>::new();
    for call in calls {
        by_basis.entry(call.basis).or_default().push((measure(&call.range.expected), call.doubt));
    }
    let size = |part: &[(f64, Doubt)]| part.iter().map(|(size, _)| size).sum::<f64>();
    let total: f64 = by_basis.values().map(|part| size(part)).sum();
    if total == 0.0 {
        return Ends { low: 1.0, high: 1.0 };
    }
    let mut variance = Variance::default();
    // One very unsure part widens a log-normal at both ends, though it cannot make the sure parts cheaper.
    let mut least = 0.0;
    for part in by_basis.values().filter(|part| size(part) > 0.0) {
        variance.add(part.iter().map(|(each, doubt)| (each / total, *doubt)));
        least += size(part) / total * ends(part.iter().map(|(each, doubt)| (each / size(part), *doubt))).low;
    }
    let Ends { low, high } = variance.ends();
    Ends { low: low.max(least), high }
}

fn ends(shares: impl Iterator<Item = (f64, Doubt)>) -> Ends {
    let mut variance = Variance::default();
    variance.add(shares);
    variance.ends()
}

/// Of a sum, over the square of its expected value.
#[derive(Default)]
struct Variance {
    scatter: f64,
    sampling: f64,
    drift: f64,
    /// The part of `drift` that lies around a built-in mean. Elsewhere it lies around a median.
    drift_around_a_mean: f64,
}

impl Variance {
    /// Calls of one basis, each with its share of the sum.
    fn add(&mut self, shares: impl Iterator<Item = (f64, Doubt)>) {
        let mut sampling = FxHashMap::<usize, f64>::default();
        let mut drift = 0.0;
        for (share, doubt) in shares {
            let scatter = doubt.scatter.exp_m1();
            self.scatter += share.powi(2) * scatter;
            drift += share * doubt.drift.exp_m1().sqrt();
            if let Some(Samples { set, count }) = doubt.samples {
                *sampling.entry(set).or_default() += share * (scatter / count as f64).sqrt();
            }
        }
        self.sampling += sampling.values().map(|deviation| deviation.powi(2)).sum::<f64>();
        self.drift += drift.powi(2);
        if sampling.is_empty() {
            self.drift_around_a_mean += drift.powi(2);
        }
    }

    fn ends(&self) -> Ends {
        let [scatter, sampling, drift, around_a_mean] =
            [self.scatter, self.sampling, self.drift, self.drift_around_a_mean].map(f64::ln_1p);
        // Most sums fall short of their mean, and so do most means of a few samples.
        let centre = (sampling - scatter - around_a_mean) / 2.0;
        let reach = REACH * (scatter + sampling + drift).sqrt();
        Ends { low: (centre - reach).exp().min(1.0), high: (centre + reach).exp().max(1.0) }
    }
}

impl Range {
    fn around(expected: Cost, in_tokens: Ends, in_dollars: Ends) -> Self {
        const STEPS: u64 = 10_000;
        let scaled = |factor: f64| expected.scaled((factor * STEPS as f64).round() as u64, STEPS);
        Self {
            expected,
            low: Cost { usd: scaled(in_dollars.low).usd, ..scaled(in_tokens.low) },
            high: Cost { usd: scaled(in_dollars.high).usd, ..scaled(in_tokens.high) },
        }
    }
}
