//! The salvages that are worth offering: each is planned and priced, and is cheaper than every safer one.

use std::collections::BTreeSet;

use wf_cost::Cost;
use wf_reuse::salvage::{Fate, Salvage, Selector, Wishes};

use super::RemedyPrice;
use crate::Wfx;
use crate::salvage::{Priced, Salvager};

/// More labels than this are named by patterns.
const MOST_KEEPS: usize = 3;

/// The salvages that would make a resume cheaper, the safest first.
#[derive(Default)]
pub(crate) struct Offers {
    pub salvages: Vec<Offer>,
    /// A newer client could be served results that this one cannot.
    pub needs_newer_client: bool,
}

pub(crate) struct Offer {
    pub kind: OfferKind,
    /// For `wfx salvage`, besides those that describe the launch.
    pub options: Vec<String>,
    pub price: RemedyPrice,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum OfferKind {
    /// It serves only what is still good.
    Plain,
    AcceptingFailures,
    IgnoringChanges,
    KeepingStale,
}

impl Offers {
    /// `plain` is the salvage in which the user overrules nothing.
    pub fn plan(wfx: &Wfx, salvager: &Salvager<'_>, plain: &Priced) -> Self {
        let fates = &plain.salvage.fates;
        let mut offers = Self { salvages: Vec::new(), needs_newer_client: fates.contains(&Fate::BehindGap) };
        let price_of = |priced: &Priced| {
            let expected = wfx.price_of_plan(salvager.history, salvager.resume.inputs.client, &priced.salvage.plan);
            RemedyPrice {
                live_calls: priced.salvage.plan.counts().live,
                expected,
                at_worst: expected + priced.if_lucky.cost,
            }
        };

        let mut to_beat = wfx.price_of_plan(salvager.history, salvager.resume.inputs.client, salvager.plain);
        let mut served = salvager.plain.counts().cached;
        if plain.recovered.calls + plain.if_lucky.calls > 0 {
            let price = price_of(plain);
            if is_cheaper(price.expected, to_beat) {
                offers.salvages.push(Offer { kind: OfferKind::Plain, options: Vec::new(), price });
                (to_beat, served) = (price.expected, plain.salvage.plan.counts().cached);
            }
        }

        let mut consider = |kind, options: Vec<String>, planned: crate::Result<Priced>| {
            let Ok(priced) = planned else { return };
            if priced.salvage.plan.counts().cached <= served {
                return;
            }
            let price = price_of(&priced);
            if is_cheaper(price.expected, to_beat) {
                offers.salvages.push(Offer { kind, options, price });
            }
        };
        if fates.contains(&Fate::Failed) {
            let wishes = Wishes { accept_failures: true, ..Wishes::default() };
            consider(OfferKind::AcceptingFailures, vec!["--accept-failures".into()], salvager.plan(&wishes));
        }
        if fates.iter().any(|fate| matches!(fate, Fate::Stale(reason) if reason.is_caution())) {
            let planned = salvager.plan_ignoring_changes(&Wishes::default());
            consider(OfferKind::IgnoringChanges, vec!["--ignore-changes".into()], planned);
        }
        let labels = labels_to_keep(&plain.salvage);
        if !labels.is_empty() {
            let wishes =
                Wishes { keep: labels.iter().map(|label| Selector::from(&**label)).collect(), ..Wishes::default() };
            let options = labels.into_iter().flat_map(|label| ["--keep".to_owned(), label]).collect();
            consider(OfferKind::KeepingStale, options, salvager.plan(&wishes));
        }
        offers
    }
}

fn is_cheaper(cost: Cost, than: Cost) -> bool {
    if cost.unpriced_tokens + than.unpriced_tokens == 0 {
        cost.usd < than.usd
    } else {
        cost.total_tokens() < than.total_tokens()
    }
}

/// Selectors for the results that are held back only because of what ran before them.
fn labels_to_keep(salvage: &Salvage) -> BTreeSet<String> {
    let mut labels = BTreeSet::new();
    for (call, fate) in salvage.plan.calls.iter().zip(&salvage.fates) {
        if fate.is_stale() && !matches!(fate, Fate::Stale(_)) {
            labels.insert(call.label.to_string());
        }
    }
    if labels.len() > MOST_KEEPS {
        let pattern =
            |label: &String| label.find([':', ' ']).map_or(label.clone(), |end| format!("{}*", &label[..=end]));
        labels = labels.iter().map(pattern).collect();
    }
    if labels.len() > MOST_KEEPS { BTreeSet::from(["*".to_owned()]) } else { labels }
}
