//! From the usage of calls that ran before to a figure for one that will run.

use std::collections::BTreeSet;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use wf_core::files::map_in_parallel;
use wf_core::models::{Chooser, Family, Model, same_model};
use wf_core::usage::Batch;
use wf_core::{Call, Options, Trace, Usage, trace};

use super::interval::{Doubt, scatter_of};
use super::prior::{Prior, is_small};
use super::sample::model_of;
use super::siblings::{Group, Groups, Origin, TIERS, Traits};
use super::{Basis, CallEstimate, Estimate, Evidence, Sample, Work};
use crate::reprice::on_model;
use crate::{Cost, Prices};

/// A larger group of siblings is sampled evenly, so that a wide run does not have to be read whole.
const MOST_SIBLINGS: usize = 48;
const BYTES_PER_TOKEN: i64 = 4;
/// A prompt whose length changed by less than this costs what it did.
const NOTABLE_BYTES: usize = 1024;

#[derive(Clone)]
struct Priced {
    basis: Basis,
    expected: Cost,
    doubt: Doubt,
    is_repriced: bool,
}

/// What a live call's price depends on.
#[derive(Clone, Copy)]
struct Wanted<'s, 'm> {
    traits: Traits<'s>,
    model: &'m Model,
    /// `None` if the prompt holds a stand-in, whose length says nothing.
    prompt_bytes: Option<usize>,
}

/// Calls with the same question get the same answer.
#[derive(PartialEq, Eq, Hash)]
struct Question<'s> {
    tier: usize,
    group: Group<'s>,
    model: Arc<str>,
    prompt_kilobytes: Option<usize>,
}

struct Estimator<'s> {
    plan: &'s Trace,
    evidence: &'s Evidence<'s>,
    prices: &'s Prices,
    /// Among the calls that are priced from their own attempts. A call made again is taken to vary as much as they do.
    scatter_of_repeats: f64,
    groups: [Option<Groups<'s>>; TIERS.len()],
    answers: FxHashMap<Question<'s>, Option<Priced>>,
    from_other_work: FxHashMap<Arc<str>, Option<Priced>>,
    models: FxHashMap<&'s Options, Model>,
    /// A number for each set of samples, by its first sample and its size.
    sets: FxHashMap<(*const Usage, usize), usize>,
    unpriced_models: BTreeSet<Arc<str>>,
}

/// A call to be priced.
struct Subject<'s> {
    call: &'s Call,
    /// As the script wrote it.
    model: Option<String>,
    own_attempt: Option<&'s Sample<'s>>,
    work: Work,
    is_projected: bool,
}

pub(super) fn estimate(plan: &Trace, evidence: &Evidence<'_>, prices: &Prices) -> Estimate {
    let mut subjects = Vec::new();
    for call in plan.live_calls() {
        let repeat = evidence.repeats.get(&call.index);
        subjects.push(Subject {
            call,
            model: model_of(call),
            own_attempt: repeat.and_then(|repeat| Some(&evidence.samples[repeat.sample?])),
            work: repeat.map_or(Work::New, |repeat| repeat.work),
            is_projected: call.basis == trace::Basis::Projected,
        });
    }
    let reached = subjects.len();
    for (call, sample) in &evidence.unreached {
        let own_attempt = sample.as_ref();
        subjects.push(Subject { call, model: model_of(call), own_attempt, work: Work::Changed, is_projected: true });
    }
    let own_usages = map_in_parallel(&subjects, |subject| subject.own_attempt?.usage());
    let own_totals: Vec<u64> = own_usages.into_iter().flatten().map(|usage| usage.tokens().total()).collect();
    let mut estimator = Estimator {
        plan,
        evidence,
        prices,
        scatter_of_repeats: scatter_of(&own_totals),
        groups: std::array::from_fn(|_| None),
        answers: FxHashMap::default(),
        from_other_work: FxHashMap::default(),
        models: FxHashMap::default(),
        sets: FxHashMap::default(),
        unpriced_models: BTreeSet::new(),
    };
    let mut calls: Vec<_> = subjects.iter().map(|subject| estimator.estimate(subject)).collect();
    let unreached = calls.split_off(reached);
    Estimate { calls, unreached, unpriced_models: estimator.unpriced_models }
}

impl<'s> Estimator<'s> {
    fn estimate(&mut self, subject: &'s Subject<'s>) -> CallEstimate {
        let Subject { call, work, is_projected, .. } = *subject;
        let Call { label, site, phase, options, .. } = call;
        let traits = Traits { label, site: *site, phase: phase.as_deref(), model: subject.model.as_deref(), options };
        let model = self.model_for(call);
        let wanted = Wanted { traits, model: &model, prompt_bytes: (!is_projected).then_some(call.prompt.len()) };
        let priced = (subject.own_attempt.and_then(|own| self.price_from(&[own], Basis::OwnAttempt, wanted)))
            .or_else(|| (0..TIERS.len()).find_map(|tier| self.price_from_tier(tier, wanted)))
            .or_else(|| self.price_from_other_work(&model))
            .unwrap_or_else(|| self.price_from_prior(call, wanted));
        CallEstimate {
            index: call.index,
            work,
            basis: priced.basis,
            projected: is_projected,
            repriced_as: priced.is_repriced.then(|| model.id.clone()),
            model,
            range: priced.doubt.range_around(priced.expected),
            doubt: priced.doubt,
        }
    }

    fn price_from_tier(&mut self, offset: usize, wanted: Wanted<'s, '_>) -> Option<Priced> {
        let tier = &TIERS[offset];
        let question = Question {
            tier: offset,
            group: tier.group_of(wanted.traits)?,
            model: wanted.model.id.clone(),
            prompt_kilobytes: wanted.prompt_bytes.map(|bytes| bytes / NOTABLE_BYTES),
        };
        if let Some(priced) = self.answers.get(&question) {
            return priced.clone();
        }
        let samples = match tier.origin {
            Origin::ThisRun => &self.evidence.samples,
            Origin::EarlierRuns => self.evidence.precedents?.same_workflow(self.plan),
            Origin::Fixtures => &self.evidence.from_fixtures,
        };
        let group = self.groups[offset].get_or_insert_with(|| tier.groups(samples)).get(&question.group)?;
        let sampled: Vec<_> = group.iter().copied().step_by(group.len().div_ceil(MOST_SIBLINGS)).collect();
        let priced = self.price_from(&sampled, tier.basis, wanted);
        self.answers.insert(question, priced.clone());
        priced
    }

    /// `None` if no sample has usage.
    fn price_from(&mut self, samples: &[&'s Sample<'s>], basis: Basis, wanted: Wanted<'s, '_>) -> Option<Priced> {
        let mut measured = Vec::new();
        for (sample, usage) in samples.iter().zip(map_in_parallel(samples, |sample| sample.usage())) {
            let growth = wanted.prompt_bytes.map_or(0, |bytes| bytes as i64 - sample.prompt_bytes as i64);
            measured.extend(usage.map(|usage| (usage, growth)));
        }
        self.mean_of(&measured, basis, wanted.model)
    }

    fn price_from_other_work(&mut self, model: &Model) -> Option<Priced> {
        if let Some(priced) = self.from_other_work.get(&model.id) {
            return priced.clone();
        }
        let is_alike = |usage: &&Usage| usage.model().is_some_and(|ran_on| is_small(ran_on) == is_small(&model.id));
        let alike = self.evidence.precedents?.other_work().iter().filter(is_alike);
        let priced = self.mean_of(&alike.map(|usage| (usage, 0)).collect::<Vec<_>>(), Basis::OtherWork, model);
        self.from_other_work.insert(model.id.clone(), priced.clone());
        priced
    }

    fn price_from_prior(&mut self, call: &Call, wanted: Wanted<'s, '_>) -> Priced {
        let prior = Prior::of(wanted.model, Some(&call.prompt));
        let expected = self.cost(&resized(prior.usage(wanted.model), wanted.prompt_bytes.unwrap_or(0) as i64));
        Priced { basis: Basis::Typical, expected, doubt: prior.doubt(), is_repriced: false }
    }

    /// Each usage comes with how many bytes longer the wanted prompt is than its own.
    fn mean_of(&mut self, measured: &[(&Usage, i64)], basis: Basis, model: &Model) -> Option<Priced> {
        let (first, count) = (measured.first()?.0, measured.len());
        let (mut sum, mut totals, mut is_repriced) = (Cost::default(), Vec::new(), false);
        for (usage, growth) in measured {
            is_repriced |= usage.model().is_some_and(|ran_on| !same_model(ran_on, &model.id));
            let cost = self.cost(&resized(on_model(usage, model), *growth));
            totals.push(cost.total_tokens());
            sum += cost;
        }
        let scatter = if basis == Basis::OwnAttempt { self.scatter_of_repeats } else { scatter_of(&totals) };
        let next_set = self.sets.len();
        let set = *self.sets.entry((first, count)).or_insert(next_set);
        let doubt = Doubt::of_samples(basis, set, count, scatter);
        Some(Priced { basis, expected: sum.scaled(1, count as u64), doubt, is_repriced })
    }

    /// An estimate is no bound, even where its samples are.
    fn cost(&mut self, usage: &Usage) -> Cost {
        self.unpriced_models.extend(self.prices.unpriced_models(usage).cloned());
        Cost { is_lower_bound: false, ..self.prices.cost(usage) }
    }

    fn model_for(&mut self, call: &'s Call) -> Model {
        if let Some(name) = self.evidence.model_change.and_then(|change| change(call)) {
            return self.evidence.models.named(&name);
        }
        let evidence = self.evidence;
        self.models.entry(&call.options).or_insert_with(|| resolve(evidence, call)).clone()
    }
}

/// The client may have a pin or a model that wfx's own environment lacks. Then this run shows what it is.
fn resolve(evidence: &Evidence<'_>, call: &Call) -> Model {
    let model = evidence.models.resolve(&call.options);
    if !model.is_assumed || evidence.aliases_may_have_moved {
        return model;
    }
    let (option, agent_type) = (model_of(call), call.options.agent_type());
    let alike = evidence.samples.iter().filter(|it| it.model == option && it.options.agent_type() == agent_type);
    let Some(ran_on) = alike.take(MOST_SIBLINGS).find_map(|sample| sample.usage()?.model()) else { return model };
    let still_holds = match model.chosen_by {
        Chooser::Script => true,
        Chooser::Session if !evidence.models.knows_the_session() => true,
        _ => Family::of(ran_on) == Family::of(&model.id),
    };
    if still_holds { Model { id: ran_on.clone(), is_assumed: false, ..model } } else { model }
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
