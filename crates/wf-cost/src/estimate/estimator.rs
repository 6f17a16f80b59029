//! From the usage of calls that ran before to a range for one that will run.

use std::collections::BTreeSet;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use wf_core::engine::Reply;
use wf_core::files::map_in_parallel;
use wf_core::usage::{Batch, Speed};
use wf_core::{Call, Tokens, Trace, Usage, trace};

use super::evidence::model_of;
use super::siblings::{Group, Groups, Origin, TIERS, Traits};
use super::{Basis, CallEstimate, Estimate, Evidence, Range, Sample, Work};
use crate::prices::stands_for;
use crate::{Cost, Prices};

/// A larger group of siblings is sampled evenly, so that a wide run does not have to be read whole.
const MOST_SIBLINGS: usize = 48;
const BYTES_PER_TOKEN: i64 = 4;
/// A prompt whose length changed by less than this costs what it did.
const NOTABLE_BYTES: usize = 1024;
/// The family of the model that is assumed where nothing names one.
const USUAL_FAMILY: &str = "opus";

/// An assumption, not a measurement: a short agent that makes four requests.
fn typical_usage(model: Arc<str>) -> Usage {
    let output = Reply::TYPICAL_OUTPUT_TOKENS;
    let tokens = Tokens { output, cache_write_5m: 25_000, cache_read: 73_000, ..Tokens::default() };
    let batch = Batch { model, speed: Speed::Standard, requests: 4, tokens, ..Batch::default() };
    Usage { batches: vec![batch], is_lower_bound: false }
}

/// What a call is taken to cost when nothing like it has run. `model` is the script's option.
pub fn typical_call(model: Option<&str>, prices: &Prices) -> Range {
    let name = model.unwrap_or(USUAL_FAMILY);
    range_of(&[prices.cost(&typical_usage(prices.newest(name).unwrap_or(name).into()))], Basis::Typical)
}

/// How many hundredths of the expected value a range reaches at least. Its low end is the inverse.
fn spread(basis: Basis) -> u64 {
    match basis {
        Basis::OwnAttempt => 130,
        Basis::Siblings | Basis::EarlierRuns => 150,
        Basis::OtherCalls => 200,
        Basis::Typical => 400,
    }
}

/// The mean, in a range that also holds the middle four fifths of `costs`.
pub(super) fn range_of(costs: &[Cost], basis: Basis) -> Range {
    let spread = spread(basis);
    let expected = costs.iter().copied().sum::<Cost>().scaled(1, costs.len() as u64);
    let (mut low, mut high) = (10_000 / spread, spread);
    let measures: [fn(&Cost) -> u128; 2] = [|cost| cost.total_tokens().into(), |cost| cost.usd.0];
    for measure in measures.into_iter().filter(|measure| costs.len() > 1 && measure(&expected) > 0) {
        let mut hundredths: Vec<_> =
            costs.iter().map(|cost| (measure(cost).saturating_mul(100) / measure(&expected)) as u64).collect();
        hundredths.sort_unstable();
        let tenth = costs.len() / 10;
        (low, high) = (low.min(hundredths[tenth].max(1)), high.max(hundredths[costs.len() - 1 - tenth] + 1));
    }
    Range { expected, low: expected.scaled(low, 100), high: expected.scaled(high, 100) }
}

#[derive(Clone)]
struct Priced {
    basis: Basis,
    range: Range,
    repriced_as: Option<Arc<str>>,
}

/// What a live call's price depends on.
#[derive(Clone, Copy)]
struct Wanted<'s> {
    traits: Traits<'s>,
    /// `None` if the prompt holds a stand-in, whose length says nothing.
    prompt_bytes: Option<usize>,
}

/// A tier, a group in it, a model, and the rough length of a prompt.
type Question<'s> = (usize, Group<'s>, Option<&'s str>, Option<usize>);

struct Estimator<'s> {
    prices: &'s Prices,
    samples: &'s [Sample<'s>],
    earlier: &'s dyn Fn() -> &'s [Sample<'s>],
    default_model: Option<&'s Arc<str>>,
    groups: [Option<Groups<'s>>; TIERS.len()],
    priced: FxHashMap<Question<'s>, Option<Priced>>,
    resolved: FxHashMap<Option<&'s str>, Arc<str>>,
    unpriced_models: BTreeSet<Arc<str>>,
}

pub(super) fn estimate(plan: &Trace, evidence: &Evidence<'_>, prices: &Prices) -> Estimate {
    let live: Vec<(&Call, Option<String>)> = plan.live_calls().map(|call| (call, model_of(call))).collect();
    let own = map_in_parallel(&live, |(call, _)| {
        Some(&evidence.samples[evidence.own.get(&call.index)?.0?]).filter(|sample| sample.usage().is_some())
    });
    let mut estimator = Estimator {
        prices,
        samples: &evidence.samples,
        earlier: &|| evidence.earlier(plan),
        default_model: evidence.default_model.as_ref(),
        groups: Default::default(),
        priced: FxHashMap::default(),
        resolved: FxHashMap::default(),
        unpriced_models: BTreeSet::new(),
    };
    let calls = live.iter().zip(own).map(|((call, model), own)| {
        let projected = call.basis == trace::Basis::Projected;
        let Call { label, site, phase, options, .. } = call;
        let traits = Traits { label, site: *site, phase: phase.as_deref(), model: model.as_deref(), options };
        let wanted = Wanted { traits, prompt_bytes: (!projected).then_some(call.prompt.len()) };
        let priced = own.and_then(|own| estimator.price_from(&[own], Basis::OwnAttempt, wanted));
        let Priced { basis, range, repriced_as } = priced.unwrap_or_else(|| estimator.price_from_others(wanted));
        let work = evidence.own.get(&call.index).map_or(Work::New, |(_, work)| *work);
        CallEstimate { index: call.index, work, basis, projected, repriced_as, range }
    });
    Estimate { calls: calls.collect(), unreached: Default::default(), unpriced_models: estimator.unpriced_models }
}

impl<'s> Estimator<'s> {
    fn price_from_others(&mut self, wanted: Wanted<'s>) -> Priced {
        (0..TIERS.len()).find_map(|tier| self.price_from_tier(tier, wanted)).unwrap_or_else(|| {
            let usage = typical_usage(self.resolve(wanted.traits.model));
            let usage = resized(usage, wanted.prompt_bytes.unwrap_or(0) as i64);
            let range = range_of(&[self.cost(&usage)], Basis::Typical);
            Priced { basis: Basis::Typical, range, repriced_as: None }
        })
    }

    fn price_from_tier(&mut self, offset: usize, wanted: Wanted<'s>) -> Option<Priced> {
        let tier = &TIERS[offset];
        let group = tier.group_of(wanted.traits)?;
        let key = (offset, group, wanted.traits.model, wanted.prompt_bytes.map(|bytes| bytes / NOTABLE_BYTES));
        if let Some(priced) = self.priced.get(&key) {
            return priced.clone();
        }
        let samples = if tier.origin == Origin::ThisRun { self.samples } else { (self.earlier)() };
        let group = self.groups[offset].get_or_insert_with(|| tier.groups(samples)).get(&key.1)?;
        let sampled: Vec<_> = group.iter().copied().step_by(group.len().div_ceil(MOST_SIBLINGS)).collect();
        let priced = self.price_from(&sampled, tier.basis, wanted);
        self.priced.insert(key, priced.clone());
        priced
    }

    /// `None` if no sample has usage.
    fn price_from(&mut self, samples: &[&'s Sample<'s>], basis: Basis, wanted: Wanted<'s>) -> Option<Priced> {
        let (mut costs, mut repriced_as) = (Vec::new(), None);
        for (sample, usage) in samples.iter().zip(map_in_parallel(samples, |sample| sample.usage())) {
            let Some(mut usage) = usage.cloned() else { continue };
            let ran_on = usage.model()?.clone();
            let is_same_model = sample.model.as_deref() == wanted.traits.model
                || wanted.traits.model.is_some_and(|name| stands_for(name, &ran_on));
            if let Some(model) = (!is_same_model).then(|| self.resolve(wanted.traits.model)).filter(|it| *it != ran_on)
            {
                for batch in usage.batches.iter_mut().filter(|batch| batch.model == ran_on) {
                    (batch.model, batch.speed) = (model.clone(), Speed::Standard);
                }
                repriced_as = Some(model);
            }
            let growth = wanted.prompt_bytes.map_or(0, |bytes| bytes as i64 - sample.prompt_bytes as i64);
            costs.push(self.cost(&resized(usage, growth)));
        }
        (!costs.is_empty()).then(|| Priced { basis, range: range_of(&costs, basis), repriced_as })
    }

    fn cost(&mut self, usage: &Usage) -> Cost {
        self.unpriced_models.extend(self.prices.unpriced_models(usage).cloned());
        self.prices.cost(usage)
    }

    /// The model that a script's option will mean: what it meant in this run, else the newest of that name.
    fn resolve(&mut self, option: Option<&'s str>) -> Arc<str> {
        let (samples, default_model, prices) = (self.samples, self.default_model, self.prices);
        let model = self.resolved.entry(option).or_insert_with(|| {
            let alike = samples.iter().filter(|sample| sample.model.as_deref() == option);
            let as_before = alike.take(MOST_SIBLINGS).find_map(|sample| sample.usage()?.model());
            let default_model = default_model.filter(|model| option.is_none_or(|name| stands_for(name, model)));
            let name = option.unwrap_or(USUAL_FAMILY);
            as_before.or(default_model).cloned().unwrap_or_else(|| prices.newest(name).unwrap_or(name).into())
        });
        model.clone()
    }
}

/// For a prompt that is longer by this many bytes: the first request writes them to the prompt cache, and each later
/// one reads them.
fn resized(mut usage: Usage, growth: i64) -> Usage {
    if growth.unsigned_abs() < NOTABLE_BYTES as u64 {
        return usage;
    }
    let grow = |count: &mut u64, times: u64| {
        *count = count.saturating_add_signed((growth / BYTES_PER_TOKEN).saturating_mul(times as i64)).max(*count / 8);
    };
    for (offset, Batch { tokens, requests, .. }) in usage.batches.iter_mut().enumerate() {
        let writes = u64::from(offset == 0);
        let is_hourly = tokens.cache_write_1h > tokens.cache_write_5m;
        grow(if is_hourly { &mut tokens.cache_write_1h } else { &mut tokens.cache_write_5m }, writes);
        grow(&mut tokens.cache_read, requests.saturating_sub(writes));
    }
    usage
}
