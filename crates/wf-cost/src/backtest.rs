//! How the estimator would have done on launches that have happened.

use serde::Serialize;
use wf_core::files::Store;
use wf_core::files::map_in_parallel;
use wf_core::trace::CallSet;
use wf_core::{Call, History, Launch, LaunchNumber, RunId};
use wf_diff::Counterparts;

use crate::estimate::{Basis, Precedents};
use crate::{Cost, Estimate, Evidence, Prices, Range};

/// One past launch, estimated from only what had ended before it began.
///
/// The estimate is given the calls that gave a result and the model of each, so it tests what an agent costs, and not
/// how many there will be.
#[derive(Clone, Debug, Serialize)]
pub struct Trial {
    /// The run.
    pub run_id: RunId,
    /// The launch.
    pub launch: LaunchNumber,
    /// How many of its calls were paid for and gave a result.
    pub calls: usize,
    /// The weakest that any of them was priced from.
    pub basis: Basis,
    /// The estimate of those calls.
    #[serde(flatten)]
    pub range: Range,
    /// What they cost.
    pub spent: Cost,
    /// Where that lies.
    pub outcome: TrialOutcome,
}

/// Where a launch's cost lies: in dollars or, if some of it has no price, in tokens.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum TrialOutcome {
    /// Under the low end.
    Below,
    /// In the range.
    Held,
    /// Over the high end.
    Above,
}

impl Trial {
    /// One for each launch that paid for a result, and whose time is known.
    pub fn all_of(history: &History<'_>, store: &Store, prices: &Prices) -> Vec<Self> {
        history.run.launches.iter().filter_map(|launch| Self::of(history, launch, store, prices)).collect()
    }

    fn of(history: &History<'_>, launch: &Launch, store: &Store, prices: &Prices) -> Option<Self> {
        let (run, started_at) = (history.run, launch.started_at?);
        let trace = &history.launch(launch.number).trace;
        let usage_of = |call: &Call| {
            let agent = call.agent.as_ref()?;
            let closing = run.closing(agent)?;
            let is_whole =
                call.outcome.result().is_some() && closing.api_error.is_none() && !run.was_taken_up_again(agent);
            (is_whole && !closing.usage.batches.is_empty()).then_some(&closing.usage)
        };
        let live: Vec<&Call> = trace.live_calls().collect();
        let (mut judged, mut spent) = (CallSet::default(), Cost::default());
        for (call, usage) in live.iter().zip(map_in_parallel(&live, |call| usage_of(call))) {
            if let Some(usage) = usage {
                judged.insert(call.index);
                spent += prices.cost(usage);
            }
        }
        judged.iter().next()?;

        let precedents =
            Precedents::new(store.clone(), Some(run.id().clone()), history.settings.limits).before(started_at);
        let as_it_ran = |call: &Call| Some(usage_of(call)?.model()?.to_string());
        let previous = launch.number.previous().map(|number| &run.launches[number.offset()]);
        let mut evidence = Evidence::after(history, previous, trace, &Counterparts::of_launch(history, launch.number));
        evidence.look_in(&precedents);
        evidence.change_models(&as_it_ran);
        let estimate = Estimate::of(trace, &evidence, prices);
        let part = estimate.part(|call| judged.contains(call.index));
        Some(Self {
            run_id: run.id().clone(),
            launch: launch.number,
            calls: part.calls,
            basis: estimate.calls.iter().filter(|call| judged.contains(call.index)).map(|call| call.basis).max()?,
            range: part.range,
            spent,
            outcome: TrialOutcome::of(&spent, &part.range),
        })
    }

    /// The real cost over the expected one.
    pub fn ratio(&self) -> f64 {
        let measure = measure_for(&self.spent, &self.range);
        measure(&self.spent) / measure(&self.range.expected)
    }
}

impl TrialOutcome {
    fn of(spent: &Cost, range: &Range) -> Self {
        let measure = measure_for(spent, range);
        if measure(spent) < measure(&range.low) {
            Self::Below
        } else if measure(spent) > measure(&range.high) {
            Self::Above
        } else {
            Self::Held
        }
    }
}

fn measure_for(spent: &Cost, range: &Range) -> fn(&Cost) -> f64 {
    let has_a_price = |cost: &Cost| cost.unpriced_tokens == 0 && cost.usd > crate::Usd::ZERO;
    if has_a_price(spent) && has_a_price(&range.expected) {
        |cost| cost.usd.to_f64()
    } else {
        |cost| cost.total_tokens() as f64
    }
}
